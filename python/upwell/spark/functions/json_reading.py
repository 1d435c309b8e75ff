"""Reads JSON as Spark's permissive mode does: what does not fit its type is NULL, and the rest is kept."""

import json
import re
from collections.abc import Collection, Iterator
from functools import reduce

from pyspark.sql.types import ArrayType, DataType, DecimalType, IntegralType, MapType, StructType

from upwell.spark import datatypes as t
from upwell.spark.casts import cast, try_cast
from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.functions.date_patterns import parsed
from upwell.spark.functions.registry import generator, scalar
from upwell.spark.functions.templates import as_text, called, fill, fill_as
from upwell.spark.typed import Typed, bound, each_element, literal, member, packed, shared

_STRING = r'"(?:[^"\\]|\\.)*"'
_SINGLE_QUOTED = r"'(?:[^'\\]|\\.)*'"
_TRAILING_COMMA = r",\s*[\]}]"
_STEP = re.compile(r"\.([^.\[*]+)|\['([^'?*]+)'\]|\[(\d+)\]")
_DIGITS_OF_A_DOUBLE = 15
_TEXT = "json_extract_string($0, '$')"
FORMAT_OPTIONS: dict[DataType, str] = {
    t.DATE: "dateformat",
    t.TIMESTAMP: "timestampformat",
    t.TIMESTAMP_NTZ: "timestampntzformat",
}


def options_of(options: Typed | None, understood: Collection[str]) -> dict[str, str]:
    if options is None:
        return {}
    if options.items is None:
        raise UnsupportedError("options that are not a map of literals")
    texts = [item.constant(str, "an option") for item in options.items]
    chosen = {name.lower(): value for name, value in zip(texts[::2], texts[1::2], strict=True)}
    if others := sorted(set(chosen) - set(understood)):
        raise UnsupportedError(f"the JSON option {others[0]}")
    return chosen


def _repaired(text: Typed, *, allows_controls: bool) -> Typed:
    """Jackson reads single quotes, and stops after the first value."""
    tokens = literal(rf"""(?s){_STRING}|{_SINGLE_QUOTED}|[^"'\[\]{{}}]+|.""")
    inside = r"""replace(replace(replace(token[2:-2], '\''', ''''), '\"', '"'), '"', '\"')"""
    requoted = f"""CASE WHEN token LIKE '''%''' THEN '"' || {inside} || '"' ELSE token END"""
    if allows_controls:
        escaped = reduce(lambda sql, code: rf"replace({sql}, chr({code}), '\u{code:04x}')", range(1, 32), requoted)
        requoted = f"""CASE WHEN token[1] IN ('"', '''') THEN {escaped} ELSE token END"""
    parts = fill(f"list_transform(regexp_extract_all($0, $1), lambda token: {requoted})", t.NULL, text, tokens)
    grown = "CASE WHEN right(whole, 1) IN ('}', ']') AND json_valid(whole) THEN whole ELSE whole || part END"
    return fill(f"list_reduce($0, lambda whole, part: {grown}, '')", t.STRING, parts)


def _document(text: Typed, *, has_schema: bool = False) -> Typed:
    """The text as valid JSON, or NULL. With a schema Spark allows NaN, and without one raw control characters."""
    only_duckdb_allows = _TRAILING_COMMA + r"|[:\[,]\s*-?" + ("(?:nan|inf)" if has_schema else "(?i:nan|inf)")
    patterns = literal(only_duckdb_allows), literal(f'(?s)^(?:[^"]|{_STRING})*(?:{only_duckdb_allows})')

    def valid(once: Typed) -> Typed:
        repaired = _repaired(once, allows_controls=not has_schema)
        checked = bound(repaired, lambda new: fill("CASE WHEN json_valid($0) THEN $0 END", t.STRING, new))
        return fill("CASE WHEN json_valid($0) THEN $0 ELSE $1 END", t.STRING, once, checked)

    sql = "CASE WHEN regexp_matches($0, $1) AND regexp_matches($0, $2) THEN NULL ELSE $0 END"
    return fill(sql, t.STRING, shared(as_text(text), valid), *patterns)


def _starts(mark: str) -> str:
    return f"starts_with($0, '{mark}')"


def spelled_double(number: Typed) -> Typed:
    return fill(r"""regexp_replace($0, 'NaN|-?Infinity', '"\0"')""", t.STRING, as_text(number))


def _spelled(raw: Typed) -> Typed:
    """A string without its quotes, and any other value as JSON, with Java's spelling of a double."""
    sql = rf"CASE WHEN regexp_matches($0, '^-?(\d+[.e]|NaN|Inf)') THEN $1 ELSE {_TEXT} END"
    return fill(sql, t.STRING, raw, spelled_double(fill("TRY_CAST($0 AS DOUBLE)", t.DOUBLE, raw)))


class _Reader:
    """Its methods take JSON without blanks around it, in which a null is NULL."""

    def __init__(self, options: dict[str, str]) -> None:
        self._options = options

    def value(self, raw: Typed, kind: DataType) -> Typed:
        match kind:
            case StructType():
                return fill(f"CASE WHEN {_starts('{')} THEN $1 END", kind, raw, self.fields(raw, kind))
            case ArrayType():
                items = fill(f"""CASE WHEN {_starts("[")} THEN json_transform($0, '["JSON"]') END""", t.NULL, raw)
                return self._all(Typed(items.sql, ArrayType(t.STRING)), kind.elementType)
            case MapType(keyType=t.STRING):
                sql = f"CASE WHEN {_starts('{')} THEN json_extract($0, '$.*') END"
                items = fill(f"list_transform({sql}, lambda item: nullif(item, 'null'))", ArrayType(t.STRING), raw)
                sql = "CASE WHEN list_unique(json_keys($0)) = len($1) THEN map(json_keys($0), $1) END"
                return fill(sql, kind, raw, self._all(items, kind.valueType))
        return self._atom(raw, kind)

    def fields(self, raw: Typed, kind: StructType) -> Typed:
        structure = literal(json.dumps(dict.fromkeys(kind.names, "JSON")))

        def read(parts: Typed) -> Typed:
            return packed((one.name, self.value(member(parts, one.name, t.STRING), one.dataType)) for one in kind)

        return bound(fill("json_transform($0, $1)", t.NULL, raw, structure), read)

    def _all(self, items: Typed, kind: DataType) -> Typed:
        """One item that does not fit spoils them all."""

        def checked(raws: Typed) -> Typed:
            values = each_element(raws, lambda item: self.value(item, kind))
            sql = "CASE WHEN list_count($0) = list_count($1) THEN $0 END"
            return bound(values, lambda once: fill(sql, values.type, once, raws))

        return bound(items, checked)

    def _atom(self, raw: Typed, kind: DataType) -> Typed:
        plain, text = fill_as("$0", t.STRING, raw), fill(_TEXT, t.STRING, raw)
        is_quoted, is_whole = _starts('"'), r"regexp_full_match($0, '-?\d+')"
        if kind == t.STRING:
            return _spelled(raw)
        if kind == t.BOOLEAN:
            return fill("CASE $0 WHEN 'true' THEN true WHEN 'false' THEN false END", kind, plain)
        if isinstance(kind, IntegralType):
            return fill(f"CASE WHEN {is_whole} THEN TRY_CAST($0 AS {t.to_duckdb(kind)}) END", kind, plain)
        if kind in (t.FLOAT, t.DOUBLE):
            special = literal(r'"(NaN|[+-]INF|[+-]?Infinity)"')
            sql = """CASE WHEN regexp_full_match($0, $1) THEN trim($0, '"') ELSE $0 END"""
            return fill(f"TRY_CAST({sql} AS {t.to_duckdb(kind)})", kind, plain, special)
        if isinstance(kind, DecimalType):
            return try_cast(
                fill(f"CASE WHEN {is_quoted} THEN replace($1, ',', '') ELSE $0 END", t.STRING, plain, text), kind
            )
        if kind not in FORMAT_OPTIONS:
            raise UnsupportedError(f"reading a {kind.simpleString()} from JSON")
        pattern = self._options.get(FORMAT_OPTIONS[kind])
        time = parsed(text, pattern, kind, is_try=True) if pattern else try_cast(text, kind)
        seconds = f" WHEN {is_whole} THEN $2" if kind == t.TIMESTAMP else ""
        instant = cast(fill("TRY_CAST($0 AS BIGINT)", t.LONG, plain), t.TIMESTAMP)
        return fill(f"CASE WHEN {is_quoted} THEN $1{seconds} END", kind, plain, time, instant)


def _leaves(kind: DataType, name: str | None = None) -> Iterator[tuple[str | None, DataType]]:
    """The atomic types within, each with its name if it is a field's."""
    match kind:
        case StructType():
            for field in kind:
                yield from _leaves(field.dataType, field.name)
        case ArrayType(elementType=inner) | MapType(valueType=inner):
            yield from _leaves(inner)
        case _:
            yield name, kind


def _with_exact_decimals(text: Typed, kind: DataType) -> Typed:
    """DuckDB reads a number as a double, so one with more digits is put in quotes, which Spark allows a decimal."""
    leaves = list(_leaves(kind))
    long = {name for name, leaf in leaves if isinstance(leaf, DecimalType) and leaf.precision > _DIGITS_OF_A_DOUBLE}
    if None in long or any(name in long and not isinstance(leaf, DecimalType) for name, leaf in leaves):
        raise UnsupportedError(f"reading the decimals of a {kind.simpleString()} from JSON")
    if not long:
        return text
    names = "|".join(sorted(re.escape(str(name)) for name in long))
    numbers = literal(rf'("(?:{names})"\s*:\s*)(-?\d[\d.]{{{_DIGITS_OF_A_DOUBLE},}}(?:[eE][+-]?\d+)?)')
    return fill(r"""regexp_replace($0, $1, '\1"\2"', 'g')""", t.STRING, text, numbers)


@scalar("from_json")
def from_json(text: Typed, schema: Typed, options: Typed | None = None) -> Typed:
    spelled = schema.constant(str, "the schema of from_json")
    if spelled.lstrip().startswith("{"):
        field = {"name": "root", "type": json.loads(spelled), "nullable": True, "metadata": {}}
        kind = t.parse_fields(json.dumps({"type": "struct", "fields": [field]}))[0].dataType
    else:
        kind = t.parse_type(spelled)
    if not isinstance(kind, StructType | ArrayType | MapType):
        raise AnalysisError("the schema of from_json must be a struct, an array or a map")
    if isinstance(kind, StructType) and "_corrupt_record" in kind.names:
        raise UnsupportedError("the field _corrupt_record in from_json")
    chosen = options_of(options, ["mode", *FORMAT_OPTIONS.values()])
    if chosen.get("mode", "permissive").lower() != "permissive":
        raise UnsupportedError(f"from_json in the mode {chosen['mode']}")
    reader = _Reader(chosen)

    def read(once: Typed) -> Typed:
        if isinstance(kind, StructType):
            fields = reader.fields(fill("coalesce($0, '{}')", t.STRING, _document(once, has_schema=True)), kind)
            return fill(r"CASE WHEN regexp_matches($0, '\S') THEN $1 END", kind, once, fields)
        root = fill(r"regexp_replace($0, '^\s+', '')", t.STRING, _document(once, has_schema=True))
        if isinstance(kind, ArrayType) and isinstance(kind.elementType, StructType):
            root = fill(f"CASE WHEN {_starts('{')} THEN '[' || $0 || ']' ELSE $0 END", t.STRING, root)
        return bound(root, lambda raw: reader.value(raw, kind))

    result = shared(_with_exact_decimals(as_text(text), kind), read)
    return result.labelled("entries") if isinstance(kind, MapType) else called(result, text)


@scalar("get_json_object")
def get_json_object(text: Typed, path: Typed) -> Typed:
    spelled = path.constant(str, "the path of get_json_object")
    if not re.fullmatch(rf"\$(?:{_STEP.pattern})*", spelled) or '"' in spelled or "\\" in spelled:
        raise UnsupportedError(f"the JSON path {spelled!r}")
    steps = "".join(f"[{index}]" if index else f'."{name or key}"' for name, key, index in _STEP.findall(spelled))
    # Spark spells a null that is not a field's.
    sql = "$1" if steps.endswith('"') else "coalesce($1, CAST($0 AS VARCHAR))"
    found = fill("json_extract($0, $1)", t.STRING, _document(text), literal(f"${steps}"))
    return bound(found, lambda raw: fill(sql, t.STRING, raw, _spelled(raw)))


@generator("json_tuple")
def json_tuple(text: Typed, first: Typed, *others: Typed) -> Typed:
    names = [name.constant(str, "a field of json_tuple") for name in (first, *others)]
    fields = _Reader({}).fields(_document(text), t.struct_of((name, t.STRING) for name in dict.fromkeys(names)))
    row = bound(fields, lambda once: packed((f"c{at}", member(once, name, t.STRING)) for at, name in enumerate(names)))
    return fill("[$0]", ArrayType(row.type), row)


@scalar("json_array_length")
def json_array_length(text: Typed) -> Typed:
    return fill_as("CASE WHEN json_type($0) = 'ARRAY' THEN json_array_length($0) END", t.INT, _document(text))


@scalar("json_object_keys")
def json_object_keys(text: Typed) -> Typed:
    return fill("CASE WHEN json_type($0) = 'OBJECT' THEN json_keys($0) END", ArrayType(t.STRING), _document(text))
