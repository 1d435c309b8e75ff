"""SELECT with its GROUP BY, HAVING, QUALIFY and ORDER BY, which `select` and `agg` are cases of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pyspark.sql.types import ArrayType

from upwell.spark import tree
from upwell.spark.coercion import condition
from upwell.spark.context import Context
from upwell.spark.errors import AnalysisError, located_at
from upwell.spark.frame import Column, ColumnNote, Frame, Visibility
from upwell.spark.functions.registry import Kind
from upwell.spark.nested import fields_of
from upwell.spark.relations import streams
from upwell.spark.relations.grouping import GroupedScope, Grouping
from upwell.spark.relations.merging import scope_for
from upwell.spark.resolver import Scope, has_aggregate, kind_of
from upwell.spark.typed import Typed, shared


@dataclass(frozen=True)
class Selection:
    items: Sequence[tree.Node]
    grouping: Grouping | None = None
    having: tree.Node | None = None
    qualify: tree.Node | None = None
    order: Sequence[tree.SortKey] = ()

    @property
    def nodes(self) -> list[tree.Node]:
        keys = self.grouping.keys if self.grouping else ()
        return [*self.items, *keys, *filter(None, [self.having, self.qualify]), *self.order]


def project(context: Context, frame: Frame, items: Sequence[tree.Node]) -> Frame:
    return select(context, frame, Selection(items))


def select(context: Context, frame: Frame, selection: Selection) -> Frame:
    frame = frame.without(Visibility.DROPPED)
    if selection.grouping is None and (selection.having or any(map(has_aggregate, selection.nodes))):
        selection = replace(selection, grouping=Grouping(()))
    if selection.grouping is not None and frame.is_streaming:
        return streams.aggregate(
            context, frame, selection.grouping.keys, lambda rows: _select(context, rows, selection)
        )
    return _select(context, frame, selection)


def _select(context: Context, frame: Frame, selection: Selection) -> Frame:
    frame, scope = scope_for(context, frame, selection.nodes)
    items = scope.expanded(selection.items)
    if selection.grouping is not None:
        scope = GroupedScope(frame, scope, selection.grouping)
    outputs = _columns(scope, items)
    having = selection.having and condition(scope.resolve(selection.having))
    qualify = selection.qualify and condition(scope.resolve(selection.qualify))
    scope.aliases, scope.prefers_aliases = outputs, True
    order = tuple(scope.order(_by_position(key, outputs) for key in selection.order))
    if isinstance(scope, GroupedScope):
        frame = replace(scope.groups(), filters=(*scope.filters, *([having.sql] if having else [])))
        others = []
    else:
        frame = replace(frame, notes=tuple(_notes_after(frame, outputs)))
        passed_on = {(column.name, column.value.sql) for column in outputs}
        others = [
            column if column.visibility is Visibility.HIDDEN else replace(column, visibility=Visibility.DROPPED)
            for column in frame.columns
            if (column.name, column.value.sql) not in passed_on
        ]
    frame = scope.layers.put_under(frame)
    filters = (*frame.filters, *([qualify.sql] if qualify else []))
    return replace(frame, columns=(*outputs, *others), filters=filters, order=order or frame.order)


def _notes_after(frame: Frame, outputs: Sequence[Column]) -> Iterator[object]:
    for note in frame.notes:
        if not isinstance(note, ColumnNote):
            yield note
            continue
        values = {column.value.sql for column in frame.outputs if column.name.lower() == note.column.lower()}
        copies = [column.name for column in outputs if column.value.sql in values]
        if copies:
            yield note if note.column in copies else replace(note, column=copies[0])
        elif all(column.name.lower() != note.column.lower() for column in outputs):
            yield note


def _columns(scope: Scope, items: Sequence[tree.Node]) -> list[Column]:
    # Windows see the rows that generators make, so those come first.
    generated = {at: generate(scope, item) for at, item in enumerate(items) if is_generator(item)}
    columns = []
    for at, item in enumerate(items):
        made = generated[at] if at in generated else [scope.column(item)]
        columns += made
        if isinstance(item, tree.Alias):
            scope.aliases += made
    return columns


def is_generator(item: tree.Node) -> bool:
    return kind_of(tree.unaliased(item)) is Kind.GENERATOR


def generate(scope: Scope, item: tree.Node) -> list[Column]:
    call = tree.unaliased(item)
    assert isinstance(call, tree.Call)
    with located_at(call.location):
        array = scope.apply(call)
        assert isinstance(array.type, ArrayType)
        if call.name.endswith("_outer"):
            array = shared(array, lambda a: Typed(f"CASE WHEN len({a.sql}) > 0 THEN {a.sql} ELSE [NULL] END", a.type))
        assert isinstance(array.type, ArrayType)
        fields = fields_of(Typed(scope.layers.rows(array.sql), array.type.elementType))
        names = item.names if isinstance(item, tree.Alias) else [name for name, _ in fields]
        if len(names) != len(fields):
            raise AnalysisError(f"{call.name} gives {len(fields)} columns, but has {len(names)} names")
        return [Column(name, value) for name, (_, value) in zip(names, fields, strict=True)]


def _by_position(key: tree.SortKey, outputs: Sequence[Column]) -> tree.SortKey:
    """A position in the ORDER BY of a SELECT counts its results."""
    if not isinstance(key.value, tree.Position):
        return key
    if not 0 <= key.value.index < len(outputs):
        raise AnalysisError(f"the select list has no position {key.value.index + 1}")
    return replace(key, value=tree.Constant(outputs[key.value.index].value))
