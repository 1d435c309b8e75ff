"""The work of a refresh follows the change: the same change reads about as many rows of ten times the data."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from support.rows import difference
from support.sessions import connect, records

SIZES = (10_000, 100_000)

# A larger table has more keys, and more rows in each `zone`, but no more rows for any other key.
# Even the smaller `account` is large enough for a change not to rewrite its file.
TABLES = """
    CREATE TABLE event AS
        SELECT i AS id, i // 10 AS account, i % 4 AS zone, i * 7919 % 1009 AS amount, [i, i + 1] AS tags
        FROM range({rows}) r(i);
    CREATE TABLE account AS
        SELECT i AS account, i * 10 AS low, i * 10 + 9 AS high, if(i % 10 > 0, i - 1, NULL) AS parent
        FROM range({rows} // 2) r(i);
    CREATE TABLE zone AS SELECT i AS zone FROM range(5) r(i);
    CREATE TABLE cutoff AS SELECT 500 AS id"""

# The newest rows go, others are appended, and a few old ones change.
CHANGES = """
    DELETE FROM event WHERE id >= {rows} - 10 OR account = 7;
    INSERT INTO event SELECT {rows} + i, 20 + i, i % 4, 2000 + i, [i] FROM range(3) r(i);
    UPDATE event SET amount = amount + 1, tags = [] WHERE id = 333;
    DELETE FROM account WHERE account = 45;
    UPDATE account SET high = high + 5, parent = 3 WHERE account = 58;
    UPDATE cutoff SET id = 510"""

QUERIES = {
    "join": "SELECT high, sum(amount) FROM event JOIN account USING (account) GROUP BY high",
    "left_join_on_a_hot_key": "SELECT zone, id FROM zone LEFT JOIN event USING (zone)",
    "full_join": "SELECT id, high FROM event FULL JOIN account USING (account)",
    "semi_join_on_a_hot_key": "FROM zone SEMI JOIN event USING (zone)",
    "semi_join_over_a_join": """SELECT id, high FROM event JOIN account USING (account)
        WHERE account IN (SELECT account FROM event GROUP BY account HAVING sum(amount) > 6000)""",
    "selective_filter": "SELECT id, low FROM event JOIN account USING (account) WHERE amount < 100 AND low % 70 = 0",
    "anti_join": "FROM account ANTI JOIN event USING (account)",
    "not_in": "SELECT id FROM event WHERE account NOT IN (SELECT account FROM account)",
    "correlated": "SELECT id FROM event e WHERE amount > (SELECT avg(amount) FROM event WHERE account = e.account)",
    "lateral_top": """SELECT low, amount FROM account a,
        LATERAL (SELECT amount FROM event WHERE account = a.account ORDER BY amount LIMIT 2)""",
    "threshold": "SELECT count(*) FROM event WHERE id > (SELECT max(id) FROM cutoff)",
    "watermark_table": "SELECT count(*) FROM event, cutoff c WHERE event.id > c.id",
    "above_a_huge_average": "SELECT id FROM event e WHERE id > (SELECT avg(id) FROM event WHERE zone = e.zone)",
    "exists_greater": "SELECT id FROM event e WHERE EXISTS (FROM cutoff c WHERE c.id % 2 = e.zone AND c.id > e.id)",
    "few_distinct_values": "SELECT zone, list(DISTINCT id % 3 ORDER BY id % 3), bit_or(id % 8) FROM event GROUP BY 1",
    "greater_than_all": "SELECT count(*) FROM event WHERE id > ALL (SELECT id FROM cutoff)",
    "maximum": "SELECT zone, max(id), min(amount) FROM event GROUP BY zone",
    "arg_max": "SELECT zone, arg_max(amount, id) FROM event GROUP BY zone",
    "variance": "SELECT zone, var_samp(amount), covar_pop(amount, id) FROM event GROUP BY zone",
    "count_distinct": "SELECT zone, count(DISTINCT account) FROM event GROUP BY zone",
    "median_of_small_groups": "SELECT account, median(amount) FROM event GROUP BY account",
    "rollup": "SELECT zone, account, sum(amount), max(id) FROM event GROUP BY ROLLUP (zone, account)",
    "top_ten": "SELECT id, amount FROM event ORDER BY id DESC LIMIT 10",
    "top_ten_groups": "SELECT account, sum(id) AS total FROM event GROUP BY ALL ORDER BY total DESC, account LIMIT 10",
    "latest_per_key": "FROM event QUALIFY row_number() OVER (PARTITION BY zone ORDER BY id DESC) = 1",
    "latest_by_subquery": "FROM event e WHERE id = (SELECT max(id) FROM event WHERE zone = e.zone)",
    "latest_by_window": "SELECT id FROM event QUALIFY id = max(id) OVER (PARTITION BY zone)",
    "dense_rank": "SELECT id FROM event QUALIFY dense_rank() OVER (PARTITION BY zone ORDER BY id DESC) <= 2",
    "distinct_on": "SELECT DISTINCT ON (zone) zone, amount FROM event ORDER BY zone, id DESC",
    # The filters leave the windows only the changes at their end.
    "running_total": "SELECT id, sum(amount) OVER (ORDER BY id) FROM event WHERE id > 1000",
    "row_number": "SELECT id, row_number() OVER (PARTITION BY zone ORDER BY id) FROM event WHERE id > 1000",
    "lag": "SELECT id, lag(amount) OVER (PARTITION BY zone ORDER BY id) FROM event",
    "moving_rows": "SELECT id, sum(amount) OVER (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 FOLLOWING) FROM event",
    "moving_range": "SELECT id, max(amount) OVER (PARTITION BY zone ORDER BY id RANGE 20 PRECEDING) FROM event",
    "as_of": "SELECT id, high FROM event ASOF LEFT JOIN account ON id >= low",
    "range_join": "SELECT id, low FROM event JOIN account ON id BETWEEN low AND high",
    "band_join": "SELECT a.id, b.amount FROM event a JOIN event b ON b.id BETWEEN a.id - 1 AND a.id + 1",
    "or_join": "SELECT id, low FROM event e JOIN account a ON e.account = a.account OR id = high",
    "union": "SELECT account FROM event UNION SELECT high FROM account",
    "intersect": "SELECT account FROM event INTERSECT SELECT account FROM account",
    "except_all": "SELECT zone FROM event EXCEPT ALL SELECT account FROM account",
    "unnest": "SELECT tag, count(*) FROM event, unnest(tags) u(tag) GROUP BY tag",
    "recursion": """WITH RECURSIVE tree AS (
        SELECT account, 0 AS depth FROM account WHERE parent IS NULL
        UNION ALL SELECT a.account, depth + 1 FROM tree JOIN account a ON parent = tree.account) FROM tree""",
    "view_on_a_view": "SELECT total % 7, max(pair), count(*) FROM totals GROUP BY ALL",
}

# DuckDB would try every pair of rows.
EQUIVALENTS = {
    "or_join": """SELECT id, low FROM event JOIN account USING (account)
        UNION SELECT id, low FROM event JOIN account ON id = high""",
}


def create(lake, name, query):
    lake.execute(f"CREATE MATERIALIZED VIEW {name} REFRESH POLICY INCREMENTAL STRICT AS {query}")


def refresh(lake, name):
    outcomes = records(lake, f"REFRESH MATERIALIZED VIEW {name}")
    assert {(outcome["refresh_mode"], outcome["reason"]) for outcome in outcomes} == {("INCREMENTAL", None)}
    return sum(outcome["rows_read"] for outcome in outcomes)


def assert_matches(lake, name, query):
    """Compares a digest of the rows first, to keep most of them out of Python."""
    digest = "SELECT count(*), sum(hash(*COLUMNS(*))) FROM ({})"
    if lake.execute(digest.format(f"FROM {name}")).fetchall() != lake.execute(digest.format(query)).fetchall():
        assert difference(lake.execute(f"FROM {name}").fetchall(), lake.execute(query).fetchall()) is None


@pytest.fixture(scope="module")
def changed_lakes(tmp_path_factory):
    """A lake of each size, with a stale view for each query."""
    folder = tmp_path_factory.mktemp("rows_read")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UPWELL_CACHE_DIR", str(folder / "cache"))
        patch.delenv("UPWELL_CACHE_SIZE", raising=False)
        lakes = [connect(folder / str(rows)) for rows in SIZES]
    for lake, rows in zip(lakes, SIZES, strict=True):
        lake.execute(TABLES.format(rows=rows))
        create(lake, "totals", "SELECT id // 2 AS pair, sum(amount) AS total FROM event GROUP BY pair")
        for name, query in QUERIES.items():
            create(lake, f"v_{name}", query)
        lake.execute(CHANGES.format(rows=rows))
    yield lakes
    for lake in lakes:
        lake.close()


@pytest.mark.parametrize("name", QUERIES)
def test_ten_times_the_data_costs_the_same(changed_lakes, name):
    small, large = (refresh(lake, f"v_{name}") for lake in changed_lakes)
    for lake in changed_lakes:
        assert_matches(lake, f"v_{name}", EQUIVALENTS.get(name, QUERIES[name]))
    assert 0 < large <= small * 1.5 + 20
    assert small < SIZES[0] / 10


def test_deleting_the_maximum_of_a_million_rows(lake):
    lake.execute("CREATE TABLE t AS SELECT 1 AS g, (i * 7919 % 1000000)::INT AS n FROM range(1000000) r(i)")
    create(lake, "v", "SELECT g, max(n) FROM t GROUP BY g")
    for maximum in (999_998, 999_997):
        lake.execute("DELETE FROM t WHERE n > ?", [maximum])
        assert refresh(lake, "v") < 20
        assert lake.execute("FROM v").fetchall() == [(1, maximum)]


def test_a_filter_on_the_clock_reads_only_the_rows_that_cross_it(lake):
    lake.execute("""
        CREATE TABLE t AS SELECT now() + to_days(if(i % 2 = 0, 1, -1) * (1 + i // 1000)::INT) AS due, 'far' AS kind
        FROM range(20000) r(i)""")
    create(lake, "overdue", "SELECT kind, count(*) FROM t WHERE due <= now() GROUP BY kind")

    # A refresh may come too late to see the rows before they are due; then they are given longer.
    for delay_ms in (100, 1000, 10_000, 100_000):
        due = datetime.now(UTC) + timedelta(milliseconds=delay_ms)
        lake.execute("DELETE FROM t WHERE kind = 'near'")
        lake.execute("INSERT INTO t SELECT ?, 'near' FROM range(5)", [due])
        refresh(lake, "overdue")
        if datetime.now(UTC) < due:
            break
    assert lake.execute("FROM overdue").fetchall() == [("far", 10_000)]

    while datetime.now(UTC) <= due + timedelta(milliseconds=1):
        time.sleep(0.01)
    assert 5 <= refresh(lake, "overdue") < 30
    assert sorted(lake.execute("FROM overdue").fetchall()) == [("far", 10_000), ("near", 5)]
    assert records(lake, "REFRESH MATERIALIZED VIEW overdue")[0]["refresh_mode"] == "NO_DATA"
