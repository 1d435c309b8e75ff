"""Views follow each format through the same walk of changes, in a folder and in S3."""

import pytest

import upwell
from support.following import follow
from support.walks import DeltaWalk, IcebergWalk, PaimonWalk, Place

WALKS = {
    "delta": lambda place, scratch: DeltaWalk(place),
    "iceberg v1": lambda place, scratch: IcebergWalk(place, scratch, version=1),
    "iceberg v2": IcebergWalk,
    "paimon append": lambda place, scratch: PaimonWalk(place, keyed=False),
    "paimon primary key": lambda place, scratch: PaimonWalk(place, keyed=True),
}


@pytest.mark.parametrize("kind", WALKS)
def test_in_a_folder(tmp_path, kind):
    walk = WALKS[kind](Place(tmp_path / "source"), tmp_path)
    follow(tmp_path, walk.source, walk.steps(), walk.read)


@pytest.mark.parametrize("kind", WALKS)
def test_a_stream_takes_appends_and_stops_at_a_change(tmp_path, lake, kind):
    walk = WALKS[kind](Place(tmp_path / "source"), tmp_path)
    steps = walk.steps()
    next(steps)
    lake.execute(f"CREATE EXTERNAL TABLE t {walk.source}; CREATE STREAMING TABLE taken AS SELECT id FROM stream(t)")
    agreed = []
    with pytest.raises(upwell.Error, match=r"updated or deleted rows|has been replaced"):
        for _ in steps:
            lake.execute("REFRESH STREAMING TABLE taken")
            agreed = sorted(walk.read()["id"].to_pylist())
            assert lake.execute("SELECT list(id ORDER BY id) FROM taken").fetchall() == [(agreed,)]
    assert agreed and lake.execute("SELECT count(*) FROM taken").fetchall() == [(len(agreed),)]


def test_without_a_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("UPWELL_CACHE_SIZE", "0")
    walk = PaimonWalk(Place(tmp_path / "source"), keyed=True)
    follow(tmp_path, walk.source, walk.steps(), walk.read)


@pytest.mark.parametrize("kind", ["delta", "iceberg v2", "paimon primary key"])
def test_in_s3_with_the_lake_there_too(tmp_path, s3_server, bucket, kind):
    walk = WALKS[kind](Place(f"{bucket}/source", s3_server), tmp_path)
    follow(bucket, walk.source, walk.steps(), walk.read)
