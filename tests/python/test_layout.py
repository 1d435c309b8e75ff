"""Partitions, OPTIMIZE, CLUSTER BY and the layout properties change which files a query reads."""

import json
import re
from pathlib import Path

import pytest

from support.sessions import detail, records

SCATTERED = "SELECT n, (hash(n) % 1000)::INT AS x, 'customer ' || hash(n, 1) % 1000 AS y FROM range(2000000) r(n)"


def files_read(lake, condition, table="t"):
    plan = lake.execute(f"EXPLAIN ANALYZE SELECT sum(n) FROM {table} WHERE {condition}").fetchone()[1]
    found = re.search(r"Files Read:[\s│]*(\d+) of (\d+)", plan)
    return int(found[1]), int(found[2])


def fingerprint(lake):
    return lake.execute("SELECT count(*), bit_xor(hash(t)) FROM t").fetchone()


def assert_skips_on_both_columns(lake, table="t"):
    for condition in ("x = 123", "y = 'customer 456'"):
        read, total = files_read(lake, condition, table)
        assert total >= 15
        assert read <= total * 0.6, condition
    read, total = files_read(lake, "x = 123 AND y = 'customer 456'", table)
    assert read <= total * 0.4


@pytest.mark.parametrize(
    ("condition", "read"),
    [
        ("day = '2026-01-03'", 1),
        ("day IN ('2026-01-03', '2026-01-07')", 2),
        ("day > '2026-01-07'", 2),
        ("day::DATE = DATE '2026-01-02'", 1),
        ("day LIKE '%5'", 1),
        ("day IS NULL", 1),
    ],
)
def test_a_filter_reads_only_its_partitions(lake, condition, read):
    lake.execute(
        "CREATE TABLE t PARTITIONED BY (day) AS SELECT n, '2026-01-0' || nullif(n % 10, 0) AS day FROM range(1000) r(n)"
    )
    assert files_read(lake, condition) == (read, 10)
    assert lake.execute(f"SELECT count(*) FROM t WHERE {condition}").fetchone() == (100 * read,)


def test_z_order_skips_on_each_column_and_outlasts_small_writes(lake):
    lake.execute(f"CREATE TABLE t AS {SCATTERED}")
    before = fingerprint(lake)
    read, total = files_read(lake, "x = 123")
    assert read == total
    assert records(lake, "OPTIMIZE t ZORDER BY (x, y)")[0]["files_removed"] == total
    assert fingerprint(lake) == before
    for again in ("OPTIMIZE t ZORDER BY (x, y)", "OPTIMIZE t"):
        assert records(lake, again)[0]["files_removed"] == 0
    for _ in range(8):
        lake.execute("INSERT INTO t VALUES (0, 0, '')")
    assert_skips_on_both_columns(lake)


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE t CLUSTER BY (x, y)",
        "CREATE TABLE t TBLPROPERTIES ('pipelines.autoOptimize.zOrderCols' = 'x,y')",
        "CREATE MATERIALIZED VIEW t CLUSTER BY (x, y) TBLPROPERTIES ('delta.dataSkippingNumIndexedCols' = '0')",
    ],
)
def test_a_clustered_table_is_written_in_order(lake, statement):
    lake.execute(f"SET threads = 1; {statement} AS {SCATTERED}")
    assert_skips_on_both_columns(lake)


def test_optimize_follows_new_cluster_columns(lake):
    lake.execute(f"CREATE TABLE t CLUSTER BY (y) AS {SCATTERED} LIMIT 500000; ALTER TABLE t CLUSTER BY (x); OPTIMIZE t")
    assert files_read(lake, "x = 123") == (1, 4)


def test_optimize_packs_the_chosen_partitions(lake):
    lake.execute("CREATE TABLE t (n INT, p INT) PARTITIONED BY (p)")
    for _ in range(3):
        lake.execute("INSERT INTO t SELECT n, n % 2 FROM range(10000) r(n)")
    lake.execute("DELETE FROM t WHERE n < 4")
    before = fingerprint(lake)
    lake.execute("OPTIMIZE t WHERE p = ?", [1])
    assert [(row["p"], row["numFiles"], row["numRows"]) for row in records(lake, "SHOW PARTITIONS t")] == [
        (0, 3, 14994),
        (1, 1, 14994),
    ]
    assert fingerprint(lake) == before


@pytest.mark.parametrize(("setting", "files"), [("true", 4), ("false", 18)])
def test_auto_compact(lake, setting, files):
    lake.execute(
        "CREATE TABLE t (n INT, p INT) PARTITIONED BY (p) "
        f"TBLPROPERTIES ('delta.autoOptimize.autoCompact' = '{setting}')"
    )
    for n in range(9):
        lake.execute("INSERT INTO t VALUES (?, 0), (0, 1)", [n])
    assert detail(lake, "t")["numFiles"] == files


@pytest.mark.parametrize(("setting", "files"), [("true", 1), ("false", 3)])
def test_optimize_write(lake, setting, files):
    lake.execute(f"CREATE TABLE t (n INT) TBLPROPERTIES ('delta.autoOptimize.optimizeWrite' = '{setting}'); BEGIN")
    for _ in range(3):
        lake.execute("INSERT INTO t FROM range(140000)")
    lake.execute("COMMIT")
    found = detail(lake, "t")
    assert (found["version"], found["numFiles"], found["numRows"]) == (1, files, 420000)


@pytest.mark.parametrize(("setting", "indexed"), [(None, 32), ("1", 1), ("-1", 41)])
def test_indexed_columns(lake, setting, indexed):
    clause = f"TBLPROPERTIES ('delta.dataSkippingNumIndexedCols' = '{setting}')" if setting else ""
    lake.execute(f"CREATE TABLE t (n INT, {', '.join(f'c{i} INT' for i in range(40))}) {clause}")
    for value in (1, 2):
        lake.execute(f"INSERT INTO t VALUES ({', '.join([str(value)] * 41)})")
    assert [files_read(lake, f"{column} = 1")[0] for column in ("n", "c30", "c39")] == [
        1 if position < indexed else 2 for position in (0, 31, 40)
    ]
    entry = Path(detail(lake, "t")["location"], "_delta_log", f"{1:020}.json").read_text().splitlines()[-1]
    assert len(json.loads(json.loads(entry)["add"]["stats"])["minValues"]) == indexed


def test_a_delete_from_many_small_files_copies_no_rows(lake):
    lake.execute("""
        CREATE TABLE t PARTITIONED BY (part) AS SELECT n, n // 1000 AS part FROM range(40000) r(n);
        CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM t;
        DELETE FROM t WHERE n % 1000 = 1""")
    assert records(lake, "REFRESH MATERIALIZED VIEW v")[0]["rows_read"] < 50
    assert lake.execute("FROM v").fetchall() == [(sum(n for n in range(40000) if n % 1000 != 1),)]
