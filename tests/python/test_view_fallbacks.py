"""When the change cannot be used, a refresh says why, and the view is still right."""

from contextlib import closing
from pathlib import Path

import duckdb
import pytest

import upwell
from support.sessions import connect, forge, records

TOTALS = "SELECT k, sum(v) AS total FROM t GROUP BY k"


def location(lake, name):
    return Path(records(lake, f"DESCRIBE DETAIL {name}")[0]["location"])


def refresh(lake):
    return records(lake, "REFRESH MATERIALIZED VIEW v")[-1]


def assert_right(lake, query):
    assert sorted(lake.execute("FROM v").fetchall()) == sorted(lake.execute(query).fetchall())


def expire_log(folder, policy):
    with closing(connect(folder)) as lake:
        lake.execute("CREATE TABLE t (k INT, v INT)")
        lake.execute(f"CREATE MATERIALIZED VIEW v REFRESH POLICY {policy} AS {TOTALS}")
        log = location(lake, "t") / "_delta_log"
        while not list(log.glob("*.checkpoint.parquet")):
            lake.execute("INSERT INTO t VALUES (1, 1)")
    kept = min(log.glob("*.checkpoint.parquet")).name[:20]
    for entry in log.glob("*.json"):
        if entry.name[:20] < kept:
            entry.unlink()


def test_an_expired_log_means_one_recompute(tmp_path):
    expire_log(tmp_path / "lake", "INCREMENTAL")
    with closing(connect(tmp_path / "lake")) as lake:
        outcome = refresh(lake)
        assert (outcome["refresh_mode"], outcome["reason_code"]) == ("FULL", "CHANGES_EXPIRED")
        lake.execute("INSERT INTO t VALUES (2, 5)")
        assert refresh(lake)["refresh_mode"] == "INCREMENTAL"
        assert_right(lake, TOTALS)


def test_strict_waits_to_be_told(tmp_path):
    expire_log(tmp_path / "lake", "INCREMENTAL STRICT")
    with closing(connect(tmp_path / "lake")) as lake:
        with pytest.raises(upwell.Error, match=r"no longer has version 0.*REFRESH MATERIALIZED VIEW v FULL"):
            refresh(lake)
        assert lake.execute("FROM v").fetchall() == []
        lake.execute("REFRESH MATERIALIZED VIEW v FULL")
        assert_right(lake, TOTALS)


def test_a_row_that_cannot_be_retracted_is_a_defect_and_heals(tmp_path):
    with closing(connect(tmp_path / "lake")) as lake:
        lake.execute("CREATE TABLE t AS SELECT 1 AS k; CREATE MATERIALIZED VIEW v AS FROM t; DELETE FROM t")
        [file] = location(lake, "v").glob("*.parquet")
    duckdb.sql("SELECT 2 AS k").write_parquet(str(tmp_path / "other.parquet"))
    forge(file, (tmp_path / "other.parquet").read_bytes())
    with closing(connect(tmp_path / "lake")) as lake:
        outcome = refresh(lake)
        assert (outcome["refresh_mode"], outcome["reason_code"]) == ("FULL", "DEFECT")
        assert lake.execute("FROM v").fetchall() == []


def test_an_error_that_only_the_change_raises_is_not_the_users(tmp_path):
    # The query never adds the new x to the old y, but the change of the join does, to find its key in c.
    query = "SELECT a.k FROM a JOIN b USING (k) JOIN c ON c.k = a.k AND c.total = a.x + b.y"
    with closing(connect(tmp_path / "lake")) as lake:
        lake.execute("""CREATE TABLE a AS SELECT 1 AS k, 0 AS x; CREATE TABLE b AS SELECT 1 AS k, 2000000000 AS y;
            CREATE TABLE c AS SELECT 1 AS k, 2000000000 AS total""")
        lake.execute(f"CREATE MATERIALIZED VIEW v AS {query}")
        lake.execute("UPDATE a SET x = 2000000000; UPDATE b SET y = 0")
        outcome = refresh(lake)
        assert outcome["refresh_mode"] == "INCREMENTAL" or outcome["reason_code"] == "CHANGE_PLAN_FAILED"
        assert lake.execute("FROM v").fetchall() == [(1,)]


def test_a_change_that_reaches_a_whole_table_is_reported(tmp_path):
    with closing(connect(tmp_path / "lake")) as lake:
        lake.execute("CREATE TABLE t AS SELECT i % 2 AS k, i AS v FROM range(20000) r(i)")
        lake.execute("CREATE MATERIALIZED VIEW v AS SELECT k, median(v) FROM t GROUP BY k")
        lake.execute("INSERT INTO t VALUES (0, 1)")
        assert refresh(lake)["reason"] is None
        lake.execute("INSERT INTO t VALUES (0, 1), (1, 1)")
        outcome = refresh(lake)
        assert (outcome["refresh_mode"], outcome["reason_code"]) == ("INCREMENTAL", "READS_WHOLE_INPUT")
        assert "nearly all of t" in outcome["reason"]


def test_explain_analyze_refreshes_and_counts_each_operator(tmp_path):
    with closing(connect(tmp_path / "lake")) as lake:
        lake.execute(f"CREATE TABLE t (k INT, v INT); CREATE MATERIALIZED VIEW v AS {TOTALS}")
        lake.execute("INSERT INTO t VALUES (1, 1), (1, 2), (2, 3)")
        lines = [line.strip() for (line,) in lake.execute("EXPLAIN ANALYZE REFRESH MATERIALIZED VIEW v").fetchall()]
        assert any(line.startswith("Changes of t (k, v)  -- 3 rows, ") and line.endswith(" ms") for line in lines)
        assert any(line.startswith("Aggregate") and "-- 2 rows" in line for line in lines)
        assert refresh(lake)["refresh_mode"] == "NO_DATA"
        assert_right(lake, TOTALS)
