"""Rounding. Spark rounds a double as it is spelled, so 1.005 becomes 1.01."""

from decimal import Decimal
from functools import partial

from pyspark.sql.types import DataType, DecimalType, IntegralType

from upwell.spark import datatypes as t
from upwell.spark.casts import cast
from upwell.spark.coercion import numeric
from upwell.spark.decimals import as_decimal_type, bounded
from upwell.spark.errors import UnsupportedError
from upwell.spark.functions.registry import scalar
from upwell.spark.functions.templates import called, fill_as
from upwell.spark.typed import Typed, bound, converted, literal

_ZERO = literal(0)
_GREATEST_EXACT_POWER_OF_TEN = 22


def _rounded_type(kind: DecimalType, places: int) -> DecimalType:
    whole = kind.precision - kind.scale + 1
    scale = max(min(kind.scale, places), 0)
    return bounded(max(whole, 1 - places) + scale, scale)


def _widened(number: Typed, places: int) -> Typed:
    """With room for a carry."""
    kind = as_decimal_type(number.type)
    return converted(number.sql, bounded(_rounded_type(kind, min(places, 0)).precision + kind.scale, kind.scale))


def _unit(places: int, times: str = "1") -> Typed:
    return literal(Decimal(times).scaleb(-places))


def _round_exact(number: Typed, places: int, to_even: bool) -> Typed:
    kind = _rounded_type(number.type, places) if isinstance(number.type, DecimalType) else number.type
    if places >= as_decimal_type(number.type).scale:
        return converted(number.sql, kind)
    sql = f"round($0, {places})"
    if to_even:
        sql = f"round(CASE WHEN abs($0 % $1) = $2 THEN $0 - $0 % $1 ELSE $0 END, {places})"
    return fill_as(sql, kind, _widened(number, places), _unit(places, "2"), _unit(places, "0.5"))


def _round_float(number: Typed, places: int, to_even: bool) -> Typed:
    """A double is a tie if it is the double nearest to one, which a division of exact numbers gives."""
    if abs(places) > _GREATEST_EXACT_POWER_OF_TEN:
        raise UnsupportedError(f"rounding a {number.type.simpleString()} to {places} places")
    up, down = (f"{operator} 1e{abs(places)}" for operator in ("*/" if places >= 0 else "/*"))
    units = f"floor(abs($0) {up})"
    tie = f"({units} + 0.5) {down}"
    carries = f"abs($0) > {tie} OR abs($0) = {tie} AND {units} % 2 = 1" if to_even else f"abs($0) >= {tie}"
    rounded = f"sign($0) * ({units} + CAST({carries} AS INTEGER)) {down} + 0"
    sql = f"CASE WHEN abs($0) {up} < {2**52} THEN {rounded} ELSE $0 END"
    return bound(cast(number, t.DOUBLE), lambda x: fill_as(sql, number.type, x))


def round_number(to_even: bool, value: Typed, scale: Typed = _ZERO) -> Typed:
    number, places = numeric(value), scale.constant(int, "the scale of round")
    rounder = _round_float if number.type in (t.FLOAT, t.DOUBLE) else _round_exact
    return called(rounder(number, places, to_even), value, scale)


scalar("round")(partial(round_number, False))
scalar("bround")(partial(round_number, True))


def _toward(function: str, name: str, value: Typed, scale: Typed | None = None) -> Typed:
    number = numeric(value)
    if scale is not None:
        return _toward_place(function, number, scale.constant(int, f"the scale of {function}"))
    if isinstance(number.type, DecimalType):
        kind = _rounded_type(number.type, 0) if number.type.scale else number.type
        result = fill_as(f"{function}($0)", kind, number)
    elif isinstance(number.type, IntegralType):
        result = cast(number, t.LONG)
    else:
        # Java saturates, and takes NaN to zero.
        limit = f"CASE WHEN isnan($0) THEN 0 WHEN $0 > 0 THEN {2**63 - 1} WHEN $0 < 0 THEN {-(2**63)} END"
        result = fill_as(f"coalesce(TRY_CAST({function}($0) AS BIGINT), {limit})", t.LONG, number)
    return called(result, value, name=name)


def _toward_place(function: str, number: Typed, places: int) -> Typed:
    floats: dict[DataType, DecimalType] = {t.FLOAT: DecimalType(14, 7), t.DOUBLE: DecimalType(30, 15)}
    kind = floats.get(number.type) or as_decimal_type(number.type)
    number, result = cast(number, kind), _rounded_type(kind, places)
    if places >= kind.scale:
        return converted(number.sql, result)
    step = "WHEN $0 % $1 > 0 THEN $1" if function == "ceil" else "WHEN $0 % $1 < 0 THEN -$1"
    return fill_as(f"$0 - $0 % $1 + CASE {step} ELSE 0 END", result, _widened(number, places), _unit(places))


scalar("floor")(partial(_toward, "floor", "FLOOR"))
scalar("ceil")(partial(_toward, "ceil", "CEIL"))
scalar("ceiling")(partial(_toward, "ceil", "{name}"))


@scalar("rint")
def nearest_even(value: Typed) -> Typed:
    return _round_float(cast(numeric(value), t.DOUBLE), 0, True)
