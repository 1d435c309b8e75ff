"""Holds the translation of PySpark programs and Spark SQL against real Spark: names, types and rows.

A case is text. `Comparison.expressions` takes Spark SQL, or Python that starts with "F." or "(F.", over one table, and
asks Spark for all of them in one query. `Comparison.programs` takes Python that gives a DataFrame, or a SQL query.
"""

import contextlib
import datetime
import decimal
import functools
import importlib
import itertools
import math
import re

import pyarrow

import upwell
from support.sessions import python_rows
from upwell import spark as translation


class LakeHost:
    """Reads the tables of a lake, and runs a stream as a batch."""

    def __init__(self, lake):
        self.lake, self.functions = lake, {}

    def run(self, sql):
        return self.lake.execute(sql).fetch_arrow_table()

    def table(self, name, options, *, is_streaming):
        from pyspark.sql.types import StructField

        table = translation.quote_name(*name)
        try:
            columns = self.lake.execute(f"DESCRIBE {table}").fetchall()
        except upwell.Error as error:
            raise translation.AnalysisError(str(error)) from None
        fields = [StructField(column, translation.from_duckdb(kind)) for column, kind, *_ in columns]
        return translation.Frame.of_table(table, fields, is_streaming=is_streaming)

    def define_function(self, function):
        if function.name not in self.functions:
            self.functions[function.name] = function
            self.lake.create_function(*vars(function).values())

    def watermark(self, frame, column, delay):
        return frame

    def aggregate(self, frame, window, apply):
        return apply(frame)

    def drop_duplicates(self, frame, keys, apply, *, within_watermark):
        return apply(frame)

    def join(self, left, right, kind, apply):
        return apply(left, right)


def evaluate(session, program, tables=()):
    """The DataFrame of a program, with whichever `pyspark` is in force."""
    if re.match(r"\(*(SELECT|WITH|VALUES)\b", program):
        return session.sql(program)
    return eval(program, _names(session) | {name: session.table(name) for name in tables})


def _names(session):
    sql = importlib.import_module("pyspark.sql")
    functions, types = (importlib.import_module(f"pyspark.sql.{name}") for name in ("functions", "types"))
    modules = {"F": functions, "T": types, "datetime": datetime, "decimal": decimal, "functools": functools}
    return modules | {"spark": session, "Window": sql.Window, "col": functions.col, "lit": functions.lit}


def _column(session, text):
    return eval(text, _names(session)) if text.lstrip("(~-").startswith("F.") else _names(session)["F"].expr(text)


class Comparison:
    """`tables` maps names to Spark SQL queries. Spark computes their rows, and the lake gets copies."""

    def __init__(self, spark_process, lake, tables):
        self._peer, self._lake, self._tables = spark_process, lake, tables
        self.host, self._settings = LakeHost(lake), {}
        self.session = translation.make_session(self.host, self._settings)
        with spark_process.active():
            for name, query in tables.items():
                rows = spark_process.session.sql(query)
                rows.createOrReplaceTempView(name)
                lake.register("copied", _arrow(rows))
                lake.execute(f"CREATE TABLE {name} AS FROM copied")

    @contextlib.contextmanager
    def in_zone(self, zone):
        self._set_zone(zone)
        try:
            yield
        finally:
            self._set_zone("UTC")

    def _set_zone(self, zone):
        self._settings = {"spark.sql.session.timeZone": zone}
        self._lake.execute(f"SET TimeZone = '{zone}'")
        with self._peer.active():
            self._peer.session.conf.set("spark.sql.session.timeZone", zone)

    def expressions(self, table, cases, *, compare_names=True):
        """What differs, a line for each case. The table's first column is a key. An aggregate needs `programs`."""
        self.session = translation.make_session(self.host, self._settings)
        with self._peer.active():
            expected = self._expected_columns(table, list(cases))
        differences = []
        for case, want in zip(cases, expected, strict=True):
            got = _outcome(lambda case=case: self._ours(self._selected(self.session, table, [case])))
            differences += _differences(case, got, want, is_ordered=False, compare_names=compare_names)
        return differences

    def programs(self, cases, *, is_ordered=False):
        """What differs, a line for each case. The tables are variables too."""
        self.session = translation.make_session(self.host, self._settings)
        differences = []
        for case in cases:
            with self._peer.active():
                want = _outcome(lambda case=case: _theirs(evaluate(self._peer.session, case, self._tables)))
            got = _outcome(lambda case=case: self._ours(evaluate(self.session, case, self._tables)))
            differences += _differences(case, got, want, is_ordered=is_ordered, compare_names=True)
        return differences

    def failures(self, table, cases):
        """The expressions that do not fail both here and in Spark. Each costs Spark a query."""
        self.session = translation.make_session(self.host, self._settings)
        passed = []
        for case in cases:
            with self._peer.active():
                want = _outcome(lambda case=case: _theirs(self._selected(self._peer.session, table, [case])))
            got = _outcome(lambda case=case: self._ours(self._selected(self.session, table, [case])))
            if not (isinstance(got, upwell.Error | translation.AnalysisError) and isinstance(want, Exception)):
                passed.append(f"{case}: here {got!r:.200}, in Spark {want!r:.200}")
        return passed

    def _selected(self, session, table, cases):
        rows = session.table(table)
        return rows.select(rows.columns[0], *(_column(session, case) for case in cases))

    def _expected_columns(self, table, cases):
        """If a query fails, its halves are tried, to find the case that is to blame."""
        result = _outcome(lambda: _theirs(self._selected(self._peer.session, table, cases)))
        if not isinstance(result, Exception):
            fields, rows = result
            return [([fields[0], fields[at]], [(row[0], row[at]) for row in rows]) for at in range(1, len(fields))]
        if len(cases) == 1:
            return [result]
        half = len(cases) // 2
        return self._expected_columns(table, cases[:half]) + self._expected_columns(table, cases[half:])

    def _ours(self, rows):
        frame = translation.to_frame(rows)
        described = self._lake.execute(f"DESCRIBE {frame.sql}").fetchall()
        for field, (_, kind, *_) in zip(frame.fields, described, strict=True):
            declared = translation.from_duckdb(translation.to_duckdb(field.dataType))
            is_exact = translation.from_duckdb(kind) == declared and "HUGEINT" not in kind
            assert is_exact or "void" in field.simpleString(), f"DuckDB gives {kind} for {field.simpleString()}"
        return rows.dtypes, self._lake.execute(frame.sql).fetchall()


def _theirs(rows):
    return rows.dtypes, python_rows(_arrow(rows.toDF(*(f"c{at}" for at in range(len(rows.columns))))))


def _arrow(rows):
    """`toArrow` fails on a NULL struct that has a field which cannot be NULL."""
    batches = rows._collect_as_arrow()
    return pyarrow.Table.from_batches(batches) if batches else rows.toArrow()


def _outcome(compute):
    try:
        return compute()
    except Exception as error:
        # Spark's errors can be spelled only while its PySpark is in force.
        return (
            error
            if isinstance(error, upwell.Error | translation.AnalysisError)
            else RuntimeError(repr(error) + str(error))
        )


def _differences(case, got, want, *, is_ordered, compare_names):
    for side, outcome in (("in Spark", want), ("here", got)):
        if isinstance(outcome, Exception):
            return [f"{case}: fails {side}: {type(outcome).__name__}: {str(outcome)[:300]}"]
    fields = [[field if compare_names else field[1] for field in outcome[0]] for outcome in (got, want)]
    if fields[0] != fields[1]:
        unequal = [pair for pair in itertools.zip_longest(*fields) if pair[0] != pair[1]]
        return [f"{case}: the column is {ours}, in Spark {theirs}" for ours, theirs in unequal]
    rows = [outcome[1] if is_ordered else sorted(outcome[1], key=_sort_key) for outcome in (got, want)]
    unequal = [pair for pair in itertools.zip_longest(*rows) if not _is_same(*pair)]
    return [f"{case}: a row is {ours}, in Spark {theirs}" for ours, theirs in unequal[:3]]


def is_same_rows(ours, theirs):
    return _is_same(sorted(ours, key=_sort_key), sorted(theirs, key=_sort_key))


def _sort_key(value):
    if isinstance(value, dict):
        return _sort_key(list(value.items()))
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_sort_key, value))}]"
    return f"{value:.9g}" if isinstance(value, float) else str(value)


def _is_same(ours, theirs):
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-12, abs_tol=1e-14) or (math.isnan(ours) and math.isnan(theirs))
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return _is_same(list(ours.items()), list(theirs.items()))
    if isinstance(ours, list | tuple) and isinstance(theirs, list | tuple):
        return len(ours) == len(theirs) and all(map(_is_same, ours, theirs))
    return ours == theirs
