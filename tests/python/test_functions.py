"""Python functions in queries and views."""

import pyarrow.compute
import pytest

import upwell
from support.sessions import connect, records


def test_a_view_calls_it_only_for_changed_rows(lake):
    seen = []

    def shout(words, times):
        seen.append(len(words))
        return pyarrow.compute.binary_repeat(pyarrow.compute.utf8_upper(words), times)

    lake.create_function("shout", shout, ["VARCHAR", "INTEGER"], "VARCHAR")
    lake.execute("CREATE TABLE t AS SELECT nullif('word number ' || range, 'word number 0') AS word FROM range(200000)")
    lake.execute("CREATE MATERIALIZED VIEW v REFRESH POLICY INCREMENTAL STRICT AS SELECT shout(word, 2) AS s FROM t")
    assert lake.execute("SELECT count(s), min(s) FROM v").fetchall() == [(199999, "WORD NUMBER 100000" * 2)]
    assert max(seen) > 1000
    seen.clear()
    lake.execute("UPDATE t SET word = 'é' WHERE word = 'word number 5'; REFRESH MATERIALIZED VIEW v")
    assert 0 < sum(seen) < 10
    assert lake.execute("SELECT max(s), count(*) FROM v").fetchall() == [("ÉÉ", 200000)]


def test_it_takes_nulls_and_nested_values(lake):
    def describe(lists):
        return pyarrow.array([{"n": -1 if items is None else len(items)} for items in lists.to_pylist()])

    lake.create_function("size_of", describe, ["INTEGER[]"], "STRUCT(n SMALLINT)")
    assert lake.execute("SELECT size_of(NULL), size_of([1, 2])").fetchall() == [({"n": -1}, {"n": 2})]


def test_one_that_varies_recomputes(lake):
    lake.create_function("varies", lambda values: values, ["INTEGER"], "INTEGER", deterministic=False)
    lake.execute("CREATE TABLE t AS SELECT 1 AS n; CREATE MATERIALIZED VIEW v AS SELECT varies(n) FROM t")
    assert records(lake, "REFRESH MATERIALIZED VIEW v")[0]["reason_code"] == "NON_DETERMINISTIC"


@pytest.mark.parametrize(
    ("function", "message"), [(lambda _: 1 / 0, "ZeroDivisionError"), (lambda _: [1], "1 values for 3")]
)
def test_its_failure_is_the_statements(tmp_path, function, message):
    with connect(tmp_path / "lake") as lake:
        lake.create_function("broken", function, ["BIGINT"], "BIGINT")
        with pytest.raises(upwell.Error, match=message):
            lake.execute("SELECT broken(range) FROM range(3)")
        assert lake.execute("SELECT 1").fetchall() == [(1,)]
