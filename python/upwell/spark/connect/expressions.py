"""The client's expressions as trees."""

import pickle
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Literal

from pyspark.sql.connect import proto
from pyspark.sql.connect.types import proto_schema_to_pyspark_data_type
from pyspark.sql.types import ArrayType, DataType

from upwell.spark import datatypes as t
from upwell.spark import tree
from upwell.spark.coercion import unified
from upwell.spark.connect.locations import location_of
from upwell.spark.context import Context
from upwell.spark.errors import UnsupportedError, located_at
from upwell.spark.frame import Frame
from upwell.spark.quoting import split_name
from upwell.spark.relations.sources import array_of
from upwell.spark.typed import Typed, literal

_EPOCH = datetime(1970, 1, 1)
_PLAIN_LITERALS: dict[str, DataType] = {
    "binary": t.BINARY,
    "boolean": t.BOOLEAN,
    "byte": t.BYTE,
    "short": t.SHORT,
    "integer": t.INT,
    "long": t.LONG,
    "float": t.FLOAT,
    "double": t.DOUBLE,
    "string": t.STRING,
}
_SUBQUERIES: dict[int, Literal["scalar", "exists", "in"]] = {
    proto.SubqueryExpression.SUBQUERY_TYPE_SCALAR: "scalar",
    proto.SubqueryExpression.SUBQUERY_TYPE_EXISTS: "exists",
    proto.SubqueryExpression.SUBQUERY_TYPE_IN: "in",
}


def type_of(message: proto.DataType) -> DataType:
    if message.HasField("unparsed"):
        return t.parse_type(message.unparsed.data_type_string)
    return t.normalized(proto_schema_to_pyspark_data_type(message))


def literal_of(message: proto.Expression.Literal) -> Typed:
    which = message.WhichOneof("literal_type")
    match which:
        case "null":
            return literal(None, type_of(message.null))
        case "decimal":
            return literal(Decimal(message.decimal.value))
        case "date":
            return literal(date(1970, 1, 1) + timedelta(days=message.date))
        case "timestamp":
            return literal(_EPOCH.replace(tzinfo=UTC) + timedelta(microseconds=message.timestamp))
        case "timestamp_ntz":
            return literal(_EPOCH + timedelta(microseconds=message.timestamp_ntz))
        case "day_time_interval":
            return literal(timedelta(microseconds=message.day_time_interval))
        case "array":
            items = unified([literal_of(element) for element in message.array.elements])
            kind = ArrayType(items[0].type if items else type_of(message.array.element_type))
            return array_of(items, kind).labelled(f"ARRAY({', '.join(item.label for item in items)})")
    if which not in _PLAIN_LITERALS:
        raise UnsupportedError(f"a literal of the type {which}")
    return literal(getattr(message, which), _PLAIN_LITERALS[which])


def udf_of(message: proto.CommonInlineUserDefinedFunction) -> tree.Udf:
    if not message.HasField("python_udf"):
        raise UnsupportedError(f"the JVM function {message.function_name}")
    udf = message.python_udf
    function, _ = pickle.loads(udf.command)
    return tree.Udf(message.function_name, function, type_of(udf.output_type), udf.eval_type, message.deterministic)


class ExpressionReader:
    """`subquery` translates the plan that has an id."""

    def __init__(self, context: Context, subquery: Callable[[int], Frame]) -> None:
        self._context = context
        self._subquery = subquery

    def read(self, message: proto.Expression) -> tree.Node:
        location = location_of(message)
        with located_at(location):
            node = self._read(message)
        return replace(node, location=location) if location else node

    def read_all(self, messages: Iterable[proto.Expression]) -> tuple[tree.Node, ...]:
        return tuple(map(self.read, messages))

    def alias(self, message: proto.Expression.Alias) -> tree.Alias:
        return tree.Alias(self.read(message.expr), tuple(message.name))

    def sort_keys(self, messages: Iterable[proto.Expression.SortOrder]) -> tuple[tree.SortKey, ...]:
        return tuple(
            tree.SortKey(
                self.read(key.child),
                key.direction == key.SORT_DIRECTION_DESCENDING,
                key.null_ordering == key.SORT_NULLS_FIRST,
            )
            for key in messages
        )

    def _read(self, message: proto.Expression) -> tree.Node:
        which = message.WhichOneof("expr_type") or "common"
        part = getattr(message, which)
        match which:
            case "literal":
                return tree.Constant(literal_of(part))
            case "unresolved_attribute":
                return tree.Name(split_name(part.unparsed_identifier), _plan_of(part))
            case "unresolved_named_lambda_variable":
                return tree.Name(tuple(part.name_parts))
            case "unresolved_star":
                target = part.unparsed_target.removesuffix("*").removesuffix(".")
                return tree.Star(split_name(target) if target else (), _plan_of(part))
            case "unresolved_regex":
                is_pattern = part.col_name.startswith("`")
                return tree.Star(pattern=part.col_name[1:-1]) if is_pattern else tree.Name(split_name(part.col_name))
            case "unresolved_function":
                return tree.Call(part.function_name.lower(), self.read_all(part.arguments), part.is_distinct)
            case "call_function":
                return tree.Call(part.function_name.lower(), self.read_all(part.arguments))
            case "expression_string":
                # sqlglot is slow to import, and many programs have no SQL text.
                from upwell.spark.sql.queries import read_expression

                return read_expression(self._context, part.expression)
            case "alias":
                return self.alias(part)
            case "cast":
                kind = type_of(part.type) if part.HasField("type") else t.parse_type(part.type_str)
                return tree.Cast(self.read(part.expr), kind, part.eval_mode == part.EVAL_MODE_TRY)
            case "sort_order":
                return self.sort_keys([part])[0]
            case "lambda_function":
                return tree.Function(tuple(name.name_parts[0] for name in part.arguments), self.read(part.function))
            case "window":
                return self._window(part)
            case "unresolved_extract_value":
                return tree.Extract(self.read(part.child), self.read(part.extraction))
            case "update_fields":
                value = self.read(part.value_expression) if part.HasField("value_expression") else None
                return tree.WithField(self.read(part.struct_expression), split_name(part.field_name), value)
            case "named_argument_expression":
                return tree.Keyword(part.key, self.read(part.value))
            case "common_inline_user_defined_function":
                return tree.UdfCall(udf_of(part), self.read_all(part.arguments))
            case "subquery_expression" if part.subquery_type in _SUBQUERIES:
                values = self.read_all(part.in_subquery_values)
                return tree.Subquery(_SUBQUERIES[part.subquery_type], lambda: self._subquery(part.plan_id), values)
        raise UnsupportedError(f"the expression {which}")

    def _window(self, message: proto.Expression.Window) -> tree.Over:
        call, frame = self.read(message.window_function), message.frame_spec
        over = tree.Over(call, self.read_all(message.partition_spec), self.sort_keys(message.order_spec))
        if not message.HasField("frame_spec"):
            return over
        bounds = _bound(frame.lower, "PRECEDING"), _bound(frame.upper, "FOLLOWING")
        return replace(over, unit="ROWS" if frame.frame_type == frame.FRAME_TYPE_ROW else "RANGE", bounds=bounds)


def _bound(
    message: proto.Expression.Window.WindowFrame.FrameBoundary, unbounded: Literal["PRECEDING", "FOLLOWING"]
) -> tree.Bound:
    if message.current_row:
        return tree.Bound("CURRENT ROW")
    if message.unbounded:
        return tree.Bound(unbounded)
    offset = literal_of(message.value.literal).constant(int, "the end of a frame")
    return tree.Bound("PRECEDING" if offset < 0 else "FOLLOWING", tree.Constant(literal(abs(offset))))


def _plan_of(message: proto.Expression.UnresolvedAttribute | proto.Expression.UnresolvedStar) -> int | None:
    return message.plan_id if message.HasField("plan_id") else None
