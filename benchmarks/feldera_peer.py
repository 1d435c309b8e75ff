"""Drives the program in feldera/, whose main.rs describes the messages."""

import os
import struct
import subprocess
from collections.abc import Iterator
from typing import Self

from benchmarks.duck import Duck
from benchmarks.memory import MemoryWatch

RUN_TRANSACTION = -1
BATCH_ROWS = 250_000


def as_integer(column: str, kind: str) -> str:
    if kind == "DATE":
        return f"{column} - DATE '1970-01-01'"
    if kind == "VARCHAR":
        return f"hash({column}) >> 1"
    if kind.startswith("DECIMAL"):
        return f"{column} * {10 ** int(kind.rstrip(')').split(',')[1])}"
    return column


def coded(duck: Duck, query: str, weight: int) -> str:
    """The query with every column as a 64-bit integer, and the weight last."""
    columns = [f"({as_integer(name, kind)})::BIGINT" for name, kind, *_ in duck.rows(f"DESCRIBE {query}")]
    return f"SELECT {', '.join(columns)}, ({weight})::BIGINT FROM ({query})"


class FelderaPeer:
    def __init__(self, duck: Duck, query_name: str, constant: str) -> None:
        self._duck = duck
        code = duck.rows(coded(duck, f"SELECT {constant} AS constant", weight=1))[0][0]
        command = [os.environ["UPWELL_BENCH_FELDERA"], query_name, str(code)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout
        self.memory = MemoryWatch(self._process.pid)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.memory.stop()
        self._process.kill()
        self._process.wait()

    def load(self, table: int, query: str) -> None:
        """In many transactions, so that the peak of memory is the circuit's state and not one huge input."""
        for message in self._messages(table, query, weight=1):
            self._requests.write(message)
            self.time_transaction()

    def send(self, table: int, query: str, weight: int) -> None:
        self._requests.writelines(self._messages(table, query, weight))

    def time_transaction(self) -> float:
        self._requests.write(struct.pack("qq", RUN_TRANSACTION, 0))
        self._requests.flush()
        if not (answer := self._answers.readline()):
            raise RuntimeError("Feldera's process ended")
        return float(answer)

    def finish(self) -> list[tuple[int, ...]]:
        """The rows of the view, as `coded` would give them."""
        self._requests.close()
        return [tuple(map(int, line.split())) for line in self._answers]

    def _messages(self, table: int, query: str, weight: int) -> Iterator[bytes]:
        for batch in self._duck.connection.execute(coded(self._duck, query, weight)).to_arrow_reader(BATCH_ROWS):
            values = batch.to_tensor(row_major=True)
            yield struct.pack("qq", table, values.size) + bytes(memoryview(values))
