import gc

import pytest

import upwell


def test_fetching_crosses_batches(lake):
    cursor = lake.execute("FROM range(5000)")
    assert cursor.rowcount == 5000
    assert cursor.fetchone() == (0,)
    assert cursor.fetchmany() == [(1,)]
    cursor.arraysize = 3000
    assert cursor.fetchmany() == [(i,) for i in range(2, 3002)]
    assert next(cursor) == (3002,)
    assert cursor.fetchall() == [(i,) for i in range(3003, 5000)]
    assert (cursor.fetchone(), cursor.fetchmany(5), cursor.fetchall(), list(cursor)) == (None, [], [], [])


def test_cursors_keep_their_own_results(lake):
    first, second = lake.execute("FROM range(2)"), lake.execute("SELECT 'x'")
    assert (first.fetchone(), second.fetchone(), first.fetchone()) == ((0,), ("x",), (1,))


def test_a_cursor_keeps_its_connection_open(tmp_path):
    cursor = upwell.connect(tmp_path / "lake").execute("SELECT 'a string that is too long to be inlined'")
    gc.collect()
    assert cursor.fetchall() == [("a string that is too long to be inlined",)]


def test_description(lake):
    description = lake.execute("SELECT 1.5 AS n, 'a' AS s, now() AS t, ''::BLOB AS b, [1] AS l").description
    assert description[0] == ("n", "DECIMAL(2,1)", None, None, None, None, None)
    groups = [upwell.NUMBER, upwell.STRING, upwell.DATETIME, upwell.BINARY]
    matches = [[index for index, group in enumerate(groups) if column[1] == group] for column in description]
    assert matches == [[0], [1], [2], [3], []]


def test_statements_that_are_not_queries(lake):
    created = lake.execute("CREATE TABLE t (n INT)")
    assert (created.description, created.rowcount, created.fetchall()) == (None, -1, [])
    inserted = lake.execute("INSERT INTO t VALUES (1), (2), (3)")
    assert (inserted.rowcount, inserted.fetchall()) == (3, [(3,)])
    assert lake.execute("DELETE FROM t WHERE n > 5").rowcount == 0
    assert lake.execute("-- nothing\n;").fetchall() == []


def test_executemany(lake):
    lake.execute("CREATE TABLE t (n INT, s VARCHAR)")
    assert lake.executemany("INSERT INTO t VALUES (?, ?)", ((n, f"'{n}") for n in range(3))).rowcount == 3
    assert lake.executemany("UPDATE t SET n = n + 10 WHERE n >= $least", [{"least": 1}, {"least": 12}]).rowcount == 3
    assert lake.executemany("DELETE FROM t WHERE n = ?", []).rowcount == 0
    assert lake.execute("FROM t ORDER BY n").fetchall() == [(0, "'0"), (11, "'1"), (22, "'2")]


def test_parameter_styles(lake):
    assert lake.execute("SELECT ?, '?', ?", ("a", 2)).fetchall() == [("a", "?", 2)]
    assert lake.execute("SELECT $2, $1, $2", ["a", 2]).fetchall() == [(2, "a", 2)]
    assert lake.execute("SELECT $low + $high", {"high": 2, "low": 1}).fetchall() == [(3,)]


@pytest.mark.parametrize(
    ("sql", "parameters", "cause"),
    [
        ("SELECT ?, ?", [1], "2"),
        ("SELECT ?", [1, 2], "2"),
        ("SELECT ?", None, "1"),
        ("SELECT $wanted", {"given": 1}, "wanted"),
        ("SELECT ?", "a", "not str"),
        ("SELECT ?", {1}, "not set"),
        ("SELECT ?; SELECT ?", [1, 2], "exactly one statement"),
        ("SELECT 1 \0, 2", None, "NUL"),
    ],
)
def test_wrong_parameters(lake, sql, parameters, cause):
    with pytest.raises(upwell.ProgrammingError, match=cause):
        lake.execute(sql, parameters)


def test_several_statements_run_until_one_fails(lake):
    assert lake.execute("CREATE TABLE t AS SELECT 1 AS n; SELECT n, ';' FROM t;").fetchall() == [(1, ";")]
    with pytest.raises(upwell.ProgrammingError, match="missing"):
        lake.execute("INSERT INTO t VALUES (2); FROM missing; INSERT INTO t VALUES (3)")
    assert lake.execute("FROM t ORDER BY n").fetchall() == [(1,), (2,)]


@pytest.mark.parametrize(
    ("sql", "error", "cause"),
    [
        ("SELEC 1", upwell.ProgrammingError, "Parser Error.*SELEC"),
        ("SELECT nope", upwell.ProgrammingError, "Binder Error.*nope"),
        ("SELECT 'x'::INT", upwell.DataError, "Conversion Error"),
        ("SELECT 2147483647 + 1", upwell.DataError, "Overflow"),
        ("FROM read_csv('absent.csv')", upwell.OperationalError, "absent.csv"),
        ("CREATE TABLE t (n INT NOT NULL); INSERT INTO t VALUES (NULL)", upwell.IntegrityError, "NOT NULL"),
    ],
)
def test_error_classes(lake, sql, error, cause):
    with pytest.raises(error, match=cause):
        lake.execute(sql)
    assert lake.execute("SELECT 1").fetchall() == [(1,)]


def test_a_failed_statement_leaves_nothing_to_fetch(lake):
    cursor = lake.execute("SELECT 1")
    with pytest.raises(upwell.Error):
        cursor.execute("SELECT nope")
    with pytest.raises(upwell.ProgrammingError, match="nothing to fetch"):
        cursor.fetchall()


def test_closing(tmp_path):
    with upwell.connect(tmp_path / "lake") as lake:
        with lake.cursor() as closed_early:
            closed_early.execute("SELECT 1")
        with pytest.raises(upwell.InterfaceError, match="cursor is closed"):
            closed_early.execute("SELECT 1")
        cursor = lake.execute("SELECT 1")
    for use in (cursor.fetchall, lake.cursor, lake.commit, lambda: lake.execute("SELECT 1")):
        with pytest.raises(upwell.InterfaceError, match="closed"):
            use()
    lake.close()


def test_statements_commit_by_themselves(lake, tmp_path):
    lake.execute("CREATE TABLE t AS SELECT 1 AS n")
    lake.rollback()
    with upwell.connect(tmp_path / "lake") as other:
        assert other.execute("FROM t").fetchall() == [(1,)]


def test_transactions(lake, tmp_path):
    lake.execute("CREATE TABLE t (n INT)")
    with upwell.connect(tmp_path / "lake") as other:
        for n, end in enumerate((other.rollback, other.commit)):
            other.begin()
            other.executemany("INSERT INTO t VALUES (?)", [[n], [n]])
            assert lake.execute("FROM t").fetchall() == []
            end()
    assert lake.execute("FROM t").fetchall() == [(1,), (1,)]


def test_a_with_block_commits_unless_it_raises(lake, tmp_path):
    lake.execute("CREATE TABLE t (n INT)")
    with pytest.raises(KeyError), upwell.connect(tmp_path / "lake") as other:
        other.execute("BEGIN; INSERT INTO t VALUES (1)")
        raise KeyError
    with upwell.connect(tmp_path / "lake") as other:
        other.execute("BEGIN; INSERT INTO t VALUES (2)")
    assert lake.execute("FROM t").fetchall() == [(2,)]


def test_a_lake_cannot_be_a_file(tmp_path):
    (tmp_path / "notes").write_text("kept")
    with pytest.raises(upwell.DatabaseError, match="notes"):
        upwell.connect(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "kept"
