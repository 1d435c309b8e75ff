"""Operators that keep, order, rename or drop what their input has."""

from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql.types import StructType

from upwell.spark import tree
from upwell.spark.coercion import condition
from upwell.spark.context import Context
from upwell.spark.errors import AnalysisError
from upwell.spark.frame import Column, Frame, Visibility
from upwell.spark.names import unresolved
from upwell.spark.relations import streams
from upwell.spark.relations.merging import scope_for, unordered
from upwell.spark.relations.selection import project
from upwell.spark.resolver import Scope
from upwell.spark.rows import as_key, order_by


def where(context: Context, frame: Frame, test: tree.Node) -> Frame:
    frame, scope = scope_for(context, frame, [tree.call("not", test)])
    if any(isinstance(node, tree.Over) for node in tree.walk([test])):
        raise AnalysisError("a filter cannot hold a window function", test.location)
    sql = condition(scope.resolve(test)).sql
    frame = scope.layers.put_under(frame)
    return replace(frame, filters=(*frame.filters, sql))


def sort(context: Context, frame: Frame, keys: Sequence[tree.SortKey]) -> Frame:
    frame, scope = scope_for(context, unordered(frame), keys)
    order = tuple(scope.order(keys))
    return replace(scope.layers.put_under(frame), order=order)


def limit(context: Context, frame: Frame, count: int | None, offset: int = 0) -> Frame:
    if min(count or 0, offset) < 0:
        raise AnalysisError("a limit or an offset cannot be negative")
    if frame.limit:
        frame = context.nested(frame)
    clause = ("ALL" if count is None else str(count)) + (f" OFFSET {offset}" if offset else "")
    return replace(frame, limit=clause, is_sealed=True)


def aliased(frame: Frame, qualifier: tuple[str, ...]) -> Frame:
    kept = [
        column for column in frame.without(Visibility.DROPPED).columns if column in frame.outputs or not column.is_key
    ]
    return frame.with_columns(replace(column, qualifier=qualifier, is_key=False) for column in kept)


def with_names(frame: Frame, names: Sequence[str]) -> Frame:
    if len(names) != len(frame.outputs):
        raise AnalysisError(f"there are {len(names)} names for {len(frame.outputs)} columns")
    return frame.with_columns(Column(name, column.value) for name, column in zip(names, frame.outputs, strict=True))


def renamed(context: Context, frame: Frame, renames: Sequence[tuple[str, str]]) -> Frame:
    names = [column.name for column in frame.outputs]
    for old, new in renames:
        names = [new if name.lower() == old.lower() else name for name in names]
    items = [
        tree.Position(at) if name == column.name else tree.Alias(tree.Position(at), (name,))
        for at, (name, column) in enumerate(zip(names, frame.outputs, strict=True))
    ]
    return project(context, frame, items)


def with_columns(context: Context, frame: Frame, aliases: Sequence[tree.Alias]) -> Frame:
    new = {alias.names[0].lower(): alias for alias in aliases}
    old = [column.name.lower() for column in frame.outputs]
    items = [new.get(name, tree.Position(at)) for at, name in enumerate(old)]
    return project(context, frame, items + [alias for name, alias in new.items() if name not in old])


def drop(context: Context, frame: Frame, names: Sequence[str], nodes: Sequence[tree.Node]) -> Frame:
    scope, lowered = Scope(context, frame.columns), {name.lower() for name in names}
    dropped = [scope.named_column(node) for node in nodes]
    kept = [
        at for at, c in enumerate(frame.outputs) if c.name.lower() not in lowered and all(c is not d for d in dropped)
    ]
    return project(context, frame, [tree.Position(at) for at in kept])


def to_schema(context: Context, frame: Frame, schema: StructType) -> Frame:
    return project(context, frame, [tree.Alias(tree.Cast(tree.Name((f.name,)), f.dataType), (f.name,)) for f in schema])


def distinct(context: Context, frame: Frame, names: Sequence[str] = (), *, within_watermark: bool = False) -> Frame:
    """With names, keeps one row for each value of those columns: the first, if the input is sorted."""
    for name in names:
        if all(column.name.lower() != name.lower() for column in frame.outputs):
            raise unresolved(frame.columns, tree.Name((name,)))
    lowered = [name.lower() for name in names]
    keys = [at for at, column in enumerate(frame.outputs) if not names or column.name.lower() in lowered]

    def operator(rows: Frame) -> Frame:
        return _whole_rows(context, rows) if len(keys) == len(rows.outputs) else _first_rows(context, rows, keys)

    if not frame.is_streaming:
        return operator(frame)
    key_names = [frame.outputs[at].name for at in keys]
    return streams.through_host(
        [frame],
        operator,
        lambda apply: context.host.drop_duplicates(frame, key_names, apply, within_watermark=within_watermark),
    )


def _whole_rows(context: Context, frame: Frame) -> Frame:
    frame = frame.with_columns(frame.outputs)
    frame = context.nested(frame) if frame.is_sealed else frame
    columns = tuple(replace(column, value=as_key(column.value)) for column in frame.outputs)
    grouping = ", ".join(dict.fromkeys(column.value.sql for column in columns))
    return replace(frame, columns=columns, order=(), grouping=grouping, is_sealed=True)


def _first_rows(context: Context, frame: Frame, keys: Sequence[int]) -> Frame:
    frame, scope = scope_for(context, frame.with_columns(frame.outputs), [tree.Over(tree.Call("row_number"))])
    partition = ", ".join(frame.outputs[at].value.sql for at in keys)
    place = scope.layers.value(f"row_number() OVER (PARTITION BY {partition}{order_by(frame.order)})")
    return replace(scope.layers.put_under(frame), filters=(f"({place} = 1)",), order=())
