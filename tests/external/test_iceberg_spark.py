"""The features of Iceberg that only its Java library writes."""

import pyarrow
import pyarrow.parquet
import pytest

import upwell
from support.following import NO_ROWS, RECOMPUTES, assert_reads, attach, batch, follow, refresh, rows
from support.iceberg import SparkIceberg

pytestmark = pytest.mark.xdist_group("spark")


@pytest.fixture
def table(spark):
    return SparkIceberg(spark)


def create(table, content, clauses=""):
    table.spark.session.createDataFrame(content).createOrReplaceTempView("start")
    table.sql(f"""CREATE TABLE {{table}} USING iceberg {clauses} TBLPROPERTIES ('format-version' = 2,
        'write.delete.mode' = 'merge-on-read', 'write.update.mode' = 'merge-on-read') AS SELECT * FROM start""")


def compact(table):
    table.sql("CALL ice.system.rewrite_data_files(table => '{table}', options => map('rewrite-all', 'true'))")


def test_position_deletes_and_then_vectors(table, tmp_path):
    def steps():
        create(table, batch(0, 6000), "PARTITIONED BY (region)")
        yield "create"
        table.sql("DELETE FROM {table} WHERE amount % 7 = 0")
        deleted = table.handle().currentSnapshot().snapshotId()
        yield "a delete file for each data file"
        table.sql("ALTER TABLE {table} SET TBLPROPERTIES ('write.delete.granularity' = 'partition')")
        table.sql("UPDATE {table} SET amount = amount + 1 WHERE id % 11 = 0")
        yield "update"
        table.sql("CALL ice.system.rewrite_position_delete_files('{table}', map('rewrite-all', 'true'))")
        yield "the delete files are merged", NO_ROWS
        table.sql(f"CALL ice.system.rollback_to_snapshot('{{table}}', {deleted})")
        yield "rollback"
        table.sql("ALTER TABLE {table} SET TBLPROPERTIES ('format-version' = 3)")
        table.sql("DELETE FROM {table} WHERE id % 13 = 0 AND region <> 'east'")
        yield "vectors beside delete files"
        table.sql("UPDATE {table} SET region = 'south' WHERE id % 17 = 0")
        yield "larger vectors"
        compact(table)
        yield "compaction", NO_ROWS
        compact(table)
        table.sql("CALL ice.system.rewrite_manifests('{table}')")
        yield "two more", NO_ROWS
        table.sql("DELETE FROM {table} WHERE id % 19 = 0")
        compact(table)
        table.sql("DELETE FROM {table} WHERE id % 23 = 0")
        yield "deletes around a compaction"
        table.sql("DELETE FROM {table} WHERE id % 29 = 0")
        compact(table)
        table.sql("CALL ice.system.expire_snapshots(table => '{table}', older_than => TIMESTAMP '2999-01-01')")
        yield "expiry", RECOMPUTES

    follow(tmp_path, f"USING ICEBERG LOCATION '{table.folder}'", steps(), table.read)


def test_equality_deletes(table, tmp_path):
    def steps():
        create(table, batch(0, 12000).append_column("spare", pyarrow.array(range(12000))))
        yield "create"
        table.equality_delete(batch(100, 400).select(["id"]), added=batch(200, 500, 1))
        yield "an upsert, whose own rows stay"
        table.equality_delete(batch(0, 10).select(["region", "amount"]))
        yield "two columns, with NULLs"
        before = table.handle().currentSnapshot().snapshotId()
        table.equality_delete(batch(6000, 11000).select(["id"]))
        yield "very many"
        table.sql(f"CALL ice.system.rollback_to_snapshot('{{table}}', {before})")
        yield "rollback"
        table.sql("ALTER TABLE {table} ADD PARTITION FIELD region")
        table.sql(
            "INSERT INTO {table} SELECT *, 0 FROM (VALUES (700, 'north', 1), (700, 'south', 2), (701, 'north', 3))"
        )
        table.equality_delete(batch(700, 701).select(["id"]), partition="region=north")
        yield "in one partition"
        table.equality_delete(batch(701, 702).select(["id"]))
        table.sql("DELETE FROM {table} WHERE id % 7 = 0 AND id <> 700")
        yield "in all of them, and by position too"
        table.equality_delete(pyarrow.table({"spare": [1, 2, 900]}))
        table.sql("ALTER TABLE {table} RENAME COLUMN spare TO other")
        yield "by a column that is then renamed"
        compact(table)
        yield "compaction", NO_ROWS

    follow(tmp_path, f"USING ICEBERG LOCATION '{table.folder}'", steps(), table.read)


def test_an_equality_delete_costs_only_its_rows(table, lake):
    create(table, batch(0, 20000))
    attach(lake, "ICEBERG", table.folder)
    lake.execute("CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM t")
    table.equality_delete(batch(5, 7).select(["id"]))
    assert refresh(lake, "v")["rows_read"] < 10
    assert rows(lake, "FROM v") == [(19998,)]


def test_a_default_fills_older_files(table, lake):
    table.sql("CREATE TABLE {table} (n INT, s STRUCT<a: INT>) USING iceberg TBLPROPERTIES ('format-version' = 3)")
    table.sql("INSERT INTO {table} VALUES (1, struct(1)), (2, NULL)")
    text, literal = table.java.types.Types.StringType.get(), table.java.expressions.Expressions.lit
    change = table.handle().updateSchema().addColumn(None, "note", text, None, literal("none"))
    change.addColumn("s", "b", text, None, literal("inner")).commit()
    table.sql("INSERT INTO {table} VALUES (3, NULL, NULL)")
    attach(lake, "ICEBERG", table.folder)
    assert_reads(lake, table.read())
    assert rows(lake, "SELECT n, s.b FROM t WHERE note = 'none' ORDER BY n") == [(1, "inner"), (2, None)]


def test_orc_is_refused_by_name(table, lake):
    table.sql("CREATE TABLE {table} USING iceberg TBLPROPERTIES ('write.format.default' = 'orc') AS SELECT 1 AS n")
    with pytest.raises(upwell.Error, match="file format ORC"):
        attach(lake, "ICEBERG", table.folder)


@pytest.mark.parametrize(("narrow", "wide"), [("decimal(9,2)", "decimal(18,2)"), ("float", "double")])
def test_an_equality_delete_finds_a_partition_that_was_widened(lake, table, narrow, wide):
    table.sql(f"CREATE TABLE {{table}} (id bigint, p {narrow}) USING iceberg PARTITIONED BY (p)")
    table.sql("INSERT INTO {table} VALUES (1, 1.5), (2, 1.5)")
    table.sql(f"ALTER TABLE {{table}} ALTER COLUMN p TYPE {wide}")
    table.equality_delete(pyarrow.table({"id": [1]}), partition="p=1.50")
    attach(lake, "ICEBERG", table.folder)
    assert rows(lake, "FROM t") == [(2, 1.5)]


def test_imported_files_get_a_partition_of_doubles(lake, table, tmp_path):
    table.sql("CREATE TABLE {table} (id bigint, p double) USING iceberg PARTITIONED BY (p)")
    (tmp_path / "hive/p=0.1").mkdir(parents=True)
    pyarrow.parquet.write_table(pyarrow.table({"id": [1]}), tmp_path / "hive/p=0.1/a.parquet")
    table.sql(f"CALL ice.system.add_files(table => '{{table}}', source_table => '`parquet`.`{tmp_path}/hive`')")
    attach(lake, "ICEBERG", table.folder)
    assert rows(lake, "FROM t") == [(1, 0.1)]
