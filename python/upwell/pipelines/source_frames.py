"""Files and Kafka as frames."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pyspark.sql.types import StructField

import upwell
from upwell.pipelines.plans import Columns, Draft, Streamed
from upwell.pipelines.sources import from_item
from upwell.spark import AnalysisError, Frame, from_duckdb, parse_fields, quote_name, to_duckdb

_METADATA = parse_fields(
    "_metadata STRUCT<file_path: STRING, file_name: STRING, file_size: BIGINT, file_modification_time: TIMESTAMP>"
)
_KAFKA = "key BINARY, value BINARY, topic STRING, partition INT, offset BIGINT, timestamp TIMESTAMP, timestampType INT"
_KAFKA_HEADERS = ", headers ARRAY<STRUCT<key: STRING, value: BINARY>>"
_ONLY_FOR_STREAMS = ("allowoverwrites", "includeexistingfiles")


def describe(lake: upwell.Connection, item: str) -> Columns:
    return [[name, kind] for name, kind, *_ in lake.execute(f"DESCRIBE FROM {item}")]


def fields_of(columns: Columns) -> list[StructField]:
    return [StructField(name, from_duckdb(kind)) for name, kind in columns]


@dataclass(frozen=True)
class Source:
    format: str
    paths: Sequence[str]
    options: Mapping[str, str]
    schema: Sequence[StructField] | None

    def batch(self, lake: upwell.Connection) -> Frame:
        item = self._item(self.options, None)
        return Frame.of_table(item, fields_of(_described(lake, item)), hidden=_METADATA)

    def stream(self, lake: upwell.Connection, draft: Draft, recall: Callable[[str], Columns | None]) -> Frame:
        """A stream of files keeps the columns that its first files had, which `recall` gives."""
        item = self._item(self.options, draft.flow)
        options = {key.lower().removeprefix("cloudfiles."): value for key, value in self.options.items()}
        if self.format.lower() == "kafka":
            has_headers = options.get("includeheaders", "").lower() == "true"
            fields = parse_fields(_KAFKA + _KAFKA_HEADERS if has_headers else _KAFKA)
            return Frame.of_table(item, fields, is_streaming=True, notes=(Streamed(None),))
        whole = self._item({key: value for key, value in options.items() if key not in _ONLY_FOR_STREAMS}, None)
        columns = draft.sources[whole] = draft.sources.get(whole) or recall(whole) or _described(lake, whole)
        return Frame.of_table(item, fields_of(columns), is_streaming=True, notes=(Streamed(None),), hidden=_METADATA)

    def _item(self, options: Mapping[str, str], flow: str | None) -> str:
        types = {field.name: to_duckdb(field.dataType) for field in self.schema} if self.schema else None
        options = {
            key: _in_duckdb(text) if key.lower().endswith("schemahints") else text for key, text in options.items()
        }
        try:
            return from_item(self.format, self.paths, options, schema=types, streaming=flow is not None, flow=flow)
        except upwell.NotSupportedError as error:
            raise AnalysisError(str(error)) from None


def _in_duckdb(columns: str) -> str:
    """TIMESTAMP, for one, means another type there."""
    return ", ".join(f"{quote_name(field.name)} {to_duckdb(field.dataType)}" for field in parse_fields(columns))


def _described(lake: upwell.Connection, item: str) -> Columns:
    try:
        return describe(lake, item)
    except upwell.Error as error:
        raise AnalysisError(re.split(r"\nCandidates|\n\nLINE ", str(error))[0]) from None
