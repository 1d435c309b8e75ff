"""The casts that Spark adds by itself in ANSI mode."""

from collections.abc import Iterable, Sequence
from functools import reduce

from pyspark.sql.types import (
    ArrayType,
    AtomicType,
    DataType,
    DecimalType,
    IntegralType,
    MapType,
    NumericType,
    StructType,
)

from upwell.spark import datatypes as t
from upwell.spark.casts import cast
from upwell.spark.decimals import as_decimal_type, wider_decimal
from upwell.spark.errors import AnalysisError
from upwell.spark.typed import Typed

_NUMBERS: list[DataType] = [t.BYTE, t.SHORT, t.INT, t.LONG, t.FLOAT, t.DOUBLE]
_TIMES: list[DataType] = [t.DATE, t.TIMESTAMP_NTZ, t.TIMESTAMP]


def common_type(kinds: Iterable[DataType]) -> DataType:
    """The type of the branches of a CASE, the items of an array, or a column of a UNION."""
    every: list[DataType] = [t.NULL, *kinds]
    return reduce(_wider, every)


def unified(values: Sequence[Typed]) -> list[Typed]:
    kind = common_type(value.type for value in values)
    return [cast(value, kind) for value in values]


def implicit(value: Typed, kind: DataType) -> Typed:
    """An argument as the type that its function expects."""
    if not _is_implicit(value.type, kind):
        raise mismatch(value, kind.simpleString())
    return cast(value, kind)


def numeric(value: Typed) -> Typed:
    """An argument of a function that takes any number, and reads text as a double."""
    return value if isinstance(value.type, NumericType) else implicit(value, t.DOUBLE)


def condition(value: Typed) -> Typed:
    if value.type not in (t.BOOLEAN, t.NULL):
        raise mismatch(value, "boolean")
    return cast(value, t.BOOLEAN)


def mismatch(value: Typed, expected: str) -> AnalysisError:
    return AnalysisError(f"{value.label or value.sql} has the type {value.type.simpleString()}, not {expected}")


def _is_implicit(source: DataType, target: DataType) -> bool:
    if source in (target, t.NULL):
        return True
    if t.STRING in (source, target):
        return isinstance(source, AtomicType) and isinstance(target, AtomicType)
    if isinstance(source, ArrayType) and isinstance(target, ArrayType):
        return _is_implicit(source.elementType, target.elementType)
    are_numbers = isinstance(source, NumericType) and isinstance(target, NumericType)
    return are_numbers or (source in _TIMES and target in _TIMES)


def _wider(left: DataType, right: DataType) -> DataType:
    if right in (left, t.NULL):
        return left
    if left == t.NULL:
        return right
    if t.STRING in (left, right):
        other = right if left == t.STRING else left
        if isinstance(other, NumericType):
            return t.LONG if isinstance(other, IntegralType) else t.DOUBLE
        if isinstance(other, AtomicType):
            return other
    if left in _TIMES and right in _TIMES:
        return max(left, right, key=_TIMES.index)
    match left, right:
        case NumericType(), NumericType():
            return _wider_number(left, right)
        case ArrayType(), ArrayType():
            return ArrayType(_wider(left.elementType, right.elementType))
        case MapType(), MapType():
            return MapType(_wider(left.keyType, right.keyType), _wider(left.valueType, right.valueType))
        case StructType(), StructType() if [*map(str.lower, left.names)] == [*map(str.lower, right.names)]:
            return t.struct_of((a.name, _wider(a.dataType, b.dataType)) for a, b in zip(left, right, strict=True))
    if isinstance(left, t.INTERVALS) and type(left) is type(right):
        return type(left)()
    raise AnalysisError(f"the types {left.simpleString()} and {right.simpleString()} have no common type")


def _wider_number(left: DataType, right: DataType) -> DataType:
    if {left, right} & {t.FLOAT, t.DOUBLE}:
        return t.DOUBLE
    if isinstance(left, DecimalType) or isinstance(right, DecimalType):
        return wider_decimal(as_decimal_type(left), as_decimal_type(right))
    return max(left, right, key=_NUMBERS.index)
