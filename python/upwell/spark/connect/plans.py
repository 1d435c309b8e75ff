"""The client's plans as frames."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow
from pyspark.sql.connect import proto
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from upwell.spark import datatypes as t
from upwell.spark import tree
from upwell.spark.connect.expressions import ExpressionReader, literal_of, type_of
from upwell.spark.connect.locations import location_of
from upwell.spark.context import Context, View, adopted
from upwell.spark.errors import UnsupportedError, located_at
from upwell.spark.frame import Frame
from upwell.spark.quoting import split_name
from upwell.spark.relations import joins, missing, pivots, rowwise, sets, sources, streams
from upwell.spark.relations.grouping import Grouping, cube_sets, rollup_sets
from upwell.spark.relations.selection import Selection, project, select
from upwell.spark.resolver import Scope, has_aggregate

_JOINS: dict[int, str] = {
    proto.Join.JOIN_TYPE_INNER: "inner",
    proto.Join.JOIN_TYPE_CROSS: "cross",
    proto.Join.JOIN_TYPE_LEFT_OUTER: "left",
    proto.Join.JOIN_TYPE_RIGHT_OUTER: "right",
    proto.Join.JOIN_TYPE_FULL_OUTER: "full",
    proto.Join.JOIN_TYPE_LEFT_SEMI: "semi",
    proto.Join.JOIN_TYPE_LEFT_ANTI: "anti",
}
_SET_OPERATORS: dict[int, str] = {
    proto.SetOperation.SET_OP_TYPE_UNION: "UNION",
    proto.SetOperation.SET_OP_TYPE_INTERSECT: "INTERSECT",
    proto.SetOperation.SET_OP_TYPE_EXCEPT: "EXCEPT",
}
_WITHOUT_EFFECT = ("hint", "repartition", "repartition_by_expression")
_METHODS = {"map_partitions": "mapInPandas", "group_map": "applyInPandas", "collect_metrics": "observe"}


class PlanReader:
    """`known` has the relations that the session has given out by id."""

    def __init__(self, context: Context, known: Mapping[str, View]) -> None:
        self._context = context
        self._known = known
        self._references: dict[int, proto.Relation] = {}
        self.expressions = ExpressionReader(context, lambda plan: self.read(self._references[plan]))

    def read(self, relation: proto.Relation) -> Frame:
        which = relation.WhichOneof("rel_type") or "unknown"
        with located_at(location_of(relation)):
            frame = self._read(which, getattr(relation, which))
        plan = relation.common.plan_id
        places = {id(column): at for at, column in enumerate(frame.outputs)}
        return frame.with_columns(replace(c, lineage={**c.lineage, plan: places.get(id(c))}) for c in frame.columns)

    def _read(self, which: str, part: Any) -> Frame:
        context, expressions = self._context, self.expressions
        match which:
            case "read":
                return self._source(part)
            case "cached_remote_relation":
                return adopted(self._known[part.relation_id](context))
            case "local_relation":
                return _local_rows(part)
            case "range":
                return sources.number_range(part.start, part.end, part.step)
            case "unresolved_table_valued_function":
                return project(
                    context, sources.one_row(), [tree.Call(part.function_name, expressions.read_all(part.arguments))]
                )
            case "with_relations":
                self._references |= {reference.common.plan_id: reference for reference in part.references}
                return self.read(part.root)
            case "join":
                left, right = self.read(part.left), self.read(part.right)
                return joins.join(
                    context, left, right, _JOINS[part.join_type], self._condition(part), part.using_columns
                )
            case "lateral_join":
                left, kind = self.read(part.left), _JOINS[part.join_type]
                return joins.lateral_join(context, left, lambda: self.read(part.right), kind, self._condition(part))
            case "set_op":
                return self._set_operation(part)
            case "filter" | "sort" if part.input.HasField("aggregate"):
                return self._after_aggregate(which, part)
        if "input" not in part.DESCRIPTOR.fields_by_name:
            raise UnsupportedError(f"the operator {which}")
        return self._over(self.read(part.input) if part.HasField("input") else sources.one_row(), which, part)

    def _over(self, frame: Frame, which: str, part: Any) -> Frame:
        context, expressions = self._context, self.expressions
        match which:
            case "project":
                return project(context, frame, expressions.read_all(part.expressions))
            case "filter":
                return rowwise.where(context, frame, expressions.read(part.condition))
            case "with_columns":
                return rowwise.with_columns(context, frame, [expressions.alias(alias) for alias in part.aliases])
            case "with_columns_renamed":
                return rowwise.renamed(context, frame, [(pair.col_name, pair.new_col_name) for pair in part.renames])
            case "drop":
                return rowwise.drop(context, frame, part.column_names, expressions.read_all(part.columns))
            case "to_df":
                return rowwise.with_names(frame, part.column_names)
            case "to_schema" if isinstance(schema := type_of(part.schema), StructType):
                return rowwise.to_schema(context, frame, schema)
            case "subquery_alias":
                return rowwise.aliased(frame, (*part.qualifier, part.alias))
            case "sort":
                return rowwise.sort(context, frame, expressions.sort_keys(part.order))
            case "limit":
                return rowwise.limit(context, frame, part.limit)
            case "offset":
                return rowwise.limit(context, frame, None, part.offset)
            case "deduplicate":
                return rowwise.distinct(context, frame, part.column_names, within_watermark=part.within_watermark)
            case "aggregate":
                return self._aggregate(frame, part)
            case "unpivot":
                values = expressions.read_all(part.values.values) if part.HasField("values") else None
                ids = expressions.read_all(part.ids)
                return pivots.unpivot(context, frame, ids, values, part.variable_column_name, part.value_column_name)
            case "fill_na":
                return missing.fill(context, frame, part.cols, [literal_of(value) for value in part.values])
            case "drop_na":
                least = part.min_non_nulls if part.HasField("min_non_nulls") else None
                return missing.drop_rows(context, frame, part.cols, least)
            case "replace":
                pairs = [(literal_of(pair.old_value), literal_of(pair.new_value)) for pair in part.replacements]
                return missing.replace_values(context, frame, part.cols, pairs)
            case "with_watermark":
                return streams.watermark(context, frame, part.event_time, part.delay_threshold)
        if which not in _WITHOUT_EFFECT:
            raise UnsupportedError(f"the operator {_METHODS.get(which, which)}")
        return frame

    def _condition(self, join: proto.Join | proto.LateralJoin) -> tree.Node | None:
        return self.expressions.read(join.join_condition) if join.HasField("join_condition") else None

    def _source(self, read: proto.Read) -> Frame:
        if read.HasField("named_table"):
            name = split_name(read.named_table.unparsed_identifier)
            options = dict(sorted(read.named_table.options.items()))
            return self._context.table(name, options, is_streaming=read.is_streaming)
        source = read.data_source
        schema = t.parse_fields(source.schema) if source.schema else None
        options, paths = dict(sorted(source.options.items())), list(source.paths)
        host = self._context.host
        return adopted(
            host.data_source(source.format or "parquet", paths, options, schema, is_streaming=read.is_streaming)
        )

    def _set_operation(self, part: proto.SetOperation) -> Frame:
        is_union = part.set_op_type == part.SET_OP_TYPE_UNION
        inputs, first = [part.right_input], part.left_input
        # A chain of unions becomes one, which plans much faster.
        while is_union and first.HasField("set_op") and _flags(first.set_op) == _flags(part):
            inputs.append(first.set_op.right_input)
            first = first.set_op.left_input
        frames = [self.read(relation) for relation in (first, *reversed(inputs))]
        if part.by_name:
            frames = sets.aligned_by_name(self._context, frames, allows_missing=part.allow_missing_columns)
        return sets.combine(self._context, _SET_OPERATORS[part.set_op_type] + " ALL" * part.is_all, frames)

    def _after_aggregate(self, which: str, part: Any) -> Frame:
        """A filter or a sort just after an aggregate may have aggregates of its own."""
        having = self.expressions.read(part.condition) if which == "filter" else None
        order = self.expressions.sort_keys(part.order) if which == "sort" else ()
        groups = part.input.aggregate
        if groups.HasField("pivot") or not any(map(has_aggregate, [having] if having else order)):
            return self._over(self.read(part.input), which, part)
        return self._aggregate(self.read(groups.input), groups, having, order)

    def _aggregate(
        self, frame: Frame, part: proto.Aggregate, having: tree.Node | None = None, order: Sequence[tree.SortKey] = ()
    ) -> Frame:
        read_all = self.expressions.read_all
        keys = Scope(self._context, frame.columns).expanded(read_all(part.grouping_expressions))
        aggregates = read_all(part.aggregate_expressions)
        chosen: Sequence[Sequence[int]] | None = None
        match part.group_type:
            case part.GROUP_TYPE_PIVOT:
                values = [tree.Constant(literal_of(value)) for value in part.pivot.values]
                return pivots.pivot(
                    self._context, frame, keys, self.expressions.read(part.pivot.col), values, aggregates
                )
            case part.GROUP_TYPE_ROLLUP:
                chosen = rollup_sets(len(keys))
            case part.GROUP_TYPE_CUBE:
                chosen = cube_sets(len(keys))
            case part.GROUP_TYPE_GROUPING_SETS:
                chosen = [[keys.index(key) for key in read_all(one.grouping_set)] for one in part.grouping_sets]
        return select(
            self._context, frame, Selection([*keys, *aggregates], Grouping(keys, chosen), having, order=order)
        )


def _flags(part: proto.SetOperation) -> tuple[int, ...]:
    return part.set_op_type, part.is_all, part.by_name, part.allow_missing_columns


def _local_rows(part: proto.LocalRelation) -> Frame:
    table = pyarrow.ipc.open_stream(part.data).read_all() if part.data else pyarrow.table({})
    fields = t.parse_fields(part.schema or from_arrow_schema(table.schema, prefer_timestamp_ntz=True).json())
    columns = [
        [sources.constant(value, field.dataType) for value in column.to_pylist()]
        for column, field in zip(table.columns, fields, strict=False)
    ]
    return sources.values(list(zip(*columns, strict=True)), fields)
