"""Apache Spark and `deltalake` read every kind of table as Upwell does, and Upwell follows what Spark writes."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from support.rows import difference
from support.sessions import read_with_deltalake, records

pytestmark = pytest.mark.xdist_group("spark")


@dataclass(frozen=True)
class Kind:
    sql: str  # makes the table or materialized view `t`
    in_log: str  # text in a log entry or a log file's name, which shows that the table is of this kind
    where: str  # in Spark's SQL, and in Upwell's once backticks are double quotes


ALL_TYPES = r"""
    CREATE TABLE t (
        flag BOOLEAN, i1 TINYINT, i2 SMALLINT, i4 INT, i8 BIGINT, f4 FLOAT, f8 DOUBLE,
        d4 DECIMAL(4, 1), d18 DECIMAL(18, 18), d38 DECIMAL(38, 10), text STRING, bytes BLOB,
        day DATE, wall TIMESTAMP, instant TIMESTAMPTZ, list INT[], pairs MAP(STRING, INT), nest STRUCT(a STRING[]));
    INSERT INTO t VALUES (
        false, -128, -32768, -2147483648, -9223372036854775808, '-inf', 'nan',
        -999.9, '-0.999999999999999999', '-9999999999999999999999999999.9999999999', '', '',
        '0001-01-01', '0001-01-01', '1582-10-10 00:00:00.000001Z', [], MAP {}, {a: NULL});
    INSERT INTO t VALUES (
        true, 127, 32767, 2147483647, 9223372036854775807, 0.1, 1e300,
        999.9, '0.000000000000000001', '9999999999999999999999999999.9999999999', repeat('é', 40), '\x00\xFF',
        '9999-12-31', '9999-12-31 23:59:59.999999', '1960-01-01 00:00:00.000999Z', [1, NULL], MAP {'k': NULL},
        {a: ['x', NULL]});
    INSERT INTO t (flag) VALUES (NULL)"""

KINDS = {
    "plain": Kind(
        "CREATE TABLE t AS SELECT n, 'a' AS text FROM range(5) r(n); UPDATE t SET text = 'b' WHERE n = 3",
        in_log='"minWriterVersion":2',
        where="text = 'b'",
    ),
    "all types": Kind(
        ALL_TYPES,
        in_log="timestampNtz",
        where=f"""flag AND i8 > 0 AND f4 > 0.1::DOUBLE AND f8 = 1e300 AND d18 > 0 AND d38 > 1 AND text = '{"é" * 40}'
            AND day = '9999-12-31' AND wall = '9999-12-31 23:59:59.999999'
            AND instant = '1960-01-01 00:00:00.000999Z'""",
    ),
    "deletion vectors": Kind(
        "CREATE TABLE t AS FROM range(9000) r(n); DELETE FROM t WHERE n % 50 = 0; UPDATE t SET n = -n WHERE n > 8990",
        in_log='"deletionVector"',
        where="n < 60",
    ),
    "checkpointed": Kind(
        # So large a property makes a checkpoint due after each commit of the metadata, as for the first vector.
        f"""CREATE TABLE t TBLPROPERTIES ('padding' = '{"x" * 128 * 1024}') AS FROM range(9000) r(n);
        DELETE FROM t WHERE n = 5; INSERT INTO t VALUES (-1)""",
        in_log="01.checkpoint.parquet",
        where="n < 10",
    ),
    "compacted": Kind(
        "CREATE TABLE t (n INT);" + "".join(f"INSERT INTO t VALUES ({n});" for n in range(9)),
        in_log='"dataChange":false',
        where="n > 6",
    ),
    "replaced": Kind(
        "CREATE TABLE t AS SELECT 1 AS n; CREATE OR REPLACE TABLE t AS FROM (VALUES ('a', 1.5), ('b', 2.5)) v(n, x)",
        in_log='"remove"',
        where="n = 'b'",
    ),
    "materialized view with state": Kind(
        """CREATE TABLE sale AS SELECT n % 3 AS item, n AS amount FROM range(10) r(n);
        CREATE MATERIALIZED VIEW t REFRESH POLICY INCREMENTAL STRICT AS SELECT item, avg(amount) AS mean FROM sale
        GROUP BY item;
        DELETE FROM sale WHERE amount > 7; REFRESH MATERIALIZED VIEW t""",
        in_log="upwell.state.",
        where="item = 2",
    ),
    "partitioned": Kind(
        """CREATE TABLE t PARTITIONED BY (text, flag, price, day, wall, instant) AS
        SELECT n, ['a/b%41 é', NULL, 'NULL'][n % 3 + 1] AS text, n % 2 = 0 AS flag,
            (n % 2 / -4)::DECIMAL(2, 2) AS price,
            DATE '0001-01-01' AS day, TIMESTAMP '1969-12-31 23:59:59.000001' AS wall, wall::TIMESTAMPTZ AS instant
        FROM range(18000) r(n);
        DELETE FROM t WHERE n % 77 = 0; ALTER TABLE t SET TBLPROPERTIES ('padding' = '"""
        + "x" * 128 * 1024
        + "')",
        in_log=".checkpoint.parquet",
        where="text = 'a/b%41 é' AND price < 0 AND wall < '1970-01-01' AND n < 99",
    ),
    "altered": Kind(
        """CREATE TABLE t PARTITIONED BY (p) AS
        SELECT n, n % 2 AS p, 'gone' AS old, [{f: n}] AS nest FROM range(9000) r(n);
        ALTER TABLE t RENAME COLUMN n TO m; ALTER TABLE t RENAME COLUMN p TO q; ALTER TABLE t DROP COLUMN old;
        ALTER TABLE t ADD COLUMN old MAP(INT, STRUCT(g INT)) COMMENT 'new'; DELETE FROM t WHERE m = 3;
        INSERT INTO t VALUES (-1, 1, [], MAP {1: {g: 2}})""",
        in_log="columnMapping",
        where="m < 9 AND q = 1",
    ),
    "clustered, restored and vacuumed": Kind(
        """CREATE TABLE t (n INT PRIMARY KEY, x INT DEFAULT 1) CLUSTER BY (x, n) LIFECYCLE 9
        TBLPROPERTIES ('transactional' = 'true', 'delta.dataSkippingNumIndexedCols' = '0');
        INSERT INTO t SELECT n, n % 10 FROM range(9000) r(n); INSERT INTO t VALUES (1, 99); OPTIMIZE t;
        RESTORE TABLE t TO VERSION AS OF 2; VACUUM t RETAIN 0 HOURS""",
        in_log="upwell.sortedRun",
        where="x = 99",
    ),
    "partitioned view with a change feed": Kind(
        """CREATE TABLE sale AS SELECT n % 3 AS item, n AS amount FROM range(10) r(n);
        CREATE MATERIALIZED VIEW t PARTITIONED BY (item) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true') AS
        SELECT item, sum(amount) AS total FROM sale GROUP BY item;
        DELETE FROM sale WHERE amount > 7; REFRESH MATERIALIZED VIEW t""",
        in_log='"cdc"',
        where="item = 2",
    ),
    "odd names": Kind(
        """CREATE SCHEMA "a b/%41 é"; USE "a b/%41 é";
        CREATE TABLE t ("a b" INT, "a.b" INT, ",;{}()=" INT, "\n\t" INT, "`" INT, "é☃" STRUCT("x.y z" INT));
        INSERT INTO t VALUES (1, 1, 1, 1, 1, row(1)); INSERT INTO t VALUES (2, 2, 2, 2, 2, row(2))""",
        in_log="x.y z",
        where="`a b` = 2 AND `a.b` = 2 AND `,;{}()=` = 2 AND `\n\t` = 2 AND `é☃`.`x.y z` = 2",
    ),
}


def build(lake, sql):
    lake.execute(sql)
    return Path(records(lake, "DESCRIBE DETAIL t")[0]["location"])


def log_names_and_entries(folder):
    for file in folder.glob("_delta_log/*"):
        yield file.name
        if file.suffix == ".json":
            yield file.read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_peers_read_what_upwell_reads(lake, spark, kind):
    folder = build(lake, kind.sql)
    assert any(kind.in_log in text for text in log_names_and_entries(folder))
    rows = lake.execute("FROM t").fetchall()
    assert not difference(read_with_deltalake(folder), rows)
    assert not difference(spark.read(folder), rows)

    # Under a filter, Spark skips files by our statistics.
    chosen = lake.execute("FROM t WHERE " + kind.where.replace("`", '"')).fetchall()
    assert 0 < len(chosen) < len(rows)
    assert not difference(spark.read(folder, where=kind.where), chosen)


def test_spark_reads_an_old_version(lake, spark):
    folder = build(lake, "CREATE TABLE t AS SELECT 1 AS n; UPDATE t SET n = 2; UPDATE t SET n = 3")
    assert spark.read(folder, version=1) == [(2,)]


def test_a_view_follows_what_spark_writes(lake, spark):
    folder = build(lake, KINDS["deletion vectors"].sql)
    lake.execute("CREATE MATERIALIZED VIEW low REFRESH POLICY INCREMENTAL STRICT AS FROM t WHERE n BETWEEN 0 AND 3")
    assert spark.execute(folder, "UPDATE {table} SET n = 0 WHERE n = 2") == [(1,)]
    lake.execute("REFRESH MATERIALIZED VIEW low")
    assert sorted(lake.execute("FROM low")) == [(0,), (1,), (3,)]


def test_spark_reads_the_changes_that_table_changes_gives(lake, spark):
    folder = build(
        lake,
        """CREATE TABLE t (id INT PRIMARY KEY, v INT) PARTITIONED BY (p INT)
        TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true', 'delta.columnMapping.mode' = 'name');
        INSERT INTO t SELECT n, 0, n % 2 FROM range(6000) r(n); UPDATE t SET v = 1, p = NULL WHERE id < 3;
        DELETE FROM t WHERE id = 9; UPDATE t SET v = v WHERE id = 1; OPTIMIZE t; RESTORE t VERSION AS OF 2;
        ALTER TABLE t DROP PARTITION (p = NULL)""",
    )
    changes = lake.execute("SELECT * EXCLUDE (_commit_timestamp) FROM table_changes('t', 2)").fetchall()
    assert len(changes) == 6 + 1 + 1 + 3
    assert not difference(spark.read_changes(folder, 2), changes)


def test_upwell_reads_the_partitions_that_spark_writes(lake, spark):
    folder = build(lake, "CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS n, 'a b' AS p")
    spark.execute(folder, "INSERT INTO {table} VALUES (2, 'a b'), (3, 'c%'), (4, NULL)")
    lake.execute("INSERT OVERWRITE t PARTITION (p = 'a b') VALUES (5); VACUUM t RETAIN 0 HOURS")
    assert sorted(lake.execute("FROM t")) == [(3, "c%"), (4, None), (5, "a b")]
