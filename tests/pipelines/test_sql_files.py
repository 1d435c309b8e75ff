import pytest

pytestmark = pytest.mark.usefixtures("sales")


def test_sql_and_python_read_each_other(pipeline):
    pipeline.write(
        """
        -- A comment; with ${nothing} in it.
        SET least = 10;
        CREATE OR REFRESH STREAMING TABLE bronze (
          CONSTRAINT large EXPECT (amount >= ${least}) ON VIOLATION DROP ROW,
          CONSTRAINT named EXPECT (shop <> ';')
        ) COMMENT "It's; raw" TBLPROPERTIES (quality = 'bronze')
        AS SELECT * FROM STREAM(sales);

        CREATE TEMPORARY STREAMING LIVE VIEW ids AS SELECT b.id FROM STREAM(LIVE.bronze) b;
        CREATE OR REFRESH STREAMING TABLE all_ids (id BIGINT COMMENT 'Any', tags MAP<STRING, INT>);
        CREATE FLOW plain AS INSERT INTO all_ids BY NAME SELECT * FROM STREAM ids;
        CREATE FLOW negated AS INSERT INTO all_ids BY NAME SELECT -sales.id AS id FROM STREAM sales;
        CREATE LIVE TABLE gold.total (n) AS SELECT sum(id) FROM live.positive;
        REFRESH MATERIALIZED VIEW gold.total
        """,
        "tables.sql",
    )
    pipeline.write("@dlt.view\ndef positive(): return dlt.read('all_ids').where('id > 0')")
    pipeline.run()
    pipeline.lake.execute("INSERT INTO sales VALUES (4, 'b', 50), (5, 'b', 1)")
    pipeline.run()
    assert pipeline.rows("SELECT n FROM gold.total") == [(7,)]
    assert pipeline.rows("FROM all_ids") == [(n, None) for n in (-5, -4, -3, -2, -1, 1, 2, 4)]
    assert pipeline.tallies() == [("bronze", "large", 1, 1), ("bronze", "named", 2, 0)]
    assert set(pipeline.modes().values()) == {"INCREMENTAL"}


@pytest.mark.parametrize("start", ["APPLY CHANGES INTO LIVE.latest", "CREATE FLOW f AS AUTO CDC INTO latest"])
def test_changes(pipeline, start):
    pipeline.write(
        f"""
        CREATE OR REFRESH STREAMING TABLE latest;
        {start} FROM STREAM(sales) KEYS (shop)
        APPLY AS DELETE WHEN amount = 20 SEQUENCE BY id COLUMNS * EXCEPT (id) STORED AS SCD TYPE 2;
        """,
        "changes.sql",
    )
    pipeline.run()
    assert pipeline.rows("SELECT shop, amount, __START_AT, __END_AT FROM latest") == [
        ("a", 10, 1, 2),
        ("b", 5, 3, None),
    ]


def test_every_faulty_statement_is_reported(pipeline):
    pipeline.write(
        """
        DROP TABLE sales;
        CREATE MATERIALIZED VIEW a
          LOCATION 'x' AS SELECT 1;
        CREATE MATERIALIZED VIEW b AS SELECT ${missing};
        """,
        "bad.sql",
    )
    errors = pipeline.fail()
    for message in ("bad.sql:2: expected CREATE", "bad.sql:4: expected AS", "bad.sql:5: ${missing} has no value"):
        assert message in errors


def test_a_fault_in_a_query_is_at_its_statement(pipeline):
    pipeline.write("CREATE VIEW a AS SELECT 1;\nCREATE MATERIALIZED VIEW b AS SELECT nothing FROM sales", "bad.sql")
    assert "bad.sql:3: there is no column nothing" in pipeline.fail()
