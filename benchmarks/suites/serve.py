"""A server: from a commit to the end of a chain of three views, and the cost of 1,000 idle schedules."""

import os
import time
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles

import upwell
from benchmarks.bench import Bench
from benchmarks.report import at_most, ms, noted, percent, print_targets
from support.server import Server

CHAIN = """
CREATE TABLE sale AS SELECT i AS id, i % 1000 AS shop, 1 AS amount FROM range(1000000) t(i);
CREATE TABLE shop AS SELECT i AS shop, i % 10 AS region FROM range(1000) t(i);
CREATE MATERIALIZED VIEW by_shop TRIGGER ON UPDATE AS SELECT shop, sum(amount) AS amount FROM sale GROUP BY ALL;
CREATE MATERIALIZED VIEW by_region TRIGGER ON UPDATE AS
    SELECT region, sum(amount) AS amount FROM by_shop JOIN shop USING (shop) GROUP BY ALL;
CREATE MATERIALIZED VIEW total TRIGGER ON UPDATE AS SELECT sum(amount) FROM by_region"""
SCHEDULES = [
    "REFRESH INTERVAL 1 SECOND",
    "SCHEDULE CRON '*/5 * * * * ?'",
    "TRIGGER ON UPDATE",
    "TARGET LAG '10 seconds'",
]
IDLE_VIEWS = 1000
IDLE_TABLES = 250
IDLE_SECONDS = 20


def delay_of_a_commit(lake: upwell.Connection, number: int) -> float:
    """From the start of the write, since the server may see its commit before it returns."""
    before = lake.execute("FROM total").fetchall()
    start = time.perf_counter()
    lake.execute(f"INSERT INTO sale VALUES (-{number}, {number % 1000}, 1)")
    while lake.execute("FROM total").fetchall() == before:
        if time.perf_counter() > start + 30:
            raise RuntimeError("the chain was not refreshed")
        time.sleep(0.001)
    return (time.perf_counter() - start) * 1000


def measure_chain(bench: Bench, commits: int) -> list[float]:
    folder = bench.new_folder()
    with upwell.connect(folder / "lake") as lake, closing(Server(folder / "lake", folder / "server")):
        lake.execute(f"DISABLE REWRITE; {CHAIN}")
        delays = [delay_of_a_commit(lake, number) for number in range(commits)]
        expected = lake.execute("SELECT sum(amount) FROM sale").fetchall()
        bench.expect(lake.execute("FROM total").fetchall() == expected, "the chain")
    return delays


def share_of_a_core(pid: int, seconds: float) -> float:
    def used_seconds() -> float:
        user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    before = used_seconds()
    time.sleep(seconds)
    return (used_seconds() - before) / seconds


def measure_idling(bench: Bench) -> float:
    folder = bench.new_folder()
    with upwell.connect(folder / "lake") as lake:
        for number in range(IDLE_TABLES):
            lake.execute(f"CREATE TABLE t{number} AS SELECT 1 AS n")
        for number in range(IDLE_VIEWS):
            schedule, table = SCHEDULES[number % len(SCHEDULES)], number % IDLE_TABLES
            lake.execute(f"CREATE MATERIALIZED VIEW v{number} {schedule} AS SELECT sum(n) FROM t{table}")
    with closing(Server(folder / "lake", folder / "server")) as server:
        time.sleep(10)  # it looks at each view once when it starts
        return share_of_a_core(server.process.pid, IDLE_SECONDS)


def run(bench: Bench) -> None:
    commits = bench.options.rounds or 1000
    delays = measure_chain(bench, commits)
    print_targets(
        f"{commits:,} one-row inserts by another process, each awaited at the third view. Idling for {IDLE_SECONDS} s.",
        [
            at_most("from the write to visible, 99th percentile", quantiles(delays, n=100)[-1], 100, ms),
            noted("its median, and the slowest", f"{ms(median(delays))}, {ms(max(delays))}"),
            at_most(f"share of a core for {IDLE_VIEWS:,} idle views", measure_idling(bench), 0.02, percent),
        ],
    )
