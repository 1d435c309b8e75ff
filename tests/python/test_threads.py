import itertools
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import upwell

ENDLESS = "SELECT sum(hash(i)) FROM range(1000000000000000) t(i)"


def test_another_thread_runs_and_can_interrupt(lake):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(lake.execute, ENDLESS)
        while not running.done():
            lake.interrupt()
            time.sleep(0.01)
    with pytest.raises(upwell.OperationalError, match="INTERRUPT"):
        running.result()
    assert lake.execute("SELECT 1").fetchall() == [(1,)]


def test_a_signal_handlers_exception_cancels_the_statement(lake):
    lake.execute("CREATE TABLE t (n DOUBLE)")
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
            lake.execute(f"INSERT INTO t {ENDLESS}")
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    assert lake.execute("FROM t").fetchall() == []


def test_threads_share_a_connection(lake):
    lake.execute("CREATE TABLE t (n INT)")

    def insert_and_read(n):
        lake.execute("INSERT INTO t VALUES (?)", [n])
        return lake.execute("FROM t WHERE n = ?", [n]).fetchall()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(insert_and_read, range(24))) == [[(n,)] for n in range(24)]


@pytest.mark.parametrize("order", list(itertools.permutations(["upwell", "duckdb", "pyarrow"])), ids="-".join)
def test_imports_beside_duckdb_and_pyarrow(tmp_path, order):
    program = f"""
import sys, {", ".join(order)}
lake = upwell.connect(sys.argv[1])
lake.register("theirs", duckdb.sql("SELECT 20 AS n").to_arrow_table())
ours = lake.execute("SELECT n + 1 AS n FROM theirs").arrow()
for engine, error in ((lake, upwell.DataError), (duckdb, duckdb.ConversionException)):
    try:
        engine.execute("SELECT 'x'::INT")
    except error:
        print("caught")
print(duckdb.sql("SELECT n * 2 FROM ours").fetchall())
"""
    done = subprocess.run([sys.executable, "-c", program, tmp_path / "lake"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "caught\ncaught\n[(42,)]\n", "")
