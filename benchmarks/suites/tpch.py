"""TPC-H views against DuckDB's recompute, with the writes, CREATE, memory and cache (scale 10)."""

from functools import cache
from statistics import geometric_mean

from benchmarks import churn
from benchmarks.bench import Bench
from benchmarks.datasets import tpch_queries
from benchmarks.report import at_least, at_most, megabytes, noted, percent, print_targets, print_upkeep
from benchmarks.upkeep import Upkeep, measure_upkeep, schedule

SCALE = 10
TARGETS = {0.00001: (100, 10), 0.001: (30, 3), 0.01: (6, 1)}  # the geometric mean and the worst, by fraction changed


@cache  # the scale suite takes its larger half from here
def tpch_upkeep(bench: Bench, scale: float, fractions: tuple[float, ...]) -> Upkeep:
    warehouse = bench.tpch(scale)
    rounds = churn.prepare_rounds(warehouse, churn.TPCH, schedule(fractions, bench.options.rounds or 5))
    return measure_upkeep(bench, warehouse, tpch_queries(warehouse.duck, bench.options.queries), rounds)


def run(bench: Bench) -> None:
    scale = bench.options.scale or SCALE
    warehouse = bench.tpch(scale)
    recompute = warehouse.recompute(tpch_queries(warehouse.duck, bench.options.queries))
    upkeep = tpch_upkeep(bench, scale, tuple(TARGETS))
    print_upkeep(f"TPC-H at scale {scale:g}", "recompute", recompute, upkeep)

    rows = []
    for fraction, (typical, floor) in TARGETS.items():
        ratios = {name: recompute[name] / time for name, time in upkeep.by_fraction[fraction].refreshes.items()}
        worst = min(ratios, key=ratios.__getitem__)
        rows += [
            at_least(f"{percent(fraction)} changed, geometric mean", geometric_mean(ratios.values()), typical),
            at_least(f"{percent(fraction)} changed, the worst ({worst})", ratios[worst], floor),
        ]
    sizes = upkeep.by_fraction.values()
    writes = sum(size.writes for size in sizes) / sum(size.duckdb_writes for size in sizes)
    rows += [
        at_most("source writes over DuckDB's on its own storage", writes, 1.5),
        at_most("CREATE over the recompute, summed", sum(upkeep.creates.values()) / sum(recompute.values()), 4),
        at_most("peak anonymous memory", upkeep.peak_bytes, 2e9, megabytes),
        noted("cache on disk", megabytes(upkeep.cache_bytes)),
        noted("generated Parquet files", megabytes(sum(files[0].stat().st_size for files in warehouse.files.values()))),
    ]
    print_targets(f"Over {len(recompute)} views.", rows)
