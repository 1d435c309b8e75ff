"""One table of (id, region, amount), as each format's own writer keeps it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow

from support.following import batch
from support.iceberg import SparkIceberg
from support.paimon import JavaPaimon
from support.spark import Spark
from support.walks import PaimonWalk, Place

FILE_ROWS = 1_000_000
COLUMNS = (
    "id, CASE id % 5 WHEN 0 THEN 'north' WHEN 1 THEN 'south' WHEN 2 THEN 'east' WHEN 3 THEN 'west' END AS region, "
    "id * 37 % 1000 AS amount"
)


@dataclass(frozen=True)
class Change:
    deleted: range
    added: range

    @property
    def condition(self) -> str:
        return f"id % {self.deleted.step} = {self.deleted.start % self.deleted.step} AND id < {self.deleted.stop}"


@dataclass(frozen=True)
class Source:
    clause: str  # of CREATE EXTERNAL TABLE
    apply: Callable[[Change], None]


def spark_rows(ids: range) -> str:
    return f"SELECT {COLUMNS} FROM range({ids.start}, {ids.stop}, 1, {max(len(ids) // FILE_ROWS, 1)})"


def delta(spark: Spark, folder: Path, rows: int, *, vectors: bool) -> Source:
    properties = f"TBLPROPERTIES ('delta.enableDeletionVectors' = {vectors})"
    spark.execute(folder, f"CREATE TABLE {{table}} USING delta {properties} AS {spark_rows(range(rows))}")

    def apply(change: Change) -> None:
        spark.execute(folder, f"DELETE FROM {{table}} WHERE {change.condition}")
        if change.added:
            spark.execute(folder, f"INSERT INTO {{table}} {spark_rows(change.added)}")

    return Source(f"USING DELTA LOCATION '{folder}'", apply)


def iceberg(spark: Spark, rows: int, version: int, *, by_equality: bool = False) -> Source:
    table = SparkIceberg(spark)
    properties = f"TBLPROPERTIES ('format-version' = {version}, 'write.delete.mode' = 'merge-on-read')"
    table.sql(f"CREATE TABLE {{table}} USING iceberg {properties} AS {spark_rows(range(rows))}")

    def apply(change: Change) -> None:
        if by_equality:
            table.equality_delete(pyarrow.table({"id": change.deleted}))
        else:
            table.sql(f"DELETE FROM {{table}} WHERE {change.condition}")
        table.sql(f"INSERT INTO {{table}} {spark_rows(change.added)}")

    return Source(f"USING ICEBERG LOCATION '{table.folder}'", apply)


def paimon(java: JavaPaimon, folder: Path, rows: int, *, keyed: bool, vectors: bool) -> Source:
    table = PaimonWalk(Place(folder), keyed=keyed)
    options = {"deletion-vectors.enabled": str(vectors).lower(), "bucket": "1" if keyed else "-1"}
    table.create(batch(0, 1).schema, primary_keys=["id"] if keyed else [], options=options)
    for first in range(0, rows, rows if keyed else FILE_ROWS):
        java.run(table.location, "upsert", first, rows if keyed else min(first + FILE_ROWS, rows), 1, 0)

    def apply(change: Change) -> None:
        deleted = change.deleted
        if keyed:
            java.run(table.location, "delete", deleted.start, deleted.stop, deleted.step, 0)
        else:
            java.run(table.location, "mask", deleted.start, deleted.step, len(change.added) + 1)
        java.run(table.location, "upsert", change.added.start, change.added.stop, 1, 0)

    return Source(table.source, apply)
