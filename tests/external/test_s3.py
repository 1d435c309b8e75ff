"""A lake in S3."""

import itertools
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import deltalake
import pytest

import upwell
from support.following import assert_reads, attach, batch, refresh, rows
from support.s3 import KEY_ID, SECRET, Proxy
from support.sessions import connect, detail
from support.walks import DeltaWalk, IcebergWalk, PaimonWalk, Place

WITH_VIEW = """CREATE TABLE t AS SELECT range AS n, range % 10 AS g FROM range(20000);
CREATE MATERIALIZED VIEW v AS SELECT g, count(*) AS c FROM t GROUP BY g"""


@pytest.fixture
def proxy(s3_server, bucket, monkeypatch):
    with closing(Proxy(s3_server)) as running:
        monkeypatch.setenv("AWS_ENDPOINT_URL", running.url)
        yield running


def test_a_lake_from_start_to_clean_up(s3_server, bucket):
    with connect(f"{bucket}/my lake/") as lake:
        lake.execute(WITH_VIEW)
        lake.execute(
            "CREATE TABLE p PARTITIONED BY (k) AS SELECT 1 AS n, 'a/b %41+é' AS k; CREATE TABLE gone AS FROM p"
        )
        lake.execute("DELETE FROM t WHERE n % 100 = 0; OPTIMIZE t FULL; REFRESH MATERIALIZED VIEW v; DROP TABLE gone")
        before = len(s3_server.objects(bucket))
        lake.execute("VACUUM RETAIN 0 HOURS")
        assert len(s3_server.objects(bucket)) < before
        assert not any("gone-" in key or key.endswith((".lease", ".tmp")) for key in s3_server.objects(bucket))
        assert len(rows(lake, "FROM refresh_history('v')")) == 2
        location = detail(lake, "v")["location"]
    with connect(f"{bucket}/my lake") as lake:
        assert rows(lake, "SELECT count(*), sum(n) FROM t") == [(19800, 198000000)]
        assert rows(lake, "FROM p") == [(1, "a/b %41+é")]
        other = deltalake.DeltaTable(location, storage_options={"AWS_ALLOW_HTTP": "true"})
        assert_reads(lake, other.to_pyarrow_table(), "FROM v")


def test_a_large_file_goes_in_parts(proxy, bucket):
    query = "SELECT range AS n, md5(range::STRING) AS text FROM range(600000)"
    with connect(bucket) as lake:
        lake.execute(f"SET threads = 1; CREATE TABLE t AS {query}")
    assert any("partNumber=2" in path for _, path in proxy.requests)
    with connect(bucket) as lake:
        assert rows(lake, f"(FROM t EXCEPT ALL {query}) UNION ALL ({query} EXCEPT ALL FROM t)") == []


def test_writers_that_race_lose_nothing(bucket):
    with connect(bucket) as lake:
        lake.execute("CREATE TABLE t AS SELECT 0 AS n")
        command = ["upwell", "sql", bucket, "-c", "UPDATE t SET n = n + 1;" * 8]
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda _: subprocess.run(command, check=True, capture_output=True), range(3)))
        assert rows(lake, "FROM t") == [(24,)]


def test_a_long_listing_is_paged(s3_server, proxy, bucket, lake):
    walk = DeltaWalk(Place(bucket, s3_server))
    walk.write(batch(0, 5))
    log = f"{walk.location.removeprefix('s3://')}/_delta_log"

    def put(name):
        with s3_server.files.open_output_stream(f"{log}/{name}") as file:
            file.write(b"-")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, (f".{n}.crc" for n in range(1010))))
    walk.table().create_checkpoint()
    s3_server.files.delete_file(f"{log}/{0:020}.json")
    attach(lake, "DELTA", walk.location)
    assert_reads(lake, batch(0, 5))
    assert any("continuation-token" in path for _, path in proxy.requests)


@pytest.mark.parametrize("fault", ["busy", "answer lost"])
def test_failed_requests_are_retried_and_commit_once(proxy, bucket, fault):
    count = itertools.count()
    failed = set()

    def meddle(method, path, forward):
        is_commit = method == "PUT" and path.endswith(".json")
        if path in failed or not (is_commit or next(count) % 5 == 0):
            return forward()
        failed.add(path)
        return (503, {}, b"<Error><Code>SlowDown</Code></Error>") if fault == "busy" else forward() and None

    proxy.meddle = meddle
    with connect(bucket) as lake:
        lake.execute(f"{WITH_VIEW}; INSERT INTO t VALUES (0, 0); REFRESH MATERIALIZED VIEW v")
        assert rows(lake, "SELECT sum(c) FROM v") == rows(lake, "SELECT count(*) FROM t") == [(20001,)]


def test_a_store_that_ignores_conditional_puts_is_only_read(s3_server, proxy, bucket):
    with connect(bucket) as lake:
        lake.execute("CREATE TABLE t AS SELECT 1 AS n")
    before = s3_server.objects(bucket)

    def accept_any_put(method, path, forward):
        answer = forward()
        return (200, {}, b"") if answer[0] == 412 else answer

    proxy.meddle = accept_any_put
    with connect(bucket) as lake:
        with pytest.raises(upwell.Error, match="ignores conditional puts"):
            lake.execute("INSERT INTO t VALUES (2)")
        assert rows(lake, "FROM t") == [(1,)]
    assert s3_server.objects(bucket) == before


def test_credentials_come_from_a_profile_and_stay_out_of_everything(s3_server, proxy, bucket, tmp_path, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_PROFILE", "work")
    (tmp_path / "aws-credentials").write_text(
        f"[work]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\n"
    )
    with connect(bucket) as lake:
        lake.execute(f"{WITH_VIEW}; INSERT INTO t VALUES (0, 0)")
        echo = f"<Error><Code>AccessDenied</Code><Message>{KEY_ID} {SECRET}</Message></Error>".encode()
        proxy.meddle = lambda method, path, forward: (403, {}, echo) if path.endswith(".parquet") else forward()
        with pytest.raises(upwell.Error, match="403 AccessDenied") as raised:
            refresh(lake, "v")
        assert "403" in str(rows(lake, "FROM refresh_history('v')"))
    for content in [str(raised.value).encode(), *s3_server.objects(bucket).values()]:
        assert KEY_ID.encode() not in content and SECRET.encode() not in content


@pytest.mark.parametrize(
    ("setting", "suffix", "message"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "", "403.*AWS_SECRET_ACCESS_KEY"),
        ({}, "-none", "NoSuchBucket"),
        ({"AWS_ENDPOINT_URL": "http://127.0.0.1:1", "AWS_MAX_ATTEMPTS": "2"}, "", "cannot list.*connect"),
    ],
)
def test_errors_name_their_cause(bucket, monkeypatch, setting, suffix, message):
    for name, value in setting.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(upwell.Error, match=message):
        connect(bucket + suffix)


def test_a_table_in_s3_cannot_name_a_local_file(s3_server, bucket, lake, tmp_path):
    deltalake.write_deltalake(tmp_path / "private", batch(0, 5))
    lines = [json.loads(line) for line in next(tmp_path.glob("private/_delta_log/*.json")).read_text().splitlines()]
    for add in (line["add"] for line in lines if "add" in line):
        add["path"] = (tmp_path / "private" / add["path"]).as_uri()
    with s3_server.files.open_output_stream(f"{bucket.removeprefix('s3://')}/t/_delta_log/{0:020}.json") as file:
        file.write("\n".join(map(json.dumps, lines)).encode())
    with pytest.raises(upwell.Error, match="names the local file"):
        attach(lake, "DELTA", f"{bucket}/t"), lake.execute("FROM t")


def requests_of_refreshes(proxy, lake, change):
    """In each of some rounds, which make the table's history and its files grow."""
    counts = []
    for number in range(12):
        change(number)
        proxy.requests.clear()
        assert refresh(lake, "v")["refresh_mode"] == "INCREMENTAL"
        counts.append(len(proxy.requests))
    return counts[1:]


def test_a_small_refresh_makes_few_requests(proxy, bucket):
    with connect(bucket) as lake:
        lake.execute(WITH_VIEW)
        counts = requests_of_refreshes(proxy, lake, lambda n: lake.execute(f"UPDATE t SET g = g + 1 WHERE n = {n}"))
        assert max(counts) <= 25
        proxy.requests.clear()
        refresh(lake, "v")
        assert len(proxy.requests) <= 10


@pytest.mark.parametrize("kind", ["delta", "iceberg", "paimon"])
def test_following_a_table_makes_few_requests(s3_server, proxy, bucket, lake, tmp_path, kind):
    place = Place(bucket, s3_server)
    if kind == "delta":
        walk = DeltaWalk(place)
        walk.write(batch(0, 100))
        append = lambda rows: walk.write(rows, mode="append")  # noqa: E731
    elif kind == "iceberg":
        walk = IcebergWalk(place, tmp_path)
        append = walk.create(batch(0, 100)).append
    else:
        walk = PaimonWalk(place, keyed=False)
        walk.create(batch(0, 1).schema)
        append = walk.write
        append(batch(0, 100))
    lake.execute(f"CREATE EXTERNAL TABLE t {walk.source}; CREATE MATERIALIZED VIEW v AS SELECT sum(amount) FROM t")
    counts = requests_of_refreshes(proxy, lake, lambda n: append(batch(n, n + 1)))
    assert min(counts) == max(counts) <= 10
    assert {method for method, _ in proxy.requests} <= {"GET", "HEAD"}


def test_a_commit_whose_answers_are_all_lost_says_that_it_may_be_made(proxy, bucket, monkeypatch):
    def lose_answer(method, path, forward):
        answer = forward()
        return (500, {}, b"") if method == "PUT" and path.endswith(".json") else answer

    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    with connect(f"{bucket}/lake") as lake:
        lake.execute("CREATE TABLE t AS SELECT 1 AS n")
        proxy.meddle = lose_answer
        with pytest.raises(upwell.Error, match="may have been made"):
            lake.execute("INSERT INTO t VALUES (2)")
        assert rows(lake, "FROM t ORDER BY n") == [(1,), (2,)]
