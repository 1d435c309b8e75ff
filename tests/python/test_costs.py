"""The choice between probing, scanning and recomputing, where no machine's speed can tip it."""

from pathlib import Path

import pytest

from support.sessions import connect, records

BY_REGION = "SELECT region, sum(amount) AS amount FROM sale JOIN shop USING (shop) GROUP BY region"


@pytest.fixture
def sales(lake):
    lake.execute("""
        SET threads = 2;
        CREATE TABLE sale AS SELECT i AS id, i % 100 AS shop, i % 7 AS amount FROM range(2000000) r(i);
        CREATE TABLE shop AS SELECT i AS shop, i % 3 AS region, 'open' AS state FROM range(100) r(i)""")
    return lake


def refresh(lake, name):
    *_, outcome = records(lake, f"REFRESH MATERIALIZED VIEW {name}")
    assert records(lake, f"CHECK MATERIALIZED VIEW {name.removesuffix(' FULL')}")[0]["matches"]
    return outcome


def test_only_auto_recomputes_when_that_is_cheaper(sales):
    for name, policy in ("automatic", "AUTO"), ("stepwise", "INCREMENTAL"):
        sales.execute(f"CREATE MATERIALIZED VIEW {name} REFRESH POLICY {policy} AS {BY_REGION}")
    sales.execute("DELETE FROM sale WHERE id >= 10")

    plan = str(sales.execute("EXPLAIN REFRESH MATERIALIZED VIEW automatic").fetchall())
    assert "Estimates: " in plan
    assert "Refresh: FULL (CHEAPER)" in plan
    assert refresh(sales, "automatic")["reason_code"] == "CHEAPER"
    assert refresh(sales, "stepwise")["refresh_mode"] == "INCREMENTAL"
    created, refreshed = records(sales, "FROM refresh_history('automatic')")
    assert created["estimated_incremental_ms"] is None
    assert refreshed["estimated_incremental_ms"] > refreshed["estimated_full_ms"] > 0


def test_a_change_that_cancels_is_not_taken_for_a_large_one(sales):
    sales.execute(f"CREATE MATERIALIZED VIEW v AS {BY_REGION}")
    sales.execute("UPDATE shop SET state = 'shut'")
    outcome = refresh(sales, "v")
    assert (outcome["refresh_mode"], outcome["rows_read"]) == ("INCREMENTAL", 200)


def test_a_hot_key_does_not_make_other_keys_look_dear(sales):
    sales.execute(f"""
        INSERT INTO shop SELECT i, 0, 'open' FROM range(100, 100000) r(i);
        UPDATE sale SET shop = 0;
        CREATE MATERIALIZED VIEW v AS {BY_REGION};
        UPDATE shop SET region = 5 WHERE shop BETWEEN 1 AND 50""")
    outcome = refresh(sales, "v")
    assert (outcome["refresh_mode"], outcome["reason"]) == ("INCREMENTAL", None)


def test_a_join_scans_a_table_that_it_would_have_to_index_for_one_large_change(lake):
    lake.execute("""
        CREATE TABLE wide AS SELECT i AS id, i AS a, i AS b, i AS c, i AS d FROM range(1000000) r(i);
        CREATE TABLE picked (id BIGINT);
        CREATE MATERIALIZED VIEW v REFRESH POLICY INCREMENTAL AS
            SELECT sum(a + b + c + d) FROM picked JOIN wide USING (id);
        INSERT INTO picked VALUES (1), (2)""")
    assert refresh(lake, "v")["reason"] is None
    # The index is of no use to files that have been rewritten.
    lake.execute("OPTIMIZE wide FULL; REFRESH MATERIALIZED VIEW v; INSERT INTO picked FROM range(150000)")
    outcome = refresh(lake, "v")
    assert outcome["refresh_mode"] == "INCREMENTAL"
    assert "for so large a change, a join reads all of wide" in outcome["reason"]


@pytest.fixture
def chain(lake):
    lake.execute("""
        CREATE TABLE t AS SELECT i // 2 AS n, -0.0::DOUBLE AS zero FROM range(20000) r(i);
        CREATE MATERIALIZED VIEW upper REFRESH POLICY FULL AS FROM t;
        CREATE VIEW middle AS FROM upper;
        CREATE MATERIALIZED VIEW lower AS SELECT count(*), sum(n), min(zero::VARCHAR) FROM middle""")
    return lake


def test_a_recompute_passes_on_only_the_rows_that_differ(chain):
    chain.execute("INSERT INTO t VALUES (7, 0), (NULL, NULL); DELETE FROM t WHERE n = 5")
    upper, lower = records(chain, "REFRESH MATERIALIZED VIEW lower")
    assert (upper["refresh_mode"], upper["rows_inserted"], upper["rows_deleted"]) == ("FULL", 2, 2)
    assert lower["refresh_mode"] == "INCREMENTAL"
    assert lower["rows_read"] < 20
    assert refresh(chain, "upper FULL")["rows_inserted"] == 0
    assert refresh(chain, "lower")["refresh_mode"] == "NO_DATA"

    chain.execute("UPDATE t SET zero = random()")
    assert refresh(chain, "upper")["rows_inserted"] == 20000
    refresh(chain, "lower")


def test_a_recompute_mends_a_view_that_others_read(chain):
    (file,) = Path(records(chain, "DESCRIBE DETAIL upper")[0]["location"]).glob("*.parquet")
    file.write_bytes(file.read_bytes()[:100])
    with connect(file.parents[2]) as other:
        assert refresh(other, "upper FULL")["rows_inserted"] == 20000
