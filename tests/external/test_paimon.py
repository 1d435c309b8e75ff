"""Paimon tables as `pypaimon` and Paimon's Java library write them."""

import datetime
import json
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pyarrow
import pytest

import upwell
from support.following import NO_ROWS, assert_reads, assert_same, attach, batch, follow, refresh, rows
from support.paimon import JavaPaimon
from support.sessions import records
from support.walks import PaimonWalk, Place

with_java = pytest.mark.xdist_group("paimon")


@pytest.fixture
def paimon(tmp_path):
    return PaimonWalk(Place(tmp_path / "source"), keyed=True)


@pytest.fixture(scope="session")
def java(tmp_path_factory):
    with closing(JavaPaimon(tmp_path_factory.mktemp("paimon"))) as writer:
        yield writer


VALUES = {
    "flag": pyarrow.array([True, None]),
    "tiny": pyarrow.array([-1, None], "int8"),
    "price": pyarrow.array([Decimal("-0.25"), None], pyarrow.decimal128(9, 2)),
    "large": pyarrow.array([Decimal("-12345678901234567890.5"), None], pyarrow.decimal128(30, 1)),
    "day": pyarrow.array([datetime.date(1969, 12, 31), None]),
    "wall": pyarrow.array([datetime.datetime(1969, 12, 31, 23, 59, 59, 1), None]),
    "minute": pyarrow.array([datetime.datetime(2020, 1, 1, 10, 30), None], pyarrow.timestamp("ms")),
    "instant": pyarrow.array([datetime.datetime(2020, 1, 1, 0, 0, 1, 5000, datetime.UTC), None]),
    "text": pyarrow.array(["a/b%41 é:=#", "short"]),
}


@pytest.mark.parametrize("legacy_names", ["true", "false"])
def test_every_type_as_a_partition(lake, paimon, legacy_names):
    values = pyarrow.table(VALUES | {"n": [1, 2]})
    paimon.create(values.schema, partition_keys=list(VALUES), options={"partition.legacy-name": legacy_names})
    paimon.write(values)
    attach(lake, "PAIMON", paimon.location)
    assert_reads(lake, values)


def test_every_type_as_a_column_with_bounds(lake, paimon):
    nested = {"l": [[1], None], "s": [{"a": "x"}, None], "bytes": [b"\xff", None], "real": [0.5, None]}
    values = pyarrow.table(VALUES | nested)
    paimon.create(values.schema, options={"metadata.stats-mode": "full"})
    attach(lake, "PAIMON", paimon.location)
    lake.execute("CREATE MATERIALIZED VIEW v REFRESH POLICY INCREMENTAL STRICT AS FROM t")
    paimon.write(values)
    assert_reads(lake, values, "REFRESH MATERIALIZED VIEW v; FROM v")
    for name, column in VALUES.items():
        assert lake.execute(f"SELECT count(*) FROM t WHERE {name} = ?", [column[0].as_py()]).fetchall() == [(1,)], name
    assert '"0 of 1"' in rows(lake, "EXPLAIN (ANALYZE, FORMAT json) FROM t WHERE tiny = 5")[0][1]


def test_the_folders_of_older_python_writers(lake, paimon):
    values = pyarrow.table({"n": [1], "day": [datetime.date(2020, 1, 2)]})
    paimon.create(values.schema, partition_keys=["day"])
    paimon.write(values)
    Path(paimon.location, "day=18263").rename(Path(paimon.location, "day=2020-01-02"))
    attach(lake, "PAIMON", paimon.location)
    assert_reads(lake, values)


def test_columns_are_found_by_the_schema_of_each_file(lake, paimon):
    from pypaimon.schema.data_types import AtomicType
    from pypaimon.schema.schema_change import SchemaChange

    old = pyarrow.table({"id": [1], "a": pyarrow.array([1], "int32"), "b": ["b"], "c": ["c"]})
    paimon.create(old.schema, primary_keys=["id"], options={"bucket": "1"})
    paimon.write(old)
    for change in (
        SchemaChange.drop_column("b"),
        SchemaChange.rename_column("c", "b"),
        SchemaChange.add_column("c", AtomicType("STRING")),
        SchemaChange.update_column_type("a", AtomicType("BIGINT")),
    ):
        paimon.catalog.alter_table("db.t", [change], False)
    attach(lake, "PAIMON", paimon.location)
    assert rows(lake, "FROM t") == [(1, 1, "c", None)]
    assert_reads(lake, old, "FROM t VERSION AS OF 1")


def test_a_sequence_field_outranks_the_order_of_writes(lake, paimon):
    def change(*values):
        return pyarrow.Table.from_pylist([dict(zip(("p", "id", "at", "kind"), row, strict=True)) for row in values])

    start = change(("a", "x", 5, "+I"), ("a", "y", 5, "+I"), ("b", "x", 5, "+I"), ("b", "y", None, "+I"))
    options = {"bucket": "1", "sequence.field": "at", "rowkind.field": "kind"}
    paimon.create(start.schema, partition_keys=["p"], primary_keys=["p", "id"], options=options)
    paimon.write(start)
    attach(lake, "PAIMON", paimon.location)
    lake.execute("CREATE MATERIALIZED VIEW v REFRESH POLICY INCREMENTAL STRICT AS FROM t")
    paimon.write(change(("a", "x", 4, "+U"), ("a", "y", 9, "-D"), ("b", "x", 5, "+U"), ("b", "y", 0, "+U")))
    paimon.write(change(("a", "y", 7, "+I")))
    want = [("a", "x", 5, "+I"), ("b", "x", 5, "+U"), ("b", "y", 0, "+U")]
    assert_same(rows(lake, "REFRESH MATERIALIZED VIEW v; FROM v"), want)
    assert_reads(lake, paimon.read())


def test_history_and_update_images(lake, paimon):
    paimon.create(batch(0, 1).schema, primary_keys=["id"], options={"bucket": "1"})
    paimon.write(batch(0, 20000))
    attach(lake, "PAIMON", paimon.location)
    lake.execute("CREATE MATERIALIZED VIEW v AS SELECT sum(amount) FROM t")
    paimon.write(batch(1, 2, salt=1))
    assert refresh(lake, "v")["rows_read"] < 10
    assert [(row["version"], row["operation"]) for row in records(lake, "DESCRIBE HISTORY t")] == [
        (2, "APPEND"),
        (1, "APPEND"),
    ]
    changes = rows(lake, "SELECT amount, _change_type FROM table_changes('t', 2)")
    assert_same(changes, [(37, "update_preimage"), (38, "update_postimage")])


@pytest.mark.parametrize(
    "option",
    [
        ("merge-engine", "partial-update"),
        ("file.format", "orc"),
        ("data-evolution.enabled", "true"),
        ("type", "object-table"),
    ],
)
def test_what_we_lack_is_refused_by_name(lake, paimon, option):
    paimon.create(batch(0, 1).schema, primary_keys=["id"], options={"bucket": "1"})
    path = Path(paimon.location, "schema", "schema-0")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"options": dict([option])}))
    with pytest.raises(upwell.Error, match="'{}' = '{}'".format(*option)):
        attach(lake, "PAIMON", paimon.location)


@with_java
@pytest.mark.parametrize(
    "options",
    [
        {"bucket": "2", "write-only": "false"},
        {"bucket": "1", "sequence.field": "amount"},
        {"bucket": "1", "ignore-delete": "true"},
        {"bucket": "2", "deletion-vectors.enabled": "true"},
        {"bucket": "1", "deletion-vectors.enabled": "true", "index-file-in-data-file-dir": "true"},
    ],
    ids=lambda options: list(options)[-1],
)
def test_a_primary_key_table_through_compactions(java, paimon, tmp_path, options):
    def run(*command):
        java.run(paimon.location, *command)

    def steps():
        paimon.create(
            batch(0, 1).schema, primary_keys=["id"], options=options | {"num-sorted-run.compaction-trigger": "3"}
        )
        run("upsert", 0, 12000, 1, 0)
        yield "create"
        for number in range(1, 5):
            run("upsert", 100 * number, 13000, 41 + number, number)
            yield f"upsert {number}"
            run("delete", number, 13000, 29 + number, 500)
            yield f"delete {number}"
        run("compact", 1)
        yield "full compaction", NO_ROWS
        run("delete", 0, 13000, 7, 999)
        run("compact", 1)
        run("upsert", 0, 13000, 14, 999)
        yield "changes around a compaction"

    follow(tmp_path, paimon.source, steps(), paimon.read)


@with_java
@pytest.mark.parametrize("wide", ["false", "true"])
def test_an_append_table_with_deletion_vectors(java, paimon, lake, wide):
    paimon.create(batch(0, 1).schema, options={"deletion-vectors.enabled": "true", "deletion-vectors.bitmap64": wide})
    java.run(paimon.location, "upsert", 0, 9000, 1, 0)
    attach(lake, "PAIMON", paimon.location)
    lake.execute("CREATE MATERIALIZED VIEW v REFRESH POLICY INCREMENTAL STRICT AS SELECT id FROM t")
    live = set(range(9000))
    for first, step in ((3, 100), (0, 7)):
        java.run(paimon.location, "mask", first, step, 0)
        live -= set(range(first, 9000, step))
        assert_same(rows(lake, "REFRESH MATERIALIZED VIEW v; FROM v"), [(n,) for n in live])


def test_a_table_that_has_moved_from_orc_to_parquet(lake, paimon):
    from pypaimon.schema.schema_change import SchemaChange

    paimon.create(batch(0, 1).schema, options={"file.format": "orc"})
    paimon.write(batch(0, 3))
    paimon.catalog.alter_table("db.t", [SchemaChange.set_option("file.format", "parquet")], False)
    with pytest.raises(upwell.Error, match="file format orc"):
        attach(lake, "PAIMON", paimon.location)
    paimon.write(batch(3, 5), overwrite=True)
    attach(lake, "PAIMON", paimon.location)
    assert_reads(lake, batch(3, 5))


def test_a_narrowed_column_is_refused_until_it_is_rewritten(lake, paimon):
    from pypaimon.schema.data_types import AtomicType
    from pypaimon.schema.schema_change import SchemaChange

    moment = datetime.datetime(2020, 1, 1, 1, 1, 1, 123456)
    content = pyarrow.table({"id": [1], "seen": [moment]})
    paimon.create(content.schema)
    paimon.write(content)
    paimon.catalog.alter_table("db.t", [SchemaChange.update_column_type("seen", AtomicType("TIMESTAMP(3)"))], False)
    attach(lake, "PAIMON", paimon.location)
    assert rows(lake, "SELECT id FROM t") == [(1,)]
    with pytest.raises(upwell.Error, match=r"TIMESTAMP\(3\) for files that hold TIMESTAMP\(6\)"):
        lake.execute("FROM t")
    paimon.write(paimon.read(), overwrite=True)
    assert rows(lake, "SELECT seen FROM t") == [(moment.replace(microsecond=123000),)]


def test_a_blank_partition_and_a_secret_option(lake, paimon):
    content = pyarrow.table({"id": [1], "p": ["\u3000"]})
    paimon.create(content.schema, partition_keys=["p"], options={"s3.secret-key": "hunter2"})
    paimon.write(content)
    attach(lake, "PAIMON", paimon.location)
    assert_reads(lake, content)
    assert ("s3.secret-key", "(hidden)") in rows(lake, "SHOW TBLPROPERTIES t")
    assert "hunter2" not in str(rows(lake, "DESCRIBE DETAIL t"))
