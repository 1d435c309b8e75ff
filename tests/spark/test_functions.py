"""Scalar functions, against Spark."""

import functools
import re

import pytest

from support import function_cases
from support.function_cases import CASES, PROGRAMS
from support.translation import evaluate, is_same_rows
from upwell.spark import UnsupportedError, resolver, to_frame
from upwell.spark.functions import registry

pytestmark = pytest.mark.xdist_group("spark")

TABLES = function_cases.TABLES
# Spark names these columns after its own rewriting of them.
NAMED_OTHERWISE = re.compile(
    r"->|lambda|array_sort|rand|raise_error|dateadd|datepart|curdate|substr\(|_interval|INTERVAL 2"
    r"|\b(binary|string|double|timestamp)\(|' \+ i"
)
VARYING = re.compile(r"rand|uuid|current_|curdate|now\(|localtimestamp")


def selected(session, table, cases):
    columns = [case if "F." in case[:3] else f"F.expr({case!r})" for case in cases]
    return evaluate(session, f"{table}.select({', '.join(columns)})", [table])


def differences(comparison, family):
    table, cases = CASES[family]
    aliased = [f"({case}).alias('x')" if case.startswith("F.") else f"{case} AS x" for case in cases]
    chosen = [alias if NAMED_OTHERWISE.search(case) else case for case, alias in zip(cases, aliased, strict=True)]
    return comparison.expressions(table, chosen)


@pytest.mark.parametrize("family", CASES)
def test_results_and_types(comparison, family):
    found = differences(comparison, family)
    assert not found, "\n".join(found)


@pytest.mark.parametrize("family", ["dates", "written times"])
def test_times_where_clocks_change(comparison, family):
    with comparison.in_zone("Europe/Berlin"):
        found = differences(comparison, family)
    assert not found, "\n".join(found)


def test_aggregates_windows_and_generators(comparison):
    found = comparison.programs(PROGRAMS)
    assert not found, "\n".join(found)


def test_bad_values_fail_as_in_spark(comparison):
    cases = [
        *("element_at(a, 9)", "try_element_at(a, id - 1)", "slice(a, 0, 1)", "sequence(1, 5, -id)", "map(s, 1)"),
        *(
            "map_concat(kv, kv)",
            "to_date(s, 'yyyy')",
            "make_date(2023, 2, 28 + id)",
            "pmod(id, 0)",
            "url_decode('%' || s)",
        ),
        *(
            "assert_true(id > 1)",
            "round(2147483647 - id, -1)",
            "parse_url(' ' || s, 'HOST')",
            "regexp_extract(s, 'a', 1)",
        ),
    ]
    assert comparison.failures("lists", cases) == []


@pytest.mark.parametrize(
    "case",
    [
        *("s RLIKE '(?=a)'", r"s RLIKE r'(a)\1'", "s RLIKE 'a++'", "s RLIKE '[a-z&&[^b]]'", "s RLIKE '(?i)é'"),
        *("s RLIKE s", "split(s, 'a*')", "regexp_replace(s, 'a*', '-')", "date_format(s, 'zzz')", "to_date(s, 'EEE')"),
        *("from_json(s, 'a INT', map('mode', 'FAILFAST'))", "from_json(s, 'a INT', map('allowComments', 'true'))"),
        *("get_json_object(s, '$.a[*]')", "sha2(s, 512)", "hash(array(s))", "rand(42)", "format_string('%e', 1D)"),
        *("from_utc_timestamp(s, 'BST')", "encode(s, 'UTF-16')", "array_sort(array(s), (a, b) -> 0)", "upper(s, s)"),
    ],
)
def test_what_has_no_faithful_translation_is_refused(comparison, case):
    with pytest.raises(UnsupportedError):
        to_frame(comparison.session.table("words").selectExpr(case))


def test_translations_stay_incremental(comparison):
    for number, (table, cases) in enumerate(CASES.values()):
        steady = [case for case in cases if not VARYING.search(case)]
        rows = selected(comparison.session, table, steady)
        sql = to_frame(rows.toDF(*(f"c{at}" for at in range(len(steady))))).sql
        comparison.host.lake.execute(f"CREATE MATERIALIZED VIEW v{number} REFRESH POLICY INCREMENTAL STRICT AS {sql}")
        stored, computed = (comparison.host.lake.execute(query).fetchall() for query in (f"FROM v{number}", sql))
        assert is_same_rows(stored, computed)


def test_nesting_does_not_multiply_the_sql(comparison):
    calls = [
        *("upper({})", "lower({})", "initcap({})", "substring({}, i, i)", "lpad({}, i, p)", "reverse({})"),
        *("get_json_object({}, '$.a')", "to_json(from_json({}, 'a STRING'))", "string(round(double({}), 2))"),
        *("date_format(to_date({}, 'yyyyMMdd'), 'yyyy Q')", "string(xxhash64({}))", "split({}, ',', 2)[0]"),
        "array_join(arrays_zip(array({}), array(s))['0'], p)",
    ]
    for call in calls:
        nested = [functools.reduce(lambda inner, _, call=call: call.format(inner), range(n), "s") for n in (4, 8)]
        shallow, deep = (len(to_frame(selected(comparison.session, "words", [f"{one} x"])).sql) for one in nested)
        assert deep < 4 * shallow, call


def test_every_function_is_compared(comparison, monkeypatch):
    called = set()

    def find_function(name):
        called.add(name)
        return registry.find_function(name)

    monkeypatch.setattr(resolver, "find_function", find_function)
    for table, cases in CASES.values():
        to_frame(selected(comparison.session, table, cases))
    for program in PROGRAMS:
        to_frame(evaluate(comparison.session, program, TABLES))
    only_in_databricks = {"iff"}
    assert set(registry.all_functions()) - called == only_in_databricks
