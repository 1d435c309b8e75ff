"""`upwell run` on 15 datasets after a small change, beside Spark recomputing them (scale 10: 10M rows)."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from functools import wraps
from pathlib import Path
from statistics import median
from types import SimpleNamespace
from typing import Any
from unittest import mock

import upwell
from benchmarks.bench import Bench
from benchmarks.report import at_least, at_most, ms, noted, print_targets
from benchmarks.suites.external import SPARK
from benchmarks.timing import time_call
from support.sessions import detail
from support.spark import Spark

NEW_ROWS = 100
PIPELINE = """
import dlt
from pyspark.sql import Window, functions as F

@dlt.table
@dlt.expect_or_drop("priced", "amount > 0")
def orders():
    return dlt.read_stream("raw")

@dlt.table
def facts():
    return dlt.read("orders").join(dlt.read("products"), "product").join(dlt.read("shops"), "shop")

for keys in "shop customer product day category region day_shop day_category region_category day_region".split():
    @dlt.table(name=f"by_{keys}")
    def summed(keys=keys):
        groups = dlt.read("facts").groupBy(*keys.split("_"))
        return groups.agg(F.sum("amount").alias("sales"), F.count("*").alias("orders"), F.avg("amount").alias("mean"))

@dlt.table
def running():
    by_day = Window.partitionBy("region").orderBy("day")
    return dlt.read("by_day_region").withColumn("so_far", F.sum("sales").over(by_day))

@dlt.table
def best_customers():
    return spark.sql("SELECT * FROM by_customer ORDER BY sales DESC, customer LIMIT 10")

@dlt.table
def total():
    return dlt.read("by_region").agg(F.sum("sales").alias("sales"))
"""


def orders(first: int, count: int) -> str:
    return f"""SELECT i AS id, i % 100 AS shop, i * 7 % 10000 AS customer, i * 13 % 1000 AS product,
        (i % 97)::DECIMAL(8, 2) AS amount, i // 10000 AS day FROM range({first}, {first + count}) t(i)"""


def time_run(folder: Path) -> float:
    command = ["upwell", "run", str(folder / "shop.py"), "--lake", str(folder / "lake")]
    return time_call(lambda: subprocess.run(command, check=True, capture_output=True))


def recompute(spark: Spark, sources: dict[str, str], folder: Path) -> None:
    """The same text, with a `dlt` that writes each dataset as a Delta table as soon as it is declared."""

    def publish(name: str, location: str) -> None:
        spark.session.read.format("delta").load(location).createOrReplaceTempView(name)

    def table(query: Callable[[], Any] | None = None, *, name: str = "") -> object:
        if query is None:
            return lambda query: table(query, name=name)
        location = str(folder / (name or query.__name__))
        query().write.format("delta").save(location)
        publish(name or query.__name__, location)
        return query

    def expect_or_drop(_: str, condition: str) -> Callable[[Callable[[], Any]], object]:
        return lambda query: wraps(query)(lambda: query().where(condition))

    for name, location in sources.items():
        publish(name, location)
    read = spark.session.table
    dlt = SimpleNamespace(table=table, expect_or_drop=expect_or_drop, read=read, read_stream=read)
    with mock.patch.dict(sys.modules, dlt=dlt):
        exec(PIPELINE, {"spark": spark.session})


def run(bench: Bench) -> None:
    rows, folder = round((bench.options.scale or 10) * 1_000_000), bench.new_folder()
    (folder / "shop.py").write_text(PIPELINE)
    settings = SPARK | {"spark.driver.extraJavaOptions": "-XX:+UseParallelGC", "spark.sql.shuffle.partitions": "2"}
    with upwell.connect(folder / "lake") as lake:
        lake.execute(f"""
            DISABLE REWRITE;
            CREATE TABLE raw AS {orders(0, rows)};
            CREATE TABLE products AS SELECT i AS product, i % 20 AS category FROM range(1000) t(i);
            CREATE TABLE shops AS SELECT i AS shop, i % 5 AS region FROM range(100) t(i)""")
        first, times = time_run(folder), []
        for number in range(bench.options.rounds or 5):
            lake.execute(f"INSERT INTO raw {orders(rows + number * NEW_ROWS, NEW_ROWS)}")
            times.append(time_run(folder))
        sources = {name: detail(lake, name)["location"] for name in ("raw", "products", "shops")}
        with closing(Spark(bench.new_folder(), settings)) as spark, spark.active():
            theirs = time_call(lambda: recompute(spark, sources, bench.new_folder()))
            for name in ("running", "best_customers", "total"):
                query = f"SELECT * FROM {name}"
                bench.expect(sorted(lake.execute(query).fetchall()) == sorted(spark.sql(query)), name)
    print_targets(
        f"15 datasets over {rows:,} rows. Each run is a new process, after {NEW_ROWS} new rows.",
        [
            at_most("the median run", median(times), 2000, ms),
            noted("the first run", ms(first)),
            at_least(f"speed-up over Spark's recompute, {ms(theirs)} without its start", theirs / median(times), 20),
        ],
    )
