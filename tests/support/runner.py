"""What the directives of a SQL script do. See ../README.md."""

import difflib
import re

import _upwell

import upwell
from support.rows import difference, render_row, render_value
from support.sessions import connect, read_with_deltalake, records, rows_with_rewrite

FOLDER_MARK = "${TMP}"
CREATE_VIEW = re.compile(
    r"(?:\s|--[^\n]*\n)*CREATE\s+(?:OR\s+REPLACE\s+)?(?:MATERIALIZED\s+VIEW|DYNAMIC\s+TABLE)\s+"
    r"(?P<if_absent>IF\s+NOT\s+EXISTS\s+)?(?P<name>[^\s(]+)(?:'[^']*'|\"[^\"]*\"|[^'\"])*?\bAS\b(?P<query>.*)",
    re.IGNORECASE | re.DOTALL,
)
STORED_TABLES = """
    SELECT table_name, printf('"%s"."%s"', replace(schema_name, '"', '""'), replace(table_name, '"', '""'))
    FROM duckdb_tables() WHERE NOT temporary AND NOT internal"""


class ScriptFailedError(Exception):
    """Its text starts with the line number."""


class MismatchError(Exception):
    pass


def expect(holds, message):
    if not holds:
        raise MismatchError(message)


class ScriptRunner:
    """Runs a script on a new lake in `folder`.

    If given, `on_other_rows(record, lines)` replaces a query's failure, and `spark` reads the tables back too.
    """

    def __init__(self, folder, on_other_rows=None, spark=None):
        self.folder = folder
        self.on_other_rows = on_other_rows
        self.readers = {"deltalake": read_with_deltalake} | ({"Spark": spark.read} if spark else {})
        self.definitions = {}
        self.not_read_back = set()
        self.lake = connect(folder / "lake")

    def run(self, script):
        place = "1: "
        try:
            expect(script, "the script is empty")
            for record in script:
                place = f"{record.line}: {' '.join(record.words)}\n{record.sql}".rstrip() + "\n\n"
                self.perform(record)
            place = f"{script[-1].end}: at the end, "
            self.read_back()
        except (MismatchError, upwell.Error) as error:
            raise ScriptFailedError(f"{place}{error}") from error
        finally:
            self.lake.close()

    def perform(self, record):
        match record.words:
            case ("statement", "ok"):
                expect(record.expected is None, "`statement ok` takes no expected text")
                self.execute(record.sql)
            case ("statement", "error"):
                self.expect_error(record)
            case ("query",) | ("query", "sorted"):
                self.expect_rows(record)
            case ("reconnect",):
                self.lake.close()
                self.lake = connect(self.folder / "lake")
            case ("refresh", name, *options):
                self.refresh(name, options)
                self.check(name)
            case ("check", name):
                self.check(name)
            case ("no_read_back", name):
                self.not_read_back.add(name)
            case _:
                raise MismatchError("unknown directive")

    def execute(self, sql):
        statements = _upwell.split_statements(sql.replace(FOLDER_MARK, str(self.folder).replace("'", "''")))
        expect(statements, "there is no SQL")
        for statement in statements:
            cursor = self.lake.execute(statement)
            created = CREATE_VIEW.match(statement)
            if created and not (created["if_absent"] and created["name"].lower() in self.definitions):
                self.definitions[created["name"].lower()] = created["query"]
        return cursor

    def expect_error(self, record):
        expect(record.expected, "`statement error` needs the expected text after ----")
        try:
            self.execute(record.sql)
        except upwell.Error as error:
            message = str(error).replace(str(self.folder), FOLDER_MARK)
            for part in record.expected:
                expect(part in message, f"want an error with: {part}\ngot: {message}")
        else:
            raise MismatchError("it succeeded")

    def expect_rows(self, record):
        rows = [render_row(row).replace(str(self.folder), FOLDER_MARK) for row in self.execute(record.sql)]
        got = [line.rstrip() or "(empty)" for row in rows for line in row.rstrip("\n").split("\n")]
        want = list(record.expected or ())
        if "sorted" in record.words:
            got, want = sorted(got), sorted(want)
        if got == want and record.expected is not None:
            return
        if self.on_other_rows is None:
            expect(record.expected is not None, "`query` needs the expected rows after ----")
            raise MismatchError("\n".join(difflib.unified_diff(want, got, "expected", "actual", lineterm="")))
        self.on_other_rows(record, got)

    def refresh(self, name, options):
        outcome = records(self.lake, f"REFRESH MATERIALIZED VIEW {name}")[-1]
        modes = next((option for option in options if "=" not in option), "INCREMENTAL")
        expect(outcome["refresh_mode"] in modes.split("|"), f"want refresh_mode {modes}, got {outcome}")
        for key, value in (option.split("=", 1) for option in options if "=" in option):
            column = key.removeprefix("max_")
            expect(column in outcome, f"REFRESH returns no column {column}")
            holds = render_value(outcome[key]) == value if key == column else outcome[column] <= int(value)
            expect(holds, f"want {key}={value}, got {outcome}")

    def check(self, name):
        expect(name.lower() in self.definitions, f"this script has created no materialized view {name}")
        query = self.definitions[name.lower()]
        want = self.lake.execute(query).fetchall()
        differs = difference(self.lake.execute(f"FROM {name}").fetchall(), want)
        expect(not differs, f"{name} is not what its query gives: {differs}")
        differs = difference(rows_with_rewrite(self.lake, query), want)
        expect(not differs, f"rewrite changes the rows of the query of {name}: {differs}")

    def read_back(self):
        for name, table in self.lake.execute(STORED_TABLES).fetchall():
            if name not in self.not_read_back:
                location = records(self.lake, f"DESCRIBE DETAIL {table}")[0]["location"]
                want = self.lake.execute(f"FROM {table}").fetchall()
                for peer, read in self.readers.items():
                    differs = difference(read(location), want)
                    expect(not differs, f"{peer} reads {table} differently: {differs}")
