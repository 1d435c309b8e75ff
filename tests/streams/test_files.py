"""read_files() and stream_files()."""

import csv
import gzip
import json
import os
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

import upwell
from support.console import Client, serving
from support.kafka import free_address
from support.sessions import records
from upwell.pipelines.sources import from_item

REFRESH = "REFRESH STREAMING TABLE t"
CSV = 'id,name,day\n1,Zoë,2024-06-01\n2,"a, ""b""",2024-06-25\n'
LINES = '{"id": 1, "name": "Zoë", "day": "2024-06-01"}\n{"id": 2, "name": "a, \\"b\\"", "day": "2024-06-25"}\n'
OBJECTS = [json.loads(line) for line in LINES.splitlines()]
ROWS = [(1, "Zoë", date(2024, 6, 1), None), (2, 'a, "b"', date(2024, 6, 25), None)]
SCHEMA = ", schema := 'id INT, name STRING, day DATE'"


class Folder:
    def __init__(self, path, lake):
        self.path, self.lake = path, lake
        path.mkdir()

    def put(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            pyarrow.parquet.write_table(pyarrow.table(content), file)
        else:
            file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def read(self, format, options="", columns="*", below=""):
        source = f"read_files('{self.path}{below}', format := '{format}' {options})"
        return self.lake.execute(f"SELECT {columns} FROM {source}").fetchall()

    def types(self, format, options=""):
        described = self.lake.execute(f"DESCRIBE FROM read_files('{self.path}', format := '{format}' {options})")
        return ", ".join(f"{name} {sql_type}" for name, sql_type, *_ in described.fetchall())

    def stream(self, options=""):
        self.lake.execute(f"CREATE STREAMING TABLE t AS FROM stream_files('{self.path}', format := 'csv' {options})")

    def refreshed(self):
        return [n for (n,) in self.lake.execute(f"{REFRESH}; SELECT n FROM t ORDER BY n").fetchall()]


@pytest.fixture
def folder(tmp_path, lake):
    return Folder(tmp_path / "landing", lake)


def with_days(first, second):
    return CSV.replace("2024-06-01", first).replace("2024-06-25", second)


SAVED_CSV = {
    "clean": (CSV, ""),
    "semicolons": (CSV.replace(",", ";").replace("a;", "a,"), ""),
    "tabs": (CSV.replace(",", "\t").replace("a\t", "a,"), ""),
    "excel_hint": ("sep=,\r\n" + CSV, ""),
    "byte_order_mark": (CSV.encode("utf-8-sig"), ""),
    "crlf": (CSV.replace("\n", "\r\n"), ""),
    "cr": (CSV.replace("\n", "\r"), ""),
    "no_last_newline": (CSV.strip(), ""),
    "blank_rows": ("\n" + CSV.replace("\n", "\n\n,,\n  \n"), ""),
    "trailing_separators": (CSV.replace("\n", ",\n"), ""),
    "dotted_dates": (with_days("01.06.2024", "25.06.2024"), ""),
    "named_months": (with_days("1 Jun 2024", '"June 25, 2024"'), ""),
    "slashed_dates": (with_days("01/06/2024", "25/06/2024"), ", dateFormat := 'dd/MM/yyyy'"),
    "utf_16": (CSV.encode("utf-16"), ", encoding := 'UTF-16'"),
    "windows_1252": (CSV.encode("cp1252"), ", encoding := 'windows-1252'"),
    "title": ("Sales\n" + CSV, ", skipRows := 1"),
    "comments": ("# a; b\n" + CSV, ", comment := '#'"),
    "backslashes": (CSV.replace('""b""', '\\"b\\"'), ", escape := '\\'"),
}
SAVED_JSON = {
    "lines": LINES,
    "windows": ("\n" + LINES).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "array": json.dumps(OBJECTS),
    "pretty_array": json.dumps(OBJECTS, indent=2),
    "pretty_objects": "\n".join(json.dumps(each, indent=2) for each in OBJECTS),
}


@pytest.mark.parametrize("way", SAVED_CSV)
def test_csv_as_people_save_it(folder, way):
    content, options = SAVED_CSV[way]
    folder.put("a.csv", content)
    assert folder.read("csv", options) == ROWS
    assert folder.read("csv", options + SCHEMA) == ROWS


@pytest.mark.parametrize("way", SAVED_JSON)
def test_json_as_people_save_it(folder, way):
    folder.put("a.json", SAVED_JSON[way])
    assert folder.read("json", SCHEMA) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CSV.encode("utf-16"), "line 1: this is not UTF-8 text; give the option encoding"),
        ("a.csv", CSV.encode("cp1252"), "line 2: this is not UTF-8 text"),
        ("a.csv", "Sales\n" + CSV, "line 1: .*skipRows"),
        ("a.csv", "Sales,,\n" + CSV, "line 1: .*skipRows"),
        ("a.csv", CSV.partition("\n")[2], "line 1: the header names none of the columns"),
        ("a.csv", with_days("01/06/24", "x"), "line 2: the value '01/06/24' of day .*dateFormat"),
        ("a.csv", CSV.replace("Zoë", '"Z\r\noë"') + "3,x,2024-01-01,more", "line 5: expected 3 fields, and found 4"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:-4], "cut short"),
        ("a.csv.zst", b"(\xb5/\xfd", "only gzip"),
        ("a.json", LINES + '\n{"id": \n', "line 4: malformed JSON"),
        ("a.json", json.dumps(OBJECTS)[:-1], "ends before its array does"),
        ("a.parquet", CSV, "as Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_failure_names_the_file_and_the_cause(folder, name, content, message):
    file = folder.put(name, content)
    with pytest.raises(upwell.Error, match=f"{file}.*{message}"):
        folder.read(name.split(".")[1], f"{SCHEMA}, mode := 'FAILFAST'")


COPY_OPTIONS = {
    "slashed_dates": "(DATEFORMAT '%d/%m/%Y')",
    "utf_16": "(ENCODING 'UTF-16')",
    "windows_1252": "(FORMAT csv, HEADER, ENCODING 'windows-1252')",
    "title": "(SKIP 1)",
    "comments": "(COMMENT '#', HEADER true)",
    "backslashes": "(ESCAPE '\\')",
}
COPIED = {f"{way}.csv": content for way, (content, _) in SAVED_CSV.items()} | {
    "no [header].csv": CSV.partition("\n")[2],
    "other_names.txt": CSV.replace("id,name,day", "number,who,when"),
    "other_order.csv": 'day,id,name\n2024-06-01,1,Zoë\n2024-06-25,2,"a, ""b"""\n',
    "packed.json.gz": gzip.compress(json.dumps(OBJECTS).encode("utf-8-sig")),
    **{f"{way}.json": content for way, content in SAVED_JSON.items()},
}


def copy_from(folder, path, options=""):
    folder.lake.execute(f"CREATE TABLE t (id INT, name STRING, day DATE); COPY t FROM '{path}' {options}")
    return folder.lake.execute("SELECT *, NULL FROM t").fetchall()


@pytest.mark.parametrize("name", COPIED)
def test_copy_takes_files_as_people_save_them(folder, name):
    assert copy_from(folder, folder.put(name, COPIED[name]), COPY_OPTIONS.get(name.partition(".")[0], "")) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "one,a,2024-01-01\n2,b,2024-01-01\n", "line 1: the value 'one' of id"),
        ("a.csv", CSV.encode("utf-16"), "not UTF-8 text"),
        ("a.json", '{"id": 1, "day": "06/01/24"}', "line 1: the value '06/01/24' of day"),
        ("a.json", '{"id": 1, "nmae": "a"}', "line 1: the schema has no column nmae"),
    ],
)
def test_copy_stops_where_a_value_would_be_lost(folder, name, content, message):
    folder.put(name, content)
    with pytest.raises(upwell.Error, match=message):
        copy_from(folder, folder.path / f"*{name[1:]}")


def test_records_span_blocks_and_gzip_members(folder):
    count = 100_000
    rows = [f'{n},"é{"x" * (n % 40)}\r\n"\r\n' for n in range(count)]
    halves = "n,text\r\n" + "".join(rows[:5]), "".join(rows[5:]) + "last,\r\n"
    folder.put("a.csv.gz", b"".join(gzip.compress(half.encode(), 1) for half in halves))
    summary = "sum(n), sum(length(text)), max(_rescued_data ->> '_line'), count(_rescued_data)"
    expected = sum(range(count)), sum(3 + n % 40 for n in range(count))
    assert folder.read("csv", ", schemaHints := 'n INT'", summary, "/*.gz") == [(*expected, str(2 * count + 2), 1)]
    folder.put("a.json", json.dumps([{"n": n, "texts": ["]\\"] * (n % 4)} for n in range(count)], indent=1))
    assert folder.read("json", "", "sum(n), sum(len(texts))", "/*.json") == [(expected[0], count * 1.5)]


@pytest.mark.parametrize("separator", ",;\t|")
def test_random_text_reads_back_as_python_wrote_it(folder, separator):
    chance = random.Random(separator)

    def text():
        return "".join(chance.choices(" ,;\t|\"\\\r\n'é☃a", k=chance.randrange(6)))

    rows = [(n, text(), text()) for n in range(5000)]
    with (folder.path / "a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("n", "a", "b"), *rows])
    assert folder.read("csv") == [(n, a or None, b or None, None) for n, a, b in rows]
    folder.put("a.csv", json.dumps([dict(zip("nab", row, strict=True)) for row in rows], ensure_ascii=False))
    assert folder.read("json", columns="n, a, b") == rows


def rescued(row):
    return {name: value for name, value in json.loads(row[-1]).items() if name not in ("_file_path", "_error")}


def test_what_does_not_fit_in_csv_is_kept(folder):
    file = folder.put("a.csv", 'n,price,new\n1.5,1.005,\n2,1.50,x\n3\n"4,1,\n5.0,1e1,\n')
    rows = folder.read("csv", ", schema := 'n INT, price DECIMAL(5, 2)'")
    assert [row[:2] for row in rows] == [(None, None), (2, Decimal("1.5")), (3, None), (None, None), (5, 10)]
    assert [rescued(row) for row in rows[:4]] == [
        {"_line": 2, "n": "1.5", "price": "1.005"},
        {"_line": 3, "new": "x"},
        {"_line": 4, "_record": "3"},
        {"_line": 5, "_record": '"4,1,'},
    ]
    assert rows[4][2] is None
    first = json.loads(rows[0][2])
    assert (first["_file_path"], first["_error"]) == (str(file), "the value '1.5' of n does not fit the type INTEGER")


def test_what_does_not_fit_in_json_is_kept(folder):
    folder.put(
        "a.json", '{"a": {"b": [1, "x", "y"], "c": [2]}}\n{"a": 7, "m": {"k": 1, "k": 2}}\n{"a":\n[1]\n{"M": {}}\n'
    )
    rows = folder.read("json", ", schema := 'a STRUCT<b: ARRAY<INT>>, `m` MAP<STRING, BIGINT>'")
    nothing = (None, None)
    assert [row[:2] for row in rows] == [({"b": [1, None, None]}, None), (None, {"k": 1}), nothing, nothing, (None, {})]
    assert [rescued(row) for row in rows[:4]] == [
        {"_line": 1, "a.b": ["x", "y"], "a.c": "[2]"},
        {"_line": 2, "a": "7", "m.k": "2"},
        {"_line": 3, "_record": '{"a":'},
        {"_line": 4, "_record": "[1]"},
    ]


def test_what_does_not_fit_in_parquet_is_kept(folder):
    folder.put("a.parquet", {"n": [1.0, 1.5], "new": [None, "x"]})
    folder.put("b.parquet", {"N": [3], "other": [{"a": [1]}]})
    assert folder.types("parquet") == "n DOUBLE, new VARCHAR, other STRUCT(a BIGINT[]), _rescued_data VARCHAR"
    rows = folder.read("parquet", ", schema := 'n INT, other STRUCT(a INT[])'")
    assert [row[:2] for row in rows] == [(1, None), (None, None), (3, {"a": [1]})]
    assert (rows[0][2], rescued(rows[1]), rows[2][2]) == (None, {"_row": 2, "n": "1.5", "new": "x"}, None)


def test_types_are_inferred_across_files(folder):
    folder.put("a.csv", "i,big,real,code,yes,at,none\n1,1,1,007,true,2024-01-01,\n")
    folder.put("b.csv", "at;real;big\n2024-01-01T10:00:00+02:00;0.5;3000000000\n")
    only_csv = ", pathGlobFilter := '*.{csv,tsv}'"
    assert folder.types("csv", only_csv) == (
        "i INTEGER, big BIGINT, real DOUBLE, code VARCHAR, yes BOOLEAN, at TIMESTAMP WITH TIME ZONE, none VARCHAR, "
        "_rescued_data VARCHAR"
    )
    assert folder.read("csv", only_csv, '"at"')[1] == (datetime(2024, 1, 1, 8, tzinfo=UTC),)
    folder.put("c.json", '{"z": [{"q": 1}], "mixed": 1, "a": 12345678901234567890}\n{"mixed": {"x": 1.10}}')
    only_json = ", pathGlobFilter := '*.json', rescuedDataColumn := ''"
    assert folder.types("json", only_json) == "a VARCHAR, mixed VARCHAR, z STRUCT(q BIGINT)[]"
    assert folder.read("json", only_json + ", inferColumnTypes := false") == [
        ("12345678901234567890", "1", '[{"q":1}]'),
        (None, '{"x":1.10}', None),
    ]


def test_numbers_and_times_in_other_spellings(folder):
    folder.put("a.csv", "x;at\n1,5;01/02/2024 10:00+01:00\n1.234;2024-01-01\n")
    options = (
        ", schema := 'x DOUBLE, \"at\" TIMESTAMPTZ', decimalSeparator := ',', timestampFormat := 'dd/MM/yyyy HH:mmXXX'"
    )
    assert folder.read("csv", options, "x, \"at\", _rescued_data ->> 'x'") == [
        (1.5, datetime(2024, 2, 1, 9, tzinfo=UTC), None),
        (None, datetime(2024, 1, 1, tzinfo=UTC), "1.234"),
    ]


@pytest.mark.parametrize("sql_type", ["TIMESTAMP", "TIMESTAMPTZ"])
def test_a_zone_applies_to_its_own_time(folder, sql_type):
    times = ["12:00:00+02:00", "11:00:00 Europe/Paris", "10:00", "10:00:00 AM", "10:00:00Z", "10:00:00 Nowhere"]
    folder.put("a.csv", "t\n" + "".join(f"2024-01-01 {time}\n" for time in times))
    assert folder.read("csv", f", schema := 't {sql_type}'", "hour(t)") == [(10,)] * 5 + [(None,)]


def test_folders_globs_and_hidden_files(folder):
    names = ["day=2024-01-01/shop=a%2Fb/1.csv", "day=__HIVE_DEFAULT_PARTITION__/2.csv", "other/3.csv"]
    for number, name in enumerate([*names, "_SUCCESS", ".4.csv", "_temporary/5.csv", "6.csv._COPYING_"], 1):
        folder.put(name, f"n\n{number}\n")
    (folder.path / "other" / "loop").symlink_to(folder.path)
    assert folder.read("csv", columns="n, day, shop, _metadata.file_name") == [
        (1, date(2024, 1, 1), "a/b", "1.csv"),
        (2, None, None, "2.csv"),
        (3, None, None, "3.csv"),
    ]
    assert folder.read("csv", below="/**/[13].csv", columns="n") == [(1,), (3,)]
    assert folder.read("csv", below="/other/3.csv", columns="count(*)") == [(1,)]
    with pytest.raises(upwell.Error, match=r"no file at .* give a schema"):
        folder.read("csv", below="/*.tsv")
    with pytest.raises(upwell.Error, match="there is no file or folder"):
        folder.read("csv", SCHEMA, below="/absent")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (", cleanSource := 'DELETE'", "(?i)cleanSource"),
        (", mode := 'DROPMALFORMED'", "would lose records"),
        (", header := 'maybe'", "header takes one of true, false"),
        (", schema := 'id WHOLE'", "not a list of columns"),
        (", encoding := 'Morse'", "no encoding called 'Morse'"),
        (", schema := 'id INT', schemaEvolutionMode := 'failOnNewColumns'", "line 2: the schema has no column name"),
    ],
)
def test_options_are_checked(folder, options, message):
    folder.put("a.csv", CSV)
    with pytest.raises(upwell.Error, match=message):
        folder.read("csv", options)


def test_each_file_is_taken_once_whatever_its_name_and_time(folder):
    folder.stream(", schema := 'n INT'")
    assert folder.refreshed() == []
    folder.put("m.csv", "n\n1\n")
    folder.put("slow.csv", "")
    assert folder.refreshed() == [1]
    os.utime(folder.put("a.csv", "n\n2\n"), (0, 0))
    folder.put("slow.csv", "n\n3\n")
    assert folder.refreshed() == folder.refreshed() == [1, 2, 3]
    folder.lake.execute(f"{REFRESH} FULL")
    (folder.path / "m.csv").unlink()
    assert folder.refreshed() == [1, 2, 3]
    with pytest.raises(upwell.Error, match=r"1 is gone or changed, such as 'm\.csv'"):
        folder.lake.execute(f"{REFRESH} FULL")
    folder.lake.execute(f"{REFRESH} FULL ALLOW LOSS")
    assert folder.refreshed() == [2, 3]


def test_a_stream_keeps_its_inferred_columns(folder):
    folder.put("a.csv", 'n,"it\'s ""odd"": <x>"\n1,a\n').rename(folder.path / "b.csv")
    folder.stream()
    (folder.path / "b.csv").unlink()
    folder.put("a.csv", "new,n\nx,two\n")
    assert folder.refreshed() == [1, None]
    (row,) = records(folder.lake, "FROM t WHERE n IS NULL")
    assert list(row) == ["n", 'it\'s "odd": <x>', "_rescued_data"]
    assert rescued([row["_rescued_data"]]) == {"_line": 2, "new": "x", "n": "two"}


def test_a_full_refresh_keeps_the_columns_too(folder):
    folder.put("m.csv", "n,other\n1,10\n")
    folder.stream()
    folder.put("a.csv", "other,n\n20,2\n")
    for _ in range(2):
        folder.lake.execute(f"{REFRESH} FULL")
        assert folder.refreshed() == [1, 2]


def test_a_partition_folder_that_comes_later_is_a_new_column(folder, tmp_path):
    folder.stream(", schema := 'n INT'")
    folder.put("shop=7/a.csv", "n\n1\n")
    with upwell.connect(tmp_path / "lake") as reopened:
        (refresh,) = records(reopened, REFRESH)
        (row,) = reopened.execute("FROM t").fetchall()
    assert (row[0], rescued(row), refresh["counts"]) == (1, {"_line": 2, "shop": "7"}, {"rescued_records": 1})


def test_a_failed_refresh_takes_no_file(folder):
    folder.stream(", schema := 'n INT', mode := 'FAILFAST'")
    folder.put("a.csv", "n\n1\n")
    folder.put("b.csv", "n\ntwo\n")
    with pytest.raises(upwell.Error, match=r"b\.csv', line 2"):
        folder.refreshed()
    folder.put("b.csv", "n\n2\n")
    assert folder.refreshed() == [1, 2]


@pytest.mark.parametrize(("allows", "rows"), [(None, None), (False, [1]), (True, [1, 1, 2])])
def test_a_file_that_grows(folder, allows, rows):
    folder.put("a.csv", "n\n1\n")
    folder.stream("" if allows is None else f", allowOverwrites := {allows}")
    folder.put("a.csv", "n\n1\n2\n")
    if rows:
        assert folder.refreshed() == rows
    else:
        with pytest.raises(upwell.Error, match=r"a\.csv' has changed since"):
            folder.refreshed()


def test_two_flows_each_take_a_file(folder):
    flows = [f"FROM stream_files('{folder.path}', format := 'csv', flow := '{flow}')" for flow in "aab"]
    folder.put("a.csv", "n\n1\n")
    folder.lake.execute(f"CREATE STREAMING TABLE t AS {' UNION ALL '.join(flows)}")
    folder.put("b.csv", "n\n2\n")
    assert folder.refreshed() == [1, 1, 1, 2, 2, 2]
    with pytest.raises(upwell.Error, match="streaming table"):
        folder.lake.execute(flows[0])


def test_files_land_in_a_bucket(folder, bucket, s3_server):
    def upload(name, content):
        with s3_server.files.open_output_stream(f"{bucket.removeprefix('s3://')}/{name}", compression=None) as stream:
            stream.write(content)

    upload("in/shop=1/a.csv", b"n\n1\n")
    folder.lake.execute(f"CREATE STREAMING TABLE t AS FROM stream_files('{bucket}/in', format := 'csv')")
    upload("in/shop=2/a.csv.gz", gzip.compress(b"n\n2\n"))
    assert folder.lake.execute(f"{REFRESH}; SELECT n, shop FROM t ORDER BY n").fetchall() == [(1, 1), (2, 2)]
    upload("b.parquet", folder.put("b.parquet", {"n": [3]}).read_bytes())
    for path in ("*.parquet", "b.parquet"):
        assert folder.lake.execute(f"FROM read_files('{bucket}/{path}', format := 'parquet')").fetchall() == [(3, None)]


def test_a_server_reads_only_allowed_folders_and_no_kafka(folder, tmp_path):
    folder.put("open/a.csv", "n\n1\n")
    folder.put("private/a.csv", "n\n2\n")
    (tmp_path / "served").mkdir()
    with serving(tmp_path / "served", "SELECT 1", "--allow-folder", folder.path / "open") as server:
        client = Client(server, "upwell")

        def answer(source):
            return client.post("/api/sql", sql=f"CREATE STREAMING TABLE t AS FROM {source}").text

        def streamed(path):
            return answer(f"stream_files('{folder.path}/{path}', format := 'csv')")

        for path in ("private", "*/a.csv", "open/../private"):
            assert "the server does not allow" in streamed(path)
        link = folder.path / "open" / "link"
        link.symlink_to(folder.path / "private")
        assert "the server does not allow" in streamed("open")
        link.unlink()
        assert "cannot be read on a server" in answer(f"stream_kafka('{free_address()}', subscribe := 'a')")
        streamed("open")
        with upwell.connect(tmp_path / "served" / "lake") as lake:
            assert lake.execute("SELECT n FROM t").fetchall() == [(1,)]


def test_no_file_is_read_without_external_access(folder):
    folder.put("a.csv", CSV)
    folder.lake.execute("SET enable_external_access = false")
    with pytest.raises(upwell.Error, match="enable_external_access is false"):
        folder.read("csv")


@pytest.mark.parametrize(
    ("format", "options", "schema", "rows"),
    [
        ("csv", {}, None, [{"_c0": "n", "_c1": "s", "p": 7}, {"_c0": "1", "_c1": "it's", "p": 7}]),
        ("csv", {"header": "True", "inferSchema": "true"}, None, [{"n": 1, "s": "it's", "p": 7}]),
        ("csv", {"header": "true"}, {"a b": "INTEGER", "c": "VARCHAR"}, [{"a b": 1, "c": "it's", "p": 7}]),
        ("cloudFiles", {"cloudFiles.format": "csv"}, None, [{"n": "1", "s": "it's", "p": "7", "_rescued_data": None}]),
        (
            "cloudFiles",
            {"cloudFiles.format": "csv", "header": "true", "cloudFiles.schemaLocation": "unused"},
            {"n": "BIGINT"},
            [{"n": 1, "p": "7"}],
        ),
    ],
)
def test_sparks_sources_have_sparks_defaults(folder, format, options, schema, rows):
    folder.put("it's/p=7/a.csv", "n,s\n1,it's\n")
    paths = [str(folder.path / "it's")]
    assert records(folder.lake, f"FROM {from_item(format, paths, options, schema=schema, streaming=False)}") == rows
    source = from_item(format, paths, options, schema=schema, streaming=True, flow="f")
    assert source == from_item(format, paths, dict(reversed(options.items())), schema=schema, streaming=True, flow="f")
    assert records(folder.lake, f"CREATE STREAMING TABLE t AS FROM {source}; FROM t") == rows
