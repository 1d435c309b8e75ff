"""What follows FROM."""

from dataclasses import replace

from sqlglot import exp

from upwell.spark import datatypes as t
from upwell.spark import tree
from upwell.spark.context import Context, adopted
from upwell.spark.errors import UnsupportedError
from upwell.spark.frame import Frame, Visibility
from upwell.spark.relations import joins, pivots, rowwise, sources, streams
from upwell.spark.relations.selection import is_generator, project
from upwell.spark.resolver import Scope
from upwell.spark.sql.expressions import SqlExpressions, name_parts
from upwell.spark.sql.literals import interval_text
from upwell.spark.sql.parsing import refuse_other_parts, spelled
from upwell.spark.typed import Typed

_SOURCE_FUNCTIONS = {"read_files": "cloudFiles", "cloud_files": "cloudFiles", "read_kafka": "kafka"}
_FILE_FORMATS = ("csv", "json", "parquet", "delta", "text")


class Tables:
    def __init__(self, context: Context, expressions: SqlExpressions) -> None:
        self._context = context
        self._expressions = expressions

    def read_from(self, select: exp.Select) -> Frame:
        frame = self._item(select.args["from_"].this) if select.args.get("from_") else sources.one_row()
        return self._extended(frame, select)

    def constant(self, node: exp.Expr) -> Typed:
        return Scope(self._context, ()).resolve(self._expressions.read(node))

    def values(self, node: exp.Values) -> Frame:
        return sources.inline_table([[self.constant(value) for value in row.expressions] for row in node.expressions])

    def _extended(self, frame: Frame, owner: exp.Expr) -> Frame:
        pending = list(owner.args.get("laterals") or ())
        for join in owner.args.get("joins") or ():
            while pending and _start(pending[0]) < _start(join):
                frame = self._lateral_view(frame, pending.pop(0))
            frame = self._join(frame, join)
        for lateral in pending:
            frame = self._lateral_view(frame, lateral)
        return frame

    def _item(self, node: exp.Expr) -> Frame:
        frame = self._named(self._source(node), node)
        if watermark := node.meta.get("watermark"):
            frame = streams.watermark(self._context, frame, spelled(watermark[0]), interval_text(watermark[1]))
        for pivot in node.args.get("pivots") or ():
            frame = self._named(self._pivot(frame, pivot), pivot)
        return self._extended(frame, node)

    def _source(self, node: exp.Expr) -> Frame:
        is_streaming = bool(node.meta.get("is_stream"))
        match node:
            case exp.Values():
                return self.values(node)
            case exp.Subquery(this=exp.Table() | exp.Values() as inner):
                return self._item(inner)
            case exp.Subquery() | exp.Lateral(this=exp.Subquery()):
                refuse_other_parts(node, "this", "alias", "pivots", "joins", "laterals")
                frame = self._expressions.query(node.this)
                return rowwise.aliased(frame.with_columns(frame.outputs), ())
            case exp.Table(this=exp.Anonymous() as call) | exp.Lateral(this=exp.Anonymous() as call):
                return self._function(call, is_streaming=is_streaming)
            case exp.Table(this=exp.Identifier()):
                refuse_other_parts(node, "this", "db", "catalog", "alias", "pivots", "joins", "laterals")
                name = name_parts(node)
                if len(name) == 2 and name[0].lower() in _FILE_FORMATS and "/" in name[1]:
                    host = self._context.host
                    return adopted(host.data_source(name[0].lower(), [name[1]], {}, None, is_streaming=is_streaming))
                return self._context.table(name, {}, is_streaming=is_streaming)
        raise UnsupportedError(f"reading from {spelled(node)}")

    def _function(self, call: exp.Anonymous, *, is_streaming: bool) -> Frame:
        name = call.name.lower()
        if name == "range" and 1 <= len(call.expressions) <= 4:
            bounds = [self.constant(node).constant(int, "an argument of range") for node in call.expressions]
            return sources.number_range(*([0, bounds[0], 1] if len(bounds) == 1 else [*bounds, 1][:3]))
        if name in _SOURCE_FUNCTIONS:
            return self._data_source(call, is_streaming=is_streaming or name == "cloud_files")
        if not is_generator(node := self._expressions.read(call)):
            raise UnsupportedError(f"the table function {name}")
        frame = project(self._context, sources.one_row(), [node])
        return frame.with_columns(frame.outputs)

    def _data_source(self, call: exp.Anonymous, *, is_streaming: bool) -> Frame:
        def text(value: Typed) -> str:
            value.constant(object, f"an argument of {call.name}")
            return value.label

        named = [node for node in call.expressions if isinstance(node, exp.Kwarg)]
        positional = [self.constant(node) for node in call.expressions if not isinstance(node, exp.Kwarg)]
        options = {node.this.name: text(self.constant(node.expression)) for node in named}
        if len(positional) > 1:
            options["format"] = text(positional[1])
        if len(positional) > 2:
            pairs = [text(item) for item in positional[2].items or ()]
            options |= dict(zip(pairs[::2], pairs[1::2], strict=True))
        if call.name.lower() == "read_files":
            if "format" not in map(str.lower, options):
                raise UnsupportedError("read_files without a format")
            # Unlike Auto Loader, it infers types unless told not to. A later option wins.
            options = {"cloudFiles.inferColumnTypes": "true"} | options
        schema = t.parse_fields(options.pop("schema")) if "schema" in options else None
        name, paths = _SOURCE_FUNCTIONS[call.name.lower()], [text(path) for path in positional[:1]]
        return adopted(self._context.host.data_source(name, paths, options, schema, is_streaming=is_streaming))

    def _named(self, frame: Frame, node: exp.Expr) -> Frame:
        alias = node.args.get("alias")
        if alias and alias.columns:
            frame = rowwise.with_names(frame, [column.name for column in alias.columns])
        return rowwise.aliased(frame, (alias.name,)) if alias and alias.name else frame

    def _join(self, left: Frame, join: exp.Join) -> Frame:
        refuse_other_parts(join, "this", "on", "using", "side", "kind", "method", "pivots")
        kind = join.kind.lower() if join.kind in ("SEMI", "ANTI", "CROSS") else join.side.lower() or "inner"
        test = self._expressions.read(join.args["on"]) if join.args.get("on") else None
        if isinstance(join.this, exp.Lateral):
            if join.this.args.get("view"):
                return self._lateral_view(left, join.this)
            return joins.lateral_join(self._context, left, lambda: self._item(join.this), kind, test)
        right, using = self._item(join.this), [name.name for name in join.args.get("using") or ()]
        if join.method == "NATURAL":
            using = [a.name for a in left.outputs if any(a.name.lower() == b.name.lower() for b in right.outputs)]
        elif join.method:
            raise UnsupportedError(f"{join.method} JOIN")
        frame = joins.join(self._context, left, right, kind, test, using)
        for pivot in join.args.get("pivots") or ():
            frame = self._pivot(frame, pivot)
        return frame

    def _lateral_view(self, frame: Frame, lateral: exp.Lateral) -> Frame:
        call, alias = self._expressions.read(lateral.this), lateral.args.get("alias")
        if not isinstance(call, tree.Call) or not is_generator(call):
            raise UnsupportedError(f"LATERAL VIEW of {spelled(lateral.this)}")
        if lateral.args.get("outer"):
            call = replace(call, name=call.name.removesuffix("_outer") + "_outer")
        item = tree.Alias(call, tuple(column.name for column in alias.columns)) if alias and alias.columns else call
        result = project(self._context, frame, [tree.Star(), item]).without(Visibility.DROPPED)
        made = range(len(frame.outputs), len(result.outputs))
        qualifier = (alias.name,) if alias else ()
        return result.with_columns(
            replace(c, qualifier=qualifier) if at in made else c for at, c in enumerate(result.columns)
        )

    def _pivot(self, frame: Frame, pivot: exp.Pivot) -> Frame:
        [field], context = pivot.args["fields"], self._context
        if any(isinstance(node, exp.Tuple) for node in (field.this, *field.expressions, *pivot.expressions)):
            raise UnsupportedError("a PIVOT or UNPIVOT of several columns at once")
        listed = [
            tree.Alias(self._expressions.read(one.this), (one.args["alias"].name,))
            if isinstance(one, exp.PivotAlias)
            else self._expressions.read(one)
            for one in field.expressions
        ]
        if not pivot.args.get("unpivot"):
            column, aggregates = self._expressions.read(field.this), self._expressions.read_all(pivot.expressions)
            keys = pivots.other_columns(context, frame, [column, *aggregates])
            return pivots.pivot(context, frame, keys, column, listed, aggregates)
        value_name, ids = pivot.expressions[0].name, pivots.other_columns(context, frame, listed)
        frame = pivots.unpivot(context, frame, ids, listed, field.this.name, value_name)
        if pivot.args.get("include_nulls"):
            return frame
        return rowwise.where(context, frame, tree.call("isnotnull", tree.Position(len(ids) + 1)))


def _start(node: exp.Expr) -> int:
    """Where it is in the text."""
    return min((name.meta.get("start", 0) for name in node.find_all(exp.Identifier)), default=0)
