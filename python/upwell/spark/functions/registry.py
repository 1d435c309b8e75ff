"""Spark's functions by name. Every module of this package is loaded, and registers its own.

    @scalar("upper", "ucase")
    def upper(text: Typed) -> Typed:
        return Typed(f"upper({implicit(text, STRING).sql})", STRING)

The Python signature is the function's signature in Spark, and a named argument becomes a keyword. The names are those
of Spark's SQL, and those that the client sends. The column is called `name(argument, ...)`, unless the result has a
`label`, in which `{name}` stands for the name that was called. An argument that is a lambda arrives as a `Lambda`.
`struct` and `window` are not here, since they need more than their arguments' values: see resolver.py.
"""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from pyspark.sql.types import DataType

from upwell.spark.errors import UnsupportedError
from upwell.spark.typed import Typed


class Kind(Enum):
    SCALAR = auto()
    VOLATILE = auto()
    AGGREGATE = auto()
    WINDOW = auto()
    GENERATOR = auto()


@dataclass(frozen=True)
class Function:
    kind: Kind
    translate: Callable[..., Any]


@dataclass(frozen=True)
class Lambda:
    """`body(*values)` is its result where its parameters are these values, which may be any SQL.

    `names` has an unused name for each parameter, for `lambda name: ...` in the SQL.
    """

    names: tuple[str, ...]
    body: Callable[..., Typed]

    def over(self, *kinds: DataType) -> Typed:
        """The result where the parameters are `names` and have these types. Types beyond the last are ignored."""
        return self.body(*(Typed(name, kind) for name, kind in zip(self.names, kinds, strict=False)))


_functions: dict[str, Function] = {}


def _registrar[F: Callable[..., Any]](kind: Kind, names: Sequence[str]) -> Callable[[F], F]:
    def register(translate: F) -> F:
        for name in names:
            assert name not in _functions, f"{name} is registered twice"
            _functions[name] = Function(kind, translate)
        return translate

    return register


def scalar[F: Callable[..., Typed]](*names: str) -> Callable[[F], F]:
    return _registrar(Kind.SCALAR, names)


def volatile[F: Callable[..., Typed]](*names: str) -> Callable[[F], F]:
    """A scalar function such as `rand`, whose column is computed once however often it is used."""
    return _registrar(Kind.VOLATILE, names)


def aggregate[F: Callable[..., Typed]](*names: str) -> Callable[[F], F]:
    """Its first parameter is the `Rows` that it aggregates."""
    return _registrar(Kind.AGGREGATE, names)


def window_function[F: Callable[..., Typed]](*names: str) -> Callable[[F], F]:
    """Its first parameter is the `Rows` of its window."""
    return _registrar(Kind.WINDOW, names)


def generator[F: Callable[..., Typed]](*names: str) -> Callable[[F], F]:
    """It gives an array of structs, each of which becomes a row. The name with `_outer` is registered too."""
    return _registrar(Kind.GENERATOR, [*names, *(f"{name}_outer" for name in names)])


@cache
def all_functions() -> dict[str, Function]:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    return _functions


def find_function(name: str) -> Function:
    if name not in all_functions():
        raise UnsupportedError(f"the function {name}")
    return _functions[name]
