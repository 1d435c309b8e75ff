"""Mathematical functions. Outside its domain a logarithm is NULL and any other is NaN, where DuckDB fails."""

from functools import partial

from pyspark.sql.types import DecimalType, IntegralType

from upwell.spark import datatypes as t
from upwell.spark.casts import cast
from upwell.spark.coercion import common_type, numeric, unified
from upwell.spark.errors import UnsupportedError
from upwell.spark.functions import arithmetic
from upwell.spark.functions.registry import scalar, volatile
from upwell.spark.functions.templates import as_double, as_int, called, define, fill, fill_as
from upwell.spark.typed import Typed

_NAN = "CAST('NaN' AS DOUBLE)"


def _of_double(names: str, sql: str, *, nan_if: str = "") -> None:
    define(names, f"CASE WHEN {nan_if} THEN {_NAN} ELSE {sql} END" if nan_if else sql, t.DOUBLE, t.DOUBLE)


def _logarithm(function: str, place: str) -> str:
    return f"{function}(CASE WHEN {place} > 0 THEN {place} END)"


for _name in ("exp", "cbrt", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "degrees", "radians"):
    _of_double(_name.upper(), f"{_name}($0)")
for _name in ("sin", "cos", "tan"):
    _of_double(_name.upper(), f"{_name}($0)", nan_if="isinf($0)")
for _name, _inverse in (("csc", "sin"), ("sec", "cos"), ("cot", "tan")):
    _of_double(_name.upper(), f"1 / {_inverse}($0)", nan_if="isinf($0)")
for _name in ("asin", "acos"):
    _of_double(_name.upper(), f"{_name}($0)", nan_if="abs($0) > 1")
for _name in ("ln", "LOG2", "LOG10"):
    _of_double(_name, _logarithm(_name, "$0"))
_of_double("ATANH", "sign($0) * atanh(abs($0))", nan_if="abs($0) > 1")
_of_double("SQRT", "sqrt($0)", nan_if="$0 < 0")
_of_double("sign SIGNUM", "sign($0)", nan_if="isnan($0)")
# These two keep the digits of a small argument.
_of_double("EXPM1", "CASE WHEN abs($0) < 1 THEN 2 * exp($0 / 2) * sinh($0 / 2) ELSE exp($0) - 1 END")
_of_double("LOG1P", "CASE WHEN abs($0) < 0.5 THEN 2 * atanh($0 / (2 + $0)) WHEN $0 > -1 THEN ln(1 + $0) END")
define("PI", "pi()", t.DOUBLE)
define("E", "exp(1)", t.DOUBLE)
define("ATAN2", "atan2($0 + 0, $1 + 0)", t.DOUBLE, t.DOUBLE, t.DOUBLE)
define(
    "pow POWER",
    f"CASE WHEN abs($0) = 1 AND NOT isfinite($1) THEN {_NAN} ELSE pow($0, $1) END",
    *(t.DOUBLE, t.DOUBLE, t.DOUBLE),
)
define("factorial", "CASE WHEN $0 BETWEEN 0 AND 20 THEN factorial($0) END", t.LONG, t.INT)
define("bit_count", "bit_count($0)", t.INT, t.LONG)


@scalar("hypot")
def hypotenuse(x: Typed, y: Typed) -> Typed:
    """Scaled, so that the squares do not overflow."""
    long, short = "greatest(abs($0), abs($1))", "least(abs($0), abs($1))"
    sql = (
        "CASE WHEN $0 + $1 IS NULL THEN NULL WHEN isinf($0) OR isinf($1) THEN CAST('Infinity' AS DOUBLE) "
        f"WHEN {long} BETWEEN 1e-150 AND 1e150 OR {long} = 0 THEN sqrt($0 * $0 + $1 * $1) "
        f"ELSE {long} * sqrt(1 + pow({short} / {long}, 2)) END"
    )
    return called(fill(sql, t.DOUBLE, as_double(x), as_double(y)), x, y, name="HYPOT")


@scalar("log")
def logarithm(first: Typed, second: Typed | None = None) -> Typed:
    """Of two arguments, the first is the base."""
    if second is None:
        return fill(_logarithm("ln", "$0"), t.DOUBLE, as_double(first)).labelled(f"LOG(E(), {first.label})")
    sql = f"({_logarithm('ln', '$1')} / {_logarithm('ln', '$0')})"
    return called(fill(sql, t.DOUBLE, as_double(first), as_double(second)), first, second, name="LOG")


@scalar("abs")
def absolute(value: Typed) -> Typed:
    number = numeric(value)
    return fill("abs($0)", number.type, number)


@scalar("pmod")
def positive_remainder(left: Typed, right: Typed) -> Typed:
    rest = arithmetic.remainder(left, right)
    return fill_as("CASE WHEN $0 < 0 THEN ($0 + $1) % $1 ELSE $0 END", rest.type, rest, numeric(right))


@scalar("nanvl")
def unless_nan(value: Typed, otherwise: Typed) -> Typed:
    kind = t.FLOAT if value.type == otherwise.type == t.FLOAT else t.DOUBLE
    return fill("CASE WHEN isnan($0) THEN $1 ELSE $0 END", kind, *(cast(numeric(x), kind) for x in (value, otherwise)))


@scalar("width_bucket")
def width_bucket(value: Typed, start: Typed, end: Typed, count: Typed) -> Typed:
    sql = (
        "CASE WHEN $0 + $1 + $2 + $3 IS NULL OR $3 <= 0 OR isnan($0) OR $1 = $2 OR NOT isfinite($1 - $2) THEN NULL "
        "WHEN sign($2 - $1) * ($0 - $1) < 0 THEN 0 WHEN sign($2 - $1) * ($0 - $2) >= 0 THEN $3 + 1 "
        "ELSE trunc($3 * ($0 - $1) / ($2 - $1)) + 1 END"
    )
    return fill_as(sql, t.LONG, *map(as_double, (value, start, end)), cast(numeric(count), t.LONG))


def _shift(sql: str, value: Typed, distance: Typed) -> Typed:
    """Java takes the distance modulo the width, and drops the bits that leave."""
    number, bits = (value, 64) if value.type == t.LONG else (as_int(value), 32)
    places = fill(f"($0 & {bits - 1})", t.INT, as_int(distance))
    shifted = fill(sql.format(mask=2**bits - 1), t.NULL, fill("CAST($0 AS HUGEINT)", t.NULL, number), places)
    return as_signed(shifted, bits)


def as_signed(number: Typed, bits: int) -> Typed:
    """The lowest 32 or 64 bits."""
    half = 2 ** (bits - 1)
    return fill_as(
        f"((CAST($0 AS HUGEINT) + {half}) & {2**bits - 1}) - {half}", t.INT if bits == 32 else t.LONG, number
    )


scalar("shiftleft")(partial(_shift, "($0 * (CAST(1 AS HUGEINT) << $1))"))
scalar("shiftright")(partial(_shift, "($0 >> $1)"))
scalar("shiftrightunsigned")(partial(_shift, "(($0 & {mask}) >> $1)"))


def _attempt(symbol: str, operator: arithmetic.Operator, left: Typed, right: Typed) -> Typed:
    """NULL for an overflow. DuckDB's TRY would hide the errors of the arguments too."""
    kind = common_type([numeric(left).type, numeric(right).type])
    result = operator(left, right)
    if isinstance(result.type, IntegralType):
        sql = f"TRY_CAST(CAST($0 AS HUGEINT) {symbol} $1 AS {t.to_duckdb(result.type)})"
        return fill(sql, result.type, cast(left, result.type), cast(right, result.type))
    if isinstance(result.type, DecimalType) and result.type.precision == t.MAX_PRECISION:
        raise UnsupportedError(f"trying {symbol} on a {kind.simpleString()}")
    return result.labelled("")


scalar("try_add")(partial(_attempt, "+", arithmetic.add))
scalar("try_subtract")(partial(_attempt, "-", arithmetic.subtract))
scalar("try_multiply")(partial(_attempt, "*", arithmetic.multiply))


@scalar("try_mod")
def try_remainder(left: Typed, right: Typed) -> Typed:
    if isinstance(right.value, int) and right.value:
        return arithmetic.remainder(left, right)
    if t.STRING in (left.type, right.type):
        left, right = unified([left, right])
    return arithmetic.remainder(left, fill_as("nullif($0, 0)", right.type, right))


def refuse_chosen(seed: Typed | None) -> None:
    """Spark's numbers for a seed depend on its partitions. Where the user gives none, the client draws 63 bits."""
    if seed is not None and seed.constant(int, "a seed") < 2**32:
        raise UnsupportedError("a seed for random numbers")


@volatile("rand", "random")
def uniform(seed: Typed | None = None) -> Typed:
    refuse_chosen(seed)
    return Typed("random()", t.DOUBLE, "rand()")


@volatile("randn")
def normal(seed: Typed | None = None) -> Typed:
    refuse_chosen(seed)
    return Typed("(sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random()))", t.DOUBLE, "randn()")
