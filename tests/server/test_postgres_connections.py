"""Logging in, TLS, limits, stopping, and many clients at once."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from support.postgres import ENDLESS, HOST, connect, module_server, one, psycopg, serving  # noqa: F401
from support.server import READER_PASSWORD, wait_until
from support.wire import Wire, query


def try_connect(server):
    try:
        return connect(server, sslmode="disable")
    except psycopg.OperationalError as error:
        assert "too many connections" in str(error)
        return None


def test_each_user_has_its_own_password(server):
    with connect(server, "reader", require_auth="scram-sha-256", sslmode="disable") as client:
        assert (one(client, "SELECT session_user"), client.pgconn.ssl_in_use) == ("reader", False)
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        connect(server, "upwell", password=READER_PASSWORD)
    assert f"A wrong name or password came from {HOST}" in server.log()


def test_a_newer_protocol_is_negotiated_down(server):
    with connect(server, max_protocol_version="3.2") as client:
        assert (client.pgconn.full_protocol_version, one(client, "SELECT 1")) == (30000, 1)


def test_tls_is_needed_where_the_host_is_not_known_to_be_loopback(tmp_path):
    # It is 127.0.0.1, in a spelling that the server does not trust.
    with serving(tmp_path, "--host", "0x7f000001") as server:
        with pytest.raises(psycopg.OperationalError, match="needs TLS"):
            connect(server, sslmode="disable")
        (certificate,) = tmp_path.rglob("tls.pem")
        with connect(server, sslmode="verify-full", sslrootcert=certificate, channel_binding="require") as client:
            large = "x" * 3_000_000
            assert one(client, "SELECT %s", [large]) == large


def test_a_given_certificate_is_served(tmp_path):
    for name in ("maker", "user"):
        (tmp_path / name).mkdir()
    with serving(tmp_path / "maker"):
        (certificate,) = tmp_path.rglob("tls.pem")
    with (
        serving(tmp_path / "user", "--tls-cert", certificate, "--tls-key", certificate) as server,
        connect(server, sslmode="verify-full", sslrootcert=certificate) as client,
    ):
        assert one(client, "SELECT 1") == 1


def test_a_result_that_exceeds_memory_spills(server):
    with connect(server) as client:
        client.execute("CREATE VCLUSTER narrow THREADS 1 MEMORY '64MiB'")
        client.execute("USE VCLUSTER narrow")
        with client.transaction(), client.cursor("large") as cursor:
            cursor.execute("SELECT repeat('x', 1000) || range FROM range(150000)")
            assert cursor.fetchone() == ("x" * 1000 + "0",)
            assert one(client, "SELECT sum(temporary_storage_bytes) FROM duckdb_memory()") > 0
            assert cursor.fetchall()[-1] == ("x" * 1000 + "149999",)


def test_a_port_in_use_and_a_bad_certificate_are_clear_errors(server, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    bad = tmp_path / "bad.pem"
    bad.write_text("no certificate")
    for arguments, words in [
        (["--pg-port", str(server.port)], "--pg-port chooses another"),
        (["--pg-port", "0", "--tls-cert", bad, "--tls-key", bad], "cannot use the certificate"),
    ]:
        command = ["upwell", "serve", tmp_path / "lake", "--http-port", "0", *arguments]
        finished = subprocess.run(command, capture_output=True, text=True, timeout=30)
        assert finished.returncode == 1 and words in finished.stderr


def test_cancel(server):
    with connect(server) as client, ThreadPoolExecutor() as pool:
        running = pool.submit(client.execute, ENDLESS)
        wait_until(lambda: client.cancel_safe() or running.done())
        assert isinstance(running.exception(), psycopg.errors.QueryCanceled)
        assert one(client, "SELECT 1") == 1


def test_a_client_that_leaves_gives_up_its_place_its_statement_and_its_writes(tmp_path):
    with serving(tmp_path, "--pg-max-connections", 1) as server:
        with Wire(server) as wire:
            assert wire.log_in().ask(query("CREATE TABLE t (n INT); BEGIN; INSERT INTO t VALUES (1)"))[-1] == "Z T"
            wire.send(query(ENDLESS))
            assert try_connect(server) is None
        with wait_until(lambda: try_connect(server)) as client:
            assert one(client, "SELECT count(*) FROM t") == 0


def test_clients_that_have_not_logged_in_are_bounded(tmp_path):
    with serving(tmp_path, "--pg-max-connections", 1, "--pg-login-seconds", 100) as server:
        with ExitStack() as stack:
            silent = [stack.enter_context(Wire(server)) for _ in range(102)]
            assert silent[-1].replies() == ["E 53300"]
        with wait_until(lambda: try_connect(server)) as client:
            assert one(client, "SELECT 1") == 1


def test_silent_clients_are_sent_away(tmp_path):
    with (
        serving(tmp_path, "--pg-login-seconds", 2, "--pg-idle-seconds", 1) as server,
        Wire(server) as stranger,
        Wire(server) as idle,
    ):
        assert idle.log_in().ask(query("SELECT pg_sleep(1.2)"))[-1] == "Z I"
        assert (idle.replies(), stranger.replies()) == (["E 57P05"], ["E 57014"])


def test_the_server_stops_whatever_its_clients_are_doing(tmp_path):
    with serving(tmp_path) as server, ExitStack() as stack:
        stranger, idle, busy, deaf = (stack.enter_context(Wire(server)) for _ in range(4))
        idle.log_in().ask(query("CREATE TABLE t (n INT); BEGIN; INSERT INTO t VALUES (1)"))
        busy.log_in().send(query(ENDLESS))
        deaf.log_in().send(query("SELECT repeat('x', 1000) FROM range(50000)"))
        assert deaf.replies("T") == ["T"]
        server.close()
        assert [wire.replies() for wire in (stranger, idle, busy)] == [["E 57P01"]] * 3
    with serving(tmp_path) as server, connect(server) as client:
        assert one(client, "SELECT count(*) FROM t") == 0


def test_fifty_clients_read_whole_versions_during_refreshes(server):
    """Each commit moves money between accounts and stamps them all, so a mix of two versions shows."""
    clients, rounds = 50, 15
    everyone = threading.Barrier(clients + 1, timeout=60)

    def read(number):
        seen = [0]
        with connect(server, "reader", autocommit=number % 2 == 0) as reader:
            everyone.wait()
            while seen[-1] < rounds and not has_stopped.is_set():
                rows = reader.execute("FROM branch WHERE %s", [True], binary=number % 3 == 0).fetchall()
                assert (len(rows), sum(row[1] for row in rows)) == (20, 200_000)
                (stamp,) = {stamp for row in rows for stamp in row[2:]}
                assert stamp >= seen[-1]
                seen.append(stamp)
        return set(seen)

    has_stopped = threading.Event()
    with connect(server) as writer, ThreadPoolExecutor(clients) as pool:
        writer.execute("""
            CREATE TABLE account AS SELECT range AS id, 100 AS balance, 0 AS stamp FROM range(2000);
            CREATE MATERIALIZED VIEW branch AS
                SELECT id % 20, sum(balance), min(stamp), max(stamp) FROM account GROUP BY 1
        """)
        readers = [pool.submit(read, number) for number in range(clients)]
        try:
            everyone.wait()
            for stamp in range(1, rounds + 1):
                writer.execute("UPDATE account SET balance = balance + if(id %% 2 = 0, 3, -3), stamp = %s", [stamp])
                writer.execute("REFRESH MATERIALIZED VIEW branch")
            stamps = [reader.result(60) for reader in readers]
        finally:
            has_stopped.set()
    assert all(rounds in seen for seen in stamps)
    assert len(set.union(*stamps)) > 2
