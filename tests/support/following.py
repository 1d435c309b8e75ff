"""Views that follow a table of (id, region, amount) while another engine changes it."""

import pyarrow

from support.rows import difference
from support.sessions import connect, connect_duckdb, python_rows, records

VIEWS = {
    "totals": "SELECT region, count(*) AS n, sum(amount) AS total, max(amount) AS top FROM t GROUP BY region",
    "filtered": "SELECT id FROM t WHERE amount < 300 AND region <> 'west'",
    "joined": "SELECT a.id, b.region, a.amount + b.amount AS amount FROM t a JOIN t b ON a.amount = b.id",
}
# Of a step whose changes cannot be had, of one whose changes only an open lake can have, and of one that has none.
RECOMPUTES = "recomputes"
MAY_RECOMPUTE = "may recompute"
NO_ROWS = "no rows"


def batch(low, high, salt=0):
    regions = ["north", "south", "east", "west", None]
    ids = range(low, high)
    return pyarrow.table(
        {
            "id": pyarrow.array(ids, pyarrow.int64()),
            "region": pyarrow.array([regions[i % 5] for i in ids], pyarrow.string()),
            "amount": pyarrow.array([(i * 37 + salt) % 1000 for i in ids], pyarrow.int64()),
        }
    )


def attach(lake, table_format, location, name="t"):
    lake.execute(f"CREATE EXTERNAL TABLE {name} USING {table_format} LOCATION '{location}'")


def rows(lake, sql):
    return lake.execute(sql).fetchall()


def assert_same(got, want):
    assert (found := difference(got, want)) is None, found


def assert_reads(lake, arrow_table, sql="FROM t"):
    assert_same(rows(lake, sql), python_rows(arrow_table))


def refresh(lake, view):
    return records(lake, f"REFRESH MATERIALIZED VIEW {view}")[-1]


def follow(folder, source, steps, read):
    """`steps` yields a name, or a name and an expectation, after each change; `read()` gives the table's rows.

    One lake stays open, one is opened anew for each refresh, and one is refreshed only at every third step.
    """
    next(steps)
    lakes = {name: connect(f"{folder}/{name}") for name in ("open", "reopened", "behind")}
    for lake in lakes.values():
        lake.execute(f"CREATE EXTERNAL TABLE t {source}")
        for view, query in VIEWS.items():
            lake.execute(f"CREATE MATERIALIZED VIEW {view} REFRESH POLICY INCREMENTAL AS {query}")
    missed = []
    for number, step in enumerate(steps):
        name, expectation = (step, None) if isinstance(step, str) else step
        missed.append(expectation)
        lakes["reopened"].close()
        lakes["reopened"] = connect(f"{folder}/reopened")
        with connect_duckdb() as oracle:
            oracle.register("t", read())
            want = {view: rows(oracle, query) for view, query in VIEWS.items()}
        _check(lakes["open"], want, [expectation], f"{name}, open")
        _check(lakes["reopened"], want, [expectation], f"{name}, reopened")
        if number % 3 == 2:
            _check(lakes["behind"], want, missed, f"{name}, behind")
            missed.clear()
    for lake in lakes.values():
        lake.close()


def _check(lake, want, expectations, step):
    for view in VIEWS:
        done = refresh(lake, view)
        assert (found := difference(rows(lake, f"FROM {view}"), want[view])) is None, f"{step}, {view}: {found}"
        if expectations == [RECOMPUTES]:
            assert done["refresh_mode"] == "FULL", (step, done)
            assert done["reason_code"] in ("CHANGES_EXPIRED", "SOURCE_REPLACED"), (step, done)
        elif set(expectations) == {NO_ROWS}:
            assert (done["refresh_mode"], done["rows_read"]) == ("NO_DATA", 0), (step, done)
        elif not {RECOMPUTES, MAY_RECOMPUTE} & set(expectations):
            assert done["refresh_mode"] in ("INCREMENTAL", "NO_DATA"), (step, done)
