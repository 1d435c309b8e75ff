from __future__ import annotations

from typing import TYPE_CHECKING, Any

import _upwell

if TYPE_CHECKING:
    import pyarrow

type Row = tuple[Any, ...]


class Rows:
    """What is left to fetch of a result, if there is one. Rows become Python objects a batch at a time."""

    def __init__(self, result: _upwell.Result | None) -> None:
        self._result = result
        self._arrow_schema: pyarrow.Schema | None = None
        self._batch: list[Row] = []
        self._batch_position = 0
        self._taken = 0

    def take(self, count: int) -> list[Row]:
        rows: list[Row] = []
        while len(rows) < count and self._fill_batch():
            part = self._batch[self._batch_position : self._batch_position + count - len(rows)]
            self._batch_position += len(part)
            self._taken += len(part)
            rows += part
        return rows

    def take_as_arrow(self) -> pyarrow.Table:
        import pyarrow

        result, self._result, self._batch = self._result, None, []
        if result is None:
            return pyarrow.Table.from_batches([], self._arrow_schema or pyarrow.schema([]))
        table = pyarrow.RecordBatchReader.from_stream(result).read_all()
        self._arrow_schema = table.schema
        return table.slice(self._taken)

    def _fill_batch(self) -> bool:
        if self._batch_position >= len(self._batch):
            self._batch = self._result.next_rows() if self._result else []
            self._batch_position = 0
        return bool(self._batch)
