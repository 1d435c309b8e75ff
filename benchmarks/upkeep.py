"""Creates views over a warehouse and keeps them through rounds of changes: the measurement behind most suites."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import mean

from benchmarks.bench import Bench
from benchmarks.churn import Round
from benchmarks.lake import disk_bytes, refresh
from benchmarks.warehouse import Warehouse


@dataclass(frozen=True)
class RoundTimes:
    """The means over the rounds of one size."""

    changed_rows: float
    writes: float
    duckdb_writes: float
    refreshes: dict[str, float]

    @property
    def whole(self) -> float:
        return self.writes + sum(self.refreshes.values())


@dataclass(frozen=True)
class Upkeep:
    creates: dict[str, float]
    warm_up: float
    by_fraction: dict[float, RoundTimes]
    peak_bytes: int
    cache_bytes: int


def schedule(fractions: Sequence[float], repeats: int) -> list[float]:
    """One round to warm up, and then each fraction repeatedly."""
    return [fractions[0], *(fraction for fraction in fractions for _ in range(repeats))]


def measure_upkeep(bench: Bench, warehouse: Warehouse, queries: Mapping[str, str], rounds: Sequence[Round]) -> Upkeep:
    """The first round is the warm-up. The views are verified and dropped at the end."""
    names = list(queries)
    writes, refreshes = [], []
    with warehouse.open_lake() as lake:
        creates = lake.create_views(queries)
        for each in rounds:
            writes.append(lake.time(*each.statements))
            refreshes.append(dict(zip(names, lake.times(*map(refresh, names)), strict=True)))
            names.append(names.pop(0))  # the first view pays for what the others share
        peak_bytes, cache_bytes = lake.memory.peak_bytes, disk_bytes(lake.cache)
        duckdb_writes = [warehouse.duck.time(*each.statements) for each in rounds]
        bench.verify(lake, warehouse.duck, queries)
        lake.drop_views(*names)

    def means(fraction: float) -> RoundTimes:
        numbers = [number for number, each in enumerate(rounds) if number and each.fraction == fraction]
        return RoundTimes(
            mean(rounds[number].changed_rows for number in numbers),
            mean(writes[number] for number in numbers),
            mean(duckdb_writes[number] for number in numbers),
            {name: mean(refreshes[number][name] for number in numbers) for name in queries},
        )

    by_fraction = {each.fraction: means(each.fraction) for each in rounds[1:]}
    return Upkeep(creates, sum(refreshes[0].values()), by_fraction, peak_bytes, cache_bytes)
