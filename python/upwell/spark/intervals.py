"""Intervals, and the arithmetic of dates and times. A day of an interval is a day of the calendar, as in Spark."""

import re
from datetime import timedelta
from decimal import Decimal

from pyspark.sql.types import DataType, DayTimeIntervalType, YearMonthIntervalType

from upwell.spark import datatypes as t
from upwell.spark.casts import cast
from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.local_times import has_clock_changes, moved_on_calendar
from upwell.spark.typed import Typed, converted, shared

_TIMES = (t.DATE, t.TIMESTAMP, t.TIMESTAMP_NTZ)
_DAY_MICROS = 86_400_000_000
_MONTHS = {"year": 12, "month": 1}
# For each unit, its length and its field in a DayTimeIntervalType.
_MICROS = {
    "week": (7 * _DAY_MICROS, 0),
    "day": (_DAY_MICROS, 0),
    "hour": (3_600_000_000, 1),
    "minute": (60_000_000, 2),
    "second": (1_000_000, 3),
    "millisecond": (1000, 3),
    "microsecond": (1, 3),
}
_PART = r"([+-]?\s*\d+(?:\.\d+)?)\s+([a-z]+?)s?\b\s*"


def parse_duration(text: str) -> timedelta:
    """From text such as "1 hour 30 minutes"."""
    parts = _parts(text)
    if any(unit in _MONTHS for _, unit in parts):
        raise AnalysisError(f"the duration {text!r} has months, whose length varies")
    return timedelta(microseconds=_micros(parts))


def parse_interval(text: str) -> Typed:
    """The literal `INTERVAL text`."""
    parts = _parts(text)
    units = [unit for _, unit in parts]
    if all(unit in _MONTHS for unit in units):
        fields = [list(_MONTHS).index(unit) for unit in units]
        months = sum(int(count) * _MONTHS[unit] for count, unit in parts)
        result = of_months(months, YearMonthIntervalType(min(fields), max(fields)))
    elif all(unit in _MICROS for unit in units):
        fields = [_MICROS[unit][1] for unit in units]
        result = of_micros(_micros(parts), DayTimeIntervalType(min(fields), max(fields)))
    else:
        raise AnalysisError(f"the interval {text!r} mixes months with days or times")
    return result.labelled(f"INTERVAL '{parts[0][0]}' {units[0].upper()}" if len(parts) == 1 else f"INTERVAL {text}")


def of_months(months: int, kind: DataType = t.YEAR_MONTH) -> Typed:
    return Typed(f"to_months({months})", kind)


def of_micros(micros: int, kind: DataType = t.DAY_TIME) -> Typed:
    days = abs(micros) // _DAY_MICROS * (-1 if micros < 0 else 1)
    return Typed(f"(to_days({days}) + to_microseconds({micros - days * _DAY_MICROS}))", kind)


def is_temporal(value: Typed) -> bool:
    return value.type in _TIMES or isinstance(value.type, t.INTERVALS)


def add(left: Typed, right: Typed) -> Typed:
    if isinstance(left.type, t.INTERVALS) and type(left.type) is type(right.type):
        return Typed(f"({left.sql} + {right.sql})", _spanning(left.type, right.type))
    if right.type in _TIMES or (isinstance(left.type, t.INTERVALS) and right.type == t.STRING):
        left, right = right, left
    return _moved(left, "+", right)


def subtract(left: Typed, right: Typed) -> Typed:
    if isinstance(left.type, t.INTERVALS) and type(left.type) is type(right.type):
        return Typed(f"({left.sql} - {right.sql})", _spanning(left.type, right.type))
    kinds = {left.type, right.type} - {t.STRING}
    if not kinds <= set(_TIMES):
        return _moved(left, "-", right)
    if kinds == {t.DATE}:
        return Typed(f"to_days({cast(left, t.DATE).sql} - {cast(right, t.DATE).sql})", DayTimeIntervalType(0, 0))
    # Spark subtracts the local times.
    kind = t.TIMESTAMP if t.TIMESTAMP in kinds else t.TIMESTAMP_NTZ
    end, start = (cast(cast(value, kind), t.TIMESTAMP_NTZ) for value in (left, right))
    return Typed(f"({end.sql} - {start.sql})", t.DAY_TIME)


def scale(interval: Typed, operator: str, factor: Typed) -> Typed:
    """`operator` is * or /."""
    number = cast(factor, t.DOUBLE).sql
    if isinstance(interval.type, YearMonthIntervalType):
        months = f"(epoch_us({interval.sql}) // {30 * _DAY_MICROS})"
        return Typed(f"to_months(CAST(round({months} {operator} {number}) AS INTEGER))", t.YEAR_MONTH)
    if not isinstance(interval.type, DayTimeIntervalType):
        raise UnsupportedError(f"{operator} on a calendar interval")
    return shared(
        converted(f"round(epoch_us({interval.sql}) {operator} {number})", t.LONG),
        lambda n: Typed(f"(to_days({n.sql} // {_DAY_MICROS}) + to_microseconds({n.sql} % {_DAY_MICROS}))", t.DAY_TIME),
    )


def _moved(time: Typed, operator: str, amount: Typed) -> Typed:
    if time.type == t.DATE and amount.type in (t.BYTE, t.SHORT, t.INT, t.NULL):
        return Typed(f"({time.sql} {operator} {cast(amount, t.INT).sql})", t.DATE)
    if time.type == t.STRING and isinstance(amount.type, DayTimeIntervalType):
        return cast(_moved(cast(time, t.TIMESTAMP), operator, amount), t.STRING)
    if time.type not in _TIMES or not isinstance(amount.type, t.INTERVALS):
        raise AnalysisError(f"{operator} cannot take a {time.type.simpleString()} and a {amount.type.simpleString()}")
    if time.type == t.DATE and isinstance(amount.type, DayTimeIntervalType) and amount.type.endField > 0:
        time = cast(time, t.TIMESTAMP)
    if time.type == t.TIMESTAMP and has_clock_changes():
        return shared(amount, lambda span: _moved_by_days_first(time, operator, span))
    return converted(f"{time.sql} {operator} {amount.sql}", time.type)


def _moved_by_days_first(time: Typed, operator: str, span: Typed) -> Typed:
    """Going back, DuckDB would take the hours before the days."""
    clock = " + ".join(f"to_{part}s(datepart('{part}', {span.sql}))" for part in ("hour", "minute", "microsecond"))
    days = Typed(f"(to_days(0) {operator} ({span.sql} - ({clock})))", t.CALENDAR_INTERVAL)
    return Typed(f"({moved_on_calendar(time, days).sql} {operator} ({clock}))", time.type)


def _spanning(left: DataType, right: DataType) -> DataType:
    ranged = (DayTimeIntervalType, YearMonthIntervalType)
    if isinstance(left, ranged) and isinstance(right, ranged):
        return type(left)(min(left.startField, right.startField), max(left.endField, right.endField))
    return left


def _parts(text: str) -> list[tuple[Decimal, str]]:
    spelled = text.strip().lower().removeprefix("interval").strip()
    parts = [(Decimal(count.replace(" ", "")), unit) for count, unit in re.findall(_PART, spelled)]
    if not re.fullmatch(f"(?:{_PART})+", spelled) or any(unit not in _MONTHS | _MICROS for _, unit in parts):
        raise UnsupportedError(f"the interval {text!r}")
    return parts


def _micros(parts: list[tuple[Decimal, str]]) -> int:
    return sum(int(count * _MICROS[unit][0]) for count, unit in parts)
