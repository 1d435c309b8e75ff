"""Numbers, types and intervals as Spark SQL writes them."""

import re
from decimal import Decimal

from pyspark.sql.types import ArrayType, DataType, MapType
from sqlglot import exp

from upwell.spark import datatypes as t
from upwell.spark.errors import UnsupportedError
from upwell.spark.intervals import parse_interval
from upwell.spark.sql.parsing import spelled
from upwell.spark.typed import Typed, literal

_UNITS = ("year", "month", "day", "hour", "minute", "second")
_TIMESTAMPS: dict[exp.DType, DataType] = {
    exp.DType.TIMESTAMPTZ: t.TIMESTAMP,
    exp.DType.TIMESTAMPLTZ: t.TIMESTAMP,
    exp.DType.TIMESTAMPNTZ: t.TIMESTAMP_NTZ,
}


def number(text: str) -> Typed:
    if "e" in text.lower():
        return literal(float(text))
    if "." in text or not -(2**63) <= int(text) < 2**63:
        return literal(Decimal(text))
    return literal(int(text))


def data_type(node: exp.DataType) -> DataType:
    match node.this:
        case exp.DType.ARRAY:
            return ArrayType(data_type(node.expressions[0]))
        case exp.DType.MAP:
            return MapType(data_type(node.expressions[0]), data_type(node.expressions[1]))
        case exp.DType.STRUCT:
            return t.struct_of((field.name, data_type(field.args["kind"])) for field in node.expressions)
    return _TIMESTAMPS.get(node.this) or t.parse_type(spelled(node))


def interval(node: exp.Interval) -> Typed:
    return parse_interval(interval_text(node))


def interval_text(node: exp.Expr) -> str:
    """As counts and units, such as "1 day 2 hours"."""
    if isinstance(node, exp.Add):
        return f"{interval_text(node.this)} {interval_text(node.expression)}"
    unit = node.args.get("unit")
    if not isinstance(node.this, exp.Literal):
        raise UnsupportedError(f"the interval {spelled(node)}, which is not a literal,")
    if not isinstance(unit, exp.IntervalSpan):
        return f"{node.name} {unit.name if unit else ''}"
    first, last = (_UNITS.index(end.name.lower()) for end in (unit.this, unit.expression))
    counts, sign = re.findall(r"[\d.]+", node.name), "-" * node.name.startswith("-")
    if len(counts) != last - first + 1:
        raise UnsupportedError(f"the interval {spelled(node)}")
    return " ".join(f"{sign}{count} {name}" for count, name in zip(counts, _UNITS[first:], strict=False))
