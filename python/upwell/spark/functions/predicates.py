"""Comparisons, logic, and the choices between values."""

from functools import partial

from pyspark.sql.types import DecimalType, IntegralType, MapType, StructType

from upwell.spark import datatypes as t
from upwell.spark import decimals
from upwell.spark.casts import cast
from upwell.spark.coercion import condition, implicit, unified
from upwell.spark.errors import AnalysisError
from upwell.spark.functions.arithmetic import infix
from upwell.spark.functions.registry import scalar
from upwell.spark.ordering import ordered_as_in_spark
from upwell.spark.typed import Typed, shared

_ORDERS = ("<", "<=", ">", ">=")


def comparable(left: Typed, right: Typed) -> list[Typed]:
    if isinstance(left.type, MapType):
        raise AnalysisError(f"{left.label} is a map, and maps cannot be compared")
    if isinstance(left.type, StructType) and isinstance(right.type, StructType) and len(left.type) == len(right.type):
        right = cast(right, t.struct_of((a.name, b.dataType) for a, b in zip(left.type, right.type, strict=True)))
    exact = (DecimalType, IntegralType)
    if (
        isinstance(left.type, exact)
        and isinstance(right.type, exact)
        and DecimalType in map(type, (left.type, right.type))
    ):
        kind = decimals.wider_decimal(decimals.operand_type(left), decimals.operand_type(right))
        return [cast(left, kind), cast(right, kind)]
    return unified([left, right])


def compare(operator: str, left: Typed, right: Typed) -> Typed:
    left, right = comparable(left, right)
    if operator in _ORDERS:
        left, right = ordered_as_in_spark(left), ordered_as_in_spark(right)
    return Typed(f"({left.sql} {operator} {right.sql})", t.BOOLEAN)


equal = infix("=", "==")(partial(compare, "="))
null_safe_equal = scalar("equal_null")(infix("<=>")(partial(compare, "IS NOT DISTINCT FROM")))
for _symbol in _ORDERS:
    infix(_symbol)(partial(compare, _symbol))


@scalar("!=")
def unequal(left: Typed, right: Typed) -> Typed:
    return compare("<>", left, right).labelled(f"(NOT ({left.label} = {right.label}))")


def _connect(operator: str, left: Typed, right: Typed) -> Typed:
    return Typed(f"({implicit(left, t.BOOLEAN).sql} {operator} {implicit(right, t.BOOLEAN).sql})", t.BOOLEAN)


both = infix("AND")(partial(_connect, "AND"))
infix("OR")(partial(_connect, "OR"))


@scalar("not", "!")
def negation(value: Typed) -> Typed:
    return Typed(f"(NOT {implicit(value, t.BOOLEAN).sql})", t.BOOLEAN, f"(NOT {value.label})")


@scalar("isnull")
def is_null(value: Typed) -> Typed:
    return Typed(f"({value.sql} IS NULL)", t.BOOLEAN, f"({value.label} IS NULL)")


@scalar("isnotnull")
def is_not_null(value: Typed) -> Typed:
    return Typed(f"({value.sql} IS NOT NULL)", t.BOOLEAN, f"({value.label} IS NOT NULL)")


@scalar("isnan")
def is_nan(value: Typed) -> Typed:
    return Typed(f"coalesce(isnan({implicit(value, t.DOUBLE).sql}), false)", t.BOOLEAN)


@scalar("between")
def between(value: Typed, low: Typed, high: Typed) -> Typed:
    return shared(value, lambda x: both(compare(">=", x, low), compare("<=", x, high)))


@scalar("in")
def is_in(value: Typed, *choices: Typed) -> Typed:
    label = f"({value.label} IN ({', '.join(choice.label for choice in choices)}))"
    if not choices:
        return Typed("false", t.BOOLEAN, label)
    value, *listed = unified([value, *choices])
    return Typed(f"({value.sql} IN ({', '.join(choice.sql for choice in listed)}))", t.BOOLEAN, label)


@scalar("when")
def case(*parts: Typed) -> Typed:
    """Conditions and results in turn, and then perhaps the result for all other rows."""
    tests = [condition(test) for test in parts[:-1:2]]
    results = unified([*parts[1::2], *parts[2 * len(tests) :]])

    def spelled(part: str) -> str:
        branches = [f"WHEN {getattr(a, part)} THEN {getattr(b, part)}" for a, b in zip(tests, results, strict=False)]
        return " ".join(["CASE", *branches, *(f"ELSE {getattr(rest, part)}" for rest in results[len(tests) :]), "END"])

    return Typed(spelled("sql"), results[0].type, spelled("label"))


@scalar("if", "iff")
def choose(test: Typed, chosen: Typed, otherwise: Typed) -> Typed:
    return case(test, chosen, otherwise).labelled(f"(IF({test.label}, {chosen.label}, {otherwise.label}))")


@scalar("coalesce", "nvl", "ifnull")
def coalesce(first: Typed, *others: Typed) -> Typed:
    values = unified([first, *others])
    return Typed(f"coalesce({', '.join(value.sql for value in values)})", values[0].type)


@scalar("nvl2")
def if_not_null(tested: Typed, chosen: Typed, otherwise: Typed) -> Typed:
    return case(is_not_null(tested), chosen, otherwise).labelled("")


@scalar("nullif")
def null_if(value: Typed, other: Typed) -> Typed:
    return shared(value, lambda x: Typed(f"CASE WHEN {equal(x, other).sql} THEN NULL ELSE {x.sql} END", x.type))


def _extreme(function: str, first: Typed, second: Typed, *others: Typed) -> Typed:
    values = unified([first, second, *others])
    return Typed(f"{function}({', '.join(value.sql for value in values)})", values[0].type)


scalar("greatest")(partial(_extreme, "greatest"))
scalar("least")(partial(_extreme, "least"))
