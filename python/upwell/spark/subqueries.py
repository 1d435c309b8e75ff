"""Subqueries as values and as tests."""

from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql.types import StructType

from upwell.spark import datatypes as t
from upwell.spark import tree
from upwell.spark.coercion import unified
from upwell.spark.context import Context
from upwell.spark.errors import AnalysisError
from upwell.spark.frame import Frame
from upwell.spark.nested import fields_of
from upwell.spark.typed import Typed, literal


def exists(frame: Frame) -> Typed:
    return Typed(f"(EXISTS ({frame.sql}))", t.BOOLEAN, "exists()")


def scalar(frame: Frame) -> Typed:
    _require_columns(frame, 1)
    return Typed(f"({frame.sql})", frame.outputs[0].value.type, "scalarsubquery()")


def is_in(context: Context, values: Sequence[Typed], frame: Frame) -> Typed:
    label = f"({values[0].label} IN (listquery()))"
    if len(values) == 1 and len(frame.outputs) > 1 and isinstance(values[0].type, StructType):
        values = [field for _, field in fields_of(values[0])]
    _require_columns(frame, len(values))
    frame = context.nested(replace(frame, columns=frame.outputs, order=frame.order if frame.limit else ()))
    pairs = [unified([value, column.value]) for value, column in zip(values, frame.outputs, strict=True)]
    if len(pairs) == 1:
        [(value, listed)] = pairs
        return Typed(f"({value.sql} IN ({frame.select([(listed.sql, 'value')])}))", t.BOOLEAN, label)
    equal = " AND ".join(f"{a.sql} = {b.sql}" for a, b in pairs)
    sure, possible = (f"EXISTS (SELECT 1 FROM {frame.source} WHERE {test})" for test in (equal, f"({equal}) IS NULL"))
    return Typed(f"({sure} OR {possible} AND NULL)", t.BOOLEAN, label)


def with_two_valued_in(node: tree.Node) -> tree.Node:
    """In a select list, Spark's IN and NOT IN of a subquery are false where the standard has NULL."""
    match node:
        case tree.Subquery(kind="in") | tree.Call(name="not", arguments=[tree.Subquery(kind="in")]):
            return tree.call("coalesce", node, tree.Constant(literal(False)))
    has_subquery = any(isinstance(part, tree.Subquery) for part in tree.walk([node]))
    return node.mapped(with_two_valued_in) if has_subquery else node


def _require_columns(frame: Frame, count: int) -> None:
    if len(frame.outputs) != count:
        raise AnalysisError(f"the subquery has {len(frame.outputs)} columns, not {count}")
