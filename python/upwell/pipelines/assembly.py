"""Puts the translated flows of a dataset together as its plan."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from upwell.pipelines.changes import apply_events, events_of
from upwell.pipelines.definitions import Action, Dataset, Flow, Kind
from upwell.pipelines.errors import PipelineError
from upwell.pipelines.expectations import Checks, Resolve
from upwell.pipelines.frames import union
from upwell.pipelines.plans import Draft, Plan, Settled, Stored, Streamed, is_stream
from upwell.pipelines.schemas import TableColumn, conformed, declared_columns, merged_columns, without_nulls
from upwell.spark import Frame, quote_name, quote_value
from upwell.spark.frame import Column
from upwell.spark.typed import literal

type Flows = Mapping[str, Frame]


class Assembly:
    def __init__(self, dataset: Dataset, draft: Draft, resolve: Resolve) -> None:
        self._dataset = dataset
        self._draft = draft
        self._resolve = resolve
        self._declared = declared_columns(dataset)
        self._counter: Stored | None = None

    def plan(self, frames: Sequence[Frame]) -> Plan:
        """Takes a frame for each flow."""
        dataset = self._dataset
        if dataset.kind is Kind.VIEW:
            return self._view(frames[0])
        if dataset.kind is not Kind.STREAMING_TABLE and len(frames) == 1 and not is_stream(frames[0]):
            rows = conformed(frames[0], self._declared or merged_columns(frames))
            return self._table(Kind.MATERIALIZED_VIEW, self._checked_table(rows))
        if dataset.kind is Kind.MATERIALIZED_VIEW:
            raise PipelineError(f"{dataset.name} reads a stream, so it must be a table and not a materialized view")
        flows = {flow.name: self._as_stream(flow, frame) for flow, frame in zip(dataset.flows, frames, strict=True)}
        if any(flow.changes for flow in dataset.flows):
            return self._changed_table(flows)
        return self._appended_table(_alike(flows, self._declared))

    def _view(self, frame: Frame) -> Plan:
        """Nothing is stored but the counts of its expectations."""
        checks = self._checks(frame)
        if not checks.conditions or not frame.is_streaming:
            self._count(checks, f"({checks.enforced([Action.FAIL]).sql})")
            return self._plan(Kind.VIEW, checks.enforced(), [])
        counted = Stored.of_frame(self._dataset.name.hidden("checks"), checks.only_counted())
        return self._plan(Kind.VIEW, checks.enforced(), [counted])

    def _appended_table(self, flows: Flows) -> Plan:
        if not all(frame.is_streaming for frame in flows.values()):
            rows = self._checked_table(self._all_rows(flows, "rows"))
            return self._table(Kind.STREAMING_TABLE, rows, notes=(Settled(),))
        checked = {name: self._checks(frame).enforced_and_counted() for name, frame in flows.items()}
        return self._table(Kind.STREAMING_TABLE, union([*checked.values()]), checked)

    def _changed_table(self, flows: Flows) -> Plan:
        events: dict[str, Frame] = {}
        ways = set()
        for flow in self._dataset.flows:
            if flow.changes is None:
                raise PipelineError(f"{self._dataset.name} takes changes, so no flow can append to it", flow.place)
            changes = flow.changes
            ways.add((len(changes.keys), changes.history, changes.ignore_null_updates, changes.truncates is None))
            if len(ways) > 1:
                raise PipelineError("the flows into a table must agree in their keys, SCD type and options", flow.place)
            events[flow.name] = events_of(self._checked_source(flows[flow.name]), changes, self._resolve)
        rows = apply_events(self._all_rows(_alike(events, None), "events"), changes, self._resolve)
        return self._table(Kind.STREAMING_TABLE, conformed(rows, self._declared or merged_columns([rows])))

    def _as_stream(self, flow: Flow, frame: Frame) -> Frame:
        if is_stream(frame) == flow.once:
            problem = (
                "runs once, so it cannot read a stream" if flow.once else "reads no stream, and is not to run once"
            )
            raise PipelineError(f"the flow {flow.name} into a streaming table {problem}", flow.place)
        if not flow.once:
            return frame
        # Each flow gets the one row of this view once.
        single = self._draft.hide("once", Frame("", (Column("one", literal(1)),)))
        trigger = f"stream({quote_value(single.sql)}, flow := {quote_value(flow.name)})"
        rows = f"SELECT batch.* FROM {trigger}, ({frame.sql}) batch"
        return Frame.of_query(rows, frame.fields, is_streaming=True, notes=(Streamed(single),))

    def _all_rows(self, flows: Flows, role: str) -> Frame:
        """Those that the flows have ever given. The flows that only append share one hidden table."""
        live = {name: frame for name, frame in flows.items() if frame.is_streaming}
        parts = [frame for frame in flows.values() if not frame.is_streaming]
        if live:
            rows = union([*live.values()])
            parts.append(Frame.of_table(self._draft.hide(role, rows, live).sql, rows.fields))
        return union(parts)

    def _checks(self, frame: Frame) -> Checks:
        return Checks.of(frame, self._dataset.expectations, self._resolve)

    def _checked_table(self, frame: Frame) -> Frame:
        checks = self._checks(frame)
        self._count(checks, f"({frame.sql})" if checks.drops_rows else self._dataset.name.sql)
        return checks.enforced()

    def _checked_source(self, frame: Frame) -> Frame:
        checks = self._checks(frame)
        if frame.is_streaming:
            return checks.enforced_and_counted()
        if checks.conditions and len(self._dataset.flows) > 1:
            raise PipelineError("expectations on several flows of changes need sources that only append")
        self._count(checks, f"({frame.sql})")
        return checks.enforced()

    def _count(self, checks: Checks, rows: str) -> None:
        if checks.conditions:
            self._counter = Stored(self._dataset.name.hidden("checks"), checks.count_query(rows))

    def _table(self, kind: Kind, rows: Frame, flows: Flows | None = None, notes: tuple[object, ...] = ()) -> Plan:
        dataset = self._dataset
        table = Stored.of_frame(dataset.name, without_nulls(rows, self._declared or ()), flows)
        table = replace(table, clauses=self._clauses(rows), properties=dataset.properties)
        return self._plan(kind, Frame.of_table(dataset.name.sql, rows.fields, notes=notes), [table])

    def _plan(self, kind: Kind, frame: Frame, objects: list[Stored]) -> Plan:
        counter, draft = self._counter, self._draft
        needed = draft.with_hidden([*objects, counter] if counter else objects, frame)
        return Plan(
            self._dataset,
            kind,
            frame,
            needed,
            [*draft.reads],
            draft.sources,
            counter.name if counter else None,
        )

    def _clauses(self, rows: Frame) -> str:
        dataset = self._dataset
        comments = {column.name: column.comment for column in self._declared or () if column.comment}
        comments |= dataset.column_comments
        clauses = []
        if comments:
            columns = (quote_name(name) + _comment(comments.get(name)) for name in rows.schema.names)
            clauses.append(f"({', '.join(columns)})")
        for words, names in (("PARTITIONED BY", dataset.partition_columns), ("CLUSTER BY", dataset.cluster_columns)):
            if missing := [name for name in names if name.lower() not in map(str.lower, rows.schema.names)]:
                raise PipelineError(f"{words} names {missing[0]}, which is not a column of {dataset.name}")
            if names:
                clauses.append(f"{words} ({', '.join(map(quote_name, names))})")
        return " ".join(clauses) + _comment(dataset.comment)


def _alike(flows: Flows, declared: Sequence[TableColumn] | None) -> Flows:
    columns = declared or merged_columns([*flows.values()])
    return {name: conformed(frame, columns) for name, frame in flows.items()}


def _comment(text: str | None) -> str:
    return f" COMMENT {quote_value(text)}" if text else ""
