"""A one-row change, a refresh with no new data, and a refresh by a new process (scale 1)."""

from statistics import mean, median

from benchmarks.bench import Bench
from benchmarks.lake import refresh
from benchmarks.report import at_most, ms, noted, print_targets

VIEW = "revenue"
QUERY = """
SELECT n_name, o_orderpriority, sum(o_totalprice) AS revenue, count(*) AS orders
FROM orders JOIN customer ON o_custkey = c_custkey JOIN nation ON c_nationkey = n_nationkey GROUP BY ALL"""
WARM_UPS = 5
NEW_PROCESSES = 11


def run(bench: Bench) -> None:
    scale, repeats = bench.options.scale or 1, bench.options.rounds or 100
    warehouse = bench.tpch(scale)
    count = WARM_UPS + repeats + NEW_PROCESSES
    keys = warehouse.duck.rows(f"SELECT o_orderkey FROM orders ORDER BY hash(o_orderkey) LIMIT {count}")
    writes = [f"UPDATE orders SET o_totalprice = o_totalprice + 1 WHERE o_orderkey = {key}" for (key,) in keys]
    with warehouse.open_lake() as lake:
        lake.create_views({VIEW: QUERY})
        rounds = [lake.times(write, refresh(VIEW), refresh(VIEW)) for write in writes[:-NEW_PROCESSES]][WARM_UPS:]
        processes = []
        for write in writes[-NEW_PROCESSES:]:
            lake.time(write)
            processes.append(lake.time_shell(refresh(VIEW), warehouse.folder / "refreshed.csv"))
        duckdb_write = median(warehouse.duck.times(*writes))
        bench.verify(lake, warehouse.duck, {VIEW: QUERY})
        lake.drop_views(VIEW)

    written, changed, unchanged = zip(*rounds, strict=True)
    print_targets(
        f"Orders joined to customers and nations, and grouped, at scale {scale:g}. Medians of {repeats} updates.",
        [
            at_most("refresh after a one-row change", median(changed), 5, ms),
            noted("its mean, and the slowest", f"{ms(mean(changed))}, {ms(max(changed))}"),
            noted("the write", ms(median(written))),
            noted("the write and the refresh", ms(median(write + change for write, change, _ in rounds))),
            at_most("refresh with no new data", median(unchanged), 1, ms),
            at_most("a new process that refreshes and exits", median(processes), 150, ms),
            noted("DuckDB's write", ms(duckdb_write)),
            noted("DuckDB's recompute", ms(warehouse.recompute({VIEW: QUERY})[VIEW])),
        ],
    )
