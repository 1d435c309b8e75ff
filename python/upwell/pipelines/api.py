"""What a pipeline's files import as `dlt` or as `pyspark.pipelines`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

from upwell.pipelines.definitions import (
    Action,
    Changes,
    Dataset,
    Definitions,
    Expectation,
    Expression,
    Flow,
    Kind,
    Query,
)
from upwell.pipelines.errors import PipelineError, Place

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType

type Rules = Mapping[str, Expression]
type Decorator = Callable[[Query], Decorated]

_UNSUPPORTED = (
    "create_sink",
    "foreach_batch_sink",
    "on_event_hook",
    "apply_changes_from_snapshot",
    "create_auto_cdc_from_snapshot_flow",
)


@dataclass(frozen=True)
class Decorated:
    """A query function with the expectations put on it, so that those may stand above or below the dataset."""

    query: Query
    expectations: list[Expectation]
    is_declared: bool = False

    @property
    def __name__(self) -> str:
        return self.query.__name__

    def __call__(self, *arguments: Any, **named: Any) -> DataFrame:
        return self.query(*arguments, **named)


class Api:
    def __init__(self, definitions: Definitions, spark: SparkSession) -> None:
        self._definitions = definitions
        self._spark = spark

    def module(self, name: str) -> ModuleType:
        members: dict[str, object] = {
            "table": partial(self._decorate, Kind.TABLE),
            "materialized_view": partial(self._decorate, Kind.MATERIALIZED_VIEW),
            "view": partial(self._decorate, Kind.VIEW),
            "temporary_view": partial(self._decorate, Kind.VIEW),
            "create_streaming_table": self.create_streaming_table,
            "append_flow": self.append_flow,
            "create_auto_cdc_flow": self.create_auto_cdc_flow,
            "apply_changes": self.create_auto_cdc_flow,
            "read": self.read,
            "read_stream": self.read_stream,
        }
        for old, new in _FORMER_NAMES.items():
            members[old] = members[new]
        for suffix, action in (("", Action.WARN), ("_or_drop", Action.DROP), ("_or_fail", Action.FAIL)):
            members[f"expect{suffix}"] = partial(_expect, action)
            members[f"expect_all{suffix}"] = partial(_expect_all, action)
        for unsupported in _UNSUPPORTED:
            members[unsupported] = partial(_refuse, unsupported)
        module = ModuleType(name, __doc__)
        vars(module).update(members)
        return module

    def read(self, name: str) -> DataFrame:
        return self._spark.read.table(name)

    def read_stream(self, name: str) -> DataFrame:
        return self._spark.readStream.table(name)

    def create_streaming_table(
        self,
        name: str,
        *,
        expect_all: Rules | None = None,
        expect_all_or_drop: Rules | None = None,
        expect_all_or_fail: Rules | None = None,
        spark_conf: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        if spark_conf:
            raise PipelineError("give spark_conf to the flows of a streaming table")
        dataset = self._add_dataset(name, Kind.STREAMING_TABLE, _caller(), **options)
        for action, rules in zip(Action, (expect_all, expect_all_or_drop, expect_all_or_fail), strict=True):
            dataset.expectations += _expectations(action, rules or {})

    def append_flow(
        self,
        *,
        target: str,
        name: str | None = None,
        once: bool = False,
        spark_conf: Mapping[str, str] | None = None,
        comment: str | None = None,
    ) -> Callable[[Query], Query]:
        place = _caller()

        def declare(query: Query) -> Query:
            if isinstance(query, Decorated):
                raise PipelineError("a flow takes no expectations; give them to create_streaming_table", place)
            table = self._definitions.name(target)
            self._definitions.add_flow(Flow(name or query.__name__, table, query, place, spark_conf or {}, once))
            return query

        return declare

    def create_auto_cdc_flow(
        self,
        target: str,
        source: str,
        keys: Sequence[Expression],
        sequence_by: Expression,
        *,
        ignore_null_updates: bool = False,
        apply_as_deletes: Expression | None = None,
        apply_as_truncates: Expression | None = None,
        column_list: Sequence[Expression] | None = None,
        except_column_list: Sequence[Expression] | None = None,
        stored_as_scd_type: str | int = 1,
        track_history_column_list: Sequence[Expression] | None = None,
        track_history_except_column_list: Sequence[Expression] | None = None,
        name: str | None = None,
        flow_name: str | None = None,
        once: bool = False,
    ) -> None:
        if str(stored_as_scd_type) not in ("1", "2"):
            raise PipelineError(f"stored_as_scd_type is 1 or 2, not {stored_as_scd_type!r}")
        changes = Changes(
            keys=_listed("keys", keys) or (),
            sequence_by=sequence_by,
            history=str(stored_as_scd_type) == "2",
            ignore_null_updates=ignore_null_updates,
            deletes=apply_as_deletes,
            truncates=apply_as_truncates,
            columns=_listed("column_list", column_list),
            except_columns=_listed("except_column_list", except_column_list) or (),
            tracked=_listed("track_history_column_list", track_history_column_list),
            except_tracked=_listed("track_history_except_column_list", track_history_except_column_list) or (),
        )
        table = self._definitions.name(target)
        query = partial(self.read if once else self.read_stream, source)
        self._definitions.add_flow(Flow(name or flow_name or table.table, table, query, _caller(), {}, once, changes))

    def _decorate(
        self,
        kind: Kind,
        query_function: Query | str | None = None,
        *,
        name: str | None = None,
        spark_conf: Mapping[str, str] | None = None,
        **options: Any,
    ) -> Decorated | Decorator:
        place = _caller()
        if isinstance(query_function, str):
            query_function, name = None, query_function

        def declare(query: Query) -> Decorated:
            if not callable(query):
                raise PipelineError(f"a {kind} is declared on a function, not on {type(query).__name__}", place)
            dataset = self._add_dataset(name or query.__name__, kind, place, **options)
            if isinstance(query, Decorated):
                dataset.expectations += query.expectations
            dataset.flows.append(Flow(dataset.name.table, dataset.name, query, place, spark_conf or {}))
            return Decorated(query, dataset.expectations, is_declared=True)

        return declare if query_function is None else declare(query_function)

    def _add_dataset(
        self,
        name: str,
        kind: Kind,
        place: Place,
        *,
        comment: str | None = None,
        table_properties: Mapping[str, str] | None = None,
        partition_cols: Sequence[str] | None = None,
        cluster_by: Sequence[str] | None = None,
        schema: StructType | str | None = None,
        format: str | None = None,
        # These only hide a table from other users of Databricks, or leave its layout open.
        temporary: bool = False,
        private: bool = False,
        cluster_by_auto: bool = False,
        **others: object,
    ) -> Dataset:
        if others:
            raise PipelineError(f"the option {', '.join(others)} is not supported", place)
        if format not in (None, "delta"):
            raise PipelineError(f"a table's format is delta, not {format}", place)
        dataset = Dataset(
            self._definitions.name(name),
            kind,
            place,
            comment,
            {key: str(value) for key, value in (table_properties or {}).items()},
            _listed("partition_cols", partition_cols) or (),
            _listed("cluster_by", cluster_by) or (),
            schema,
        )
        self._definitions.add_dataset(dataset)
        return dataset


_FORMER_NAMES = {
    "create_table": "table",
    "create_view": "view",
    "readStream": "read_stream",
    "create_target_table": "create_streaming_table",
    "create_streaming_live_table": "create_streaming_table",
}


def _expect(action: Action, name: str, inv: Expression) -> Decorator:
    return _expect_all(action, {name: inv})


def _expect_all(action: Action, expectations: Rules) -> Decorator:
    added = _expectations(action, expectations)

    def decorate(query: Query) -> Decorated:
        if not isinstance(query, Decorated):
            return Decorated(query, added)
        if not query.is_declared:
            return Decorated(query.query, added + query.expectations)
        query.expectations[:0] = added
        return query

    return decorate


def _expectations(action: Action, rules: Rules) -> list[Expectation]:
    if not isinstance(rules, Mapping):
        raise PipelineError("expectations are a dict from names to conditions")
    return [Expectation(name, condition, action, _caller()) for name, condition in rules.items()]


def _listed[T](option: str, value: Sequence[T] | None) -> Sequence[T] | None:
    if value is not None and not isinstance(value, list | tuple):
        raise PipelineError(f"{option} is a list of columns, not a {type(value).__name__}")
    return value


def _refuse(function: str, *arguments: object, **named: object) -> None:
    raise PipelineError(f"{function} is not supported")


def _caller() -> Place:
    frame = sys._getframe()
    while frame.f_code.co_filename == __file__ and frame.f_back:
        frame = frame.f_back
    return Place(frame.f_code.co_filename, frame.f_lineno)
