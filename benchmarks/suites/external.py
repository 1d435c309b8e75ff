"""A view over 60M rows of Delta, Iceberg and Paimon, against the same over our own table (scale 10)."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks import foreign
from benchmarks.bench import Bench
from benchmarks.duck import Duck
from benchmarks.foreign import COLUMNS, FILE_ROWS, Change, Source
from benchmarks.lake import Lake, refresh
from benchmarks.report import at_most, ms, print_table, print_targets, times
from support.paimon import JavaPaimon
from support.s3 import aws_environment
from support.spark import Spark

FRACTION = 0.001
REWRITTEN_FILES = 4
PRICES = "SELECT range AS amount, range % 40 AS band, range * 3 AS price FROM range(1000)"
QUERY = "SELECT region, band, count(*) AS n, sum(price) AS total FROM {} JOIN {} USING (amount) GROUP BY ALL"
SPARK = {"spark.master": "local[2]", "spark.driver.memory": "4g", "spark.sql.codegen.wholeStage": "true"}


def own_rows(ids: range) -> str:
    return f"SELECT {COLUMNS} FROM range({ids.start}, {ids.stop}) r(id)"


def follow(bench: Bench, duck: Duck, source: Source | None, rows: int, changes: Sequence[Change]) -> list[float]:
    """The times of CREATE, the first refresh, the next ones' median, one in a new process, and their slowest."""
    folder = bench.new_folder()
    with Lake(folder / "lake") as lake:
        table = f"EXTERNAL TABLE t {source.clause}" if source else f"TABLE t AS {own_rows(range(rows))}"
        lake.time(f"CREATE {table}", f"CREATE TABLE prices AS {PRICES}")
        created = lake.create_views({"v": QUERY.format("t", "prices")}, "INCREMENTAL STRICT")["v"]
        refreshes = []
        for change in changes:
            if source:
                source.apply(change)
            else:
                lake.time(f"DELETE FROM t WHERE {change.condition}", f"INSERT INTO t {own_rows(change.added)}")
            is_last = change is changes[-1]
            refreshes.append(lake.time_shell(refresh("v"), folder / "out") if is_last else lake.time(refresh("v")))
        deleted = " OR ".join(f"({change.condition})" for change in changes)
        live = f"({own_rows(range(changes[-1].added.stop))} WHERE NOT ({deleted}))"
        bench.verify(lake, duck, {"v": QUERY.format(live, f"({PRICES})")})
    return [created, refreshes[0], median(refreshes[1:-1]), refreshes[-1], max(refreshes[1:-1])]


def copy_on_write(bench: Bench, duck: Duck, spark: Spark, rows: int, rounds: int) -> list[str]:
    folder = bench.new_folder() / "source"
    source = foreign.delta(spark, folder, rows, vectors=False)
    changes = [Change(range(n, min(REWRITTEN_FILES * FILE_ROWS, rows), 1000), range(rows, rows)) for n in range(rounds)]
    readings = []

    def apply(change: Change) -> None:
        before = set(folder.glob("*.parquet"))
        source.apply(change)
        rewritten = [str(path) for path in set(folder.glob("*.parquet")) - before]
        scan = f"SELECT sum(id), sum(strlen(region)), sum(amount) FROM read_parquet({rewritten})"
        readings.append(sum(duck.times(scan, scan)))

    own, twice = follow(bench, duck, Source(source.clause, apply), rows, changes)[2], median(readings)
    return at_most(f"copy-on-write, {ms(own)}, over reading the rewritten files twice", own / twice, 1)


def run(bench: Bench) -> None:
    rows = round((bench.options.scale or 10) * 6) * FILE_ROWS
    half, rounds = int(rows * FRACTION / 2), (bench.options.rounds or 5) + 2
    changes = [
        Change(range(n, rows, rows // half), range(rows + n * half, rows + (n + 1) * half)) for n in range(rounds)
    ]
    new: Callable[[], Path] = bench.new_folder
    os.environ.update(aws_environment(1, new()))
    with (
        closing(Duck(new() / "peer.duckdb")) as duck,
        closing(Spark(new(), SPARK | {"spark.driver.extraJavaOptions": "-XX:+UseParallelGC"})) as spark,
        spark.active(),
        closing(JavaPaimon(new(), "-Xmx4g -XX:+UseParallelGC")) as java,
    ):
        sources: dict[str, Callable[[], Source | None]] = {
            "our own table": lambda: None,
            "Delta, deletion vectors": lambda: foreign.delta(spark, new() / "t", rows, vectors=True),
            "Iceberg, position deletes": lambda: foreign.iceberg(spark, rows, 2),
            "Iceberg, equality deletes": lambda: foreign.iceberg(spark, rows, 2, by_equality=True),
            "Iceberg, deletion vectors": lambda: foreign.iceberg(spark, rows, 3),
            "Paimon append, deletion vectors": lambda: foreign.paimon(java, new(), rows, keyed=False, vectors=True),
            "Paimon primary key": lambda: foreign.paimon(java, new(), rows, keyed=True, vectors=False),
            "Paimon primary key, deletion vectors": lambda: foreign.paimon(java, new(), rows, keyed=True, vectors=True),
        }
        results = {name: follow(bench, duck, make(), rows, changes) for name, make in sources.items()}
        rewritten = copy_on_write(bench, duck, spark, rows, rounds)
    own = results["our own table"][2]
    print_table(
        f"{rows:,} rows, of which each round deletes {half:,} from all files and then adds as many.",
        ["source", "CREATE", "first refresh", "later ones", "in a new process", "slowest later one", "over our own"],
        ([name, *map(ms, found), times(found[2] / own)] for name, found in results.items()),
    )
    name, worst = max(((name, found[2]) for name, found in results.items()), key=lambda pair: pair[1])
    print_targets("Against the targets.", [at_most(f"the worst over our own ({name})", worst / own, 2), rewritten])
