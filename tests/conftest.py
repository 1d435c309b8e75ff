"""Fixtures, and the collection of SQL scripts as tests. See README.md."""

import os
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

import upwell
from support.runner import ScriptFailedError, ScriptRunner
from support.s3 import S3Server, aws_environment
from support.script import parse_script, with_expected_lines
from support.sessions import connect
from support.spark import Spark

VIEW_SCRIPTS = Path(__file__).parent / "sql" / "views"


def pytest_addoption(parser):
    parser.addoption("--rewrite", action="store_true", help="make each script's expected rows the actual ones")
    parser.addoption("--spark", action="store_true", help="read each script's tables back with Spark too")


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("UPWELL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("UPWELL_CACHE_SIZE", raising=False)


@pytest.fixture(autouse=True)
def no_cloud(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AWS_", "UPWELL_ICEBERG_"))]:
        monkeypatch.delenv(name)
    for name, value in aws_environment(1, tmp_path).items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    with mock.patch.dict(os.environ, aws_environment(1, tmp_path_factory.getbasetemp())):
        server = S3Server(tmp_path_factory.mktemp("s3"))
    with closing(server):
        yield server


@pytest.fixture
def bucket(s3_server, monkeypatch):
    """The URL of a new bucket, in the server that Upwell then talks to."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server.url)
    return s3_server.new_bucket()


@pytest.fixture
def lake(tmp_path) -> upwell.Connection:
    with connect(tmp_path / "lake") as connection:
        yield connection


@pytest.fixture(scope="session")
def spark_process(tmp_path_factory):
    """Mark its tests with `xdist_group("spark")`, or each worker starts a JVM."""
    with closing(Spark(tmp_path_factory.mktemp("spark"))) as peer:
        yield peer


@pytest.fixture
def spark(spark_process):
    with spark_process.active():
        yield spark_process


def pytest_collect_file(parent, file_path):
    return ScriptFile.from_parent(parent, path=file_path) if file_path.suffix == ".test" else None


class ScriptFile(pytest.Module):
    """A script, posing as a module so that its tests can use fixtures."""

    def _getobj(self):
        return self

    def collect(self):
        def cache_on(tmp_path, request):
            self.run(tmp_path, request.getfixturevalue("spark") if self.config.getoption("spark") else None)

        def cache_off(tmp_path, monkeypatch):
            monkeypatch.setenv("UPWELL_CACHE_SIZE", "0")
            self.run(tmp_path)

        both = self.path.is_relative_to(VIEW_SCRIPTS) and not self.config.getoption("rewrite")
        for test in (cache_on, cache_off) if both else (cache_on,):
            yield pytest.Function.from_parent(self, name=test.__name__, callobj=test)

    def run(self, folder, spark=None):
        text = self.path.read_text(encoding="utf-8")
        actual = {}
        on_other_rows = actual.__setitem__ if self.config.getoption("rewrite") else None
        try:
            ScriptRunner(folder, on_other_rows, spark).run(parse_script(text))
        except ScriptFailedError as error:
            raise pytest.fail.Exception(f"{self.path}:{error}", pytrace=False) from None
        finally:
            if actual:
                self.path.write_text(with_expected_lines(text, actual), encoding="utf-8")
