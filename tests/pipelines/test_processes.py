"""The real command: killed, continuous, and on the example."""

import shutil
import signal
import subprocess
import time
from decimal import Decimal
from pathlib import Path

import upwell

EXAMPLE = Path(__file__).parents[2] / "examples" / "retail"


def wait_for(condition, process):
    deadline = time.monotonic() + 60
    while not condition():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_killed_run_neither_loses_nor_repeats_rows(pipeline, sales, tmp_path):
    hold, held = tmp_path / "hold", tmp_path / "held"
    pipeline.write(f"""
        import os, time

        @F.udf("int")
        def stall(value):
            if os.path.exists({str(hold)!r}):
                open({str(held)!r}, "w").close()
                time.sleep(60)
            return value

        @dlt.table
        def bronze():
            return dlt.read_stream("sales")

        @dlt.table
        def silver():
            return dlt.read_stream("bronze").select(stall("id").alias("id"))

        @dlt.table
        def gold():
            return dlt.read_stream("silver").agg(F.count("*").alias("n"))
    """)
    pipeline.run()
    pipeline.lake.execute("INSERT INTO sales VALUES (4, 'b', 1)")
    hold.touch()
    with subprocess.Popen(["upwell", *pipeline.arguments()]) as process:
        try:
            wait_for(held.exists, process)
        finally:
            process.kill()
    assert pipeline.rows("SELECT (SELECT count(*) FROM bronze), count(*) FROM silver") == [(4, 3)]
    hold.unlink()
    pipeline.run()
    assert pipeline.rows("FROM silver") == [(1,), (2,), (3,), (4,)]
    assert pipeline.rows("FROM gold") == [(4,)]


def test_a_continuous_run_follows_its_source_and_outlives_a_failure(pipeline, sales):
    pipeline.write("""
        @dlt.table
        @dlt.expect_or_fail("small", "total < 100")
        def total():
            return dlt.read("sales").agg(F.sum("amount").alias("total"))
    """)

    def has_rows(query):
        try:
            return bool(pipeline.rows(query))
        except upwell.ProgrammingError:
            return False

    with subprocess.Popen(["upwell", *pipeline.arguments("--continuous", "--interval", "0.1")]) as process:
        try:
            wait_for(lambda: has_rows("FROM total WHERE total = 35"), process)
            pipeline.lake.execute("INSERT INTO sales VALUES (4, 'b', 500)")
            wait_for(lambda: has_rows("FROM event_log() WHERE state = 'FAILED'"), process)
            pipeline.lake.execute("UPDATE sales SET amount = 1 WHERE id = 4")
            wait_for(lambda: has_rows("FROM total WHERE total = 36"), process)
            process.send_signal(signal.SIGTERM)
            assert process.wait(30) == 0
        finally:
            process.kill()


def test_the_retail_example(pipeline):
    shutil.copytree(EXAMPLE, pipeline.folder, dirs_exist_ok=True)
    pipeline.run()
    assert pipeline.rows("SELECT order_id FROM silver.orders") == [(n,) for n in (1, 2, 3, 5, 6, 7, 8)]
    assert pipeline.rows("FROM gold.city_sales") == [
        ("Bath", 1, Decimal("33.00")),
        ("Leeds", 2, Decimal("72.90")),
        ("York", 1, Decimal("17.25")),
    ]
    (pipeline.folder / "data" / "orders" / "2026-03-04.json").write_text(
        '{"order_id": 9, "placed_at": "2026-03-04T09:00:00Z", "customer_id": 1, "sku": "T1", "units": 2}\n'
    )
    pipeline.run()
    assert pipeline.rows("SELECT sales FROM gold.city_sales WHERE city = 'York'") == [(Decimal("26.25"),)]
    assert pipeline.modes()["gold.city_sales"] == "INCREMENTAL"
