"""`df.na`."""

from collections.abc import Callable, Sequence
from functools import reduce

from pyspark.sql.types import DataType, NumericType

from upwell.spark import datatypes as t
from upwell.spark import tree
from upwell.spark.context import Context
from upwell.spark.errors import UnsupportedError
from upwell.spark.frame import Frame
from upwell.spark.quoting import split_name
from upwell.spark.relations.rowwise import where
from upwell.spark.relations.selection import project
from upwell.spark.resolver import Scope
from upwell.spark.typed import Typed, literal


def fill(context: Context, frame: Frame, names: Sequence[str], values: Sequence[Typed]) -> Frame:
    """One value fills only the columns of its own kind. Several fill a column each."""
    positions = _positions(context, frame, names)
    if len(values) == 1:
        fillers = {at: values[0] for at in positions if _are_alike(frame.outputs[at].value.type, values[0].type)}
    else:
        fillers = dict(zip(positions, values, strict=True))

    def filled(at: int, kind: DataType) -> tree.Node:
        return tree.call("coalesce", _nan_as_null(tree.Position(at), kind), tree.Cast(tree.Constant(fillers[at]), kind))

    return _changed(context, frame, list(fillers), filled)


def drop_rows(context: Context, frame: Frame, names: Sequence[str], least_present: int | None) -> Frame:
    scope = Scope(context, frame.outputs)
    nodes = [tree.Name(split_name(name)) for name in names] or scope.expanded([tree.Star()])
    present = [tree.call("isnotnull", _nan_as_null(node, scope.resolve(node).type)) for node in nodes]
    if least_present is None or least_present == len(nodes):
        return where(context, frame, reduce(lambda a, b: tree.call("and", a, b), present))
    counts: list[tree.Node] = [tree.Cast(test, t.INT) for test in present]
    count = reduce(lambda a, b: tree.call("+", a, b), counts)
    return where(context, frame, tree.call(">=", count, tree.Constant(literal(least_present))))


def replace_values(context: Context, frame: Frame, names: Sequence[str], pairs: Sequence[tuple[Typed, Typed]]) -> Frame:
    def replaced(at: int, kind: DataType) -> tree.Node:
        branches: list[tree.Node] = []
        for old, new in pairs:
            branches += [tree.call("=", tree.Position(at), tree.Constant(old)), tree.Cast(tree.Constant(new), kind)]
        return tree.call("when", *branches, tree.Position(at))

    positions = _positions(context, frame, names)
    alike = [at for at in positions if pairs and _are_alike(frame.outputs[at].value.type, pairs[0][0].type)]
    return _changed(context, frame, alike, replaced)


def _changed(
    context: Context, frame: Frame, positions: Sequence[int], change: Callable[[int, DataType], tree.Node]
) -> Frame:
    items = [
        tree.Alias(change(at, column.value.type), (column.name,)) if at in positions else tree.Position(at)
        for at, column in enumerate(frame.outputs)
    ]
    return project(context, frame, items)


def _positions(context: Context, frame: Frame, names: Sequence[str]) -> list[int]:
    scope, positions = Scope(context, frame.outputs), []
    for name in names:
        node = tree.Name(split_name(name))
        scope.resolve(node)
        if (column := scope.named_column(node)) is None:
            raise UnsupportedError(f"df.na on the nested field {name}")
        positions.append(frame.outputs.index(column))
    return positions or list(range(len(frame.outputs)))


def _are_alike(left: DataType, right: DataType) -> bool:
    return left == right or (isinstance(left, NumericType) and isinstance(right, NumericType))


def _nan_as_null(node: tree.Node, kind: DataType) -> tree.Node:
    return tree.call("when", tree.call("not", tree.call("isnan", node)), node) if kind in (t.FLOAT, t.DOUBLE) else node
