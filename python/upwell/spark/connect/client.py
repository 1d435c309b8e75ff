"""Answers what PySpark's DataFrames would ask of a server. The methods are those of its `SparkConnectClient`."""

from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import pyarrow
import pyspark
from pyspark.sql.connect import proto
from pyspark.sql.pandas.types import _create_converter_to_pandas, to_arrow_type
from pyspark.sql.types import DataType, StructType
from pyspark.util import PythonEvalType

from upwell.spark import datatypes as t
from upwell.spark import tree
from upwell.spark.connect.display import shown
from upwell.spark.connect.expressions import udf_of
from upwell.spark.connect.locations import user_location
from upwell.spark.connect.plans import PlanReader
from upwell.spark.connect.settings import Settings
from upwell.spark.context import Context, View
from upwell.spark.errors import AnalysisError, UnsupportedError, located_at
from upwell.spark.frame import Frame
from upwell.spark.host import Host
from upwell.spark.local_times import session_zone
from upwell.spark.quoting import split_name
from upwell.spark.relations import rowwise
from upwell.spark.relations.selection import project
from upwell.spark.udfs import ZONE_SETTING


class Client:
    is_closed = False
    _session_id = "upwell"

    def __init__(self, host: Host, settings: Mapping[str, str]) -> None:
        self._host = host
        self._settings = Settings(settings)
        self._views: dict[str, View] = {}
        self._udfs: dict[str, tree.Udf] = {}
        self._known: dict[str, View] = {}

    def new_context(self) -> Context:
        session_zone.set(self._settings.values[ZONE_SETTING])
        return Context(self._host, self._views, self._udfs, self._settings.values)

    def reader(self, context: Context) -> PlanReader:
        return PlanReader(context, self._known)

    def frame(self, relation: proto.Relation) -> Frame:
        return self.reader(self.new_context()).read(relation)

    def relation_for(self, view: View) -> proto.Relation:
        """A plan that stands for this view, which keeps the temporary views as they are now."""
        key = str(len(self._known))
        self._known[key] = self._pinned(view)
        return proto.Relation(cached_remote_relation=proto.CachedRemoteRelation(relation_id=key))

    def schema(self, plan: proto.Plan) -> StructType:
        return self.frame(plan.root).schema

    def explain_string(self, plan: proto.Plan, mode: str = "") -> str:
        return self.frame(plan.root).sql

    def to_table(self, plan: proto.Plan, observations: object) -> tuple[pyarrow.Table, StructType | None, None]:
        root = plan.root
        match root.WhichOneof("rel_type"):
            case "show_string":
                return pyarrow.table({"show_string": [self._show(root.show_string)]}), None, None
            case "catalog":
                return pyarrow.table({"value": [self._ask_catalog(root.catalog)]}), None, None
        frame = self.frame(root.tail.input if root.HasField("tail") else root)
        table = self._rows(frame)
        return table[max(len(table) - root.tail.limit, 0) :] if root.HasField("tail") else table, frame.schema, None

    def to_table_as_iterator(self, plan: proto.Plan, observations: object) -> Iterator[Any]:
        table, schema, _ = self.to_table(plan, observations)
        return iter([schema, table])

    def to_pandas(self, plan: proto.Plan, observations: object) -> tuple[Any, None]:
        import pandas

        table, schema, _ = self.to_table(plan, observations)
        zone = self._settings.values[ZONE_SETTING]
        columns = [
            _create_converter_to_pandas(field.dataType, True, timezone=zone, struct_in_pandas="dict")(
                column.to_pandas(date_as_object=True, coerce_temporal_nanoseconds=True)
            ).rename(field.name)
            for column, field in zip(table.columns, schema or [], strict=True)
        ]
        return pandas.concat(columns, axis="columns"), None

    def execute_command(self, command: proto.Command, observations: object = None) -> tuple[None, dict[str, Any], None]:
        with located_at(user_location()):
            match which := command.WhichOneof("command_type"):
                case "sql_command":
                    return None, {"sql_command_result": self._sql(command.sql_command.input)}, None
                case "create_dataframe_view":
                    view = command.create_dataframe_view
                    name = "global_temp." * view.is_global + ".".join(split_name(view.name))
                    self._define_view(
                        name, lambda context: self.reader(context).read(view.input), replaces=view.replace
                    )
                case "register_function":
                    udf = udf_of(command.register_function)
                    self._udfs[udf.name.lower()] = udf
                case _:
                    raise UnsupportedError(f"the command {which}")
        return None, {}, None

    def register_udf(
        self,
        function: Any,
        return_type: DataType | str,
        name: str,
        eval_type: int = PythonEvalType.SQL_BATCHED_UDF,
        deterministic: bool = True,
    ) -> str:
        kind = t.parse_type(return_type) if isinstance(return_type, str) else t.normalized(return_type)
        self._udfs[name.lower()] = tree.Udf(name, function, kind, eval_type, deterministic)
        return name

    def config(self, operation: proto.ConfigRequest.Operation) -> SimpleNamespace:
        return SimpleNamespace(pairs=self._settings.answer(operation), warnings=[])

    def get_configs(self, *keys: str) -> tuple[str | None, ...]:
        return tuple(self._settings.values.get(key) for key in keys)

    def get_config_dict(self, *keys: str) -> dict[str, str | None]:
        return dict(zip(keys, self.get_configs(*keys), strict=True))

    def close(self) -> None:
        """The host owns the connection."""

    def _analyze(self, method: str, **arguments: Any) -> SimpleNamespace:
        match method:
            case "ddl_parse":
                return SimpleNamespace(parsed=t.parse_type(arguments["ddl_string"]))
            case "is_streaming":
                return SimpleNamespace(is_streaming=self.frame(arguments["plan"].root).is_streaming)
            case "tree_string":
                return SimpleNamespace(tree_string=self.schema(arguments["plan"]).treeString())
            case "spark_version":
                return SimpleNamespace(spark_version=pyspark.__version__)
            case "persist" | "unpersist":
                return SimpleNamespace()
        raise UnsupportedError(f"the request {method}", user_location())

    def _set_relation_in_plan(self, plan: proto.Plan, relation: proto.Relation) -> None:
        plan.root.CopyFrom(relation)

    def _pinned(self, view: View) -> View:
        views, location = dict(self._views), user_location()

        def translate(context: Context) -> Frame:
            with located_at(location):
                return view(context.with_views(views))

        return translate

    def _define_view(self, name: str, view: View, *, replaces: bool) -> None:
        if name.lower() in self._views and not replaces:
            raise AnalysisError(f"the temporary view {name} exists already")
        self._views[name.lower()] = self._pinned(view)

    def _sql(self, relation: proto.Relation) -> proto.Relation:
        from upwell.spark.sql.parsing import parse_query
        from upwell.spark.sql.queries import read_query

        references = relation.with_relations.references
        sql = relation.with_relations.root.sql if references else relation.sql

        def translate(context: Context) -> Frame:
            reader = self.reader(context)
            views = {one.subquery_alias.alias.lower(): _constant_view(reader.read(one)) for one in references}
            parameters = {name: reader.expressions.read(value) for name, value in sql.named_arguments.items()}
            parameters |= {str(at): node for at, node in enumerate(reader.expressions.read_all(sql.pos_arguments))}
            return read_query(context.with_views({**context.views, **views}), sql.query, parameters)

        parse_query(sql.query)
        return self.relation_for(translate)

    def _rows(self, frame: Frame) -> pyarrow.Table:
        if frame.is_streaming:
            raise AnalysisError("the rows of a stream cannot be collected", user_location())
        table = self._host.run(frame.sql)
        if not frame.outputs:
            return table.select([])
        columns = [
            pyarrow.nulls(len(table)) if field.dataType == t.NULL else _as_type(column, field.dataType)
            for column, field in zip(table.columns, frame.fields, strict=False)
        ]
        return pyarrow.table(columns, names=frame.schema.names)

    def _show(self, request: proto.ShowString) -> str:
        context = self.new_context()
        frame = rowwise.limit(context, self.reader(context).read(request.input), request.num_rows + 1)
        texts = project(context, frame, [tree.Cast(tree.Position(at), t.STRING) for at in range(len(frame.outputs))])
        rows = list(zip(*(column.to_pylist() for column in self._rows(texts).columns), strict=True))
        return shown(frame.schema.names, rows, request.num_rows, request.truncate, is_vertical=request.vertical)

    def _ask_catalog(self, request: proto.Catalog) -> bool:
        match which := request.WhichOneof("cat_type"):
            case "drop_temp_view":
                return self._views.pop(request.drop_temp_view.view_name.lower(), None) is not None
            case "table_exists":
                schema = [request.table_exists.db_name] if request.table_exists.db_name else []
                try:
                    self.new_context().table(
                        (*schema, *split_name(request.table_exists.table_name)), {}, is_streaming=False
                    )
                except UnsupportedError:
                    raise
                except AnalysisError:
                    return False
                return True
        raise UnsupportedError(f"the catalog's {which}", user_location())


def _constant_view(frame: Frame) -> View:
    return lambda _: frame


def _as_type(column: pyarrow.ChunkedArray, kind: DataType) -> pyarrow.ChunkedArray:
    if isinstance(kind, t.INTERVALS):
        if not isinstance(kind, type(t.DAY_TIME)):
            raise UnsupportedError("collecting an interval of months", user_location())
        spans = [span and span.days * 86_400 * 10**6 + span.nanoseconds // 1000 for span in column.to_pylist()]
        return pyarrow.array(spans, pyarrow.duration("us"))
    return column if "void" in kind.simpleString() else column.cast(to_arrow_type(kind))
