"""Spark's order of structs and arrays, in which a NULL inside comes first. In DuckDB it comes last."""

from pyspark.sql.types import ArrayType, StructType

from upwell.spark import datatypes as t
from upwell.spark.nested import fields_of
from upwell.spark.typed import Typed, each_element, packed, shared, unless_null


def ordered_as_in_spark(value: Typed) -> Typed:
    """A key that DuckDB orders as Spark orders the value. It is the value itself unless that is nested."""
    if isinstance(value.type, ArrayType):
        return each_element(value, _null_first).labelled(value.label)
    if isinstance(value.type, StructType):
        return shared(value, _fields_null_first).labelled(value.label)
    return value


def _fields_null_first(struct: Typed) -> Typed:
    return unless_null(struct, packed((name, _null_first(field)) for name, field in fields_of(struct)))


def _null_first(part: Typed) -> Typed:
    return packed([("is_present", Typed(f"({part.sql} IS NOT NULL)", t.BOOLEAN)), ("value", ordered_as_in_spark(part))])
