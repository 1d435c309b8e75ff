"""Conversions between Arrow and pandas. Importing this needs pyarrow, so the client does it only on demand."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import TYPE_CHECKING

import pyarrow

if TYPE_CHECKING:
    import pandas


def to_arrow(data: object) -> pyarrow.Table:
    """A DataFrame's index is not a column."""
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        return pyarrow.Table.from_pandas(data, preserve_index=False)
    return pyarrow.table(data)


def over_capsules(function: Callable[..., object]) -> Callable[[object, object], object]:
    def call(schema: object, array: object) -> object:
        arguments = pyarrow.record_batch(SimpleNamespace(__arrow_c_array__=lambda *_: (schema, array)))
        values = function(*arguments.columns)
        column = values.combine_chunks() if isinstance(values, pyarrow.ChunkedArray) else values
        return pyarrow.record_batch({"result": column}).__arrow_c_array__()

    return call


def to_pandas(table: pyarrow.Table) -> pandas.DataFrame:
    import pandas

    frame = pandas.DataFrame({index: _to_series(column) for index, column in enumerate(table.columns)})
    frame.columns = table.column_names
    return frame


def _to_series(column: pyarrow.ChunkedArray) -> pandas.Series:
    import pandas

    if pyarrow.types.is_decimal(column.type):
        column = column.cast(pyarrow.float64())
    if column.null_count and (pyarrow.types.is_integer(column.type) or pyarrow.types.is_boolean(column.type)):
        # As floats, large integers would lose digits.
        nullable = pandas.array(pyarrow.array([], column.type).to_numpy(zero_copy_only=False)).dtype
        return column.to_pandas(types_mapper=lambda _: nullable)
    return column.to_pandas(date_as_object=False)
