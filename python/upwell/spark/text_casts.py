"""How Spark's casts write values as text, and read them from it."""

import re
from datetime import date

from pyspark.sql.types import ArrayType, DataType, DecimalType, IntegralType, MapType, StructType

from upwell.spark import datatypes as t
from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.local_times import has_clock_changes, instant_of
from upwell.spark.quoting import quote_value
from upwell.spark.typed import Typed, bound, converted, each_element, literal, member, shared, unless_null

_BLANKS = r"[\x00-\x20]*"
_INTEGER = r"[+-]?\d+"
_DECIMAL = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_DAY = r"\d{4}-\d\d?-\d\d?"
_CLOCK = r"(?:[01]?\d|2[0-3]):\d\d?:\d\d?(?:\.\d*)?"
_ZONE = r"Z|[+-]\d\d(?::?\d\d)?| UTC| GMT| [A-Z][a-z]+/[A-Za-z_/]+"
_PLAIN_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6})?)?")
_USUAL_SPELLINGS: dict[DataType, str] = {
    t.BOOLEAN: "true|false",
    t.DATE: _DAY,
    t.TIMESTAMP: rf"{_DAY}[ T]{_CLOCK}(?:Z|[+-]\d\d:\d\d)",  # the zone is optional in UTC
    t.TIMESTAMP_NTZ: f"{_DAY}[ T]{_CLOCK}",
}

# Steps that complete a short spelling: a pattern, and what replaces it.
_DAY_COMPLETIONS = [(r"^(\d{4})$", r"\1-1"), (r"^(\d{4}-\d\d?)$", r"\1-1")]
_CLOCK_COMPLETIONS = [
    (rf"^({_DAY}[ T]\d\d?)$", r"\1:0"),
    (rf"^({_DAY}[ T]\d\d?:\d\d?)$", r"\1:0"),
    (r"(:\d\d(?:\.\d*)?) ([+-]\d|Z$)", r"\1\2"),
]


def to_text(value: Typed) -> Typed:
    kind, sql = value.type, value.sql
    if kind == t.STRING:
        return value
    if kind in (t.FLOAT, t.DOUBLE):
        return shared(value, _float_text)
    if kind in (t.TIMESTAMP, t.TIMESTAMP_NTZ):
        return converted(f"CAST({sql} AS TIMESTAMP)", t.STRING)
    if kind == t.BINARY:
        return Typed(f"decode({sql})", t.STRING)
    if isinstance(kind, t.INTERVALS):
        raise UnsupportedError("a cast from an interval to a string")
    match kind:
        case DecimalType() if kind.precision == kind.scale:
            return Typed(rf"regexp_replace(CAST({sql} AS VARCHAR), '^(-?)\.', '\10.')", t.STRING)
        case ArrayType():
            return _listed(each_element(value, _item_text), "[]")
        case MapType():
            entry = t.struct_of([("key", kind.keyType), ("value", kind.valueType)])
            entries = Typed(f"map_entries({sql})", ArrayType(entry))
            return _listed(each_element(entries, lambda pair: _fields_text(pair, " -> ")), "{}")
        case StructType():
            return shared(value, lambda struct: unless_null(struct, _enclosed(_fields_text(struct, ", ").sql, "{}")))
    return converted(sql, t.STRING)


def from_text(text: Typed, kind: DataType, verb: str) -> Typed:
    """`verb` is CAST or TRY_CAST. DuckDB reads more spellings than Spark, so only Spark's reach it."""
    if kind == t.BINARY:
        return Typed(f"encode({text.sql})", kind)
    if isinstance(text.value, str) and kind in (t.DATE, t.TIMESTAMP, t.TIMESTAMP_NTZ) and _is_plain_time(text.value):
        if kind == t.DATE:
            return literal(date.fromisoformat(text.value[:10]))
        local = Typed(f"{verb}({text.sql} AS TIMESTAMP)", t.TIMESTAMP_NTZ)
        return instant_of(local) if kind == t.TIMESTAMP else local
    return shared(text, lambda value: _read(value, kind, verb))


def without_negative_exponent(number: Typed) -> Typed:
    """DuckDB 1.5.1 reads a decimal such as 9e-20 wrongly."""
    pattern = quote_value(r"^([+-]?)(\d*)\.?(\d*)[eE]-(\d{1,3})$")
    sign, whole, fraction, places = (f"regexp_extract({number.sql}, {pattern}, {group})" for group in range(1, 5))
    digits = f"(repeat('0', CAST({places} AS INTEGER)) || {whole} || {fraction})"
    plain = f"{sign} || {digits}[:length({whole})] || '.' || {digits}[length({whole}) + 1:]"
    return Typed(f"CASE WHEN regexp_matches({number.sql}, {pattern}) THEN {plain} ELSE {number.sql} END", t.STRING)


def _read(text: Typed, kind: DataType, verb: str) -> Typed:
    """The usual spelling takes one match and DuckDB's cast. The others take several steps."""
    target, spelling = t.to_duckdb(kind), Typed(_spelling(text.sql, kind), t.STRING)
    if isinstance(kind, DecimalType):
        spelling = bound(spelling, without_negative_exponent)
    if kind == t.TIMESTAMP:
        rare = bound(spelling, lambda value: _instant(value, verb)).sql
    else:
        rare = f"{verb}({spelling.sql} AS {target})"
    usual = _USUAL_SPELLINGS.get(kind, r"-?\d+" if isinstance(kind, IntegralType) else r"-?\d+(\.\d+)?")
    if kind == t.TIMESTAMP and not has_clock_changes():
        usual += "?"
    is_usual = f"regexp_full_match({text.sql}, {quote_value(usual)})"
    return Typed(f"CASE WHEN {is_usual} THEN {verb}({text.sql} AS {target}) ELSE {rare} END", kind)


def _instant(text: Typed, verb: str) -> Typed:
    """DuckDB 1.5.1 carries the name of a zone over to the next rows that have none, so they take another cast."""
    has_zone = f"regexp_matches({text.sql}, {quote_value(f'{_CLOCK}(?:{_ZONE})$')})"
    local = instant_of(Typed(f"{verb}({text.sql} AS TIMESTAMP)", t.TIMESTAMP_NTZ)).sql
    return Typed(f"CASE WHEN {has_zone} THEN {verb}({text.sql} AS TIMESTAMPTZ) ELSE {local} END", t.TIMESTAMP)


def _is_plain_time(text: str) -> bool:
    try:
        return bool(_PLAIN_TIME.fullmatch(text) and date.fromisoformat(text[:10]))
    except ValueError:
        return False


def _spelling(text: str, kind: DataType) -> str:
    if isinstance(kind, IntegralType):
        return _matched(text, f"({_INTEGER})")
    if isinstance(kind, DecimalType):
        return _matched(text, f"({_DECIMAL})")
    if kind in (t.FLOAT, t.DOUBLE):
        return _matched(text, f"(?:({_DECIMAL})[dDfF]?|((?i)[+-]?inf(?:inity)?|nan))", r"\1\2")
    if kind == t.BOOLEAN:
        return _matched(text, "((?i)t|true|y|yes|1|f|false|n|no|0)")
    if kind == t.DATE:
        return _completed(_matched(text, rf"(?:({_DAY})(?:[ T].*)?|(\d{{4}}(?:-\d\d?)?))", r"\1\2"), _DAY_COMPLETIONS)
    if kind in (t.TIMESTAMP, t.TIMESTAMP_NTZ):
        zone = f"({_ZONE})?" if kind == t.TIMESTAMP else f"()(?:{_ZONE})?"
        whole = _completed(f"trim({text})", _DAY_COMPLETIONS + _CLOCK_COMPLETIONS)
        return _matched(whole, rf"(?:({_DAY}[ T]{_CLOCK}){zone}|({_DAY}))", r"\1\2\3")
    if isinstance(kind, t.INTERVALS):
        raise UnsupportedError("a cast from a string to an interval")
    raise AnalysisError(f"a string cannot be cast to {kind.simpleString()}")


def _matched(text: str, pattern: str, groups: str = r"\1") -> str:
    """The groups of a text that matches. Any other gets a mark that fails its cast, whose error then shows it."""
    marked = f"regexp_replace({text}, '(?s)^(.*)$', '<\\1>')"
    return f"regexp_replace({marked}, {quote_value(f'^<{_BLANKS}{pattern}{_BLANKS}>$')}, {quote_value(groups)})"


def _completed(text: str, steps: list[tuple[str, str]]) -> str:
    for pattern, replacement in steps:
        text = f"regexp_replace({text}, {quote_value(pattern)}, {quote_value(replacement)})"
    return text


def _float_text(number: Typed) -> Typed:
    """Java's spelling: the shortest digits, with an exponent outside of 0.001 to 10 million."""
    x, text = number.sql, f"CAST({number.sql} AS VARCHAR)"
    digits = f"trim(regexp_replace({text}, '[-.]|e.*', '', 'g'), '0')"
    mantissa = rf"regexp_replace(rpad({digits}, CAST(greatest(length({digits}), 2) AS INTEGER), '0'), '^(.)', '\1.')"
    exponent = f"CAST(split_part(printf('%.16e', CAST({text} AS DOUBLE) * (1 + 4e-16)), 'e', 2) AS INTEGER)"
    return Typed(
        f"CASE WHEN {x} = 0 OR abs({x}) >= 0.001 AND abs({x}) < 10000000 THEN {text} WHEN isnan({x}) THEN 'NaN' "
        f"ELSE CASE WHEN {x} < 0 THEN '-' ELSE '' END "
        f"|| CASE WHEN isinf({x}) THEN 'Infinity' ELSE {mantissa} || 'E' || {exponent} END END",
        t.STRING,
    )


def _item_text(item: Typed) -> Typed:
    return Typed(f"coalesce({to_text(item).sql}, 'null')", t.STRING)


def _fields_text(struct: Typed, separator: str) -> Typed:
    assert isinstance(struct.type, StructType)
    parts = (_item_text(member(struct, field.name, field.dataType)).sql for field in struct.type)
    return Typed(f"concat_ws({quote_value(separator)}, {', '.join(parts)})", t.STRING)


def _listed(texts: Typed, brackets: str) -> Typed:
    def joined(items: Typed) -> Typed:
        return unless_null(items, _enclosed(f"coalesce(array_to_string({items.sql}, ', '), '')", brackets))

    return shared(texts, joined)


def _enclosed(text: str, brackets: str) -> Typed:
    return Typed(f"({quote_value(brackets[0])} || {text} || {quote_value(brackets[1])})", t.STRING)
