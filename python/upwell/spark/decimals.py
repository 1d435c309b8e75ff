"""Spark's decimal arithmetic: its result types, and exact values rounded half up.

DuckDB works in 38 digits. Where a step needs more, the query fails with an overflow.
"""

from decimal import Decimal

from pyspark.sql.types import DataType, DecimalType

from upwell.spark import datatypes as t
from upwell.spark.datatypes import MAX_PRECISION
from upwell.spark.errors import UnsupportedError
from upwell.spark.typed import Typed, converted, literal, shared

_DIGITS: dict[DataType, int] = {t.BYTE: 3, t.SHORT: 5, t.INT: 10, t.LONG: 20}
_LEAST_ADJUSTED_SCALE = 6
_ROOMY_PRODUCT_SCALE = 22


def as_decimal_type(kind: DataType) -> DecimalType:
    return kind if isinstance(kind, DecimalType) else DecimalType(_DIGITS[kind], 0)


def bounded(precision: int, scale: int) -> DecimalType:
    return DecimalType(min(precision, MAX_PRECISION), min(scale, MAX_PRECISION))


def wider_decimal(left: DecimalType, right: DecimalType) -> DecimalType:
    whole = max(_whole_digits(left), _whole_digits(right))
    scale = min(max(left.scale, right.scale), MAX_PRECISION - whole)
    return DecimalType(whole + scale, scale)


def operand_type(value: Typed) -> DecimalType:
    """A whole literal counts only the digits that it has."""
    if value.is_literal and isinstance(value.value, int) and value.type != t.BYTE:
        return DecimalType(len(str(abs(value.value))), 0)
    return as_decimal_type(value.type)


def add(operator: str, left: Typed, right: Typed) -> Typed:
    """`operator` is + or -."""
    a, b = operand_type(left), operand_type(right)
    scale = max(a.scale, b.scale)
    precision = max(_whole_digits(a), _whole_digits(b)) + scale + 1
    exact = bounded(precision, scale)
    sql = f"{converted(left.sql, exact).sql} {operator} {converted(right.sql, exact).sql}"
    return converted(sql, _adjusted(precision, scale))


def multiply(left: Typed, right: Typed) -> Typed:
    a, b = operand_type(left), operand_type(right)
    precision, scale = a.precision + b.precision + 1, a.scale + b.scale
    result = _adjusted(precision, scale)
    if precision > MAX_PRECISION and scale > max(_ROOMY_PRODUCT_SCALE, result.scale):
        return shared(_unscaled(left), lambda x: shared(_unscaled(right), lambda y: _long_product(x, y, scale, result)))
    widened = converted(left.sql, bounded(precision, a.scale))
    return converted(f"{widened.sql} * {converted(right.sql, b).sql}", result)


def quotient_type(left: Typed, right: Typed) -> DecimalType:
    a, b = operand_type(left), operand_type(right)
    scale = max(_LEAST_ADJUSTED_SCALE, a.scale + b.precision + 1)
    return _adjusted(_whole_digits(a) + b.scale + scale, scale)


def divide(left: Typed, right: Typed, result: DecimalType) -> Typed:
    """NULL if `right` is zero. DuckDB divides decimals as doubles, so this divides integers."""

    def rounded(a: Typed, b: Typed) -> Typed:
        dividend, divisor = _aligned(a, b, result.scale)
        return _scaled(f"({dividend} * 2 + sign({a.sql}) * abs({divisor})) // ({divisor} * 2)", result.scale, result)

    return shared(left, lambda a: shared(right, lambda b: rounded(a, b)))


def whole_quotient(left: Typed, right: Typed) -> Typed:
    return converted(" // ".join(_aligned(left, right, 0)), t.LONG)


def _aligned(left: Typed, right: Typed, scale: int) -> tuple[str, str]:
    """Two integers whose quotient is that of the decimals, with the point moved right by `scale`."""
    shift = scale - operand_type(left).scale + operand_type(right).scale
    return _shifted(_unscaled(left).sql, shift), _shifted(_unscaled(right).sql, -shift)


def _long_product(left: Typed, right: Typed, scale: int, result: DecimalType) -> Typed:
    """The product of two unscaled values with its last digits dropped, by halves so that it never has all of them."""
    dropped = scale - result.scale - 1
    half = min(dropped, MAX_PRECISION // 2 - 1)
    base, x, y = _power_of_ten(half), left.sql, right.sql
    upper = f"({x} // {base}) * {y} + ({x} % {base}) * ({y} // {base})"
    if dropped == half:
        return _rounded(f"{upper} + ({x} % {base}) * ({y} % {base}) // {base}", result)
    rest = _power_of_ten(dropped - half)
    high = f"(({x} // {base}) * ({y} // {base}))"
    middle = f"({x} // {base}) * ({y} % {base}) + ({x} % {base}) * ({y} // {base})"
    low = f"({x} % {base}) * ({y} % {base}) // {base}"
    if dropped <= 2 * half:
        return _rounded(f"{_shifted(high, 2 * half - dropped)} + ({middle} + {low}) // {rest}", result)
    return _rounded(f"({high} + ({middle} + {low}) // {base}) // {_power_of_ten(dropped - 2 * half)}", result)


def _rounded(unscaled: str, result: DecimalType) -> Typed:
    """From an integer that has one digit more than `result`."""
    return _scaled(unscaled, result.scale + 1, result)


def _scaled(unscaled: str, scale: int, result: DecimalType) -> Typed:
    if scale >= MAX_PRECISION:
        raise UnsupportedError(f"arithmetic that gives a {result.simpleString()}")
    unit = literal(Decimal(1).scaleb(-scale), DecimalType(MAX_PRECISION, scale))
    return converted(f"CAST({unscaled} AS DECIMAL({MAX_PRECISION},0)) * {unit.sql}", result)


def _unscaled(value: Typed) -> Typed:
    kind = as_decimal_type(value.type)
    if kind.scale == 0:
        digits = value.sql
    elif kind.precision + kind.scale < MAX_PRECISION:
        digits = f"{converted(value.sql, DecimalType(kind.precision + kind.scale, kind.scale)).sql} * {10**kind.scale}"
    else:
        digits = f"replace(CAST({value.sql} AS VARCHAR), '.', '')"
    return Typed(f"CAST({digits} AS HUGEINT)", DecimalType(MAX_PRECISION, 0))


def _shifted(integer: str, digits: int) -> str:
    return f"({integer} * {_power_of_ten(digits)})" if digits > 0 else integer


def _power_of_ten(exponent: int) -> str:
    if exponent > MAX_PRECISION:
        raise UnsupportedError(f"decimal arithmetic that needs more than {MAX_PRECISION} digits")
    return str(10**exponent)


def _whole_digits(kind: DecimalType) -> int:
    return kind.precision - kind.scale


def _adjusted(precision: int, scale: int) -> DecimalType:
    if precision <= MAX_PRECISION:
        return DecimalType(precision, scale)
    return DecimalType(MAX_PRECISION, max(MAX_PRECISION - precision + scale, min(scale, _LEAST_ADJUSTED_SCALE)))
