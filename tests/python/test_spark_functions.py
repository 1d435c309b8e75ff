"""Each of Spark's functions that Upwell adds gives what Spark gives."""

import pytest

pytestmark = pytest.mark.xdist_group("spark")

ROWS = """(VALUES
    (1, 7, 3, 'hello wORLD', 'a.b.c', DATE '2024-01-31', '2024-03-10 14:05:09', '{"a": {"b": [1, 2]}, "c": "x"}'),
    (2, -7, 3, '', 'a..b', DATE '2023-02-28', '1999-12-31 00:00:00', 'not json'),
    (3, 7, -2, ' two  gaps', '', DATE '2024-02-29', '2024-11-03 23:59:59', '{"c": null}'),
    (4, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
) AS t(id, a, b, words, dotted, day, moment, document)"""
LIST = "CASE WHEN a IS NOT NULL THEN array(a, NULL, b) END"
MOMENT = "CAST(moment AS TIMESTAMP)"
VALUES = [
    *("nvl(a, 0)", "nvl2(a, 1, 2)", "isnotnull(a)", "nanvl(CAST('NaN' AS DOUBLE), CAST(a AS DOUBLE))", "pmod(a, b)"),
    *(
        "pmod(-a, b)",
        "to_date(moment)",
        "to_date(moment, 'yyyy-MM-dd HH:mm:ss')",
        "date_format(day, 'd/M/yy EEE MMMM')",
    ),
    f"date_format({MOMENT}, 'yyyy-MM-dd hh:mm a D %')",
    "CAST(to_timestamp(moment, 'yyyy-MM-dd HH:mm:ss') AS STRING)",
    *("from_unixtime(a * 100000)", "from_unixtime(a, 'HH:mm:ss')", "unix_timestamp(moment)", "unix_timestamp(day)"),
    *("unix_timestamp(moment, 'yyyy-MM-dd HH:mm:ss')", "datediff(moment, day)", "date_sub(day, a)", "date_add(day, a)"),
    *("add_months(day, b)", "add_months(day, 1)"),
    f"CAST(from_utc_timestamp({MOMENT}, 'America/New_York') AS STRING)",
    f"CAST(to_utc_timestamp({MOMENT}, 'Asia/Kolkata') AS STRING)",
    *("locate('o', words)", "initcap(words)", "substring_index(dotted, '.', 2)", "substring_index(dotted, '.', b)"),
    *("startswith(words, 'he')", "endswith(words, 's')", "rlike(words, 'l+o')", "regexp_like(dotted, '^a')"),
    *("space(b)", "unbase64('aGk=')", "sha2(words, 256)", "get_json_object(document, '$.a.b[1]')"),
    *("get_json_object(document, '$.c')", "get_json_object(document, '$.a')"),
    *(f"{name}({LIST})" for name in ("size", "array_size", "array_max", "array_min", "sort_array")),
    *(f"sort_array({LIST}, false)", "array_join(array(words, NULL, dotted), '-')"),
]
AGGREGATES = [
    *("sort_array(collect_list(a))", "sort_array(collect_set(a))", "percentile(a, 0.25)", "percentile_approx(a, 0.5)"),
    *("approx_percentile(b, 0.9)", "round(std(a), 6)", "every(a > 0)"),
]


def columns(expressions, rows):
    return dict(zip(expressions, zip(*rows, strict=True), strict=True))


@pytest.mark.parametrize(
    ("expressions", "ending"),
    [
        (VALUES, "ORDER BY id"),
        (AGGREGATES, "GROUP BY id < 4 ORDER BY id < 4"),
        (["explode(array(a, b))"], "WHERE id = 1"),
    ],
    ids=["values", "aggregates", "explode"],
)
def test_they_agree(lake, spark, expressions, ending):
    named = ", ".join(f"{expression} AS c{number}" for number, expression in enumerate(expressions))
    query = f"SELECT {named} FROM {ROWS} {ending}"
    assert columns(expressions, lake.execute(query).fetchall()) == columns(expressions, spark.sql(query))


def test_a_view_of_them_is_incremental(lake):
    lake.execute(f"CREATE TABLE t AS FROM {ROWS}")
    for name, expressions in {"v": VALUES, "w": AGGREGATES}.items():
        query = f"SELECT {', '.join(expressions)} FROM t"
        lake.execute(f"CREATE MATERIALIZED VIEW {name} REFRESH POLICY INCREMENTAL STRICT AS {query}")
    lake.execute("UPDATE t SET a = a + 1")
    for name in "vw":
        assert lake.execute(f"REFRESH MATERIALIZED VIEW {name}; CHECK MATERIALIZED VIEW {name}").fetchall()[0][1]


def test_an_array_of_a_query_is_still_duckdbs(lake):
    assert lake.execute("SELECT array(FROM range(2)), array((SELECT 1) UNION ALL SELECT 1)").fetchall() == [
        ([0, 1], [1, 1])
    ]


def test_a_macro_of_the_lake_comes_first(lake):
    lake.execute("CREATE MACRO nvl(a, b) AS 'own'")
    assert lake.execute("SELECT nvl(1, 2)").fetchall() == [("own",)]
