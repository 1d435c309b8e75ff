"""Queries in Spark SQL as frames."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from pyspark.sql.types import StructField
from sqlglot import exp

from upwell.spark import datatypes as t
from upwell.spark import tree
from upwell.spark.context import Context, View
from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.frame import Frame, distinct_names
from upwell.spark.names import find_column
from upwell.spark.relations import rowwise, sets
from upwell.spark.relations.grouping import Grouping, cube_sets, rollup_sets
from upwell.spark.relations.selection import Selection, select
from upwell.spark.resolver import Scope, has_aggregate
from upwell.spark.sql.expressions import SqlExpressions
from upwell.spark.sql.parsing import parse_expression, parse_query, refuse_other_parts, spelled
from upwell.spark.sql.tables import Tables

_ANY_QUERY = ("with_", "order", "sort", "cluster", "distribute", "limit", "offset")
_SELECT = ("expressions", "from_", "joins", "laterals", "where", "group", "having", "qualify", "windows", "distinct")


def read_query(context: Context, text: str, parameters: Mapping[str, tree.Node]) -> Frame:
    return _Queries(context, parameters).read(parse_query(text))


def read_expression(context: Context, text: str) -> tree.Node:
    return _Queries(context, {}).expressions.read(parse_expression(text))


class _Queries:
    def __init__(self, context: Context, parameters: Mapping[str, tree.Node]) -> None:
        self._context = context
        self._parameters = parameters
        self.expressions = SqlExpressions(self.read, parameters)
        self._tables = Tables(context, self.expressions)

    def read(self, query: exp.Expr) -> Frame:
        if not (clause := query.args.get("with_")):
            return self._body(query)
        inner, definitions = self, []
        for table in clause.expressions:
            frame = inner._common_table(table, is_recursive=bool(clause.args.get("recursive")))
            if _is_worth_sharing(table, query):
                name = self._context.new_name("_c")
                definition, frame = _as_common_table(name, frame)
                definitions.append(definition)
            inner = inner._knowing(table.alias, frame)
        frame = inner._body(query)
        if not definitions:
            return frame
        frame = self._context.nested(frame) if frame.common_tables else frame
        return replace(frame, common_tables=", ".join(definitions), is_sealed=True)

    def _knowing(self, name: str, frame: Frame) -> "_Queries":
        views: dict[str, View] = {**self._context.views, name.lower(): lambda _: frame}
        return _Queries(self._context.with_views(views), self._parameters)

    def _common_table(self, table: exp.CTE, *, is_recursive: bool) -> Frame:
        names, body = [column.name for column in table.args["alias"].columns], table.this
        if not (is_recursive and _references(table.alias, body)):
            frame = self.read(body)
            return rowwise.with_names(frame, names or frame.schema.names)
        if not isinstance(body, exp.Union) or body.args.get("distinct"):
            raise AnalysisError("a recursive CTE must be a UNION ALL")
        refuse_other_parts(body, "this", "expression")
        anchor, name = self.read(body.this), self._context.new_name("_c")
        anchor = rowwise.with_names(anchor, names or anchor.schema.names)
        definition, itself = _as_common_table(name, anchor)
        step = self._knowing(table.alias, itself).read(body.expression)
        if [field.dataType for field in step.fields] != [field.dataType for field in anchor.fields]:
            raise UnsupportedError("a recursive CTE whose two parts differ in their types")
        return replace(itself, common_tables=f"RECURSIVE {definition[:-1]} UNION ALL ({step.sql}))")

    def _body(self, query: exp.Expr) -> Frame:
        order = self.expressions.sort_keys(query.args.get("order") or query.args.get("sort"))
        match query:
            case exp.Select():
                refuse_other_parts(query, *_ANY_QUERY, *_SELECT, "hint")
                return self._limited(self._select(query), query)
            case exp.SetOperation():
                refuse_other_parts(query, *_ANY_QUERY, "this", "expression", "distinct")
                frame = self._set_operation(query)
            case exp.Subquery():
                refuse_other_parts(query, *_ANY_QUERY, "this", "alias")
                frame = self.read(query.this)
            case exp.Values():
                frame = self._tables.values(query)
            case _:
                raise UnsupportedError(f"the query {spelled(query)}")
        if order:
            frame = rowwise.sort(self._context, frame, _with_positions(order, len(frame.outputs), frame))
        return self._limited(frame, query)

    def _set_operation(self, query: exp.SetOperation) -> Frame:
        left, right = self.read(query.this), self.read(query.expression)
        is_distinct = bool(query.args.get("distinct"))
        if isinstance(query, exp.Union) and is_distinct and (left.is_streaming or right.is_streaming):
            return rowwise.distinct(self._context, sets.combine(self._context, "UNION ALL", [left, right]))
        return sets.combine(self._context, query.key.upper() + ("" if is_distinct else " ALL"), [left, right])

    def _limited(self, frame: Frame, query: exp.Expr) -> Frame:
        def count(name: str) -> int | None:
            if not (clause := query.args.get(name)) or clause.expression.name.upper() == "ALL":
                return None
            refuse_other_parts(clause, "expression")
            return self._tables.constant(clause.expression).constant(int, name.upper())

        limit, offset = count("limit"), count("offset")
        return frame if limit is None and not offset else rowwise.limit(self._context, frame, limit, offset or 0)

    def _select(self, query: exp.Select) -> Frame:
        context, frame = self._context, self._tables.read_from(query)
        windows = {window.name.lower(): window for window in query.args.get("windows") or ()}
        expressions = replace(self.expressions, windows=windows)

        def clause(name: str) -> tree.Node | None:
            return expressions.read(query.args[name].this) if query.args.get(name) else None

        if test := clause("where"):
            frame = rowwise.where(context, frame, test)
        items = Scope(context, frame.columns).expanded(expressions.read_all(query.expressions))
        grouping = _grouping(expressions, query.args["group"], items, frame) if query.args.get("group") else None
        order = expressions.sort_keys(query.args.get("order") or query.args.get("sort"))
        order = _with_positions(order, len(items), frame)
        selection = Selection(items, grouping, clause("having"), clause("qualify"))
        if not query.args.get("distinct"):
            return select(context, frame, replace(selection, order=order))
        refuse_other_parts(query.args["distinct"])
        frame = rowwise.distinct(context, select(context, frame, selection))
        values = [tree.unaliased(item) for item in items]
        keys = [replace(k, value=tree.Position(values.index(k.value))) if k.value in values else k for k in order]
        return rowwise.sort(context, frame, keys) if keys else frame


def _references(name: str, query: exp.Expr) -> int:
    return sum(table.name.lower() == name.lower() and not table.db for table in query.find_all(exp.Table))


def _is_worth_sharing(table: exp.CTE, query: exp.Expr) -> bool:
    """A part of a query over a stream may be run by itself, where the WITH would be out of its reach."""
    has_stream = any(source.meta.get("is_stream") for source in query.root().find_all(exp.Table))
    return _references(table.alias, query) > 1 and not has_stream


def _as_common_table(name: str, frame: Frame) -> tuple[str, Frame]:
    """Its definition, and a frame that reads it."""
    fields = [*map(StructField, distinct_names(frame.schema.names), (field.dataType for field in frame.fields))]
    sql = rowwise.with_names(frame, [field.name for field in fields]).sql
    reader = Frame.of_table(name, fields, is_streaming=frame.is_streaming, notes=frame.notes)
    return f"{name} AS (({sql}))", rowwise.with_names(reader, frame.schema.names)


def _ordinal(node: tree.Node, count: int) -> int | None:
    if not (isinstance(node, tree.Constant) and node.value.type == t.INT and isinstance(node.value.value, int)):
        return None
    if not 1 <= node.value.value <= count:
        raise AnalysisError(f"the select list has no position {node.value.value}")
    return node.value.value - 1


def _with_positions(order: Sequence[tree.SortKey], count: int, frame: Frame) -> tuple[tree.SortKey, ...]:
    match order:
        case [tree.SortKey(value=tree.Name(parts=[word]) as name) as key] if word.upper() == "ALL":
            if not find_column(frame.columns, name):
                return tuple(replace(key, value=tree.Position(at)) for at in range(count))
    return tuple(
        key if (at := _ordinal(key.value, count)) is None else replace(key, value=tree.Position(at)) for key in order
    )


def _grouping(expressions: SqlExpressions, group: exp.Group, items: Sequence[tree.Node], frame: Frame) -> Grouping:
    if group.args.get("all"):
        has_column = (tree.Name, tree.Position)
        plain = [item for item in items if not has_aggregate(item)]
        return Grouping([item for item in plain if any(isinstance(node, has_column) for node in tree.walk([item]))])
    refuse_other_parts(group, "expressions", "rollup", "cube", "grouping_sets")
    aliases = {item.names[0].lower(): item.value for item in items if isinstance(item, tree.Alias)}
    keys: list[tree.Node] = []

    def unaliased(node: tree.Node) -> tree.Node:
        if isinstance(node, tree.Name) and len(node.parts) == 1 and not find_column(frame.columns, node):
            return aliases.get(node.parts[0].lower(), node)
        return node.mapped(unaliased)

    def indexes(node: exp.Expr) -> list[int]:
        if isinstance(node, exp.Tuple):
            return [at for part in node.expressions for at in indexes(part)]
        key = expressions.read(node)
        key = unaliased(key) if (at := _ordinal(key, len(items))) is None else tree.unaliased(items[at])
        if key not in keys:
            keys.append(key)
        return [keys.index(key)]

    def sets_of(node: exp.Expr, parts: Sequence[exp.Expr]) -> list[list[int]]:
        if isinstance(node, exp.GroupingSets):
            return [chosen for part in parts for chosen in sets_of(part, part.expressions)]
        if not isinstance(node, exp.Rollup | exp.Cube):
            return [indexes(node)]
        units = [indexes(part) for part in parts]
        choices = (rollup_sets if isinstance(node, exp.Rollup) else cube_sets)(len(units))
        return [[at for unit in chosen for at in units[unit]] for chosen in choices]

    suffixes = [node for name in ("rollup", "cube", "grouping_sets") for node in group.args.get(name) or ()]
    factors = [sets_of(node, node.expressions or group.expressions) for node in suffixes or group.expressions]
    if not any(isinstance(node, exp.Rollup | exp.Cube | exp.GroupingSets) for node in (*suffixes, *group.expressions)):
        return Grouping(keys)
    return Grouping(keys, [sorted({at for part in parts for at in part}) for parts in product(*factors)])
