import textwrap
from dataclasses import dataclass

import pytest

from upwell.pipelines.command import main

IMPORTS = "import dlt; from pyspark import pipelines as dp; from pyspark.sql import Window, functions as F\n"


@dataclass
class Ran:
    status: int
    out: str
    err: str


class Pipeline:
    """A pipeline's folder and its lake. It runs in this process, which saves importing PySpark each time."""

    def __init__(self, folder, lake, capsys):
        self.folder = folder / "shop"
        self.lake_folder = folder / "lake"
        self.lake = lake
        self._capsys = capsys
        self.folder.mkdir()

    def write(self, text, file="main.py"):
        """The imports take line 1, so that the text's first line, after its opening quotes, is line 2."""
        start = IMPORTS if file.endswith(".py") else "\n"
        (self.folder / file).write_text(start + textwrap.dedent(text).removeprefix("\n"))

    def edit(self, old, new, file="main.py"):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new))

    def arguments(self, *options):
        return ["run", str(self.folder), "--lake", str(self.lake_folder), *options]

    def run(self, *options, status=0):
        ran = Ran(main(self.arguments(*options)), *self._capsys.readouterr())
        assert ran.status == status, ran.out + ran.err
        return ran

    def fail(self, *options):
        return self.run(*options, status=1).err

    def rows(self, query):
        return self.lake.execute(f"FROM ({query}) ORDER BY ALL").fetchall()

    def tables(self):
        return {name for (name,) in self.rows("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'default'")}

    def events(self, columns, kind):
        """Of the last run."""
        last = "SELECT arg_max(run_id, timestamp) FROM event_log()"
        return self.rows(f"SELECT {columns} FROM event_log() WHERE event_type = '{kind}' AND run_id = ({last})")

    def modes(self):
        return dict(self.events("dataset, coalesce(refresh_mode, state)", "dataset"))

    def tallies(self):
        return self.events("dataset, expectation, passed_rows, failed_rows", "expectation")


@pytest.fixture
def pipeline(tmp_path, lake, capsys):
    return Pipeline(tmp_path, lake, capsys)


@pytest.fixture
def sales(lake):
    lake.execute("CREATE TABLE sales (id INT, shop STRING, amount INT)")
    lake.execute("INSERT INTO sales VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', 5)")
