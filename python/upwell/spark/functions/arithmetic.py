"""Arithmetic and bitwise operators. In ANSI mode an overflow or a division by zero fails the query."""

from collections.abc import Callable
from functools import partial

from pyspark.sql.types import DecimalType, IntegralType, NumericType

from upwell.spark import datatypes as t
from upwell.spark import decimals, intervals
from upwell.spark.casts import cast
from upwell.spark.coercion import common_type, implicit, mismatch, numeric, unified
from upwell.spark.functions.registry import scalar
from upwell.spark.typed import Typed, converted, failure, shared

type Operator = Callable[[Typed, Typed], Typed]


def infix(symbol: str, *aliases: str) -> Callable[[Operator], Operator]:
    """Registers an operator whose column is called `(left symbol right)`."""

    def register(operator: Operator) -> Operator:
        @scalar(symbol.lower(), *aliases)
        def labelled(left: Typed, right: Typed) -> Typed:
            return operator(left, right).labelled(f"({left.label} {symbol} {right.label})")

        return operator

    return register


def _numbers(left: Typed, right: Typed) -> tuple[Typed, Typed]:
    """Both as one type, unless it is a decimal, whose operators look at the digits of each."""
    kind = common_type([left.type, right.type])
    if kind == t.NULL:
        kind = t.DOUBLE
    if not isinstance(kind, NumericType):
        raise mismatch(left, "a number")
    if isinstance(kind, DecimalType) and t.NULL not in (left.type, right.type):
        return left, right
    return cast(left, kind), cast(right, kind)


def _has_decimal(left: Typed, right: Typed) -> bool:
    return isinstance(left.type, DecimalType) or isinstance(right.type, DecimalType)


def _sum(symbol: str, left: Typed, right: Typed) -> Typed:
    if intervals.is_temporal(left) or intervals.is_temporal(right):
        return intervals.add(left, right) if symbol == "+" else intervals.subtract(left, right)
    left, right = _numbers(left, right)
    if _has_decimal(left, right):
        return decimals.add(symbol, left, right)
    return Typed(f"({left.sql} {symbol} {right.sql})", left.type)


add = infix("+")(partial(_sum, "+"))
subtract = infix("-")(partial(_sum, "-"))


@infix("*")
def multiply(left: Typed, right: Typed) -> Typed:
    if isinstance(left.type, t.INTERVALS):
        return intervals.scale(left, "*", numeric(right))
    if isinstance(right.type, t.INTERVALS):
        return intervals.scale(right, "*", numeric(left))
    left, right = _numbers(left, right)
    if _has_decimal(left, right):
        return decimals.multiply(left, right)
    return Typed(f"({left.sql} * {right.sql})", left.type)


def unless_by_zero(left: Typed, right: Typed, operator: Operator) -> Typed:
    """Fails the query where `right` is zero and `left` is not NULL."""
    if right.is_literal and right.value != 0:
        return operator(left, right)

    def checked(a: Typed, b: Typed) -> Typed:
        result, error = operator(a, b), failure("[DIVIDE_BY_ZERO] Division by zero. Use try_divide to get NULL.")
        return Typed(f"CASE WHEN {b.sql} = 0 AND {a.sql} IS NOT NULL THEN {error} ELSE {result.sql} END", result.type)

    return shared(left, lambda a: shared(right, lambda b: checked(a, b)))


def _quotient(left: Typed, right: Typed) -> Typed:
    if _has_decimal(left, right):
        return decimals.divide(left, right, decimals.quotient_type(left, right))
    return Typed(f"({cast(left, t.DOUBLE).sql} / nullif({cast(right, t.DOUBLE).sql}, 0))", t.DOUBLE)


@infix("/")
def divide(left: Typed, right: Typed) -> Typed:
    if isinstance(left.type, t.INTERVALS):
        return intervals.scale(left, "/", numeric(right))
    left, right = _numbers(left, right)
    if _has_decimal(left, right):
        return unless_by_zero(left, right, _quotient)
    left, right = cast(left, t.DOUBLE), cast(right, t.DOUBLE)
    return unless_by_zero(left, right, lambda a, b: Typed(f"({a.sql} / {b.sql})", t.DOUBLE))


@scalar("try_divide")
def try_divide(left: Typed, right: Typed) -> Typed:
    left, right = _numbers(left, right)
    return shared(right, lambda divisor: _quotient(left, divisor))


def _remainder(left: Typed, right: Typed) -> Typed:
    if not _has_decimal(left, right):
        return Typed(f"({left.sql} % {right.sql})", left.type)
    a, b = decimals.operand_type(left), decimals.operand_type(right)
    scale, both = max(a.scale, b.scale), decimals.wider_decimal(a, b)
    result = decimals.bounded(min(a.precision - a.scale, b.precision - b.scale) + scale, scale)
    return converted(f"{converted(left.sql, both).sql} % {converted(right.sql, both).sql}", result)


@infix("%")
@scalar("mod")
def remainder(left: Typed, right: Typed) -> Typed:
    return unless_by_zero(*_numbers(left, right), _remainder)


@infix("div")
def whole_quotient(left: Typed, right: Typed) -> Typed:
    left, right = _numbers(left, right)
    if _has_decimal(left, right):
        return unless_by_zero(left, right, decimals.whole_quotient)
    if not isinstance(left.type, IntegralType):
        raise mismatch(left, "a whole number or a decimal")
    return unless_by_zero(left, right, lambda a, b: Typed(f"({cast(a, t.LONG).sql} // {b.sql})", t.LONG))


@scalar("negative")
def negative(value: Typed) -> Typed:
    number = value if isinstance(value.type, t.INTERVALS) else numeric(value)
    return Typed(f"(- {number.sql})", number.type)


@scalar("unary -")
def minus(value: Typed) -> Typed:
    return negative(value).labelled(f"(- {value.label})")


@scalar("positive")
def positive(value: Typed) -> Typed:
    return numeric(value).labelled(f"(+ {value.label})")


def _bitwise(template: str, left: Typed, right: Typed) -> Typed:
    left, right = unified([left, right])
    if not isinstance(left.type, IntegralType):
        raise mismatch(left, "a whole number")
    return Typed(template.format(left.sql, right.sql), left.type)


infix("&")(partial(_bitwise, "({} & {})"))
infix("|")(partial(_bitwise, "({} | {})"))
infix("^")(partial(_bitwise, "xor({}, {})"))


@scalar("~")
def complement(value: Typed) -> Typed:
    number = value if isinstance(value.type, IntegralType) else implicit(value, t.INT)
    return Typed(f"(~ {number.sql})", number.type, f"~{value.label}")
