"""Values of each type, as text and as binary, to the server and back."""

import math
import random
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest

from support.postgres import module_server, one, psql, psycopg, sqlstate, writer_client  # noqa: F401

ID = UUID("f1234567-89ab-cdef-0123-456789abcdef")

# A literal, its value, and the name of its type.
CASES = [
    ("true", True, "bool"),
    ("(-32768)::SMALLINT", -32768, "int2"),
    ("2147483647", 2147483647, "int4"),
    ("(-9223372036854775808)::BIGINT", -(2**63), "int8"),
    ("1.5::FLOAT", 1.5, "float4"),
    ("1e-300", 1e-300, "float8"),
    ("'-inf'::DOUBLE", -math.inf, "float8"),
    ("-12345.678900", Decimal("-12345.678900"), "numeric"),
    ("0.00001::DECIMAL(5, 5)", Decimal("0.00001"), "numeric"),
    ("0.00", Decimal("0.00"), "numeric"),
    ("100000000000000000000", Decimal(10**20), "numeric"),
    ("'naïve ''🦆'''", "naïve '🦆'", "text"),
    ("''", "", "text"),
    (r"'\x00ff5c'::bytea", b"\0\xff\\", "bytea"),
    ("DATE '1969-12-31'", date(1969, 12, 31), "date"),
    ("TIME '23:59:59.000001'", time(23, 59, 59, 1), "time"),
    ("TIMETZ '01:02:03-05:30'", time(1, 2, 3, tzinfo=timezone(-timedelta(hours=5.5))), "timetz"),
    ("TIMESTAMP '1999-12-31 23:59:59.5'", datetime(1999, 12, 31, 23, 59, 59, 500000), "timestamp"),
    ("TIMESTAMPTZ '2024-06-01 12:00:00+02'", datetime(2024, 6, 1, 10, tzinfo=UTC), "timestamptz"),
    ("INTERVAL '-3 days 4 hours 0.25 seconds'", timedelta(days=-3, hours=4, seconds=0.25), "interval"),
    ("INTERVAL '0 days'", timedelta(), "interval"),
    (f"'{ID}'::UUID", ID, "uuid"),
]
ONLY_RESULTS = [
    ("200::UTINYINT", 200),
    ("18446744073709551615::UBIGINT", 2**64 - 1),
    ("-170141183460469231731687303715884105727::HUGEINT", 1 - 2**127),
    ("'2020-01-02 03:04:05'::TIMESTAMP_NS", datetime(2020, 1, 2, 3, 4, 5)),
    ("'b'::ENUM('a', 'b')", "b"),
    ("'101'::BIT", "101"),
    ("NULL", None),
    ("[]::INT[]", []),
    ("[1, 2]::INT[2]", [1, 2]),
    (r"""['', 'NULL', 'a,b', '{"\ ']""", ["", "NULL", "a,b", '{"\\ ']),
    ("'{1,NULL}'::int[]", [1, None]),
    ("""'{"a": [1]}'::JSON""", {"a": [1]}),
    ("{a: 1, b: ['x']}", {"a": 1, "b": ["x"]}),
    ("(1, 2)", "(1, 2)"),
    ("MAP {'k': 2}", {"k": 2}),
    ("[[1], [], [2, 3]]", [[1], [], [2, 3]]),
]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(("literal", "value", "type_name"), CASES)
def test_a_value_goes_both_ways(client, binary, literal, value, type_name):
    cursor = client.execute(f"SELECT {literal}, [{literal}, NULL]", binary=binary)
    assert cursor.fetchall() == [(value, [value, None])]
    known = psycopg.postgres.types[type_name]
    assert [column.type_code for column in cursor.description] == [known.oid, known.array_oid]

    mark = "%b" if binary else "%t"
    query = f"SELECT {mark} = {literal}, {literal} = ANY({mark}), {mark}"
    assert client.execute(query, [value, [None, value], value], binary=binary).fetchall() == [(True, True, value)]


@pytest.mark.parametrize("binary", [False, True])
def test_types_that_postgres_lacks(client, binary):
    query = "SELECT " + ", ".join(literal for literal, _ in ONLY_RESULTS)
    assert list(client.execute(query, binary=binary).fetchone()) == [value for _, value in ONLY_RESULTS]


@pytest.mark.parametrize("mark", ["%t", "%b"])
def test_random_decimals_keep_every_digit(client, mark):
    chance = random.Random(1)
    values = [
        Decimal(f"{chance.choice('+-')}{chance.randrange(10 ** chance.randint(1, 28))}e{chance.randint(-30, 10)}")
        for _ in range(300)
    ]
    query = "SELECT " + ", ".join([mark] * len(values))
    assert list(client.execute(query, values, binary=mark == "%b").fetchone()) == values
    assert math.isnan(one(client, f"SELECT {mark}", [Decimal("NaN")]))


@pytest.mark.parametrize("mark", ["%t", "%b"])
def test_json_nulls_and_nested_arrays_as_parameters(client, mark):
    for wrapper in (psycopg.types.json.Json, psycopg.types.json.Jsonb):
        assert one(client, f"SELECT {mark}->>'a'", [wrapper({"a": "é"})]) == "é"
    assert one(client, f"SELECT {mark} IS NULL", [None])
    assert one(client, f"SELECT {mark}", [[[1, 2], [3, None]]]) == [[1, 2], [3, None]]


def test_text_of_no_type_takes_the_one_that_the_statement_needs(client):
    assert one(client, "SELECT count(*) FROM sale WHERE id = %s AND amount < %s", ["1", "2.51"]) == 1
    assert one(client, "SELECT count(*) FROM sale WHERE id = ANY(%s)", ["{1, 7}"]) == 1
    assert one(client, "SELECT %s::BLOB", [r"\x0102"]) == b"\1\2"
    assert one(client, "SELECT %s::TIMESTAMP", ["2024-01-02 03:04:05+09"]) == datetime(2024, 1, 2, 3, 4, 5)
    for text in ("{not an array", r"\xyz", "12:30 or so", "'); DROP TABLE sale; --"):
        assert one(client, "SELECT %s", [text]) == text
        assert one(client, "SELECT count(*) FROM sale WHERE shop = %s", [text]) == 0
    assert sqlstate(client, "SELECT %s::INT[]", ["{1,"]) == "22P02"


def test_a_literal_of_bytes_may_have_either_form(client):
    query = r"SELECT CAST('\x0102' AS BLOB), CAST('\x01\x02' AS BLOB), TRY_CAST('\y' AS BLOB)"
    assert client.execute(query).fetchall() == [(b"\1\2", b"\1\2", None)]
    client.execute(r"CREATE MATERIALIZED VIEW bytes AS SELECT '\x0102'::bytea FROM sale LIMIT 1")
    assert one(client, "FROM bytes") == b"\1\2"


def test_text_is_spelled_as_postgres_spells_it(server):
    query = """SELECT INTERVAL '14 months -3 days 4 hours', -INTERVAL '1 day 1 second', 'nan'::DOUBLE, 2::DOUBLE,
        DATE '0044-03-15 (BC)', TIMESTAMP '0044-03-15 (BC) 12:00:00', 'infinity'::DATE, ['a b', NULL], [true]"""
    assert psql(server, query)[1].split("|") == [
        "1 year 2 mons -3 days +04:00:00",
        "-1 days -00:00:01",
        "NaN",
        "2",
        "0044-03-15 BC",
        "0044-03-15 12:00:00 BC",
        "infinity",
        '{"a b",NULL}',
        "{t}",
    ]


@pytest.mark.parametrize("binary", [False, True])
def test_many_rows_with_nulls_and_lists(client, binary):
    query = "SELECT i, if(i % 3 = 0, NULL, 'row number ' || i), range(i % 4) FROM range(5000) t(i)"
    expected = [(i, f"row number {i}" if i % 3 else None, list(range(i % 4))) for i in range(5000)]
    assert client.execute(query, binary=binary).fetchall() == expected
    with client.transaction(), client.cursor("pages", binary=binary) as cursor:
        cursor.itersize = 777
        assert list(cursor.execute(query)) == expected
