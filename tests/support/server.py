"""A running `upwell serve`, on loopback."""

import os
import re
import subprocess
import time

PASSWORD = "writer's secret"
READER_PASSWORD = "reader's secret"


def wait_until(test, seconds=20):
    """Returns the first result that is true."""
    deadline = time.monotonic() + seconds
    while not (result := test()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


class Server:
    """`folder` gets its secrets and its log. Variables that are None in `environment` are unset."""

    def __init__(self, lake, folder, *arguments, environment=None):
        folder.mkdir(exist_ok=True)
        self.log_path = folder / "server.log"
        own = {"XDG_STATE_HOME": str(folder), "UPWELL_PASSWORD": PASSWORD, "UPWELL_READER_PASSWORD": READER_PASSWORD}
        variables = {name: value for name, value in (os.environ | own | (environment or {})).items() if value}
        command = ["upwell", "serve", str(lake), "--http-port", "0", "--pg-port", "0", *map(str, arguments)]
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(command, env=variables, stderr=log)
        wait_until(lambda: "Serving" in self.log() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()
        self.url = re.search(r"Console on (\S+)", self.log())[1]
        self.port = int(re.search(r"PostgreSQL clients connect to .*:(\d+)", self.log())[1])

    def log(self):
        return self.log_path.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        if self.process.returncode is None:
            self.process.terminate()
            assert self.process.wait(30) == 0, self.log()
