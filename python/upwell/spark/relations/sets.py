"""UNION, INTERSECT and EXCEPT."""

from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql.types import ArrayType, DataType, StructField, StructType

from upwell.spark import datatypes as t
from upwell.spark.casts import cast
from upwell.spark.coercion import common_type
from upwell.spark.context import Context
from upwell.spark.errors import AnalysisError
from upwell.spark.frame import Column, Frame, distinct_names
from upwell.spark.nested import fields_of
from upwell.spark.relations.merging import unordered
from upwell.spark.typed import Typed, each_element, literal, packed, shared, unless_null


def combine(context: Context, operator: str, frames: Sequence[Frame]) -> Frame:
    """By position. `operator` is as in SQL, such as UNION ALL."""
    if len({len(frame.outputs) for frame in frames}) > 1:
        counts = " and ".join(str(len(frame.outputs)) for frame in frames)
        raise AnalysisError(f"the inputs of {operator} have {counts} columns")
    first = frames[0].outputs
    kinds = [common_type(frame.outputs[at].value.type for frame in frames) for at in range(len(first))]
    names = distinct_names([column.name for column in first])
    selects = []
    for frame in frames:
        frame = context.nested(frame) if frame.grouping else frame
        values = [cast(column.value, kind).sql for column, kind in zip(frame.outputs, kinds, strict=True)]
        selects.append(f"({unordered(frame).select(zip(values, names, strict=True))})")
    result = Frame.of_query(
        f" {operator} ".join(selects),
        map(StructField, names, kinds),
        is_streaming=any(frame.is_streaming for frame in frames),
        notes=tuple(note for frame in frames for note in frame.notes),
    )
    return result.with_columns(replace(old, value=new.value) for old, new in zip(first, result.outputs, strict=True))


def aligned_by_name(context: Context, frames: Sequence[Frame], *, allows_missing: bool) -> list[Frame]:
    """With the same columns in the same order, also inside structs."""
    for frame in frames:
        if len({column.name.lower() for column in frame.outputs}) < len(frame.outputs):
            raise AnalysisError("an input of unionByName has two columns of one name")
    target = frames[0].schema
    for frame in frames[1:]:
        target = _merged_fields(target, frame.schema, allows_missing=allows_missing)
    aligned = []
    for frame in frames:
        frame = context.nested(frame) if frame.grouping else frame
        own = {column.name.lower(): column for column in frame.outputs}
        found = [own.get(field.name.lower(), Column(field.name, literal(None))) for field in target]
        columns = (replace(c, value=_reshaped(c.value, f.dataType)) for c, f in zip(found, target, strict=True))
        aligned.append(frame.with_columns(columns))
    return aligned


def _merged_fields(left: StructType, right: StructType, *, allows_missing: bool) -> StructType:
    first, second = ({field.name.lower(): field for field in side} for side in (left, right))
    if not allows_missing and (missing := first.keys() ^ second.keys()):
        raise AnalysisError(f"only one input of unionByName has {', '.join(sorted(missing))}")
    fields = []
    for name in first | second:
        a, b = first.get(name) or second[name], second.get(name) or first[name]
        fields.append((a.name, _merged(a.dataType, b.dataType, allows_missing=allows_missing)))
    return t.struct_of(fields)


def _merged(left: DataType, right: DataType, *, allows_missing: bool) -> DataType:
    if isinstance(left, StructType) and isinstance(right, StructType):
        return _merged_fields(left, right, allows_missing=allows_missing)
    if isinstance(left, ArrayType) and isinstance(right, ArrayType):
        return ArrayType(_merged(left.elementType, right.elementType, allows_missing=allows_missing))
    return common_type([left, right])


def _reshaped(value: Typed, kind: DataType) -> Typed:
    def by_name(struct: Typed) -> Typed:
        assert isinstance(kind, StructType)
        own = {name.lower(): field for name, field in fields_of(struct)}
        fields = ((f.name, _reshaped(own.get(f.name.lower(), literal(None)), f.dataType)) for f in kind)
        return unless_null(struct, packed(fields))

    if value.type != kind and isinstance(value.type, StructType):
        return shared(value, by_name)
    if value.type != kind and isinstance(value.type, ArrayType) and isinstance(kind, ArrayType):
        return each_element(value, lambda element: _reshaped(element, kind.elementType))
    return cast(value, kind)
