"""A real S3 server on loopback, and a proxy before it that counts requests and makes them fail."""

import http.client
import os
import socket
import subprocess
import threading
import time
import uuid
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow.fs

from support.peers import peer_folder

LOOPBACK = "127.0.0.1"
KEY_ID = "dummy-key-id"
SECRET = "dummy-secret-key"
REGION = "us-east-1"


def aws_environment(port, folder):
    """Keeps every AWS client on this machine, and away from the user's own profile."""
    return {
        "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{port}",
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": REGION,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(folder / "aws-config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(folder / "aws-credentials"),
        "no_proxy": LOOPBACK,
    }


class S3Server:
    def __init__(self, folder):
        with socket.create_server((LOOPBACK, 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://{LOOPBACK}:{self.port}"
        command = [peer_folder("s3") / "bin" / "minio", "server", "--quiet", "--address", f"{LOOPBACK}:{self.port}"]
        environment = {"MINIO_ROOT_USER": KEY_ID, "MINIO_ROOT_PASSWORD": SECRET, "HOME": str(folder)}
        environment |= {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off", "PATH": os.environ["PATH"]}
        with (folder / "log").open("w") as log:
            self._process = subprocess.Popen([*command, folder / "data"], env=environment, stdout=log, stderr=log)
        while not self._is_ready():
            assert self._process.poll() is None, (folder / "log").read_text()
            time.sleep(0.05)
        self.files = pyarrow.fs.S3FileSystem(
            access_key=KEY_ID, secret_key=SECRET, region=REGION, endpoint_override=self.url, allow_bucket_creation=True
        )

    def close(self):
        self._process.kill()
        self._process.wait()

    def new_bucket(self):
        name = f"b-{uuid.uuid4().hex}"
        self.files.create_dir(name)
        return f"s3://{name}"

    def objects(self, url):
        """The content of each, by key."""
        found = self.files.get_file_info(pyarrow.fs.FileSelector(url.removeprefix("s3://"), recursive=True))
        return {info.path: self.files.open_input_file(info.path).read() for info in found if info.is_file}

    def _is_ready(self):
        try:
            with closing(http.client.HTTPConnection(LOOPBACK, self.port)) as connection:
                connection.request("GET", "/minio/health/cluster")
                return connection.getresponse().status == http.HTTPStatus.OK
        except OSError:
            return False


class LoopbackServer:
    """Serves `answer(method, path, headers, body)`, which gives a status, headers and a body, or None to hang up."""

    def __init__(self):
        owner = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def serve(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                answer = owner.answer(self.command, self.path, self.headers, body)
                if answer is None:
                    self.close_connection = True
                    return
                status, headers, content = answer
                self.send_response_only(status)
                for name, value in ({"Content-Length": len(content)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else content)

            do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve  # noqa: N815

        self._server = ThreadingHTTPServer((LOOPBACK, 0), Handler)
        self.port = self._server.server_port
        self.url = f"http://{LOOPBACK}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class Proxy(LoopbackServer):
    """`meddle(method, path, forward)` gives the answer, for which it may call `forward()`."""

    def __init__(self, server):
        super().__init__()
        self._port = server.port
        self.requests = []
        self.meddle = lambda method, path, forward: forward()

    def answer(self, method, path, headers, body):
        def forward():
            with closing(http.client.HTTPConnection(LOOPBACK, self._port)) as connection:
                connection.request(method, path, body, dict(headers))
                response = connection.getresponse()
                kept = {name: value for name, value in response.getheaders() if name != "Transfer-Encoding"}
                return response.status, kept, response.read()

        self.requests.append((method, path))
        return self.meddle(method, path, forward)
