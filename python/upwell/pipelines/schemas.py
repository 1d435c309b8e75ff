"""The columns of a dataset: those that it declares, or else those of its flows."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql.types import DataType, StructType

from upwell.pipelines.definitions import Dataset
from upwell.pipelines.errors import PipelineError
from upwell.pipelines.frames import columns_of, find_column, selected
from upwell.pipelines.sql_tokens import Statement
from upwell.spark import Frame, Typed, parse_type
from upwell.spark.casts import cast
from upwell.spark.coercion import common_type
from upwell.spark.datatypes import normalized
from upwell.spark.typed import converted, failure, literal


@dataclass(frozen=True)
class TableColumn:
    name: str
    type: DataType
    is_required: bool = False
    comment: str | None = None


def declared_columns(dataset: Dataset) -> list[TableColumn] | None:
    if dataset.schema is None:
        return None
    if isinstance(dataset.schema, StructType):
        return [
            TableColumn(field.name, normalized(field.dataType), not field.nullable, field.metadata.get("comment"))
            for field in dataset.schema
        ]
    if not isinstance(dataset.schema, str):
        raise PipelineError(f"a schema is text or a StructType, not a {type(dataset.schema).__name__}")
    text = Statement(dataset.schema, dataset.place)

    def read_column() -> TableColumn:
        name = text.name()
        text.accept(":")
        kind = parse_type(text.column_type("NOT NULL"))
        return TableColumn(name, kind, text.accept("NOT NULL"), text.string() if text.accept("COMMENT") else None)

    columns = text.items(read_column)
    text.expect_end()
    return columns


def merged_columns(frames: Sequence[Frame]) -> list[TableColumn]:
    """By name, each of a type that holds the values of all the frames."""
    merged: dict[str, TableColumn] = {}
    for field in (field for frame in frames for field in frame.fields):
        known = merged.get(field.name.lower(), TableColumn(field.name, field.dataType))
        merged[field.name.lower()] = TableColumn(known.name, common_type([known.type, field.dataType]))
    return list(merged.values())


def require_distinct_names(frame: Frame) -> None:
    names = [name.lower() for name in frame.schema.names]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise PipelineError(f"the query has two columns named {repeated}")


def conformed(frame: Frame, columns: Sequence[TableColumn]) -> Frame:
    """A column that the frame lacks is NULL. Each type is spelled out, so that a new type is a new definition."""
    known = {column.name.lower() for column in columns}
    if extra := [name for name in frame.schema.names if name.lower() not in known]:
        raise PipelineError(f"the query has columns that the declared schema lacks: {', '.join(extra)}")

    values = (cast(find_column(frame, column.name) or literal(None), column.type) for column in columns)
    return selected(
        frame, ((column.name, converted(value.sql, column.type)) for column, value in zip(columns, values, strict=True))
    )


def without_nulls(frame: Frame, columns: Sequence[TableColumn]) -> Frame:
    """Fails for a NULL in a column that is declared NOT NULL."""
    required = [column.name for column in columns if column.is_required]
    values = columns_of(frame)
    for name in required:
        error = failure(f"the column {name} is declared NOT NULL, and a row has NULL")
        values[name] = Typed(f"coalesce({values[name].sql}, {error})", values[name].type)
    return selected(frame, values.items()) if required else frame
