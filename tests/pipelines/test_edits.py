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
    assert "no longer needs" in pipeline.run().out
    assert hidden_tables(pipeline) == {state}
    pipeline.run("--allow-loss")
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
