from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import _upwell

from upwell.errors import InterfaceError, ProgrammingError

if TYPE_CHECKING:
    import pandas
    import pyarrow

    from upwell.connection import Connection

type Parameters = Sequence[object] | Mapping[str, object]
type Row = tuple[Any, ...]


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
        self._closed = False
        self._hold(None)

    def execute(self, sql: str, parameters: Parameters | None = None) -> Self:
        """Runs the statements in turn, stopping at an error. With parameters there must be only one."""
        self._check_open()
        self._hold(None)
        self._hold(self.connection._run(sql, parameters))
        return self

    def executemany(self, sql: str, parameter_sets: Iterable[Parameters]) -> Self:
        """Runs and commits the statement once for each set. Connection.register loads many rows much faster."""
        self._check_open()
        counts = [self.execute(sql, parameters).rowcount for parameters in parameter_sets]
        self._hold(None)
        self.rowcount = -1 if -1 in counts else sum(counts)
        return self

    def fetchone(self) -> Row | None:
        rows = self.fetchmany(1)
        return rows[0] if rows else None

    def fetchmany(self, size: int | None = None) -> list[Row]:
        self._check_rows()
        size = self.arraysize if size is None else size
        if size < 0:
            raise ProgrammingError(f"cannot fetch {size} rows")
        rows: list[Row] = []
        while len(rows) < size and self._fill_batch():
            taken = self._batch[self._batch_position : self._batch_position + size - len(rows)]
            self._batch_position += len(taken)
            self._fetched += len(taken)
            rows += taken
        return rows

    def fetchall(self) -> list[Row]:
        return self.fetchmany(sys.maxsize)

    def fetch_arrow_table(self) -> pyarrow.Table:
        """The remaining rows."""
        import pyarrow

        self._check_rows()
        if self._result is not None:
            with self.connection._lock:
                self._arrow = pyarrow.RecordBatchReader.from_stream(self._result).read_all()
        if self.description is None:
            return pyarrow.table({})
        table = self._arrow.slice(self._fetched)
        self._result, self._arrow, self._batch = None, table.schema.empty_table(), []
        return table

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
        self._result, self._batch = None, []

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        row = self.fetchone()
        if row is None:
            raise StopIteration
        return row

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _hold(self, result: _upwell.Result | None) -> None:
        self._executed = result is not None
        self.rowcount = result.row_count if result else -1
        self._result = result if result and result.has_rows else None
        self.description = [Column(*column) for column in self._result.columns] if self._result else None
        self._batch: list[Row] = []
        self._batch_position = 0
        self._fetched = 0

    def _fill_batch(self) -> bool:
        if self._batch_position >= len(self._batch):
            self._batch = self._result.next_rows() if self._result else []
            self._batch_position = 0
        return bool(self._batch)

    def _check_open(self) -> None:
        if self._closed:
            raise InterfaceError("the cursor is closed")

    def _check_rows(self) -> None:
        self._check_open()
        if not self._executed:
            raise ProgrammingError("there is nothing to fetch: no statement has succeeded on this cursor")
