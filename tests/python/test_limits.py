"""Any name or value round-trips, and input past a stated limit is refused."""

from pathlib import Path

import pytest

import upwell
from support.sessions import connect, detail, read_with_deltalake, records

ODD_TEXTS = [
    *("..", "../../up", "/etc/x", "a b", " a ", "%41", "100%", "a+b&c@d:e", "a=b", "*?[x]", "it's", 'say "hi"', "a\\b"),
    *("line\nbreak", "żółć 日本 🙂", "_hidden", ".dot", "NULL", "__HIVE_DEFAULT_PARTITION__", "x" * 2000, "CON"),
]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.mark.parametrize("text", ODD_TEXTS, ids=range(len(ODD_TEXTS)))
def test_any_name_round_trips(lake, tmp_path, text):
    name = quoted(text)
    table = f"{name}.{name}"
    lake.execute(f"CREATE SCHEMA {name}; CREATE TABLE {table} (n INT, {name} STRING) PARTITIONED BY ({name})")
    lake.execute(f"INSERT INTO {table} PARTITION ({name} = ?) VALUES (?)", [text, 1])
    lake.execute(f"COMMENT ON COLUMN {table}.{name} IS ?", [text])
    (statement,) = lake.execute(f"SHOW CREATE TABLE {table}").fetchone()
    lake.execute(f"ALTER TABLE {table} RENAME TO earlier; {statement}; INSERT INTO {table} FROM {name}.earlier")
    lake.execute(f"ALTER TABLE {table} DROP PARTITION ({name} = ?)", [text])
    lake.execute(f"UNDROP TABLE {table} PARTITION ({name} = ?)", [text])
    lake.execute(f"DROP TABLE {table}; UNDROP TABLE {table}; OPTIMIZE {table} FULL; VACUUM RETAIN 0 HOURS")
    with connect(tmp_path / "lake") as fresh:
        assert records(fresh, f"FROM {table}") == [{"n": 1, text: text}]
        assert fresh.execute(f"SHOW CREATE TABLE {table}").fetchone() == (statement,)
        assert len(fresh.execute(f"DESCRIBE HISTORY {table}").fetchall()) == 5
    location = Path(detail(lake, table)["location"])
    assert location.parent.parent == tmp_path / "lake"
    assert len(list(location.rglob("*.parquet"))) == 1
    assert read_with_deltalake(location) == [(1, text)]


def test_partition_values_stay_apart(lake, tmp_path):
    values = [*ODD_TEXTS, "A", "a", "", None, "nul\0"]
    lake.execute("CREATE TABLE t (n INT, p STRING) PARTITIONED BY (p)")
    lake.executemany("INSERT INTO t VALUES (?, ?)", list(enumerate(values)))
    lake.execute("ALTER TABLE t SET TBLPROPERTIES ('forces a checkpoint' = '" + "x" * 140_000 + "')")
    with connect(tmp_path / "lake") as fresh:
        for n, value in enumerate(values):
            assert fresh.execute("FROM t WHERE p IS NOT DISTINCT FROM ?", [value]).fetchall() == [(n, value)]


def columns(count):
    return ", ".join(f"c{number} INT" for number in range(count))


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (lambda: "SELECT '" + "x" * 2**26 + "'", "the limit is 67108864"),
        (lambda: "SELECT " + "(" * 100_000 + "1" + ")" * 100_000, "limit of 1000 levels"),
        (lambda: "SELECT " + "1 + " * 5000 + "1", "limit of 1000"),
        (lambda: f"CREATE TABLE t ({columns(10_001)})", "10001 columns, and the limit is 10000"),
        (lambda: "CREATE TABLE t (c INT" + "[]" * 33 + ")", "33 levels deep, and the limit is 32"),
    ],
)
def test_past_a_limit(lake, statement, message):
    with pytest.raises(upwell.Error, match=message):
        lake.execute(statement())
    assert lake.execute("SHOW TABLES").fetchall() == []


def test_at_the_limits(lake):
    lake.execute(f"CREATE TABLE wide ({columns(10_000)}); INSERT INTO wide (c9999) VALUES (7)")
    assert lake.execute("SELECT c9999 FROM wide").fetchall() == [(7,)]
    lake.execute("CREATE TABLE deep AS SELECT " + "{f: " * 32 + "7" + "}" * 32 + " AS c")
    assert len(read_with_deltalake(detail(lake, "deep")["location"])) == 1


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda file: file.truncate(2**30 + 1), "the limit for a file of a log is 1073741824"),
        (lambda file: file.write('{"commitInfo":' + "[" * 10**6 + "]" * 10**6 + "}"), "limit of 256 levels"),
    ],
)
def test_a_log_entry_past_a_limit(lake, write, message):
    lake.execute("CREATE TABLE t (n INT)")
    with Path(detail(lake, "t")["location"], "_delta_log", f"{1:020}.json").open("w") as file:
        write(file)
    with pytest.raises(upwell.Error, match=f"01.json.*{message}"):
        lake.execute("FROM t")
