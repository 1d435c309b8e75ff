import datetime as dt
import gc
import weakref
from decimal import Decimal

import numpy
import pandas
import pyarrow
import pytest

import upwell
from support.sessions import connect_duckdb


def test_arrow_out_is_what_duckdb_gives(lake):
    sql = "SELECT i, i::VARCHAR AS s, [i] AS l, {a: 1.5} AS r, to_timestamp(i) AS t FROM range(140000) t(i)"
    with connect_duckdb() as oracle:
        assert lake.execute(sql).fetch_arrow_table().equals(oracle.execute(sql).to_arrow_table())


def test_arrow_out_gives_the_remaining_rows(lake):
    cursor = lake.execute("FROM range(4) t(n)")
    assert cursor.fetchone() == (0,)
    table = cursor.arrow()
    assert cursor.fetchall() == []
    assert cursor.arrow().to_pydict() == {"n": []}
    lake.close()
    assert table.to_pydict() == {"n": [1, 2, 3]}


def test_pandas_out(lake):
    frame = lake.execute("""
        FROM (VALUES (1, 9007199254740993, true, 1.25, DATE '2024-01-02', 'a'), (2, NULL, NULL, NULL, NULL, NULL))
        AS t (n, big, flag, price, day, name)""").df()
    assert [frame[name].dtype.name for name in ("n", "big", "flag", "price")] == [
        "int32",
        "Int64",
        "boolean",
        "float64",
    ]
    assert list(frame.iloc[0]) == [1, 9007199254740993, True, 1.25, pandas.Timestamp("2024-01-02"), "a"]
    assert list(frame.iloc[1].isna()) == [False, True, True, True, True, True]


def test_pandas_out_keeps_columns_of_one_name_and_of_no_rows(lake):
    assert lake.execute("SELECT 1 AS a, 2 AS a").df().to_numpy().tolist() == [[1, 2]]
    assert list(lake.execute("SELECT 1 AS a WHERE false").df().columns) == ["a"]


def test_arrow_in(lake):
    table = pyarrow.table({"n": [1, 2, None], "price": [Decimal("1.50")] * 3, "tags": [["a"], [], None]})
    lake.register('odd "name', table)
    lake.execute('CREATE TABLE t AS FROM "odd ""name"')
    assert lake.execute("FROM t ORDER BY n").fetchall() == [tuple(row.values()) for row in table.to_pylist()]
    assert lake.execute('SELECT tags FROM "odd ""name" WHERE n = 2').fetchall() == [([],)]
    lake.unregister('odd "name')
    with pytest.raises(upwell.ProgrammingError, match="does not exist"):
        lake.execute('FROM "odd ""name"')


def test_a_stream_can_be_read_more_than_once(lake):
    lake.register("numbers", pyarrow.table({"n": range(10000)}).to_reader(max_chunksize=100))
    assert lake.execute("SELECT count(*), sum(a.n) FROM numbers a JOIN numbers b USING (n)").fetchall() == [
        (10000, 49995000)
    ]


def test_pandas_in(lake):
    frame = pandas.DataFrame({"x": [0.5, None], "s": ["a", None], "t": pandas.to_datetime(["2024-01-02", None])})
    lake.register("frame", frame.set_axis([7, 9]))
    assert lake.execute("FROM frame").fetchall() == [(0.5, "a", dt.datetime(2024, 1, 2)), (None, None, None)]


def test_registering_again_replaces(lake):
    lake.register("t", pyarrow.table({"n": [1]}))
    lake.register("t", pyarrow.table({"n": [2]}))
    gc.collect()
    assert lake.execute("FROM t").fetchall() == [(2,)]


def test_closing_releases_registered_data(lake):
    numbers = numpy.arange(1000)
    alive = weakref.ref(numbers)
    lake.register("t", pyarrow.table({"n": numbers}))
    del numbers
    assert lake.execute("SELECT max(n) FROM t").fetchall() == [(999,)]
    assert alive() is not None
    lake.close()
    assert alive() is None
