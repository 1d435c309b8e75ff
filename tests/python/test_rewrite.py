"""A query reads a view that can answer it, and gives the same rows as without."""

import random
import re

import pytest

from support.rows import difference
from support.sessions import connect, records, rows_with_rewrite

TABLES = """
CREATE TABLE sale AS SELECT i AS id, nullif(i % 5, 0)::INT AS shop, ['tea', 'jam', NULL][i % 3 + 1] AS item,
    nullif(i % 11, 3)::INT AS amount, (i / 4)::DECIMAL(9, 2) AS price, DATE '2026-01-01' + (i % 70)::INT AS day
FROM range(300) t(i);
CREATE TABLE shop AS SELECT i::INT AS shop, ['north', 'south'][i % 2 + 1] AS region FROM range(4) t(i)"""
GROUPED = """SELECT shop, item, day, sum(amount) AS total, count(amount) AS known, count(*) AS n, min(price) AS least
FROM sale GROUP BY ALL"""
JOINED = "SELECT id, region, item, amount FROM sale JOIN shop ON sale.shop = shop.shop WHERE amount > 2"


@pytest.fixture
def lake(lake):
    lake.execute(TABLES)
    return lake


def tables_read(lake, query):
    plan = rows_with_rewrite(lake, f"EXPLAIN (FORMAT json) {query}")[0][1]
    return set(re.findall(r'"Table": "(?:\w+\.)*(\w+)', plan))


def assert_same_rows(lake, query):
    assert not difference(rows_with_rewrite(lake, query), lake.execute(query).fetchall()), query


@pytest.mark.parametrize(
    ("view", "query"),
    [
        (GROUPED, GROUPED),
        (GROUPED, f"FROM ({GROUPED}) WHERE total > 5 ORDER BY ALL LIMIT 3"),
        (GROUPED, "SELECT item, sum(amount) FROM sale WHERE shop IN (1, 2) GROUP BY item HAVING count(*) > 1"),
        (GROUPED, "SELECT month(day), avg(amount), min(price), count(DISTINCT shop), max(day) FROM sale GROUP BY 1"),
        (GROUPED, "SELECT count(*), sum(amount), count(amount) FROM sale WHERE shop % 9 = 7"),
        (GROUPED, "WITH s AS (SELECT shop, sum(amount) AS a FROM sale GROUP BY shop) SELECT max(a) FROM s"),
        (JOINED, "SELECT s.id + 1 FROM shop h, sale s WHERE 2 < s.amount AND h.shop = s.shop AND region = 'north'"),
        (JOINED, "SELECT region, median(amount) FROM sale JOIN shop USING (shop) WHERE amount > 2 GROUP BY ALL"),
        ("SELECT DISTINCT item FROM sale", None),
        ("SELECT list_transform([id], lambda n: n + amount) FROM sale", None),
        ("FROM sale ORDER BY id DESC LIMIT 5", "FROM sale ORDER BY id DESC LIMIT 5"),
        ("SELECT id, region FROM sale LEFT JOIN shop USING (shop)", None),
        ("SELECT id, rank() OVER (PARTITION BY shop ORDER BY amount) FROM sale", None),
        ("SELECT id FROM sale WHERE amount > (SELECT avg(amount) FROM sale s WHERE s.shop = sale.shop)", None),
        ("SELECT shop FROM sale EXCEPT SELECT shop FROM shop", None),
    ],
)
def test_it_is_answered(lake, view, query):
    lake.execute(f"CREATE MATERIALIZED VIEW v AS {view}")
    assert tables_read(lake, query or view) == {"v"}
    assert_same_rows(lake, query or view)


@pytest.mark.parametrize(
    ("view", "query"),
    [
        (GROUPED, "SELECT shop, sum(amount) FROM sale WHERE price > 9 GROUP BY shop"),
        (GROUPED, "SELECT shop, sum(DISTINCT amount) FROM sale GROUP BY shop"),
        (GROUPED, "SELECT sum(shop), count(item) FROM sale"),
        (GROUPED, "SELECT shop, item, day FROM sale"),
        (GROUPED, "SELECT sum(amount) FROM sale VERSION AS OF 0"),
        (f"{GROUPED} HAVING count(*) > 1", "SELECT count(*) FROM sale"),
        ("SELECT count(*) FROM sale", "SELECT count(*) FROM sale WHERE id > 9"),
        (JOINED, "SELECT id FROM sale JOIN shop USING (shop)"),
        (JOINED, "SELECT id FROM sale LEFT JOIN shop USING (shop) WHERE amount > 2"),
        ("SELECT id FROM sale WHERE day < current_date", None),
        ("SELECT id, random() < 2 FROM sale", None),
        ("SELECT id, current_setting('TimeZone') || item, current_schema() FROM sale", None),
        (GROUPED, "SELECT min(shop, 2) FROM sale"),
        ("SELECT shop, max(id, 2) FROM sale GROUP BY shop", "SELECT max(id, 2) FROM sale"),
        ("SELECT count(*) FROM sale WHERE id % 2 = 5", "SELECT max(1) FROM sale WHERE id % 2 = 5"),
    ],
)
def test_it_is_not_answered(lake, view, query):
    lake.execute(f"DELETE FROM sale WHERE id = 1; CREATE MATERIALIZED VIEW v AS {view}")
    assert "v" not in tables_read(lake, query or view)
    assert_same_rows(lake, query or view)


def test_an_order_is_kept(lake):
    query = "SELECT id FROM sale ORDER BY amount, id DESC LIMIT 20"
    lake.execute(f"CREATE MATERIALIZED VIEW v AS {query}; CREATE MATERIALIZED VIEW w AS SELECT id, amount FROM sale")
    lake.execute("UPDATE sale SET amount = 0 WHERE id = 150; REFRESH MATERIALIZED VIEW v; REFRESH MATERIALIZED VIEW w")
    for ordered in (query, "SELECT list(id) FROM (SELECT id FROM sale ORDER BY amount, id)"):
        assert rows_with_rewrite(lake, ordered) == lake.execute(ordered).fetchall()


def test_a_stale_view_is_never_used(lake, tmp_path):
    lake.execute(f"CREATE MATERIALIZED VIEW v AS {GROUPED}; ENABLE REWRITE")
    lake.execute("PREPARE counted AS SELECT count(*) FROM sale")
    assert lake.execute("EXECUTE counted").fetchall() == [(300,)]
    with connect(tmp_path / "lake") as other:
        other.execute("DELETE FROM sale WHERE id < 10")
    assert lake.execute("EXECUTE counted").fetchall() == [(290,)]
    assert tables_read(lake, GROUPED) == {"sale"}
    lake.execute("REFRESH MATERIALIZED VIEW v; OPTIMIZE sale")
    assert tables_read(lake, GROUPED) == {"v"}
    lake.execute("BEGIN; DELETE FROM sale WHERE id < 20")
    assert rows_with_rewrite(lake, "SELECT count(*) FROM sale") == [(280,)]


def test_a_transaction_does_not_see_a_later_refresh(lake, tmp_path):
    lake.execute(f"CREATE MATERIALIZED VIEW v AS {GROUPED}; BEGIN; FROM sale LIMIT 1")
    with connect(tmp_path / "lake") as other:
        other.execute("DELETE FROM sale WHERE id < 10; REFRESH MATERIALIZED VIEW v")
    assert rows_with_rewrite(lake, "SELECT count(*) FROM sale") == [(300,)]


@pytest.mark.parametrize(
    "change",
    [
        "SET TimeZone = 'Asia/Tokyo'",
        "SET integer_division = true",
        "CREATE OR REPLACE MACRO part(n) AS n / 3",
        "CREATE TEMP MACRO part(n) AS n / 3",
        "CREATE TEMP TABLE sale AS FROM sale LIMIT 5",
        "CREATE OR REPLACE TABLE sale AS FROM sale LIMIT 5",
    ],
)
def test_the_same_text_may_mean_something_else(lake, change):
    query = "SELECT part(id), epoch(day::TIMESTAMPTZ) FROM sale"
    lake.execute(f"CREATE MACRO part(n) AS n / 2; CREATE MATERIALIZED VIEW v AS {query}")
    assert tables_read(lake, query) == {"v"}
    lake.execute(change)
    assert "v" not in tables_read(lake, query)
    assert_same_rows(lake, query)


def test_a_lambda_may_depend_on_the_time_zone(lake):
    query = "SELECT list_transform([id], lambda n: from_unixtime(n)) FROM sale"
    lake.execute(f"CREATE MATERIALIZED VIEW v AS {query}; SET TimeZone = 'Asia/Tokyo'")
    assert_same_rows(lake, query)


def test_a_long_chain_of_projections_does_not_grow(lake):
    lake.execute(f"CREATE MATERIALIZED VIEW v AS {GROUPED}")
    query = "SELECT id AS n FROM sale"
    for step in range(40):
        query = f"SELECT CASE WHEN n > {step} THEN n ELSE n + 1 END AS n FROM ({query})"
    assert_same_rows(lake, query)


def test_it_can_be_turned_off(lake):
    lake.execute(f"CREATE MATERIALIZED VIEW v DISABLE REWRITE AS {GROUPED}")
    assert tables_read(lake, GROUPED) == {"sale"}
    lake.execute("ALTER MATERIALIZED VIEW v ENABLE REWRITE")
    assert tables_read(lake, GROUPED) == {"v"}
    assert "sale" in lake.execute(f"DISABLE REWRITE; EXPLAIN {GROUPED}").fetchall()[0][1]


def test_a_refresh_reads_the_sources(lake):
    query = "SELECT shop, sum(amount) FROM sale GROUP BY shop"
    lake.execute(f"ENABLE REWRITE; CREATE MATERIALIZED VIEW v REFRESH POLICY FULL AS {query}")
    assert records(lake, "REFRESH MATERIALIZED VIEW v FULL")[0]["rows_read"] == 300


KEYS = ["shop", "item", "day", "month(day)", "shop % 2", "item IS NULL"]
AGGREGATES = [
    *("count(*)", "count(amount)", "sum(amount)", "sum(price)", "avg(amount)", "min(price)", "max(day)"),
    *("count(DISTINCT shop)", "sum(amount) FILTER (item = 'tea')", "bool_or(amount > 9)", "sum(amount) + count(*)"),
]
CONDITIONS = ["shop > 1", "item = 'tea'", "item IS NULL", "amount < 5", "day < '2026-02-01'", "shop = 99"]


def random_query(pick, keys, aggregates, conditions):
    having = pick.choice(["", "", "", " HAVING count(*) > 2"])
    groups = f" GROUP BY {', '.join(keys)}" if keys else ""
    return (
        f"SELECT {', '.join(keys + aggregates)} FROM sale WHERE {' AND '.join(['true', *conditions])}{groups}{having}"
    )


@pytest.mark.parametrize("seed", range(3))
def test_random_roll_ups_keep_their_rows(lake, seed):
    pick = random.Random(seed)

    def some(choices, least, most):
        return pick.sample(choices, pick.randint(least, most))

    for number in range(8):
        view = random_query(pick, some(KEYS, 0, 5), some(AGGREGATES, 5, 11), some(CONDITIONS, 0, 1))
        lake.execute(f"CREATE MATERIALIZED VIEW v{number} AS {view}")
    queries = [random_query(pick, some(KEYS, 0, 2), some(AGGREGATES, 1, 2), some(CONDITIONS, 0, 2)) for _ in range(150)]
    for query in queries:
        assert_same_rows(lake, query)
    assert sum("sale" not in tables_read(lake, query) for query in queries) > 20
