"""TPC-DS views against DuckDB's recompute, with 0.1% changed (scale 1)."""

from statistics import geometric_mean, median

from benchmarks import churn
from benchmarks.bench import Bench
from benchmarks.datasets import tpcds_queries
from benchmarks.report import megabytes, print_table, print_upkeep, times
from benchmarks.upkeep import measure_upkeep, schedule

FRACTION = 0.001


def run(bench: Bench) -> None:
    scale = bench.options.scale or 1
    warehouse = bench.tpcds(scale)
    queries = tpcds_queries(warehouse.duck, bench.options.queries)
    recompute = warehouse.recompute(queries)
    rounds = churn.prepare_rounds(warehouse, churn.TPCDS, schedule([FRACTION], bench.options.rounds or 3))
    upkeep = measure_upkeep(bench, warehouse, queries, rounds)
    print_upkeep(f"TPC-DS at scale {scale:g}", "recompute", recompute, upkeep)

    ratios = {name: recompute[name] / time for name, time in upkeep.by_fraction[FRACTION].refreshes.items()}
    worst = sorted(ratios, key=ratios.__getitem__)[:5]
    print_table(
        f"Over {len(queries)} views.",
        ["measure", "measured"],
        [
            ["speed-up, geometric mean", times(geometric_mean(ratios.values()))],
            ["speed-up, median", times(median(ratios.values()))],
            ["the worst", ", ".join(f"{name} {times(ratios[name])}" for name in worst)],
            ["views slower than the recompute", str(sum(ratio < 1 for ratio in ratios.values()))],
            ["CREATE over the recompute, summed", times(sum(upkeep.creates.values()) / sum(recompute.values()))],
            ["peak anonymous memory", megabytes(upkeep.peak_bytes)],
            ["cache on disk", megabytes(upkeep.cache_bytes)],
        ],
    )
