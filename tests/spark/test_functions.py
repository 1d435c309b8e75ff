"""Scalar functions, against Spark."""

import re

import pytest

from support import function_cases
from support.function_cases import CASES
from upwell.spark import UnsupportedError, to_frame

pytestmark = pytest.mark.xdist_group("spark")

TABLES = function_cases.TABLES
# Spark names these columns after its own rewriting of them.
NAMED_OTHERWISE = re.compile(
    r"->|lambda|array_sort|rand|raise_error|dateadd|datepart|curdate|substr\(|_interval|\b(binary|string|double|timestamp)\("
    r"|' \+ i"
)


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


def test_json_tuple(comparison):
    found = comparison.programs(["documents.select('id', F.json_tuple('s', 'n', 's', 'o', 'n'))"])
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
