"""Reads JSON as Spark's permissive mode does: what does not fit its type is NULL, and the rest is kept."""

import json
import re
from collections.abc import Collection

from pyspark.sql.types import ArrayType, DataType, DecimalType, IntegralType, MapType, StructType

from upwell.spark import datatypes as t
from upwell.spark.casts import cast, try_cast
from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.functions.date_patterns import parsed
from upwell.spark.functions.registry import scalar
from upwell.spark.functions.templates import as_text, called, fill, fill_as
from upwell.spark.typed import Typed, bound, each_element, literal, member, packed, shared

_STRING = r'"(?:[^"\\]|\\.)*"'
_SINGLE_QUOTED = r"'(?:[^'\\]|\\.)*'"
_TRAILING_COMMA = rf'(?s)^(?:[^"]|{_STRING})*,\s*[\]}}]'
_STEP = re.compile(r"\.([^.\[*]+)|\['([^'?*]+)'\]|\[(\d+)\]")
_TEXT = "json_extract_string($0, '$')"
_FORMATS: dict[DataType, str] = {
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


def _repaired(text: Typed) -> Typed:
    """Jackson reads single quotes, and stops after the first value."""
    tokens = literal(rf"""(?s){_STRING}|{_SINGLE_QUOTED}|[^"'\[\]{{}}]+|.""")
    inside = r"""replace(replace(replace(token[2:-2], '\''', ''''), '\"', '"'), '"', '\"')"""
    requoted = f"""CASE WHEN token LIKE '''%''' THEN '"' || {inside} || '"' ELSE token END"""
    parts = fill(f"list_transform(regexp_extract_all($0, $1), lambda token: {requoted})", t.NULL, text, tokens)
    grown = "CASE WHEN right(whole, 1) IN ('}', ']') AND json_valid(whole) THEN whole ELSE whole || part END"
    return fill(f"list_reduce($0, lambda whole, part: {grown}, '')", t.STRING, parts)


def _document(text: Typed) -> Typed:
    """The text as valid JSON, or NULL. DuckDB allows a trailing comma, which Spark does not."""

    def readable(once: Typed) -> Typed:
        repaired = bound(_repaired(once), lambda new: fill("CASE WHEN json_valid($0) THEN $0 END", t.STRING, new))
        has_comma = r"regexp_matches($0, ',\s*[\]}]') AND regexp_matches($0, $1)"
        sql = f"CASE WHEN {has_comma} THEN NULL WHEN json_valid($0) THEN $0 ELSE $2 END"
        return fill(sql, t.STRING, once, literal(_TRAILING_COMMA), repaired)

    return shared(as_text(text), readable)


def _starts(mark: str) -> str:
    return f"starts_with($0, '{mark}')"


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
            return text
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
        if kind not in _FORMATS:
            raise UnsupportedError(f"reading a {kind.simpleString()} from JSON")
        pattern = self._options.get(_FORMATS[kind])
        time = parsed(text, pattern, kind, is_try=True) if pattern else try_cast(text, kind)
        seconds = f" WHEN {is_whole} THEN $2" if kind == t.TIMESTAMP else ""
        instant = cast(fill("TRY_CAST($0 AS BIGINT)", t.LONG, plain), t.TIMESTAMP)
        return fill(f"CASE WHEN {is_quoted} THEN $1{seconds} END", kind, plain, time, instant)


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
    chosen = options_of(options, ["mode", *_FORMATS.values()])
    if chosen.get("mode", "permissive").lower() != "permissive":
        raise UnsupportedError(f"from_json in the mode {chosen['mode']}")
    reader = _Reader(chosen)

    def read(once: Typed) -> Typed:
        if isinstance(kind, StructType):
            fields = reader.fields(fill("coalesce($0, '{}')", t.STRING, _document(once)), kind)
            return fill(r"CASE WHEN regexp_matches($0, '\S') THEN $1 END", kind, once, fields)
        root = fill(r"regexp_replace($0, '^\s+', '')", t.STRING, _document(once))
        if isinstance(kind, ArrayType) and isinstance(kind.elementType, StructType):
            root = fill(f"CASE WHEN {_starts('{')} THEN '[' || $0 || ']' ELSE $0 END", t.STRING, root)
        return bound(root, lambda raw: reader.value(raw, kind))

    result = shared(as_text(text), read)
    return result.labelled("entries") if isinstance(kind, MapType) else called(result, text)


@scalar("get_json_object")
def get_json_object(text: Typed, path: Typed) -> Typed:
    spelled = path.constant(str, "the path of get_json_object")
    if not re.fullmatch(rf"\$(?:{_STEP.pattern})*", spelled) or '"' in spelled or "\\" in spelled:
        raise UnsupportedError(f"the JSON path {spelled!r}")
    steps = "".join(f"[{index}]" if index else f'."{name or key}"' for name, key, index in _STEP.findall(spelled))
    # Spark spells a null that is not a field's.
    function = "coalesce(json_extract_string($0, $1), CAST(json_extract($0, $1) AS VARCHAR))"
    sql = "json_extract_string($0, $1)" if steps.endswith('"') else function
    return fill(sql, t.STRING, _document(text), literal(f"${steps}"))


@scalar("json_array_length")
def json_array_length(text: Typed) -> Typed:
    return fill_as("CASE WHEN json_type($0) = 'ARRAY' THEN json_array_length($0) END", t.INT, _document(text))


@scalar("json_object_keys")
def json_object_keys(text: Typed) -> Typed:
    return fill("CASE WHEN json_type($0) = 'OBJECT' THEN json_keys($0) END", ArrayType(t.STRING), _document(text))
