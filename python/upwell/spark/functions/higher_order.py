"""Functions that take a lambda."""

from pyspark.sql.types import ArrayType

from upwell.spark import datatypes as t
from upwell.spark.casts import cast
from upwell.spark.coercion import common_type, condition, mismatch
from upwell.spark.functions.arrays import element_type
from upwell.spark.functions.maps import key_and_value, map_entries, map_from_entries, zipped
from upwell.spark.functions.registry import Lambda, scalar
from upwell.spark.functions.templates import fill
from upwell.spark.typed import Typed, bound, converted, member, packed, unless_null


def _applied(array: Typed, function: Lambda) -> tuple[str, Typed]:
    """The arguments of DuckDB's function up to the lambda's body, and that body. Spark counts from 0."""
    element, *index = function.names
    places = [converted(f"{name} - 1", t.INT) for name in index[:1]]
    body = function.body(Typed(element, element_type(array)), *places)
    return f"{array.sql}, lambda {', '.join(function.names)}:", body


@scalar("transform")
def transform(array: Typed, function: Lambda) -> Typed:
    head, body = _applied(array, function)
    return Typed(f"list_transform({head} {body.sql})", ArrayType(body.type))


@scalar("filter")
def keep(array: Typed, test: Lambda) -> Typed:
    head, body = _applied(array, test)
    return Typed(f"list_filter({head} {condition(body).sql})", array.type)


def _decided_by(decisive: bool, array: Typed, test: Lambda) -> Typed:
    head, body = _applied(array, test)
    results = Typed(f"list_transform({head} {condition(body).sql})", ArrayType(t.BOOLEAN))
    sql = (
        f"CASE WHEN list_contains($0, {decisive}) THEN {decisive} WHEN list_count($0) = len($0) THEN {not decisive} END"
    )
    return bound(results, lambda once: fill(sql, t.BOOLEAN, once))


@scalar("exists")
def exists(array: Typed, test: Lambda) -> Typed:
    return _decided_by(True, array, test)


@scalar("forall")
def for_all(array: Typed, test: Lambda) -> Typed:
    return _decided_by(False, array, test)


@scalar("aggregate", "reduce")
def fold(array: Typed, start: Typed, merge: Lambda, finish: Lambda | None = None) -> Typed:
    """DuckDB's state has the type of the elements, so each is a struct with room for both."""
    state, item, kind = merge.names[0], merge.names[-1], element_type(array)

    def pair(so_far: Typed, element: Typed) -> str:
        return packed([("state", so_far), ("element", element)]).sql

    def state_of(sql: str) -> Typed:
        return member(Typed(sql, t.NULL), "state", start.type)

    merged = merge.body(state_of(state), member(Typed(item, t.NULL), "element", kind))
    if common_type([merged.type, start.type]) != start.type:
        raise mismatch(merged, start.type.simpleString())
    nothing = converted("NULL", kind)
    items = f"list_transform({array.sql}, lambda {item}: {pair(converted('NULL', start.type), Typed(item, kind))})"
    step = f"lambda {state}, {item}: {pair(cast(merged, start.type), nothing)}"
    result = state_of(f"list_reduce({items}, {step}, {pair(start, nothing)})")
    if finish is None:
        return result
    finished = finish.over(start.type)
    sql = f"list_transform([{result.sql}], lambda {finish.names[0]}: {finished.sql})[1]"
    return unless_null(array, Typed(sql, finished.type))


@scalar("zip_with")
def zip_with(left: Typed, right: Typed, function: Lambda) -> Typed:
    name = function.names[0]
    body = function.body(Typed(f"{name}[1]", element_type(left)), Typed(f"{name}[2]", element_type(right)))
    return Typed(f"list_transform({zipped(left, right)}, lambda {name}: {body.sql})", ArrayType(body.type))


def _of_entry(function: Lambda, *, replaces: int | None = None) -> Lambda:
    """From a function of a key and a value. With `replaces`, it gives the entry with that part changed."""

    def body(entry: Typed) -> Typed:
        parts = key_and_value(entry)
        result = function.body(*parts)
        if replaces is None:
            return result
        parts[replaces] = result
        return packed(zip(("key", "value"), parts, strict=True))

    return Lambda(function.names[:1], body)


@scalar("map_filter")
def map_filter(value: Typed, test: Lambda) -> Typed:
    return map_from_entries(keep(map_entries(value), _of_entry(test)))


@scalar("transform_keys")
def transform_keys(value: Typed, function: Lambda) -> Typed:
    return map_from_entries(transform(map_entries(value), _of_entry(function, replaces=0)))


@scalar("transform_values")
def transform_values(value: Typed, function: Lambda) -> Typed:
    return map_from_entries(transform(map_entries(value), _of_entry(function, replaces=1)))
