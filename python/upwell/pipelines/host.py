"""What the translation of a query asks of the pipeline: tables, sources, functions, and state for streams."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Protocol

from pyspark.sql.types import StructField

import upwell
from upwell.pipelines import stateful
from upwell.pipelines.definitions import Definitions, Kind
from upwell.pipelines.names import DEFAULT_SCHEMA, Name
from upwell.pipelines.plans import SKIP_CHANGES, Columns, Draft, Streamed, is_settled
from upwell.pipelines.source_frames import Source, describe, fields_of
from upwell.spark import AnalysisError, Frame, PythonFunction, TimeWindow, UnsupportedError, quote_value

if TYPE_CHECKING:
    import pyarrow

# A run takes all that is new.
_PACING_OPTIONS = ("maxfilespertrigger", "maxbytespertrigger")


class Datasets(Protocol):
    def is_defined(self, name: Name) -> bool: ...

    def read(self, name: Name, *, is_streaming: bool) -> Frame:
        """A view's query, or else the dataset's table."""


class Run(Protocol):
    def require_rows(self, names: Sequence[Name]) -> None:
        """A query is about to run over these datasets."""

    def source_columns(self, dataset: Name, source: str) -> Columns | None:
        """Those that an earlier run found, unless the dataset starts again."""


class PipelineHost:
    """An upwell.spark.Host."""

    def __init__(self, lake: upwell.Connection, definitions: Definitions, datasets: Datasets, run: Run) -> None:
        self._lake = lake
        self._definitions = definitions
        self._datasets = datasets
        self._run = run
        self.functions: dict[str, PythonFunction] = {}
        self.tables: dict[Name, Frame] = {}
        self.has_run_query = False
        self.draft = Draft(Name(definitions.schema, "files"))  # For what the files do outside any dataset.

    @contextmanager
    def drafting(self, name: Name) -> Iterator[Draft]:
        outer, self.draft = self.draft, Draft(name)
        try:
            yield self.draft
        finally:
            self.draft = outer

    def run(self, sql: str) -> pyarrow.Table:
        self.has_run_query = True
        self._run.require_rows([*self.draft.reads])
        return self._lake.execute(sql).fetch_arrow_table()

    def table(self, name: tuple[str, ...], options: Mapping[str, str], *, is_streaming: bool) -> Frame:
        table = self._definitions.name(name)
        if self._datasets.is_defined(table):
            self.draft.reads[table] = None
            frame = self._datasets.read(table, is_streaming=is_streaming)
            if self._definitions.datasets[table].kind is Kind.VIEW:
                return frame
        else:
            table, frame = self._find_in_lake(table, is_bare=len(name) == 1)
        options = {key.lower(): value for key, value in options.items()}
        skips_changes = options.pop("skipchangecommits", "false").lower() == "true"
        if unknown := [key for key in options if key not in _PACING_OPTIONS]:
            raise UnsupportedError(f"the option {unknown[0]} of a table")
        if not is_streaming:
            return replace(frame, notes=())
        if is_settled(frame):
            return frame
        arguments = f"{quote_value(table.sql)}, flow := {quote_value(self.draft.flow)}"
        source = f"stream({arguments}{SKIP_CHANGES if skips_changes else ''})"
        return Frame.of_table(source, frame.fields, is_streaming=True, notes=(Streamed(table),))

    def data_source(
        self,
        format_name: str,
        paths: Sequence[str],
        options: Mapping[str, str],
        schema: Sequence[StructField] | None,
        *,
        is_streaming: bool,
    ) -> Frame:
        if format_name.lower() in ("delta", "iceberg", "paimon"):
            raise AnalysisError("a table is read by its name; give it one in the lake with CREATE EXTERNAL TABLE")
        source = Source(format_name, paths, options, schema)
        if not is_streaming:
            return source.batch(self._lake)
        return source.stream(self._lake, self.draft, partial(self._run.source_columns, self.draft.name))

    def define_function(self, function: PythonFunction) -> None:
        if function.name not in self.functions:
            register(self._lake, function)
            self.functions[function.name] = function

    def watermark(self, frame: Frame, column: str, delay: timedelta) -> Frame:
        return stateful.watermark(self.draft, frame, column, delay)

    def aggregate(self, frame: Frame, window: TimeWindow | None, apply: stateful.Operator) -> Frame:
        return stateful.aggregate(self.draft, frame, window, apply)

    def drop_duplicates(
        self, frame: Frame, keys: Sequence[str], apply: stateful.Operator, *, within_watermark: bool
    ) -> Frame:
        return stateful.drop_duplicates(self.draft, frame, keys, within_watermark=within_watermark)

    def join(self, left: Frame, right: Frame, kind: str, apply: Callable[[Frame, Frame], Frame]) -> Frame:
        return stateful.join(self.draft, left, right, kind, apply)

    def _find_in_lake(self, name: Name, *, is_bare: bool) -> tuple[Name, Frame]:
        if name not in self.tables:
            try:
                columns = describe(self._lake, name.sql)
            except upwell.ProgrammingError as error:
                if is_bare and name != (fallback := Name(DEFAULT_SCHEMA, name.table)):
                    return self._find_in_lake(fallback, is_bare=False)
                cause = " ".join(str(error).split("\n\n")[0].splitlines())
                raise AnalysisError(f"{name} is no dataset of the pipeline, and in the lake: {cause}") from None
            self.tables[name] = Frame.of_table(name.sql, fields_of(columns))
        return name, self.tables[name]


def register(lake: upwell.Connection, function: PythonFunction) -> None:
    lake.create_function(
        function.name, function.call, function.parameter_types, function.return_type, function.deterministic
    )
