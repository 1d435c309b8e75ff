"""Translates PySpark programs and Spark SQL into DuckDB's SQL, with Spark 4.1's rows, column names and types.

    spark = make_session(host)                 # a real Spark Connect SparkSession, with no server
    frame = to_frame(spark.table("t").groupBy("k").count())
    frame.sql, frame.fields, frame.is_streaming

Entry points:

- `make_session(host, settings)` also makes the session the active one. `Host` (host.py) says what the caller provides:
  queries, tables, data sources, Python functions, and the operators that hold state over a stream.
- `to_frame(dataframe)` and `query_to_frame(spark, text)` give a `Frame` (frame.py). A host makes its own with
  `Frame.of_table` and `Frame.of_query`, and `to_dataframe(spark, frame)` hands one to the user's code.
- `to_expression(spark, frame, text_or_column)` gives a `Typed` (typed.py), whose SQL names the frame's columns
  without a qualifier. So it fits in `SELECT ... FROM (frame.sql)`.
- `parse_type` and `parse_fields` read Spark's DDL, and `DataType.simpleString()` writes it. `from_duckdb` and
  `to_duckdb` read and write DuckDB's types.
- `quote_name` and `quote_value` write all names and values, and `split_name` reads a dotted name of Spark's.
- `AnalysisError` is a mistake in the program, and its subclass `UnsupportedError` is what has no faithful translation.
  Both have the user's `file:line` as `location`, where it is known.

The SQL is the same text for the same program. It follows ANSI mode, and the `TimeZone` of the connection that runs it.

connect/ (the client's plans) and sql/ (sqlglot's trees) both give the expressions of tree.py, which resolver.py types,
and both call the operators of relations/. functions/ has a family of functions in each module; see its registry.py.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from upwell.spark.datatypes import from_duckdb, parse_fields, parse_type, to_duckdb
from upwell.spark.errors import AnalysisError, UnsupportedError
from upwell.spark.frame import Frame
from upwell.spark.host import Host, PythonFunction, TimeWindow
from upwell.spark.quoting import quote_name, quote_value, split_name
from upwell.spark.typed import Typed

if TYPE_CHECKING:
    from upwell.spark.connect.session import make_session, query_to_frame, to_dataframe, to_expression, to_frame

__all__ = [
    "AnalysisError",
    "Frame",
    "Host",
    "PythonFunction",
    "TimeWindow",
    "Typed",
    "UnsupportedError",
    "from_duckdb",
    "make_session",
    "parse_fields",
    "parse_type",
    "query_to_frame",
    "quote_name",
    "quote_value",
    "split_name",
    "to_dataframe",
    "to_duckdb",
    "to_expression",
    "to_frame",
]


def __getattr__(name: str) -> object:
    """Spark Connect's client is slow to import, so it waits until it is needed."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("upwell.spark.connect.session"), name)
