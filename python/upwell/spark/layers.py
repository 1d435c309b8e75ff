"""Values that are computed in subqueries below a SELECT: windows, the rows of generators, and random numbers."""

from dataclasses import dataclass, field, replace

from upwell.spark.context import Context
from upwell.spark.errors import AnalysisError
from upwell.spark.frame import Frame
from upwell.spark.quoting import quote_name


@dataclass
class _Layer:
    names: dict[str, str] = field(default_factory=dict)
    makes_rows: bool = False


class Layers:
    """Each subquery takes the alias of the one below it, so the SQL of the frame's columns stays valid above."""

    def __init__(self, context: Context, alias: str) -> None:
        self._context = context
        self._alias = alias
        self._layers: list[_Layer] = []
        self._references: dict[str, str] = {}
        self.filters: list[str] = []
        self.is_available = bool(alias)

    def value(self, sql: str) -> str:
        if sql not in self._references:
            self._references[sql] = self.fresh_value(sql)
        return self._references[sql]

    def fresh_value(self, sql: str) -> str:
        top = self._layers[-1] if self._layers else None
        if not top or top.makes_rows or any(quote_name(name) in sql for name in top.names):
            self._layers.append(_Layer())
        return self._add(sql)

    def rows(self, array: str) -> str:
        """Repeats each row for each element."""
        self._layers.append(_Layer(makes_rows=True))
        return self._add(f"unnest({array})")

    def shared_rows(self, array: str) -> str:
        if (key := f"unnest({array})") not in self._references:
            self._references[key] = self.rows(array)
        return self._references[key]

    def put_under(self, frame: Frame) -> Frame:
        carried = list(dict.fromkeys([c.value.sql for c in frame.columns] + [key.sql for key, _ in frame.order]))
        for layer in self._layers:
            items = carried + [f"{sql} AS {quote_name(name)}" for name, sql in layer.names.items()]
            where = f" WHERE {' AND '.join(frame.filters)}" if frame.filters else ""
            source = f"(SELECT {', '.join(items)} FROM {frame.source}{where}) AS {self._alias}"
            frame = replace(frame, source=source, filters=())
            carried += map(self._reference, layer.names)
        return replace(frame, filters=(*frame.filters, *dict.fromkeys(self.filters)))

    def _add(self, sql: str) -> str:
        if not self.is_available:
            raise AnalysisError("a window function, a generator or a random value cannot be used here")
        name = self._context.new_name("_v")
        self._layers[-1].names[name] = sql
        return self._reference(name)

    def _reference(self, name: str) -> str:
        return f"{self._alias}.{quote_name(name)}"
