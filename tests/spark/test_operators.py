"""Operators, casts and nested values, against Spark."""

import itertools

import pytest

pytestmark = pytest.mark.xdist_group("spark")

TABLES = {
    "v": """
        SELECT id, tinyint(i % 100) y, i, bigint(i) * 1000003 l, float(d) f, double(d) d, CAST(m AS DECIMAL(10,2)) m,
               CAST(m * 1.37 AS DECIMAL(38,18)) w, CAST(m / 3 AS DECIMAL(22,4)) n, s, string(i) digits, i > 0 b,
               date(ts) day, timestamp(ts) ts, CAST(ts AS TIMESTAMP_NTZ) ntz, array(i, NULL, 3) a, map('k', i) kv,
               IF(id < 4, named_struct('x', i, 'inner', named_struct('s', s)), NULL) st, array(named_struct('x', i)) sts
        FROM VALUES (1, 7, 2.5, 12.35, 'abc', '2024-02-29 23:59:59.5'),
                    (2, -13, -0.125, -0.05, '', '1969-12-31 01:02:03.25'),
                    (3, 2000, 1234567.875, 99999.99, 'Ünï', '2000-01-01'), (4, NULL, NULL, NULL, NULL, NULL)
             AS t(id, i, d, m, s, ts)""",
    "texts": """SELECT * FROM VALUES (1, '12'), (2, ' -7 '), (3, '1.5'), (4, '1e3'), (5, 'abc'), (6, ''), (7, '0x10'),
        (8, '1_000'), (9, 'NaN'), (10, '-Infinity'), (11, 'yes'), (12, 'F'), (13, '2024-02-29'), (14, '2024-2-3 4:05'),
        (15, '2024-02-30'), (16, '2024-01-02T03:04:05.678Z'), (17, '2024-01-02 03:04:05+02:00'), (18, '2024'),
        (19, '2024/01/02'), (20, '99999999999'), (21, NULL), (22, '2024-03'), (23, '1.5d'), (24, '.5'), (25, '+3'),
        (26, '2024-01-02 03:04:05 Europe/Berlin'), (27, '2024-01-02 24:00:00'), (28, 'epoch'), (29, '1.005'),
        (30, '2024-01-02 03:04:05.1234567'), (32, '125e-4'), (33, '-9e-20'), (31, '2024-01-02 10:00:00 +01:00')
        AS t(id, s)""",
    "clocks": """SELECT id, s, timestamp(s) ts FROM VALUES (1, '2024-10-27 02:30:00'), (2, '2024-03-31 02:30:00'),
        (3, '2024-10-26 00:30:00Z'), (4, '2024-10-27 00:30:00Z'), (5, '2024-10-28 01:30:00Z'), (6, '2024-03-30 23:30')
        AS t(id, s)""",
    "doubles": """SELECT id, double(d) d FROM VALUES (1, '0'), (2, '1e7'), (3, '-1.25e-4'), (4, '1e23'), (5, 'NaN'),
        (6, '-Infinity'), (7, '123456789.125'), (8, '0.001'), (9, '1.005'), (10, '100'),
        (11, '9.999e-20') AS t(id, d)""",
}
NUMBERS = ["y", "i", "l", "f", "d", "m", "w", "n", "3", "1.5"]


def test_arithmetic(comparison):
    pairs = [pair for pair in itertools.combinations_with_replacement(NUMBERS, 2) if pair != ("y", "y")]
    cases = [f"{a} {operator} {b}" for a, b in pairs for operator in "+*/" if (a, b) != ("y", "w") or operator != "/"]
    cases += ["m - n", "i % 4", "m % 0.3", "d % 2", "l div i", "m div 0.7", "-m", "- i", "digits + 1", "digits * 1.5"]
    cases += ["1 | 2 & i", "1 ^ i & 2", "m / -6400000", "1 + i % 3 * 2", "i - 2 - 3 * 4 / 5"]
    cases += ["i & 5", "i | l", "i ^ 3", "~i", "try_divide(i, 0)", "try_divide(m, i - 7)", "i + NULL", "m / m / m"]
    assert comparison.expressions("v", [case for case in cases if case != "y / y"]) == []


def test_predicates(comparison):
    cases = [
        *("i = digits", "m > 1", "w <= m", "f = 2.5", "s <> ''", "i <=> NULL", "day < ts", "day >= '2000-01-01'"),
        *("ts > '2000-01-01'", "i IN (7, NULL)", "s NOT IN ('abc')", "i BETWEEN 0 AND 10", "b AND NULL", "b OR i < 0"),
        *("NOT b", "s IS NULL", "s IS NOT NULL", "b IS TRUE", "i IS DISTINCT FROM 7", "isnan(d)", "st IS NULL"),
        *("CASE WHEN i > 7 THEN m WHEN b THEN 1 END", "CASE i WHEN 7 THEN 'x' ELSE s END", "if(b, i, d)"),
        *("coalesce(i, l, 0)", "nvl(m, 0)", "nullif(i, 7)", "nvl2(s, 1, 2.5)", "greatest(i, m)", "least(day, ts)"),
        *("F.col('i').isin(7, 8)", "F.col('i').between(1, 9)", "F.col('i') != 7", "~F.col('b')", "-F.col('i')"),
        *(
            "F.when(F.col('b'), 1).otherwise(0.5)",
            "F.col('s').eqNullSafe(None)",
            "F.col('m') * 100",
            "F.col('m') * 1.5",
        ),
        *("F.col('m') + decimal.Decimal('1.005')", "F.col('day') > datetime.date(2001, 1, 1)", "F.col('i') / 2"),
        *(
            "F.col('m') * F.lit(3).cast('int')",
            "F.lit(2**40)",
            "F.lit(b'ab')",
            "F.lit(None)",
            "1L",
            "2.5D",
            "1e3",
            "'a\\tb'",
        ),
    ]
    assert comparison.expressions("v", cases) == []


def test_times_and_intervals(comparison):
    cases = [
        *("day + 1", "day - 30", "day - DATE '2000-01-01'", "ts - TIMESTAMP '2000-01-01 00:00:00'", "ts - day"),
        *("day + INTERVAL 1 YEAR", "day + INTERVAL 2 DAYS", "day - INTERVAL 3 HOURS", "ts + INTERVAL '90' MINUTE"),
        *("ntz + INTERVAL 1 DAY 2 HOURS", "ts + INTERVAL '1-2' YEAR TO MONTH", "ts + i * INTERVAL 1 HOUR"),
        *("ts - ts < INTERVAL 1 DAY", "F.col('ts') + datetime.timedelta(hours=30)", "bigint(day - DATE '2000-01-01')"),
        *("bigint(ts - TIMESTAMP '2000-01-01')", "ts - INTERVAL '1 day 2 hours'"),
    ]
    assert comparison.expressions("v", cases, compare_names=False) == []


def test_times_where_clocks_change(comparison):
    cases = ["timestamp(s)", "timestamp(CAST(s AS TIMESTAMP_NTZ))", "string(ts)", "date(ts)", "timestamp(date(ts))"]
    cases += ["ts + INTERVAL 1 DAY", "ts - INTERVAL 25 HOURS", "ts - TIMESTAMP '2024-10-27 02:30:00'"]
    cases += ["ts + INTERVAL 1 YEAR", "ts - INTERVAL 1 DAY", "extract(DOW FROM ts)", "extract(DOY FROM ts)"]
    with comparison.in_zone("Europe/Berlin"):
        assert comparison.expressions("clocks", cases, compare_names=False) == []


def test_casts(comparison):
    cases = [f"CAST({name} AS STRING)" for name in ["i", "f", "d", "m", "w", "b", "day", "ts", "ntz", "a", "kv", "st"]]
    cases += [f"CAST({name} AS {kind})" for name in ["i", "d", "m", "b"] for kind in ["INT", "DOUBLE", "DECIMAL(12,1)"]]
    cases += [f"CAST({name} AS TIMESTAMP)" for name in ["i", "d", "day", "ntz"]]
    cases += [f"CAST(ts AS {kind})" for kind in ["BIGINT", "DOUBLE", "DATE", "TIMESTAMP_NTZ"]]
    cases += ["CAST(a AS ARRAY<STRING>)", "CAST(kv AS MAP<STRING, DOUBLE>)", "CAST(d AS BOOLEAN)", "CAST(s AS BINARY)"]
    cases += ["CAST(st AS STRUCT<p: BIGINT, q: STRUCT<r: STRING>>)", "try_cast(l AS SMALLINT)", "CAST(i + 1 AS BIGINT)"]
    cases += ["F.col('st.x').cast('long')", "F.col('i').cast('long').cast('string')", "CAST(m / 1e6 AS DECIMAL(3,3))"]
    kinds = ["INT", "BIGINT", "DOUBLE", "DECIMAL(10,2)", "BOOLEAN", "DATE", "TIMESTAMP", "TIMESTAMP_NTZ"]
    assert [
        *comparison.expressions("v", cases),
        *comparison.expressions("texts", [f"try_cast(s AS {kind})" for kind in kinds]),
        *comparison.expressions("doubles", ["string(d)", "string(float(d))", "try_cast(d AS DECIMAL(12,2))"]),
    ] == []


def test_nested_values(comparison):
    cases = [
        *("st.x", "st.inner.s", "st.x + 1", "a[0]", "kv['k']", "kv['none']", "kv.k", "sts.x", "sts[0].x"),
        *("struct(i, st.x, 1, s AS t)", "F.col('st').getField('x')", "F.col('st')['inner']['s']", "F.col('a')[2]"),
        *(
            "F.col('st').withField('inner.t', F.lit(1)).alias('u')",
            "F.col('st').dropFields('x')",
            "F.struct('st.*').alias('u')",
            "I",
            "v.i",
        ),
        *("a < array(7, 1)", "struct(i, s) > struct(7, 'b')"),
    ]
    assert comparison.expressions("v", cases) == []


def test_what_fails_in_ansi_mode(comparison):
    cases = ["i / 0", "m / (i - 7)", "i % 0", "i * 2000000", "int(s)", "tinyint(i)", "a[3]", "CAST(m AS DECIMAL(3,2))"]
    assert comparison.failures("v", [*cases, "date(s)", "st.nothing", "b + 1", "int(day)", "digits + digits"]) == []
