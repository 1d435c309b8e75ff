"""A script that is wrong must fail."""

from types import SimpleNamespace

import pytest

from support import runner
from support.runner import CREATE_VIEW, ScriptFailedError, ScriptRunner
from support.script import parse_script, with_expected_lines


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("# nothing", "empty"),
        ("statment ok", "unknown directive"),
        ("\nstatement ok\nFROM absent", "^2: (?s:.*)absent"),
        ("statement error\nSELECT 1\n----\nanything", "it succeeded"),
        ("statement error\nFROM absent\n----\nother words", "want an error with: other words"),
        ("query\nVALUES (2), (1)\n----\n1\n2", "actual"),
        ("query sorted\nVALUES (1), (1)\n----\n1", "actual"),
        ("query\nSELECT 1", "needs the expected rows"),
        ("check v", "no materialized view v"),
    ],
)
def test_wrong_scripts_fail(tmp_path, script, cause):
    with pytest.raises(ScriptFailedError, match=cause):
        ScriptRunner(tmp_path).run(parse_script(script))


def test_tables_are_read_back(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "read_with_deltalake", lambda folder: [(2,)])
    with pytest.raises(ScriptFailedError, match=r'deltalake reads "s"\."t" differently'):
        ScriptRunner(tmp_path).run(parse_script("statement ok\nCREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1 AS n"))


def test_tables_are_read_back_by_spark_if_it_is_given(tmp_path):
    spark = SimpleNamespace(read=lambda folder: [(2,)])
    with pytest.raises(ScriptFailedError, match=r'Spark reads "default"\."t" differently'):
        ScriptRunner(tmp_path, spark=spark).run(parse_script("statement ok\nCREATE TABLE t AS SELECT 1 AS n"))


def test_rewriting_changes_only_expected_rows(tmp_path):
    text, actual = "# kept\nquery\nSELECT 1\n----\n7\n8\n\nquery\nSELECT 'a', NULL\n", {}
    ScriptRunner(tmp_path, actual.__setitem__).run(parse_script(text))
    assert with_expected_lines(text, actual) == (
        "# kept\nquery\nSELECT 1\n----\n1\n\nquery\nSELECT 'a', NULL\n----\na | NULL\n"
    )


def test_a_views_query_is_found():
    found = CREATE_VIEW.match("-- why\ncreate or replace materialized view s.v(a) COMMENT 'as is' as\nSELECT 1 AS a")
    assert (found["name"], found["query"]) == ("s.v", "\nSELECT 1 AS a")
