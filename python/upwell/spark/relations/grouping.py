"""Groups. A subquery computes the keys and DuckDB's aggregates, and the SELECT around it computes the rest."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

from upwell.spark import datatypes as t
from upwell.spark import tree
from upwell.spark.errors import AnalysisError
from upwell.spark.frame import Column, Frame
from upwell.spark.functions.registry import Kind
from upwell.spark.layers import Layers
from upwell.spark.names import find_column
from upwell.spark.nested import follow
from upwell.spark.quoting import quote_name
from upwell.spark.resolver import Scope, kind_of
from upwell.spark.rows import Rows, as_key
from upwell.spark.typed import Typed


@dataclass(frozen=True)
class Grouping:
    """`sets` hold indexes of `keys`."""

    keys: Sequence[tree.Node]
    sets: Sequence[Sequence[int]] | None = None


def rollup_sets(count: int) -> list[list[int]]:
    return [list(range(size)) for size in range(count, -1, -1)]


def cube_sets(count: int) -> list[list[int]]:
    return [[at for at in range(count) if not mask >> (count - 1 - at) & 1] for mask in range(2**count)]


class _UngroupedError(AnalysisError):
    pass


class GroupedScope(Scope):
    """Outside an aggregate, a column can be used only as part of a key."""

    def __init__(self, frame: Frame, rows: Scope, grouping: Grouping) -> None:
        self._alias = rows.context.new_name("_t")
        super().__init__(rows.context, rows.columns, self._alias)
        self._frame, self._rows, self._sets = frame, rows, grouping.sets
        self._stored: dict[str, str] = {}
        self._key_nodes = [tree.unaliased(node) for node in rows.expanded(grouping.keys)]
        values = [rows.resolve(node) for node in self._key_nodes]
        self._keys = [as_key(value) for value in values]
        self._references = {
            value.sql: Typed(self._store(key.sql), key.type) for value, key in zip(values, self._keys, strict=True)
        }
        self._by_node = [self._references[value.sql].labelled(value.label) for value in values]
        self._windows = [Column("window", key) for key in self._by_node if key.label == "window"]
        # With no input, Spark has no row even for the empty set.
        self.filters = [f"({self._store('count(*)')} > 0)"] if self._sets is not None else []

    def groups(self) -> Frame:
        """The subquery, once every expression has been resolved."""
        keys = [key.sql for key in self._keys]
        grouping = ", ".join(dict.fromkeys(keys))
        if self._sets is not None:
            grouping = ", ".join(f"({', '.join(keys[at] for at in chosen)})" for chosen in self._sets)
            grouping = f"GROUPING SETS ({grouping})"
        if not self._stored:
            self._store("count(*)")
        rows = replace(self._rows.layers.put_under(self._frame), order=(), grouping=grouping)
        source = f"({rows.select(self._stored.items())}) AS {self._alias}"
        columns = tuple(Column(name, Typed(self._store(sql), t.NULL)) for sql, name in self._stored.items())
        return Frame(source, columns, rows.is_streaming, rows.notes, alias=self._alias)

    def rows(self, call: tree.Call) -> tuple[Rows, Scope]:
        return Rows(self._store, input_order=self._frame.order, keys=self._keys), self._rows

    def value_of(self, column: Column) -> Typed:
        if column.value.sql not in self._references:
            raise _UngroupedError(f"the column {column.name} is neither grouped by nor aggregated")
        return self._references[column.value.sql]

    def _find_column(self, name: tree.Name) -> Typed | None:
        if found := find_column(self._windows, name):
            return follow(found[0].value, found[1])
        try:
            return super()._find_column(name)
        except _UngroupedError:
            if alias := self._find_alias(name):
                return alias
            raise

    def _resolve(self, node: tree.Node) -> Typed:
        if isinstance(node, tree.Constant | tree.Alias):
            return super()._resolve(node)
        is_hidden = self.prefers_aliases and any(
            isinstance(part, tree.Name) and find_column(self.aliases, part) for part in tree.walk([node])
        )
        return (None if is_hidden else self._as_key(node)) or super()._resolve(node)

    def _as_key(self, node: tree.Node) -> Typed | None:
        if node in self._key_nodes and not self.variables:
            return self._by_node[self._key_nodes.index(node)]
        parts = list(tree.walk([node]))
        if any(
            isinstance(part, tree.Over | tree.Subquery) or kind_of(part) not in (None, Kind.SCALAR) for part in parts
        ):
            return None
        if not any(isinstance(part, tree.Name) for part in parts):
            return None
        trial = copy(self._rows)
        trial.layers, trial.variables = Layers(self.context, ""), self.variables
        try:
            value = trial.resolve(node)
        except AnalysisError:
            return None
        return self._references[value.sql].labelled(value.label) if value.sql in self._references else None

    def _store(self, sql: str) -> str:
        name = self._stored.setdefault(sql, f"_g{len(self._stored) + 1}")
        return f"{self._alias}.{quote_name(name)}"
