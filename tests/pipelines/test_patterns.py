"""The usual shapes of pipelines, each held against DuckDB's own SQL before and after a change."""

import pytest

PATTERNS = {
    "segments": (
        """dlt.read("shops").join(
            dlt.read("orders").groupBy("shop").agg(F.sum("amount").alias("spent"), F.countDistinct("kind")),
            "shop", "left"
        ).withColumn("tier", F.when(F.col("spent") > 700, "gold").otherwise("bronze"))""",
        """SELECT shop, city, spent, kinds, if(spent > 700, 'gold', 'bronze') FROM shops
           LEFT JOIN (SELECT shop, sum(amount) spent, count(DISTINCT kind) kinds FROM orders GROUP BY ALL)
           USING (shop)""",
    ),
    "running": (
        """dlt.read("orders").groupBy(F.to_date("placed").alias("day"), "shop").agg(F.sum("amount").alias("sold"))
            .withColumn("7day", F.sum("sold").over(Window.partitionBy("shop").orderBy("day").rowsBetween(-6, 0)))""",
        """SELECT *, sum(sold) OVER (PARTITION BY shop ORDER BY day ROWS 6 PRECEDING)
           FROM (SELECT placed::DATE AS day, shop, sum(amount) sold FROM orders GROUP BY ALL)""",
    ),
    "hourly": (
        """dlt.read_stream("orders").withWatermark("placed", "2 hours")
            .groupBy(F.window("placed", "1 hour"), "kind").agg(F.count("*").alias("n"))""",
        """SELECT {'start': hour, 'end': hour + INTERVAL 1 HOUR}, kind, count(*)
           FROM (SELECT *, date_trunc('hour', placed) AS hour FROM orders) GROUP BY ALL""",
    ),
    "daily": (
        """dlt.read("hourly").groupBy(F.to_date("window.start").alias("date")).agg(F.sum("n").alias("n"))""",
        "SELECT placed::DATE, count(*) FROM orders GROUP BY ALL",
    ),
    "monthly": (
        """dlt.read("daily").groupBy(F.date_trunc("month", "date").alias("month")).agg(F.sum("n"))""",
        "SELECT date_trunc('month', placed), count(*) FROM orders GROUP BY ALL",
    ),
    "by_kind": (
        """dlt.read_stream("orders").groupBy("kind").agg(F.sum(F.expr("amount * 2")))""",
        "SELECT kind, sum(amount * 2) FROM orders GROUP BY ALL",
    ),
    "since_mark": (
        """dlt.read("orders")
            .filter(f"placed > '{spark.sql('SELECT CAST(MAX(at) AS STRING) FROM meta.marks').first()[0]}'")
            .groupBy("shop").count()""",
        "SELECT shop, count(*) FROM orders WHERE placed > (SELECT max(marks.at) FROM meta.marks) GROUP BY ALL",
    ),
}
ORDERS = """SELECT i % 3 AS shop, ['x', 'y', NULL][1 + i % 7 % 3] AS kind, i % 11 AS amount,
            TIMESTAMPTZ '2026-01-25 00:00:00+00' + to_minutes(i * 47) AS placed FROM range({}, {}) t(i)"""


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo"])
def test_patterns_equal_their_sql_and_stay_incremental(pipeline, zone):
    pipeline.lake.execute(f"""
        SET TimeZone = '{zone}';
        CREATE TABLE orders AS {ORDERS.format(0, 400)};
        CREATE TABLE shops AS SELECT i AS shop, 'city ' || i AS city FROM range(4) t(i);
        CREATE SCHEMA meta;
        CREATE TABLE meta.marks AS SELECT TIMESTAMPTZ '2026-02-01 12:00:00+00' AS "at"
    """)
    pipeline.write("".join(f"@dlt.table\ndef {name}(): return ({code})\n" for name, (code, _) in PATTERNS.items()))
    for batch in range(3):
        pipeline.run("--conf", f"spark.sql.session.timeZone={zone}")
        for name, (_, sql) in PATTERNS.items():
            assert pipeline.rows(f"FROM {name}") == pipeline.rows(sql), name
        pipeline.lake.execute(f"INSERT INTO orders {ORDERS.format(400 + batch * 20, 420 + batch * 20)}")
    assert set(pipeline.modes().values()) == {"INCREMENTAL"}


STREAMS = [
    'marked.dropDuplicates(["placed"]).groupBy(F.window("placed", "6 hours")).agg(F.median("amount"), F.max("placed"))',
    'marked.groupBy(F.window("placed", "7 hours", "3 hours", "1 hour"), "kind").agg(F.sum("amount"), F.min("placed"))',
    'marked.alias("o").join(shops.alias("s"), F.col("o.shop") == F.col("s.shop"))'
    '.groupBy(F.window("o.placed", "1 day"), "s.city").agg(F.max("o.shop").alias("a"), F.min("s.shop").alias("b"))',
    'marked.groupBy(F.window("placed", "2 hours")).count().groupBy(F.window("window", "1 day")).agg(F.max("count"))',
    'marked.withColumn("w", F.window("placed", "1 day")).groupBy("w").agg(F.avg("amount"))',
    'orders.union(orders.where("amount > 5")).groupBy().count()',
    'orders.groupBy("shop").count().join(shops, "shop").join(orders.where("amount = 0"), "shop")',
    'orders.groupBy("shop").pivot("kind", ["x", "y"]).sum("amount")',
    'orders.join(shops.where("shop > 0"), "shop", "left_anti").select("kind", F.explode(F.array("shop", "amount")))',
    'shops.join(marked, "shop", "right").select("city", "placed").orderBy("placed")',
    'marked.join(orders.selectExpr("placed", "amount AS later").where("later > 8"), "placed", "left")',
    'orders.select("shop", "kind").distinct()',
    "spark.sql(\"SELECT window(placed, '9 hours', '3 hours').start AS s, count(*) AS n FROM {m} \""
    " \"GROUP BY window(placed, '9 hours', '3 hours') HAVING n > 11\", m=marked)",
]


def test_a_stream_with_no_late_rows_equals_the_same_query_over_the_table(pipeline):
    pipeline.lake.execute(f"""
        CREATE TABLE orders AS {ORDERS.format(0, 60)};
        CREATE TABLE shops AS SELECT i AS shop, 'city ' || i AS city FROM range(4) t(i)
    """)
    pipeline.write(f"""
        def define(name, read, code):
            orders = read("orders")
            names = dict(orders=orders, marked=orders.withWatermark("placed", "2 hours"), shops=dlt.read("shops"))
            dlt.table(name=name)(lambda: eval(code, globals(), names))

        for at, code in enumerate({STREAMS!r}):
            define(f"stream_{{at}}", dlt.read_stream, code)
            define(f"batch_{{at}}", dlt.read, code)
    """)
    for end in (90, 120, 150):
        pipeline.run()
        for at, code in enumerate(STREAMS):
            assert pipeline.rows(f"FROM stream_{at}") == pipeline.rows(f"FROM batch_{at}") != [], code
        pipeline.lake.execute(f"INSERT INTO orders {ORDERS.format(end - 30, end)}")
    assert "FULL" not in pipeline.modes().values()
