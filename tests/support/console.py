"""Clients of the console: plain HTTP, Prometheus's parser and headless Chromium. They are installed on first use."""

import base64
import contextlib
import functools
import http.client
import importlib
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock
from urllib.parse import urlencode, urlsplit

from support.s3 import aws_environment
from support.server import PASSWORD, READER_PASSWORD, Server
from support.sessions import connect

SET_UP = Path(__file__).parents[2] / "scripts" / "console_setup.sh"
PASSWORDS = {"upwell": PASSWORD, "reader": READER_PASSWORD}

SHOP = """
    CREATE TABLE sale (item STRING, amount STRING);
    INSERT INTO sale VALUES ('tea', '2'), ('tea', '3'), ('jam', '4');
    CREATE MATERIALIZED VIEW by_item AS SELECT item, sum(amount::INT) AS total FROM sale GROUP BY item;
    CREATE MATERIALIZED VIEW overall AS SELECT sum(total) AS total FROM by_item
"""
SALE = "INSERT INTO sale VALUES ('tea', '10')"
BAD_SALE = "INSERT INTO sale VALUES ('tea', 'plenty')"
ENDLESS = "SELECT count(*) FROM range(1_000_000_000_000_000) WHERE range % 7 = 9"


@functools.cache
def installed(name):
    return subprocess.check_output([SET_UP, name], text=True).removesuffix("\n")


def client_module(name):
    if installed("clients") not in sys.path:
        sys.path.append(installed("clients"))
    return importlib.import_module(name)


@contextlib.contextmanager
def serving(folder, script, *arguments):
    """A server of `folder / "lake"`, in which the script has run."""
    # A module's fixture starts before those that give each test a cache of its own and keep it from the cloud.
    isolated = aws_environment(1, folder) | {"UPWELL_CACHE_DIR": str(folder / "cache")}
    with mock.patch.dict(os.environ, isolated):
        with connect(folder / "lake") as lake:
            lake.execute(script)
        server = Server(folder / "lake", folder / "server", *arguments)
    with contextlib.closing(server):
        yield server


def basic(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def value(self):
        assert self.status == 200, self.text
        return json.loads(self.text)

    def error(self, status):
        assert self.status == status, self.text
        return json.loads(self.text)["error"]


class Client:
    """Signed in, if it is given a user. With `tls`, an SSLContext, it speaks HTTPS."""

    def __init__(self, server, user=None, tls=None):
        self.port = urlsplit(server.url).port
        self.tls = tls
        self.headers = {"Content-Type": "application/json"}
        if user:
            self.cookie = self.post("/api/login", user=user, password=PASSWORDS[user]).headers["Set-Cookie"]
            self.headers["Cookie"] = self.cookie.split(";")[0]

    def send(self, method, path, body=None, headers=None):
        """Returns the connection without waiting for the answer."""
        if self.tls:
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60, context=self.tls)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, body, self.headers | (headers or {}))
        return connection

    def request(self, method, path, body=None, headers=None):
        return answer_on(self.send(method, path, body, headers))

    def get(self, path, headers=None, **parameters):
        return self.request("GET", f"{path}?{urlencode(parameters)}", headers=headers)

    def post(self, path, headers=None, **fields):
        return self.request("POST", path, json.dumps(fields), headers)

    def sql(self, script):
        return self.post("/api/sql", sql=script).value

    def views(self):
        return {view["name"]: view for view in self.get("/api/views").value["views"]}

    def metrics(self):
        """Values by the name of the metric and then the values of its labels."""
        answer = self.get("/metrics")
        assert answer.status == 200, answer.text
        families = client_module("prometheus_client.parser").text_string_to_metric_families(answer.text)
        return {(sample.name, *sample.labels.values()): sample.value for each in families for sample in each.samples}


def answer_on(connection):
    with contextlib.closing(connection):
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read().decode())


@contextlib.contextmanager
def chromium():
    """A Playwright browser that can reach only loopback."""
    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-gpu",
        "--disable-quic",
        "--disable-sync",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with contextlib.ExitStack() as stack:
        # Chromium has an allocator of its own, so it must not inherit a sanitizer's.
        with mock.patch.dict(os.environ, LD_PRELOAD=""):
            playwright = stack.enter_context(client_module("playwright.sync_api").sync_playwright())
        yield stack.enter_context(playwright.chromium.launch(executable_path=installed("chromium"), args=flags))
