"""Functions that make several rows of one."""

from pyspark.sql.types import ArrayType, MapType, StructType

from upwell.spark import datatypes as t
from upwell.spark.coercion import mismatch, unified
from upwell.spark.errors import AnalysisError
from upwell.spark.functions.registry import generator
from upwell.spark.nested import fields_of
from upwell.spark.typed import Typed, converted, each_element, literal, packed, variable_for


@generator("explode")
def explode(collection: Typed) -> Typed:
    if isinstance(collection.type, MapType):
        entry = t.struct_of([("key", collection.type.keyType), ("value", collection.type.valueType)])
        return Typed(f"map_entries({collection.sql})", ArrayType(entry))
    if not isinstance(collection.type, ArrayType):
        raise mismatch(collection, "an array or a map")
    return each_element(collection, lambda element: packed([("col", element)]))


@generator("posexplode")
def posexplode(collection: Typed) -> Typed:
    rows = explode(collection)
    assert isinstance(rows.type, ArrayType)
    name = variable_for(rows.sql)
    row = packed([("pos", converted(f"{name}_at - 1", t.INT)), *fields_of(Typed(name, rows.type.elementType))])
    return Typed(f"list_transform({rows.sql}, lambda {name}, {name}_at: {row.sql})", ArrayType(row.type))


@generator("inline")
def inline(structs: Typed) -> Typed:
    if not (isinstance(structs.type, ArrayType) and isinstance(structs.type.elementType, StructType)):
        raise mismatch(structs, "an array of structs")
    return structs


@generator("stack")
def stack(count: Typed, first: Typed, *others: Typed) -> Typed:
    height, cells = count.constant(int, "the number of rows of stack"), [first, *others]
    if height < 1:
        raise AnalysisError("stack needs at least one row")
    width = -(-len(cells) // height)
    cells += [literal(None)] * (width * height - len(cells))
    columns = [unified(cells[at::width]) for at in range(width)]
    rows = [packed((f"col{at}", cell) for at, cell in enumerate(row)) for row in zip(*columns, strict=True)]
    return Typed(f"[{', '.join(row.sql for row in rows)}]", ArrayType(rows[0].type))
