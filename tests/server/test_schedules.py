"""`upwell serve` runs the schedules."""

from contextlib import ExitStack, closing
from itertools import pairwise

import deltalake
import pyarrow
import pytest

from support.following import attach, rows
from support.server import Server, wait_until
from support.sessions import connect, records


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as servers:
        yield lambda name="server", lake=tmp_path / "lake": servers.enter_context(
            closing(Server(lake, tmp_path / name))
        )


@pytest.fixture
def lake(lake):
    lake.execute("CREATE TABLE t AS SELECT 1 AS n")
    return lake


def wait_for(lake, query, value):
    wait_until(lambda: rows(lake, query) == [(value,)])


def scheduled_runs(lake, view):
    history = records(lake, f"FROM refresh_history('{view}') WHERE state <> 'RUNNING'")
    return [run for run in history if run["refresh_trigger"] == "SYSTEM_SCHEDULED"]


def let_a_round_pass(lake):
    """Until the server has seen all that came before, and has run a schedule of a second."""
    lake.execute("CREATE OR REPLACE MATERIALIZED VIEW round REFRESH INTERVAL 1 SECOND BUILD DEFERRED AS SELECT 1")
    wait_for(lake, "FROM round", 1)
    lake.execute("DROP MATERIALIZED VIEW round")


@pytest.mark.parametrize(
    "schedule",
    [
        "REFRESH INTERVAL 1 SECOND",
        "SCHEDULE CRON '* * * * * ?' AT TIME ZONE 'Asia/Tokyo'",
        "TRIGGER ON UPDATE",
        "TRIGGER ON UPDATE AT MOST EVERY INTERVAL 1 SECOND",
        "TARGET LAG '1 second'",
    ],
)
def test_a_view_follows_its_table(lake, serve, schedule):
    serve()
    assert not lake.execute(f"CREATE MATERIALIZED VIEW v {schedule} AS SELECT sum(n) FROM t").description
    for total in (2, 3):
        lake.execute("INSERT INTO t VALUES (1)")
        wait_for(lake, "FROM v", total)
    wait_until(lambda: [run["refresh_mode"] for run in scheduled_runs(lake, "v")].count("INCREMENTAL") == 2)


def test_a_view_waits_for_its_time(lake, serve):
    serve()
    clauses = ["REFRESH INTERVAL 1 HOUR", "SCHEDULE CRON '0 0 0 1 1 ? 2199'", "TARGET LAG '1 hour'", "REFRESH MANUAL"]
    for number, clause in enumerate(clauses):
        lake.execute(f"CREATE MATERIALIZED VIEW v{number} {clause} AS SELECT sum(n) FROM t")
    let_a_round_pass(lake)
    lake.execute("INSERT INTO t VALUES (1)")
    let_a_round_pass(lake)
    assert [rows(lake, f"FROM v{number}") for number in range(len(clauses))] == [[(1,)]] * len(clauses)


def test_the_clock_moves_a_view(lake, serve):
    serve()
    lake.execute("CREATE MATERIALIZED VIEW v REFRESH INTERVAL 1 SECOND AS SELECT n, now() AS seen FROM t")
    wait_until(lambda: len(scheduled_runs(lake, "v")) >= 2)
    assert rows(lake, "SELECT seen > (SELECT min(started_at) FROM refresh_history('v')) FROM v") == [(True,)]


def test_create_says_when_nothing_runs_a_schedule(lake, serve):
    def notice(name):
        cursor = lake.execute(f"CREATE MATERIALIZED VIEW {name} SCHEDULE EVERY 1 HOUR AS FROM t")
        return cursor.fetchall()[0][0] if cursor.description else None

    assert "upwell serve" in notice("before")
    server = serve()
    assert notice("during") is None
    server.kill()
    assert "upwell serve" in notice("after")


def test_a_foreign_commit_triggers(lake, serve, tmp_path):
    folder = tmp_path / "foreign"
    deltalake.write_deltalake(folder, pyarrow.table({"n": [1]}))
    attach(lake, "DELTA", folder, name="outside")
    lake.execute("CREATE MATERIALIZED VIEW v TRIGGER ON UPDATE AS SELECT sum(n) FROM outside")
    serve()
    for total in (3, 5):
        deltalake.write_deltalake(folder, pyarrow.table({"n": [2]}), mode="append")
        wait_for(lake, "FROM v", total)


def test_a_lake_in_s3_is_followed(bucket, serve):
    with connect(f"{bucket}/lake") as lake:
        lake.execute("CREATE TABLE t AS SELECT 1 AS n")
        serve(lake=f"{bucket}/lake")
        lake.execute("CREATE MATERIALIZED VIEW v TRIGGER ON UPDATE AS SELECT sum(n) FROM t")
        lake.execute("CREATE MATERIALIZED VIEW w REFRESH INTERVAL 1 SECOND AS SELECT count(*) FROM t")
        for total in (2, 3):
            lake.execute("INSERT INTO t VALUES (1)")
            wait_for(lake, "FROM v", total)
            wait_for(lake, "FROM w", total)


def test_a_diamond_never_mixes_two_moments(lake, serve):
    lake.execute("""
        CREATE MATERIALIZED VIEW plus TRIGGER ON UPDATE AS SELECT sum(n) AS n FROM t;
        CREATE MATERIALIZED VIEW minus AS SELECT sum(-n) AS n FROM t;
        CREATE MATERIALIZED VIEW balance TRIGGER ON UPDATE AS
            SELECT plus.n AS n, plus.n + minus.n AS gap FROM plus, minus""")
    serve()
    for number in range(150):
        lake.execute("INSERT INTO t VALUES (1)")
        if number % 7 == 0:
            lake.execute("REFRESH MATERIALIZED VIEW minus")
    wait_for(lake, "SELECT n FROM balance", 151)
    last = records(lake, "DESCRIBE DETAIL balance")[0]["version"]
    assert {rows(lake, f"SELECT gap FROM balance VERSION AS OF {version}")[0] for version in range(last + 1)} == {(0,)}


def test_a_failure_backs_off_and_stops_only_its_dependents(lake, serve):
    lake.execute("""
        CREATE MATERIALIZED VIEW fragile TRIGGER ON UPDATE AS SELECT n::TINYINT AS n FROM t;
        CREATE MATERIALIZED VIEW after TRIGGER ON UPDATE AS SELECT sum(n) FROM fragile;
        CREATE MATERIALIZED VIEW sturdy TRIGGER ON UPDATE AS SELECT sum(n) FROM t;
        INSERT INTO t VALUES (1000)""")
    server = serve()
    wait_for(lake, "FROM sturdy", 1001)
    wait_until(lambda: len(scheduled_runs(lake, "fragile")) == 3)
    starts = [run["started_at"] for run in scheduled_runs(lake, "fragile")]
    assert (starts[1] - starts[0]).total_seconds() >= 1 and (starts[2] - starts[1]).total_seconds() >= 2
    assert "fragile was not refreshed" in server.log()
    lake.execute("UPDATE t SET n = 2 WHERE n = 1000")
    wait_for(lake, "FROM after", 3)


def test_a_failed_tick_is_tried_again(lake, serve):
    serve()
    lake.execute("""
        CREATE TABLE big AS SELECT 1000 AS n;
        CREATE MATERIALIZED VIEW v BUILD DEFERRED AS SELECT n::TINYINT FROM big""")
    ((soon,),) = rows(lake, "SELECT (now() + INTERVAL 1 SECOND)::VARCHAR")
    lake.execute(f"ALTER MATERIALIZED VIEW v REFRESH START WITH TIMESTAMP '{soon}' INTERVAL 1 DAY")
    wait_until(lambda: scheduled_runs(lake, "v"))
    lake.execute("UPDATE big SET n = 2")
    wait_for(lake, "FROM v", 2)


def test_the_clock_below_a_trigger_does_not_pull_it(lake, serve):
    lake.execute("""
        CREATE MATERIALIZED VIEW stamped AS SELECT n, now() FROM t;
        CREATE MATERIALIZED VIEW v TRIGGER ON UPDATE AS SELECT sum(n) FROM stamped;
        CREATE MATERIALIZED VIEW w TRIGGER ON UPDATE AS SELECT count(*) FROM stamped""")
    serve()
    lake.execute("INSERT INTO t VALUES (1); REFRESH MATERIALIZED VIEW stamped")
    wait_for(lake, "FROM v", 2)
    let_a_round_pass(lake)
    assert records(lake, "DESCRIBE DETAIL stamped")[0]["version"] <= 2


def test_suspend_and_resume(lake, serve):
    serve()
    lake.execute("""
        CREATE MATERIALIZED VIEW v TRIGGER ON UPDATE AS SELECT sum(n) AS n FROM t;
        CREATE MATERIALIZED VIEW w REFRESH INTERVAL 1 SECOND AS FROM v;
        ALTER MATERIALIZED VIEW v SUSPEND""")
    let_a_round_pass(lake)
    lake.execute("INSERT INTO t VALUES (1)")
    let_a_round_pass(lake)
    assert rows(lake, "FROM v, w") == [(1, 1)]
    lake.execute("ALTER MATERIALIZED VIEW v RESUME")
    wait_for(lake, "FROM w", 2)


def test_a_replaced_view_and_its_dependents_follow(lake, serve):
    serve()
    lake.execute("""
        CREATE MATERIALIZED VIEW v TRIGGER ON UPDATE AS SELECT sum(n) AS n FROM t;
        CREATE MATERIALIZED VIEW w TRIGGER ON UPDATE AS FROM v;
        CREATE OR REPLACE MATERIALIZED VIEW v TRIGGER ON UPDATE AS SELECT -sum(n) AS n FROM t""")
    wait_for(lake, "FROM w", -1)
    lake.execute("INSERT INTO t VALUES (1)")
    wait_for(lake, "FROM w", -2)


def test_a_restart_resumes(lake, serve):
    lake.execute("""
        CREATE MATERIALIZED VIEW v TRIGGER ON UPDATE AS SELECT sum(n) FROM t;
        CREATE MATERIALIZED VIEW w REFRESH INTERVAL 2 SECOND AS SELECT sum(n) FROM t""")
    serve().kill()
    lake.execute("INSERT INTO t VALUES (1)")
    serve()
    wait_for(lake, "FROM v", 2)
    wait_for(lake, "FROM w", 2)


def test_a_second_server_stands_by_and_takes_over(lake, serve):
    lake.execute("CREATE MATERIALIZED VIEW v TRIGGER ON UPDATE AS SELECT sum(n) FROM t")
    first, second = serve("first"), serve("second")
    wait_until(lambda: "stands by" in second.log())
    for _ in range(30):
        lake.execute("INSERT INTO t VALUES (1)")
    wait_for(lake, "FROM v", 31)
    for earlier, later in pairwise(scheduled_runs(lake, "v")):
        assert (later["started_at"] - earlier["started_at"]).total_seconds() * 1000 >= earlier["duration_ms"] - 1
    first.kill()
    lake.execute("INSERT INTO t VALUES (1)")
    wait_for(lake, "FROM v", 32)


ENDLESS = "SELECT count(*) FROM t, range(1000000000000) r(i) WHERE hash(i) < n"


@pytest.mark.parametrize("ending", ["close", "kill"])
def test_a_running_refresh_is_shown_and_holds_up_no_other(lake, serve, ending):
    lake.execute(f"""
        CREATE VCLUSTER slow THREADS 1 CONCURRENCY 1;
        CREATE MATERIALIZED VIEW endless TRIGGER ON UPDATE VCLUSTER slow BUILD DEFERRED
            REFRESH POLICY FULL AS {ENDLESS}""")
    server = serve()
    state = "SELECT last(state) FROM refresh_history('endless')"
    wait_for(lake, state, "RUNNING")
    lake.execute("""
        CREATE MATERIALIZED VIEW queued TRIGGER ON UPDATE VCLUSTER slow BUILD DEFERRED AS FROM t;
        CREATE MATERIALIZED VIEW quick TRIGGER ON UPDATE BUILD DEFERRED AS FROM t""")
    wait_for(lake, "FROM quick", 1)
    assert rows(lake, "FROM queued") == []
    getattr(server, ending)()
    assert rows(lake, state) == [("FAILED",)]
