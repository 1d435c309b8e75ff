"""The package's entry points."""

import sys
from collections.abc import Mapping
from typing import Any, cast

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql.connect import dataframe, plan, session

from upwell.spark.connect.client import Client
from upwell.spark.connect.locations import record_locations
from upwell.spark.frame import Frame
from upwell.spark.host import Host
from upwell.spark.resolver import Scope
from upwell.spark.typed import Typed

# PySpark and the translation both recurse, several calls deep for each operator of a chain.
_RECURSION_LIMIT = 20_000


def make_session(host: Host, settings: Mapping[str, str] | None = None) -> SparkSession:
    """`spark.sql.session.timeZone` in `settings` is the `TimeZone` of the host's connection, by default UTC."""
    record_locations()
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    spark: Any = object.__new__(session.SparkSession)
    spark._client = Client(host, settings or {})
    spark._session_id, spark.release_session_on_close = spark._client._session_id, False
    session.SparkSession._default_session = session.SparkSession._active_session.session = spark
    # `SparkSession.builder.getOrCreate()` then finds this session, and looks for no server.
    SparkSession.Builder.getOrCreate = lambda _: cast(Any, SparkSession.active())  # type: ignore[method-assign, assignment]
    return cast(SparkSession, spark)


def to_frame(rows: DataFrame) -> Frame:
    connected: Any = rows
    client = _client_of(connected.sparkSession)
    return client.frame(connected._plan.plan(client))


def query_to_frame(spark: SparkSession, text: str) -> Frame:
    from upwell.spark.sql.queries import read_query

    return read_query(_client_of(spark).new_context(), text, {})


def to_dataframe(spark: SparkSession, frame: Frame) -> DataFrame:
    relation = _client_of(spark).relation_for(lambda _: frame)
    return dataframe.DataFrame(plan.CachedRelation(relation), cast(Any, spark))


def to_expression(spark: SparkSession, frame: Frame, expression: str | Column) -> Typed:
    from pyspark.sql.connect.functions import expr

    client = _client_of(spark)
    context = client.new_context()
    column: Any = expr(expression) if isinstance(expression, str) else expression
    node = client.reader(context).expressions.read(column.to_plan(client))
    scope = Scope(context, Frame.of_table("", frame.fields).columns)
    return scope.resolve(node).labelled(scope.column(node).name)


def _client_of(spark: SparkSession) -> Client:
    connected: Any = spark
    return cast(Client, connected.client)
