"""What each statement does with an external table."""

import shutil
from pathlib import Path

import deltalake
import pyarrow
import pytest

import upwell
from support.following import assert_reads, attach, batch, refresh, rows
from support.sessions import connect, detail, records


@pytest.fixture
def source(lake, tmp_path):
    folder = tmp_path / "it's a source"
    deltalake.write_deltalake(folder, batch(0, 100), partition_by=["region"])
    attach(lake, "DELTA", str(folder).replace("'", "''"))
    return folder


def files_of(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO t VALUES (1, 'a', 1)",
        "INSERT OVERWRITE t PARTITION (region = 'a') VALUES (1, 1)",
        "UPDATE t SET amount = 0",
        "DELETE FROM t WHERE false",
        "TRUNCATE t",
        "MERGE INTO t USING (SELECT 1 AS id) s USING (id) WHEN MATCHED THEN DELETE",
        "CREATE OR REPLACE TABLE t AS SELECT 1 AS n",
        "ALTER TABLE t ADD COLUMN n INT",
        "ALTER TABLE t DROP PARTITION (region = 'east')",
        "COMMENT ON TABLE t IS 'mine'",
        "OPTIMIZE t",
        "VACUUM t RETAIN 0 HOURS",
        "RESTORE t VERSION AS OF 0",
    ],
)
def test_it_is_never_changed(lake, source, statement):
    before = files_of(source)
    with pytest.raises(upwell.Error, match="t is an external table"):
        lake.execute(statement)
    assert files_of(source) == before


def test_reading_dropping_and_cleaning_leave_it_alone(lake, source):
    deltalake.DeltaTable(source).delete("id < 50")
    before = files_of(source)
    lake.execute("CREATE MATERIALIZED VIEW v AS FROM t; VACUUM RETAIN 0 HOURS; DROP TABLE t CASCADE; UNDROP TABLE t")
    lake.execute("ALTER TABLE t RENAME TO u")
    assert rows(lake, "SELECT count(*) FROM u") == [(50,)]
    lake.execute("DROP TABLE u; VACUUM RETAIN 0 HOURS")
    assert rows(lake, "SHOW TABLES DROPPED") == []
    assert files_of(source) == before


def test_it_is_described(lake, source):
    found = detail(lake, "t")
    assert (found["format"], found["kind"], found["location"]) == ("delta", "external table", str(source))
    assert (found["id"], found["numRows"]) == (deltalake.DeltaTable(source).metadata().id, 100)
    assert [row[:2] for row in rows(lake, "SHOW PARTITIONS t")][:2] == [("east", 20), ("north", 20)]
    ((statement,),) = rows(lake, "SHOW CREATE TABLE t")
    lake.execute(f"DROP TABLE t; {statement}")
    assert_reads(lake, batch(0, 100))


def test_time_travel_history_and_changes(lake, source):
    deltalake.DeltaTable(source).delete("id = 7")
    assert_reads(lake, batch(0, 100), "FROM t VERSION AS OF 0")
    history = records(lake, "DESCRIBE HISTORY t")
    assert [(row["version"], row["operation"]) for row in history] == [(1, "DELETE"), (0, "WRITE")]
    assert_reads(lake, batch(0, 100), f"FROM t TIMESTAMP AS OF '{history[1]['timestamp']}'")
    assert rows(lake, "SELECT id, _change_type FROM table_changes('t', 1)") == [(7, "delete")]
    with pytest.raises(upwell.Error, match="t has no version 5"):
        lake.execute("FROM t VERSION AS OF 5")


def test_a_transaction_reads_one_version(lake, source):
    lake.execute("BEGIN; FROM t")
    deltalake.write_deltalake(source, batch(100, 200), mode="append")
    assert rows(lake, "SELECT count(*) FROM t") == [(100,)]
    assert rows(lake, "COMMIT; SELECT count(*) FROM t") == [(200,)]


def test_if_not_exists_and_or_replace(lake, source, tmp_path):
    deltalake.write_deltalake(tmp_path / "other", batch(0, 3))
    lake.execute("CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM t")
    lake.execute(f"CREATE EXTERNAL TABLE IF NOT EXISTS t USING DELTA LOCATION '{tmp_path}/other'")
    assert refresh(lake, "v")["refresh_mode"] == "NO_DATA"
    lake.execute(f"CREATE OR REPLACE EXTERNAL TABLE t USING delta LOCATION 'file://{tmp_path}/other/'")
    assert refresh(lake, "v")["reason_code"] == "SOURCE_REPLACED"
    assert rows(lake, "FROM v") == [(3,)]


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("USING DELTA LOCATION '{tmp}/none'", "no Delta table at"),
        ("USING ICEBERG LOCATION '{tmp}/none'", "no Iceberg table at"),
        ("USING PAIMON LOCATION '{tmp}/none'", "no Paimon table at"),
        ("USING HUDI LOCATION '{tmp}'", "DELTA, ICEBERG or PAIMON"),
        ("USING DELTA LOCATION ''", "is empty"),
        ("USING DELTA LOCATION 'gs://bucket/t'", "gs:// is not supported"),
        ("USING DELTA LOCATION 's3://key:hunter2@bucket/t'", "credentials come from"),
        ("USING DELTA LOCATION '{tmp}' OPTIONS ('secret' = 'hunter2')", "'secret' is unknown"),
        ("USING ICEBERG LOCATION 'http://127.0.0.1:1'", "needs OPTIONS"),
        ("USING ICEBERG LOCATION 'http://me:hunter2@127.0.0.1:1' OPTIONS (table 'a.b')", "cannot have a user"),
        ("USING ICEBERG LOCATION 'http://127.0.0.1:1' OPTIONS (table 'a.b', token 'hunter2')", "UPWELL_ICEBERG_TOKEN"),
        ("(id INT) USING DELTA LOCATION '{tmp}'", "brings its own columns"),
    ],
)
def test_bad_statements(lake, tmp_path, rest, message):
    with pytest.raises(upwell.Error, match=message) as raised:
        lake.execute(f"CREATE EXTERNAL TABLE t {rest.format(tmp=tmp_path)}")
    assert "hunter2" not in str(raised.value)
    assert rows(lake, "SHOW TABLES") == []


def test_it_is_refused_where_a_clean_up_would_reach_it(lake):
    lake.execute("CREATE TABLE own AS SELECT 1 AS n")
    inside = Path(detail(lake, "own")["location"]) / "inside"
    deltalake.write_deltalake(inside, batch(0, 1))
    with pytest.raises(upwell.Error, match="inside the folder"):
        attach(lake, "DELTA", inside)


def test_external_access_can_be_off(lake, source):
    lake.execute("SET enable_external_access = false")
    assert rows(lake, "SELECT count(*) FROM t") == [(100,)]
    with pytest.raises(upwell.Error, match="enable_external_access"):
        attach(lake, "DELTA", "/anywhere", "u")


def test_a_table_of_another_lake(lake, tmp_path):
    with connect(tmp_path / "other") as other:
        other.execute("CREATE TABLE s (n INT PRIMARY KEY, m INT); INSERT INTO s SELECT range, 0 FROM range(9000)")
        attach(lake, "DELTA", detail(other, "s")["location"])
        lake.execute("CREATE MATERIALIZED VIEW v AS SELECT sum(m) FROM t")
        other.execute("UPDATE s SET m = 5 WHERE n = 1")
    assert refresh(lake, "v")["rows_read"] < 10
    assert rows(lake, "FROM v") == [(5,)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop_columns("amount"), '"amount" not found'),
        (lambda table: table.set_column(2, "amount", table["amount"].cast("int32")), "amount of t.*BIGINT to INTEGER"),
        (lambda table: table.set_column(2, "amount", table["amount"].cast("string")), "sum.*VARCHAR"),
    ],
)
def test_a_used_column_that_changes_stops_the_refresh(lake, source, change, message):
    lake.execute("CREATE MATERIALIZED VIEW v AS SELECT sum(amount) FROM t")
    lake.execute("CREATE MATERIALIZED VIEW other REFRESH POLICY INCREMENTAL STRICT AS SELECT max(id) FROM t")
    before = rows(lake, "FROM v")
    deltalake.write_deltalake(source, change(batch(0, 10)), mode="overwrite", schema_mode="overwrite")
    with pytest.raises(upwell.Error, match=f"(?s)cannot refresh v.*{message}"):
        refresh(lake, "v")
    assert rows(lake, "FROM v") == before
    assert rows(lake, "REFRESH MATERIALIZED VIEW other; FROM other") == [(9,)]


def test_a_full_refresh_takes_the_new_type(lake, source):
    lake.execute("CREATE MATERIALIZED VIEW v AS SELECT sum(amount) FROM t")
    narrow = pyarrow.table({"amount": pyarrow.array([1], "int32"), "region": ["north"]})
    deltalake.write_deltalake(source, narrow, mode="overwrite", schema_mode="overwrite")
    lake.execute("REFRESH MATERIALIZED VIEW v FULL")
    deltalake.write_deltalake(source, narrow, mode="append")
    assert refresh(lake, "v")["refresh_mode"] == "INCREMENTAL"
    assert rows(lake, "FROM v") == [(2,)]


@pytest.mark.parametrize("loss", ["vacuumed", "made anew"])
def test_strict_refuses_to_recompute(lake, source, loss):
    lake.execute("CREATE MATERIALIZED VIEW v REFRESH POLICY INCREMENTAL STRICT AS SELECT count(*) FROM t")
    old_files = list(source.glob("*/*.parquet"))
    if loss == "made anew":
        shutil.rmtree(source)
    deltalake.write_deltalake(source, batch(0, 5), mode="overwrite")
    for path in old_files:
        path.unlink(missing_ok=True)
    with pytest.raises(upwell.Error, match=r"(cleaned up|made anew).*STRICT"):
        refresh(lake, "v")
    assert rows(lake, "FROM v") == [(100,)]
    assert rows(lake, "REFRESH MATERIALIZED VIEW v FULL; FROM v") == [(5,)]


def test_a_source_that_is_gone_spoils_nothing_else(lake, source):
    lake.execute("CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM t")
    shutil.rmtree(source)
    with pytest.raises(upwell.Error, match="no Delta table at"):
        refresh(lake, "v")
    assert rows(lake, "FROM v") == [(100,)]
    assert len(rows(lake, "VACUUM; SHOW TABLES")) == 2
    lake.execute("DROP TABLE t CASCADE")
