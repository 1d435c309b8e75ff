"""The same number of changed rows in TPC-H at one scale and at a tenth of it (scale 10)."""

from statistics import geometric_mean

from benchmarks.bench import Bench
from benchmarks.report import at_most, ms, noted, print_table, print_targets, times
from benchmarks.suites import tpch

FRACTIONS = (0.00001, 0.001)  # of the larger data set
SHRINK = 10


def run(bench: Bench) -> None:
    scale = bench.options.scale or tpch.SCALE
    after_tpch = {"tpch", "all"} & set(bench.options.suites)
    larger = tpch.tpch_upkeep(bench, scale, tuple(tpch.TARGETS) if after_tpch else FRACTIONS)
    smaller = tpch.tpch_upkeep(bench, scale / SHRINK, tuple(fraction * SHRINK for fraction in FRACTIONS))
    for fraction in FRACTIONS:
        large, small = larger.by_fraction[fraction], smaller.by_fraction[fraction * SHRINK]
        ratios = {name: time / small.refreshes[name] for name, time in large.refreshes.items()}
        worst = max(ratios, key=ratios.__getitem__)
        print_table(
            f"Refreshes after {small.changed_rows:,.0f} and {large.changed_rows:,.0f} changed rows.",
            ["view", f"scale {scale / SHRINK:g}", f"scale {scale:g}", "ratio"],
            ([name, ms(small.refreshes[name]), ms(large.refreshes[name]), times(ratios[name])] for name in ratios),
        )
        print_targets(
            f"The time at scale {scale:g} over that at scale {scale / SHRINK:g}.",
            [
                at_most("geometric mean", geometric_mean(ratios.values()), 1.5),
                noted(f"the worst ({worst})", times(ratios[worst])),
                noted(f"whole round with its writes, {ms(large.whole)}", times(large.whole / small.whole)),
            ],
        )
