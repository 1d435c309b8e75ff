"""What the translation needs from whoever runs it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Protocol

from pyspark.sql.types import StructField

from upwell.spark.frame import Frame

if TYPE_CHECKING:
    import pyarrow

# If the input of an aggregate has a hidden column of this name, each row is in the one window that ends then.
WINDOW_END = "__window_end"


@dataclass(frozen=True)
class TimeWindow:
    """A `window()` among the keys of an aggregate. `time_column` is None if the time is computed."""

    time_column: str | None
    duration: timedelta
    slide: timedelta
    offset: timedelta


@dataclass(frozen=True)
class PythonFunction:
    """The arguments of `Connection.create_function`. The name changes whenever the code does."""

    name: str
    call: Callable[..., "pyarrow.Array"]
    parameter_types: tuple[str, ...]
    return_type: str
    deterministic: bool


class Host(Protocol):
    """A plan is translated anew whenever its schema is asked for, so a call must be harmless to repeat.

    The last four methods are called only for an input that is streaming. `apply` is the operator as it is over a
    batch: call it on the input, or on any frame with the same fields, such as the table that stores the input. Return a
    frame with the fields of its result. To be told of a stream later, put something in its `Frame.notes`.
    """

    def run(self, sql: str) -> "pyarrow.Table":
        """The rows of a query, for `collect` and its kin."""

    def table(self, name: tuple[str, ...], options: Mapping[str, str], *, is_streaming: bool) -> Frame:
        """Raises AnalysisError if there is none. The session's temporary views have been tried."""

    def data_source(
        self,
        format_name: str,
        paths: Sequence[str],
        options: Mapping[str, str],
        schema: Sequence[StructField] | None,
        *,
        is_streaming: bool,
    ) -> Frame:
        """For `spark.read.format(...).load(...)`. In SQL, `read_files` is "cloudFiles" and `read_kafka` is "kafka"."""

    def define_function(self, function: PythonFunction) -> None:
        """The SQL is about to call it."""

    def watermark(self, frame: Frame, column: str, delay: timedelta) -> Frame:
        """Gives a frame with the same fields."""

    def aggregate(self, frame: Frame, window: TimeWindow | None, apply: Callable[[Frame], Frame]) -> Frame: ...

    def drop_duplicates(
        self, frame: Frame, keys: Sequence[str], apply: Callable[[Frame], Frame], *, within_watermark: bool
    ) -> Frame: ...

    def join(self, left: Frame, right: Frame, kind: str, apply: Callable[[Frame, Frame], Frame]) -> Frame:
        """`kind` is inner, cross, left, right, full, semi or anti."""
