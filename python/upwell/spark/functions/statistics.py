"""Aggregates of statistics."""

import math
from collections.abc import Callable
from functools import partial

from pyspark.sql.types import ArrayType, NumericType

from upwell.spark import datatypes as t
from upwell.spark.coercion import implicit
from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.functions.registry import aggregate
from upwell.spark.rows import Rows
from upwell.spark.typed import Typed, converted, failure, literal

_ONE, _FALSE, _ACCURACY = literal(1), literal(False), literal(10_000)


def _double(value: Typed) -> str:
    return implicit(value, t.DOUBLE).sql


def _of_one(function: str, rows: Rows, value: Typed) -> Typed:
    return Typed(rows.call(function, _double(value)), t.DOUBLE)


def _of_two(function: str, rows: Rows, y: Typed, x: Typed) -> Typed:
    return Typed(rows.call(function, _double(y), _double(x)), t.DOUBLE)


def _spread(function: str, rows: Rows, value: Typed) -> Typed:
    """DuckDB fails on a value that is not finite, where Spark gives NaN."""
    if value.type not in (t.FLOAT, t.DOUBLE):
        return _of_one(function, rows, value)
    x = _double(value)
    spread = rows.call(function, f"CASE WHEN isfinite({x}) THEN {x} END")
    others, every = rows.call("count", f"CASE WHEN NOT isfinite({x}) THEN 1 END"), rows.call("count", x)
    is_nan = f"{others} > 0 AND {every} > {int(function.endswith('samp'))}"
    return Typed(f"CASE WHEN {is_nan} THEN {literal(math.nan).sql} ELSE {spread} END", t.DOUBLE)


aggregate("stddev", "std", "stddev_samp")(partial(_spread, "stddev_samp"))
aggregate("variance", "var_samp")(partial(_spread, "var_samp"))
for _name in ("stddev_pop", "var_pop"):
    aggregate(_name)(partial(_spread, _name))
aggregate("product")(partial(_of_one, "product"))
for _name in ("covar_pop", "covar_samp", "regr_avgx", "regr_avgy", "regr_sxx", "regr_sxy", "regr_syy"):
    aggregate(_name)(partial(_of_two, _name))


def _unless_constant(function: str, rows: Rows, y: Typed, x: Typed) -> Typed:
    spread = _of_two("regr_sxx", rows, y, x)
    return Typed(f"CASE WHEN {spread.sql} <> 0 THEN {_of_two(function, rows, y, x).sql} END", t.DOUBLE)


for _name in ("regr_slope", "regr_intercept", "regr_r2"):
    aggregate(_name)(partial(_unless_constant, _name))


@aggregate("regr_count")
def regr_count(rows: Rows, y: Typed, x: Typed) -> Typed:
    return converted(_of_two("regr_count", rows, y, x).sql, t.LONG)


@aggregate("corr")
def corr(rows: Rows, y: Typed, x: Typed) -> Typed:
    spreads = " * ".join(_of_two(name, rows, y, x).sql for name in ("regr_sxx", "regr_syy"))
    error = failure("[DIVIDE_BY_ZERO] corr of a column that does not vary")
    result = f"CASE WHEN {spreads} = 0 THEN {error} ELSE {_of_two('corr', rows, y, x).sql} END"
    return Typed(f"CASE WHEN {regr_count(rows, y, x).sql} > 1 THEN {result} END", t.DOUBLE)


@aggregate("skewness")
def skewness(rows: Rows, value: Typed) -> Typed:
    """Of the population. DuckDB's is of a sample."""
    n, sample = rows.call("count", _double(value)), _of_one("skewness", rows, value).sql
    result = f"CASE WHEN {n} = 2 THEN 0 ELSE {sample} * ({n} - 2) / sqrt({n} * ({n} - 1)) END"
    return Typed(f"CASE WHEN {_of_one('var_pop', rows, value).sql} > 0 THEN {result} END", t.DOUBLE)


aggregate("kurtosis")(partial(_of_one, "kurtosis_pop"))


def _for_each(fractions: Typed, quantile: Callable[[float], Typed]) -> Typed:
    """One result for one fraction, and an array for an array."""
    if fractions.items is None:
        if not fractions.is_literal or not isinstance(fractions.type, NumericType):
            raise UnsupportedError("a percentage that is not a literal number")
        if not 0 <= (fraction := float(str(fractions.value))) <= 1:
            raise AnalysisError("a percentage must be between 0 and 1")
        return quantile(fraction)
    results = [_for_each(item, quantile) for item in fractions.items]
    sql = f"CASE WHEN {results[0].sql} IS NOT NULL THEN [{', '.join(result.sql for result in results)}] END"
    return Typed(sql, ArrayType(results[0].type))


def _continuous(rows: Rows, value: Typed, fraction: float) -> Typed:
    return Typed(rows.call("quantile_cont", _double(value), literal(fraction).sql), t.DOUBLE)


def _discrete(rows: Rows, value: Typed, fraction: float) -> Typed:
    return Typed(rows.call("quantile_disc", value.sql, literal(fraction).sql), value.type)


@aggregate("median")
def median(rows: Rows, value: Typed) -> Typed:
    return _continuous(rows, value, 0.5)


@aggregate("percentile")
def percentile(rows: Rows, value: Typed, fractions: Typed, frequency: Typed = _ONE) -> Typed:
    if frequency.value != 1:
        raise UnsupportedError("percentile with a frequency")
    label = f"percentile({value.label}, {fractions.label}, 1)"
    return _for_each(fractions, partial(_continuous, rows, value)).labelled(label)


@aggregate("percentile_approx", "approx_percentile")
def percentile_approx(rows: Rows, value: Typed, fractions: Typed, accuracy: Typed = _ACCURACY) -> Typed:
    """Exact, which is within any accuracy."""
    label = f"{{name}}({value.label}, {fractions.label}, {accuracy.label})"
    number = implicit(value, t.DOUBLE) if value.type == t.STRING else value
    return _for_each(fractions, partial(_discrete, rows, number)).labelled(label)


def _within_group(quantile: Callable[[Rows, Typed, float], Typed], rows: Rows, fractions: Typed) -> Typed:
    if len(rows.order) != 1 or rows.order[0][1].startswith("DESC"):
        raise UnsupportedError("a percentile without one ascending key in WITHIN GROUP")
    key = rows.order[0][0]
    label = f"{{name}}({fractions.label}) WITHIN GROUP (ORDER BY {key.label})"
    return _for_each(fractions, partial(quantile, rows, implicit(key, t.DOUBLE))).labelled(label)


aggregate("percentile_cont")(partial(_within_group, _continuous))
aggregate("percentile_disc")(partial(_within_group, _discrete))


@aggregate("mode")
def mode(rows: Rows, value: Typed, is_deterministic: Typed = _FALSE) -> Typed:
    """The least of the most frequent values."""
    sql = rows.call("mode", value.sql, order=[(value, "ASC")])
    label = f"mode() WITHIN GROUP (ORDER BY {value.label} DESC)" if is_deterministic.value else f"mode({value.label})"
    return Typed(sql, value.type, label)
