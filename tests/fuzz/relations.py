"""What the operators build and read."""

from itertools import count
from typing import NamedTuple

from fuzz.values import Column


class Relation(NamedTuple):
    """A name, or a query. The names of `columns` are bare."""

    sql: str
    columns: list


class Source(NamedTuple):
    """A FROM clause, with the columns that it brings into scope."""

    sql: str
    columns: list


class Scope:
    """The relations that a query may name, and its supply of aliases."""

    def __init__(self, named, numbers=None):
        self.named = named
        self._numbers = numbers or count()

    def fresh(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def with_only(self, named):
        return Scope(named, self._numbers)

    def source(self, relation):
        alias = self.fresh("r")
        sql = relation.sql if relation.sql.isidentifier() else f"({relation.sql})"
        return Source(f"{sql} {alias}", [Column(f"{alias}.{name}", kind) for name, kind in relation.columns])


def select(outputs, rest, modifier=""):
    """`rest` is what follows FROM. The columns are named c0, c1 and so on."""
    items = ", ".join(f"{output.sql} AS c{index}" for index, output in enumerate(outputs))
    columns = [Column(f"c{index}", output.kind) for index, output in enumerate(outputs)]
    return Relation(f"SELECT {modifier}{items} FROM {rest}", columns)


def some_columns(choose, columns):
    return choose.branch("columns").some_of(columns, choose.weighted({1: 1, 2: 3, 3: 3}))
