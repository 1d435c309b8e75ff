"""Refresh time against change size, up to 100%, under AUTO and with REFRESH ... FULL (scale 1)."""

from collections.abc import Iterator
from itertools import batched
from statistics import mean

from benchmarks import churn
from benchmarks.bench import Bench
from benchmarks.datasets import tpch_queries
from benchmarks.lake import refresh
from benchmarks.plot import plot
from benchmarks.report import at_most, ms, percent, print_table, print_targets, times
from benchmarks.warehouse import Warehouse

FRACTIONS = [0.00001, 0.0001, 0.001, 0.01, 0.03, 0.1, 0.3, 1.0]
QUERIES = [1, 3, 13, 18]
AUTO, FULL, DUCKDB = "AUTO", "REFRESH ... FULL", "DuckDB's recompute"


def rounds(warehouse: Warehouse, fraction: float, count: int) -> Iterator[churn.Round]:
    """Prepared together as far as there are rows for them. Each must be applied before the next is asked for."""
    for fractions in batched([fraction] * count, int(1 / fraction)):
        yield from churn.prepare_rounds(warehouse, churn.TPCH, fractions)


def run(bench: Bench) -> None:
    scale, repeats = bench.options.scale or 1, bench.options.rounds or 1
    warehouse = bench.tpch(scale)
    queries = tpch_queries(warehouse.duck, bench.options.queries or QUERIES)
    twins = {f"{name}_full": query for name, query in queries.items()}
    recompute = warehouse.recompute(queries)
    lines = {name: {AUTO: [], FULL: [], DUCKDB: [time] * len(FRACTIONS)} for name, time in recompute.items()}
    rows: dict[str, list[list[str]]] = {name: [] for name in queries}

    # The twins have a process and a cache of their own, so that neither side builds indexes for the other.
    with warehouse.open_lake() as lake, warehouse.open_lake() as twin_lake:
        lake.create_views(queries)
        twin_lake.create_views(twins)

        def play(change: churn.Round) -> tuple[float, list[float], list[float]]:
            warehouse.duck.time(*change.statements)
            writes = lake.time(*change.statements)
            auto = lake.times(*map(refresh, queries))
            return writes, auto, twin_lake.times(*(f"{refresh(twin)} FULL" for twin in twins))

        play(next(rounds(warehouse, FRACTIONS[0], 1)))
        for fraction in FRACTIONS:
            writes, autos, fulls = zip(*map(play, rounds(warehouse, fraction, repeats)), strict=True)
            bench.verify(lake, warehouse.duck, queries)
            for number, name in enumerate(queries):
                auto, full = (mean(each[number] for each in side) for side in (autos, fulls))
                lines[name][AUTO].append(auto)
                lines[name][FULL].append(full)
                ((mode,),) = lake.rows(f"SELECT arg_max(refresh_mode, started_at) FROM refresh_history('{name}')")
                cells = [ms(mean(writes)), mode, ms(auto), ms(full), times(auto / full), ms(recompute[name])]
                rows[name].append([name, percent(fraction), *cells])
        bench.verify(twin_lake, warehouse.duck, twins)
        lake.drop_views(*queries, *twins)

    print_table(
        f"TPC-H at scale {scale:g}. The views share the writes.",
        ["view", "changed", "writes", "AUTO chose", AUTO, FULL, "ratio", DUCKDB],
        (row for of_view in rows.values() for row in of_view),
    )
    ratio, name, fraction = max(
        (auto / full, name, fraction)
        for name in queries
        for fraction, auto, full in zip(FRACTIONS, lines[name][AUTO], lines[name][FULL], strict=True)
    )
    print_targets(f"{AUTO} over {FULL}.", [at_most(f"the worst ({name} at {percent(fraction)})", ratio, 1.25)])
    if bench.options.plot:
        bench.options.plot.parent.mkdir(parents=True, exist_ok=True)
        bench.options.plot.write_text(plot(FRACTIONS, {name.upper(): each for name, each in lines.items()}))
