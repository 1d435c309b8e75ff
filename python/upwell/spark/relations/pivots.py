"""Turning rows into columns, and columns into rows."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from pyspark.sql.types import NumericType

from upwell.spark import datatypes as t
from upwell.spark import tree
from upwell.spark.context import Context
from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.frame import Frame, Visibility
from upwell.spark.functions.registry import Kind
from upwell.spark.local_times import session_zone
from upwell.spark.relations import rowwise
from upwell.spark.relations.grouping import Grouping
from upwell.spark.relations.selection import Selection, project, select
from upwell.spark.relations.sources import constant
from upwell.spark.resolver import Scope, kind_of
from upwell.spark.typed import Typed, literal

_MOST_VALUES = 10_000


def pivot(
    context: Context,
    frame: Frame,
    keys: Sequence[tree.Node],
    column: tree.Node,
    values: Sequence[tree.Node],
    aggregates: Sequence[tree.Node],
) -> Frame:
    """Without `values`, a query finds them, as in Spark."""
    plain = select(context, replace(frame, is_streaming=False), Selection(aggregates, Grouping(keys))).fields
    # Spark aggregates twice if all results have a fixed width. Then a value with no rows gets NULL, even as a count.
    is_two_step = all(f.dataType == t.BOOLEAN or isinstance(f.dataType, NumericType) for f in plain)
    scope = Scope(context, frame.columns)
    kind, items = scope.resolve(column).type, list(keys)
    for value in values or _values_of(context, frame, column):
        matches = tree.call("<=>", column, tree.Cast(tree.unaliased(value), kind))
        prefix = value.names[0] if isinstance(value, tree.Alias) else _spelled(scope.resolve(value))
        for aggregate, field in zip(aggregates, plain, strict=True):
            cell = _filtered(tree.unaliased(aggregate), matches)
            if is_two_step:
                has_rows = tree.call(">", tree.Call("count", filter=matches), tree.Constant(literal(0)))
                cell = tree.call("when", has_rows, cell)
            items.append(tree.Alias(cell, (prefix if len(aggregates) == 1 else f"{prefix}_{field.name}",)))
    return select(context, frame, Selection(items, Grouping(keys)))


def unpivot(
    context: Context,
    frame: Frame,
    ids: Sequence[tree.Node],
    values: Sequence[tree.Node] | None,
    variable_name: str,
    value_name: str,
) -> Frame:
    scope = Scope(context, frame.columns)
    values = other_columns(context, frame, ids) if values is None else scope.expanded(values)
    if not values:
        raise AnalysisError("there is no column to unpivot")
    if len({scope.resolve(value).type == t.STRING for value in values}) > 1:
        raise AnalysisError("the columns to unpivot have no common type")
    cells = [cell for value in values for cell in (tree.Constant(literal(scope.column(value).name)), value)]
    stack = tree.call("stack", tree.Constant(literal(len(values))), *cells)
    return project(context, frame, [*ids, tree.Alias(stack, (variable_name, value_name))]).without(Visibility.DROPPED)


def other_columns(context: Context, frame: Frame, nodes: Sequence[tree.Node]) -> list[tree.Node]:
    """The columns that these expressions do not use."""
    scope = Scope(context, frame.columns)
    used = [scope.named_column(node) for node in tree.walk(nodes)]
    return [tree.Position(at) for at, column in enumerate(frame.outputs) if all(column is not c for c in used)]


def _values_of(context: Context, frame: Frame, column: tree.Node) -> list[tree.Node]:
    if frame.is_streaming:
        raise UnsupportedError("a pivot of a stream without a list of values")
    found = rowwise.distinct(context, project(context, frame, [column]))
    found = rowwise.limit(context, rowwise.sort(context, found, [tree.SortKey(tree.Position(0))]), _MOST_VALUES + 1)
    values = context.host.run(found.sql).column(0).to_pylist()
    if len(values) > _MOST_VALUES:
        raise AnalysisError(f"the pivot column has more than {_MOST_VALUES} values")
    return [tree.Constant(constant(value, found.fields[0].dataType)) for value in values]


def _spelled(value: Typed) -> str:
    if value.is_literal and value.value is None:
        return "null"
    if isinstance(value.value, datetime) and value.value.tzinfo:
        value = literal(value.value.astimezone(ZoneInfo(session_zone.get())))
    if value.type in (t.DATE, t.TIMESTAMP, t.TIMESTAMP_NTZ) and "'" in value.label:
        return value.label.split("'")[1]
    return value.label


def _filtered(node: tree.Node, test: tree.Node) -> tree.Node:
    if isinstance(node, tree.Call) and kind_of(node) is Kind.AGGREGATE:
        return replace(node, filter=tree.call("and", node.filter, test) if node.filter else test)
    return node.mapped(lambda child: _filtered(child, test))
