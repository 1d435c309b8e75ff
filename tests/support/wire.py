"""A client of the PostgreSQL protocol that sends whatever messages it is told to."""

import base64
import hashlib
import hmac
import socket
import struct

from support.postgres import HOST
from support.server import PASSWORD

VERSION = 3 << 16
TLS_REQUEST = struct.pack("!ii", 8, 80877103)


def text(value):
    return value.encode() + b"\0"


def message(kind, body=b""):
    return kind.encode() + struct.pack("!i", len(body) + 4) + body


def startup(version=VERSION, **parameters):
    return message("", struct.pack("!i", version) + b"".join(text(k) + text(v) for k, v in parameters.items()) + b"\0")


def query(sql):
    return message("Q", text(sql))


def parse(sql, name="", oids=()):
    return message("P", text(name) + text(sql) + struct.pack(f"!h{len(oids)}I", len(oids), *oids))


def bind(*values, statement="", portal="", binary=False):
    body = text(portal) + text(statement) + struct.pack("!hhh", 1, binary, len(values))
    return message("B", body + b"".join(struct.pack("!i", len(value)) + value for value in values) + b"\0\0")


def describe(kind, name=""):
    return message("D", kind.encode() + text(name))


def execute(portal="", limit=0):
    return message("E", text(portal) + struct.pack("!i", limit))


def close(kind, name):
    return message("C", kind.encode() + text(name))


SYNC = message("S")
FLUSH = message("H")


def error_fields(body):
    return {chr(field[0]): field[1:].decode() for field in body.split(b"\0") if field}


def summary(kind, body):
    """A reply's type, with what matters of it."""
    if kind in "EN":
        return f"{kind} {error_fields(body)['C']}"
    if kind in "CZ":
        return f"{kind} {body.rstrip(b'\0').decode()}"
    if kind == "D":
        return f"D {body[6:].decode()}"
    if kind == "t":
        return " ".join(["t", *(str(oid) for (oid,) in struct.iter_unpack("!I", body[2:]))])
    return kind


class Wire:
    def __init__(self, server):
        self.socket = socket.create_connection((HOST, server.port), timeout=30)
        self.input = self.socket.makefile("rb")
        self.key = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.socket.close()

    def send(self, *messages):
        self.socket.sendall(b"".join(messages))

    def receive(self):
        """None once the server has closed the connection."""
        header = self.input.read(5)
        return (chr(header[0]), self.input.read(struct.unpack("!i", header[1:])[0] - 4)) if header else None

    def replies(self, last="Z"):
        """Up to one of that type, or to the end."""
        summaries = []
        while reply := self.receive():
            summaries.append(summary(*reply))
            if reply[0] == "K":
                self.key = reply[1]
            if reply[0] == last:
                break
        return summaries

    def ask(self, *messages):
        self.send(*messages)
        return self.replies()

    def challenge(self, user):
        """Starts SCRAM, and returns the server's first message."""
        self.send(startup(user=user))
        assert self.receive() == ("R", struct.pack("!i", 10) + b"SCRAM-SHA-256\0\0")
        first = b"n,,n=,r=abc"
        self.send(message("p", text("SCRAM-SHA-256") + struct.pack("!i", len(first)) + first))
        return self.receive()[1][4:].decode()

    def prove(self, challenge, password):
        parts = dict(part.split("=", 1) for part in challenge.split(","))
        salted = hashlib.pbkdf2_hmac("sha256", password.encode(), base64.b64decode(parts["s"]), int(parts["i"]))
        key = hmac.digest(salted, b"Client Key", "sha256")
        final = f"c=biws,r={parts['r']}"
        signature = hmac.digest(hashlib.sha256(key).digest(), f"n=,r=abc,{challenge},{final}".encode(), "sha256")
        proof = base64.b64encode(bytes(a ^ b for a, b in zip(key, signature, strict=True)))
        self.send(message("p", final.encode() + b",p=" + proof))

    def log_in(self):
        self.prove(self.challenge("upwell"), PASSWORD)
        assert self.replies()[-1] == "Z I"
        return self
