"""Running a case on Upwell and on DuckDB, side by side."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field

import duckdb

import upwell
from fuzz.queries import for_oracle
from fuzz.tables import LAKE_ONLY
from support.rows import difference
from support.sessions import connect, connect_duckdb, records, rows_with_rewrite

REFRESH_MODES = ("INCREMENTAL", "NO_DATA")
WRONG_ROWS = "wrong rows"
MOST_ROWS = 100_000


@dataclass(frozen=True)
class Failure:
    view: str | None
    step: int
    message: str
    want: list | None = None

    def kind(self):
        """Failures of one kind probably have one cause."""
        return re.sub(r"\"[^\"]*\"|'[^']*'|\b\w*\d\w*", "_", self.message.split("\n")[0])[:100]


@dataclass
class Outcome:
    """`tally` counts views by their fate: passed, failed, skipped or oracle fault; and the passed that changed."""

    tally: Counter = field(default_factory=Counter)
    failures: list = field(default_factory=list)


def connect_oracle():
    oracle = connect_duckdb()
    oracle.execute("SET asof_loop_join_threshold = 0")
    return oracle


class Trial:
    """`announce(view, step)` is called before each piece of Upwell's work, so that a crash can be placed."""

    def __init__(self, case, folder, announce, open_lake=connect):
        self.case = case
        self.folder = folder
        self.announce = announce
        self.open_lake = open_lake
        self.outcome = Outcome()
        self.live = {view.name: view for view in case.views}
        self.results = {view.name: set() for view in case.views}
        self.step = 0

    def run(self):
        os.environ["UPWELL_CACHE_DIR"] = str(self.folder / "cache")
        os.environ.pop("UPWELL_CACHE_SIZE", None)
        if not self.case.cached:
            os.environ["UPWELL_CACHE_SIZE"] = "0"
        self.announce(None, 0)
        self.connect()
        self.oracle = connect_oracle()
        try:
            self.run_steps()
        except upwell.Error as error:
            self.outcome.failures.append(Failure(None, self.step, str(error)))
            self.outcome.tally["failed"] += sum(view.materialized for view in self.live.values())
        finally:
            self.lake.close()
            self.oracle.close()
        return self.outcome

    def connect(self):
        self.lake = self.open_lake(self.folder / "lake")
        # Jobs run side by side, so most lakes have one thread.
        if self.case.seed % 8:
            self.lake.execute("SET threads = 1")

    def run_steps(self):
        self.change(self.case.setup())
        for number, step in enumerate(self.case.steps):
            self.step = number
            self.announce(None, self.step)
            self.change([change.sql() for change in step.changes])
            if step.reconnect:
                self.lake.close()
                self.connect()
            for view in self.case.views:
                if view.name in self.live:
                    self.advance(view)
        for view in self.live.values():
            if view.materialized:
                self.outcome.tally["passed"] += 1
                self.outcome.tally["changed"] += len(self.results[view.name]) > 1

    def change(self, statements):
        for statement in statements:
            self.oracle.execute(statement.partition(LAKE_ONLY)[0])
            self.lake.execute(statement)

    def advance(self, view):
        try:
            want = self.expected_rows(view)
        except (duckdb.Error, OverflowError):
            self.retire(view, "skipped")
            return
        self.announce(view.name, self.step)
        differs = None
        try:
            problem = self.bring_up_to_date(view) or (differs := self.compare(view, want))
        except upwell.Error as error:
            problem = str(error)
        if differs and self.oracle_is_unsure(view, want):
            self.retire(view, "oracle fault")
        elif problem:
            self.outcome.failures.append(Failure(view.name, self.step, problem, want))
            self.retire(view, "failed")

    def expected_rows(self, view):
        if self.step == 0 and any(other.upstream == view.name for other in self.case.views):
            self.oracle.execute(f"CREATE VIEW {view.name} AS {for_oracle(view.sql)}")
        rows = self.oracle.execute(for_oracle(view.sql)).fetchmany(MOST_ROWS)
        if len(rows) == MOST_ROWS:
            raise OverflowError("nested joins have multiplied the rows past comparing")
        self.results[view.name].add(tuple(sorted(map(repr, rows))))
        return rows

    def bring_up_to_date(self, view):
        if self.step == 0:
            self.lake.execute(view.create())
        elif view.materialized:
            refresh = records(self.lake, f"REFRESH MATERIALIZED VIEW {view.name}")[-1]
            if refresh["refresh_mode"] not in REFRESH_MODES:
                return f"not incremental\n{refresh}"
        return None

    def compare(self, view, want):
        if not view.materialized:
            return None
        differs = difference(self.lake.execute(f"FROM {view.name}").fetchall(), want)
        if differs:
            return f"{WRONG_ROWS} after {'REFRESH' if self.step else 'CREATE'}\n{differs}"
        differs = difference(rows_with_rewrite(self.lake, view.sql), want)
        if differs and difference(self.lake.execute(view.sql).fetchall(), want) is None:
            return f"{WRONG_ROWS} with rewrite\n{differs}"
        return None

    def oracle_is_unsure(self, view, want):
        """Whether DuckDB gives other rows without its optimizer."""
        self.oracle.execute("PRAGMA disable_optimizer")
        try:
            return difference(self.oracle.execute(for_oracle(view.sql)).fetchall(), want) is not None
        except duckdb.Error:
            return False
        finally:
            self.oracle.execute("PRAGMA enable_optimizer")

    def retire(self, view, fate):
        del self.live[view.name]
        self.outcome.tally[fate] += view.materialized
        for other in list(self.live.values()):
            if other.upstream == view.name:
                self.retire(other, "skipped")
