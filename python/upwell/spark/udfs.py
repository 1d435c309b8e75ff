"""Python and pandas UDFs, as functions over Arrow arrays that the host defines."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Decimal
from decimal import Context as DecimalContext
from typing import Any
from zoneinfo import ZoneInfo

from pyspark.sql.types import ArrayType, DataType, DecimalType, IntegralType, MapType, Row, StructType
from pyspark.util import PythonEvalType

from upwell.spark import datatypes as t
from upwell.spark.context import Context
from upwell.spark.digests import digest
from upwell.spark.errors import UnsupportedError
from upwell.spark.host import PythonFunction
from upwell.spark.tree import Udf
from upwell.spark.typed import Typed, converted, literal

ZONE_SETTING = "spark.sql.session.timeZone"

_ACCEPTED: dict[DataType, type | tuple[type, ...]] = {
    t.BOOLEAN: bool,
    t.FLOAT: float,
    t.DOUBLE: float,
    t.BINARY: (bytes, bytearray),
    t.DATE: date,
    t.TIMESTAMP: datetime,
    t.TIMESTAMP_NTZ: datetime,
}


def call_udf(context: Context, udf: Udf, arguments: Sequence[Typed], keywords: Sequence[str | None]) -> Typed:
    if udf.style not in _RUNNERS:
        raise UnsupportedError(f"the UDF {udf.name}, which takes groups of rows,")
    kinds, zone = [argument.type for argument in arguments], context.settings[ZONE_SETTING]
    # A function learns the number of rows from its arguments, so it always has one.
    passed = [converted(value.sql, value.type) for value in arguments or [literal(0)]]
    parameter_types = tuple(t.to_duckdb(value.type) for value in passed)

    def invoke(*values: Any) -> Any:
        pairs = list(zip(keywords, values, strict=False))
        return udf.function(*(v for key, v in pairs if key is None), **{key: v for key, v in pairs if key})

    def run(*arrays: Any) -> Any:
        return _RUNNERS[udf.style](invoke if any(keywords) else udf.function, arrays, kinds, udf.type, zone)

    identity = (udf.function, udf.style, udf.is_deterministic, udf.type.json(), parameter_types, tuple(keywords), zone)
    name = f"udf_{digest(identity)}"
    context.host.define_function(
        PythonFunction(name, run, parameter_types, t.to_duckdb(udf.type), udf.is_deterministic)
    )
    label = f"{udf.name}({', '.join(argument.label for argument in arguments)})"
    return Typed(f"{name}({', '.join(value.sql for value in passed)})", udf.type, label)


def _arrow_type(kind: DataType) -> Any:
    from pyspark.sql.pandas.types import to_arrow_type

    return to_arrow_type(kind)


def _by_row(function: Callable[..., Any], arrays: Any, kinds: list[DataType], result: DataType, zone: str) -> Any:
    import pyarrow

    local = ZoneInfo(zone)
    columns = [[_given(v, kind, local) for v in array.to_pylist()] for array, kind in zip(arrays, kinds, strict=False)]
    rows = zip(*columns, strict=True) if columns else [()] * len(arrays[0])
    return pyarrow.array([_returned(function(*row), result, local) for row in rows], _arrow_type(result))


def _given(value: Any, kind: DataType, zone: ZoneInfo) -> Any:
    if value is None:
        return None
    match kind:
        case ArrayType():
            return [_given(item, kind.elementType, zone) for item in value]
        case MapType():
            return {_given(key, kind.keyType, zone): _given(item, kind.valueType, zone) for key, item in value}
        case StructType():
            return Row(**{field.name: _given(value[field.name], field.dataType, zone) for field in kind})
    return value.astimezone(zone).replace(tzinfo=None) if kind == t.TIMESTAMP else value


def _returned(value: Any, kind: DataType, zone: ZoneInfo) -> Any:
    """As in Spark, a value of another type than the declared one is NULL, but anything can be a string."""
    if value is None:
        return None
    match kind:
        case ArrayType():
            is_list = isinstance(value, list | tuple)
            return [_returned(item, kind.elementType, zone) for item in value] if is_list else None
        case MapType():
            return [(_returned(k, kind.keyType, zone), _returned(v, kind.valueType, zone)) for k, v in value.items()]
        case StructType():
            items = [value.get(name) for name in kind.names] if isinstance(value, dict) else value
            return {field.name: _returned(item, field.dataType, zone) for field, item in zip(kind, items, strict=True)}
        case DecimalType():
            unit, context = Decimal(1).scaleb(-kind.scale), DecimalContext(t.MAX_PRECISION, ROUND_HALF_UP)
            return value.quantize(unit, context=context) if isinstance(value, Decimal) else None
        case IntegralType():
            return value if type(value) is int else None
    if kind == t.STRING:
        return _returned_text(value)
    if kind == t.TIMESTAMP and isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=zone)
    return value if isinstance(value, _ACCEPTED.get(kind, object)) else None


def _returned_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | Decimal) or (isinstance(value, float) and (not value or 1e-3 <= abs(value) < 1e7)):
        return str(value)
    raise TypeError(f"a UDF whose type is string returned {value!r}; convert it with str()")


def _by_series(function: Callable[..., Any], arrays: Any, kinds: list[DataType], result: DataType, zone: str) -> Any:
    from pyspark.sql.pandas.serializers import ArrowStreamPandasUDFSerializer

    serializer: Any = ArrowStreamPandasUDFSerializer(zone, True, True, df_for_struct=True)  # type: ignore[no-untyped-call]
    values = function(*(serializer.arrow_to_pandas(array, at) for at, array in enumerate(arrays[: len(kinds)])))
    return _of_length(serializer._create_batch([(values, _arrow_type(result), result)]).column(0), len(arrays[0]))


def _by_iterator(function: Callable[..., Any], arrays: Any, kinds: list[DataType], result: DataType, zone: str) -> Any:
    import pandas

    def once(*series: Any) -> Any:
        return pandas.concat(function(iter([series[0] if len(series) == 1 else series])))

    return _by_series(once, arrays, kinds, result, zone)


def _by_array(function: Callable[..., Any], arrays: Any, kinds: list[DataType], result: DataType, zone: str) -> Any:
    return _of_length(function(*arrays[: len(kinds)]).cast(_arrow_type(result)), len(arrays[0]))


def _of_length(array: Any, rows: int) -> Any:
    if len(array) != rows:
        raise ValueError(f"a UDF returned {len(array)} values for {rows} rows")
    return array


_RUNNERS: dict[int, Callable[..., Any]] = {
    PythonEvalType.SQL_BATCHED_UDF: _by_row,
    PythonEvalType.SQL_ARROW_BATCHED_UDF: _by_row,
    PythonEvalType.SQL_SCALAR_PANDAS_UDF: _by_series,
    PythonEvalType.SQL_SCALAR_PANDAS_ITER_UDF: _by_iterator,
    PythonEvalType.SQL_SCALAR_ARROW_UDF: _by_array,
}
