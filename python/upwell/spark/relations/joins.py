"""Joins. A chain of them stays in one FROM."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from upwell.spark import tree
from upwell.spark.coercion import condition
from upwell.spark.context import Context
from upwell.spark.errors import AnalysisError
from upwell.spark.frame import Column, Frame, Visibility
from upwell.spark.functions.predicates import coalesce, equal
from upwell.spark.relations import streams
from upwell.spark.relations.merging import is_plain, unordered
from upwell.spark.resolver import Scope
from upwell.spark.typed import Typed


def join(
    context: Context, left: Frame, right: Frame, kind: str, test: tree.Node | None = None, using: Sequence[str] = ()
) -> Frame:
    """`kind` is inner, cross, left, right, full, semi or anti."""

    def operator(first: Frame, second: Frame) -> Frame:
        return _join(context, _left_side(context, first, kind), _right_side(context, second), kind, test, using)

    if left.is_streaming or right.is_streaming:
        return streams.through_host([left, right], operator, lambda apply: context.host.join(left, right, kind, apply))
    return operator(left, right)


def lateral_join(context: Context, left: Frame, build: Callable[[], Frame], kind: str, test: tree.Node | None) -> Frame:
    """`build` gives the right side, which may use the columns of the left."""
    left = _left_side(context, left, kind)
    with context.inside(Scope(context, left.columns).find):
        right = context.nested(unordered(build().without(Visibility.DROPPED)))
    return _join(context, left, replace(right, source=f"LATERAL {right.source}"), kind, test, ())


def _left_side(context: Context, frame: Frame, kind: str) -> Frame:
    frame = unordered(frame.without(Visibility.DROPPED))
    can_stay = not frame.is_sealed and is_plain(frame) and not (frame.filters and kind in ("right", "full"))
    return frame if can_stay else context.nested(frame)


def _right_side(context: Context, frame: Frame) -> Frame:
    # A new alias, since both sides may be one frame.
    return context.nested(unordered(frame.without(Visibility.DROPPED)))


def _join(
    context: Context, left: Frame, right: Frame, kind: str, test: tree.Node | None, using: Sequence[str]
) -> Frame:
    pairs = [(_key(left, name, "left"), _key(right, name, "right")) for name in using]
    tests = [equal(a.value, b.value).sql for a, b in pairs]
    if test is not None:
        tests.append(condition(Scope(context, left.columns + right.columns).resolve(test)).sql)
    if kind in ("inner", "cross") and not tests:
        source = f"{left.source} CROSS JOIN {right.source}"
    else:
        keyword = "INNER" if kind == "cross" else kind.upper()
        source = f"{left.source} {keyword} JOIN {right.source} ON {' AND '.join(tests) or 'true'}"
    sides = left.columns if kind in ("semi", "anti") else left.columns + right.columns
    keys = [_merged_key(kind, a, b) for a, b in pairs]
    is_key = {id(column) for pair in pairs for column in pair}
    others = [
        replace(column, visibility=Visibility.HIDDEN, is_key=True) if id(column) in is_key else column
        for column in sides
        if all(column is not key for key in keys)
    ]
    columns = (*(replace(key, is_key=True) for key in keys), *others)
    return Frame(source, columns, left.is_streaming or right.is_streaming, left.notes + right.notes, left.filters)


def _key(frame: Frame, name: str, side: str) -> Column:
    for column in frame.outputs:
        if column.name.lower() == name.lower():
            return column
    names = ", ".join(column.name for column in frame.outputs)
    raise AnalysisError(f"the {side} side of the join has no column {name}; it has {names}")


def _merged_key(kind: str, left: Column, right: Column) -> Column:
    if kind == "full":
        value = coalesce(left.value, right.value)
        return Column(left.name, Typed(value.sql, value.type))
    return right if kind == "right" else left
