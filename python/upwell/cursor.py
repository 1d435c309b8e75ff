from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

from upwell.errors import InterfaceError, ProgrammingError
from upwell.rows import Row, Rows

if TYPE_CHECKING:
    import pandas
    import pyarrow

    from upwell.connection import Connection

type Parameters = Sequence[object] | Mapping[str, object]


class Column(NamedTuple):
    """An item of Cursor.description. `type_code` is the SQL type's name."""

    name: str
    type_code: str
    display_size: None = None
    internal_size: None = None
    precision: None = None
    scale: None = None
    null_ok: None = None


class Cursor:
    """Runs statements and holds the last one's result. One thread at a time may use it."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.arraysize = 1
        self.rowcount = -1
        self.description: list[Column] | None = None
        self._rows: Rows | None = None
        self._closed = False

    def execute(self, sql: str, parameters: Parameters | None = None) -> Self:
        """Runs the statements in turn, stopping at an error. With parameters there must be only one."""
        self._forget_result()
        result = self.connection._run(sql, parameters)
        if result and result.has_rows:
            self.rowcount = result.row_count
            self.description = [Column(*column) for column in result.columns]
        self._rows = Rows(result if self.description else None)
        return self

    def executemany(self, sql: str, parameter_sets: Iterable[Parameters]) -> Self:
        """Runs the statement once for each set. Connection.register loads many rows much faster."""
        self._forget_result()
        counts = [self.execute(sql, parameters).rowcount for parameters in parameter_sets]
        self._forget_result()
        self.rowcount = -1 if -1 in counts else sum(counts)
        self._rows = Rows(None)
        return self

    def fetchone(self) -> Row | None:
        return next(self, None)

    def fetchmany(self, size: int | None = None) -> list[Row]:
        return self._remaining().take(self.arraysize if size is None else size)

    def fetchall(self) -> list[Row]:
        return self._remaining().take(sys.maxsize)

    def fetch_arrow_table(self) -> pyarrow.Table:
        """The remaining rows."""
        with self.connection._lock:  # the export reads the session's settings
            return self._remaining().take_as_arrow()

    def fetch_df(self) -> pandas.DataFrame:
        """The remaining rows."""
        from upwell import frames

        return frames.to_pandas(self.fetch_arrow_table())

    # The short names that DuckDB's client has.
    arrow = fetch_arrow_table
    df = fetch_df

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing, as DB-API allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Does nothing, as DB-API allows."""

    def close(self) -> None:
        self._closed = True
        self._rows = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        return next(iter(self._remaining().take(1)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _check_open(self) -> None:
        if self._closed:
            raise InterfaceError("the cursor is closed")

    def _forget_result(self) -> None:
        self._check_open()
        self.rowcount, self.description, self._rows = -1, None, None

    def _remaining(self) -> Rows:
        rows = self._rows
        self._check_open()
        if rows is None:
            raise ProgrammingError("there is nothing to fetch: no statement has succeeded on this cursor")
        return rows
