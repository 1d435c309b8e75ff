"""Values and parameters, held against DuckDB's own client."""

import datetime as dt
import enum
import uuid
from decimal import Decimal

import numpy
import pandas
import pytest

import upwell
from support.sessions import connect_duckdb

with connect_duckdb() as _oracle:
    ALL_TYPES = [row[0] for row in _oracle.execute("DESCRIBE FROM test_all_types()").fetchall()]

EXPRESSIONS = [
    "'infinity'::DATE, '-infinity'::DATE, DATE '2024-02-29', DATE '0001-01-01', DATE '10000-01-01'",
    "'infinity'::TIMESTAMP, '-infinity'::TIMESTAMP_NS, 'infinity'::TIMESTAMP_S, 'infinity'::TIMESTAMPTZ",
    "TIMESTAMP '1969-12-31 23:59:59.999999', '1969-12-31 23:59:59.123456789'::TIMESTAMP_NS",
    "'2024-01-02 03:04:05.678'::TIMESTAMP_MS, '2024-01-02 03:04:05'::TIMESTAMP_S",
    "TIME '01:02:03.000004', TIME '24:00:00', TIMETZ '01:02:03-05:30', '01:02:03.123456789'::TIME_NS",
    "INTERVAL '1 year 2 days 3 seconds', INTERVAL '-1 microsecond'",
    "'nan'::DOUBLE, '-0.0'::DOUBLE, '-inf'::FLOAT, 0.1::FLOAT, 0.10, -.5::DECIMAL(1, 1), 0::DECIMAL(38, 10)",
    "'', 'żółw 🐢', 'a' || chr(0) || 'b', '{\"a\": 1}'::JSON, ''::BLOB, NULL",
    "(1, 'a'), [(1, NULL)], {a: NULL, b: [[], NULL, [1]]}, [[1, 2], NULL]::INT[2][2]",
    "MAP {[1]: 'a'}, MAP {{k: 1}: 2}, MAP {DATE '2024-01-01': NULL}, MAP {}",
    "42::VARIANT, {a: [1, 2], b: 'x'}::VARIANT, NULL::VARIANT, union_value(n := 2)",
    "i, nullif(i % 3, 0)::VARCHAR, range(i % 4), {n: i}, MAP {i: [i]}, [i, -i]::BIGINT[2] FROM range(5000) t(i)",
]


def assert_same_answer(lake, sql, parameters=None, setup="SELECT 1"):
    with connect_duckdb() as oracle:
        want = oracle.execute(setup).execute(sql, parameters).fetchall()
        columns = [(column[0], str(column[1])) for column in oracle.description]
    lake.execute(setup)
    cursor = lake.execute(sql, parameters)
    assert repr(cursor.fetchall()) == repr(want)
    assert [column[:2] for column in cursor.description] == columns


@pytest.mark.parametrize("column", ALL_TYPES)
def test_the_extremes_of_every_type(lake, column):
    assert_same_answer(lake, f'SELECT "{column}" FROM test_all_types()')


@pytest.mark.parametrize("expressions", EXPRESSIONS)
def test_awkward_values(lake, expressions):
    assert_same_answer(lake, f"SELECT {expressions}")


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Kolkata"])
def test_instants_are_in_the_session_time_zone(lake, zone):
    around_a_clock_change = "TIMESTAMPTZ '2024-11-03 04:30:00+00' + INTERVAL (i) HOUR FROM range(4) t(i)"
    assert_same_answer(lake, f"SELECT {around_a_clock_change}", setup=f"SET TimeZone = '{zone}'")


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, 7, -(2**31), 2**31, 2**100, 0.5, float("inf"), "", "it's; \0 🐢", b"\0\xff", bytearray(b"a")),
        *(Decimal("12.340"), Decimal("-0.001"), Decimal("9" * 38), Decimal("1" * 50), uuid.UUID(int=2**127 + 5)),
        *(dt.date(1, 1, 2), dt.time(1, 2, 3, 4), dt.time(1, tzinfo=dt.timezone(dt.timedelta(hours=3)))),
        *(dt.datetime(1969, 1, 2, 3, 4, 5, 6), dt.datetime(2024, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=2)))),
        *(dt.timedelta(days=-400, microseconds=5), [], [1, None, 2**40], (1.5, 2), [[1], []], {"a": 1, "b": ["x"]}),
        *({}, {"key": [1, 2], "value": ["a", None]}, pandas.NaT, pandas.NA, pandas.Timestamp("2024-01-02 03:04")),
    ],
    ids=repr,
)
def test_parameters(lake, value):
    assert_same_answer(lake, "SELECT $1 AS value, typeof($1) AS type", [value])


WEST = dt.timezone(dt.timedelta(hours=-3))


class Size(enum.StrEnum):
    SMALL = "small"


@pytest.mark.parametrize(
    ("value", "want"),
    [
        (numpy.int64(3), 3),
        (numpy.float32(0.5), 0.5),
        (numpy.bool_(True), True),
        (numpy.array([[1, 2]]), [[1, 2]]),
        (numpy.datetime64("2024-01-02T03:04:05", "ns"), dt.datetime(2024, 1, 2, 3, 4, 5)),
        (numpy.timedelta64(3, "s"), dt.timedelta(seconds=3)),
        (Decimal("1E+3"), Decimal(1000)),
        (dt.time(1, tzinfo=WEST), dt.time(1, tzinfo=WEST)),
        (Size.SMALL, "small"),
        ({1: "a"}, {1: "a"}),
        (10**50, str(10**50)),
    ],
    ids=repr,
)
def test_parameters_that_come_back_as_plain_values(lake, value, want):
    assert repr(lake.execute("SELECT ?", [value]).fetchone()) == repr((want,))


def test_a_parameter_without_a_sql_type_is_refused(lake):
    with pytest.raises(upwell.ProgrammingError, match="type complex"):
        lake.execute("SELECT ?", [1j])
    endless = []
    endless.append(endless)
    with pytest.raises(upwell.ProgrammingError, match="nested too deeply"):
        lake.execute("SELECT ?", [endless])
