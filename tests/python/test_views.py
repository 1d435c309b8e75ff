"""Materialized views from Python: end to end, from several processes, and cancelled."""

import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from pathlib import Path

import pyarrow
import pytest

import upwell
from support.sessions import connect, forge, read_with_deltalake, records

# Quick while every `n` is small, and endless once one is not.
SLOW_QUERY = "SELECT sum(hash(i) % 2) AS odd FROM t, range(n) r(i)"
ENDLESS = 10**15


def test_end_to_end(tmp_path):
    with connect(tmp_path / "lake") as lake:
        lake.register("incoming", pyarrow.table({"item": ["tea", "tea", None], "cents": [250, 300, 100]}))
        lake.execute("CREATE TABLE sale AS FROM incoming")
        lake.execute("CREATE MATERIALIZED VIEW takings AS SELECT item, sum(cents * 0.01) AS total FROM sale GROUP BY 1")
        lake.executemany("INSERT INTO sale VALUES (?, ?)", [("jam", 425), ("tea", 50)])
        lake.execute("DELETE FROM sale WHERE item IS NULL")

    with connect(tmp_path / "lake") as lake:
        assert lake.execute("FROM takings WHERE item = ?", ["tea"]).fetchall() == [("tea", Decimal("5.50"))]
        [outcome] = lake.execute("REFRESH MATERIALIZED VIEW takings").fetch_arrow_table().to_pylist()
        wanted = {"name": "takings", "refresh_mode": "INCREMENTAL", "rows_inserted": 2, "rows_deleted": 2}
        assert {column: outcome[column] for column in wanted} == wanted

        rows = [("jam", Decimal("4.25")), ("tea", Decimal("6.00"))]
        assert lake.execute("FROM takings ORDER BY item").fetchall() == rows
        assert sorted(read_with_deltalake(records(lake, "DESCRIBE DETAIL takings")[0]["location"])) == rows
        history = lake.execute("FROM refresh_history(?)", ["takings"]).fetch_df()
        assert list(history["refresh_mode"]) == ["FULL", "INCREMENTAL"]


def test_a_failed_refresh_raises_the_class_of_its_cause(lake):
    lake.execute("CREATE TABLE t (s STRING); CREATE MATERIALIZED VIEW v AS SELECT s::INT AS n FROM t")
    lake.execute("INSERT INTO t VALUES ('x')")
    with pytest.raises(upwell.DataError, match="cannot refresh v"):
        lake.execute("REFRESH MATERIALIZED VIEW v")


def test_a_definition_takes_no_parameters(lake):
    with pytest.raises(upwell.Error, match="takes no parameters"):
        lake.execute("CREATE MATERIALIZED VIEW v AS SELECT ? AS n", [1])


def test_a_view_replaced_by_another_connection(lake, tmp_path):
    lake.execute("CREATE TABLE t AS SELECT 2 AS n; CREATE MATERIALIZED VIEW v AS SELECT sum(n) AS n FROM t")
    with connect(tmp_path / "lake") as other:
        other.execute("CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT max(n) AS n FROM t; INSERT INTO t VALUES (5)")
    assert lake.execute("REFRESH MATERIALIZED VIEW v; FROM v").fetchall() == [(5,)]


def test_check_finds_rows_that_were_altered_on_disk(tmp_path):
    with connect(tmp_path / "lake") as lake:
        lake.execute("""
            CREATE TABLE t AS FROM (VALUES (1), (2), (3)) v(n);
            CREATE MATERIALIZED VIEW v AS FROM t;
            CREATE MATERIALIZED VIEW other AS SELECT if(n = 2, 1, n) AS n FROM t""")
        [own], [other] = (
            Path(records(lake, f"DESCRIBE DETAIL {name}")[0]["location"]).glob("*.parquet") for name in ("v", "other")
        )
    forge(own, other.read_bytes())
    with connect(tmp_path / "lake") as lake:
        assert lake.execute("CHECK MATERIALIZED VIEW v").fetchall() == [("v", False, 3, 1, 1)]


# Repeats a statement once it is told to start, and prints the rows that it returns.
REPEATER = """
import sys, upwell
with upwell.connect(sys.argv[1]) as lake:
    print("ready", flush=True)
    sys.stdin.read()
    for step in range(int(sys.argv[3])):
        print(lake.execute(sys.argv[2].format(step=step)).fetchall())
"""


def test_processes_refresh_one_view_while_others_write(lake, tmp_path):
    lake.execute("""
        CREATE TABLE entry AS SELECT i AS id, i % 5 AS account, 0 AS amount FROM range(100) r(i);
        CREATE MATERIALIZED VIEW balance REFRESH POLICY INCREMENTAL STRICT AS
            SELECT account, sum(amount) AS total, count(*) AS entries FROM entry GROUP BY account;
        CREATE MATERIALIZED VIEW books REFRESH POLICY INCREMENTAL STRICT AS
            SELECT sum(total) - (SELECT sum(amount) FROM entry) AS gap, sum(entries) AS entries FROM balance""")
    steps = 15
    writes = [
        "INSERT INTO entry VALUES (1000 + {step}, {step} % 7, 3)",
        "UPDATE entry SET amount = amount + 1 WHERE id = {step}",
    ]
    # The gap is zero only if both views reflect one version of the table.
    reads = ["REFRESH MATERIALIZED VIEW books; SELECT gap FROM books"] * 3
    with ExitStack() as stack:
        processes = []
        for sql in writes + reads:
            command = [sys.executable, "-c", REPEATER, tmp_path / "lake", sql, str(steps)]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            processes.append(stack.enter_context(process))
        assert [process.stdout.readline() for process in processes] == ["ready\n"] * len(processes)
        for process in processes:
            process.stdin.close()
        outputs = [process.stdout.read() for process in processes]
    assert outputs == ["[(1,)]\n" * steps] * len(writes) + ["[(0,)]\n" * steps] * len(reads)

    assert lake.execute("REFRESH MATERIALIZED VIEW books; FROM books").fetchall() == [(0, 100 + steps)]
    assert lake.execute("SELECT sum(total) FROM balance").fetchall() == [(4 * steps,)]
    assert records(lake, "CHECK MATERIALIZED VIEW balance")[0]["matches"]
    assert lake.execute("SELECT DISTINCT state FROM refresh_history()").fetchall() == [("SUCCEEDED",)]


@contextmanager
def cancelled():
    """Raises KeyboardInterrupt, as Ctrl-C does, once the process has worked for a while."""
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
            yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def stored_files(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("policy", ["INCREMENTAL", "FULL"])
def test_a_cancelled_create_leaves_nothing(lake, tmp_path, policy):
    lake.execute(f"CREATE TABLE t AS SELECT {ENDLESS} AS n")
    before = stored_files(tmp_path / "lake")
    with cancelled():
        lake.execute(f"CREATE MATERIALIZED VIEW v REFRESH POLICY {policy} AS {SLOW_QUERY}")
    assert lake.execute("SHOW TABLES").fetchall() == [("t",)]
    assert stored_files(tmp_path / "lake") == before


@pytest.mark.parametrize("extent", ["", "FULL"], ids=["incremental", "full"])
def test_a_cancelled_refresh_leaves_the_view_as_it_was(lake, extent):
    lake.execute(f"CREATE TABLE t AS SELECT 9::BIGINT AS n; CREATE MATERIALIZED VIEW v AS {SLOW_QUERY}")
    before = records(lake, "DESCRIBE DETAIL v")
    lake.execute(f"INSERT INTO t VALUES ({ENDLESS})")
    with cancelled():
        lake.execute(f"REFRESH MATERIALIZED VIEW v {extent}")
    assert records(lake, "DESCRIBE DETAIL v") == before
    assert records(lake, "FROM refresh_history('v')")[-1]["state"] == "FAILED"

    lake.execute("UPDATE t SET n = 50 WHERE n > 9")
    assert records(lake, "REFRESH MATERIALIZED VIEW v")[0]["refresh_mode"] == "INCREMENTAL"
    assert lake.execute("FROM v").fetchall() == lake.execute(SLOW_QUERY).fetchall()
