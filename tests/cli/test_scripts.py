"""`upwell sql` without a terminal."""

import csv
import io
import json
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest

import upwell


@pytest.fixture
def sql(tmp_path):
    def run(*arguments, stdin=b"", status=0):
        done = subprocess.run(["upwell", "sql", tmp_path / "lake", *arguments], input=stdin, capture_output=True)
        assert done.returncode == status, done.stderr
        assert bool(done.stderr) == (status != 0)
        return done.stdout.decode() + done.stderr.decode()

    return run


def strict_json(line):
    return json.loads(line, parse_float=Decimal, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


@pytest.mark.parametrize(
    ("expression", "want"),
    [
        ("NULL", None),
        ("true", True),
        ("170141183460469231731687303715884105727", 2**127 - 1),
        ("12345678901234567890.123456789", Decimal("12345678901234567890.123456789")),
        ("-0.5::DECIMAL(1, 1)", Decimal("-0.5")),
        ("1e300::DOUBLE", Decimal("1e300")),
        ("['nan', 'inf', '-inf']::DOUBLE[]", ["nan", "inf", "-inf"]),
        ("'\"żółw\\' || chr(10) || chr(1)", '"żółw\\\n\1'),
        ("'7'", "7"),
        ("DATE '2024-01-02'", "2024-01-02"),
        ("[{a: [1, NULL], b: NULL}, NULL]", [{"a": [1, None], "b": None}, None]),
        ("MAP {1: [], 2: ['x']}", {"1": [], "2": ["x"]}),
        ("(1, 'a')", [1, "a"]),
        ("[1, 2]::INT[2]", [1, 2]),
        ("union_value(n := 2)::UNION(s VARCHAR, n INT)", 2),
        ("('{\"a\":' || chr(10) || '[1]}')::JSON", {"a": [1]}),
        ("{a: 1}::VARIANT", {"a": 1}),
    ],
)
def test_json_values(sql, expression, want):
    (line,) = sql("--format", "json", "-c", f"SELECT {expression} AS v").splitlines()
    assert strict_json(line) == {"v": want}


def test_every_type_prints_as_json(sql):
    rows = map(strict_json, sql("--format", "json", "-c", "FROM test_all_types()").splitlines())
    assert [row["int"] for row in rows] == [-(2**31), 2**31 - 1, None]


def test_json_keeps_columns_of_one_name(sql):
    assert sql("--format", "json", "-c", "SELECT 1 AS a, 2 AS a") == '{"a":1,"a_1":2}\n'


@pytest.mark.parametrize("output", ["table", "csv", "json"])
def test_instants_print_in_the_session_time_zone(sql, output):
    script = "SET TimeZone = 'Asia/Tokyo'; SELECT [TIMESTAMPTZ '2024-01-01 00:00:00+00'] AS t"
    assert "2024-01-01 09:00:00+09" in sql("--format", output, "-c", script)


def test_csv_quoting(sql):
    text = sql("--format", "csv", "-c", """SELECT NULL AS "a,b", '' AS e, 'x"y' AS q, 'l' || chr(10) AS n, [1, 2] l""")
    assert text == '"a,b",e,q,n,l\n,"","x""y","l\n","[1, 2]"\n'
    assert list(csv.reader(io.StringIO(text)))[1] == ["", "", 'x"y', "l\n", "[1, 2]"]


@pytest.mark.parametrize(("output", "want"), [("csv", "n\n1\n2\nn\n"), ("json", '{"n":1}\n{"n":2}\n')])
def test_only_rows_are_printed(sql, output, want):
    script = "CREATE TABLE t (n INT); INSERT INTO t VALUES (1), (2); FROM t ORDER BY n; FROM t WHERE n > 5"
    assert sql("--format", output, "-c", script) == want


def test_a_table_is_whole_when_not_interactive(sql):
    text = sql("-c", "CREATE TABLE t (n INT); INSERT INTO t FROM range(3000); SELECT n, repeat('w', 300) FROM t")
    assert text.startswith("3000 rows changed\n┌")
    assert text.count("w" * 300) == 3000


def test_a_plan_prints_as_text(sql):
    text = sql("-c", "EXPLAIN SELECT sum(range) FROM range(9)")
    assert "UNGROUPED_AGGREGATE" in text
    assert "\\n" not in text


SCRIPT = "-- it's a comment;\nSELECT 'a;\nb' AS s; /* ; */\nSELECT\n  'é' AS s -- no semicolon"


@pytest.mark.parametrize(
    "content",
    [SCRIPT.encode(), SCRIPT.encode("utf-8-sig"), SCRIPT.replace("\n", "\r\n").encode()],
    ids=["plain", "byte order mark", "CRLF"],
)
def test_files_and_standard_input(sql, tmp_path, content):
    want = '{"s":"a;\\nb"}\n{"s":"é"}\n'
    (tmp_path / "script.sql").write_bytes(content)
    assert sql("--format", "json", "-f", tmp_path / "script.sql") == want
    assert sql("--format", "json", stdin=content) == want


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_other_encodings_are_refused(sql, encoding):
    assert "line 1 is not UTF-8" in sql(stdin="SELECT 'é';".encode(encoding), status=1)


def test_an_error_stops_the_script_and_names_its_line(sql):
    script = b"CREATE TABLE t AS SELECT 1 AS n;\n\nSELECT nope\nFROM t;\nDROP TABLE t;\n"
    message = sql("--format", "csv", stdin=script, status=1)
    assert '"nope" not found' in message
    assert "ends on line 4" in message
    assert sql("--format", "csv", "-c", "FROM t") == "n\n1\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-f", "absent.sql"], "absent.sql"),
        (["--format", "xml"], "xml"),
        (["-c", "FROM t", "-f", __file__], "excludes"),
    ],
)
def test_bad_arguments_make_no_lake(sql, tmp_path, arguments, cause):
    assert cause in sql(*arguments, status=1)
    assert not (tmp_path / "lake").exists()


def test_a_script_must_end_its_transaction(sql):
    assert "without COMMIT" in sql("-c", "CREATE TABLE t (n INT); BEGIN; INSERT INTO t VALUES (1)", status=1)
    assert sql("--format", "csv", "-c", "FROM t") == "n\n"


def test_a_failed_write_is_an_error(tmp_path):
    with Path("/dev/full").open("w") as full:
        command = ["upwell", "sql", tmp_path / "lake", "-c", "SELECT 1"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert "No space left" in done.stderr


def test_help_and_version(sql):
    assert subprocess.check_output(["upwell", "--version"], text=True) == f"upwell {upwell.__version__}\n"
    assert "--format" in sql("--help")
