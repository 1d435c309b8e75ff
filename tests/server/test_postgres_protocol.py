"""The protocol message by message, with what no driver would send."""

import random
import select
import struct

import pytest

from support.postgres import ENDLESS, module_server, one, scratch_table, writer_client  # noqa: F401
from support.server import PASSWORD, wait_until
from support.wire import (
    FLUSH,
    SYNC,
    TLS_REQUEST,
    VERSION,
    Wire,
    bind,
    close,
    describe,
    error_fields,
    execute,
    message,
    parse,
    query,
    startup,
    text,
)

SELECTED = ["T", "D 1", "C SELECT 1", "Z I"]


@pytest.fixture
def wire(server):
    with Wire(server) as connection:
        yield connection.log_in()


def test_a_simple_query_stops_at_its_first_error(wire):
    assert wire.ask(query("SELECT 1; FROM absent; SELECT 2")) == ["T", "D 1", "C SELECT 1", "E 42P01", "Z I"]
    assert wire.ask(query(" ; -- nothing")) == ["I", "Z I"]
    assert wire.ask(parse(""), bind(), describe("P"), execute(), SYNC) == ["1", "2", "n", "I", "Z I"]


def test_portals_are_read_in_turns_and_end_with_the_transaction(wire):
    wire.ask(query("BEGIN"))
    wire.ask(parse("FROM range($1)", "s", [23]), bind(b"3", statement="s", portal="a"), SYNC)
    replies = wire.ask(bind(b"1", statement="s", portal="b"), execute("a", 2), execute("b", 2), SYNC)
    assert replies == ["2", "D 0", "D 1", "s", "D 0", "C SELECT 1", "Z T"]
    assert wire.ask(execute("a", 2), execute("a"), SYNC) == ["D 2", "C SELECT 1", "C SELECT 0", "Z T"]
    wire.ask(query("COMMIT"))
    assert wire.ask(execute("a"), SYNC) == ["E 34000", "Z I"]
    assert wire.ask(close("S", "s"), close("S", "s"), bind(statement="s"), SYNC) == ["3", "3", "E 26000", "Z I"]


def test_an_error_skips_all_up_to_the_sync(wire):
    good = [parse("SELECT 1"), bind(), describe("P"), execute()]
    wire.send(*good, parse("FROM absent"), bind(), execute(), *good, query("SELECT 2"), SYNC, *good, SYNC)
    assert wire.replies() == ["1", "2", "T", "D 1", "C SELECT 1", "1", "2", "E 42P01", "Z I"]
    assert wire.replies() == ["1", "2", *SELECTED]


def test_flush_sends_the_replies_so_far(wire, client, table):
    wire.send(parse("INSERT INTO t VALUES (1)"), bind(), execute(), FLUSH)
    assert (wire.replies("C"), one(client, "SELECT count(*) FROM t")) == (["1", "2", "C INSERT 0 1"], 0)
    assert (wire.ask(SYNC), one(client, "SELECT count(*) FROM t")) == (["Z I"], 1)


@pytest.mark.parametrize(
    ("sql", "replies"),
    [
        ("SELECT shop FROM sale WHERE id = $1 AND amount > $2", ["t 23 1700", "T"]),
        ("SELECT $1", ["t 25", "T"]),
        ("SELECT amount * $1, $2 FROM sale", ["t 1700 25", "T"]),
        ("FROM sale WHERE id = ANY($1) LIMIT $2", ["t 1007 20", "T"]),
        ("INSERT INTO sale (id, shop) VALUES ($1, $2)", ["t 23 25", "n"]),
        ("REFRESH MATERIALIZED VIEW total", ["t", "T"]),
        ("SHOW TimeZone", ["t", "T"]),
        ("BEGIN", ["t", "n"]),
        ("FROM absent", ["E 42P01"]),
    ],
)
def test_a_statement_is_described(wire, sql, replies):
    assert wire.ask(parse(sql), describe("S"), SYNC) == ["1", *replies, "Z I"]


def test_a_write_runs_once_and_only_when_it_is_executed(wire, client, table):
    insert = [parse("INSERT INTO t VALUES (1), (2) RETURNING n"), bind(), describe("P")]
    assert (wire.ask(*insert, SYNC), one(client, "SELECT count(*) FROM t")) == (["1", "2", "T", "Z I"], 0)
    assert wire.ask(*insert, execute(limit=1), execute(), SYNC)[3:] == ["D 1", "s", "D 2", "C INSERT 0 1", "Z I"]
    assert one(client, "SELECT count(*) FROM t") == 2


def test_rows_are_never_sent_under_an_old_description(wire, client, table):
    wire.ask(parse("FROM t", "s"), describe("S", "s"), SYNC)
    client.execute("CREATE OR REPLACE TABLE t AS SELECT 1.5 AS n")
    assert wire.ask(bind(statement="s"), execute(), SYNC) == ["2", "E 0A000", "Z I"]


def binary(oid, value):
    return parse("SELECT $1", oids=[oid]) + bind(value, binary=True)


@pytest.mark.parametrize(
    ("messages", "code"),
    [
        (message("P", b"no end"), "08P01"),
        (message("P", b"\0SELECT 1\0\xff\xff"), "08P01"),
        (message("P", b"\0SELECT '\xff'\0\0\0"), "22021"),
        (message("E", b"\0\0\0\0\0 and more"), "34000"),
        (message("D", b"X\0"), "08P01"),
        (parse("SELECT 1; SELECT 2"), "42601"),
        (parse("SELECT $99999999999"), "42P02"),
        (parse("SELECT 1", "twice") * 2, "42P05"),
        (parse("SELECT $1") + bind(), "08P01"),
        (parse("SELECT $1") + bind(b"\xff"), "22021"),
        (parse("SELECT $1") + message("B", b"\0\0" + struct.pack("!hhi", 0, 1, -2)), "08P01"),
        (parse("SELECT 1") + message("B", b"\0\0" + struct.pack("!hhhh", 0, 0, 1, 7)), "08P01"),
        (parse("SELECT $1", oids=[23]) + bind(b"ten"), "22P02"),
        (parse("SELECT $1", oids=[1007]) + bind(b"{" * 100_000), "22P02"),
        (binary(23, b"\0\0\1"), "22P03"),
        (binary(1083, struct.pack("!q", -1)), "22P03"),
        (binary(1700, struct.pack("!hhhhh", 1, 0, 0, 0, 10_000)), "22P03"),
        (binary(1700, struct.pack("!hhhhh", 1, 32_767, 0, 0, 1)), "22P03"),
        (binary(1007, struct.pack("!iiiii", 1, 0, 23, 2**31 - 1, 1)), "22P03"),
        (binary(869, b"\2 \0\4\x7f\0\0\1"), "0A000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_an_error(wire, messages, code):
    assert wire.ask(messages, SYNC)[-2:] == [f"E {code}", "Z I"]
    assert wire.ask(query("SELECT 1")) == SELECTED


@pytest.mark.parametrize("data", [message("?"), b"Q" + struct.pack("!i", 3), b"Q" + struct.pack("!i", 2**30)])
def test_a_bad_frame_ends_the_connection(wire, data):
    assert wire.ask(data) == ["E 08P01"]


@pytest.mark.parametrize(
    ("data", "replies"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", ["E 08P01"]),
        (struct.pack("!i", 10_001), ["E 08P01"]),
        (startup(2 << 16, user="upwell"), ["E 0A000"]),
        (startup(database="lake"), ["E 28000"]),
        (TLS_REQUEST + startup(user="upwell"), ["E 08P01"]),
        (startup(user="upwell") + query("SELECT 1"), ["R", "E 08P01"]),
        (startup(user="upwell") + message("p", text(PASSWORD)), ["R", "E 08P01"]),
        (startup(user="upwell") + b"p" + struct.pack("!i", 10_001), ["R", "E 08P01"]),
        (startup(VERSION + 2, user="upwell") + message("X"), ["v", "R", "E 08P01"]),
    ],
    ids=range(9),
)
def test_a_bad_start_ends_the_connection(server, data, replies):
    with Wire(server) as stranger:
        assert stranger.ask(data) == replies


def test_an_unknown_user_looks_like_a_wrong_password(server):
    def attempt(user):
        with Wire(server) as stranger:
            challenge = stranger.challenge(user)
            stranger.prove(challenge, "wrong")
            error = error_fields(stranger.receive()[1])
        return challenge.split(",")[1], len(challenge), error | {"M": error["M"].replace(user, "")}

    known, unknown = attempt("upwell"), attempt("nobody")
    assert known[1:] == unknown[1:] and known[2]["C"] == "28P01"
    assert (attempt("upwell"), attempt("nobody")) == (known, unknown)
    assert known[0] != unknown[0] != attempt("anybody")[0]


def test_damaged_messages_never_break_the_connection(wire):
    chance = random.Random(1)
    array = struct.pack("!iiiii", 1, 0, 1700, 1, 1) + struct.pack("!ihhhhh", 10, 1, 0, 0, 2, 7)
    good = [parse("SELECT $1, 2", oids=[1231]), bind(array, binary=True), describe("S"), describe("P"), execute()]
    for _ in range(500):
        messages = [bytearray(one_message) for one_message in good]
        damaged = chance.choice(messages)
        damaged[chance.randrange(5, len(damaged))] = chance.choice([0, 1, 127, 255, chance.randrange(256)])
        assert wire.ask(*messages, SYNC)[-1] == "Z I"
    assert wire.ask(query("SELECT 1")) == SELECTED


def test_statements_are_bounded(wire):
    wire.send(*(parse("SELECT 1", f"s{n}") for n in range(10_001)), SYNC)
    assert wire.replies() == ["1"] * 10_000 + ["E 54000", "Z I"]


def test_only_the_right_key_cancels(server, wire):
    def cancel(key):
        with Wire(server) as other:
            assert other.ask(struct.pack("!ii", 16, 80877102) + key) == []

    def cancels():
        cancel(wire.key)
        return select.select([wire.socket], [], [], 0.1)[0]

    wire.send(query("SELECT pg_sleep(0.3)"))
    for flipped in range(1, 20):
        cancel(wire.key[:-1] + bytes([wire.key[-1] ^ flipped]))
    assert wire.replies()[-2:] == ["C SELECT 1", "Z I"]
    wire.send(query(ENDLESS))
    wait_until(cancels)
    assert wire.replies() == ["E 57014", "Z I"]
    cancel(wire.key)
    assert wire.ask(query("SELECT 1")) == SELECTED
