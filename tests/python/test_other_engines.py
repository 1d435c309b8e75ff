"""Tables are plain Delta tables: `deltalake` reads, filters and changes them."""

import datetime
from decimal import Decimal
from pathlib import Path

import deltalake
import pyarrow
import pytest

from support.sessions import connect, detail, read_with_deltalake


def test_describe_detail_agrees_with_deltalake(lake):
    lake.execute("CREATE TABLE t TBLPROPERTIES ('Owner' = 'it''s me') AS FROM range(10); INSERT INTO t VALUES (1)")
    found = detail(lake, "t")
    table = deltalake.DeltaTable(found["location"])
    assert (found["id"], found["version"]) == (table.metadata().id, table.version())
    assert (found["numRows"], found["numFiles"]) == (11, len(table.file_uris()))
    assert found["sizeInBytes"] == sum(Path(file).stat().st_size for file in table.file_uris())
    assert found["properties"] == {"Owner": "it's me"}
    assert (found["minReaderVersion"], found["minWriterVersion"], found["tableFeatures"]) == (1, 2, [])


def test_a_table_without_vectors_stays_open_to_pyarrow(lake):
    lake.execute("CREATE TABLE t TBLPROPERTIES ('delta.enableDeletionVectors' = 'false') AS FROM range(9000) r(n)")
    lake.execute("DELETE FROM t WHERE n = 5")
    assert deltalake.DeltaTable(detail(lake, "t")["location"]).to_pyarrow_table().num_rows == 8999


@pytest.mark.parametrize(
    ("sql_type", "value"),
    [
        ("STRING", "a" * 31 + "é and more"),
        ("DECIMAL(38, 10)", Decimal("12345678901234567.0000000001")),
        ("DECIMAL(3, 3)", Decimal("-0.001")),
        ("FLOAT", 0.10000000149011612),
        ("DOUBLE", 1e300),
        ("DATE", datetime.date(1, 1, 1)),
        ("TIMESTAMP", datetime.datetime(2020, 1, 1, 0, 0, 0, 999)),
        ("TIMESTAMPTZ", datetime.datetime(1960, 1, 1, 0, 0, 0, 1, datetime.UTC)),
    ],
)
def test_statistics_hide_no_row_from_deltalake(lake, sql_type, value):
    lake.execute(f"CREATE TABLE t (v {sql_type})")
    lake.execute("INSERT INTO t VALUES (?)", [value])
    table = deltalake.DeltaTable(detail(lake, "t")["location"])
    assert table.to_pyarrow_table(filters=[("v", "=", value)]).to_pylist() == [{"v": value}]


def test_deltalake_starts_from_our_checkpoint(lake):
    lake.execute("CREATE TABLE t AS SELECT n, 'text' AS text FROM range(9000) r(n)")
    log = Path(detail(lake, "t")["location"]) / "_delta_log"
    deleted = 0
    while not (log / "_last_checkpoint").exists():
        lake.execute("DELETE FROM t WHERE n = ?", [deleted])
        deleted += 1
    for entry in sorted(log.glob("*.json"))[:-1]:
        entry.unlink()
    assert sorted(read_with_deltalake(log.parent)) == [(n, "text") for n in range(deleted, 9000)]


def test_follows_what_deltalake_writes(lake, tmp_path):
    lake.execute("CREATE TABLE t AS SELECT 1::BIGINT AS n, 0.5::DOUBLE AS x")
    location = detail(lake, "t")["location"]
    deltalake.write_deltalake(location, pyarrow.table({"n": [2, 3], "x": [1.0, float("nan")]}), mode="append")
    deltalake.DeltaTable(location).create_checkpoint()
    deltalake.write_deltalake(location, pyarrow.table({"n": [4], "note": ["new"]}), mode="append", schema_mode="merge")
    with connect(tmp_path / "lake") as fresh:
        for connection in (lake, fresh):
            assert connection.execute("SELECT n, note FROM t WHERE x > 2").fetchall() == [(3, None)]
    lake.execute("DELETE FROM t WHERE n = 3")
    assert sorted(read_with_deltalake(location)) == [(1, 0.5, None), (2, 1.0, None), (4, None, "new")]
