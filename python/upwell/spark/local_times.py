"""From a local time in the session's zone to an instant."""

from contextvars import ContextVar

from upwell.spark import datatypes as t
from upwell.spark.typed import Typed, converted, shared

session_zone = ContextVar("session_zone", default="UTC")


def has_clock_changes() -> bool:
    return session_zone.get().upper() not in ("UTC", "ETC/UTC", "GMT")


def instant_of(local: Typed) -> Typed:
    """Of a time that occurs twice, Spark takes the earlier instant and DuckDB the later."""
    return shared(local, _earlier_instant) if has_clock_changes() else converted(local.sql, t.TIMESTAMP)


def _earlier_instant(local: Typed) -> Typed:
    by_old_offset = f"(CAST({local.sql} - to_days(1) AS TIMESTAMPTZ) + to_hours(24))"
    usual = converted(local.sql, t.TIMESTAMP).sql
    is_right = f"CAST({by_old_offset} AS TIMESTAMP) = {local.sql}"
    return Typed(f"CASE WHEN {is_right} THEN {by_old_offset} ELSE {usual} END", t.TIMESTAMP)


def moved_on_calendar(instant: Typed, span: Typed) -> Typed:
    """By months and days. Arriving at a time that occurs twice, Spark keeps the offset that it started with."""

    def moved(start: Typed, step: Typed) -> Typed:
        local = f"CAST({start.sql} AS TIMESTAMP)"
        target = f"{local} + {step.sql}"
        kept = f"make_timestamptz(epoch_us({start.sql}) + epoch_us({target}) - epoch_us({local}))"
        usual = f"{start.sql} + {step.sql}"
        return Typed(f"CASE WHEN CAST({kept} AS TIMESTAMP) = {target} THEN {kept} ELSE {usual} END", t.TIMESTAMP)

    return shared(instant, lambda start: shared(span, lambda step: moved(start, step)))
