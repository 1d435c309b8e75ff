"""Times `upwell run` on 15 datasets after a small change, from the start of the process to its end."""

import argparse
import os
import subprocess
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import upwell

RUNS = 5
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
    began = time.perf_counter()
    command = ["upwell", "run", str(folder / "shop.py"), "--lake", str(folder / "lake")]
    subprocess.run(
        command, check=True, capture_output=True, env=os.environ | {"UPWELL_CACHE_DIR": str(folder / "cache")}
    )
    return time.perf_counter() - began


def measure(folder: Path, rows: int) -> None:
    (folder / "shop.py").write_text(PIPELINE)
    with upwell.connect(folder / "lake") as lake:
        lake.execute(f"""
            DISABLE REWRITE;
            CREATE TABLE raw AS {orders(0, rows)};
            CREATE TABLE products AS SELECT i AS product, i % 20 AS category FROM range(1000) t(i);
            CREATE TABLE shops AS SELECT i AS shop, i % 5 AS region FROM range(100) t(i)""")
        print(f"the first run, over {rows:,} rows: {time_run(folder):.2f} s")
        times = []
        for run in range(RUNS):
            lake.execute(f"INSERT INTO raw {orders(rows + run * NEW_ROWS, NEW_ROWS)}")
            times.append(time_run(folder))
        if lake.execute("FROM total").fetchall() != lake.execute("SELECT sum(amount) FROM raw").fetchall():
            raise SystemExit("the total is wrong")
    print(f"after {NEW_ROWS} new rows: {median(times):.2f} s, from {min(times):.2f} to {max(times):.2f} in {RUNS} runs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    with TemporaryDirectory() as scratch:
        measure(Path(scratch), parser.parse_args().rows)
