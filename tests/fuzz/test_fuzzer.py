"""The fuzzer itself: that its queries are sound, and that it finds and shrinks a fault."""

import re
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from fuzz.case import random_case, written
from fuzz.queries import for_oracle
from fuzz.shrink import as_script, shrink
from fuzz.tables import LAKE_ONLY
from fuzz.trial import Trial, connect_oracle
from fuzz.worker import Worker
from support.runner import ScriptRunner
from support.script import parse_script


class Recomputing:
    """An engine made of plain DuckDB, which keeps its state between connections."""

    def __init__(self):
        self.database = connect_oracle()
        self.queries = {}

    def execute(self, sql):
        if created := re.fullmatch(r"CREATE MATERIALIZED VIEW (\w+) .*? AS (.*)", sql):
            self.queries[created[1]] = created[2]
            return self.database.execute(f"CREATE TABLE {created[1]} AS {for_oracle(created[2])}")
        if refreshed := re.fullmatch(r"REFRESH MATERIALIZED VIEW (\w+)", sql):
            self.refresh(refreshed[1], for_oracle(self.queries[refreshed[1]]))
            return self.database.execute("SELECT 'INCREMENTAL' AS refresh_mode")
        if sql.endswith("ABLE REWRITE"):
            return self
        return self.database.execute(for_oracle(sql.partition(LAKE_ONLY)[0]))

    def refresh(self, name, query):
        self.database.execute(f"CREATE OR REPLACE TABLE {name} AS {query}")

    def close(self):
        pass


class BrokenFullJoin(Recomputing):
    def refresh(self, name, query):
        super().refresh(name, query.replace("FULL JOIN", "LEFT JOIN"))


def run_on(engine_type, case):
    engine = engine_type()
    with tempfile.TemporaryDirectory() as folder:
        return Trial(case, Path(folder), lambda view, step: None, lambda folder: engine).run()


def test_a_seed_fixes_the_case_and_choices_replay_it():
    case = random_case(1, 200, 3)
    assert case == random_case(1, 200, 3) != random_case(2, 200, 3)
    assert written(case.views, case.tables) == case.views


def test_recomputation_passes_and_most_views_change():
    tally = sum((run_on(Recomputing, random_case(seed, 20, 3)).tally for seed in range(6)), Counter())
    assert tally["failed"] == 0
    assert tally["passed"] >= 115
    assert tally["changed"] >= 60


@pytest.fixture(scope="module")
def shrunk():
    cases = (random_case(seed, 20, 3) for seed in range(50))
    case, failure = next((case, found) for case in cases for found in run_on(BrokenFullJoin, case).failures)
    return shrink(case, failure, lambda case: run_on(BrokenFullJoin, case), seconds=float("inf"))


def test_a_fault_shrinks_to_a_short_script(shrunk):
    case, _ = shrunk
    (view,) = case.views
    assert "FULL JOIN" in view.sql
    assert view.sql.count("SELECT") == 1
    assert sum(len(change.rows) or 1 for step in case.steps for change in step.changes) <= 2


def test_the_script_passes_on_upwell(shrunk, tmp_path):
    script = parse_script(as_script(*shrunk))
    assert script[-1].expected
    ScriptRunner(tmp_path).run(script)


def test_a_worker_outlives_its_process():
    worker, case = Worker(), random_case(1, 0, 0)
    try:
        assert worker.run(case).failures == []
        worker.process.kill()
        (failure,) = worker.run(case).failures
        assert failure.message == "the process died: SIGKILL"
        assert worker.run(case).failures == []
    finally:
        worker.close()
