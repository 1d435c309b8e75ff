"""An expression in DuckDB's SQL with its type in Spark."""

import builtins
import hashlib
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import Decimal

from pyspark.sql.types import ArrayType, DataType, DecimalType

from upwell.spark import datatypes as t
from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.quoting import Value, quote_name, quote_value

LONGEST_REPEATED_SQL = 300
# DuckDB refuses a subquery in a lambda, and the clock there would cause a recompute at every refresh.
_UNFIT_FOR_LAMBDA = re.compile(r"\((?:SELECT|WITH) |\bnow\(\)|\bcurrent_(?:date|timestamp)\b")


@dataclass(frozen=True)
class Typed:
    """`sql` can be an operand without more parentheses, and its type in DuckDB is exactly `to_duckdb(type)`.

    `label` is the name that Spark gives it as a column. A literal has its `value`. An array or a map that is written
    out has its `items`, which for a map are keys and values in turn.
    """

    sql: str
    type: DataType
    label: str = ""
    is_literal: bool = False
    value: Value = None
    items: "tuple[Typed, ...] | None" = None

    def labelled(self, label: str) -> "Typed":
        return replace(self, label=label)

    def constant[V](self, kind: builtins.type[V], role: str) -> V:
        """The value of an argument that must be known in order to translate. `role` is like "the format of f"."""
        if not self.is_literal:
            raise UnsupportedError(f"{role} as anything but a literal")
        value: object = self.value
        if not isinstance(value, kind):
            raise AnalysisError(f"{role} cannot be {self.label or self.sql}")
        return value


def converted(sql: str, kind: DataType) -> Typed:
    """By DuckDB's own cast, for SQL whose value is right but whose type may not be. Spark's cast is in casts.py."""
    return Typed(f"CAST({sql} AS {t.to_duckdb(kind)})", kind)


def literal(value: Value, kind: DataType | None = None) -> Typed:
    kind = kind or _type_of(value)
    sql = quote_value(value)
    is_typed_by_spelling = kind == _type_of(value) and kind != t.LONG and not isinstance(kind, DecimalType)
    if not is_typed_by_spelling or value == -(2**31):
        sql = converted(quote_value(f"{value:f}") if isinstance(value, Decimal) else sql, kind).sql
    return Typed(sql, kind, _label_of(value), is_literal=True, value=value)


def failure(message: str) -> str:
    """SQL that fails the query when it is reached, as ANSI mode does."""
    return f"error({quote_value(message)})"


def variable_for(sql: str) -> str:
    """A name for a lambda's parameter over this SQL. No lambda inside that SQL can have the same one."""
    return "v" + hashlib.sha256(sql.encode()).hexdigest()[:6]


def shared(value: Typed, body: Callable[[Typed], Typed]) -> Typed:
    """`body(value)`, for a body that repeats its argument. Long SQL is written once, so nesting does not double it."""
    if len(value.sql) <= LONGEST_REPEATED_SQL or value.is_literal:
        return body(value)
    result = bound(value, body)
    return body(value) if _UNFIT_FOR_LAMBDA.search(result.sql.replace(value.sql, "", 1)) else result


def bound(value: Typed, body: Callable[[Typed], Typed]) -> Typed:
    """`body(value)`, with the value computed once."""
    name = variable_for(value.sql)
    result = body(Typed(name, value.type, value.label))
    return Typed(f"list_transform([{value.sql}], lambda {name}: {result.sql})[1]", result.type, result.label)


def each_element(array: Typed, body: Callable[[Typed], Typed]) -> Typed:
    assert isinstance(array.type, ArrayType)
    name = variable_for(array.sql)
    result = body(Typed(name, array.type.elementType))
    return Typed(f"list_transform({array.sql}, lambda {name}: {result.sql})", ArrayType(result.type))


def packed(fields: Iterable[tuple[str, Typed]]) -> Typed:
    """A struct of these fields."""
    fields = list(fields)
    if len({name.lower() for name, _ in fields}) < max(len(fields), 1):
        raise UnsupportedError("a struct with no fields, or with two of one name,")
    sql = ", ".join(f"{quote_name(name)} := {value.sql}" for name, value in fields)
    return Typed(f"struct_pack({sql})", t.struct_of((name, value.type) for name, value in fields))


def member(struct: Typed, name: str, kind: DataType) -> Typed:
    return Typed(f"struct_extract({struct.sql}, {quote_value(name)})", kind)


def unless_null(tested: Typed, result: Typed) -> Typed:
    return Typed(f"CASE WHEN {tested.sql} IS NOT NULL THEN {result.sql} END", result.type)


def _type_of(value: Value) -> DataType:
    match value:
        case None:
            return t.NULL
        case bool():
            return t.BOOLEAN
        case int():
            return t.INT if -(2**31) <= value < 2**31 else t.LONG
        case float():
            return t.DOUBLE
        case Decimal():
            whole, _, fraction = f"{value:f}".lstrip("-0").partition(".")
            return DecimalType(max(len(whole) + len(fraction), 1), len(fraction))
        case str():
            return t.STRING
        case bytes():
            return t.BINARY
        case datetime():
            return t.TIMESTAMP if value.tzinfo else t.TIMESTAMP_NTZ
        case date():
            return t.DATE
        case timedelta():
            return t.DAY_TIME


def _label_of(value: Value) -> str:
    match value:
        case None | bool():
            return quote_value(value)
        case float() if not math.isfinite(value):
            return str(Decimal(value))
        case float() if value and not 1e-3 <= abs(value) < 1e7:
            mantissa, exponent = f"{Decimal(repr(value)).normalize():E}".split("E")
            return f"{float(mantissa)}E{int(exponent)}"
        case bytes():
            return f"X'{value.hex().upper()}'"
        case datetime():
            return f"TIMESTAMP '{value.replace(tzinfo=None)}'"
        case date():
            return f"DATE '{value}'"
    return str(value)
