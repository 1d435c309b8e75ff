"""Aggregates that count, add up, choose or collect. Each is a window function too."""

from dataclasses import replace
from functools import partial

from pyspark.sql.types import ArrayType, DayTimeIntervalType, DecimalType, IntegralType

from upwell.spark import datatypes as t
from upwell.spark import decimals
from upwell.spark.coercion import condition, implicit, mismatch, numeric
from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.functions.ranking import nulls_clause
from upwell.spark.functions.registry import aggregate
from upwell.spark.ordering import ordered_as_in_spark
from upwell.spark.rows import Rows
from upwell.spark.typed import Typed, converted, literal, packed

_FALSE, _NULL = literal(False), literal(None)


def _present(*values: Typed) -> str:
    return " AND ".join(f"{value.sql} IS NOT NULL" for value in values)


@aggregate("count")
def count(rows: Rows, first: Typed, *others: Typed) -> Typed:
    if others:
        row = packed((f"c{at}", value) for at, value in enumerate([first, *others]))
        return Typed(rows.call("count", f"CASE WHEN {_present(first, *others)} THEN {row.sql} END"), t.LONG)
    counts_rows = first.is_literal and first.value is not None and not rows.is_distinct
    return Typed(rows.call("count", "*" if counts_rows else first.sql), t.LONG)


@aggregate("count_if")
def count_if(rows: Rows, test: Typed) -> Typed:
    return Typed(rows.call("count", f"CASE WHEN {condition(test).sql} THEN 1 END"), t.LONG)


@aggregate("approx_count_distinct")
def approx_count_distinct(rows: Rows, value: Typed, deviation: Typed = _NULL) -> Typed:
    """Exact, which is within any deviation."""
    return count(replace(rows, is_distinct=True), value).labelled(f"approx_count_distinct({value.label})")


@aggregate("sum")
def total(rows: Rows, value: Typed) -> Typed:
    if isinstance(value.type, DayTimeIntervalType):
        micros = rows.call("sum", f"epoch_us({value.sql})")
        return Typed(f"to_microseconds(CAST({micros} AS BIGINT))", value.type)
    value = numeric(value)
    if isinstance(value.type, DecimalType):
        return converted(rows.call("sum", value.sql), decimals.bounded(value.type.precision + 10, value.type.scale))
    if isinstance(value.type, IntegralType):
        return converted(rows.call("sum", value.sql), t.LONG)
    return Typed(rows.call("sum", implicit(value, t.DOUBLE).sql), t.DOUBLE)


@aggregate("avg", "mean", "try_avg")
def average(rows: Rows, value: Typed) -> Typed:
    if isinstance(value.type, t.INTERVALS):
        raise UnsupportedError("the average of intervals")
    value = numeric(value)
    if isinstance(value.type, DecimalType):
        result = decimals.bounded(value.type.precision + 4, value.type.scale + 4)
        return decimals.divide(total(rows, value), count(rows, value), result)
    if isinstance(value.type, IntegralType):
        return Typed(f"(CAST({rows.call('sum', value.sql)} AS DOUBLE) / {count(rows, value).sql})", t.DOUBLE)
    return Typed(rows.call("avg", implicit(value, t.DOUBLE).sql), t.DOUBLE)


@aggregate("try_sum")
def try_total(rows: Rows, value: Typed) -> Typed:
    if not isinstance(value.type, IntegralType):
        return total(rows, value)
    return Typed(f"TRY_CAST({rows.call('sum', value.sql)} AS BIGINT)", t.LONG)


def _of_own_type(function: str, rows: Rows, value: Typed) -> Typed:
    return Typed(rows.call(function, value.sql), value.type)


def _extreme(function: str, rows: Rows, value: Typed) -> Typed:
    if (key := ordered_as_in_spark(value)) is value:
        return _of_own_type(function, rows, value)
    return Typed(rows.call(f"arg_{function}", value.sql, key.sql), value.type)


def _at_extreme(function: str, rows: Rows, value: Typed, key: Typed) -> Typed:
    return Typed(rows.call(f"arg_{function}_null", value.sql, ordered_as_in_spark(key).sql), value.type)


def _logical(function: str, rows: Rows, value: Typed) -> Typed:
    return _of_own_type(function, rows, implicit(value, t.BOOLEAN))


def _bitwise(function: str, rows: Rows, value: Typed) -> Typed:
    if not isinstance(value.type, IntegralType):
        raise mismatch(value, "a whole number")
    return _of_own_type(function, rows, value)


for _name in ("min", "max"):
    aggregate(_name)(partial(_extreme, _name))
    aggregate(f"{_name}_by")(partial(_at_extreme, _name))
aggregate("bool_and", "every")(partial(_logical, "bool_and"))
aggregate("bool_or", "some", "any")(partial(_logical, "bool_or"))
for _name in ("bit_and", "bit_or", "bit_xor"):
    aggregate(_name)(partial(_bitwise, _name))


def _end(function: str, rows: Rows, value: Typed, ignore_nulls: Typed = _FALSE) -> Typed:
    clause = nulls_clause(rows, ignore_nulls)
    if rows.window is not None and not rows.filter:
        sql = rows.call(f"{function}_value", value.sql, suffix=clause)
    else:
        sql = rows.call(function, value.sql, where=_present(value) if clause else "", order=rows.input_order)
    return Typed(sql, value.type, f"{{name}}({value.label})")


aggregate("first", "first_value", "any_value")(partial(_end, "first"))
aggregate("last", "last_value")(partial(_end, "last"))


@aggregate("collect_list", "array_agg")
def collect_list(rows: Rows, value: Typed) -> Typed:
    items = rows.call("list", value.sql, where=_present(value), order=() if rows.is_distinct else rows.input_order)
    label = f"collect_list({'DISTINCT ' * rows.is_distinct}{value.label})"
    return converted(f"coalesce({items}, [])", ArrayType(value.type)).labelled(label)


@aggregate("collect_set")
def collect_set(rows: Rows, value: Typed) -> Typed:
    """Sorted, where Spark promises no order."""
    items = collect_list(replace(rows, is_distinct=True), value)
    return Typed(f"list_sort({items.sql})", items.type)


@aggregate("listagg", "string_agg")
def listagg(rows: Rows, value: Typed, delimiter: Typed = _NULL) -> Typed:
    if value.type == t.BINARY:
        raise UnsupportedError("listagg of binary values")
    separator = literal("" if delimiter.type == t.NULL else delimiter.constant(str, "the delimiter of listagg"))
    order = rows.order or (() if rows.is_distinct else rows.input_order)
    sql = rows.call("string_agg", implicit(value, t.STRING).sql, separator.sql, order=order)
    return Typed(sql, t.STRING, f"{{name}}({'DISTINCT ' * rows.is_distinct}{value.label}, {delimiter.label})")


@aggregate("grouping")
def grouping(rows: Rows, key: Typed) -> Typed:
    return converted(grouping_id(rows, key).sql, t.BYTE)


@aggregate("grouping_id")
def grouping_id(rows: Rows, *keys: Typed) -> Typed:
    if not rows.keys or not {key.sql for key in keys} <= {key.sql for key in rows.keys}:
        raise AnalysisError("grouping and grouping_id take the keys of a ROLLUP, a CUBE or GROUPING SETS")
    return converted(rows.call("GROUPING", *(key.sql for key in keys or rows.keys)), t.LONG)
