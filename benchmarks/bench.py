"""What the suites of one run share."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks import datasets
from benchmarks.duck import Duck
from benchmarks.lake import Lake
from benchmarks.verify import same_rows
from benchmarks.warehouse import Warehouse


@dataclass(frozen=True)
class Options:
    suites: list[str]
    scale: float | None
    queries: list[int]
    shapes: list[str]
    rounds: int | None
    writes: int
    plot: Path | None
    data: Path
    scratch: Path


class Bench:
    def __init__(self, options: Options, scratch: Path) -> None:
        self.options = options
        self.failures: list[str] = []
        self._scratch = scratch
        self._warehouses: dict[Path, Warehouse] = {}

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def tpch(self, scale: float) -> Warehouse:
        return self._warehouse(datasets.tpch_data(self.options.data, scale))

    def tpcds(self, scale: float) -> Warehouse:
        return self._warehouse(datasets.tpcds_data(self.options.data, scale))

    def discard_warehouses(self) -> None:
        while self._warehouses:
            self._warehouses.popitem()[1].discard()

    def verify(self, lake: Lake, duck: Duck, queries: Mapping[str, str]) -> None:
        """Holds each named view or table of the lake against DuckDB's run of its query."""
        for name, query in queries.items():
            self.expect(same_rows(lake, name, duck, query), name)

    def expect(self, agrees: bool, subject: str) -> None:
        if not agrees:
            self.failures.append(f"{subject} differs from DuckDB's result")
            print(f"**Wrong: {self.failures[-1]}.**\n", flush=True)

    def _warehouse(self, data: Path) -> Warehouse:
        if data not in self._warehouses:
            self._warehouses[data] = Warehouse(data, self.new_folder())
        return self._warehouses[data]
