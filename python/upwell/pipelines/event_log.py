"""The record of runs that `event_log()` shows."""

import json
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

import upwell
from upwell.pipelines.names import HIDDEN_SCHEMA
from upwell.pipelines.outcome import Outcome, State

_TABLE = f"{HIDDEN_SCHEMA}.events"
_COLUMNS = {
    "timestamp": "TIMESTAMPTZ",
    "pipeline": "VARCHAR",
    "run_id": "VARCHAR",
    "event_type": "VARCHAR",
    "dataset": "VARCHAR",
    "state": "VARCHAR",
    "refresh_mode": "VARCHAR",
    "rows_inserted": "BIGINT",
    "rows_deleted": "BIGINT",
    "late_rows": "BIGINT",
    "duration_ms": "DOUBLE",
    "expectation": "VARCHAR",
    "action": "VARCHAR",
    "passed_rows": "BIGINT",
    "failed_rows": "BIGINT",
    "message": "VARCHAR",
}


def record_run(lake: upwell.Connection, pipeline: str, outcomes: Sequence[Outcome], seconds: float) -> None:
    shared = {"timestamp": datetime.now(UTC).isoformat(), "pipeline": pipeline, "run_id": str(uuid.uuid4())}
    events = json.dumps([shared | event for event in _events(outcomes, seconds)])
    insert = f"INSERT INTO {_TABLE} BY NAME SELECT unnest(from_json(?, '{json.dumps([_COLUMNS])}'), recursive := true)"
    with suppress(upwell.ProgrammingError):  # The lake's first run finds no table.
        lake.execute(insert, [events])
        return
    columns = ", ".join(f'"{name}" {kind}' for name, kind in _COLUMNS.items())
    lake.execute(f"""
        CREATE SCHEMA IF NOT EXISTS {HIDDEN_SCHEMA};
        CREATE TABLE IF NOT EXISTS {_TABLE} ({columns}) COMMENT 'What event_log() shows';
        CREATE MACRO IF NOT EXISTS event_log() AS TABLE FROM {_TABLE}""")
    lake.execute(insert, [events])


def _events(outcomes: Sequence[Outcome], seconds: float) -> Iterator[dict[str, object]]:
    for outcome in outcomes:
        yield {
            "event_type": "dataset",
            "dataset": str(outcome.name),
            "state": outcome.state,
            "refresh_mode": outcome.mode,
            "rows_inserted": outcome.rows_inserted,
            "rows_deleted": outcome.rows_deleted,
            "late_rows": outcome.late_rows,
            "duration_ms": outcome.duration_ms,
            "message": outcome.message,
        }
        for tally in outcome.tallies:
            yield {
                "event_type": "expectation",
                "dataset": str(outcome.name),
                "expectation": tally.expectation,
                "action": tally.action,
                "passed_rows": tally.passed,
                "failed_rows": tally.failed,
            }
    has_failed = any(outcome.is_failure for outcome in outcomes)
    yield {"event_type": "run", "state": State.FAILED if has_failed else State.SUCCEEDED, "duration_ms": seconds * 1000}
