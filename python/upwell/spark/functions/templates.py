"""Functions written as SQL in which $0, $1 and so on stand for the arguments."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from pyspark.sql.types import DataType

from upwell.spark import datatypes as t
from upwell.spark.coercion import implicit
from upwell.spark.errors import UnsupportedError
from upwell.spark.functions.registry import scalar
from upwell.spark.quoting import Value
from upwell.spark.typed import Typed, converted, literal, shared

type Coercion = DataType | Callable[[Typed], Typed]

_PLACE = re.compile(r"\$(\d+)")


def fill(sql: str, kind: DataType, *values: Typed) -> Typed:
    """A long value that the SQL repeats is written once. Text from the user must be a value, never part of `sql`."""
    places = [int(place) for place in _PLACE.findall(sql)]

    def filled(*ready: Typed) -> Typed:
        if len(ready) == len(values):
            return Typed(_PLACE.sub(lambda place: ready[int(place[1])].sql, sql), kind)
        value = values[len(ready)]
        if places.count(len(ready)) > 1:
            return shared(value, lambda once: filled(*ready, once))
        return filled(*ready, value)

    return filled()


def fill_as(sql: str, kind: DataType, *values: Typed) -> Typed:
    """For SQL whose type in DuckDB may not be `kind`."""
    return converted(fill(sql, kind, *values).sql, kind)


def define(names: str, sql: str, kind: DataType, *parameters: Coercion, defaults: Sequence[Value] = ()) -> None:
    """Registers a function under each of the names, as its columns spell them. `defaults` are the last values."""

    def translate(name: str, *given: Typed) -> Typed:
        missing = len(parameters) - len(given)
        if not 0 <= missing <= len(defaults):
            raise UnsupportedError(f"the function {name.lower()} with these {len(given)} arguments")
        arguments = [*given, *map(literal, defaults[len(defaults) - missing :])]
        values = [
            implicit(value, coercion) if isinstance(coercion, DataType) else coercion(value)
            for value, coercion in zip(arguments, parameters, strict=True)
        ]
        return called((fill_as if kind in (t.INT, t.LONG) else fill)(sql, kind, *values), *arguments, name=name)

    for spelling in names.split():
        scalar(spelling.lower())(partial(translate, spelling))


def called(result: Typed, *arguments: Typed, name: str = "{name}") -> Typed:
    """With the name of a column that shows these arguments, as Spark shows defaults too."""
    return result.labelled(f"{name}({', '.join(argument.label for argument in arguments)})")


def as_text(value: Typed) -> Typed:
    return implicit(value, t.STRING)


def as_int(value: Typed) -> Typed:
    return implicit(value, t.INT)


def as_double(value: Typed) -> Typed:
    return implicit(value, t.DOUBLE)


def as_bytes(value: Typed) -> Typed:
    return implicit(value, t.BINARY)
