"""Small changes to frames."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pyspark.sql.types import StructField

from upwell.spark import Frame, Typed, quote_name
from upwell.spark.frame import Column, distinct_names


def over(frame: Frame, sql: str, fields: Iterable[StructField] | None = None) -> Frame:
    """A query that reads `frame`, and has its fields unless given others."""
    fields = frame.fields if fields is None else fields
    return Frame.of_query(sql, fields, is_streaming=frame.is_streaming, notes=frame.notes)


def selected(frame: Frame, items: Iterable[tuple[str, Typed]]) -> Frame:
    """The values name the frame's columns without a qualifier."""
    columns = tuple(Column(name, value) for name, value in items)
    return Frame(f"({frame.sql})", columns, frame.is_streaming, frame.notes, is_sealed=True)


def filtered(frame: Frame, condition: str) -> Frame:
    """As a column of its own, a condition with effects is not merged with other filters, nor moved below them."""
    inner = with_distinct_names(frame)
    names = ", ".join(quote_name(field.name) for field in inner.fields)
    sql = f"SELECT {names} FROM (SELECT *, {condition} AS __is_kept FROM ({inner.sql})) WHERE __is_kept"
    return renamed(over(inner, sql), frame.schema.names)


def renamed(frame: Frame, names: Sequence[str]) -> Frame:
    return frame.with_columns(replace(column, name=name) for column, name in zip(frame.outputs, names, strict=True))


def with_distinct_names(frame: Frame) -> Frame:
    return renamed(frame, distinct_names(frame.schema.names))


def columns_of(frame: Frame) -> dict[str, Typed]:
    """For `selected`."""
    return {field.name: Typed(quote_name(field.name), field.dataType) for field in frame.fields}


def find_column(frame: Frame, name: str) -> Typed | None:
    return next((value for each, value in columns_of(frame).items() if each.lower() == name.lower()), None)


def union(frames: Sequence[Frame]) -> Frame:
    """Of frames with the same fields."""
    if len(frames) == 1:
        return frames[0]
    sql = " UNION ALL ".join(f"({frame.sql})" for frame in frames)
    notes = tuple(note for frame in frames for note in frame.notes)
    return Frame.of_query(sql, frames[0].fields, is_streaming=frames[0].is_streaming, notes=notes)
