"""The features of Delta that only Spark writes."""

import pyarrow
import pytest

import upwell
from support.following import NO_ROWS, assert_same, attach, batch, follow, refresh, rows

pytestmark = pytest.mark.xdist_group("spark")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "source"


def test_deletion_vectors_under_mapped_columns(spark, folder, tmp_path):
    def run(statement):
        spark.execute(folder, statement)

    def steps():
        spark.session.createDataFrame(batch(0, 6000)).createOrReplaceTempView("start")
        # Several row groups a file, so that a filter skips some before a vector applies.
        spark.session.conf.set("parquet.block.size", "2048")
        run("""CREATE TABLE {table} USING delta PARTITIONED BY (region) TBLPROPERTIES (
            'delta.enableDeletionVectors' = true, 'delta.columnMapping.mode' = 'id', 'delta.checkpointInterval' = 3,
            'delta.checkpointPolicy' = 'v2') AS SELECT 0 AS spare, * FROM start""")
        spark.session.conf.unset("parquet.block.size")
        yield "create"
        run("DELETE FROM {table} WHERE amount % 7 = 0")
        yield "a first vector"
        run("UPDATE {table} SET amount = amount + 1 WHERE id % 11 = 0")
        yield "a larger vector"
        run("RESTORE {table} VERSION AS OF 1")
        yield "the vector shrinks"
        run("ALTER TABLE {table} DROP COLUMN spare")
        yield "the column before the others goes", NO_ROWS
        spark.session.sql(f"REORG TABLE delta.`{folder}` APPLY (PURGE)")
        yield "the vectors are purged", NO_ROWS
        run("DELETE FROM {table} WHERE id % 13 = 0 OR region = 'east'")
        yield "delete from the new files"

    def read():
        return pyarrow.table(spark.session.read.format("delta").load(str(folder)).toArrow())

    follow(tmp_path, f"USING DELTA LOCATION '{folder}'", steps(), read)


def test_a_vector_costs_only_its_rows(spark, lake, folder):
    spark.execute(
        folder,
        "CREATE TABLE {table} USING delta TBLPROPERTIES ('delta.enableDeletionVectors' = true) "
        "AS SELECT * FROM range(20000)",
    )
    attach(lake, "DELTA", folder)
    lake.execute("CREATE MATERIALIZED VIEW v AS SELECT sum(id) FROM t")
    spark.execute(folder, "DELETE FROM {table} WHERE id = 7")
    assert refresh(lake, "v")["rows_read"] < 10
    assert rows(lake, "FROM v") == [(sum(range(20000)) - 7,)]


@pytest.mark.parametrize("mode", ["name", "id"])
def test_renamed_dropped_and_widened_fields(spark, lake, folder, mode):
    for statement in [
        f"""CREATE TABLE {{table}} (n INT, p DATE, s STRUCT<a: INT, b: STRING>, l ARRAY<STRUCT<x: FLOAT>>,
            m MAP<STRING, STRUCT<y: INT>>, d DECIMAL(5, 2), day DATE, at TIMESTAMP) USING delta PARTITIONED BY (p)
            TBLPROPERTIES ('delta.columnMapping.mode' = '{mode}', 'delta.enableTypeWidening' = true,
            'delta.feature.timestampNtz' = 'supported')""",
        """INSERT INTO {table} VALUES (1, DATE '2020-01-01', (1, 'old'), array(struct(0.1F), NULL), map('k', struct(1)),
            1.25, DATE '2021-02-03', TIMESTAMP '1900-01-01 00:00:00.000001'), (2, NULL, NULL,
            NULL, NULL, NULL, NULL, NULL)""",
        "ALTER TABLE {table} RENAME COLUMN p TO q",
        "ALTER TABLE {table} RENAME COLUMN s.a TO c",
        "ALTER TABLE {table} DROP COLUMN s.b",
        "ALTER TABLE {table} ADD COLUMNS (s.b STRING, m.value.z INT)",
        "ALTER TABLE {table} ALTER COLUMN n TYPE BIGINT",
        "ALTER TABLE {table} ALTER COLUMN l.element.x TYPE DOUBLE",
        "ALTER TABLE {table} ALTER COLUMN d TYPE DECIMAL(20, 4)",
        "ALTER TABLE {table} ALTER COLUMN day TYPE TIMESTAMP_NTZ",
        "INSERT INTO {table} (n, s) VALUES (5000000000, (3, 'new'))",
    ]:
        spark.execute(folder, statement)
    attach(lake, "DELTA", folder)
    assert_same(rows(lake, "FROM t"), spark.read(folder))
    assert_same(rows(lake, "FROM t VERSION AS OF 1"), spark.read(folder, version=1))


def test_a_checkpoint_in_parts_is_used_only_whole(spark, lake, folder):
    spark.session.conf.set("spark.databricks.delta.checkpoint.partSize", "1")
    spark.execute(
        folder,
        """CREATE TABLE {table} (n INT) USING delta TBLPROPERTIES ('delta.checkpointInterval' = 1,
        'delta.checkpoint.writeStatsAsJson' = false, 'delta.checkpoint.writeStatsAsStruct' = true)""",
    )
    for n in (1, 2):
        spark.execute(folder, f"INSERT INTO {{table}} VALUES ({n})")
    spark.session.conf.unset("spark.databricks.delta.checkpoint.partSize")
    log = folder / "_delta_log"
    next(log.glob(f"{2:020}.checkpoint.*.*.parquet")).unlink()
    (log / f"{0:020}.json").unlink()
    attach(lake, "DELTA", folder)
    assert rows(lake, "FROM t ORDER BY n") == [(1,), (2,)]
    with pytest.raises(upwell.Error, match="no version 0"):
        lake.execute("FROM t VERSION AS OF 0")


def test_a_variant_column_disturbs_only_those_who_read_it(lake, spark, tmp_path):
    folder = tmp_path / "source"
    spark.execute(folder, "CREATE TABLE {table} USING delta AS SELECT 1 AS id")
    attach(lake, "DELTA", folder)
    lake.execute("CREATE MATERIALIZED VIEW v AS FROM t")
    spark.execute(folder, "ALTER TABLE {table} ADD COLUMN j VARIANT")
    spark.execute(folder, "INSERT INTO {table} SELECT 2, parse_json('[1]')")
    lake.execute("REFRESH MATERIALIZED VIEW v")
    assert lake.execute("FROM v ORDER BY id").fetchall() == [(1,), (2,)]
    with pytest.raises(upwell.Error, match="type variant"):
        lake.execute("FROM t")
