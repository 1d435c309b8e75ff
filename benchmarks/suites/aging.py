"""The 10,000th small write-and-refresh against the 100th, and what they leave behind (scale 1: 100,000 rows)."""

from contextlib import closing
from statistics import mean, median

from benchmarks.bench import Bench
from benchmarks.duck import Duck
from benchmarks.lake import Lake, disk_bytes, refresh
from benchmarks.report import at_most, figure, megabytes, ms, noted, print_table, print_targets, times

QUERY = """
SELECT account, region, sum(amount) AS amount, count(*) AS payments
FROM payment JOIN account USING (account) GROUP BY ALL"""
EARLY = 100
SCANS = 21


def tables(rows: int, accounts: int) -> list[str]:
    return [
        f"CREATE TABLE account AS SELECT i AS account, 'region ' || i % 20 AS region FROM range({accounts}) t(i)",
        f"CREATE TABLE payment AS SELECT i AS id, i % {accounts} AS account, i % 997 AS amount FROM range({rows}) t(i)",
    ]


def write(number: int, rows: int, accounts: int) -> str:
    scattered = number * 7919 % rows
    return [
        f"INSERT INTO payment VALUES ({rows + number}, {scattered % accounts}, {number % 997})",
        f"UPDATE payment SET amount = amount + 1 WHERE id = {scattered}",
        f"DELETE FROM payment WHERE id = {scattered}",
    ][number % 3]


def around(samples: list[float], number: int) -> list[float]:
    """One write is mostly noise, and a hundred include their share of checkpoints and compactions."""
    return samples[: number + 50][-100:]


def run(bench: Bench) -> None:
    rows, count = max(10, round(100_000 * (bench.options.scale or 1))), bench.options.writes
    accounts, early = rows // 10, min(EARLY, count)
    writes = [write(number, rows, accounts) for number in range(count)]
    folder = bench.new_folder()
    rounds: list[float] = []
    footprints = {}
    with Lake(folder / "lake") as lake, closing(Duck(folder / "stored.duckdb")) as duck:
        lake.time(*tables(rows, accounts))
        lake.create_views({"aged": QUERY})
        for stop in sorted({early, count // 10, count // 2, count} - {0}):
            rounds += [lake.time(statement, refresh("aged")) for statement in writes[len(rounds) : stop]]
            table, view = lake.detail("payment"), lake.detail("aged")
            log_bytes = sum(disk_bytes(each.location / "_delta_log") for each in (table, view))
            footprints[stop] = [
                f"{table.files}, {view.files}",
                megabytes(disk_bytes(lake.cache)),
                megabytes(log_bytes),
                f"{figure(log_bytes / (table.version + view.version + 2) / 1000)} kB",
            ]
        lake.create_views({"fresh": QUERY})
        scans = lake.times(*[f"SELECT max(COLUMNS(*)) FROM {view}" for view in ("aged", "fresh")] * SCANS)
        duck.time(*tables(rows, accounts))
        duckdb_write = mean(duck.times(*writes))
        bench.verify(lake, duck, {"aged": QUERY})
        duckdb_recompute = duck.recompute(QUERY)

    print_table(
        f"One-row inserts, updates and deletes in {rows:,} rows, each followed by a refresh. Times are of 100 rounds.",
        ["round", "mean", "median", "live files of table, view", "cache", "logs", "log for a commit"],
        (
            [f"{stop:,}", ms(mean(around(rounds, stop))), ms(median(around(rounds, stop))), *footprint]
            for stop, footprint in footprints.items()
        ),
    )
    first, last = around(rounds, early), around(rounds, count)
    aged, fresh = median(scans[::2]), median(scans[1::2])
    print_targets(
        f"After {count:,} rounds.",
        [
            at_most(f"round {count:,} over round {early}, means", mean(last) / mean(first), 1.5),
            noted("the same, medians", times(median(last) / median(first))),
            at_most(f"a scan of the view, {ms(aged)}, over one of a fresh view", aged / fresh, 1.5),
            noted("DuckDB's write and recompute", ms(duckdb_write + duckdb_recompute)),
        ],
    )
