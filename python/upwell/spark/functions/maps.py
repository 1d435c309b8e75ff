"""Maps and structs. DuckDB refuses a NULL or a repeated key, as Spark does."""

from dataclasses import replace

from pyspark.sql.types import ArrayType, MapType, StructType

from upwell.spark import datatypes as t
from upwell.spark.casts import cast
from upwell.spark.coercion import common_type, mismatch, unified
from upwell.spark.errors import AnalysisError
from upwell.spark.functions.arrays import array_of, element_type
from upwell.spark.functions.regexes import split
from upwell.spark.functions.registry import scalar
from upwell.spark.functions.strings import concat
from upwell.spark.functions.templates import called, fill, fill_as
from upwell.spark.nested import fields_of
from upwell.spark.typed import Typed, each_element, literal, packed

_COMMA, _COLON = literal(","), literal(":")


def map_type(value: Typed) -> MapType:
    if not isinstance(value.type, MapType):
        raise mismatch(value, "a map")
    return value.type


def _pairs(parts: tuple[Typed, ...]) -> list[tuple[Typed, Typed]]:
    if len(parts) % 2:
        raise AnalysisError("each key or name needs a value")
    return list(zip(parts[::2], parts[1::2], strict=True))


@scalar("named_struct")
def named_struct(*parts: Typed) -> Typed:
    return packed((name.constant(str, "the name of a field"), value) for name, value in _pairs(parts))


@scalar("map")
def map_of(*parts: Typed) -> Typed:
    pairs = _pairs(parts)
    keys, values = unified([key for key, _ in pairs]), unified([value for _, value in pairs])
    items = tuple(item for pair in zip(keys, values, strict=True) for item in pair)
    return replace(map_from_arrays(array_of(*keys), array_of(*values)), items=items)


@scalar("map_from_arrays")
def map_from_arrays(keys: Typed, values: Typed) -> Typed:
    return fill("map($0, $1)", MapType(element_type(keys), element_type(values)), keys, values)


@scalar("map_from_entries")
def map_from_entries(entries: Typed) -> Typed:
    entry = element_type(entries)
    if not isinstance(entry, StructType) or len(entry) != 2:
        raise mismatch(entries, "an array of pairs")
    sql = "map_from_entries(CASE WHEN list_count($0) = len($0) THEN $0 END)"
    return fill(sql, MapType(entry[0].dataType, entry[1].dataType), entries)


@scalar("map_keys")
def map_keys(value: Typed) -> Typed:
    return fill("map_keys($0)", ArrayType(map_type(value).keyType), value)


@scalar("map_values")
def map_values(value: Typed) -> Typed:
    return fill("map_values($0)", ArrayType(map_type(value).valueType), value)


@scalar("map_entries")
def map_entries(value: Typed) -> Typed:
    kind = map_type(value)
    return fill("map_entries($0)", ArrayType(t.struct_of([("key", kind.keyType), ("value", kind.valueType)])), value)


def key_and_value(entry: Typed) -> list[Typed]:
    return [field for _, field in fields_of(entry)]


@scalar("map_contains_key")
def map_contains_key(value: Typed, key: Typed) -> Typed:
    kind = common_type([map_type(value).keyType, key.type])
    return fill("list_contains($0, $1)", t.BOOLEAN, cast(map_keys(value), ArrayType(kind)), cast(key, kind))


@scalar("map_concat")
def map_concat(first: Typed, *others: Typed) -> Typed:
    return map_from_entries(concat(*map(map_entries, unified([first, *others]))))


@scalar("str_to_map")
def str_to_map(text: Typed, between_pairs: Typed = _COMMA, within_pair: Typed = _COLON) -> Typed:
    def entry(pair: Typed) -> Typed:
        kind = t.struct_of([("key", t.STRING), ("value", t.STRING)])
        return fill_as("row($0[1], $0[2])", kind, split(pair, within_pair, literal(2)))

    return called(map_from_entries(each_element(split(text, between_pairs), entry)), text, between_pairs, within_pair)


@scalar("arrays_zip")
def arrays_zip(first: Typed, *others: Typed) -> Typed:
    """A field is named after its array if that is a column, and otherwise by its position."""
    arrays = [first, *others]
    names = [_name_of(array) or str(at) for at, array in enumerate(arrays)]
    fields = [Typed(f"zipped[{at}]", element_type(array)) for at, array in enumerate(arrays, 1)]
    row = packed(zip(names, fields, strict=True))
    return Typed(f"list_transform({zipped(*arrays)}, lambda zipped: {row.sql})", ArrayType(row.type))


def zipped(*arrays: Typed) -> str:
    """Structs without names, as many as the longest array has elements."""
    places = [f"${at}" for at in range(len(arrays))]
    present = " AND ".join(f"{place} IS NOT NULL" for place in places)
    return fill(f"CASE WHEN {present} THEN list_zip({', '.join(places)}) END", t.NULL, *arrays).sql


def _name_of(value: Typed) -> str | None:
    name = value.label.rpartition(" AS ")[2].rpartition(".")[2]
    return name if name.isidentifier() else None
