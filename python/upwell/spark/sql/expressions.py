"""sqlglot's expressions as trees."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Literal

from sqlglot import exp

from upwell.spark import datatypes as t
from upwell.spark import tree
from upwell.spark.casts import cast
from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.frame import Frame
from upwell.spark.quoting import Value
from upwell.spark.sql import literals
from upwell.spark.sql.parsing import refuse_other_parts, spelled
from upwell.spark.typed import literal

# For each node, its function and the names of its arguments.
_BINARY = ("this", "expression")
_CALLS: dict[type[exp.Expr], tuple[str, tuple[str, ...]]] = {
    exp.Add: ("+", _BINARY),
    exp.Sub: ("-", _BINARY),
    exp.Mul: ("*", _BINARY),
    exp.Div: ("/", _BINARY),
    exp.Mod: ("%", _BINARY),
    exp.IntDiv: ("div", _BINARY),
    exp.EQ: ("=", _BINARY),
    exp.NEQ: ("!=", _BINARY),
    exp.LT: ("<", _BINARY),
    exp.LTE: ("<=", _BINARY),
    exp.GT: (">", _BINARY),
    exp.GTE: (">=", _BINARY),
    exp.NullSafeEQ: ("<=>", _BINARY),
    exp.And: ("and", _BINARY),
    exp.Or: ("or", _BINARY),
    exp.Not: ("not", ("this",)),
    exp.Neg: ("unary -", ("this",)),
    exp.BitwiseAnd: ("&", _BINARY),
    exp.BitwiseOr: ("|", _BINARY),
    exp.BitwiseXor: ("^", _BINARY),
    exp.BitwiseNot: ("~", ("this",)),
    exp.BitwiseLeftShift: ("shiftleft", _BINARY),
    exp.BitwiseRightShift: ("shiftright", _BINARY),
    exp.DPipe: ("concat", _BINARY),
    exp.RegexpLike: ("rlike", _BINARY),
    exp.Between: ("between", ("this", "low", "high")),
    exp.Substring: ("substring", ("this", "start", "length")),
    exp.StrPosition: ("position", ("substr", "this", "position")),
    exp.Overlay: ("overlay", ("this", "expression", "from_", "for_")),
    exp.CurrentDate: ("current_date", ()),
    exp.CurrentTimestamp: ("current_timestamp", ()),
}
# sqlglot groups these otherwise than Spark, so they are grouped again.
_LOOSENESS: dict[type[exp.Expr], int] = {
    **dict.fromkeys([exp.Mul, exp.Div, exp.Mod, exp.IntDiv], 0),
    **dict.fromkeys([exp.Add, exp.Sub, exp.DPipe], 1),
    **dict.fromkeys([exp.BitwiseLeftShift, exp.BitwiseRightShift], 2),
    exp.BitwiseAnd: 3,
    exp.BitwiseXor: 4,
    exp.BitwiseOr: 5,
}
_TRIMS = {"LEADING": "ltrim", "TRAILING": "rtrim"}
# With three arguments, the first of these is a bare unit such as DAY.
_UNIT_FUNCTIONS = {
    **dict.fromkeys(["timestampadd", "dateadd", "date_add"], "timestampadd"),
    **dict.fromkeys(["timestampdiff", "datediff", "date_diff", "timediff"], "timestampdiff"),
}
_CAST_FUNCTIONS = (
    *("boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal"),
    *("string", "binary", "date", "timestamp"),
)


def constant(value: Value) -> tree.Constant:
    return tree.Constant(literal(value))


def name_parts(node: exp.Column | exp.Table) -> tuple[str, ...]:
    return tuple(part.name for part in node.parts)


def _is_chain(node: exp.Expr) -> bool:
    return type(node) in _LOOSENESS and not node.meta.get("is_interval")


def _links(node: exp.Expr) -> list[exp.Expr]:
    return [*_links(node.this), node, *_links(node.expression)] if _is_chain(node) else [node]


@dataclass(frozen=True)
class SqlExpressions:
    """`windows` are those that the query's WINDOW clause names."""

    query: Callable[[exp.Expr], Frame]
    parameters: Mapping[str, tree.Node]
    windows: Mapping[str, exp.Window] = field(default_factory=dict)

    def read_all(self, nodes: Iterable[exp.Expr | None]) -> tuple[tree.Node, ...]:
        return tuple(self.read(node) for node in nodes if node is not None)

    def read(self, node: exp.Expr) -> tree.Node:
        if (value := self._literal(node)) is not None:
            return value
        if isinstance(node, exp.Not) and isinstance(node.this, exp.Is) and isinstance(node.this.expression, exp.Null):
            return tree.call("isnotnull", self.read(node.this.this))
        if _is_chain(node):
            return self._chain(_links(node))
        if type(node) in _CALLS:
            name, arguments = _CALLS[type(node)]
            return tree.Call(name, self.read_all(node.args.get(argument) for argument in arguments))
        result = self._reference(node) or self._predicate(node) or self._call(node)
        if result is None:
            raise UnsupportedError(f"the expression {spelled(node)}")
        return result

    def sort_keys(self, order: exp.Expr | None) -> tuple[tree.SortKey, ...]:
        return tuple(
            tree.SortKey(self.read(key.this), bool(key.args.get("desc")), bool(key.args.get("nulls_first")))
            for key in (order.expressions if order else ())
        )

    def _chain(self, links: list[exp.Expr]) -> tree.Node:
        """Operands and operators in turn."""
        if len(links) == 1:
            return self.read(links[0])
        at = max(range(1, len(links), 2), key=lambda at: (_LOOSENESS[type(links[at])], at))
        return tree.call(_CALLS[type(links[at])][0], self._chain(links[:at]), self._chain(links[at + 1 :]))

    def _literal(self, node: exp.Expr) -> tree.Node | None:
        match node:
            case exp.Literal():
                return constant(node.this) if node.is_string else tree.Constant(literals.number(node.this))
            case exp.Neg(this=exp.Literal(is_string=False) as number):
                return tree.Constant(literals.number(f"-{number.this}"))
            case exp.RawString() | exp.Boolean():
                return constant(node.this)
            case exp.HexString():
                return constant(bytes.fromhex(node.this))
            case exp.Null():
                return constant(None)
            case exp.Concat() if all(part.is_string for part in node.expressions):
                return constant("".join(part.this for part in node.expressions))
            case exp.Interval():
                return tree.Constant(literals.interval(node))
            case exp.Placeholder():
                if node.name not in self.parameters:
                    raise AnalysisError(f"the parameter {node.name} has no value")
                return self.parameters[node.name]
        return None

    def _reference(self, node: exp.Expr) -> tree.Node | None:
        match node:
            case exp.Paren():
                return self.read(node.this)
            case exp.Identifier():
                return tree.Name((node.name,))
            case exp.Star():
                refuse_other_parts(node, "except_")
                return tree.Star(excluded=tuple(tree.Name(name_parts(one)) for one in node.args.get("except_") or ()))
            case exp.Column(this=exp.Star() as star):
                return replace(self.read(star), target=name_parts(node)[:-1])  # type: ignore[call-arg]
            case exp.Column():
                return tree.Name(name_parts(node))
            case exp.Dot(expression=exp.Identifier() as part):
                whole = self.read(node.this)
                if isinstance(whole, tree.Name):
                    return tree.Name((*whole.parts, part.name))
                return tree.Extract(whole, constant(part.name))
            case exp.Bracket(expressions=[key]):
                return tree.Extract(self.read(node.this), self.read(key))
            case exp.Alias() if isinstance(node.args["alias"], exp.Identifier):
                return tree.Alias(self.read(node.this), (node.alias,))
            case exp.Aliases():
                return tree.Alias(self.read(node.this), tuple(name.name for name in node.expressions))
            case exp.Kwarg():
                return tree.Keyword(node.this.name, self.read(node.expression))
            case exp.Lambda():
                return tree.Function(tuple(name.name for name in node.expressions), self.read(node.this))
            case exp.Subquery() | exp.Select():
                return tree.Subquery("scalar", lambda: self.query(node))
        return None

    def _predicate(self, node: exp.Expr) -> tree.Node | None:
        match node:
            case exp.Is(expression=exp.Null()):
                return tree.call("isnotnull" if node.args.get("negate") else "isnull", self.read(node.this))
            case exp.Is(expression=exp.Boolean()):
                test = tree.Call("<=>", self.read_all([node.this, node.expression]))
                return tree.call("not", test) if node.args.get("negate") else test
            case exp.NullSafeNEQ():
                return tree.call("not", tree.Call("<=>", self.read_all([node.this, node.expression])))
            case exp.In() if query := node.args.get("query"):
                values = node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this]
                return tree.Subquery("in", lambda: self.query(query), self.read_all(values))
            case exp.In():
                refuse_other_parts(node, "this", "expressions")
                return tree.Call("in", self.read_all([node.this, *node.expressions]))
            case exp.Exists():
                return tree.Subquery("exists", lambda: self.query(node.this))
            case exp.Like() | exp.ILike():
                return self._like(node, ())
            case exp.Escape(this=exp.Like() | exp.ILike() as like):
                return self._like(like, (self.read(node.expression),))
        return None

    def _like(self, node: exp.Expr, escape: tuple[tree.Node, ...]) -> tree.Node:
        right, patterns = node.expression, [node.expression]
        is_all = isinstance(right, exp.All) or (isinstance(right, exp.Anonymous) and right.name.lower() == "all")
        if is_all or isinstance(right, exp.Any):
            patterns = right.expressions or right.this.expressions or [right.this]
        tests = [tree.Call(node.key, (*self.read_all([node.this, pattern]), *escape)) for pattern in patterns]
        if node.args.get("negate"):
            tests = [tree.call("not", test) for test in tests]
        return reduce(lambda a, b: tree.call("and" if is_all else "or", a, b), tests)

    def _call(self, node: exp.Expr) -> tree.Node | None:
        match node:
            case exp.Anonymous():
                return self._function(node.name.lower(), node.expressions)
            case exp.Any(this=exp.Paren() as argument):
                return tree.call("any", self.read(argument))
            case exp.Cast():
                return self._cast(node)
            case exp.Case():
                return self._case(node)
            case exp.Tuple():
                return tree.Call("struct", self.read_all(node.expressions))
            case exp.Extract():
                return tree.call("extract", constant(node.this.name), self.read(node.expression))
            case exp.Trim():
                name = _TRIMS.get(node.text("position").upper(), "trim")
                return tree.Call(name, self.read_all([node.args.get("expression"), node.this]))
            case exp.Window():
                return self._window(node)
            case exp.Filter() | exp.IgnoreNulls() | exp.RespectNulls() | exp.WithinGroup():
                return self._modified(node)
        return None

    def _function(self, name: str, arguments: list[exp.Expr]) -> tree.Node:
        match arguments:
            case [exp.Distinct() as distinct, *rest]:
                return tree.Call(name, self.read_all([*distinct.expressions, *rest]), is_distinct=True)
            case [exp.IgnoreNulls() | exp.RespectNulls() as first, *rest]:
                return tree.Call(
                    name, self.read_all([first.this, *rest]), ignores_nulls=isinstance(first, exp.IgnoreNulls)
                )
            case [exp.Column() | exp.Var() as unit, _, _] if name in _UNIT_FUNCTIONS:
                return tree.call(_UNIT_FUNCTIONS[name], constant(unit.name.upper()), *self.read_all(arguments[1:]))
            case [value] if name in _CAST_FUNCTIONS:
                return tree.Cast(self.read(value), t.parse_type(name))
        return tree.Call(name, self.read_all(arguments))

    def _cast(self, node: exp.Cast) -> tree.Node:
        refuse_other_parts(node, "this", "to", "safe", "requires_string")
        value, kind = self.read(node.this), literals.data_type(node.to)
        if node.meta.get("is_literal") and isinstance(value, tree.Constant):
            label = f"{kind.simpleString().upper()} '{value.value.label}'" if node.this.is_string else value.value.label
            is_time = kind in (t.DATE, t.TIMESTAMP, t.TIMESTAMP_NTZ)
            return tree.Constant(cast(value.value, kind).labelled(label if is_time else value.value.label))
        return tree.Cast(value, kind, isinstance(node, exp.TryCast))

    def _case(self, node: exp.Case) -> tree.Node:
        parts: list[tree.Node] = []
        for branch in node.args["ifs"]:
            test = tree.Call("=", self.read_all([node.this, branch.this])) if node.this else self.read(branch.this)
            parts += [test, self.read(branch.args["true"])]
        return tree.call("when", *parts, *self.read_all([node.args.get("default")]))

    def _modified(self, node: exp.Expr) -> tree.Node | None:
        if not isinstance(call := self.read(node.this), tree.Call):
            return None
        match node:
            case exp.Filter():
                return replace(call, filter=self.read(node.expression.this))
            case exp.WithinGroup():
                return replace(call, order=self.sort_keys(node.expression))
        return replace(call, ignores_nulls=isinstance(node, exp.IgnoreNulls))

    def _window(self, node: exp.Window) -> tree.Node:
        call, parts = self.read(node.this), dict(node.args)
        while name := parts.pop("alias", None):
            if name.name.lower() not in self.windows:
                raise AnalysisError(f"there is no window {name.name}")
            parts = self.windows[name.name.lower()].args | {key: value for key, value in parts.items() if value}
        over = tree.Over(call, self.read_all(parts.get("partition_by") or ()), self.sort_keys(parts.get("order")))
        if not (frame := parts.get("spec")):
            return over
        refuse_other_parts(frame, "kind", "start", "start_side", "end", "end_side")
        bounds = self._bound(frame, "start"), self._bound(frame, "end")
        return replace(over, unit="ROWS" if frame.text("kind").upper() == "ROWS" else "RANGE", bounds=bounds)

    def _bound(self, frame: exp.Expr, end: str) -> tree.Bound:
        distance = frame.args.get(end)
        if distance is None or not frame.args.get(f"{end}_side"):
            return tree.Bound("CURRENT ROW")
        is_before = frame.text(f"{end}_side").upper() == "PRECEDING"
        side: Literal["PRECEDING", "FOLLOWING"] = "PRECEDING" if is_before else "FOLLOWING"
        return tree.Bound(side, None if isinstance(distance, str) else self.read(distance))
