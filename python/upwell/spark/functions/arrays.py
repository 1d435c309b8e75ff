"""Arrays."""

from dataclasses import replace
from functools import partial

from pyspark.sql.types import ArrayType, DataType, MapType

from upwell.spark import datatypes as t
from upwell.spark.casts import cast
from upwell.spark.coercion import common_type, implicit, mismatch, unified
from upwell.spark.errors import UnsupportedError
from upwell.spark.functions.registry import Lambda, scalar
from upwell.spark.functions.templates import as_int, as_text, called, fill, fill_as
from upwell.spark.nested import extract
from upwell.spark.ordering import ordered_as_in_spark
from upwell.spark.typed import Typed, bound, converted, each_element, failure, literal, member, packed, variable_for

_TRUE = literal(True)
_ZERO_INDEX = failure("[INVALID_INDEX_OF_ZERO] The first element has the index 1.")


def element_type(array: Typed) -> DataType:
    if not isinstance(array.type, ArrayType):
        raise mismatch(array, "an array")
    return array.type.elementType


def _with_element(array: Typed, element: Typed) -> tuple[Typed, Typed]:
    kind = common_type([element_type(array), element.type])
    return cast(array, ArrayType(kind)), cast(element, kind)


def _fill_lambda(sql: str, kind: DataType, *values: Typed) -> Typed:
    """`@` is a name for a lambda's parameter that hides none of those in the values."""
    return fill(sql.replace("@", variable_for(sql + "".join(value.sql for value in values))), kind, *values)


@scalar("array")
def array_of(*elements: Typed) -> Typed:
    items = unified(elements)
    kind = ArrayType(items[0].type if items else t.NULL)
    sql = f"list_value({', '.join(item.sql for item in items)})"
    return replace(converted(sql, kind) if kind.elementType == t.NULL else Typed(sql, kind), items=tuple(items))


@scalar("size", "cardinality", "array_size")
def size(collection: Typed) -> Typed:
    if isinstance(collection.type, MapType):
        return fill_as("cardinality($0)", t.INT, collection)
    if collection.type == t.NULL:
        return converted("NULL", t.INT)
    if not isinstance(collection.type, ArrayType):
        raise mismatch(collection, "an array or a map")
    return fill_as("len($0)", t.INT, collection)


def _element_at(is_try: bool, collection: Typed, key: Typed) -> Typed:
    if isinstance(collection.type, MapType):
        return extract(collection, key).labelled("")
    outside = failure("[INVALID_ARRAY_INDEX_IN_ELEMENT_AT] The index is out of bounds. Use try_element_at to get NULL.")
    checks = "" if key.is_literal and key.value else f"WHEN $1 = 0 AND $0 IS NOT NULL THEN {_ZERO_INDEX} "
    checks += "" if is_try else f"WHEN abs($1) > len($0) THEN {outside} "
    sql = f"CASE {checks}ELSE list_extract($0, $1) END" if checks else "list_extract($0, $1)"
    return fill(sql, element_type(collection), collection, as_int(key))


scalar("element_at")(partial(_element_at, False))
scalar("try_element_at")(partial(_element_at, True))


@scalar("get")
def get(array: Typed, index: Typed) -> Typed:
    return fill("list_extract($0, CASE WHEN $1 >= 0 THEN $1 + 1 END)", element_type(array), array, as_int(index))


@scalar("array_contains")
def array_contains(array: Typed, element: Typed) -> Typed:
    sql = "CASE WHEN list_contains($0, $1) THEN true WHEN $1 IS NOT NULL AND list_count($0) = len($0) THEN false END"
    return fill(sql, t.BOOLEAN, *_with_element(array, element))


@scalar("array_position")
def array_position(array: Typed, element: Typed) -> Typed:
    sql = "CASE WHEN $0 IS NOT NULL AND $1 IS NOT NULL THEN coalesce(list_position($0, $1), 0) END"
    return fill_as(sql, t.LONG, *_with_element(array, element))


def _edit(sql: str, array: Typed, element: Typed) -> Typed:
    array, element = _with_element(array, element)
    return _fill_lambda(sql, array.type, array, element)


scalar("array_append")(partial(_edit, "CASE WHEN $0 IS NOT NULL THEN list_append($0, $1) END"))
scalar("array_prepend")(partial(_edit, "CASE WHEN $0 IS NOT NULL THEN list_prepend($1, $0) END"))
scalar("array_remove")(
    partial(_edit, "CASE WHEN $1 IS NOT NULL THEN list_filter($0, lambda @: @ IS DISTINCT FROM $1) END")
)


@scalar("array_compact")
def array_compact(array: Typed) -> Typed:
    return _fill_lambda("list_filter($0, lambda @: @ IS NOT NULL)", ArrayType(element_type(array)), array)


@scalar("array_distinct")
def array_distinct(array: Typed) -> Typed:
    """DuckDB's list_distinct keeps neither the order nor NULL."""
    sql, kind = "list_filter($0, lambda @, @_at: list_position($0, @) = @_at)", ArrayType(element_type(array))
    return bound(array, lambda once: _fill_lambda(sql, kind, once))


def _combined(sql: str, left: Typed, right: Typed) -> Typed:
    left, right = unified([left, right])
    sql = f"CASE WHEN $0 IS NOT NULL AND $1 IS NOT NULL THEN {sql} END"
    return array_distinct(_fill_lambda(sql, left.type, left, right))


scalar("array_union")(partial(_combined, "list_concat($0, $1)"))
scalar("array_intersect")(partial(_combined, "list_filter($0, lambda @: list_position($1, @) IS NOT NULL)"))
scalar("array_except")(partial(_combined, "list_filter($0, lambda @: list_position($1, @) IS NULL)"))


@scalar("arrays_overlap")
def arrays_overlap(left: Typed, right: Typed) -> Typed:
    element_type(left)
    is_sure = "len($0) * len($1) = 0 OR list_count($0) + list_count($1) = len($0) + len($1)"
    sql = f"CASE WHEN list_has_any($0, $1) THEN true WHEN {is_sure} THEN false END"
    return fill(sql, t.BOOLEAN, *unified([left, right]))


def _sorted(array: Typed, order: str) -> Typed:
    kind = element_type(array)
    if isinstance(kind, MapType):
        raise mismatch(array, "an array that can be ordered")
    sql = f"list_sort($0, {order})"
    if ordered_as_in_spark(probe := Typed("", kind)) is probe:
        return fill(sql, array.type, array)

    def keyed(item: Typed) -> Typed:
        pair = packed([("key", ordered_as_in_spark(item)), ("item", item)])
        return Typed(f"CASE WHEN {item.sql} IS NOT NULL THEN {pair.sql} END", pair.type)

    pairs = each_element(array, keyed)
    return each_element(fill(sql, pairs.type, pairs), lambda pair: member(pair, "item", kind))


@scalar("sort_array")
def sort_array(array: Typed, ascends: Typed = _TRUE) -> Typed:
    order = "'ASC', 'NULLS FIRST'" if ascends.constant(bool, "the order of sort_array") else "'DESC', 'NULLS LAST'"
    return called(_sorted(array, order), array, ascends)


@scalar("array_sort")
def array_sort(array: Typed, comparator: Lambda | None = None) -> Typed:
    if comparator:
        raise UnsupportedError("array_sort with a comparator")
    return _sorted(array, "'ASC', 'NULLS LAST'")


def _extreme(direction: str, array: Typed) -> Typed:
    return fill("list_extract($0, 1)", element_type(array), _sorted(array, f"'{direction}', 'NULLS LAST'"))


scalar("array_min")(partial(_extreme, "ASC"))
scalar("array_max")(partial(_extreme, "DESC"))


@scalar("array_join")
def array_join(array: Typed, separator: Typed, for_null: Typed | None = None) -> Typed:
    texts = implicit(array, ArrayType(t.STRING))
    if for_null is None:
        texts = array_compact(texts)
    else:
        sql = "CASE WHEN $1 IS NOT NULL THEN list_transform($0, lambda @: coalesce(@, $1)) END"
        texts = _fill_lambda(sql, texts.type, texts, as_text(for_null))
    if isinstance(separator.value, str):
        joined = "list_aggregate($0, 'string_agg', $1)"
    else:
        joined = "list_reduce($0, lambda @, @_next: @ || $1 || @_next)"
    sql = f"CASE WHEN $1 IS NULL THEN NULL WHEN len($0) = 0 THEN '' ELSE {joined} END"
    return _fill_lambda(sql, t.STRING, texts, as_text(separator))


@scalar("slice")
def slice_of(array: Typed, start: Typed, length: Typed) -> Typed:
    error = failure("[INVALID_PARAMETER_VALUE] slice needs a start other than 0 and a length that is not negative.")
    first = "CASE WHEN $1 < 0 THEN len($0) + $1 + 1 ELSE $1 END"
    last = f"CASE WHEN $1 = 0 OR $2 < 0 THEN {error} WHEN {first} < 1 THEN 0 * $2 ELSE {first} + $2 - 1 END"
    sql = f"list_slice($0, greatest({first}, 1), {last})"
    return fill(sql, ArrayType(element_type(array)), array, as_int(start), as_int(length))


@scalar("flatten")
def flatten(arrays: Typed) -> Typed:
    if not isinstance(kind := element_type(arrays), ArrayType):
        raise mismatch(arrays, "an array of arrays")
    return fill("CASE WHEN list_count($0) = len($0) THEN flatten($0) END", kind, arrays)


@scalar("array_repeat")
def array_repeat(element: Typed, count: Typed) -> Typed:
    return _fill_lambda("list_transform(range($1), lambda @: $0)", ArrayType(element.type), element, as_int(count))


@scalar("sequence")
def sequence(start: Typed, stop: Typed, step: Typed | None = None) -> Typed:
    error = failure("The step of sequence does not lead from its start to its stop.")
    start, stop = unified([start, stop])
    if start.type in (t.DATE, t.TIMESTAMP, t.TIMESTAMP_NTZ):
        step = step or fill("to_days(CASE WHEN $0 <= $1 THEN 1 ELSE -1 END)", t.DAY_TIME, start, stop)
        if not isinstance(step.type, t.INTERVALS):
            raise mismatch(step, "an interval")
        # Each is counted from the start, so that the 31st comes back after a shorter month. DuckDB
        # counts from the one before, which can leave it one short.
        count = "len(generate_series($0, $1, $2))"
        items = f"list_transform(range({count} + sign({count})), lambda @: $0 + $2 * @)"
        series = f"list_filter({items}, lambda @: @ BETWEEN least($0, $1) AND greatest($0, $1))"
    else:
        start, stop, step = unified(
            [start, stop, step or fill("CASE WHEN $0 <= $1 THEN 1 ELSE -1 END", t.BYTE, start, stop)]
        )
        if start.type not in (t.BYTE, t.SHORT, t.INT, t.LONG):
            raise mismatch(start, "a whole number, a date or a time")
        series = "generate_series($0, $1, $2)"
    sql = f"CASE WHEN $0 = $1 AND $2 IS NOT NULL THEN [$0] WHEN len({series}) = 0 THEN {error} ELSE {series} END"
    return converted(_fill_lambda(sql, t.NULL, start, stop, step).sql, ArrayType(start.type))


@scalar("array_insert")
def array_insert(array: Typed, index: Typed, element: Typed) -> Typed:
    """Beyond either end, NULLs fill the gap."""
    array, element = _with_element(array, element)
    after = "list_resize($0, $1 - 1) || [$2] || $0[$1:]"
    gap = "list_resize($0[:0], greatest(-$1 - 1 - len($0), 0))"
    kept = "greatest(len($0) + $1 + 1, 0)"
    sql = (
        f"CASE WHEN $0 IS NULL THEN NULL WHEN $1 = 0 THEN {_ZERO_INDEX} WHEN $1 > 0 THEN {after} "
        f"WHEN $1 < 0 THEN $0[:{kept}] || [$2] || {gap} || $0[{kept} + 1:] END"
    )
    return fill(sql, array.type, array, as_int(index), element)
