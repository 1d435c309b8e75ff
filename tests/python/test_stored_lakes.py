"""A lake that an earlier release wrote opens whole. Each format version has one in ../lakes, never to be changed."""

import tarfile
from pathlib import Path

import pyarrow.fs
import pytest

from support.following import rows
from support.sessions import connect, records

LAKES = sorted((Path(__file__).parent.parent / "lakes").glob("format-*.tar.gz"))


@pytest.fixture(params=LAKES, ids=lambda path: path.name)
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    with connect(tmp_path / "lake") as connection:
        yield connection


def test_there_is_a_lake_of_the_present_format(lake, tmp_path):
    lake.execute("CREATE TABLE own AS SELECT 1 AS n")
    lake.execute("CREATE MATERIALIZED VIEW v TRIGGER ON UPDATE AS FROM own")
    assert f'"formatVersion":{len(LAKES)}' in max((tmp_path / "lake").glob("_catalog/*.json")).read_text()


@pytest.mark.parametrize("stored", LAKES[1:], indirect=True, ids=lambda path: path.name)
def test_its_view_of_an_external_table_goes_on(s3_server, bucket, stored, tmp_path):
    s3_server.files.create_dir("stored-lake")
    pyarrow.fs.copy_files(str(tmp_path / "source"), "stored-lake/source", destination_filesystem=s3_server.files)
    assert rows(stored, "FROM outside_total") == [(10,)]
    outcome = records(stored, "REFRESH MATERIALIZED VIEW outside_total")[0]
    assert outcome["refresh_mode"] == "INCREMENTAL" or outcome["reason_code"] == "PLAN_CHANGED"
    assert rows(stored, "FROM outside_total") == [(15,)]


@pytest.mark.parametrize("stored", LAKES[2:], indirect=True, ids=lambda path: path.name)
def test_its_schedules_and_partitions_go_on(stored):
    assert rows(stored, "SELECT schedule, vcluster, is_suspended, state FROM materialized_views('daily')") == [
        ("SCHEDULE CRON '0 30 2 * * ?' AT TIME ZONE 'Europe/Paris'", "small", True, "STALE")
    ]
    assert ("small", "GENERAL", 1, 256 << 20, 2) in rows(stored, "SHOW VCLUSTERS")
    assert rows(stored, "FROM daily ORDER BY day") == [(1, 11), (2, 2)]
    assert rows(stored, "REFRESH DYNAMIC TABLE daily; FROM daily ORDER BY day") == [(1, 11), (2, 22)]
    assert rows(stored, "FROM stock") == [(3, "a")]
    assert rows(stored, "REFRESH MATERIALIZED VIEW stock PARTITION (pt = 'a'); FROM stock") == [(33, "a")]


def test_its_rows_and_their_past_are_there(stored):
    assert rows(stored, "SELECT count(*), sum(id), sum(price), count(note) FROM sale") == [(2999, 4498493, 4498.5, 0)]
    assert rows(stored, "SELECT count(amount) FROM sale VERSION AS OF 1") == [(3000,)]
    assert rows(stored, "SELECT _change_type, id FROM table_changes('sale', 2, 2)") == [("delete", 7)]
    assert rows(stored, 'SELECT count(*), twice(max(n)) FROM "odd/name".plain') == [(2, 6)]
    assert rows(stored, "UNDROP TABLE gone; FROM gone") == [("back",)]
    assert len(rows(stored, "FROM refresh_history('total')")) == 2


def test_its_definitions_still_act(stored):
    stored.execute("INSERT INTO sale (id, day) VALUES (1, '2026-01-01')")
    assert rows(stored, "SELECT price FROM sale WHERE id = 1") == [(9.5,)]
    found = records(stored, "DESCRIBE DETAIL sale")[0]
    assert (found["partitionColumns"], found["clusteringColumns"]) == (["day"], ["id"])
    assert (found["description"], found["properties"]["upwell.lifecycleDays"]) == ("Sales", "36500")


def test_its_view_goes_on(stored):
    stored.execute("VACUUM RETAIN 0 HOURS; DELETE FROM sale WHERE id > 9")
    outcome = records(stored, "REFRESH MATERIALIZED VIEW total")[0]
    assert outcome["refresh_mode"] == "INCREMENTAL" or outcome["reason_code"] == "PLAN_CHANGED"
    assert rows(stored, "SELECT n, top FROM total") == [(9, 9)]
