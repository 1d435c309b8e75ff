"""The parts of structs, arrays and maps."""

from pyspark.sql.types import ArrayType, IntegralType, MapType, StructField, StructType

from upwell.spark import datatypes as t
from upwell.spark.coercion import implicit, mismatch
from upwell.spark.errors import AnalysisError
from upwell.spark.typed import Typed, each_element, failure, literal, member, packed, shared, unless_null


def extract(value: Typed, key: Typed) -> Typed:
    label = f"{value.label}[{key.label}]"
    match value.type:
        case MapType(keyType=key_type, valueType=value_type):
            return Typed(f"map_extract_value({value.sql}, {implicit(key, key_type).sql})", value_type, label)
        case ArrayType() if isinstance(key.type, IntegralType):
            return shared(value, lambda array: shared(key, lambda index: _element(array, index))).labelled(label)
    name = key.constant(str, "the name of a field")
    return _field(value, name).labelled(f"{value.label}.{name}")


def follow(value: Typed, path: tuple[str, ...]) -> Typed:
    for name in path:
        value = extract(value, literal(name))
    return value


def fields_of(struct: Typed) -> list[tuple[str, Typed]]:
    if not isinstance(struct.type, StructType):
        raise mismatch(struct, "a struct")
    return [(field.name, member(struct, field.name, field.dataType)) for field in struct.type]


def with_field(struct: Typed, path: tuple[str, ...], value: Typed | None) -> Typed:
    """Adds or replaces a field, or drops it if there is no value."""

    def updated(whole: Typed) -> Typed:
        name = path[0]
        new = with_field(_field(whole, name), path[1:], value) if path[1:] else value
        fields = {old.lower(): (old, field) for old, field in fields_of(whole)}
        if new is None:
            fields.pop(name.lower(), None)
        else:
            fields[name.lower()] = (name, new)
        return unless_null(whole, packed(fields.values()))

    return shared(struct, updated)


def _field(value: Typed, name: str) -> Typed:
    if isinstance(value.type, ArrayType):
        return each_element(value, lambda element: _field(element, name))
    if not isinstance(value.type, StructType):
        raise mismatch(value, f"a struct with the field {name}")
    field = _find_field(value.type, name)
    return member(value, field.name, field.dataType)


def _find_field(struct: StructType, name: str) -> StructField:
    for field in struct.fields:
        if field.name.lower() == name.lower():
            return field
    raise AnalysisError(f"there is no field {name} among {', '.join(struct.names)}")


def _element(array: Typed, index: Typed) -> Typed:
    assert isinstance(array.type, ArrayType)
    at = implicit(index, t.LONG).sql
    error = failure("[INVALID_ARRAY_INDEX] The index is out of bounds. Use get() to get NULL.")
    is_outside = f"len({array.sql}) <= CASE WHEN {at} < 0 THEN {2**63 - 1} ELSE {at} END"
    return Typed(f"CASE WHEN {is_outside} THEN {error} ELSE {array.sql}[{at} + 1] END", array.type.elementType)
