"""Damage to any stored byte is an error that names the file, or does no harm. It never gives other rows."""

import json
import random
from pathlib import Path

import pytest

import upwell
from support.sessions import connect, detail

QUERY = "SELECT count(*), bit_xor(hash(t)) FROM t"
KINDS = {
    "large data file": lambda folder: max(folder.glob("*.parquet"), key=lambda path: path.stat().st_size),
    "small data file": lambda folder: min(folder.glob("*.parquet"), key=lambda path: path.stat().st_size),
    "deletion vector": lambda folder: max(folder.glob("*.bin"), key=lambda path: path.stat().st_mtime_ns),
    "log entry": lambda folder: max(folder.glob("_delta_log/0*.json")),
    "checkpoint": lambda folder: max(folder.glob("_delta_log/*.checkpoint.parquet")),
    "catalog entry": lambda folder: max(folder.parent.parent.glob("_catalog/*.json")),
}


def damaged_copies(content, chance):
    lines = content.splitlines(keepends=True)
    yield from (b"", content[: len(content) // 2], b"".join(lines[:-1]))
    for _ in range(12):
        at = chance.randrange(len(content))
        yield content[:at] + bytes([content[at] ^ 1 << chance.randrange(8)]) + content[at + 1 :]
    at = len(content) // 3
    yield content[:at] + bytes(at) + content[2 * at :]


@pytest.mark.parametrize("kind", KINDS)
def test_damage_is_named_and_never_believed(lake, tmp_path, kind):
    lake.execute("CREATE TABLE t AS SELECT n, (hash(n) >> 1)::BIGINT AS noise FROM range(50000) r(n)")
    lake.execute("DELETE FROM t WHERE n % 100 = 0")
    lake.execute("ALTER TABLE t SET TBLPROPERTIES ('padding' = '" + "x" * 140_000 + "')")
    lake.execute("INSERT INTO t VALUES (-1, 123456789)")
    want = lake.execute(QUERY).fetchall()
    path = KINDS[kind](Path(detail(lake, "t")["location"]))
    noticed = 0
    for content in damaged_copies(path.read_bytes(), random.Random(1)):
        path.write_bytes(content)
        try:
            with connect(tmp_path / "lake") as fresh:
                outcome = fresh.execute(QUERY).fetchall()
        except upwell.Error as error:
            outcome = str(error)
        noticed += outcome != want
        assert outcome == want or path.name in outcome
    assert noticed >= 10


@pytest.mark.parametrize("number", [1e308, -1, 1.5])
def test_a_number_out_of_range_is_damage(lake, tmp_path, number):
    lake.execute("CREATE TABLE t AS SELECT 1 AS n")
    entry = Path(detail(lake, "t")["location"]) / "_delta_log" / f"{1:020}.json"
    entry.write_text(json.dumps({"remove": {"path": "gone.parquet", "dataChange": True, "size": number}}))
    with pytest.raises(upwell.Error, match=entry.name):
        lake.execute("FROM t")


def test_a_missing_file_is_named(lake, tmp_path):
    lake.execute("CREATE TABLE t AS SELECT 1 AS n")
    (path,) = Path(detail(lake, "t")["location"]).glob("*.parquet")
    path.unlink()
    with connect(tmp_path / "lake") as fresh, pytest.raises(upwell.Error, match=path.name):
        fresh.execute("FROM t")


def test_a_later_format_is_refused_by_name(lake, tmp_path):
    lake.execute("CREATE TABLE t (n INT)")
    (entry,) = Path(detail(lake, "t")["location"]).glob("_delta_log/*.json")
    entry.write_text(entry.read_text().replace('"upwell.formatVersion":"1"', '"upwell.formatVersion":"2"'))
    with connect(tmp_path / "lake") as fresh, pytest.raises(upwell.Error, match=r"format version 2.*a newer Upwell"):
        fresh.execute("FROM t")
    entry = max((tmp_path / "lake").glob("_catalog/*.json"))
    entry.write_text(json.dumps(json.loads(entry.read_text()) | {"formatVersion": 4}))
    with pytest.raises(upwell.Error, match=f"{entry.name}.*format version 4"):
        connect(tmp_path / "lake")
