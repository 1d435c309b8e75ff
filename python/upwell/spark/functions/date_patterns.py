"""Writes and reads dates and times by Java's patterns."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby

from pyspark.sql.types import DataType

from upwell.spark import datatypes as t
from upwell.spark.casts import cast, try_cast
from upwell.spark.coercion import implicit
from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.functions.dates import as_instant
from upwell.spark.functions.registry import scalar
from upwell.spark.functions.templates import as_text, called, fill
from upwell.spark.quoting import quote_value
from upwell.spark.typed import Typed, bound, converted, literal, shared

_USUAL = literal("yyyy-MM-dd HH:mm:ss")
_NOW = Typed("current_timestamp", t.TIMESTAMP, "current_timestamp()")
_TIMES = (t.DATE, t.TIMESTAMP, t.TIMESTAMP_NTZ)
_TOKEN = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*|(.)", re.DOTALL)
_STRFTIME = {
    "yy": "%y",
    "M": "%-m",
    "MM": "%m",
    "MMM": "%b",
    "MMMM": "%B",
    "d": "%-d",
    "dd": "%d",
    "D": "%-j",
    "DDD": "%j",
    "E": "%a",
    "EE": "%a",
    "EEE": "%a",
    "EEEE": "%A",
    "H": "%-H",
    "HH": "%H",
    "h": "%-I",
    "hh": "%I",
    "a": "%p",
    "m": "%-M",
    "mm": "%M",
    "s": "%-S",
    "ss": "%S",
    "SSS": "%g",
    "SSSSSS": "%f",
}
_LOCAL = "CAST($0 AS TIMESTAMP)"
_OFFSET = f"((epoch_us({_LOCAL}) - epoch_us($0)) // 60000000)"
_COMPUTED = {
    "y": f"CAST(year({_LOCAL}) AS VARCHAR)",
    "yyyy": f"printf('%04d', year({_LOCAL}))",
    "DD": f"printf('%02d', dayofyear({_LOCAL}))",
    **dict.fromkeys("Qq", f"CAST(quarter({_LOCAL}) AS VARCHAR)"),
    "QQ": f"('0' || quarter({_LOCAL}))",
    "QQQ": f"('Q' || quarter({_LOCAL}))",
    **{"k" * n: f"printf('%0{n}d', (hour({_LOCAL}) + 23) % 24 + 1)" for n in (1, 2)},
    **{"K" * n: f"printf('%0{n}d', hour({_LOCAL}) % 12)" for n in (1, 2)},
    **{"S" * n: f"rpad(strftime({_LOCAL}, '%f'), {n}, '0')" for n in range(1, 10)},
}
# For each pattern of an offset, what is between its hours and its minutes.
_OFFSET_SEPARATORS = {"XX": "", "XXX": ":", "xx": "", "xxx": ":", "Z": "", "ZZ": "", "ZZZ": ""}
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
# For each pattern that can be read, its field and its spellings.
_READ = {
    "yyyy": ("year", r"\d{4}"),
    "yy": ("short_year", r"\d\d"),
    "M": ("month", r"\d\d?"),
    "MM": ("month", r"\d\d"),
    "MMM": ("month_name", "|".join(month[:3] for month in _MONTHS)),
    "MMMM": ("month_name", "|".join(_MONTHS)),
    "d": ("day", r"\d\d?"),
    "dd": ("day", r"\d\d"),
    "H": ("hour", r"2[0-3]|[01]?\d"),
    "HH": ("hour", r"2[0-3]|[01]\d"),
    "h": ("clock_hour", "1[0-2]|0?[1-9]"),
    "hh": ("clock_hour", "1[0-2]|0[1-9]"),
    "a": ("half", "am|pm"),
    "m": ("minute", r"[0-5]?\d"),
    "mm": ("minute", r"[0-5]\d"),
    "s": ("second", r"[0-5]?\d"),
    "ss": ("second", r"[0-5]\d"),
    **{"S" * n: ("fraction", rf"\d{{1,{n}}}") for n in range(1, 10)},
    "X": ("zone", r"Z|[+-]\d\d(?:\d\d)?"),
    "XX": ("zone", r"Z|[+-]\d{4}"),
    "XXX": ("zone", r"Z|[+-]\d\d:\d\d"),
    "xxx": ("zone", r"[+-]\d\d:\d\d"),
    **dict.fromkeys(["xx", "Z", "ZZ", "ZZZ"], ("zone", r"[+-]\d{4}")),
}


def _tokens(pattern: str) -> Iterator[tuple[str, str]]:
    """Pairs of letters and text, of which one is empty."""
    for token in _TOKEN.finditer(pattern):
        if token[3] and token[3] in "'{}#":
            raise AnalysisError(f"the pattern {pattern!r} is malformed")
        if token[2] or token[3] in ("[", "]"):
            yield token[0], ""
        else:
            yield "", token[3] or token[1].replace("''", "'") or "'"


def _unsupported(letters: str, pattern: str) -> UnsupportedError:
    return UnsupportedError(f"{letters} in the pattern {pattern!r}")


def _computed(letters: str, pattern: str) -> str:
    if letters in _COMPUTED:
        return _COMPUTED[letters]
    if letters not in _OFFSET_SEPARATORS:
        raise _unsupported(letters, pattern)
    digits = f"printf('%02d{_OFFSET_SEPARATORS[letters]}%02d', abs({_OFFSET}) // 60, abs({_OFFSET}) % 60)"
    zero = f"WHEN {_OFFSET} = 0 THEN 'Z' " if letters[0] == "X" else ""
    return f"CASE {zero}WHEN {_OFFSET} < 0 THEN '-' || {digits} ELSE '+' || {digits} END"


def written(instant: Typed, pattern: str) -> Typed:
    def pieces(time: Typed) -> Iterator[str]:
        for is_plain, run in groupby(_tokens(pattern), lambda token: not token[0] or token[0] in _STRFTIME):
            if is_plain:
                spelled = "".join(_STRFTIME.get(letters) or text.replace("%", "%%") for letters, text in run)
                yield fill(f"strftime({_LOCAL}, $1)", t.STRING, time, literal(spelled)).sql
            else:
                yield from (fill(_computed(letters, pattern), t.STRING, time).sql for letters, _ in run)

    if not pattern:
        raise UnsupportedError("an empty pattern")
    return shared(instant, lambda time: Typed(f"({' || '.join(pieces(time))})", t.STRING))


def _reader(pattern: str) -> tuple[str, list[str]]:
    """A regular expression, and the fields that its groups hold."""
    regex, fields = "", []
    for letters, text in _tokens(pattern):
        if letters in _READ and _READ[letters][0] not in fields:
            fields.append(_READ[letters][0])
            regex += f"({_READ[letters][1]})"
        elif letters in ("", "[", "]"):
            regex += {"[": "(?:", "]": ")?"}.get(letters) or "".join(f"\\x{{{ord(one):x}}}" for one in text)
        else:
            raise _unsupported(letters, pattern)
    rivals = [{"hour", "half"}, {"hour", "clock_hour"}, {"year", "short_year"}, {"month", "month_name"}]
    if not fields or any(pair <= set(fields) for pair in rivals):
        raise UnsupportedError(f"reading by the pattern {pattern!r}")
    return f"(?i)^({regex})$", fields


def _assembled(fields: list[str], kind: DataType) -> str:
    """SQL for a usual spelling of the groups in $0."""

    def field(name: str, default: str) -> str:
        return f"coalesce(nullif($0['{name}'], ''), '{default}')" if name in fields else f"'{default}'"

    year = f"'20' || {field('short_year', '00')}" if "short_year" in fields else field("year", "1970")
    month, hour = field("month", "1"), field("hour", "0")
    if "month_name" in fields:
        names = ", ".join(f"'{name[:3]}'" for name in _MONTHS)
        month = f"list_position([{names}], lower({field('month_name', 'jan')}[:3]))"
    if "clock_hour" in fields or "half" in fields:
        afternoon = f"CAST(lower({field('half', 'am')}) = 'pm' AS INTEGER)"
        hour = f"(CAST({field('clock_hour', '0')} AS INTEGER) % 12 + 12 * {afternoon})"
    day = f"{year} || '-' || {month} || '-' || {field('day', '1')}"
    clock = (
        f"{hour} || ':' || {field('minute', '0')} || ':' || {field('second', '0')} || '.' || {field('fraction', '0')}"
    )
    zone = f" || upper({field('zone', '')})" if kind != t.TIMESTAMP_NTZ else ""
    return f"{day} || ' ' || {clock}{zone}"


def parsed(text: Typed, pattern: str, kind: DataType, *, is_try: bool) -> Typed:
    regex, fields = _reader(pattern)
    names = ", ".join(map(quote_value, ["whole", *fields]))
    read_as = t.TIMESTAMP if "zone" in fields and kind != t.TIMESTAMP_NTZ else t.TIMESTAMP_NTZ
    time = f"TRY_CAST({_assembled(fields, read_as)} AS {t.to_duckdb(read_as)})"
    groups = fill(f"regexp_extract($0, $1, [{names}])", t.NULL, Typed("$0", t.STRING), literal(regex))
    result = bound(groups, lambda found: fill(f"CASE WHEN $0['whole'] <> '' THEN {time} END", read_as, found)).sql
    if not is_try:
        error = "error('[CANNOT_PARSE_TIMESTAMP] The text ' || $0 || ' does not fit the pattern ' || $1)"
        result = f"coalesce({result}, CASE WHEN $0 IS NOT NULL THEN {error} END)"
    return cast(fill(result, read_as, text, literal(pattern)), kind)


def _pattern_of(pattern: Typed) -> str:
    return pattern.constant(str, "the pattern of a date or a time")


@scalar("date_format")
def date_format(time: Typed, pattern: Typed) -> Typed:
    return written(as_instant(time), _pattern_of(pattern))


@scalar("from_unixtime")
def from_unixtime(seconds: Typed, pattern: Typed = _USUAL) -> Typed:
    return called(date_format(cast(implicit(seconds, t.LONG), t.TIMESTAMP), pattern), seconds, pattern)


def _to_time(kind: DataType, is_try: bool, value: Typed, pattern: Typed | None = None) -> Typed:
    if pattern is None or value.type in _TIMES:
        return (try_cast if is_try else cast)(value, kind).labelled("")
    return parsed(as_text(value), _pattern_of(pattern), kind, is_try=is_try)


scalar("to_date")(partial(_to_time, t.DATE, False))
scalar("try_to_date")(partial(_to_time, t.DATE, True))
scalar("to_timestamp", "to_timestamp_ltz")(partial(_to_time, t.TIMESTAMP, False))
scalar("try_to_timestamp")(partial(_to_time, t.TIMESTAMP, True))
scalar("to_timestamp_ntz")(partial(_to_time, t.TIMESTAMP_NTZ, False))


@scalar("unix_timestamp", "to_unix_timestamp")
def unix_timestamp(time: Typed = _NOW, pattern: Typed = _USUAL) -> Typed:
    """Spark drops the fraction, which before 1970 rounds up."""
    instant = time if time.type == t.TIMESTAMP_NTZ else _to_time(t.TIMESTAMP, False, time, pattern)
    return called(converted(f"epoch_us({instant.sql}) // 1000000", t.LONG), time, pattern)
