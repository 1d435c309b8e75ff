from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from typing import Self

import _upwell

from upwell.cursor import Cursor, Parameters
from upwell.errors import InterfaceError, ProgrammingError


def connect(lake: str | os.PathLike[str]) -> Connection:
    """Opens the lake in this folder or at this s3:// URL, creating it if absent."""
    return Connection(lake)


class Connection:
    """A session on a lake. Until begin(), each statement commits by itself. Threads that share it take turns."""

    def __init__(self, lake: str | os.PathLike[str]) -> None:
        self._session: _upwell.Session | None = _upwell.open_session(os.fspath(lake))
        self._lock = threading.RLock()
        self._cursors: weakref.WeakSet[Cursor] = weakref.WeakSet()

    def cursor(self) -> Cursor:
        with self._lock:
            self._open_session()
            cursor = Cursor(self)
            self._cursors.add(cursor)
            return cursor

    def execute(self, sql: str, parameters: Parameters | None = None) -> Cursor:
        """Cursor.execute on a new cursor."""
        return self.cursor().execute(sql, parameters)

    def executemany(self, sql: str, parameter_sets: Iterable[Parameters]) -> Cursor:
        """Cursor.executemany on a new cursor."""
        return self.cursor().executemany(sql, parameter_sets)

    def register(self, name: str, data: object) -> None:
        """Lets this connection query a pandas DataFrame, or anything that pyarrow.table accepts, as `name`."""
        from upwell import frames

        table = frames.to_arrow(data)
        with self._lock:
            self._open_session().register(name, table)

    def create_function(
        self,
        name: str,
        function: Callable[..., object],
        parameter_types: Iterable[str],
        return_type: str,
        deterministic: bool = True,
    ) -> None:
        """Lets SQL call a function from pyarrow arrays to an array. Other code needs another name: views go by it."""
        from upwell import frames

        call = frames.over_capsules(function)
        with self._lock:
            self._open_session().create_function(name, call, list(parameter_types), return_type, deterministic)

    def unregister(self, name: str) -> None:
        quoted = name.replace('"', '""')
        self.execute(f'DROP VIEW temp.main."{quoted}"')

    def interrupt(self) -> None:
        """Cancels the statement that another thread is running, which then raises OperationalError."""
        self._open_session().cancel()

    def begin(self) -> None:
        self.execute("BEGIN")

    def commit(self) -> None:
        """Does nothing outside a transaction, where each statement has already committed."""
        self._end_transaction("COMMIT")

    def rollback(self) -> None:
        """Does nothing outside a transaction, where each statement has already committed."""
        self._end_transaction("ROLLBACK")

    def close(self) -> None:
        """Waits for a running statement, then closes the connection and its cursors. A transaction is rolled back."""
        with self._lock:
            for cursor in self._cursors:
                cursor.close()
            self._session = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, raised: type[BaseException] | None, *details: object) -> None:
        """Commits an open transaction unless the block raised, and closes."""
        with closing(self):
            if raised is None and self._session is not None:
                self.commit()

    def _end_transaction(self, statement: str) -> None:
        with self._lock:
            if self._open_session().in_transaction:
                self.execute(statement)

    def _open_session(self) -> _upwell.Session:
        session = self._session
        if session is None:
            raise InterfaceError("the connection is closed")
        return session

    def _run(self, sql: str, parameters: Parameters | None) -> _upwell.Result | None:
        """The result of the last statement, if there is one."""
        if "\0" in sql:
            raise ProgrammingError("the SQL text holds a NUL character; pass such a string as a parameter")
        statements = _upwell.split_statements(sql)
        arguments = _by_name(parameters)
        if arguments and len(statements) != 1:
            raise ProgrammingError(f"parameters need exactly one statement, but there are {len(statements)}")
        result = None
        with self._lock:
            for statement in statements:
                result = self._open_session().execute(statement, arguments)
        return result


def _by_name(parameters: Parameters | None) -> dict[str, object]:
    if parameters is None:
        return {}
    if isinstance(parameters, Mapping):
        return {str(name): value for name, value in parameters.items()}
    if isinstance(parameters, str | bytes) or not hasattr(parameters, "__getitem__"):
        raise ProgrammingError(f"parameters must be a sequence or a mapping, not {type(parameters).__name__}")
    return {str(position): value for position, value in enumerate(parameters, 1)}
