"""The native module (src/python). Only Session.cancel may be called while another thread uses the same object."""

from typing import Any

version: str

class Result:
    @property
    def has_rows(self) -> bool: ...
    @property
    def row_count(self) -> int:
        """The rows returned or changed, or -1."""
    @property
    def columns(self) -> list[tuple[str, str]]:
        """Names and SQL types."""
    def next_rows(self) -> list[tuple[Any, ...]]:
        """Some more rows; none at the end."""
    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Moves all the rows, from the first, into a stream, which this object must outlive."""

class Session:
    @property
    def in_transaction(self) -> bool: ...
    def execute(self, statement: str, parameters: dict[str, object], /) -> Result: ...
    def cancel(self) -> None: ...
    def create_function(
        self, name: str, call: object, parameter_types: list[str], return_type: str, is_deterministic: bool, /
    ) -> None: ...
    def register(self, name: str, arrow_table: object, /) -> None: ...

def open_session(lake: str, /) -> Session: ...
def split_statements(script: str, /) -> list[str]: ...
