"""Gives an expression its SQL, its type and its name, over the columns of a frame."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any

from upwell.spark import datatypes as t
from upwell.spark import nested, subqueries, tree, windows
from upwell.spark.casts import cast, try_cast
from upwell.spark.coercion import condition
from upwell.spark.context import Context
from upwell.spark.errors import AnalysisError, UnsupportedError, located_at
from upwell.spark.frame import Column, Visibility
from upwell.spark.functions.registry import Kind, Lambda, all_functions, find_function
from upwell.spark.host import WINDOW_END
from upwell.spark.layers import Layers
from upwell.spark.names import find_column, starred, unresolved
from upwell.spark.ordering import ordered_as_in_spark
from upwell.spark.rows import Order, Rows, as_key
from upwell.spark.time_windows import time_window
from upwell.spark.typed import LONGEST_REPEATED_SQL, Typed, literal, packed
from upwell.spark.udfs import call_udf

_BARE_FUNCTIONS = ("current_date", "current_timestamp")
_signature = cache(inspect.signature)


def kind_of(node: tree.Node) -> Kind | None:
    function = all_functions().get(node.name) if isinstance(node, tree.Call) else None
    return function.kind if function else None


def has_aggregate(node: tree.Node) -> bool:
    if isinstance(node, tree.Over):
        return any(map(has_aggregate, [*node.call.children(), *node.partition, *node.order]))
    return kind_of(node) is Kind.AGGREGATE or any(map(has_aggregate, node.children()))


class Scope:
    """`aliases` are the earlier items of a SELECT, which a name means if no column has it."""

    def __init__(self, context: Context, columns: Sequence[Column], alias: str = "") -> None:
        self.context = context
        self.columns = columns
        self.layers = Layers(context, alias)
        self.aliases: list[Column] = []
        self.prefers_aliases = False
        self.variables: dict[str, Typed] = {}

    @property
    def outputs(self) -> list[Column]:
        return [column for column in self.columns if column.visibility is Visibility.OUTPUT]

    def resolve(self, node: tree.Node) -> Typed:
        with located_at(node.location):
            return self._resolve(node)

    def column(self, node: tree.Node) -> Column:
        """An item of a SELECT. One that only names a column keeps that column's identity."""
        value = self.resolve(subqueries.with_two_valued_in(node))
        name, value = self._column_name(node, value), Typed(value.sql, value.type)
        if (source := self.named_column(node)) is not None:
            return replace(source, name=name or source.name, value=value, visibility=Visibility.OUTPUT)
        return Column(name, value)

    def named_column(self, node: tree.Node) -> Column | None:
        if isinstance(node, tree.Position):
            return self.outputs[node.index]
        found = find_column(self.columns, node) if isinstance(node, tree.Name) else None
        return found[0] if found and not found[1] else None

    def expanded(self, nodes: Iterable[tree.Node]) -> list[tree.Node]:
        """With each star replaced by what it stands for."""
        return [item for node in nodes for item in (self._expand(node) if isinstance(node, tree.Star) else [node])]

    def order(self, keys: Iterable[tree.SortKey]) -> Order:
        return tuple((as_key(ordered_as_in_spark(self.resolve(key.value))), direction_of(key)) for key in keys)

    def find(self, name: tree.Name) -> Typed | None:
        if name.parts[0].lower() in self.variables:
            return nested.follow(self.variables[name.parts[0].lower()], name.parts[1:])
        searches = [self._find_column, self._find_alias]
        for search in reversed(searches) if self.prefers_aliases else searches:
            if value := search(name):
                return value
        return None

    def rows(self, call: tree.Call) -> tuple[Rows, "Scope"]:
        """What an aggregate outside a window is given, and the scope of its arguments."""
        raise AnalysisError(f"the aggregate {call.name} cannot be used here")

    def value_of(self, column: Column) -> Typed:
        return column.value

    def _resolve(self, node: tree.Node) -> Typed:
        match node:
            case tree.Constant():
                return node.value
            case tree.Name():
                return self._name(node)
            case tree.Position():
                return self.value_of(self.outputs[node.index]).labelled(self.outputs[node.index].name)
            case tree.Alias(names=[name]):
                value = self.resolve(node.value)
                return value.labelled(f"{value.label} AS {name}")
            case tree.Cast():
                value = (try_cast if node.is_try else cast)(self.resolve(node.value), node.type)
                verb = "TRY_CAST" if node.is_try else "CAST"
                # A cast literal no longer counts as one in decimal arithmetic.
                is_literal = value.is_literal and not isinstance(value.value, int)
                label = f"{verb}({value.label} AS {node.type.simpleString().upper()})"
                return replace(value, label=label, is_literal=is_literal)
            case tree.Extract():
                return nested.extract(self.resolve(node.value), self.resolve(node.key))
            case tree.WithField():
                struct, new = self.resolve(node.struct), self.resolve(node.value) if node.value else None
                change = f"WithField({new.label})" if new else "dropfield()"
                return nested.with_field(struct, node.path, new).labelled(f"update_fields({struct.label}, {change})")
            case tree.Call():
                return self._call(node)
            case tree.Over():
                return self._over(node)
            case tree.Subquery():
                return self._subquery(node)
            case tree.UdfCall():
                return self._udf(node.udf, node.arguments)
        raise AnalysisError(f"a {type(node).__name__.lower()} cannot be used here")

    def _column_name(self, node: tree.Node, value: Typed) -> str:
        uncast = node
        while isinstance(uncast, tree.Cast):
            uncast = uncast.value
        match uncast:
            case tree.Name(parts=[name]) if value.label == f"{name.lower()}()":
                return value.label
            case tree.Name() if uncast is node or self.named_column(uncast):
                return uncast.parts[-1]
            case tree.Alias():
                return uncast.names[-1]
        return value.label

    def _name(self, name: tree.Name) -> Typed:
        for search in (self.find, *reversed(self.context.outer)):
            if value := search(name):
                return value
        if len(name.parts) == 1 and name.parts[0].lower() in _BARE_FUNCTIONS:
            return self._call(tree.Call(name.parts[0].lower()))
        raise unresolved(self.columns, name)

    def _find_column(self, name: tree.Name) -> Typed | None:
        if not (found := find_column(self.columns, name)):
            return None
        column, path = found
        return nested.follow(self.value_of(column).labelled(name.parts[-len(path) - 1]), path)

    def _find_alias(self, name: tree.Name) -> Typed | None:
        if not (found := find_column(self.aliases, name)):
            return None
        column, path = found
        sql = column.value.sql
        if len(sql) > LONGEST_REPEATED_SQL and self.layers.is_available and not self.prefers_aliases:
            sql = self.layers.value(sql)
        return nested.follow(Typed(sql, column.value.type, f"lateralAliasReference({column.name})"), path)

    def _expand(self, star: tree.Star) -> list[tree.Node]:
        with located_at(star.location):
            if (nodes := starred(self.columns, star)) is not None:
                return nodes
            excluded = {name.parts[-1].lower() for name in star.excluded}
            fields = nested.fields_of(self.resolve(tree.Name(star.target, star.plan)))
            return [tree.Name((*star.target, name), star.plan) for name, _ in fields if name.lower() not in excluded]

    def _call(self, call: tree.Call) -> Typed:
        if call.name in self.context.udfs:
            return self._udf(self.context.udfs[call.name], call.arguments)
        if call.name == "struct":
            return self._struct(self.expanded(call.arguments))
        if call.name == "window":
            arguments = [self.resolve(argument) for argument in call.arguments]
            return time_window(self.layers, arguments, self.find(tree.Name((WINDOW_END,))))
        kind = find_function(call.name).kind
        if kind is Kind.AGGREGATE:
            rows, scope = self.rows(call)
            return scope.apply_to_rows(call, rows)
        if kind is Kind.WINDOW:
            raise AnalysisError(f"the window function {call.name} needs OVER")
        if kind is Kind.GENERATOR:
            raise AnalysisError(f"the generator {call.name} must be a whole item of a select")
        if call.is_distinct or call.filter or call.order:
            raise AnalysisError(f"{call.name} is not an aggregate")
        value = self.apply(call)
        if kind is Kind.VOLATILE and not self.variables:
            return replace(value, sql=self.layers.fresh_value(value.sql))
        return value

    def apply_to_rows(self, call: tree.Call, rows: Rows) -> Typed:
        kept = call.filter and condition(self.resolve(call.filter))
        rows = replace(
            rows, is_distinct=call.is_distinct, ignores_nulls=call.ignores_nulls, order=self.order(call.order)
        )
        if call.name == "count" and call.arguments in ((), (tree.Star(),)) and not call.is_distinct:
            call = replace(call, arguments=(tree.Constant(literal(1)),))
        value = self.apply(call, replace(rows, filter=kept.sql if kept else ""))
        return value.labelled(f"{value.label} FILTER (WHERE {kept.label})") if kept else value

    def apply(self, call: tree.Call, *leading: Rows) -> Typed:
        """Calls the registered function."""
        translate: Callable[..., Typed] = find_function(call.name).translate
        nodes = self.expanded(call.arguments)
        positional = [self._argument(node) for node in nodes if not isinstance(node, tree.Keyword)]
        named = {node.name.lower(): self._argument(node.value) for node in nodes if isinstance(node, tree.Keyword)}
        try:
            _signature(translate).bind(*leading, *positional, **named)
        except TypeError:
            raise UnsupportedError(f"the function {call.name} with these {len(nodes)} arguments") from None
        value = translate(*leading, *positional, **named)
        labels = [
            item.label if isinstance(item, Typed) else "lambdafunction" for item in (*positional, *named.values())
        ]
        is_own = value.label and value.label not in labels
        usual = f"{call.name}({'DISTINCT ' * call.is_distinct}{', '.join(labels)})"
        return value.labelled(value.label.replace("{name}", call.name) if is_own else usual)

    def _argument(self, node: tree.Node) -> Any:
        if not isinstance(node, tree.Function):
            return self.resolve(node)
        depth = sum(name.startswith(" ") for name in self.variables)

        def body(*values: Typed) -> Typed:
            if len(values) < len(node.parameters):
                raise AnalysisError(f"the lambda has {len(node.parameters)} parameters, which is too many")
            inner = copy(self)
            given = dict(zip(map(str.lower, node.parameters), values, strict=False))
            # A name that no one can write counts the lambdas around, even where one's parameters hide another's.
            inner.variables = self.variables | given | {f" {depth}": Typed("NULL", t.NULL)}
            return inner.resolve(node.body)

        return Lambda(tuple(f"_x{depth}_{at}" for at in range(len(node.parameters))), body)

    def _struct(self, nodes: Sequence[tree.Node]) -> Typed:
        values = [self.resolve(node) for node in nodes]
        names = [
            _field_name(node, value) or f"col{at}"
            for at, (node, value) in enumerate(zip(nodes, values, strict=True), 1)
        ]
        return packed(zip(names, values, strict=True)).labelled(f"struct({', '.join(value.label for value in values)})")

    def _over(self, over: tree.Over) -> Typed:
        call = tree.unaliased(over.call)
        if not isinstance(call, tree.Call) or find_function(call.name).kind not in (Kind.AGGREGATE, Kind.WINDOW):
            raise UnsupportedError("OVER on anything but a built-in aggregate or window function")
        if call.is_distinct:
            raise AnalysisError("a window function cannot have DISTINCT")
        partition = [as_key(self.resolve(node)) for node in over.partition]
        distances = [self.resolve(bound.distance) if bound.distance else None for bound in over.bounds]
        sql, label = windows.describe(call.name, over, partition, self.order(over.order), distances)
        value = self.apply_to_rows(call, Rows(self.layers.value, window=sql))
        return value.labelled(f"{value.label} OVER ({label})")

    def _subquery(self, node: tree.Subquery) -> Typed:
        with self.context.inside(self.find):
            frame = node.build()
        if node.kind == "in":
            return subqueries.is_in(self.context, [self.resolve(value) for value in node.values], frame)
        return subqueries.exists(frame) if node.kind == "exists" else subqueries.scalar(frame)

    def _udf(self, udf: tree.Udf, nodes: Sequence[tree.Node]) -> Typed:
        nodes = self.expanded(nodes)
        keywords = [node.name if isinstance(node, tree.Keyword) else None for node in nodes]
        arguments = [self.resolve(node.value if isinstance(node, tree.Keyword) else node) for node in nodes]
        value = call_udf(self.context, udf, arguments, keywords)
        return value if udf.is_deterministic else replace(value, sql=self.layers.fresh_value(value.sql))


def direction_of(key: tree.SortKey) -> str:
    return f"{'DESC' if key.is_descending else 'ASC'} NULLS {'FIRST' if key.has_nulls_first else 'LAST'}"


def _field_name(node: tree.Node, value: Typed) -> str | None:
    match node:
        case tree.Alias():
            return node.names[0]
        case tree.Name():
            return node.parts[-1]
        case tree.Position():
            return value.label
        case tree.Extract(key=tree.Constant(value=Typed(value=str(name)))):
            return name
    return None
