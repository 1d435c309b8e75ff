"""Upwell, in a process of its own with an empty cache, so that its memory and its cache can be measured."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from benchmarks.memory import MemoryWatch
from benchmarks.timing import Rows, time_call


class Detail(NamedTuple):
    location: Path
    version: int
    rows: int
    files: int


def disk_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def refresh(view: str) -> str:
    return f"REFRESH MATERIALIZED VIEW {view}"


class Lake:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.cache = Path(tempfile.mkdtemp(prefix="cache-", dir=folder.parent))
        self._environment = os.environ | {"UPWELL_CACHE_DIR": str(self.cache)}
        self._process = subprocess.Popen(
            [sys.executable, "-m", "benchmarks.server", folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self._environment,
        )
        self.memory = MemoryWatch(self._process.pid)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.memory.stop()
        self._process.communicate()
        shutil.rmtree(self.cache, ignore_errors=True)

    def rows(self, sql: str) -> Rows:
        return list(self._ask(sql))

    def times(self, *statements: str) -> list[float]:
        """As measured inside the process, where the statements run back to back."""
        return list(self._ask(statements))

    def time(self, *statements: str) -> float:
        return sum(self.times(*statements))

    def create_views(self, queries: Mapping[str, str], policy: str = "AUTO") -> dict[str, float]:
        return {
            name: self.time(f"CREATE MATERIALIZED VIEW {name} REFRESH POLICY {policy} AS {query}")
            for name, query in queries.items()
        }

    def drop_views(self, *names: str) -> None:
        self.times(*(f"DROP MATERIALIZED VIEW {name}" for name in names))

    def detail(self, table: str) -> Detail:
        _, _, _, _, _, location, _, _, version, _, _, _, rows, files, *_ = self.rows(f"DESCRIBE DETAIL {table}")[0]
        return Detail(Path(location), version, rows, files)

    def time_shell(self, sql: str, output: Path) -> float:
        """A new `upwell sql` process that shares the cache and prints CSV, from its start to its exit."""
        command = ["upwell", "sql", str(self.folder), "--format", "csv", "-c", f"DISABLE REWRITE; {sql}"]
        with output.open("wb") as file:
            return time_call(lambda: subprocess.run(command, stdout=file, env=self._environment, check=True))

    def _ask(self, request: str | tuple[str, ...]) -> Any:
        assert self._process.stdin and self._process.stdout
        pickle.dump(request, self._process.stdin)
        self._process.stdin.flush()
        try:
            answer = pickle.load(self._process.stdout)
        except EOFError:
            raise RuntimeError(f"Upwell's process ended during {request!r:.200}") from None
        if isinstance(answer, Exception):
            answer.add_note(f"during {request!r:.200}")
            raise answer
        return answer
