"""A denormalised lineitem, with 0.1% changed, against DuckDB rewriting it as Parquet (scale 1)."""

from benchmarks import churn
from benchmarks.bench import Bench
from benchmarks.report import at_least, megabytes, noted, print_targets, print_upkeep
from benchmarks.text import literal
from benchmarks.upkeep import measure_upkeep, schedule

FRACTION = 0.001
VIEW = "denormalised"
QUERY = """
SELECT lineitem.*, o_orderdate, o_orderpriority, o_totalprice, c_custkey, c_name, c_mktsegment, c_nationkey,
       p_name, p_brand, p_size, s_name, s_nationkey
FROM lineitem JOIN orders ON l_orderkey = o_orderkey JOIN customer ON o_custkey = c_custkey
JOIN part ON l_partkey = p_partkey JOIN supplier ON l_suppkey = s_suppkey"""


def run(bench: Bench) -> None:
    scale = bench.options.scale or 1
    warehouse = bench.tpch(scale)
    output = warehouse.folder / "rewritten.parquet"
    with warehouse.over_parquet(warehouse.files) as duck:
        duck.rows("SET preserve_insertion_order = false")  # a view has no order either
        rewrite = min(duck.times(*[f"COPY ({QUERY}) TO {literal(output)}"] * 2))
    output.unlink()
    workload = {table: change for table, change in churn.TPCH.items() if table != "partsupp"}
    rounds = churn.prepare_rounds(warehouse, workload, schedule([FRACTION], bench.options.rounds or 5))
    upkeep = measure_upkeep(bench, warehouse, {VIEW: QUERY}, rounds)
    print_upkeep(f"TPC-H at scale {scale:g}", "rewrite", {VIEW: rewrite}, upkeep)
    print_targets(
        "Every one of the five tables changes.",
        [
            at_least("speed-up over the rewrite", rewrite / upkeep.by_fraction[FRACTION].refreshes[VIEW], 20),
            noted("peak anonymous memory", megabytes(upkeep.peak_bytes)),
            noted("cache on disk", megabytes(upkeep.cache_bytes)),
        ],
    )
