"""Frames that read no table."""

from collections.abc import Sequence

from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

from upwell.spark import datatypes as t
from upwell.spark.casts import cast
from upwell.spark.coercion import common_type
from upwell.spark.errors import AnalysisError
from upwell.spark.frame import Frame, distinct_names
from upwell.spark.quoting import quote_name
from upwell.spark.relations.rowwise import with_names
from upwell.spark.typed import Typed, converted, literal, packed


def one_row() -> Frame:
    """A SELECT needs a column, so it has a hidden one."""
    return Frame.of_query("SELECT 1 AS _one_row", [], hidden=[StructField("_one_row", t.INT)])


def number_range(start: int, end: int, step: int) -> Frame:
    return Frame.of_query(f"SELECT range AS id FROM range({start}, {end}, {step})", [StructField("id", t.LONG)])


def inline_table(rows: Sequence[Sequence[Typed]]) -> Frame:
    if len({len(row) for row in rows}) != 1:
        raise AnalysisError("the rows of VALUES differ in length")
    kinds = [common_type(value.type for value in column) for column in zip(*rows, strict=True)]
    return values(rows, [StructField(f"col{at}", kind) for at, kind in enumerate(kinds, 1)])


def values(rows: Sequence[Sequence[Typed]], fields: Sequence[StructField]) -> Frame:
    names, kinds = distinct_names([field.name for field in fields]), [field.dataType for field in fields]
    listed = ", ".join(
        f"({', '.join(cast(value, kind).sql for value, kind in zip(row, kinds, strict=True))})"
        for row in rows or [[literal(None)] * len(fields)]
    )
    sql = f"SELECT * FROM (VALUES {listed}) AS v({', '.join(map(quote_name, names))}){'' if rows else ' WHERE false'}"
    return with_names(Frame.of_query(sql, map(StructField, names, kinds)), [field.name for field in fields])


def constant(value: object, kind: DataType) -> Typed:
    """From a value as Arrow gives it to Python."""
    match value, kind:
        case list(), ArrayType():
            return array_of([constant(item, kind.elementType) for item in value], kind)
        case list(), MapType():
            keys = [constant(key, kind.keyType) for key, _ in value]
            return map_of(keys, [constant(item, kind.valueType) for _, item in value], kind)
        case dict(), StructType():
            return packed((f.name, constant(item, f.dataType)) for f, item in zip(kind, value.values(), strict=True))
    return literal(value, kind)  # type: ignore[arg-type]


def array_of(items: Sequence[Typed], kind: ArrayType) -> Typed:
    return Typed(converted(f"[{', '.join(item.sql for item in items)}]", kind).sql, kind, items=tuple(items))


def map_of(keys: Sequence[Typed], items: Sequence[Typed], kind: MapType) -> Typed:
    lists = array_of(keys, ArrayType(kind.keyType)), array_of(items, ArrayType(kind.valueType))
    return Typed(f"map({lists[0].sql}, {lists[1].sql})", kind)
