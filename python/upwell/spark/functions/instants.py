"""Instants as numbers since 1970, and in other time zones."""

import re
from collections.abc import Callable

from pyspark.sql.types import DecimalType, IntegralType

from upwell.spark import datatypes as t
from upwell.spark.casts import cast
from upwell.spark.coercion import implicit, mismatch, numeric
from upwell.spark.errors import UnsupportedError
from upwell.spark.functions.dates import as_instant
from upwell.spark.functions.registry import scalar
from upwell.spark.functions.templates import as_text, define, fill
from upwell.spark.typed import Typed, failure, literal

_OFFSET = re.compile(r"(?:UTC|GMT|UT)?([+-])(\d\d?)(?::?(\d\d))?")
# ICU and Java disagree about other short names.
_REGION = r"[A-Z][A-Za-z]+/[A-Za-z0-9_/+-]+|UTC|GMT|CET|EET|WET|PST|CST|JST|IST|EST|MST|HST"


def _as_whole(value: Typed) -> Typed:
    if not isinstance(value.type, IntegralType) and value.type != t.NULL:
        raise mismatch(value, "a whole number")
    return cast(value, t.LONG)


def _floored(unit: int) -> str:
    return f"epoch_us($0) // {unit} - CAST(epoch_us($0) % {unit} < 0 AS INTEGER)"


define("timestamp_millis", "make_timestamptz($0 * 1000)", t.TIMESTAMP, _as_whole)
define("timestamp_micros", "make_timestamptz($0)", t.TIMESTAMP, _as_whole)
define("unix_seconds", _floored(10**6), t.LONG, as_instant)
define("unix_millis", _floored(1000), t.LONG, as_instant)
define("unix_micros", "epoch_us($0)", t.LONG, as_instant)


@scalar("timestamp_seconds")
def timestamp_seconds(seconds: Typed) -> Typed:
    number = numeric(seconds)
    if isinstance(number.type, DecimalType | IntegralType):
        return cast(number, t.TIMESTAMP).labelled("")
    sql = "CASE WHEN isfinite($0) THEN make_timestamptz(CAST(trunc($0 * 1000000) AS BIGINT)) END"
    return fill(sql, t.TIMESTAMP, cast(number, t.DOUBLE))


def _offset_minutes(zone: Typed) -> int | None:
    if zone.value in ("Z", "UTC"):
        return 0
    if isinstance(zone.value, str) and (offset := _OFFSET.fullmatch(zone.value)):
        return int(f"{offset[1]}1") * (int(offset[2]) * 60 + int(offset[3] or 0))
    return None


def _region(zone: Typed) -> Typed:
    if isinstance(zone.value, str):
        if not re.fullmatch(_REGION, zone.value):
            raise UnsupportedError(f"the time zone {zone.value!r}")
        return zone
    error = failure("A time zone in a column must be the name of a region, such as Europe/Paris.")
    sql = f"CASE WHEN NOT regexp_full_match($0, $1) THEN {error} ELSE $0 END"
    return fill(sql, t.STRING, as_text(zone), literal(_REGION))


def _from_utc(time: Typed, zone: Typed) -> Typed:
    if (minutes := _offset_minutes(zone)) is not None:
        return fill(f"($0 + to_minutes({minutes}))", t.TIMESTAMP_NTZ, time)
    return fill("timezone($1, make_timestamptz(epoch_us($0)))", t.TIMESTAMP_NTZ, time, _region(zone))


def _to_utc(time: Typed, zone: Typed) -> Typed:
    """Of a local time that happens twice, Java takes the first and ICU the second. So yesterday's offset is tried."""
    if (minutes := _offset_minutes(zone)) is not None:
        return fill(f"($0 - to_minutes({minutes}))", t.TIMESTAMP_NTZ, time)
    early = f"epoch_us(timezone($1, $0 - to_days(1))) + {86400 * 10**6}"
    micros = f"CASE WHEN timezone($1, make_timestamptz({early})) = $0 THEN {early} ELSE epoch_us(timezone($1, $0)) END"
    return fill(f"make_timestamp({micros})", t.TIMESTAMP_NTZ, time, _region(zone))


def _shifted(shift: Callable[[Typed, Typed], Typed], time: Typed, zone: Typed) -> Typed:
    in_utc = fill("make_timestamp(epoch_us($0))", t.TIMESTAMP_NTZ, as_instant(time))
    return fill("make_timestamptz(epoch_us($0))", t.TIMESTAMP, shift(in_utc, zone))


@scalar("from_utc_timestamp")
def from_utc_timestamp(time: Typed, zone: Typed) -> Typed:
    return _shifted(_from_utc, time, zone)


@scalar("to_utc_timestamp")
def to_utc_timestamp(time: Typed, zone: Typed) -> Typed:
    return _shifted(_to_utc, time, zone)


@scalar("convert_timezone")
def convert_timezone(source: Typed, target: Typed, time: Typed) -> Typed:
    return _from_utc(_to_utc(implicit(time, t.TIMESTAMP_NTZ), source), target)
