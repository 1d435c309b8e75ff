"""POLICY FULL refreshes and ad hoc TPC-H queries against DuckDB on the lake's own Parquet files (scale 10)."""

from pathlib import Path
from statistics import geometric_mean
from urllib.parse import unquote

from benchmarks.bench import Bench
from benchmarks.datasets import tpch_queries
from benchmarks.lake import refresh
from benchmarks.report import at_most, ms, noted, print_table, print_targets, times
from benchmarks.text import literal
from benchmarks.warehouse import Warehouse


def live_files(warehouse: Warehouse, table_folder: Path) -> list[Path]:
    """Only for a table with no deletion vectors, where a file is added at most once."""
    log = (
        f"read_json({literal(table_folder / '_delta_log' / '*.json')}, format = 'newline_delimited', "
        "columns = {add: 'STRUCT(path VARCHAR)', remove: 'STRUCT(path VARCHAR)'})"
    )
    paths = warehouse.duck.rows(f"SELECT add.path FROM {log} EXCEPT SELECT remove.path FROM {log} ORDER BY 1")
    return [table_folder / unquote(path) for (path,) in paths if path]


def run(bench: Bench) -> None:
    scale, repeats = bench.options.scale or 10, bench.options.rounds or 2
    warehouse = bench.tpch(scale)
    queries = tpch_queries(warehouse.duck, bench.options.queries)
    duckdb: dict[str, float] = {}
    upwell: dict[str, dict[str, float]] = {"POLICY FULL refresh": {}, "ad hoc query": {}}
    with warehouse.open_lake() as lake:
        files = {table: live_files(warehouse, lake.detail(table).location) for table in warehouse.files}
        with warehouse.over_parquet(files) as duck:
            for name, query in queries.items():
                lake.create_views({name: query}, "FULL")  # this also brings the files into memory for both
                duckdb[name] = min(duck.times(*[query] * repeats))
                upwell["POLICY FULL refresh"][name] = min(lake.times(*[f"{refresh(name)} FULL"] * repeats))
                upwell["ad hoc query"][name] = min(lake.times(*[query] * repeats))
        bench.verify(lake, warehouse.duck, queries)
        lake.drop_views(*queries)

    print_table(
        f"TPC-H at scale {scale:g}: the best of {repeats}, and its ratio to DuckDB's.",
        ["query", "DuckDB", *upwell],
        (
            [name, ms(peer), *(f"{ms(own[name])}, {times(own[name] / peer)}" for own in upwell.values())]
            for name, peer in duckdb.items()
        ),
    )
    rows = []
    for kind, own in upwell.items():
        ratios = {name: own[name] / duckdb[name] for name in queries}
        worst = max(ratios, key=ratios.__getitem__)
        rows += [
            at_most(f"{kind}, geometric mean", geometric_mean(ratios.values()), 1.3),
            noted(f"{kind}, the worst ({worst})", times(ratios[worst])),
        ]
    print_targets("Upwell's time over DuckDB's.", rows)
