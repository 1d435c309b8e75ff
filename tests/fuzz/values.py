"""The kinds of value, with domains so small that keys meet, rows repeat and orders tie."""

from enum import Enum
from typing import NamedTuple


class Kind(Enum):
    INT = "INT"
    TEXT = "VARCHAR"
    DECIMAL = "DECIMAL(9, 2)"
    DOUBLE = "DOUBLE"
    DATE = "DATE"
    BOOL = "BOOLEAN"
    LIST = "INT[]"


class Column(NamedTuple):
    """A column's name, or any expression."""

    sql: str
    kind: Kind


KIND_WEIGHTS = {Kind.INT: 9, Kind.TEXT: 3, Kind.DECIMAL: 1, Kind.DOUBLE: 2, Kind.DATE: 1, Kind.BOOL: 1, Kind.LIST: 1}
NUMBERS = (Kind.INT, Kind.DECIMAL, Kind.DOUBLE)

# Doubles are multiples of 1/4, so their sums are exact in any order. Dates lie far to either side of today.
LITERALS = {
    Kind.INT: ["1", "0", "2", "3", "1", "2", "(-1)"],
    Kind.TEXT: ["'a'", "'b'", "''", "'a'", "'é'", "'a string that is not inlined'"],
    Kind.DECIMAL: ["1.00", "0.00", "(-1.00)", "2.50", "0.01"],
    Kind.DOUBLE: ["1e0", "0e0", "'-0.0'::DOUBLE", "(-1e0)", "2.5e0", "0.25e0"],
    Kind.DATE: [
        "DATE '2024-01-31'",
        "DATE '2024-02-01'",
        "DATE '2024-02-02'",
        "DATE '1969-12-31'",
        "DATE '2999-01-01'",
    ],
    Kind.BOOL: ["true", "false"],
    Kind.LIST: ["[1]", "[]::INT[]", "[1, 2]", "[2, 2]", "[NULL, 3]"],
}
NON_FINITE = ["'nan'::DOUBLE", "'inf'::DOUBLE", "'-inf'::DOUBLE"]


def of_kind(columns, *kinds):
    return [column for column in columns if column.kind in kinds]


def joined(columns):
    return ", ".join(column.sql for column in columns)


def rounded(sql):
    """An inexact number as an integer, so that its last digits cannot decide a group, an order or a filter."""
    return f"TRY_CAST(floor({sql} * 101 + 0.3183) AS INT)"
