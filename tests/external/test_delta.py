"""Delta tables as `deltalake` writes them, and logs that are edited into what other writers leave."""

import datetime
import json
import math
import struct
import zlib
from decimal import Decimal

import deltalake
import pyarrow
import pyarrow.parquet
import pytest

import upwell
from support.following import assert_reads, assert_same, attach, batch, refresh, rows
from support.sessions import connect, connect_duckdb


def entry(folder, version):
    return folder / "_delta_log" / f"{version:020}.json"


def actions(folder, version, kind=None):
    found = [json.loads(line) for line in entry(folder, version).read_text().splitlines()]
    return [action[kind] for action in found if kind in action] if kind else found


def commit(folder, version, lines):
    entry(folder, version).write_text("".join(json.dumps(line) + "\n" for line in lines))


def edit(folder, version, kind, change):
    lines = actions(folder, version)
    for line in lines:
        if kind in line:
            change(line[kind])
    commit(folder, version, lines)


def files_read(lake, query):
    plan = rows(lake, f"EXPLAIN (ANALYZE, FORMAT json) {query}")[0][1]
    return plan.split('"Files Read": "')[1].split('"')[0]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "source"


def test_rewritten_rows_cancel_whatever_their_types(lake, folder):
    nested = pyarrow.table(
        {
            "id": range(100),
            "m": pyarrow.array([[("k", i)] for i in range(100)], pyarrow.map_(pyarrow.string(), pyarrow.int64())),
            "s": [{"l": [i, None]} for i in range(100)],
        }
    )
    deltalake.write_deltalake(folder, nested)
    attach(lake, "DELTA", folder)
    lake.execute("CREATE MATERIALIZED VIEW v AS FROM t")
    deltalake.DeltaTable(folder).update({"id": "1000"}, predicate="id = 5")
    done = refresh(lake, "v")
    assert (done["refresh_mode"], done["rows_inserted"], done["rows_deleted"]) == ("INCREMENTAL", 1, 1)
    assert_reads(lake, deltalake.DeltaTable(folder).to_pyarrow_table(), "FROM v")


@pytest.mark.parametrize("columns", ["*", "n", "few", "few, text", "x", "list", "floats", "big, flag", "1"])
def test_large_rewritten_files_are_sifted_on_the_columns_used(lake, folder, columns):
    def write(select):
        with connect_duckdb() as oracle:
            oracle.execute("""CREATE TABLE t AS SELECT n, (n % 7)::TINYINT AS few,
                nullif(repeat('ab', n % 11), '') AS text, n % 2 = 0 AS flag,
                0.0::DOUBLE AS x, [n % 3] AS list, [x] AS floats, (n % 5)::DECIMAL(30, 1) AS big
                FROM range(150000) r(n)""")
            deltalake.write_deltalake(folder, pyarrow.table(oracle.sql(select).arrow()), mode="overwrite")

    write("FROM t")
    attach(lake, "DELTA", folder)
    query = f"SELECT row::STRING AS row, count(*) AS copies FROM (SELECT {columns} FROM t) row GROUP BY ALL"
    lake.execute(f"CREATE MATERIALIZED VIEW v REFRESH POLICY INCREMENTAL STRICT AS {query}")
    write("""FROM (FROM t WHERE n % 1000 > 2 UNION ALL FROM t WHERE n % 3000 = 7 UNION ALL
        SELECT * REPLACE (NULL AS few, '' AS text, -x AS x, [-x] AS floats, NULL AS big) FROM t WHERE n % 1000 = 0)
        ORDER BY hash(n)""")
    done = refresh(lake, "v")
    assert rows(lake, f"(FROM v EXCEPT ALL {query}) UNION ALL ({query} EXCEPT ALL FROM v)") == []
    assert done["rows_read"] < 30000 or columns in ("*", "floats")


def test_a_file_that_is_added_again_is_no_change(lake, folder):
    deltalake.write_deltalake(folder, batch(0, 100))
    attach(lake, "DELTA", folder)
    lake.execute("CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM t")
    commit(folder, 1, [{"add": add} for add in actions(folder, 0, "add")])
    assert refresh(lake, "v")["refresh_mode"] == "NO_DATA"
    assert_reads(lake, batch(0, 100))


def test_a_compaction_that_loses_rows_is_not_believed(lake, folder):
    deltalake.write_deltalake(folder, batch(0, 100))
    attach(lake, "DELTA", folder)
    lake.execute("CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM t")
    deltalake.DeltaTable(folder).delete("id < 10")
    for kind in ("add", "remove"):
        edit(folder, 1, kind, lambda action: action.update(dataChange=False))
    assert rows(lake, "REFRESH MATERIALIZED VIEW v; FROM v") == [(90,)]


def test_partition_values_and_their_paths(lake, folder):
    texts = ["a b", "50%", "%41", "a/b", "a:b", "a+b", "a&b=c", "a@b", "é漢", "NULL", None]
    deltalake.write_deltalake(folder, pyarrow.table({"n": range(len(texts)), "p": texts}), partition_by=["p"])
    attach(lake, "DELTA", folder)
    lake.execute("CREATE MATERIALIZED VIEW v REFRESH POLICY INCREMENTAL STRICT AS FROM t")
    assert_same(rows(lake, "FROM v"), list(enumerate(texts)))
    deltalake.DeltaTable(folder).delete("n % 2 = 0")
    assert_same(rows(lake, "REFRESH MATERIALIZED VIEW v; FROM v"), list(enumerate(texts))[1::2])
    next(folder.glob("p=a%2Bb/*.parquet")).unlink()
    with connect(folder.parent / "fresh") as fresh, pytest.raises(upwell.Error, match="is missing"):
        attach(fresh, "DELTA", folder), fresh.execute("FROM t")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (datetime.datetime(2020, 1, 2, 3, 4, 5, 6, datetime.UTC), "2020-01-02 03:04:05.000006"),
        (datetime.datetime(2020, 1, 2, 3, 4, 5, 6, datetime.UTC), "2020-01-02T03:04:05.000006Z"),
        (datetime.datetime(1969, 12, 31, 23, 59, 59, 500000), "1969-12-31 23:59:59.5"),
        (datetime.date(1, 1, 1), "0001-01-01"),
        (Decimal("1.50"), "1.5"),
        (1e20, "1.0E20"),
        (True, "true"),
        (b"a\\b", "a\\b"),
    ],
)
def test_the_text_of_a_partition_value(lake, folder, value, text):
    deltalake.write_deltalake(folder, pyarrow.table({"n": [1], "p": [value]}), partition_by=["p"])
    edit(folder, 0, "add", lambda add: add.update(partitionValues={"p": text}))
    attach(lake, "DELTA", folder)
    lake.execute("SET TimeZone = 'Asia/Tokyo'")
    assert_same(rows(lake, "FROM t"), [(1, value)])


def test_bounds_skip_files_and_are_not_taken_at_their_word(lake, folder):
    moment = datetime.datetime(2020, 1, 1, 0, 0, 0, 999, datetime.UTC)
    first = {"n": [1, 2], "at": [moment] * 2, "text": ["abc", "abz and more"], "x": [1.0, math.nan]}
    deltalake.write_deltalake(folder, pyarrow.table(first))
    deltalake.write_deltalake(folder, pyarrow.table(first | {"n": [8, 9]}), mode="append")
    bounds = {"n": 2, "at": "2020-01-01T00:00:00.000Z", "text": "abz", "x": 1.0}
    edit(folder, 0, "add", lambda add: add.update(stats=json.dumps(json.loads(add["stats"]) | {"maxValues": bounds})))
    attach(lake, "DELTA", folder)
    assert files_read(lake, "SELECT x FROM t WHERE n > 5") == "1 of 2"
    for condition in ("\"at\" > '2020-01-01 00:00:00.0005'", "text > 'abz '", "x > 5"):
        assert rows(lake, f"SELECT count(*) FROM t WHERE n = 2 AND {condition}") == [(1,)], condition
    assert rows(lake, 'SELECT max("at"), max(text) FROM t WHERE n < 5') == [(moment, "abz and more")]


def test_files_without_statistics_and_with_absolute_paths(lake, folder):
    deltalake.write_deltalake(folder, batch(0, 100))
    edit(folder, 0, "add", lambda add: add.update(stats=None, path=(folder / add["path"]).as_uri()))
    attach(lake, "DELTA", folder)
    lake.execute("CREATE MATERIALIZED VIEW v REFRESH POLICY INCREMENTAL STRICT AS SELECT count(*) FROM t")
    assert rows(lake, "FROM v") == [(100,)]
    commit(folder, 1, [{"remove": {"path": file.name, "dataChange": True}} for file in folder.glob("*.parquet")])
    assert rows(lake, "REFRESH MATERIALIZED VIEW v; FROM v") == [(0,)]


def test_a_compacted_log_stands_for_its_entries(lake, folder):
    for low in range(0, 40, 10):
        deltalake.write_deltalake(folder, batch(low, low + 10), mode="append")
    deltalake.DeltaTable(folder).delete("id = 15")
    deltalake.DeltaTable(folder).compact_logs(1, 4)
    want = deltalake.DeltaTable(folder).to_pyarrow_table()
    for version in (1, 2, 3):
        entry(folder, version).unlink()
    attach(lake, "DELTA", folder)
    assert_reads(lake, want)


def test_a_log_that_was_compacted_by_mere_concatenation(lake, folder):
    deltalake.write_deltalake(folder, batch(0, 10))
    deltalake.DeltaTable(folder).delete("id = 5")
    compacted = folder / "_delta_log" / f"{0:020}.{1:020}.compacted.json"
    compacted.write_text("\n".join(entry(folder, version).read_text() for version in (1, 0)))
    attach(lake, "DELTA", folder)
    assert rows(lake, "SELECT count(*) FROM t") == [(9,)]
    entry(folder, 0).unlink()
    with pytest.raises(upwell.Error, match="two actions for"):
        attach(lake, "DELTA", folder, "u")


@pytest.mark.parametrize("form", ["inline", "inline as Rust pads it", "absolute"])
def test_where_a_deletion_vector_may_be(lake, folder, tmp_path, form):
    # A magic number, one bucket, and a Roaring bitmap of the row 3.
    bitmap = struct.pack("<IQIIIHHIH", 1681511377, 1, 0, 12346, 1, 0, 0, 16, 3)
    digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    words = struct.unpack(">9I", bitmap + bytes(2))
    text = "".join(digits[word // 85**place % 85] for word in words for place in range(4, -1, -1))
    file = tmp_path / "50% a&b.bin"
    file.write_bytes(b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))
    vector = {
        "inline": {"storageType": "i", "pathOrInlineDv": text},
        "inline as Rust pads it": {"storageType": "i", "pathOrInlineDv": text[:-5] + "##093"},
        "absolute": {"storageType": "p", "pathOrInlineDv": file.as_uri(), "offset": 1},
    }[form] | {"sizeInBytes": len(bitmap), "cardinality": 1}
    deltalake.write_deltalake(folder, batch(0, 5))
    edit(folder, 0, "add", lambda add: add.update(deletionVector=vector))
    attach(lake, "DELTA", folder)
    assert rows(lake, "SELECT id FROM t") == [(0,), (1,), (2,), (4,)]


def test_a_log_that_is_cleaned_past_the_view(tmp_path, folder):
    deltalake.write_deltalake(folder, batch(0, 10))
    with connect(tmp_path / "lake") as lake:
        attach(lake, "DELTA", folder)
        lake.execute("CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM t")
    for low in (10, 20):
        deltalake.write_deltalake(folder, batch(low, low + 10), mode="append")
    deltalake.DeltaTable(folder).create_checkpoint()
    entry(folder, 0).unlink()
    entry(folder, 1).unlink()
    with connect(tmp_path / "lake") as lake:
        assert refresh(lake, "v")["reason_code"] == "CHANGES_EXPIRED"
        assert rows(lake, "FROM v") == [(30,)]


def test_a_gap_in_the_log_is_not_its_end(lake, folder):
    for low in (0, 10, 20):
        deltalake.write_deltalake(folder, batch(low, low + 10), mode="append")
    entry(folder, 1).unlink()
    with pytest.raises(upwell.Error, match=entry(folder, 1).name):
        attach(lake, "DELTA", folder)


def test_text_that_an_old_writer_stored_as_bytes(lake, folder):
    deltalake.write_deltalake(folder, pyarrow.table({"text": ["é\\"]}))
    pyarrow.parquet.write_table(pyarrow.table({"text": ["é\\".encode()]}), next(folder.glob("*.parquet")))
    attach(lake, "DELTA", folder)
    assert rows(lake, "FROM t") == [("é\\",)]


def test_a_file_of_another_type_is_refused(lake, folder):
    deltalake.write_deltalake(folder, pyarrow.table({"n": [1]}))
    pyarrow.parquet.write_table(pyarrow.table({"n": [1.5]}), next(folder.glob("*.parquet")))
    attach(lake, "DELTA", folder)
    with pytest.raises(upwell.Error, match="holds n as DOUBLE, and its table as BIGINT"):
        lake.execute("FROM t")


@pytest.mark.parametrize(
    ("kind", "change", "name"),
    [
        ("protocol", {"minReaderVersion": 3, "readerFeatures": ["catalogManaged"]}, "feature catalogManaged"),
        ("protocol", {"minReaderVersion": 4}, "reader version 4"),
        ("metaData", {"format": {"provider": "orc"}}, "file format orc"),
        ("metaData", {"schemaString": '{"fields": [{"name": "v", "type": "variant", "nullable": true}]}'}, "variant"),
    ],
)
def test_what_we_lack_is_refused_by_name(lake, folder, kind, change, name):
    deltalake.write_deltalake(folder, batch(0, 1))
    attach(lake, "DELTA", folder)
    commit(folder, 1, [{kind: actions(folder, 0, kind)[0] | change}])
    with pytest.raises(upwell.Error, match=name):
        lake.execute("FROM t")


def test_an_empty_checkpoint_is_passed_over(lake, folder):
    deltalake.write_deltalake(folder, batch(0, 3))
    (folder / f"_delta_log/{0:020}.checkpoint.parquet").touch()
    attach(lake, "DELTA", folder)
    assert_reads(lake, batch(0, 3))
