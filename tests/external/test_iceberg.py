"""Iceberg tables as `pyiceberg` writes them."""

import datetime
import gzip
import json
import shutil
import uuid
from decimal import Decimal
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

import upwell
from support.following import assert_reads, assert_same, attach, batch, refresh, rows
from support.sessions import detail, records
from support.walks import IcebergWalk, Place


@pytest.fixture
def iceberg(tmp_path):
    return IcebergWalk(Place(tmp_path / "source"), tmp_path)


def edit_metadata(table, change):
    path = Path(table.metadata_location)
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


VALUES = {
    "flag": pyarrow.array([True, None]),
    "small": pyarrow.array([-1, None], "int32"),
    "real": pyarrow.array([0.5, None], "float32"),
    "price": pyarrow.array([Decimal("-1.25"), None], pyarrow.decimal128(9, 2)),
    "large": pyarrow.array([Decimal("-12345678901234567890.5"), None], pyarrow.decimal128(30, 1)),
    "day": pyarrow.array([datetime.date(1969, 12, 31), None]),
    "clock": pyarrow.array([datetime.time(1, 2, 3, 4), None]),
    "wall": pyarrow.array([datetime.datetime(1969, 12, 31, 23, 59, 59, 1), None]),
    "instant": pyarrow.array([datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC), None]),
    "text": pyarrow.array(["a/b%41 é", ""]),
    "bytes": pyarrow.array([b"\0\xff", None]),
}


@pytest.mark.parametrize("partitioned", [False, True])
def test_every_type(lake, iceberg, partitioned):
    values = pyarrow.table(VALUES | {"l": [[1], None], "s": [{"a": [{"b": 1}]}, None]})
    table = iceberg.catalog.create_table("db.t", values.schema)
    with table.update_spec() as spec:
        for name in ["flag", "small", "price", "large", "day", "wall", "instant", "text"] if partitioned else []:
            spec.add_identity(name)
    attach(lake, "ICEBERG", iceberg.location)
    query = "SELECT * REPLACE (clock::STRING AS clock) FROM t"
    lake.execute(f"CREATE MATERIALIZED VIEW v REFRESH POLICY INCREMENTAL STRICT AS {query}")
    table.append(values)
    assert_reads(lake, values)
    assert_same(rows(lake, "REFRESH MATERIALIZED VIEW v; FROM v"), rows(lake, query))
    for name, column in VALUES.items():
        assert lake.execute(f"SELECT count(*) FROM t WHERE {name} = ?", [column[0].as_py()]).fetchall() == [(1,)], name


def test_uuid(lake, iceberg):
    value = uuid.uuid4()
    iceberg.create(pyarrow.table({"u": pyarrow.array([value.bytes], pyarrow.uuid())}))
    attach(lake, "ICEBERG", iceberg.location)
    assert rows(lake, "FROM t") == [(value,)]


def test_columns_are_found_by_id(lake, iceberg):
    from pyiceberg.types import LongType, StringType

    old = pyarrow.table({"a": pyarrow.array([1], "int32"), "b": ["b"], "c": ["c"], "s": [{"x": "x", "y": "y"}]})
    table = iceberg.create(old)
    first = table.current_snapshot().snapshot_id
    attach(lake, "ICEBERG", iceberg.location)
    lake.execute("CREATE MATERIALIZED VIEW v AS SELECT a, b, s.x FROM t")
    table.update_schema().delete_column("b").delete_column("s.x").update_column("a", LongType()).commit()
    table.update_schema().rename_column("c", "b").add_column(("s", "x"), StringType()).commit()
    table.update_schema().add_column("c", StringType()).move_first("s").commit()
    assert rows(lake, "FROM t") == [({"y": "y", "x": None}, 1, "c", None)]
    assert_reads(lake, old, f"FROM t VERSION AS OF {first}")
    with pytest.raises(upwell.Error, match="BIGINT for a instead of INTEGER"):
        refresh(lake, "v")
    assert rows(lake, "FROM v") == [(1, "b", "x")]


def test_a_field_that_comes_back_is_another(lake, iceberg):
    from pyiceberg.types import StringType

    table = iceberg.create(pyarrow.table({"s": [{"y": "y", "x": "x"}] * 9000}))
    attach(lake, "ICEBERG", iceberg.location)
    lake.execute("CREATE MATERIALIZED VIEW v AS SELECT count(s.x) FROM t")
    table.update_schema().delete_column("s.x").commit()
    table.update_schema().add_column(("s", "x"), StringType()).commit()
    assert refresh(lake, "v")["reason_code"] == "SOURCE_SCHEMA_CHANGED"
    assert rows(lake, "FROM v") == [(0,)]


def test_imported_files_are_read_by_the_name_mapping(lake, iceberg, tmp_path):
    table = iceberg.catalog.create_table("db.t", batch(0, 1).schema)
    pyarrow.parquet.write_table(batch(0, 10), tmp_path / "plain.parquet")
    table.add_files([str(tmp_path / "plain.parquet")])
    table.update_schema().rename_column("amount", "price").commit()
    attach(lake, "ICEBERG", iceberg.location)
    assert_reads(lake, batch(0, 10), "SELECT id, region, price FROM t")
    edit_metadata(table, lambda document: document["properties"].clear())
    with pytest.raises(upwell.Error, match="has no field ids"):
        lake.execute("FROM t")


def test_a_file_of_more_rows_than_an_index_segment(lake, iceberg, tmp_path):
    last = 2**24 + 99
    lake.execute(
        f"COPY (SELECT range::INT AS id FROM range({last + 1})) TO '{tmp_path}/large.parquet' (PARQUET_VERSION v2)"
    )
    table = iceberg.catalog.create_table("db.t", pyarrow.schema({"id": pyarrow.int32()}))
    table.add_files([str(tmp_path / "large.parquet")])
    attach(lake, "ICEBERG", iceberg.location)
    lake.execute("CREATE TABLE k (id INT); CREATE MATERIALIZED VIEW v AS FROM k JOIN t USING (id)")
    lake.execute(f"INSERT INTO k VALUES (5), ({last}), ({last + 1})")
    assert refresh(lake, "v")["rows_read"] < 20
    assert rows(lake, "FROM v ORDER BY id") == [(5,), (last,)]


def test_history_time_travel_and_changes(lake, iceberg):
    table = iceberg.create(batch(0, 10))
    table.append(batch(10, 12))
    table.delete("id = 3")
    first, second, third = (snapshot.snapshot_id for snapshot in table.snapshots())
    attach(lake, "ICEBERG", iceberg.location)
    history = records(lake, "DESCRIBE HISTORY t")
    assert [(row["version"], row["operation"]) for row in history] == [
        (third, "overwrite"),
        (second, "append"),
        (first, "append"),
    ]
    assert_reads(lake, batch(0, 12), f"FROM t TIMESTAMP AS OF '{history[1]['timestamp']}'")
    changes = rows(lake, f"SELECT id, _change_type, _commit_version FROM table_changes('t', {second})")
    assert_same(changes, [(10, "insert", second), (11, "insert", second), (3, "delete", third)])
    assert (detail(lake, "t")["id"], detail(lake, "t")["version"]) == (str(table.metadata.table_uuid), third)


def test_bounds_skip_files(lake, iceberg):
    iceberg.create(batch(0, 10)).append(batch(10, 20))
    attach(lake, "ICEBERG", iceberg.location)
    assert '"1 of 2"' in rows(lake, "EXPLAIN (ANALYZE, FORMAT json) FROM t WHERE id = 12")[0][1]


def test_another_branch_is_not_followed(lake, iceberg):
    table = iceberg.create(batch(0, 10))
    table.manage_snapshots().create_branch(table.current_snapshot().snapshot_id, "trial").commit()
    table.append(batch(10, 20), branch="trial")
    attach(lake, "ICEBERG", iceberg.location)
    assert_reads(lake, batch(0, 10))


def test_a_copy_a_metadata_file_and_a_compressed_one(lake, iceberg, tmp_path):
    table = iceberg.create(batch(0, 10))
    attach(lake, "ICEBERG", table.metadata_location, "fixed")
    table.append(batch(10, 20))
    assert_reads(lake, batch(0, 10), "FROM fixed")
    moved = Path(shutil.move(iceberg.location, tmp_path / "moved"))
    last = moved / "metadata" / Path(table.metadata_location).name
    last.rename(last.with_name("00002-x.gz.metadata.json")).write_bytes(
        gzip.compress(table.metadata.model_dump_json().encode())
    )
    attach(lake, "ICEBERG", moved)
    assert_reads(lake, batch(0, 20))


def test_a_failed_commit_is_ambiguous_until_the_next(lake, iceberg):
    table = iceberg.create(batch(0, 10))
    shutil.copy(table.metadata_location, Path(table.metadata_location).with_name("00001-lost.metadata.json"))
    with pytest.raises(upwell.Error, match="cannot tell whether"):
        attach(lake, "ICEBERG", iceberg.location)
    table.append(batch(10, 20))
    attach(lake, "ICEBERG", iceberg.location)
    assert_reads(lake, batch(0, 20))


@pytest.mark.parametrize("codec", ["null", "gzip", "snappy", "zstd", "bzip2"])
def test_avro_codecs(lake, iceberg, codec):
    import fastavro

    table = iceberg.create(batch(0, 10))
    path = Path(table.current_snapshot().manifest_list)
    with path.open("rb") as file:
        reader = fastavro.reader(file)
        manifests = list(reader)
    with path.open("wb") as file:
        fastavro.writer(
            file, reader.writer_schema, manifests, {"gzip": "deflate", "zstd": "zstandard"}.get(codec, codec)
        )
    if codec == "bzip2":
        with pytest.raises(upwell.Error, match="codec 'bzip2'"):
            attach(lake, "ICEBERG", iceberg.location)
    else:
        attach(lake, "ICEBERG", iceberg.location)
        assert_reads(lake, batch(0, 10))


@pytest.mark.parametrize("pattern", ["*-m0.avro", "snap-*.avro", "00001-*.json"])
def test_a_cut_file_is_named(lake, iceberg, pattern):
    iceberg.create(batch(0, 10))
    (path,) = Path(iceberg.location, "metadata").glob(pattern)
    content = path.read_bytes()
    for size in (0, 3, len(content) // 2, len(content) - 17, len(content) - 1):
        path.write_bytes(content[:size])
        with pytest.raises(upwell.Error, match=path.name):
            attach(lake, "ICEBERG", iceberg.location)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (lambda document: document.update({"format-version": 4}), "format version 4"),
        (lambda document: document["schemas"][0]["fields"][0].update(name="REGION"), "differ only in case"),
        (lambda document: document["properties"].update({"encryption.key-id": "k"}), "encryption"),
        (
            lambda document: (last := document["snapshots"][0]).update({"parent-snapshot-id": last["snapshot-id"]}),
            "ancestor",
        ),
    ],
)
def test_what_we_lack_is_refused_by_name(lake, iceberg, change, name):
    edit_metadata(iceberg.create(batch(0, 1)), change)
    with pytest.raises(upwell.Error, match=name):
        attach(lake, "ICEBERG", iceberg.location)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("variant", "type variant"),
        ({"type": "list", "element-id": 9, "element": "geometry"}, "type geometry"),
        ({"type": "struct", "fields": [{"id": 9 + i, "name": n, "type": "int"} for i, n in enumerate("xX")]}, "case"),
    ],
)
def test_a_column_that_we_lack_is_refused_only_when_it_is_read(lake, iceberg, kind, name):
    table = iceberg.create(batch(0, 3))
    attach(lake, "ICEBERG", iceberg.location)
    lake.execute("CREATE MATERIALIZED VIEW v AS FROM t")
    table.append(batch(3, 5))
    edit_metadata(table, lambda document: document["schemas"][0]["fields"].append({"id": 8, "name": "j", "type": kind}))
    assert refresh(lake, "v")["refresh_mode"] == "INCREMENTAL"
    assert_reads(lake, batch(0, 5), "FROM v")
    with pytest.raises(upwell.Error, match=f"column j .*{name}"):
        lake.execute("FROM t")


def test_a_new_table_whose_numbers_meet_a_dropped_ones(lake, iceberg):
    brief = {"write.metadata.delete-after-commit.enabled": "true", "write.metadata.previous-versions-max": "1"}
    table = iceberg.create(batch(0, 1), **brief)
    for first in range(1, 4):
        table.append(batch(first, first + 1))
    iceberg.catalog.drop_table("db.t")
    table = iceberg.create(batch(100, 101))
    attach(lake, "ICEBERG", iceberg.location)
    for first in range(101, 106):
        table.append(batch(first, first + 1))
        assert_reads(lake, batch(100, first + 1))


def test_an_empty_metadata_file_is_passed_over(lake, iceberg):
    table = iceberg.create(batch(0, 1))
    Path(iceberg.location, f"metadata/00002-{uuid.uuid4()}.metadata.json").touch()
    table.append(batch(1, 2))
    attach(lake, "ICEBERG", iceberg.location)
    assert_reads(lake, batch(0, 2))


def test_a_version_1_snapshot_whose_parent_has_expired_is_not_the_first(lake, tmp_path):
    iceberg = IcebergWalk(Place(tmp_path / "source"), tmp_path, version=1)
    table = iceberg.create(batch(0, 3))
    first = table.current_snapshot().snapshot_id
    table.append(batch(3, 4))
    attach(lake, "ICEBERG", iceberg.location)
    assert len(rows(lake, f"FROM table_changes('t', {first})")) == 4
    table.maintenance.expire_snapshots().by_id(first).commit()
    with pytest.raises(upwell.Error, match="expired"):
        lake.execute(f"FROM table_changes('t', {table.current_snapshot().snapshot_id})")
