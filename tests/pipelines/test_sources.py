"""Files and Kafka, through a pipeline."""

import os
from contextlib import closing

import pytest

from support.kafka import Broker


@pytest.fixture
def landing(tmp_path):
    (tmp_path / "landing").mkdir()
    return tmp_path / "landing"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (
            "main.py",
            """
            @dlt.table
            def raw():
                reader = spark.readStream.format("cloudFiles").option("cloudFiles.format", "json")
                return reader.load(spark.conf.get("landing")).select("id", "_metadata.file_name")
            """,
        ),
        (
            "main.sql",
            """
            CREATE OR REFRESH STREAMING TABLE raw AS
            SELECT id, _metadata.file_name
            FROM STREAM read_files('${landing}', format => 'json', inferColumnTypes => false)
            """,
        ),
    ],
    ids=["python", "sql"],
)
def test_a_table_keeps_the_rows_and_columns_of_files_that_are_gone(pipeline, landing, file, text):
    pipeline.write(text, file)
    options = ("--conf", f"landing={landing}")
    (landing / "a.json").write_text('{"id": 1}\n')
    pipeline.run(*options, "--dry-run")
    pipeline.run(*options)
    (landing / "a.json").unlink()
    pipeline.run(*options)
    (landing / "b.json").write_text('{"id": 2}\n')
    pipeline.run(*options)
    assert "a.json" in pipeline.fail(*options, "--full-refresh")
    assert pipeline.rows("FROM raw") == [("1", "a.json"), ("2", "b.json")]
    pipeline.run(*options, "--full-refresh", "--allow-loss")
    assert pipeline.rows("FROM raw") == [("2", "b.json")]


@pytest.mark.xdist_group("kafka")
def test_from_kafka_to_gold(pipeline, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("UPWELL_KAFKA_")]:
        monkeypatch.delenv(name)
    with closing(Broker(tmp_path)) as broker:
        topic = broker.new_topic()
        pipeline.write(f"""
            @dlt.table
            @dlt.expect_or_drop("parsed", "amount IS NOT NULL")
            def bronze():
                options = {{"kafka.bootstrap.servers": "{broker.servers}", "startingOffsets": "earliest"}}
                records = spark.readStream.format("kafka").options(**options).option("subscribe", "{topic}").load()
                event = F.from_json(F.col("value").cast("string"), "amount INT")
                return records.select("offset", event["amount"].alias("amount"))

            @dlt.table
            def gold():
                return dlt.read("bronze").agg(F.sum("amount"))
        """)
        broker.send(topic, [b'{"amount": 1}', b'{"amount": 2}'])
        pipeline.run()
        broker.send(topic, [b'{"amount": 4}', b"torn"])
        pipeline.run()
    assert pipeline.rows("FROM gold") == [(7,)]
    assert pipeline.tallies() == [("bronze", "parsed", 1, 1)]
    assert set(pipeline.modes().values()) == {"INCREMENTAL"}


def test_the_types_of_files_in_sql(pipeline, landing):
    (landing / "a.json").write_text('{"n": 9, "ts": "2024-01-02T03:00:00Z"}\n{"n": 10}\n{"n": ')
    pipeline.write(
        f"""
        CREATE OR REFRESH STREAMING TABLE inferred AS
        SELECT n, hour(ts) AS hour FROM STREAM read_files('{landing}', format => 'json', schemaHints => 'ts TIMESTAMP');
        CREATE OR REFRESH STREAMING LIVE TABLE texts AS SELECT n FROM cloud_files('{landing}', 'json');
        """,
        "main.sql",
    )
    assert "rescued-data column: 1" in pipeline.run("--conf", "spark.sql.session.timeZone=America/New_York").out
    assert pipeline.rows("SELECT max(n), max(hour) FROM inferred") == [(10, 22)]
    assert pipeline.rows("SELECT max(n) FROM texts") == [("9",)]
