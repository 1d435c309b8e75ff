"""The parts of dates and times, and their arithmetic."""

from functools import partial

from pyspark.sql.types import DecimalType

from upwell.spark import datatypes as t
from upwell.spark.casts import cast
from upwell.spark.coercion import implicit, mismatch
from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.functions.registry import find_function, scalar
from upwell.spark.functions.templates import as_int, as_text, called, define, fill, fill_as
from upwell.spark.local_times import moved_on_calendar
from upwell.spark.typed import Typed, converted, failure, literal

_TRUE, _ZERO = literal(True), literal(0)
_DAY_MICROS = 86_400_000_000
_SECONDS = DecimalType(8, 6)
_DATE_UNITS = {
    **dict.fromkeys(["year", "yyyy", "yy"], "year"),
    **dict.fromkeys(["month", "mon", "mm"], "month"),
    "quarter": "quarter",
    "week": "week",
}
_MICROS = {"microsecond": 1, "millisecond": 1000, "second": 10**6, "minute": 60 * 10**6, "hour": 3600 * 10**6}
_DAYS = {"day": 1, "dayofyear": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_TIME_UNITS = _DATE_UNITS | {"day": "day", "dd": "day"} | {unit: unit for unit in _MICROS}
_FIELDS = {
    **dict.fromkeys(["year", "y", "years", "yr", "yrs"], "year"),
    **dict.fromkeys(["quarter", "qtr"], "quarter"),
    **dict.fromkeys(["month", "mon", "mons", "months"], "month"),
    **dict.fromkeys(["week", "w", "weeks"], "weekofyear"),
    **dict.fromkeys(["day", "d", "days"], "day"),
    **dict.fromkeys(["dayofweek", "dow"], "dayofweek"),
    **dict.fromkeys(["hour", "h", "hours", "hr", "hrs"], "hour"),
    **dict.fromkeys(["minute", "m", "min", "mins", "minutes"], "minute"),
    "doy": "dayofyear",
}
_ISO_FIELDS = {"yearofweek": "isoyear", "dayofweek_iso": "isodow", "dow_iso": "isodow"}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def as_date(value: Typed) -> Typed:
    return implicit(value, t.DATE)


def as_instant(value: Typed) -> Typed:
    return implicit(value, t.TIMESTAMP)


def as_local_time(value: Typed) -> Typed:
    return value if value.type == t.TIMESTAMP_NTZ else cast(as_instant(value), t.TIMESTAMP_NTZ)


def _as_days(value: Typed) -> Typed:
    if value.type not in (t.BYTE, t.SHORT, t.INT, t.STRING, t.NULL):
        raise mismatch(value, "int")
    return as_int(value)


for _part in ("year", "quarter", "month", "dayofyear", "weekofyear"):
    define(_part, f"{_part}($0)", t.INT, as_date)
for _part in ("hour", "minute", "second"):
    define(_part, f"{_part}($0)", t.INT, as_local_time)
define("day dayofmonth", "day($0)", t.INT, as_date)
define("dayofweek", "dayofweek($0) + 1", t.INT, as_date)
define("weekday", "isodow($0) - 1", t.INT, as_date)
define("dayname", "strftime($0, '%a')", t.STRING, as_date)
define("monthname", "strftime($0, '%b')", t.STRING, as_date)
define("last_day", "last_day($0)", t.DATE, as_date)
define("date_add dateadd", "($0 + $1)", t.DATE, as_date, _as_days)
define("date_sub", "($0 - $1)", t.DATE, as_date, _as_days)
define("datediff date_diff", "$0 - $1", t.INT, as_date, as_date)
define("add_months", "CAST($0 + to_months($1) AS DATE)", t.DATE, as_date, t.INT)
define("make_date", "make_date($0, $1, $2)", t.DATE, t.INT, t.INT, t.INT)
define("unix_date", "$0 - DATE '1970-01-01'", t.INT, as_date)
define("date_from_unix_date", "(DATE '1970-01-01' + $0)", t.DATE, t.INT)
define("make_ym_interval", "to_months($0 * 12 + $1)", t.YEAR_MONTH, t.INT, t.INT, defaults=[0, 0])
define("current_date curdate", "current_date", t.DATE)
define("current_timestamp now", "current_timestamp", t.TIMESTAMP)
define("localtimestamp", "CAST(current_timestamp AS TIMESTAMP)", t.TIMESTAMP_NTZ)


@scalar("date_trunc")
def truncated_time(unit: Typed, time: Typed) -> Typed:
    part = _TIME_UNITS.get(unit.constant(str, "the unit of date_trunc").lower())
    if part is None:
        return converted("NULL", t.TIMESTAMP)
    if part == "hour":
        # An hour that happens twice stays two hours. DuckDB's date_trunc makes it one.
        past = "epoch_us(CAST($0 AS TIMESTAMP)) - epoch_us(date_trunc('hour', CAST($0 AS TIMESTAMP)))"
        return fill(f"make_timestamptz(epoch_us($0) - ({past}))", t.TIMESTAMP, as_instant(time))
    return fill(f"date_trunc('{part}', $0)", t.TIMESTAMP, as_instant(time))


@scalar("trunc")
def truncated_date(day: Typed, unit: Typed) -> Typed:
    part = _DATE_UNITS.get(unit.constant(str, "the unit of trunc").lower())
    return fill_as(f"date_trunc('{part}', $0)" if part else "NULL", t.DATE, as_date(day))


@scalar("date_part", "datepart")
def date_part(field: Typed, source: Typed) -> Typed:
    name = field.constant(str, "the field to extract").lower()
    if isinstance(source.type, t.INTERVALS):
        raise UnsupportedError("extracting a field of an interval")
    if name in _ISO_FIELDS:
        return fill_as(f"{_ISO_FIELDS[name]}($0)", t.INT, as_date(source))
    if name in ("second", "s", "sec", "seconds", "secs"):
        return fill_as("microsecond($0) * 0.000001", _SECONDS, as_local_time(source))
    if name not in _FIELDS:
        raise AnalysisError(f"{name} is not a field of a date or a time")
    part: Typed = find_function(_FIELDS[name]).translate(source)
    return part.labelled("")


@scalar("extract")
def extract(field: Typed, source: Typed) -> Typed:
    return date_part(field, source).labelled(f"extract({field.label} FROM {source.label})")


@scalar("next_day")
def next_day(day: Typed, weekday: Typed) -> Typed:
    spelled = as_text(weekday).constant(str, "the day of the week of next_day").lower()
    for number, name in enumerate(_WEEKDAYS, 1):
        if spelled in (name, name[:2], name[:3]):
            return fill(f"($0 + CAST(({number + 6} - isodow($0)) % 7 + 1 AS INTEGER))", t.DATE, as_date(day))
    raise AnalysisError(f"{spelled} is not a day of the week")


@scalar("months_between")
def months_between(end: Typed, start: Typed, rounds: Typed = _TRUE) -> Typed:
    months = "((year($0) - year($1)) * 12 + month($0) - month($1))"
    a, b = (
        f"(day({time}) * 86400 + (epoch_us({time}) - epoch_us(date_trunc('day', {time}))) // 1000000)"
        for time in ("$0", "$1")
    )
    exact = f"{months} + ({a} - {b}) / {31 * 86400}"
    if rounds.constant(bool, "roundOff of months_between"):
        exact = f"floor(({exact}) * 1e8 + 0.5) / 1e8"
    is_whole = "day($0) = day($1) OR day($0) = day(last_day($0)) AND day($1) = day(last_day($1))"
    sql = f"CASE WHEN {is_whole} THEN {months} ELSE {exact} END"
    return called(fill_as(sql, t.DOUBLE, as_instant(end), as_instant(start)), end, start, rounds)


def _unit_of(unit: Typed) -> str:
    name = unit.constant(str, "a unit of time").lower()
    if name not in _MICROS | _DAYS | _MONTHS:
        raise AnalysisError(f"{name} is not a unit of time")
    return name


@scalar("timestampadd")
def timestamp_add(unit: Typed, quantity: Typed, time: Typed) -> Typed:
    name = _unit_of(unit)
    if name in _MICROS:
        step = f"to_microseconds($0 * {_MICROS[name]})"
    else:
        step = f"to_{'days' if name in _DAYS else 'months'}(CAST($0 * {(_DAYS | _MONTHS)[name]} AS INTEGER))"
    start = time if time.type == t.TIMESTAMP_NTZ else as_instant(time)
    span = fill(step, t.CALENDAR_INTERVAL, implicit(quantity, t.LONG))
    if start.type == t.TIMESTAMP and name not in _MICROS:
        return moved_on_calendar(start, span)
    return fill("($0 + $1)", start.type, start, span)


@scalar("timestampdiff")
def timestamp_difference(unit: Typed, start: Typed, end: Typed) -> Typed:
    """Whole units between the local times."""
    name = _unit_of(unit)
    if name in _MONTHS:
        # Java moves the end by a day if its last day is unfinished, and then compares the dates.
        clocks = "CAST($1 AS TIME) {} CAST($0 AS TIME)"
        back, on = (f"CAST($1 AS DATE) {a} CAST($0 AS DATE) AND {clocks.format(b)}" for a, b in ("><", "<>"))
        last = f"($1 + to_days(CASE WHEN {back} THEN -1 WHEN {on} THEN 1 ELSE 0 END))"
        a, b = (f"((year({time}) * 12 + month({time})) * 32 + day({time}))" for time in ("$0", last))
        sql = f"({b} - {a}) // {32 * _MONTHS[name]}"
    else:
        sql = f"(epoch_us($1) - epoch_us($0)) // {_MICROS.get(name) or _DAYS[name] * _DAY_MICROS}"
    return fill_as(sql, t.LONG, as_local_time(start), as_local_time(end))


def _made_time(
    is_instant: bool, year: Typed, month: Typed, day: Typed, hour: Typed, minute: Typed, second: Typed
) -> Typed:
    error = failure("[DATETIME_FIELD_OUT_OF_BOUNDS] The hour, the minute or the second is out of range.")
    is_outside = "$3 NOT BETWEEN 0 AND 23 OR $4 NOT BETWEEN 0 AND 59 OR $5 NOT BETWEEN 0 AND 60"
    time = "make_timestamp($0, $1, $2, $3, $4, 0) + to_microseconds(CAST($5 * 1000000 AS BIGINT))"
    fields = [*map(as_int, (year, month, day, hour, minute)), implicit(second, DecimalType(16, 6))]
    local = fill(f"CASE WHEN {is_outside} THEN {error} ELSE {time} END", t.TIMESTAMP_NTZ, *fields)
    return as_instant(local) if is_instant else local


scalar("make_timestamp", "make_timestamp_ltz")(partial(_made_time, True))
scalar("make_timestamp_ntz")(partial(_made_time, False))


@scalar("make_dt_interval")
def make_day_time_interval(
    days: Typed = _ZERO, hours: Typed = _ZERO, minutes: Typed = _ZERO, seconds: Typed = _ZERO
) -> Typed:
    fields = [*(implicit(field, t.LONG) for field in (days, hours, minutes)), implicit(seconds, DecimalType(18, 6))]
    micros = fill_as("(($0 * 24 + $1) * 60 + $2) * 60000000 + CAST($3 AS DECIMAL(30,6)) * 1000000", t.LONG, *fields)
    return fill(f"(to_days($0 // {_DAY_MICROS}) + to_microseconds($0 % {_DAY_MICROS}))", t.DAY_TIME, micros)
