"""stream_kafka() against a real broker."""

import os
import signal
import socket
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest

import upwell
from support.kafka import LOOPBACK, PASSWORD, USER, Broker, free_address
from support.server import wait_until
from upwell.pipelines.sources import from_item

pytestmark = pytest.mark.xdist_group("kafka")

REFRESH = "REFRESH STREAMING TABLE t"


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with closing(Broker(tmp_path_factory.mktemp("kafka"))) as started:
        yield started


@pytest.fixture(autouse=True)
def no_kafka_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("UPWELL_KAFKA_")]:
        monkeypatch.delenv(name)


def create(lake, servers, topic, options="", columns="decode(value) AS text"):
    call = f"stream_kafka('{servers}', subscribe := '{topic}' {options})"
    lake.execute(f"CREATE STREAMING TABLE t AS SELECT {columns} FROM {call}")


def texts(lake):
    return [text for (text,) in lake.execute("SELECT text FROM t ORDER BY ALL").fetchall()]


def refreshed(lake):
    lake.execute(REFRESH)
    return texts(lake)


def test_a_record_has_sparks_columns(lake, broker):
    topic = broker.new_topic(2)
    broker.send(topic, [b"\xff\x00"], 1, key=b"k", timestamp=1_700_000_000_123, headers=[("a", b"1"), ("b", None)])
    broker.send(topic, [None, b""], 1, timestamp=1000)
    create(lake, broker.servers, topic, ", includeHeaders := true", "*")
    cursor = lake.execute('FROM t ORDER BY "offset"')
    names = ["key", "value", "topic", "partition", "offset", "timestamp", "timestampType", "headers"]
    assert [column[0] for column in cursor.description] == names
    late, early = datetime(2023, 11, 14, 22, 13, 20, 123000, UTC), datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC)
    assert cursor.fetchall() == [
        (b"k", b"\xff\x00", topic, 1, 0, late, 0, [{"key": "a", "value": b"1"}, {"key": "b", "value": None}]),
        (None, None, topic, 1, 1, early, 0, None),
        (None, b"", topic, 1, 2, early, 0, None),
    ]


def test_each_record_is_taken_once_from_old_and_new_partitions(lake, broker):
    topic = broker.new_topic()
    broker.send(topic, ["old"])
    create(lake, broker.servers, topic, ", startingOffsets := 'latest'")
    assert texts(lake) == []
    broker.grow_topic(topic, 4)
    for partition, codec in enumerate(["gzip", "lz4", "snappy", "zstd"]):
        broker.send(topic, [codec * 50], partition, {"compression.type": codec})
    assert refreshed(lake) == ["gzip" * 50, "lz4" * 50, "snappy" * 50, "zstd" * 50]
    version = lake.execute("SELECT max(version) FROM table_history('t')").fetchall()
    assert len(refreshed(lake)) == 4
    assert lake.execute("SELECT max(version) FROM table_history('t')").fetchall() == version
    with pytest.raises(upwell.Error, match="would be read from offset 2 of partition 0, and not from 1"):
        lake.execute(f"{REFRESH} FULL")


@pytest.mark.parametrize("start", ["""startingOffsets := '{"TOPIC": {"0": 1}}'""", "startingTimestamp := 1500"])
def test_it_starts_where_it_is_told(lake, broker, start):
    topic = broker.new_topic(settings={"retention.ms": "-1"})
    broker.send(topic, ["a"], timestamp=1000)
    broker.send(topic, ["b", "c"], timestamp=2000)
    create(lake, broker.servers, topic, ", " + start.replace("TOPIC", topic))
    assert texts(lake) == ["b", "c"]
    lake.execute(f"{REFRESH} FULL")
    assert texts(lake) == ["b", "c"]


def test_a_pattern_from_spark_finds_new_topics(lake, broker):
    prefix = uuid.uuid4().hex
    options = {
        "kafka.bootstrap.servers": broker.servers,
        "kafka.client.id": "it's me",
        "subscribePattern": f"{prefix}-[ab]",
        "maxOffsetsPerTrigger": "1",
    }
    source = from_item("kafka", [], options, streaming=True, flow="f")
    lake.execute(f"CREATE STREAMING TABLE t AS SELECT decode(value) AS text FROM {source}")
    for ending in ("a", "ab"):
        broker.send(broker.new_topic(name=f"{prefix}-{ending}"), [ending])
    assert refreshed(lake) == ["a"]


def test_only_committed_records_are_read(lake, broker):
    topic = broker.new_topic()
    producer = broker.producer({"transactional.id": topic})
    producer.init_transactions()

    def begin_with(text):
        producer.begin_transaction()
        producer.produce(topic, text)
        producer.flush()

    begin_with("first")
    producer.commit_transaction()
    begin_with("aborted")
    producer.abort_transaction()
    create(lake, broker.servers, topic)
    wait_until(lambda: refreshed(lake) == ["first"])
    begin_with("open")
    broker.send(topic, ["plain"])
    assert refreshed(lake) == ["first"]
    producer.commit_transaction()
    wait_until(lambda: refreshed(lake) != ["first"])
    assert refreshed(lake) == ["first", "open", "plain"]


def test_a_compacted_topic_has_gaps(lake, broker):
    topic = broker.new_topic(
        settings={"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    )
    broker.send(topic, ["a1"], key="a")
    create(lake, broker.servers, topic)
    broker.send(topic, ["a2", "a3", "a4"], key="a")
    broker.send(topic, ["b1"], key="b")

    def is_compacted():
        broker.send(topic, ["z"], key="z")
        source = f"stream_kafka('{broker.servers}', subscribe := '{topic}') WHERE key = 'a'"
        lake.execute(f"CREATE STREAMING TABLE probe AS SELECT value FROM {source}")
        values = lake.execute("FROM probe").fetchall()
        lake.execute("DROP STREAMING TABLE probe")
        return values == [(b"a4",)]

    wait_until(is_compacted, 60)
    assert [text for text in refreshed(lake) if text != "z"] == ["a1", "a4", "b1"]
    with pytest.raises(upwell.Error, match="is compacted"):
        lake.execute(f"{REFRESH} FULL")


def test_records_that_were_read_outlive_retention(lake, broker):
    topic = broker.new_topic()
    broker.send(topic, "abc")
    create(lake, broker.servers, topic)
    broker.delete_records(topic, before=2)
    assert refreshed(lake) == ["a", "b", "c"]
    with pytest.raises(upwell.Error, match="no longer has offsets 0 to 1 of partition 0"):
        lake.execute(f"{REFRESH} FULL")
    lake.execute(f"{REFRESH} FULL ALLOW LOSS")
    assert texts(lake) == ["c"]


def remove_unread_records(broker, topic):
    broker.send(topic, "bcd")
    broker.delete_records(topic, before=3)


def make_topic_anew(broker, topic):
    broker.delete_topic(topic)
    broker.send(broker.new_topic(name=topic), "d")


@pytest.mark.parametrize(
    ("mishap", "message"),
    [(remove_unread_records, "offsets 1 to 2 of partition 0 of .* were removed"), (make_topic_anew, "made anew")],
)
def test_lost_records_stop_it_unless_that_is_allowed(lake, broker, mishap, message):
    topic = broker.new_topic()
    broker.send(topic, "a")
    create(lake, broker.servers, topic)
    source = f"stream_kafka('{broker.servers}', subscribe := '{topic}', failOnDataLoss := false)"
    lake.execute(f"CREATE STREAMING TABLE tolerant AS SELECT decode(value) FROM {source}")
    mishap(broker, topic)
    with pytest.raises(upwell.Error, match=f"{message}.*failOnDataLoss"):
        lake.execute(REFRESH)
    assert texts(lake) == ["a"]
    assert lake.execute("REFRESH STREAMING TABLE tolerant; FROM tolerant ORDER BY 1").fetchall() == [("a",), ("d",)]
    with pytest.raises(upwell.Error, match="may lose rows"):
        lake.execute("REFRESH STREAMING TABLE tolerant FULL")


def test_a_kill_in_mid_refresh_loses_and_repeats_nothing(lake, broker, tmp_path):
    count = 400_000
    topic = broker.new_topic()
    create(lake, broker.servers, topic, columns="CAST(decode(value) AS INTEGER) AS n, sha256(value) AS text")
    broker.send(topic, map(str, range(count)))
    files = set((tmp_path / "lake").rglob("*.parquet"))
    with subprocess.Popen(["upwell", "sql", tmp_path / "lake", "-c", REFRESH], stdout=subprocess.DEVNULL) as refresh:
        # It runs in short turns, so that it cannot finish unseen.
        while set((tmp_path / "lake").rglob("*.parquet")) == files and refresh.poll() is None:
            refresh.send_signal(signal.SIGCONT)
            refresh.send_signal(signal.SIGSTOP)
        refresh.kill()
    assert refresh.returncode == -signal.SIGKILL
    assert texts(lake) == []
    lake.execute(REFRESH)
    summary = lake.execute("SELECT count(*), count(DISTINCT n), min(n), max(n) FROM t").fetchall()
    assert summary == [(count, count, 0, count - 1)]


def test_a_password_comes_from_the_environment_and_is_not_stored(lake, broker, tmp_path, monkeypatch):
    topic = broker.new_topic()
    broker.send(topic, "a")
    client = f"'security.protocol': 'SASL_PLAINTEXT', 'sasl.mechanism': 'PLAIN', 'sasl.username': '{USER}'"
    with pytest.raises(upwell.Error, match="UPWELL_KAFKA_SASL_PASSWORD"):
        create(lake, broker.locked_servers, topic, f", client := MAP {{{client}, 'sasl.password': '{PASSWORD}'}}")
    for servers, password, message in [
        (broker.servers, PASSWORD, "must be set"),
        (broker.locked_servers, "x", "Invalid"),
    ]:
        monkeypatch.setenv("UPWELL_KAFKA_BOOTSTRAP_SERVERS", servers)
        monkeypatch.setenv("UPWELL_KAFKA_SASL_PASSWORD", password)
        with pytest.raises(upwell.Error, match=message):
            create(lake, broker.locked_servers, topic, f", client := MAP {{{client}}}")
    monkeypatch.setenv("UPWELL_KAFKA_SASL_PASSWORD", PASSWORD)
    create(lake, broker.locked_servers, topic, f", client := MAP {{{client}}}")
    assert texts(lake) == ["a"]
    assert not any(PASSWORD.encode() in file.read_bytes() for file in (tmp_path / "lake").rglob("*") if file.is_file())


def test_a_missing_topic_is_named_and_not_created(lake, broker):
    with pytest.raises(upwell.Error, match="there is no topic nowhere"):
        create(lake, broker.servers, "nowhere")
    assert "nowhere" not in broker.admin.list_topics().topics


def test_one_live_server_is_enough(lake, broker):
    topic = broker.new_topic()
    broker.send(topic, "a")
    create(lake, f"{free_address()},{broker.servers},{free_address()}", topic)
    assert texts(lake) == ["a"]


def test_an_unreachable_broker_is_named(lake):
    address = free_address()
    with pytest.raises(upwell.Error, match=f"Kafka at '{address}'.*Connection refused"):
        create(lake, address, "a", ", timeoutMs := 3600000")


def test_a_silent_broker_times_out_or_is_cancelled(lake):
    with socket.create_server((LOOPBACK, 0)) as silent, ThreadPoolExecutor() as pool:
        address = f"{LOOPBACK}:{silent.getsockname()[1]}"
        running = pool.submit(create, lake, address, "a", ", timeoutMs := 3600000")
        with silent.accept()[0]:
            lake.interrupt()
            with pytest.raises(upwell.Error, match=r"(?i)interrupt"):
                running.result()
        with pytest.raises(upwell.Error, match="it does not answer"):
            create(lake, address, "a", ", timeoutMs := 1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (", subscribePattern := 'a'", "either subscribe or subscribePattern"),
        (", startingOffsets := 'soon'", "startingOffsets takes"),
        (", client := MAP {'enable.partition.eof': 'false'}", "cannot set the Kafka property"),
        (", endingOffsets := 'latest'", "(?i)endingOffsets"),
    ],
)
def test_a_bad_option_is_refused_before_any_broker_is_asked(lake, options, message):
    with pytest.raises(upwell.Error, match=message):
        create(lake, free_address(), "a", options)


def test_spark_options_with_a_secret_are_refused():
    options = {"kafka.bootstrap.servers": free_address(), "subscribe": "a", "kafka.sasl.jaas.config": PASSWORD}
    with pytest.raises(upwell.NotSupportedError, match="would be stored in the lake") as refusal:
        from_item("kafka", [], options, streaming=True)
    assert PASSWORD not in str(refusal.value)
