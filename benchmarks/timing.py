"""The clock. All times in the benchmarks are milliseconds."""

import time
from collections.abc import Callable, Iterable
from typing import Any, Protocol

type Rows = list[tuple[Any, ...]]


class Result(Protocol):
    def fetchall(self) -> Rows: ...


class Connection(Protocol):
    def execute(self, sql: str, /) -> Result: ...


def time_call(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def time_statements(connection: Connection, statements: Iterable[str]) -> list[float]:
    def time_one(statement: str) -> float:
        return time_call(lambda: connection.execute(statement).fetchall())

    return [time_one(statement) for statement in statements]
