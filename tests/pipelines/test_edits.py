"""A dataset that changes its kind, its hidden tables or its source's columns."""

import pytest

pytestmark = pytest.mark.usefixtures("sales")

TOTALS = "@dlt.table\n{}def t(): return dlt.{}('sales'){}"
GROUPED = ".groupBy('shop').agg(F.sum('amount').alias('amount'))"


def hidden_tables(pipeline):
    rows = pipeline.rows("SELECT table_name FROM duckdb_tables() WHERE schema_name = '_pipelines'")
    return {name for (name,) in rows} - {"events"}


def test_a_dataset_goes_through_every_kind(pipeline):
    for check, read, steps in [
        ("", "read", ""),
        ("", "read_stream", ""),
        ("@dlt.expect('any', 'amount > 0')\n", "read", GROUPED),
        ("", "read_stream", GROUPED),
    ]:
        pipeline.write(TOTALS.format(check, read, steps))
        pipeline.run()
        assert pipeline.rows("SELECT count(*), sum(amount) FROM t") == [(2 if steps else 3, 35)]
    (state,) = hidden_tables(pipeline)
    assert [row[0] for row in pipeline.lake.execute(f"DESCRIBE _pipelines.{state}")] == ["shop", "amount"]

    pipeline.write(TOTALS.format("", "read", ""))
    pipeline.run()
    assert hidden_tables(pipeline) == set()


@pytest.mark.parametrize("read", ["read", "read_stream"])
def test_a_source_gains_a_column(pipeline, read):
    pipeline.write(TOTALS.format("", read, ""))
    pipeline.run()
    pipeline.lake.execute("ALTER TABLE sales ADD COLUMN note STRING; INSERT INTO sales VALUES (4, 'b', 1, 'new')")
    pipeline.run()
    assert pipeline.rows("SELECT count(*), max(note) FROM t") == [(4, "new")]


def test_a_rebuild_reaches_the_streams_below_it(pipeline):
    pipeline.write("""
        @dlt.table
        def bronze():
            return dlt.read_stream("sales").where("amount > 0")

        @dlt.table
        def totals():
            return dlt.read_stream("bronze").agg(F.sum("amount"))

        @dlt.table(table_properties={"pipelines.reset.allowed": "false"})
        def archive():
            return dlt.read_stream("sales")
    """)
    pipeline.run()
    pipeline.edit("> 0", "> 5")
    pipeline.run()
    assert pipeline.rows("FROM totals") == [(30,)]
    pipeline.run("--full-refresh")
    assert pipeline.rows("FROM totals") == [(30,)]
    assert pipeline.modes() == {"bronze": "FULL", "totals": "FULL", "archive": "NO_DATA"}


def test_a_rebuild_does_not_cost_a_reader_the_rows_of_its_other_sources(pipeline):
    pipeline.lake.execute("CREATE TABLE inbox AS SELECT 100 AS id")
    pipeline.write("""
        @dlt.table
        def bronze():
            return dlt.read_stream("sales").select("id")

        @dlt.table
        def both():
            return dlt.read_stream("bronze").union(spark.readStream.option("skipChangeCommits", True).table("inbox"))
    """)
    pipeline.run()
    pipeline.lake.execute("DELETE FROM inbox")
    assert "--allow-loss" in pipeline.fail("--full-refresh", "bronze")
    assert pipeline.rows('SELECT max(id) FROM "both"') == [(100,)]
    pipeline.run("--allow-loss")
    assert pipeline.rows('FROM "both"') == [(1,), (2,), (3,)]


def test_new_partitions_rebuild_a_streaming_table(pipeline):
    pipeline.write(TOTALS.format("", "read_stream", ""))
    pipeline.run()
    pipeline.edit("@dlt.table", "@dlt.table(partition_cols=['shop'])")
    pipeline.run()
    assert pipeline.modes() == {"t": "FULL"}
    assert len(pipeline.lake.execute("SHOW PARTITIONS t").fetchall()) == 2


@pytest.mark.parametrize(
    "edited",
    [("read_stream", ".dropDuplicates(['id'])" + GROUPED), ("read", GROUPED)],
    ids=["another operator", "no stream"],
)
def test_an_edit_does_not_lose_the_rows_of_a_hidden_table(pipeline, edited):
    skipping = "spark.readStream.option('skipChangeCommits', 'true').table"
    pipeline.write(TOTALS.format("", "read_stream", GROUPED).replace("dlt.read_stream", skipping))
    pipeline.run()
    pipeline.lake.execute("DELETE FROM sales WHERE id = 1")
    pipeline.write(TOTALS.format("", *edited).replace("dlt.read_stream", skipping))
    assert "--allow-loss" in pipeline.fail()
    assert pipeline.rows("SELECT sum(amount) FROM t") == [(35,)]
    pipeline.run("--allow-loss")
    assert pipeline.rows("SELECT sum(amount) FROM t") == [(25,)]


def test_a_new_watermark_keeps_the_keys_that_were_seen(pipeline):
    stamp = ".withColumn('ts', F.timestamp_seconds('amount'))"
    pipeline.write(TOTALS.format("", "read_stream", stamp + ".dropDuplicates(['id'])"))
    pipeline.run()
    pipeline.edit(".dropD", ".withWatermark('ts', '1 hour').dropD")
    pipeline.lake.execute("INSERT INTO sales VALUES (1, 'a', 50)")
    pipeline.run("--keep-rows")
    assert pipeline.rows("SELECT id FROM t") == [(1,), (2,), (3,)]


@pytest.mark.parametrize("call", ["lib.rules.step(n)", "inner(n)"])
def test_an_edit_of_a_helper_in_a_package_rebuilds(pipeline, call):
    (pipeline.folder / "lib").mkdir()
    pipeline.write("", "lib/__init__.py")
    pipeline.write("from .sizes import SIZE\ndef step(n): return n + SIZE", "lib/rules.py")
    pipeline.write("SIZE = 1", "lib/sizes.py")
    pipeline.write(f"""
        import lib.rules

        def inner(n):
            from lib import rules as imported
            return imported.step(n)

        @dlt.table
        def t():
            return dlt.read("sales").select(F.udf(lambda n: {call}, "int")("id").alias("n"))
    """)
    pipeline.run()
    pipeline.edit("SIZE = 1", "SIZE = 100", "lib/sizes.py")
    pipeline.run()
    assert pipeline.rows("FROM t") == [(101,), (102,), (103,)]
