"""VACUUM removes what nothing needs, and nothing else. tests/unit/retention_test.cpp has what takes days."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import upwell
from support.sessions import connect, detail, read_with_deltalake, records

NO_RETENTION = "TBLPROPERTIES ('acid.data.retain.hours' = '0')"


def data_files(lake, table="t"):
    folder = Path(detail(lake, table)["location"])
    return {str(path) for pattern in ("*.parquet", "*.bin") for path in folder.rglob(pattern)} - {
        str(path) for path in folder.glob("_delta_log/*")
    }


def vacuum(lake, rest):
    return {row["path"] for row in records(lake, f"VACUUM {rest}")}


def back_date(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2, follow_symlinks=False)


def test_a_dry_run_lists_what_a_real_one_removes(lake):
    lake.execute("CREATE TABLE t PARTITIONED BY (p) AS SELECT n, 'a%/' || n % 2 AS p FROM range(20000) r(n)")
    lake.execute("DELETE FROM t WHERE n = 1; DELETE FROM t WHERE n = 3; DELETE FROM t WHERE p = 'a%/0'")
    assert vacuum(lake, "t") == set()
    before = data_files(lake)
    listed = vacuum(lake, "t RETAIN 0 HOURS DRY RUN")
    assert len(listed) == 2
    assert lake.execute("SELECT count(n) FROM t VERSION AS OF 1").fetchone() == (19999,)
    assert vacuum(lake, "t RETAIN 0 HOURS") == listed == before - data_files(lake)
    assert len(read_with_deltalake(detail(lake, "t")["location"])) == 9998


def test_a_view_holds_what_it_has_not_consumed(lake, tmp_path):
    lake.execute(f"CREATE TABLE t {NO_RETENTION} AS SELECT 1 AS n")
    lake.execute(
        f"CREATE MATERIALIZED VIEW v {NO_RETENTION} REFRESH POLICY INCREMENTAL STRICT AS SELECT max(n) m FROM t"
    )
    lake.execute("CREATE MATERIALIZED VIEW recomputed REFRESH POLICY FULL AS FROM t")
    lake.execute("UPDATE t SET n = 2; UPDATE t SET n = 3")
    assert vacuum(lake, "") == set()
    assert lake.execute("SELECT name, held_by, reason, version, files FROM retention_holds()").fetchall() == [
        ("t", "v", "view", 0, 2)
    ]
    with connect(tmp_path / "lake") as other:
        assert records(other, "REFRESH MATERIALIZED VIEW v")[0]["refresh_mode"] == "INCREMENTAL"
    assert len(vacuum(lake, "t")) == 2
    assert lake.execute("FROM retention_holds('t')").fetchall() == []

    # Nothing but a compaction has happened, and the refresh still lets go.
    lake.execute("OPTIMIZE t FULL; REFRESH MATERIALIZED VIEW v")
    assert len(vacuum(lake, "t")) == 1
    assert len(vacuum(lake, "v")) == 2
    with connect(tmp_path / "lake") as other:
        other.execute("INSERT INTO t VALUES (0); DELETE FROM t WHERE n = 3; REFRESH MATERIALIZED VIEW v")
        assert other.execute("FROM v").fetchall() == [(0,)]


def test_an_open_transaction_keeps_what_it_reads_and_writes(lake, tmp_path):
    lake.execute(f"CREATE TABLE t {NO_RETENTION} AS FROM range(300000) r(n)")
    with connect(tmp_path / "lake") as reader, connect(tmp_path / "lake") as writer:
        reader.execute("BEGIN; SELECT count(*) FROM t")
        writer.execute("BEGIN; INSERT INTO t FROM range(300000)")
        lake.execute("TRUNCATE t")
        assert vacuum(lake, "t") == set()
        assert lake.execute("SELECT reason FROM retention_holds()").fetchall() == [("running statement",)]
        assert reader.execute("SELECT count(DISTINCT n) FROM t").fetchone() == (300000,)
        writer.execute("COMMIT")
        reader.execute("COMMIT")
        assert vacuum(lake, "t")
    assert len(read_with_deltalake(detail(lake, "t")["location"])) == 300000


def test_what_a_killed_process_left_goes_once_its_lease_has_expired(lake, tmp_path):
    lake.execute("CREATE TABLE t (n BIGINT)")
    script = "import os, sys, upwell; lake = upwell.connect(sys.argv[1]); lake.execute(sys.argv[2]); os._exit(0)"
    subprocess.run(
        [sys.executable, "-c", script, tmp_path / "lake", "BEGIN; INSERT INTO t FROM range(300000)"], check=True
    )
    left = data_files(lake)
    assert left
    assert vacuum(lake, "t") == set()
    (lease,) = (tmp_path / "lake").rglob("*.lease")
    back_date(lease, days=1)
    assert vacuum(lake, "t") == left
    assert not lease.exists()


def test_only_the_tables_own_files_go(lake, tmp_path):
    lake.execute(f"CREATE TABLE t {NO_RETENTION} AS SELECT 1 AS n")
    folder = Path(detail(lake, "t")["location"])
    outside = tmp_path / "outside"
    kept = [
        outside / "old.parquet",
        folder / "notes.txt",
        folder / "_mine" / "old.parquet",
        folder / "nested" / "old.parquet",
        folder / "nested" / "_delta_log" / "0.json",
        tmp_path / "lake" / "default" / "other-0123456789ab" / "old.parquet",
    ]
    stray, recent = folder / "p=1" / "old.parquet", folder / "being-committed-by-spark.parquet"
    for path in [*kept, stray, recent]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("x")
        back_date(path, days=0 if path == recent else 30)
    for link, target in ((folder / "linked", outside), (folder / "linked.parquet", kept[0])):
        link.symlink_to(target)
        back_date(link, days=30)
    assert vacuum(lake, "") == {str(stray)}
    assert all(path.exists() for path in [*kept, recent, folder / "linked.parquet"])


def test_a_view_that_cannot_be_read_stops_the_clean_up_of_its_source(lake, tmp_path):
    lake.execute(f"CREATE TABLE t {NO_RETENTION} AS SELECT 1 AS n; CREATE MATERIALIZED VIEW v AS FROM t; TRUNCATE t")
    (entry,) = Path(detail(lake, "v")["location"]).glob("_delta_log/*.json")
    entry.write_text("{")
    with connect(tmp_path / "lake") as fresh, pytest.raises(upwell.Error, match=entry.name):
        fresh.execute("VACUUM t")
    assert len(data_files(lake)) == 1


def test_files_stay_bounded_without_a_vacuum(lake):
    lake.execute(f"CREATE TABLE t {NO_RETENTION} AS SELECT 0 AS n")
    for _ in range(200):
        lake.execute("UPDATE t SET n = n + 1")
    assert len(data_files(lake)) <= 64
    assert lake.execute("FROM t").fetchall() == [(200,)]
