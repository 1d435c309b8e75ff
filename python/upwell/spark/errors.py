"""Why a program cannot be translated, and where."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.errors import AnalysisException


class AnalysisError(AnalysisException):
    """A mistake in the user's program. It is the exception that such a program expects of Spark."""

    def __init__(self, reason: str, location: str | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.location = location

    def __str__(self) -> str:
        return f"{self.location}: {self.reason}" if self.location else self.reason


class UnsupportedError(AnalysisError):
    """Something that Spark runs, but that has no faithful translation."""

    def __init__(self, construct: str, location: str | None = None) -> None:
        super().__init__(f"{construct} is not supported", location)
        self.construct = construct


@contextmanager
def located_at(location: str | None) -> Iterator[None]:
    """Gives this `file:line` to an error that has no closer one."""
    try:
        yield
    except AnalysisError as error:
        error.location = error.location or location
        raise
