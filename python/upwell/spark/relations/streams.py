"""Hands the host the operators that hold state over a stream."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from upwell.spark import datatypes as t
from upwell.spark import tree
from upwell.spark.coercion import mismatch
from upwell.spark.context import Context, adopted
from upwell.spark.frame import Column, Frame, Visibility
from upwell.spark.intervals import parse_duration
from upwell.spark.names import unresolved
from upwell.spark.quoting import split_name
from upwell.spark.resolver import Scope
from upwell.spark.time_windows import window_of


def watermark(context: Context, frame: Frame, column: str, delay: str) -> Frame:
    name = tree.Name(split_name(column))
    if (found := Scope(context, frame.outputs).named_column(name)) is None:
        raise unresolved(frame.columns, name)
    if found.value.type != t.TIMESTAMP and getattr(found.value.type, "names", None) != ["start", "end"]:
        raise mismatch(found.value.labelled(found.name), "timestamp")
    if not frame.is_streaming:
        return frame
    return _in_place_of(frame, context.host.watermark(frame, found.name, parse_duration(delay)))


def aggregate(context: Context, frame: Frame, keys: Sequence[tree.Node], operator: Callable[[Frame], Frame]) -> Frame:
    scope, window = Scope(context, frame.columns), None
    for key in map(tree.unaliased, keys):
        if isinstance(key, tree.Call) and key.name == "window" and key.arguments:
            time = scope.named_column(key.arguments[0])
            window = window_of(time.name if time else None, [scope.resolve(node) for node in key.arguments[1:]])
    return through_host([frame], operator, lambda apply: context.host.aggregate(frame, window, apply))


def through_host(
    inputs: Sequence[Frame], operator: Callable[..., Frame], ask: Callable[[Callable[..., Frame]], Frame]
) -> Frame:
    """Columns keep their qualifiers and lineage, whatever frames the host puts in place of the input and the result."""
    results = []

    def apply(*given: Frame) -> Frame:
        results.append(operator(*(_in_place_of(old, new) for old, new in zip(inputs, given, strict=True))))
        return results[-1]

    answer = ask(apply)
    return _in_place_of(results[-1] if results else operator(*inputs), answer)


def _in_place_of(old: Frame, new: Frame) -> Frame:
    if new.columns is old.columns:
        return new
    new = adopted(new)
    outputs = [replace(was, value=now.value) for was, now in zip(old.outputs, new.outputs, strict=True)]
    hidden: list[Column] = [column for column in new.columns if column.visibility is Visibility.HIDDEN]
    return new.with_columns(outputs + hidden)
