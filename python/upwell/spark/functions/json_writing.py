"""Writes JSON as Spark spells it."""

import json

from pyspark.sql.types import ArrayType, DecimalType, MapType, NumericType, StructType

from upwell.spark import datatypes as t
from upwell.spark.coercion import mismatch
from upwell.spark.errors import UnsupportedError
from upwell.spark.functions.arrays import array_join
from upwell.spark.functions.date_patterns import written
from upwell.spark.functions.dates import as_instant
from upwell.spark.functions.json_reading import FORMAT_OPTIONS, options_of, spelled_double
from upwell.spark.functions.maps import key_and_value, map_entries
from upwell.spark.functions.registry import scalar
from upwell.spark.functions.strings import concat, concat_with_separator
from upwell.spark.functions.templates import as_text, called, fill
from upwell.spark.nested import fields_of
from upwell.spark.typed import Typed, each_element, literal, shared, unless_null

_COMMA = literal(",")
_PATTERNS = {
    "dateformat": "yyyy-MM-dd",
    "timestampformat": "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
    "timestampntzformat": "yyyy-MM-dd'T'HH:mm:ss.SSS",
}
# Java gives a smaller decimal an exponent.
_LARGEST_PLAIN_SCALE = 6


def _quoted(text: Typed) -> Typed:
    return fill("CAST(to_json($0) AS VARCHAR)", t.STRING, text)


def _enclosed(text: Typed, brackets: str) -> Typed:
    return concat(literal(brackets[0]), text, literal(brackets[1]))


def _tiny_decimal(number: Typed, scale: int) -> Typed:
    digits = "regexp_replace($1, '^-?[0.]*(.)', '\\1')"
    mantissa = rf"regexp_replace({digits}, '^(.)(.+)', '\1.\2')"
    tiny = f"CASE WHEN $0 < 0 THEN '-' ELSE '' END || {mantissa} || 'E' || (length({digits}) - {scale + 1})"
    return fill(f"CASE WHEN abs($0) < 0.000001 THEN {tiny} ELSE $1 END", t.STRING, number, as_text(number))


class _Writer:
    """Its methods give NULL for NULL."""

    def __init__(self, options: dict[str, str]) -> None:
        self._options = _PATTERNS | options
        self._keeps_nulls = options.get("ignorenullfields", "true").lower() == "false"

    def value(self, value: Typed) -> Typed:
        kind = value.type
        if isinstance(kind, StructType):
            return shared(value, self._struct)
        if isinstance(kind, ArrayType):
            return _enclosed(array_join(each_element(value, self._or_null), _COMMA), "[]")
        if isinstance(kind, MapType):
            return _enclosed(array_join(each_element(map_entries(value), self._entry), _COMMA), "{}")
        if kind in FORMAT_OPTIONS:
            return _quoted(written(as_instant(value), self._options[FORMAT_OPTIONS[kind]]))
        if kind in (t.STRING, t.BINARY):
            return _quoted(value if kind == t.STRING else fill("to_base64($0)", t.STRING, value))
        if kind in (t.FLOAT, t.DOUBLE):
            return spelled_double(value)
        if isinstance(kind, DecimalType) and kind.scale > _LARGEST_PLAIN_SCALE:
            return _tiny_decimal(value, kind.scale)
        if isinstance(kind, NumericType) or kind in (t.BOOLEAN, t.NULL):
            return as_text(value)
        raise UnsupportedError(f"writing a {kind.simpleString()} as JSON")

    def _or_null(self, value: Typed) -> Typed:
        return fill("coalesce($0, 'null')", t.STRING, self.value(value))

    def _struct(self, struct: Typed) -> Typed:
        write = self._or_null if self._keeps_nulls else self.value
        members = [
            concat(literal(json.dumps(name, ensure_ascii=False) + ":"), write(field))
            for name, field in fields_of(struct)
        ]
        return unless_null(struct, _enclosed(concat_with_separator(_COMMA, *members), "{}"))

    def _entry(self, entry: Typed) -> Typed:
        key, value = key_and_value(entry)
        if key.type not in (t.STRING, t.INT, t.LONG, t.SHORT, t.BYTE, t.BOOLEAN):
            raise UnsupportedError(f"writing a key of the type {key.type.simpleString()} as JSON")
        return concat(_quoted(as_text(key)), literal(":"), self._or_null(value))


@scalar("to_json")
def to_json(value: Typed, options: Typed | None = None) -> Typed:
    if not isinstance(value.type, StructType | ArrayType | MapType):
        raise mismatch(value, "a struct, an array or a map")
    return called(_Writer(options_of(options, [*_PATTERNS, "ignorenullfields"])).value(value), value)
