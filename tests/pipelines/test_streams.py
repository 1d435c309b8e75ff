from datetime import UTC, datetime

import pytest

COPY = """
    @dlt.table
    def bronze():
        return spark.readStream.table("sales").select("id", "amount")

    @dlt.table
    def silver():
        return dlt.read_stream("bronze").select("id")
"""


def at(minutes):
    return datetime(2026, 1, 1, minutes // 60, minutes % 60, tzinfo=UTC)


@pytest.fixture
def clicks(lake):
    """Adds clicks, each a user and a minute."""
    lake.execute("CREATE TABLE clicks (who STRING, seen TIMESTAMPTZ)")

    def add(*rows):
        lake.executemany("INSERT INTO clicks VALUES (?, ?)", [(who, at(minute)) for who, minute in rows])

    return add


def test_a_change_in_the_source_is_an_error_unless_skipped(pipeline, sales):
    pipeline.write(COPY)
    pipeline.run()
    pipeline.lake.execute("DELETE FROM sales WHERE id = 1; INSERT INTO sales VALUES (4, 'b', 1)")
    pipeline.fail()
    assert pipeline.modes() == {"bronze": "FAILED", "silver": "SKIPPED"}
    pipeline.edit("readStream", 'readStream.option("skipChangeCommits", "true")')
    pipeline.run()
    assert pipeline.rows("FROM silver") == [(1,), (2,), (3,), (4,)]


def test_losing_rows_needs_consent(pipeline, sales):
    pipeline.write(COPY.replace("readStream", 'readStream.option("skipChangeCommits", "true")'))
    pipeline.run()
    pipeline.lake.execute("DELETE FROM sales WHERE id = 1")
    assert "--allow-loss" in pipeline.fail("--full-refresh")
    pipeline.edit('"id", "amount"', '"id", (F.col("amount") + 1).alias("amount")')
    assert "--allow-loss" in pipeline.fail()
    assert pipeline.rows("FROM bronze") == [(1, 10), (2, 20), (3, 5)]

    pipeline.lake.execute("INSERT INTO sales VALUES (4, 'b', 1)")
    pipeline.run("--keep-rows")
    assert pipeline.rows("FROM bronze") == [(1, 10), (2, 20), (3, 5), (4, 2)]

    pipeline.run("--full-refresh", "bronze", "--allow-loss", "--select", "bronze")
    pipeline.run()
    assert pipeline.rows("FROM bronze") == [(2, 21), (3, 6), (4, 2)]
    assert pipeline.rows("FROM silver") == [(2,), (3,), (4,)]


def test_flows_come_and_go_without_a_rebuild(pipeline, sales):
    pipeline.lake.execute("CREATE TABLE archive AS SELECT 100 AS id")
    flows = """
        dp.create_streaming_table("ids", expect_all_or_drop={"not_two": "id <> 2"})

        @dp.append_flow(target="ids")
        def current():
            return spark.readStream.table("sales").select("id")
    """
    backfill = """
        @dp.append_flow(target="ids", once=True)
        def backfill():
            return spark.read.table("archive")
    """
    pipeline.write(flows)
    pipeline.run()
    pipeline.write(flows + backfill)
    pipeline.run()
    pipeline.lake.execute("INSERT INTO archive VALUES (101); INSERT INTO sales VALUES (4, 'b', 1)")
    pipeline.run()
    assert pipeline.rows("FROM ids") == [(1,), (3,), (4,), (100,)]
    pipeline.write(flows)
    pipeline.run()
    assert pipeline.rows("FROM ids") == [(1,), (3,), (4,), (100,)]


def test_a_joined_table_is_read_as_it_is_when_a_row_arrives(pipeline, sales):
    pipeline.lake.execute("CREATE TABLE shops AS SELECT 'a' AS shop, 'old' AS owner")
    pipeline.write("""
        @dlt.table
        def owned():
            return dlt.read_stream("sales").join(dlt.read("shops"), "shop").select("id", "owner")
    """)
    pipeline.run()
    pipeline.lake.execute("UPDATE shops SET owner = 'new'; INSERT INTO sales VALUES (4, 'a', 1)")
    pipeline.run()
    assert pipeline.rows("FROM owned") == [(1, "old"), (2, "old"), (4, "new")]


def test_windows_stay_open_until_the_watermark_and_then_free_their_rows(pipeline, clicks):
    pipeline.write("""
        @dlt.table
        def counts():
            recent = dlt.read_stream("clicks").withWatermark("seen", "10 minutes")
            return recent.groupBy(F.window("seen", "1 hour")).count().select("window.start", "count")

        @dlt.table
        def busy():
            return dlt.read_stream("counts").where("count > 2")
    """)
    clicks(("a", 5), ("b", 65))
    pipeline.run()
    clicks(("c", 6), ("d", 7), ("e", 75))
    pipeline.run()
    assert pipeline.rows("FROM counts") == [(at(0), 3), (at(60), 2)]

    clicks(("late", 8), ("f", 61))
    assert "late rows dropped: 1" in pipeline.run().out
    assert pipeline.rows("FROM counts") == pipeline.rows("FROM busy") == [(at(0), 3), (at(60), 3)]
    assert pipeline.modes() == {"counts": "INCREMENTAL", "busy": "INCREMENTAL"}
    # One result for the first hour, and the three rows of the second.
    assert pipeline.rows("SELECT sum(rows) FROM materialized_views() WHERE policy = 'STREAMING'") == [(4,)]


def test_a_late_row_still_counts_in_its_open_sliding_windows(pipeline, clicks):
    pipeline.write("""
        @dlt.table
        def counts():
            recent = dlt.read_stream("clicks").withWatermark("seen", "0 seconds")
            return recent.groupBy(F.window("seen", "1 hour", "30 minutes")).count().select("window.start", "count")
    """)
    clicks(("a", 65), ("b", 100))
    pipeline.run()
    clicks(("c", 70))
    pipeline.run()
    assert pipeline.rows("FROM counts") == [(at(30), 1), (at(60), 3), (at(90), 1)]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ('dropDuplicates(["who"])', ["a", "b", "c"]),
        ('withWatermark("seen", "10 minutes").dropDuplicates(["who", "seen"])', ["a", "b", "b"]),
        ('withWatermark("seen", "10 minutes").distinct()', ["a", "b", "b"]),
        ('withWatermark("seen", "10 minutes").dropDuplicatesWithinWatermark(["who"])', ["a", "b"]),
    ],
)
def test_duplicates_are_dropped_across_runs(pipeline, clicks, steps, expected):
    pipeline.write(f"@dlt.table\ndef once(): return dlt.read_stream('clicks').{steps}")
    clicks(("a", 5), ("a", 5), ("b", 60))
    pipeline.run()
    clicks(("a", 5), ("b", 60), ("b", 61), ("c", 6))
    pipeline.run()
    assert [who for (who,) in pipeline.rows("SELECT who FROM once")] == expected


def test_two_streams_join_across_runs(pipeline, sales):
    pipeline.lake.execute("CREATE TABLE refunds AS SELECT 1 AS id UNION ALL SELECT 4")
    pipeline.write("""
        @dlt.table
        def refunded():
            return dlt.read_stream("sales").join(dlt.read_stream("refunds"), "id").select("id", "amount")
    """)
    pipeline.run()
    pipeline.lake.execute("INSERT INTO refunds VALUES (2); INSERT INTO sales VALUES (4, 'b', 1)")
    pipeline.run()
    assert pipeline.rows("FROM refunded") == [(1, 10), (2, 20), (4, 1)]


@pytest.mark.parametrize(
    "steps", ["limit(1)", "withColumn('n', F.row_number().over(Window.orderBy('id')))", "exceptAll(dlt.read('sales'))"]
)
def test_what_would_depend_on_the_batches_is_refused(pipeline, sales, steps):
    pipeline.write(f"@dlt.table\ndef t(): return dlt.read_stream('sales').{steps}")
    assert "stream" in pipeline.fail()
    assert pipeline.tables() == {"sales"}


@pytest.mark.parametrize(
    ("steps", "ids"),
    [
        (".withColumn('ts', F.col('ts') - F.expr('INTERVAL 5 HOURS')).dropDuplicates(['id'])", [1, 2, 3]),
        (".withColumnRenamed('ts', 'time').dropDuplicatesWithinWatermark(['id'])", [1, 2]),
    ],
    ids=["overwritten", "renamed"],
)
def test_a_watermark_belongs_to_its_values(pipeline, steps, ids):
    pipeline.lake.execute("CREATE TABLE ticks AS SELECT 1 AS id, TIMESTAMPTZ '2024-01-01 10:00:00+00' AS ts")
    pipeline.write(f"@dlt.table\ndef t(): return dlt.read_stream('ticks').withWatermark('ts', '10 minutes'){steps}")
    pipeline.run()
    pipeline.lake.execute("INSERT INTO ticks VALUES (2, '2024-01-01 10:30:00+00'), (3, '2024-01-01 09:00:00+00')")
    pipeline.run()
    assert pipeline.rows("SELECT list(id ORDER BY id) FROM t") == [(ids,)]
