"""Keys, skew, windows, a chain, many files, loads, writes and fetches, small and large (scale 1: 2 million rows)."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import mean

import duckdb

import upwell
from benchmarks.bench import Bench
from benchmarks.duck import Duck
from benchmarks.lake import Lake, refresh
from benchmarks.report import ms, print_table, times
from benchmarks.text import literal, parquet
from benchmarks.timing import time_call
from benchmarks.workloads import BATCH_STATEMENTS, ROW_STATEMENTS, ROWS_IN_A_FILE, VIEW_SHAPES, ViewShape, events

type Comparison = tuple[str, float, float]  # what was timed, Upwell's time and DuckDB's

STATEMENTS = ROW_STATEMENTS | BATCH_STATEMENTS
TABLE_SHAPES = ["load", *STATEMENTS, "fetch"]
NAMES = [*VIEW_SHAPES, *TABLE_SHAPES]
SMALL_ROWS, LARGE_ROWS = 10_000, 2_000_000
COLUMNS = "account BIGINT, moment BIGINT, amount BIGINT, note VARCHAR"
NO_COMPACTION = "TBLPROPERTIES ('delta.autoOptimize.autoCompact' = 'false')"
ROW_STATEMENTS_IN_A_ROUND = 10


@contextmanager
def empty_engines(bench: Bench) -> Iterator[tuple[Lake, Duck, Path]]:
    folder = bench.new_folder()
    with Lake(folder / "lake") as lake, closing(Duck(folder / "stored.duckdb")) as duck:
        yield lake, duck, folder
    shutil.rmtree(folder)


def load_events(lake: Lake, duck: Duck, shape: ViewShape, rows: int) -> None:
    def between(start: int, end: int) -> str:
        return events(rows, f"range({start}, {end})", shape.event_account)

    owners = f"""
        CREATE TABLE owner AS SELECT spread AS id, {shape.owner_account} AS account, spread % 100 AS region
        FROM range({rows // 20}) t(spread)"""
    duck.time(owners, f"CREATE TABLE event AS {between(0, rows)}")
    if shape.many_files:
        files = [between(start, min(start + ROWS_IN_A_FILE, rows)) for start in range(0, rows, ROWS_IN_A_FILE)]
        lake.time(owners, f"CREATE TABLE event {NO_COMPACTION} AS {files[0]}")
        lake.time(*(f"INSERT INTO event {file}" for file in files[1:]))
    else:
        lake.time(owners, f"CREATE TABLE event AS {between(0, rows)}")


def changes(shape: ViewShape, rows: int, number: int) -> list[str]:
    """0.1% of the events, a third each inserted, updated and deleted, and 0.1% of the owners."""
    first = rows + number * (rows // 3000)
    return [
        f"INSERT INTO event {events(rows, f'range({first}, {first + rows // 3000})', shape.event_account)}",
        f"UPDATE event SET amount = amount + 1 WHERE hash(id, 2) % 3000 = {2 * number}",
        f"DELETE FROM event WHERE hash(id, 2) % 3000 = {2 * number + 1}",
        f"UPDATE owner SET region = (region + 1) % 100 WHERE hash(id, 3) % 1000 = {number}",
    ]


def measure_views(bench: Bench, name: str, rows: int, repeats: int) -> tuple[list[str], list[Comparison]]:
    shape = VIEW_SHAPES[name]
    last = list(shape.views)[-1]
    rounds = [changes(shape, rows, number) for number in range(1 + repeats)]
    scans: list[Comparison] = []
    with empty_engines(bench) as (lake, duck, _):
        load_events(lake, duck, shape, rows)
        if shape.many_files:
            scan = ["SELECT max(COLUMNS(*)) FROM event"] * 2
            subject = f"scan of {lake.detail('event').files:,} files"
            scans.append((subject, min(lake.times(*scan)), min(duck.times(*scan))))
        create = sum(lake.create_views(shape.views).values())
        played = [lake.times(*statements, refresh(last)) for statements in rounds][1:]
        if shape.many_files:  # a delete merges the small files that it touches
            name += f", {lake.detail('event').files:,} at the end"
        duckdb_writes = mean([duck.time(*statements) for statements in rounds][1:])
        rebuild = [f"CREATE OR REPLACE TEMP TABLE {view} AS {query}" for view, query in shape.views.items()]
        recompute = min(duck.time(*rebuild) for _ in range(2))
        bench.verify(lake, duck, {view: f"FROM {view}" for view in shape.views})
    writes, refreshed = mean(sum(each[:-1]) for each in played), mean(each[-1] for each in played)
    cells = [ms(create), ms(refreshed), ms(recompute), times(recompute / refreshed), ms(writes), ms(duckdb_writes)]
    return [name, f"{rows:,}", *cells, times((duckdb_writes + recompute) / (writes + refreshed))], scans


def measure_fetches(bench: Bench, lake: Lake, duck: Duck, folder: Path) -> Iterator[Comparison]:
    query, shown, copied = "FROM event", folder / "shown.csv", folder / "copied.csv"
    shell = min(lake.time_shell(query, shown) for _ in range(2))
    yield "fetch by the shell, as CSV", shell, min(duck.times(*[f"COPY ({query}) TO {literal(copied)}"] * 2))
    bench.expect(sorted(shown.read_text().splitlines()) == sorted(copied.read_text().splitlines()), "the shell's CSV")

    def best(connection: upwell.Connection | duckdb.DuckDBPyConnection, method: str) -> float:
        return min(time_call(lambda: getattr(connection.execute(query), method)()) for _ in range(2))

    with upwell.connect(lake.folder) as connection:
        connection.execute("DISABLE REWRITE")
        for form, own, theirs in [
            ("tuples", "fetchall", "fetchall"),
            ("Arrow", "fetch_arrow_table", "to_arrow_table"),
            ("pandas", "df", "df"),
        ]:
            yield f"fetch by Python, as {form}", best(connection, own), best(duck.connection, theirs)


def measure_tables(bench: Bench, names: list[str], rows: int, repeats: int) -> Iterator[Comparison]:
    with empty_engines(bench) as (lake, duck, folder):
        source = folder / "events.parquet"
        duck.rows(f"COPY ({events(rows, f'range({rows})')}) TO {literal(source)}")
        for table, key, subject in ("unkeyed", "", "load"), ("event", "PRIMARY KEY", "load with a primary key"):
            load = [f"CREATE TABLE {table} (id BIGINT {key}, {COLUMNS})", f"INSERT INTO {table} FROM {parquet(source)}"]
            comparison = subject, lake.time(*load), duck.time(*load)
            if "load" in names:
                yield comparison
        if "fetch" in names:
            yield from measure_fetches(bench, lake, duck, folder)
        for name in (name for name in STATEMENTS if name in names):
            count = repeats * (ROW_STATEMENTS_IN_A_ROUND if name in ROW_STATEMENTS else 1)
            series = [STATEMENTS[name](rows, number) for number in range(1 + count)]
            subject = f"{name} of {'one row' if name in ROW_STATEMENTS else '1%'}"
            yield subject, mean(lake.times(*series)[1:]), mean(duck.times(*series)[1:])
        bench.verify(lake, duck, {"unkeyed": "FROM unkeyed", "event": "FROM event"})


def run(bench: Bench) -> None:
    names, repeats = bench.options.shapes or NAMES, bench.options.rounds or 5
    sizes = sorted({SMALL_ROWS, max(SMALL_ROWS, round(LARGE_ROWS * (bench.options.scale or 1)))})
    views = []
    statements: list[tuple[int, Comparison]] = []
    for name, rows in ((name, rows) for name in VIEW_SHAPES if name in names for rows in sizes):
        cells, scans = measure_views(bench, name, rows, repeats)
        views.append(cells)
        statements += [(rows, scan) for scan in scans]
    if views:
        header = ["shape", "rows", "CREATE", "refresh", "DuckDB's recompute", "speed-up", "writes", "DuckDB's writes"]
        print_table("Views with 0.1% changed, against DuckDB on its own storage.", [*header, "round's speed-up"], views)
    if set(names) & set(TABLE_SHAPES):
        statements += [(rows, each) for rows in sizes for each in measure_tables(bench, names, rows, repeats)]
    if statements:
        print_table(
            "Statements, against DuckDB on its own storage.",
            ["statement", "rows in the table", "Upwell", "DuckDB", "Upwell's time over DuckDB's"],
            ([what, f"{rows:,}", ms(own), ms(theirs), times(own / theirs)] for rows, (what, own, theirs) in statements),
        )
