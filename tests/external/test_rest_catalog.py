"""Iceberg tables through a REST catalog. The server is ours, and `pyiceberg`'s client reads from it too."""

import json
from contextlib import closing
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

import upwell
from support.following import assert_reads, batch, follow
from support.s3 import LoopbackServer
from support.walks import IcebergWalk, Place


class RestCatalog(LoopbackServer):
    def __init__(self, catalog):
        super().__init__()
        self.catalog = catalog
        self.token = None
        self.refusal = 401
        self.busy_answers = 0
        self.authorizations = set()

    def answer(self, method, path, headers, body):
        status, content = self._answer(urlsplit(path), headers.get("Authorization"), parse_qs(body.decode()))
        return status, {"Content-Type": "application/json"}, json.dumps(content).encode()

    def _answer(self, url, authorization, form):
        def error(code, kind):
            return code, {"error": {"message": f"for {authorization}", "type": kind, "code": code}}

        self.authorizations.add(authorization)
        self.busy_answers -= 1
        if self.busy_answers >= 0:
            return error(503, "SlowDownException")
        if url.path == "/v1/oauth/tokens" and (form["client_id"], form["client_secret"]) == (["me"], ["a&b"]):
            return 200, {"access_token": self.token, "token_type": "bearer"}
        if self.token and authorization != f"Bearer {self.token}":
            return error(self.refusal, "NotAuthorizedException")
        if url.path == "/v1/config":
            return 200, {"defaults": {}, "overrides": {"prefix": "in/" + parse_qs(url.query)["warehouse"][0]}}
        namespace, name = map(unquote, url.path.removeprefix("/v1/in/main/namespaces/").split("/tables/"))
        if not self.catalog.table_exists(identifier := (*namespace.split("\x1f"), name)):
            return error(404, "NoSuchTableException")
        table = self.catalog.load_table(identifier)
        return 200, {
            "metadata-location": table.metadata_location,
            "metadata": json.loads(table.metadata.model_dump_json()),
        }


@pytest.fixture
def iceberg(tmp_path):
    return IcebergWalk(Place(tmp_path / "source"), tmp_path)


@pytest.fixture
def server(iceberg):
    with closing(RestCatalog(iceberg.catalog)) as running:
        yield running


def source(server, name="db.t"):
    return f"USING ICEBERG LOCATION '{server.url}/' OPTIONS ('table' = '{name}', 'warehouse' = 'main')"


def test_the_walk(iceberg, server, tmp_path):
    from pyiceberg.catalog.rest import RestCatalog as Client

    client = Client("test", uri=server.url, warehouse="main")
    follow(tmp_path, source(server), iceberg.steps(), lambda: client.load_table("db.t").scan().to_arrow())


def test_nested_names_a_busy_server_and_a_missing_table(lake, iceberg, server):
    iceberg.catalog.create_namespace("a.b")
    iceberg.catalog.create_table("a.b.c d", batch(0, 1).schema).append(batch(0, 5))
    server.busy_answers = 2
    lake.execute(f"CREATE EXTERNAL TABLE t {source(server, 'a.b.c d')}")
    assert_reads(lake, batch(0, 5))
    with pytest.raises(upwell.Error, match="404 NoSuchTableException"):
        lake.execute(f"CREATE EXTERNAL TABLE u {source(server)}")


def test_a_token_goes_only_to_its_catalog_and_is_kept_nowhere(lake, iceberg, server, tmp_path, monkeypatch):
    iceberg.create(batch(0, 5))
    server.token = "hunter2"
    monkeypatch.setenv("UPWELL_ICEBERG_TOKEN", "hunter2")
    with pytest.raises(upwell.Error, match=r"401.*UPWELL_ICEBERG_URI"):
        lake.execute(f"CREATE EXTERNAL TABLE t {source(server)}")
    assert server.authorizations == {None}
    monkeypatch.setenv("UPWELL_ICEBERG_URI", server.url)
    lake.execute(f"CREATE EXTERNAL TABLE t {source(server)}; CREATE MATERIALIZED VIEW v AS FROM t")
    server.token = "another"
    with pytest.raises(upwell.Error, match="401") as raised:
        lake.execute("REFRESH MATERIALIZED VIEW v")
    assert "hunter2" not in str(raised.value)
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.parametrize("refusal", [401, 419])
def test_a_credential_signs_in_again(lake, iceberg, server, monkeypatch, refusal):
    server.refusal = refusal
    iceberg.create(batch(0, 5))
    monkeypatch.setenv("UPWELL_ICEBERG_URI", server.url)
    monkeypatch.setenv("UPWELL_ICEBERG_CREDENTIAL", "me:a&b")
    server.token = "first"
    lake.execute(f"CREATE EXTERNAL TABLE t {source(server)}")
    server.token = "second"
    assert_reads(lake, batch(0, 5))


def test_an_error_leaves_out_the_secrets_in_a_url(lake, server, monkeypatch):
    monkeypatch.setenv("UPWELL_ICEBERG_URI", server.url)
    monkeypatch.setenv("UPWELL_ICEBERG_CREDENTIAL", "me:a")
    monkeypatch.setenv("UPWELL_ICEBERG_OAUTH_URI", "http://me:hunter2@127.0.0.1:1/token?key=hunter2")
    with pytest.raises(upwell.Error, match=r"cannot reach 'http://127.0.0.1:1/token'"):
        lake.execute(f"CREATE EXTERNAL TABLE t {source(server)}")
