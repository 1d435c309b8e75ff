"""The rows that an aggregate or a window function is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from upwell.spark.typed import Typed, converted

type Order = Sequence[tuple[Typed, str]]


@dataclass(frozen=True)
class Rows:
    """`order` is from WITHIN GROUP, and `input_order` from a sort before the aggregate. `keys` are the group's."""

    store: Callable[[str], str]
    is_distinct: bool = False
    ignores_nulls: bool = False
    filter: str = ""
    order: Order = ()
    input_order: Order = ()
    keys: Sequence[Typed] = ()
    window: str | None = None

    def call(self, function: str, *arguments: str, where: str = "", order: Order = (), suffix: str = "") -> str:
        """Computes one of DuckDB's aggregates or window functions, and gives a short reference to its value."""
        inside = ("DISTINCT " if self.is_distinct else "") + ", ".join(arguments) + order_by(order) + suffix
        sql = f"{function}({inside})"
        if filters := " AND ".join(filter(None, [self.filter, where])):
            sql += f" FILTER (WHERE {filters})"
        return self.store(sql if self.window is None else f"{sql} OVER ({self.window})")


def order_by(order: Order) -> str:
    return " ORDER BY " + ", ".join(f"{key.sql} {direction}" for key, direction in order) if order else ""


def as_key(value: Typed) -> Typed:
    """DuckDB reads a bare constant in GROUP BY or ORDER BY as a position, or refuses it."""
    is_constant = '"' not in value.sql or value.sql.startswith("'")
    return converted(value.sql, value.type).labelled(value.label) if is_constant else value
