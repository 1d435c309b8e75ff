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
