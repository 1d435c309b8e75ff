"""What a run builds, keeps, reports and refuses."""

import pytest

from support.sessions import detail
from upwell.pipelines.command import main

pytestmark = pytest.mark.usefixtures("sales")

LAYERS = """
    @dlt.table
    def report():
        return dlt.read("totals").agg(F.max("total").alias("best"))

    @dlt.view
    def large():
        return spark.read.table("sales").where("amount >= 10")

    @dp.materialized_view(name="totals")
    def shop_totals():
        return spark.sql("SELECT shop, sum(amount) AS total FROM LIVE.large GROUP BY shop")

    @dlt.table
    def shops():
        return spark.table("sales").select("shop").distinct()
"""


def test_datasets_follow_their_sources_in_any_order_of_declaration(pipeline):
    pipeline.write(LAYERS)
    ran = pipeline.run()
    assert pipeline.rows("FROM report") == [(30,)]
    assert pipeline.tables() == {"sales", "totals", "report", "shops"}
    assert ran.out.index("totals") < ran.out.index("report")

    pipeline.lake.execute("INSERT INTO sales VALUES (4, 'b', 50)")
    pipeline.run()
    assert pipeline.rows("FROM report") == [(50,)]
    assert pipeline.modes() == dict.fromkeys(["totals", "report", "shops"], "INCREMENTAL")

    pipeline.run()
    assert set(pipeline.modes().values()) == {"NO_DATA"}


def test_an_edit_rebuilds_its_dataset_and_a_removal_is_only_reported(pipeline):
    pipeline.write(LAYERS)
    pipeline.run()
    pipeline.edit("F.max", "F.count")
    pipeline.edit("@dlt.table\ndef shops", "def shops")
    pipeline.lake.execute("INSERT INTO sales VALUES (4, 'b', 50)")
    ran = pipeline.run()
    assert pipeline.modes() == {"totals": "INCREMENTAL", "report": "FULL", "shops": "REMOVED"}
    assert pipeline.rows("FROM report") == [(2,)]
    assert pipeline.rows("FROM shops") == [("a",), ("b",)]
    assert "no longer" in ran.out


def test_select_and_full_refresh(pipeline):
    pipeline.write(LAYERS)
    pipeline.run("--select", "report")
    assert pipeline.tables() == {"sales", "totals", "report"}
    pipeline.run("--full-refresh", "totals")
    assert pipeline.modes() == {"totals": "FULL", "report": "NO_DATA", "shops": "FULL"}
    pipeline.run("--full-refresh")
    assert set(pipeline.modes().values()) == {"FULL"}
    assert "no dataset reprot" in pipeline.fail("--select", "reprot")


def test_a_cycle_is_named(pipeline):
    pipeline.write(LAYERS.replace('spark.read.table("sales")', 'dlt.read("report")'))
    assert "report -> totals -> large -> report" in pipeline.fail()
    assert pipeline.tables() == {"sales", "shops"}


def test_a_dry_run_lists_every_fault_and_writes_nothing(pipeline):
    pipeline.write(
        LAYERS
        + """
    @dlt.table
    def misspelt():
        return dlt.read("totals").select("totl")

    @dlt.table
    def reflected():
        first = dlt.read("misspelt").select(F.java_method(F.lit("java.util.UUID"), F.lit("randomUUID")))
        return first.withColumn("second", F.expr("reflect('java.util.UUID', 'randomUUID')")).orderBy("second")

    @dlt.table
    def broken():
        return 1 / 0

    @dlt.table
    def limited():
        return dlt.read_stream("sales").limit(1)

    @dlt.table
    def undecided():
        return spark.range(dlt.read("totals").count())
    """
    )
    before = sorted(pipeline.lake_folder.rglob("*"))
    ran = pipeline.run("--dry-run", status=1)
    expected = [(20, "totl"), (24, "java_method"), (25, "reflect "), (29, "ZeroDivisionError"), (31, "LIMIT")]
    for error, (line, word) in zip(ran.err.splitlines(), expected, strict=True):
        assert f"main.py:{line}: " in error
        assert word in error
    assert "undecided: it depends on the rows of totals" in ran.out
    assert sorted(pipeline.lake_folder.rglob("*")) == before


def test_a_dry_run_makes_no_lake(tmp_path, capsys):
    assert main(["init", str(tmp_path / "new")]) == 0
    assert main(["run", str(tmp_path / "new"), "--lake", str(tmp_path / "absent"), "--dry-run"]) == 0
    assert "VALID" in capsys.readouterr().out
    assert not (tmp_path / "absent").exists()


def test_init_writes_a_pipeline_that_runs(pipeline):
    assert main(["init", str(pipeline.folder)]) == 0
    pipeline.run("--conf", "orders=200")
    assert pipeline.rows("SELECT count(*), sum(orders) FROM shop_totals") == [(7, 198)]
    assert main(["init", str(pipeline.folder)]) == 1


def test_a_dataset_may_run_a_query_to_decide_what_to_read(pipeline):
    pipeline.write("""
        @dlt.table
        def best_shop_sales():
            best = dlt.read("totals").orderBy(F.desc("total")).first()["shop"]
            return dlt.read("sales").where(F.col("shop") == best).select("id")

        @dlt.table
        def totals():
            return dlt.read("sales").groupBy("shop").agg(F.sum("amount").alias("total"))
    """)
    pipeline.run()
    assert pipeline.rows("FROM best_shop_sales") == [(1,), (2,)]
    pipeline.lake.execute("INSERT INTO sales VALUES (4, 'b', 50)")
    pipeline.run()
    assert pipeline.rows("FROM best_shop_sales") == [(3,), (4,)]


def test_options_reach_the_table(pipeline):
    pipeline.write("""
        @dlt.table(name="gold.it's", comment="Bob's", partition_cols=["shop"], cluster_by=["id"],
                   table_properties={"quality": "'gold'", "pipelines.autoOptimize.managed": "true"},
                   schema="shop STRING, id BIGINT, amount DOUBLE")
        def anything():
            return dlt.read("sales")
    """)
    pipeline.run()
    table = detail(pipeline.lake, 'gold."it\'s"')
    assert (table["description"], table["partitionColumns"], table["clusteringColumns"]) == ("Bob's", ["shop"], ["id"])
    assert table["properties"].items() >= {"quality": "'gold'", "pipeline.name": "shop"}.items()
    columns = [row[:2] for row in pipeline.lake.execute('DESCRIBE gold."it\'s"')]
    assert columns == [("shop", "VARCHAR"), ("id", "BIGINT"), ("amount", "DOUBLE")]

    pipeline.edit("Bob's", "Eve's")
    pipeline.run()
    assert detail(pipeline.lake, 'gold."it\'s"')["description"] == "Eve's"
    assert pipeline.modes() == {"gold.it's": "NO_DATA"}


def test_what_another_made_is_never_replaced(pipeline):
    pipeline.lake.execute("CREATE TABLE shops AS SELECT 'mine' AS shop")
    pipeline.write(LAYERS)
    assert "shops" in pipeline.fail()
    assert pipeline.rows("FROM shops") == [("mine",)]
    assert "belongs to the pipeline shop" in pipeline.fail("--name", "other")


def test_modules_beside_the_files_and_udfs(pipeline):
    pipeline.write("RATE = 2", "rates.py")
    pipeline.write("""
        import rates

        @F.udf("int")
        def scaled(amount):
            return amount * rates.RATE + 0

        @dlt.table
        def doubled():
            return dlt.read("sales").select(scaled("amount").alias("amount"))
    """)
    pipeline.run()
    pipeline.lake.execute("INSERT INTO sales VALUES (4, 'b', 50)")
    pipeline.edit("import rates", "\nimport rates")
    pipeline.run()
    assert pipeline.modes() == {"doubled": "INCREMENTAL"}
    assert pipeline.rows("FROM doubled") == [(10,), (20,), (40,), (100,)]
    pipeline.edit("+ 0", "+ 1")
    pipeline.run()
    assert pipeline.rows("FROM doubled") == [(11,), (21,), (41,), (101,)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f(:", "main.py:2: SyntaxError"),
        ("@dlt.table(pth='x')\ndef f(): pass", "main.py:2: the option pth is not supported"),
        ("@dlt.table\ndef f(): pass", "main.py:2: the function returns None, not a DataFrame"),
        ("@dlt.table\ndef f(): pass\n@dlt.view\ndef F(): pass", "main.py:4: F is already defined"),
        ("@dlt.append_flow(target='t')\ndef f(): pass", "main.py:2: the flow f writes to t, which is not defined"),
        ("dlt.create_sink('s', 'kafka')", "main.py:2: create_sink is not supported"),
        ("dlt.create_streaming_table('t')", "main.py:2: no flow writes to t"),
        ("@dlt.table\ndef f(): return dlt.read('sails')", "sails"),
        ("@dp.materialized_view\ndef f(): return dlt.read_stream('sales')", "reads a stream"),
        ("@dlt.table\n@dlt.expect('x', 'y')\ndef f(): return spark.range(1)", "main.py:3: in the expectation x"),
        ("@dlt.table\ndef f(): return spark.read.format('delta').load('t')", "CREATE EXTERNAL TABLE"),
        ("", "defines no dataset"),
    ],
)
def test_faults_name_their_place(pipeline, text, message):
    pipeline.write(text)
    assert message in pipeline.fail()


def test_a_schema_of_its_own_and_a_query_with_no_change_plan(pipeline):
    pipeline.write("@dlt.table\ndef sample(): return dlt.read('sales').withColumn('r', F.rand())")
    for _ in range(2):
        pipeline.run("--schema", "trial")
    assert pipeline.modes() == {"trial.sample": "FULL"}
    assert pipeline.rows("SELECT count(r) FROM trial.sample") == [(3,)]


def test_a_declared_column_is_not_null(pipeline):
    pipeline.write("""
        @dlt.table(schema="id INT NOT NULL COMMENT 'The key', shop STRING, amount INT")
        @dlt.expect_or_drop("large", "amount > 1")
        def typed():
            return dlt.read_stream("sales")
    """)
    pipeline.run()
    assert pipeline.rows("SELECT comment FROM duckdb_columns() WHERE comment IS NOT NULL") == [("The key",)]
    pipeline.lake.execute("INSERT INTO sales VALUES (NULL, 'b', 1)")
    pipeline.run()
    pipeline.lake.execute("INSERT INTO sales VALUES (NULL, 'b', 2)")
    assert "id is declared NOT NULL" in pipeline.fail()
