"""A generated data set, loaded once into a lake and into DuckDB's own storage. Suites change the two alike."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from benchmarks.duck import Duck
from benchmarks.lake import Lake
from benchmarks.text import parquet


class Warehouse:
    def __init__(self, data: Path, folder: Path) -> None:
        print(f"bench: loading {data}", file=sys.stderr)
        self.folder = folder
        self.files = {file.stem: [file] for file in sorted(data.glob("*.parquet"))}
        load = [f"CREATE TABLE {table} AS FROM {parquet(*files)}" for table, files in self.files.items()]
        self.duck = Duck(folder / "stored.duckdb")
        self.duck.time(*load)
        with self.open_lake() as lake:
            lake.time(*load)

    def open_lake(self) -> Lake:
        self.duck.release_memory()
        return Lake(self.folder / "lake")

    def over_parquet(self, files: Mapping[str, Sequence[Path]]) -> closing[Duck]:
        """Another DuckDB, whose tables are these files."""
        duck = Duck(self.folder / "parquet.duckdb")
        duck.time(*(f"CREATE TEMP VIEW {table} AS FROM {parquet(*paths)}" for table, paths in files.items()))
        return closing(duck)

    def recompute(self, queries: Mapping[str, str]) -> dict[str, float]:
        """DuckDB's time for each query over the generated files."""
        with self.over_parquet(self.files) as duck:
            return {name: duck.recompute(query) for name, query in queries.items()}

    def discard(self) -> None:
        self.duck.close()
        shutil.rmtree(self.folder)
