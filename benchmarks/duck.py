"""DuckDB, as the peer and the oracle."""

from pathlib import Path

import duckdb

from benchmarks.timing import Rows, time_statements


class Duck:
    def __init__(self, file: Path) -> None:
        self.connection = duckdb.connect(file, config={"autoinstall_known_extensions": False})
        self.connection.execute("SET enable_progress_bar = false")

    def rows(self, sql: str) -> Rows:
        return self.connection.execute(sql).fetchall()

    def times(self, *statements: str) -> list[float]:
        return time_statements(self.connection, statements)

    def time(self, *statements: str) -> float:
        return sum(self.times(*statements))

    def recompute(self, query: str) -> float:
        """The better of two runs, into memory."""
        best = min(self.times(*[f"CREATE OR REPLACE TEMP TABLE recomputed AS {query}"] * 2))
        self.rows("DROP TABLE recomputed")
        return best

    def release_memory(self) -> None:
        """Evicts DuckDB's buffers, which would otherwise crowd the other engine's files out of the page cache."""
        ((limit,),) = self.rows("SELECT current_setting('memory_limit')")
        self.rows(
            f"CHECKPOINT; SET memory_limit = '1GB'; SET memory_limit = '{limit}'"
        )  # RESET would leave it in force

    def close(self) -> None:
        self.connection.close()
