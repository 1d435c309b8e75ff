"""A relation, as one SELECT that later operators may still add to."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

from pyspark.sql.types import StructField, StructType

from upwell.spark import datatypes as t
from upwell.spark.quoting import quote_name
from upwell.spark.typed import Typed


class Visibility(Enum):
    """In the order in which a name is looked for."""

    OUTPUT = auto()
    HIDDEN = auto()  # can be named but is not in `*`, like each side's key after a join with USING
    DROPPED = auto()  # Spark lets a filter or a sort use what the projection before it left out


@dataclass(frozen=True)
class Column:
    """`lineage` is for `df["name"]`: each plan that had the column, oldest first, with its place among the outputs."""

    name: str
    value: Typed
    qualifier: tuple[str, ...] = ()
    lineage: dict[int, int | None] = dataclasses.field(default_factory=dict)
    visibility: Visibility = Visibility.OUTPUT
    is_key: bool = False  # of a join with USING


@dataclass(frozen=True)
class ColumnNote:
    """A frame's note about one column. It follows a renaming, and ends when the column is given other values."""

    column: str


@dataclass(frozen=True)
class Frame:
    """`sql`, `fields`, `is_streaming` and `notes` are for the host. Operators pass on the `notes` of their inputs.

    The SQL of the columns, `filters` and `order` is over `source`, which is what follows FROM. A frame `is_sealed` if
    its SELECT must become a subquery before anything is added to it.
    """

    source: str
    columns: tuple[Column, ...]
    is_streaming: bool = False
    notes: tuple[object, ...] = ()
    filters: tuple[str, ...] = ()
    order: tuple[tuple[Typed, str], ...] = ()
    grouping: str = ""
    limit: str = ""
    common_tables: str = ""
    is_sealed: bool = False
    alias: str = ""  # of `source`, unless that is a join

    @classmethod
    def of_table(
        cls,
        table: str,
        fields: Iterable[StructField],
        *,
        is_streaming: bool = False,
        notes: tuple[object, ...] = (),
        hidden: Iterable[StructField] = (),
    ) -> "Frame":
        """`table` is SQL that can follow FROM and take an alias. `hidden` is for columns like `_metadata`."""
        columns = [_column_of(field, Visibility.OUTPUT) for field in fields]
        columns += [_column_of(field, Visibility.HIDDEN) for field in hidden]
        return cls(table, tuple(columns), is_streaming, notes, is_sealed=True)

    @classmethod
    def of_query(
        cls,
        sql: str,
        fields: Iterable[StructField],
        *,
        is_streaming: bool = False,
        notes: tuple[object, ...] = (),
        hidden: Iterable[StructField] = (),
    ) -> "Frame":
        return cls.of_table(f"({sql})", fields, is_streaming=is_streaming, notes=notes, hidden=hidden)

    @cached_property
    def outputs(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.visibility is Visibility.OUTPUT)

    @property
    def fields(self) -> list[StructField]:
        return [StructField(column.name, column.value.type) for column in self.outputs]

    @property
    def schema(self) -> StructType:
        return StructType(self.fields)

    @property
    def sql(self) -> str:
        """A SELECT of the fields. As in Spark, two may have one name."""
        return self.select((column.value.sql, column.name) for column in self.outputs)

    def select(self, items: Iterable[tuple[str, str]]) -> str:
        """The SELECT with these expressions and names in place of its columns."""
        clauses = {
            "WITH": self.common_tables,
            "SELECT": ", ".join(f"{sql} AS {quote_name(name)}" for sql, name in items) or "NULL",
            "FROM": self.source,
            "WHERE": " AND ".join(self.filters),
            "GROUP BY": self.grouping,
            "ORDER BY": ", ".join(f"{key.sql} {direction}" for key, direction in self.order),
            "LIMIT": self.limit,
        }
        return " ".join(f"{keyword} {text}" for keyword, text in clauses.items() if text)

    def with_columns(self, columns: Iterable[Column]) -> "Frame":
        return replace(self, columns=tuple(columns))

    def nested(self, alias: str) -> "Frame":
        """The same rows and columns, as plain references to a subquery of this name."""
        if self._is_bare_table():
            names = [column.name for column in self.columns]
            source = self.source
        else:
            names = distinct_names([column.name for column in self.columns] + ["key"] * len(self.order))
            values = [column.value for column in self.columns] + [key for key, _ in self.order]
            inner = self if self.limit else replace(self, order=())
            source = f"({inner.select(zip((value.sql for value in values), names, strict=True))})"
        columns = (
            replace(column, value=Typed(f"{alias}.{quote_name(name)}", column.value.type))
            for column, name in zip(self.columns, names, strict=False)
        )
        keys = zip(self.order, names[len(self.columns) :], strict=True)
        order = tuple((Typed(f"{alias}.{quote_name(name)}", key.type), direction) for (key, direction), name in keys)
        return Frame(f"{source} AS {alias}", tuple(columns), self.is_streaming, self.notes, order=order, alias=alias)

    def without(self, *hidden: Visibility) -> "Frame":
        return self.with_columns(column for column in self.columns if column.visibility not in hidden)

    def _is_bare_table(self) -> bool:
        has_clauses = self.filters or self.order or self.grouping or self.limit or self.common_tables
        return not has_clauses and bool(self.columns) and all(c.value.sql == quote_name(c.name) for c in self.columns)


def distinct_names(names: Sequence[str]) -> list[str]:
    taken: set[str] = set()
    result: list[str] = []
    for name in names:
        candidate = name
        while not candidate or candidate.lower() in taken:
            candidate += f"_{len(result)}"
        taken.add(candidate.lower())
        result.append(candidate)
    return result


def _column_of(field: StructField, visibility: Visibility) -> Column:
    return Column(field.name, Typed(quote_name(field.name), t.normalized(field.dataType)), visibility=visibility)
