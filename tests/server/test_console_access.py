"""Who the console lets in, and what it refuses."""

import json
import select
import ssl
import subprocess

import pytest

from support.console import ENDLESS, SALE, SHOP, Client, answer_on, basic, serving
from support.server import PASSWORD, READER_PASSWORD, wait_until

pytestmark = pytest.mark.xdist_group("console_access")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("access"), SHOP) as started:
        yield started


@pytest.mark.parametrize("call", ["GET /api/views", "GET /api/view", "GET /api/plan", "POST /api/sql", "GET /metrics"])
def test_the_lake_needs_a_login(server, call):
    stranger = Client(server)
    assert stranger.request(*call.split(), "{}").error(401) == "sign in first"
    forged = {"Cookie": f"upwell_{stranger.port}={'0' * 64}"}
    assert stranger.request(*call.split(), "{}", forged).error(401) == "sign in first"


@pytest.mark.parametrize(("user", "password"), [("upwell", READER_PASSWORD), ("upwell", ""), ("nobody", PASSWORD)])
def test_a_wrong_login_gets_no_cookie(server, user, password):
    answer = Client(server).post("/api/login", user=user, password=password)
    assert answer.error(401) == "the user or the password is wrong"
    assert "Set-Cookie" not in answer.headers


def test_signing_out_ends_only_that_login(server):
    leaving, staying = Client(server, "upwell"), Client(server, "upwell")
    assert {"HttpOnly", "SameSite=Strict"} <= set(leaving.cookie.split("; "))
    assert "Max-Age=0" in leaving.post("/api/logout").headers["Set-Cookie"]
    assert leaving.get("/api/views").status == 401
    assert staying.get("/api/views").status == 200


def test_too_many_logins_end_that_users_oldest(server):
    writer = Client(server, "upwell")
    readers = [Client(server, "reader") for _ in range(257)]
    assert [client.get("/api/views").status for client in (writer, *readers[:2])] == [200, 401, 200]


def test_guessing_is_stopped_even_for_the_right_password(tmp_path):
    with serving(tmp_path, SHOP) as server:
        signed_in, guesser = Client(server, "upwell"), Client(server)
        statuses = [guesser.post("/api/login", user="upwell", password=str(guess)).status for guess in range(21)]
        assert statuses == [401] * 20 + [429]
        assert "wait a minute" in guesser.post("/api/login", user="upwell", password=PASSWORD).error(429)
        assert guesser.get("/metrics", basic("upwell", PASSWORD)).status == 429
        assert signed_in.get("/api/views").status == 200
        assert "too many wrong passwords from 127.0.0.1" in server.log()


def test_a_password_in_a_header_opens_only_the_metrics(server):
    client = Client(server)
    assert client.get("/metrics").headers["WWW-Authenticate"].startswith("Basic ")
    assert client.get("/metrics", basic("reader", READER_PASSWORD)).status == 200
    assert client.get("/metrics", basic("reader", PASSWORD)).status == 401
    assert client.get("/api/views", basic("reader", READER_PASSWORD)).status == 401
    for malformed in ("Basic ", "Basic !!!!", "Basic a", "Basic cmVhZGVy", "Bearer x"):
        assert client.get("/metrics", {"Authorization": malformed}).status == 401


def test_a_reader_sees_everything_and_changes_nothing(server):
    reader = Client(server, "reader")
    before = reader.views()
    assert reader.get("/api/views").value["may_write"] is False
    assert "sale" in reader.get("/api/plan", name="by_item").value["plan"]
    assert reader.sql("FROM overall")["rows"] == [["9"]]
    for action in ("refresh", "refresh_full", "suspend", "resume"):
        assert "can only read" in reader.post("/api/action", name="by_item", action=action).error(403)
    for statement in (SALE, "DROP MATERIALIZED VIEW overall", "CREATE TABLE more (n INT)"):
        assert "can only read" in reader.post("/api/sql", sql=statement).error(403)
    assert reader.views() == before


def test_the_sql_box_cannot_reach_the_servers_files(server, tmp_path):
    (tmp_path / "private.csv").write_text("a\n1\n")
    writer = Client(server, "upwell")
    for statement in (f"FROM read_csv('{tmp_path}/private.csv')", f"COPY sale TO '{tmp_path}/copy.csv'"):
        assert "Permission Error" in writer.post("/api/sql", sql=statement).error(403)
    assert not (tmp_path / "copy.csv").exists()


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_are_refused(server, headers):
    writer = Client(server, "upwell")
    assert "other sites" in writer.post("/api/sql", headers, sql=SALE).error(403)
    assert "other sites" in writer.post("/api/login", headers, user="upwell", password=PASSWORD).error(403)
    assert "other sites" in writer.get("/api/views", headers).error(403)
    assert writer.sql("SELECT count(*) FROM sale")["rows"] == [["3"]]


def test_its_own_origin_is_accepted_also_through_a_proxy(server):
    writer = Client(server, "upwell")
    for headers in ({"Origin": server.url}, {"Origin": "https://proxy.test", "Sec-Fetch-Site": "same-origin"}):
        assert writer.post("/api/sql", headers, sql="SELECT 1").value["rows"] == [["1"]]


@pytest.mark.parametrize("content_type", ["text/plain", "application/x-www-form-urlencoded"])
def test_what_a_form_can_send_is_refused(server, content_type):
    answer = Client(server, "upwell").post("/api/sql", {"Content-Type": content_type}, sql=SALE)
    assert "application/json" in answer.error(415)


def test_a_name_that_could_be_rebound_is_refused(server):
    writer = Client(server, "upwell")
    for host in ("other.test:8433", "localhost.other.test", "127.0.0.1.other.test:80", "[other.test]", ""):
        for path in ("/", "/api/views", "/metrics"):
            assert "localhost" in writer.get(path, {"Host": host}).error(403)
    for host in ("localhost", "LocalHost:9000", "127.0.0.1:9000", "[::1]:9000"):
        assert writer.get("/api/views", {"Host": host}).status == 200


def test_the_page_may_load_and_be_framed_by_nothing_else(server):
    headers = Client(server).get("/").headers
    assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(headers["Content-Security-Policy"].split("; "))
    assert headers["X-Content-Type-Options"] == "nosniff"


@pytest.mark.parametrize(
    "path", ["/nothing.js", "/../CMakeLists.txt", "/%ff", "/api/nothing", "/" + "a" * 8000], ids=len
)
def test_an_unknown_path_is_not_found(server, path):
    assert "there is no GET" in Client(server, "reader").get(path).error(404)


@pytest.mark.parametrize("body", ["", "{", "[]", "{}", '{"sql": 1}', b'{"sql": "\xff"}', "[" * 100_000], ids=len)
def test_a_bad_body_gets_a_clear_error(server, body):
    assert 'the string "sql"' in Client(server, "reader").request("POST", "/api/sql", body).error(400)


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_is_bounded(server, chunked):
    def status_of(size):
        body = json.dumps({"sql": "SELECT 1"}).ljust(size).encode()
        headers = {}
        if chunked:  # in one write, since the server may hang up before a second
            body, headers = b"%x\r\n%b\r\n0\r\n\r\n" % (size, body), {"Transfer-Encoding": "chunked"}
        return Client(server, "reader").request("POST", "/api/sql", body, headers).status

    assert [status_of(2**20), status_of(2**20 + 1)] == [200, 413]


def test_statements_are_bounded_and_end_with_their_connections(server):
    reader = Client(server, "reader")
    connections = [reader.send("POST", "/api/sql", json.dumps({"sql": ENDLESS})) for _ in range(25)]
    try:
        [answered], _, _ = select.select([each.sock for each in connections], [], [], 60)
        assert "busy" in answer_on(next(each for each in connections if each.sock is answered)).error(503)
        assert reader.get("/healthz").status == 200
        assert reader.get("/api/views").status == 200
    finally:
        for connection in connections:
            connection.close()
    wait_until(lambda: reader.post("/api/sql", sql="SELECT 1").status == 200)


def test_stopping_the_server_cancels_statements(tmp_path):
    with serving(tmp_path, SHOP) as server:
        writer = Client(server, "upwell")
        connection = writer.send("POST", "/api/sql", json.dumps({"sql": f"{SALE}; {ENDLESS}"}))
        wait_until(lambda: writer.views()["by_item"]["state"] == "STALE")
    assert answer_on(connection).error(503) == "the server is stopping"


def test_off_loopback_it_speaks_only_https(tmp_path):
    # It is loopback to the system, but not in a spelling that the server trusts.
    with serving(tmp_path, SHOP, "--host", "0x7f.0.0.1") as server:
        assert server.url.startswith("https://")
        [certificate] = (tmp_path / "server").rglob("tls.pem")
        writer = Client(server, "upwell", ssl.create_default_context(cafile=certificate))
        assert writer.cookie.endswith("; Secure")
        assert writer.get("/api/views", {"Host": "upwell.test"}).status == 200
        with pytest.raises(ConnectionError):
            Client(server).get("/healthz")


def test_a_given_certificate_is_used(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ed25519 -noenc -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    with serving(tmp_path, SHOP, "--tls-cert", certificate, "--tls-key", key) as server:
        assert Client(server, tls=ssl.create_default_context(cafile=certificate)).get("/healthz").text == "ok\n"


def test_a_port_in_use_is_reported(server, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    port = Client(server).port
    command = ["upwell", "serve", tmp_path / "lake", "--pg-port", "0", "--http-port", str(port)]
    second = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert second.returncode == 1
    assert f"cannot listen on port {port} of 127.0.0.1: Address already in use" in second.stderr
