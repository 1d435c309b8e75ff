"""Spark's CAST in ANSI mode, and TRY_CAST."""

from dataclasses import replace

from pyspark.sql.types import (
    ArrayType,
    DataType,
    DayTimeIntervalType,
    DecimalType,
    IntegralType,
    MapType,
    NumericType,
    StructType,
)

from upwell.spark import datatypes as t
from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.local_times import instant_of
from upwell.spark.text_casts import from_text, to_text, without_negative_exponent
from upwell.spark.typed import Typed, bound, converted, each_element, literal, member, packed, shared, unless_null

_TIMES = (t.DATE, t.TIMESTAMP, t.TIMESTAMP_NTZ)
_BITS: dict[DataType, int] = {t.BYTE: 8, t.SHORT: 16, t.INT: 32, t.LONG: 64}


def cast(value: Typed, kind: DataType) -> Typed:
    """A value that does not fit fails the query. The label stays, as it does under a cast that Spark adds."""
    return _cast(value, kind, "CAST").labelled(value.label)


def try_cast(value: Typed, kind: DataType) -> Typed:
    return _cast(value, kind, "TRY_CAST").labelled(value.label)


def _cast(value: Typed, kind: DataType, verb: str) -> Typed:
    source = value.type
    if source == kind:
        return value
    if value.is_literal and (folded := _folded(value, kind)):
        return folded
    if source == t.NULL:
        return converted(value.sql, kind)
    if kind == t.STRING:
        return to_text(value)
    if source == t.STRING:
        return from_text(value, kind, verb)
    if source == t.TIMESTAMP_NTZ and kind == t.TIMESTAMP:
        return instant_of(value)
    match source, kind:
        case ArrayType(), ArrayType(elementType=element):
            result = each_element(value, lambda item: _cast(item, element, verb))
            return replace(result, items=value.items and tuple(_cast(item, element, verb) for item in value.items))
        case MapType(), MapType():
            entries = Typed(f"map_entries({value.sql})", _entries_type(source))
            return Typed(f"map_from_entries({_cast(entries, _entries_type(kind), verb).sql})", kind)
        case StructType(), StructType() if len(source) == len(kind):
            return shared(value, lambda struct: _cast_fields(struct, source, kind, verb))
    return Typed(f"{verb}({_convertible(value, kind)} AS {t.to_duckdb(kind)})", kind)


def _folded(value: Typed, kind: DataType) -> Typed | None:
    if value.value is None:
        return literal(None, kind)
    if isinstance(value.type, IntegralType) and isinstance(value.value, int):
        if kind == t.DOUBLE:
            return literal(float(value.value))
        if kind in _BITS and abs(value.value) < 2 ** (_BITS[kind] - 1):
            return literal(value.value, kind)
    return None


def _entries_type(kind: MapType) -> ArrayType:
    return ArrayType(t.struct_of([("key", kind.keyType), ("value", kind.valueType)]))


def _cast_fields(struct: Typed, source: StructType, kind: StructType, verb: str) -> Typed:
    pairs = zip(source, kind, strict=True)
    fields = ((new.name, _cast(member(struct, old.name, old.dataType), new.dataType, verb)) for old, new in pairs)
    return unless_null(struct, packed(fields))


def _convertible(value: Typed, kind: DataType) -> str:
    """SQL that DuckDB's cast to `kind` takes to Spark's result."""
    source, sql = value.type, value.sql
    if isinstance(source, NumericType):
        if isinstance(kind, IntegralType) and not isinstance(source, IntegralType):
            return f"trunc({sql})"
        if isinstance(kind, DecimalType) and source in (t.FLOAT, t.DOUBLE):
            # Spark rounds the shortest decimal spelling, so 1.005 becomes 1.01.
            return shared(converted(sql, t.DOUBLE), _finite_text).sql
        if isinstance(kind, NumericType) or kind == t.BOOLEAN:
            return sql
        if kind == t.TIMESTAMP:
            micros = f"CAST({sql} AS BIGINT) * 1000000" if source in _BITS else f"trunc({sql} * 1000000)"
            return f"make_timestamptz(CAST({micros} AS BIGINT))"
    if source == t.TIMESTAMP and isinstance(kind, NumericType):
        if isinstance(kind, DecimalType):
            return f"CAST(epoch_us({sql}) AS DECIMAL(20,0)) * 0.000001"
        return f"floor(epoch_us({sql}) / 1000000)" if kind in _BITS else f"epoch_us({sql}) / 1000000"
    if isinstance(source, DayTimeIntervalType) and kind in _BITS:
        return f"epoch_us({sql}) // {(86400, 3600, 60, 1)[source.endField] * 10**6}"
    if (source == t.BOOLEAN and isinstance(kind, NumericType)) or (source in _TIMES and kind in _TIMES):
        return sql
    if isinstance(source, t.INTERVALS) and kind == type(source)():
        return sql
    description = f"a cast from {source.simpleString()} to {kind.simpleString()}"
    if isinstance(source, t.INTERVALS) or isinstance(kind, t.INTERVALS):
        raise UnsupportedError(description)
    raise AnalysisError(f"{description} is not allowed in ANSI mode")


def _finite_text(number: Typed) -> Typed:
    x, text = number.sql, converted(number.sql, t.STRING)
    tiny = bound(text, without_negative_exponent).sql
    return Typed(
        f"CASE WHEN abs({x}) < 0.001 AND {x} <> 0 THEN {tiny} WHEN isfinite({x}) THEN {text.sql} END", t.STRING
    )
