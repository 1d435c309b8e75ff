"""DataFrame programs and SQL queries give Spark's result, and stay incremental."""

import pytest

from support import spark_programs as programs
from support.translation import evaluate, is_same_rows
from upwell.spark import to_frame

pytestmark = pytest.mark.xdist_group("spark")

TABLES = programs.TABLES
CHANGES = """
    INSERT INTO o SELECT * REPLACE (id + 10 AS id, m + 1.07 AS m, ts + INTERVAL 20 MINUTE AS ts) FROM o WHERE id < 4;
    DELETE FROM o WHERE id = 5; UPDATE u SET name = 'eve' WHERE c = 2; DELETE FROM u WHERE c = 3"""


@pytest.mark.parametrize(
    "family", ["ROW_OPERATORS", "JOINS", "SETS", "AGGREGATES", "WINDOWS", "QUERIES", "UDFS", "WITHOUT_TABLES"]
)
def test_programs(comparison, family):
    assert comparison.programs(getattr(programs, family)) == []


def test_order(comparison):
    assert comparison.programs(programs.ORDERED, is_ordered=True) == []


def test_translations_stay_incremental(comparison):
    lake, queries, refused = comparison.host.lake, {}, []
    for number, program in enumerate(programs.OVER_TABLES + programs.ORDERED):
        try:
            rows = evaluate(comparison.session, program, TABLES)
            sql = to_frame(rows.toDF(*(f"c{at}" for at in range(len(rows.columns))))).sql
            lake.execute(f"CREATE MATERIALIZED VIEW v{number} REFRESH POLICY INCREMENTAL STRICT AS {sql}")
            queries[f"v{number}"] = (program, sql)
        except Exception as error:
            refused.append(f"{program}: {error}")
    lake.execute(CHANGES)
    for view, (program, sql) in queries.items():
        lake.execute(f"REFRESH MATERIALIZED VIEW {view}")
        if not is_same_rows(lake.execute(f"FROM {view}").fetchall(), lake.execute(sql).fetchall()):
            refused.append(f"{program}: differs from its recomputation")
    assert refused == []
