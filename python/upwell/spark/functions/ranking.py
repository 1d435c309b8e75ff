"""Functions that only a window can give."""

from functools import partial

from pyspark.sql.types import DataType

from upwell.spark import datatypes as t
from upwell.spark.coercion import implicit
from upwell.spark.functions.registry import window_function
from upwell.spark.rows import Rows
from upwell.spark.typed import Typed, converted, literal

_ONE, _NULL, _FALSE = literal(1), literal(None), literal(False)


def _place(function: str, kind: DataType, label: str, rows: Rows) -> Typed:
    return converted(rows.call(function), kind).labelled(label)


window_function("row_number")(partial(_place, "row_number", t.INT, ""))
window_function("rank")(partial(_place, "rank", t.INT, "RANK()"))
window_function("dense_rank")(partial(_place, "dense_rank", t.INT, "DENSE_RANK()"))
window_function("percent_rank")(partial(_place, "percent_rank", t.DOUBLE, "PERCENT_RANK()"))
window_function("cume_dist")(partial(_place, "cume_dist", t.DOUBLE, ""))


@window_function("ntile")
def ntile(rows: Rows, buckets: Typed = _ONE) -> Typed:
    return converted(rows.call("ntile", str(buckets.constant(int, "the buckets of ntile"))), t.INT)


def nulls_clause(rows: Rows, ignore_nulls: Typed) -> str:
    return " IGNORE NULLS" if rows.ignores_nulls or ignore_nulls.constant(bool, "ignoreNulls") else ""


def _neighbour(
    step: int, rows: Rows, value: Typed, offset: Typed = _ONE, default: Typed = _NULL, ignore_nulls: Typed = _FALSE
) -> Typed:
    distance = step * offset.constant(int, "the offset of lag or lead")
    arguments = [
        value.sql,
        str(abs(distance)),
        *([] if default.type == t.NULL else [implicit(default, value.type).sql]),
    ]
    sql = rows.call("lag" if distance < 0 else "lead", *arguments, suffix=nulls_clause(rows, ignore_nulls))
    return Typed(sql, value.type, f"{{name}}({value.label}, {offset.label}, {default.label})")


window_function("lag")(partial(_neighbour, -1))
window_function("lead")(partial(_neighbour, 1))


@window_function("nth_value")
def nth_value(rows: Rows, value: Typed, offset: Typed, ignore_nulls: Typed = _FALSE) -> Typed:
    place = str(offset.constant(int, "the offset of nth_value"))
    sql = rows.call("nth_value", value.sql, place, suffix=nulls_clause(rows, ignore_nulls))
    return Typed(sql, value.type, f"nth_value({value.label}, {place})")
