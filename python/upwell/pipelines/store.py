"""Makes the lake hold a plan's objects, fresh. What it must remember of each is in that table's own properties."""

import hashlib
import json
import re
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any

import upwell
from upwell.pipelines.errors import PipelineError
from upwell.pipelines.names import Name
from upwell.pipelines.plans import SKIP_CHANGES, Columns, Plan, Stored
from upwell.pipelines.project import Project
from upwell.spark import quote_name, quote_value

_OWNER_PROPERTY = "pipeline.name"
_RECORD_PROPERTY = "pipeline.record"
_RESET_PROPERTY = "pipelines.reset.allowed"
# Besides the first, these tune what Upwell does by itself.
_UNSTORED_PROPERTIES = (_RESET_PROPERTY, "pipelines.autoOptimize.managed", "pipelines.trigger.interval")
_FOREIGN = ""
_LOSS_ADVICE = "To go ahead, run with --allow-loss. After an edit, --keep-rows applies the new code to new rows only."

type Refresh = Mapping[str, Any]


@dataclass(frozen=True)
class Consent:
    """What may become of the rows of a streaming table that is edited or fully refreshed."""

    allow_loss: bool = False
    keep_rows: bool = False


@dataclass(frozen=True)
class Record:
    """`statement`, the values of `flows` and the keys of `sources` are digests.

    A streaming table has a new `generation` whenever it starts again. `streams` has the generation of each table that
    it took rows from, which is _FOREIGN unless that is a streaming table of this pipeline.
    """

    dataset: list[str]
    statement: str
    flows: dict[str, str]
    generation: str
    streams: dict[str, str]
    sources: dict[str, Columns]


class Store:
    def __init__(self, lake: upwell.Connection, project: Project, consent: Consent) -> None:
        self._lake = lake
        self._pipeline = project.name
        self._time_zone = project.time_zone
        self._consent = consent
        self._owners: dict[Name, str | None] = {}
        self.records: dict[Name, Record] = {}
        self.refreshes: defaultdict[Name, list[Refresh]] = defaultdict(list)
        lake.execute(f"DISABLE REWRITE; SET TimeZone = {quote_value(project.time_zone)}")
        self._read_catalog()

    def dataset_of(self, name: Name) -> Name:
        return Name(*self.records[name].dataset)

    def source_columns(self, dataset: Name | None, source: str) -> Columns | None:
        """As this dataset has them, or any."""
        records = (record for name, record in self.records.items() if dataset in (None, self.dataset_of(name)))
        return next(filter(None, (record.sources.get(_digest(source)) for record in records)), None)

    def require_own(self, plan: Plan) -> None:
        for stored in plan.objects:
            owner = self._owners.get(stored.name, self._pipeline)
            if owner is None:
                raise PipelineError(
                    f"the lake has a {stored.name} that no pipeline made; drop it or rename one of them"
                )
            if owner != self._pipeline:
                raise PipelineError(f"{stored.name} belongs to the pipeline {owner}, and this is {self._pipeline}")

    def is_defined(self, plan: Plan) -> bool:
        return all(self._is_current(plan, stored) for stored in plan.objects)

    def is_fresh(self, plan: Plan) -> bool:
        query = "FROM materialized_views(?) WHERE state = 'FRESH'"
        return self.is_defined(plan) and all(self._rows(query, [stored.name.sql]) for stored in plan.objects)

    def publish(self, plan: Plan, *, is_full: bool) -> None:
        self.require_own(plan)
        may_reset = plan.dataset.properties.get(_RESET_PROPERTY, "true").lower() != "false"
        with _in_terms_of_pipelines():
            for name in self._leftovers(plan):
                if self.records[name].flows and not self._consent.allow_loss:
                    # The engine refuses this unless the sources still have every row.
                    self._lake.execute(f"REFRESH STREAMING TABLE {name.sql} FULL")
            for stored in plan.objects:
                self._publish(plan, stored, is_full=is_full and may_reset, may_reset=may_reset)

    def define_empty(self, plan: Plan) -> None:
        for stored in plan.objects:
            with _in_terms_of_pipelines():
                self._create(stored, self._record_of(plan, stored), "BUILD DEFERRED")

    def _leftovers(self, plan: Plan) -> list[Name]:
        """What only an earlier form of the dataset needed."""
        needed = {plan.dataset.name, *(stored.name for stored in plan.objects)}
        return [name for name in self.records if name not in needed and self.dataset_of(name) == plan.dataset.name]

    def drop_leftovers(self, plan: Plan) -> list[Name]:
        """After `publish`. Gives those that something else still reads."""
        kept = []
        for name in sorted(self._leftovers(plan), key=lambda name: bool(self.records[name].flows)):
            try:
                self._lake.execute(f"DROP MATERIALIZED VIEW IF EXISTS {name.sql}")
                del self.records[name]
            except upwell.ProgrammingError:  # Something still reads it.
                kept.append(name)
        return kept

    def _read_catalog(self) -> None:
        listing = "SELECT schema_name, table_name, tags['kind'] FROM duckdb_tables() WHERE NOT temporary"
        views = "SELECT schema_name, view_name, 'view' FROM duckdb_views() WHERE NOT internal AND NOT temporary"
        for schema, table, kind in self._lake.execute(f"{listing} UNION ALL {views}").fetchall():
            name = Name(schema, table)
            properties: dict[str, str] = {}
            if kind in ("materialized view", "streaming table"):
                properties = dict(self._lake.execute(f"SHOW TBLPROPERTIES {name.sql}").fetchall())
            self._owners[name] = properties.get(_OWNER_PROPERTY) if _RECORD_PROPERTY in properties else None
            if self._owners[name] == self._pipeline:
                self.records[name] = Record(**json.loads(properties[_RECORD_PROPERTY]))

    def _record_of(self, plan: Plan, stored: Stored) -> Record:
        """As if the object were built anew."""
        upstream = {name: self.records.get(name) if name else None for name in stored.streams}
        layout = (self._time_zone, plan.dataset.partition_columns if stored.name == plan.dataset.name else ())
        return Record(
            dataset=[plan.dataset.name.schema, plan.dataset.name.table],
            statement=_digest(stored.query, stored.clauses, self._time_zone, *sorted(stored.properties.items())),
            flows={flow: _digest(sql.replace(SKIP_CHANGES, ""), *layout) for flow, sql in stored.flows.items()},
            generation=uuid.uuid4().hex[:12] if stored.is_streaming else _FOREIGN,
            streams={
                name.key if name else "": known.generation if known else _FOREIGN for name, known in upstream.items()
            },
            sources={_digest(source): columns for source, columns in plan.sources.items() if None in stored.streams},
        )

    def _is_current(self, plan: Plan, stored: Stored) -> bool:
        old, new = self.records.get(stored.name), self._record_of(plan, stored)
        return old is not None and old.statement == new.statement and not _lost_its_streams(old, new)

    def _publish(self, plan: Plan, stored: Stored, *, is_full: bool, may_reset: bool) -> None:
        old, new = self.records.get(stored.name), self._record_of(plan, stored)
        if old is None:
            self._create(stored, new)
            return
        restarts = is_full or (_lost_its_streams(old, new) and may_reset)
        loss = "ALLOW LOSS" if old.flows and (self._consent.allow_loss or _only_follows(old, new)) else ""
        if old.statement != new.statement:
            if old.flows and new.flows and (self._consent.keep_rows or not may_reset or _has_same_flows(old, new)):
                kept = replace(new, generation=old.generation, streams=new.streams | old.streams)
                self._create(stored, kept, "KEEP ROWS")
            else:
                self._create(stored, new, loss)
            if not restarts or self._was_rebuilt(stored.name):
                return
        self._note(self._rows(f"REFRESH MATERIALIZED VIEW {stored.name.sql} {f'FULL {loss}' if restarts else ''}"))
        if restarts and stored.is_streaming:
            self._lake.execute(f"ALTER MATERIALIZED VIEW {stored.name.sql} SET {self._properties({}, new)}")
            self.records[stored.name] = new

    def _create(self, stored: Stored, record: Record, building: str = "") -> None:
        verb = "CREATE OR REPLACE" if stored.name in self.records else "CREATE"
        self._lake.execute(f"CREATE SCHEMA IF NOT EXISTS {quote_name(stored.name.schema)}")
        kind = "STREAMING TABLE" if stored.is_streaming else "MATERIALIZED VIEW"
        start = f"{verb} {kind} {stored.name.sql} {stored.clauses} {self._properties(stored.properties, record)}"
        policy = "" if stored.is_streaming else "REFRESH POLICY INCREMENTAL"
        began = datetime.now(UTC)
        try:
            self._lake.execute(f"{start} {building} {policy} AS {stored.query}")
        except upwell.ProgrammingError as error:
            if "cannot be refreshed incrementally" not in str(error):
                raise
            self._lake.execute(f"{start} {building} AS {stored.query}")
        self.records[stored.name] = record
        self._owners[stored.name] = self._pipeline
        history = "FROM refresh_history(?) WHERE started_at >= date_trunc('millisecond', ?) AND state = 'SUCCEEDED'"
        self._note(self._rows(history, [stored.name.sql, began]))

    def _was_rebuilt(self, name: Name) -> bool:
        return any(refresh["refresh_mode"] == "FULL" for refresh in self.refreshes[name])

    def _properties(self, given: Mapping[str, str], record: Record) -> str:
        properties = {key: value for key, value in given.items() if key not in _UNSTORED_PROPERTIES}
        properties |= {_OWNER_PROPERTY: self._pipeline, _RECORD_PROPERTY: json.dumps(asdict(record))}
        pairs = (f"{quote_value(key)} = {quote_value(value)}" for key, value in properties.items())
        return f"TBLPROPERTIES ({', '.join(pairs)})"

    def _rows(self, sql: str, parameters: Sequence[object] | None = None) -> list[Refresh]:
        cursor = self._lake.execute(sql, parameters)
        names = [column.name for column in cursor.description or ()]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def _note(self, refreshes: Sequence[Refresh]) -> None:
        """A refresh also tells of the stale views below it, which it took along."""
        for refresh in refreshes:
            self.refreshes[Name.of_listing(refresh["name"])].append(refresh)


def _lost_its_streams(old: Record, new: Record) -> bool:
    return any(old.streams.get(name, generation) != generation for name, generation in new.streams.items())


def _only_follows(old: Record, new: Record) -> bool:
    """Rows that came only from this pipeline's streaming tables were given up when one of those started again."""
    return _lost_its_streams(old, new) and all(old.streams[name] and new.streams.get(name) for name in old.streams)


def _has_same_flows(old: Record, new: Record) -> bool:
    """But for those that were added or removed."""
    shared = old.flows.keys() & new.flows.keys()
    return bool(shared) and all(old.flows[flow] == new.flows[flow] for flow in shared)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


@contextmanager
def _in_terms_of_pipelines() -> Iterator[None]:
    """The engine advises statements, and shows SQL that the user did not write."""
    try:
        yield
    except upwell.Error as error:
        message = str(error).partition("\n\nLINE ")[0]
        message = re.sub(r"To go ahead, add ALLOW LOSS.*", _LOSS_ADVICE, message)
        message = message.replace("use REFRESH STREAMING TABLE ... FULL ALLOW LOSS", "use --full-refresh --allow-loss")
        message = message.replace("use CREATE OR REPLACE MATERIALIZED VIEW", "its rows cannot be kept")
        raise PipelineError(message) from error
