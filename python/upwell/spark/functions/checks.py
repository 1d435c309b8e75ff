"""Functions that test a value, stand in for one, or fail the query."""

from upwell.spark import datatypes as t
from upwell.spark.coercion import condition
from upwell.spark.functions.mathematics import refuse_chosen
from upwell.spark.functions.predicates import coalesce, null_if
from upwell.spark.functions.registry import scalar, volatile
from upwell.spark.functions.templates import as_text, called, fill_as
from upwell.spark.typed import Typed, literal

_ZERO = literal(0)


@scalar("nullifzero")
def null_if_zero(value: Typed) -> Typed:
    return null_if(value, _ZERO)


@scalar("zeroifnull")
def zero_if_null(value: Typed) -> Typed:
    return coalesce(value, _ZERO)


@scalar("typeof")
def type_of(value: Typed) -> Typed:
    return called(literal(value.type.simpleString()), value)


@scalar("raise_error")
def raise_error(message: Typed) -> Typed:
    return fill_as("error('[USER_RAISED_EXCEPTION] ' || coalesce($0, 'null'))", t.NULL, as_text(message))


@scalar("assert_true")
def assert_true(test: Typed, message: Typed | None = None) -> Typed:
    message = message or literal(f"'{test.label}' is not true!")
    result = fill_as("CASE WHEN $0 THEN NULL ELSE $1 END", t.NULL, condition(test), raise_error(message))
    return called(result, test, message)


@volatile("uuid")
def random_identifier(seed: Typed | None = None) -> Typed:
    refuse_chosen(seed)
    return Typed("CAST(uuid() AS VARCHAR)", t.STRING, "uuid()")
