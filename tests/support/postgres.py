"""PostgreSQL's clients, pointed at a server of the test's own, and the fixtures that start one."""

import os
import subprocess
import sys
from contextlib import closing, contextmanager
from unittest import mock

import pytest

from support.peers import peer_folder
from support.s3 import aws_environment
from support.server import PASSWORD, READER_PASSWORD, Server

HOST = "127.0.0.1"
PASSWORDS = {"upwell": PASSWORD, "reader": READER_PASSWORD}
# It runs until it is cancelled.
ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000000)"

SHOP = """
CREATE TABLE sale (
    id INT, shop STRING, amount DECIMAL(10, 2) NOT NULL DEFAULT 0 COMMENT 'in euros', tags STRING[], sold TIMESTAMPTZ,
    PRIMARY KEY (shop, id)
) COMMENT 'What was sold';
INSERT INTO sale VALUES (1, 'north', 2.50, ['a', 'b c'], '2024-01-02 03:04:05+00'), (2, 'south', 4, NULL, NULL);
CREATE VIEW big_sale AS SELECT id, amount FROM sale WHERE amount > 3;
CREATE MATERIALIZED VIEW total AS SELECT shop, sum(amount) AS amount FROM sale GROUP BY shop;
CREATE SCHEMA other;
CREATE TABLE other."Odd name" (flag BOOLEAN, day DATE)
"""


def import_clients(peer):
    """Makes the packages of that peer importable."""
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    sys.path.append(str(peer_folder(peer) / "lib" / version / "site-packages"))


import_clients("clients")

import psycopg  # noqa: E402


def address(server, user="upwell", **options):
    own = {"host": HOST, "port": server.port, "dbname": "lake", "user": user, "password": PASSWORDS.get(user, "none")}
    return own | {"gssencmode": "disable"} | options


def connect(server, user="upwell", autocommit=True, **options):
    return psycopg.connect(autocommit=autocommit, **address(server, user, **options))


def one(connection, query, parameters=None, **options):
    """The only value of the only row."""
    ((value,),) = connection.execute(query, parameters, **options).fetchall()
    return value


def sqlstate(connection, query, parameters=None):
    """Of the error that the query must end in."""
    with pytest.raises(psycopg.Error) as raised:
        connection.execute(query, parameters)
    return raised.value.sqlstate


def psql(server, *commands):
    """The lines that it prints, without padding."""
    command = [peer_folder("clients") / "bin" / "psql", "-XA", "-v", "ON_ERROR_STOP=1"]
    command += [psycopg.conninfo.make_conninfo(**address(server)), *(f"--command={text}" for text in commands)]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert finished.returncode == 0 and not finished.stderr, finished.stderr
    return [line.strip() for line in finished.stdout.splitlines()]


@contextmanager
def serving(folder, *arguments):
    """It sets the environment itself, because a module's fixture starts before the tests' own."""
    environment = aws_environment(1, folder) | {"UPWELL_CACHE_DIR": str(folder / "cache"), "TZ": "UTC"}
    environment |= {name: None for name in os.environ if name.startswith("AWS_") and name not in environment}
    with (
        mock.patch.dict(
            os.environ, {name: value for name, value in os.environ.items() if name[:2] != "PG"}, clear=True
        ),
        closing(Server(folder / "lake", folder / "state", *arguments, environment=environment)) as server,
    ):
        yield server


@pytest.fixture(scope="module", name="server")
def module_server(tmp_path_factory):
    """One for all the tests of a module, with the tables of SHOP."""
    with serving(tmp_path_factory.mktemp("postgres")) as server:
        with connect(server) as connection:
            connection.execute(SHOP)
        yield server


@pytest.fixture(name="client")
def writer_client(server):
    with connect(server) as connection:
        yield connection


@pytest.fixture(name="table")
def scratch_table(client):
    """The table `t`, which is empty."""
    client.execute("CREATE TABLE t (n INT PRIMARY KEY)")
    yield
    client.rollback()
    client.execute("DROP TABLE t CASCADE")
