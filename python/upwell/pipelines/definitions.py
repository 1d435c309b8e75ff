"""What a pipeline's files declare, before any query is looked at."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

from upwell.pipelines.errors import PipelineError, Place
from upwell.pipelines.names import Name
from upwell.spark import split_name

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame
    from pyspark.sql.types import StructType

type Query = Callable[[], DataFrame]
type Expression = str | Column


class Kind(StrEnum):
    TABLE = "table"  # One of the next two, as its query turns out.
    MATERIALIZED_VIEW = "materialized view"
    STREAMING_TABLE = "streaming table"
    VIEW = "view"


class Action(StrEnum):
    WARN = "warn"
    DROP = "drop"
    FAIL = "fail"


@dataclass(frozen=True)
class Expectation:
    name: str
    condition: Expression
    action: Action
    place: Place


@dataclass(frozen=True)
class Changes:
    """How the rows of a flow are applied as changes. `history` holds for SCD type 2."""

    keys: Sequence[Expression]
    sequence_by: Expression
    history: bool = False
    ignore_null_updates: bool = False
    deletes: Expression | None = None
    truncates: Expression | None = None
    columns: Sequence[Expression] | None = None
    except_columns: Sequence[Expression] = ()
    tracked: Sequence[Expression] | None = None
    except_tracked: Sequence[Expression] = ()


@dataclass(frozen=True)
class Flow:
    name: str
    target: Name
    query: Query
    place: Place
    configuration: Mapping[str, str] = field(default_factory=dict)
    once: bool = False
    changes: Changes | None = None


@dataclass(eq=False)
class Dataset:
    name: Name
    kind: Kind
    place: Place
    comment: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)
    partition_columns: Sequence[str] = ()
    cluster_columns: Sequence[str] = ()
    schema: StructType | str | None = None
    column_comments: dict[str, str] = field(default_factory=dict)
    expectations: list[Expectation] = field(default_factory=list)
    flows: list[Flow] = field(default_factory=list)


class Definitions:
    """The datasets of a pipeline, in the order of their declarations. A bare name is in `schema`."""

    def __init__(self, schema: str) -> None:
        self.schema = schema
        self.datasets: dict[Name, Dataset] = {}
        self._flows: list[Flow] = []

    def name(self, written: str | Sequence[str]) -> Name:
        parts = split_name(written) if isinstance(written, str) else written
        if len(parts) > 1 and parts[0].lower() == "live":
            parts = parts[1:]
        if len(parts) == 3 and parts[0].lower() in ("lake", "spark_catalog", "hive_metastore"):
            parts = parts[1:]
        if len(parts) > 2:
            raise PipelineError(f"{'.'.join(parts)} names a catalog, and a lake has only schemas; leave it out")
        return Name(parts[0] if len(parts) == 2 else self.schema, parts[-1])

    def add_dataset(self, dataset: Dataset) -> None:
        if first := self.datasets.get(dataset.name):
            raise PipelineError(f"{dataset.name} is already defined, at {first.place}", dataset.place)
        self.datasets[dataset.name] = dataset

    def add_flow(self, flow: Flow) -> None:
        self._flows.append(flow)

    def connect_flows(self) -> list[PipelineError]:
        """Called when every file is read, since a flow may come before its target."""
        errors = []
        for flow in self._flows:
            target = self.datasets.get(flow.target)
            if target is None:
                problem = f"writes to {flow.target}, which is not defined; declare it as a streaming table"
            elif target.flows and target.kind in (Kind.MATERIALIZED_VIEW, Kind.VIEW):
                problem = f"writes to {flow.target}, which is a {target.kind} and not a streaming table"
            elif any(other.name == flow.name for other in target.flows):
                problem = f"has the name of another flow into {flow.target}"
            else:
                target.flows.append(flow)
                continue
            errors.append(PipelineError(f"the flow {flow.name} {problem}", flow.place))
        return errors
