"""JSON events from a Kafka broker on this machine into a streaming table."""

from collections.abc import Iterator
from contextlib import closing
from statistics import median

import upwell
from benchmarks.bench import Bench
from benchmarks.report import at_least, figure, ms, noted, print_targets
from benchmarks.timing import time_call
from support.kafka import Broker

EVENTS = 2_000_000
PARTITIONS = 4
TABLE = """
CREATE STREAMING TABLE {name} AS
SELECT unnest(from_json(decode(value), '{{"id": "BIGINT", "at": "TIMESTAMP", "customer": "INTEGER", "kind": "VARCHAR",
    "page": "VARCHAR", "amount": "DECIMAL(9, 2)"}}')), partition, "offset"
FROM stream_kafka('{servers}', subscribe := '{topic}')"""


def events(numbers: range) -> Iterator[str]:
    for n in numbers:
        yield (
            f'{{"id": {n}, "at": "2024-06-01T{n // 3600 % 24:02}:{n // 60 % 60:02}:{n % 60:02}", '
            f'"customer": {n * 7919 % 100_003}, "kind": "{("view", "cart", "order")[n % 3]}", '
            f'"page": "/products/{n * 31 % 5003}", "amount": {n % 500}.25}}'
        )


def run(bench: Bench) -> None:
    count, rounds = int(EVENTS * (bench.options.scale or 1)), bench.options.rounds or 3
    with closing(Broker(bench.new_folder())) as broker, upwell.connect(bench.new_folder() / "lake") as lake:
        topic = broker.new_topic(PARTITIONS)
        names = [f"event_{number}" for number in range(rounds)]
        for name in names:
            lake.execute(TABLE.format(name=name, servers=broker.servers, topic=topic))
        for partition in range(PARTITIONS):
            broker.send(topic, events(range(partition, count, PARTITIONS)), partition)

        def time_refresh(name: str) -> float:
            return time_call(lambda: lake.execute(f"REFRESH STREAMING TABLE {name}"))

        rates = [count / time_refresh(name) * 1000 for name in names]
        idle = median(time_refresh(names[0]) for _ in range(11))
        expected = [(count, count, count, sum(n % 500 + 0.25 for n in range(count)))]
        for name in names:
            summary = lake.execute(f'SELECT count(*), count(DISTINCT id), count("at"), sum(amount) FROM {name}')
            bench.expect(summary.fetchall() == expected, name)
    print_targets(
        f"{count:,} events of six fields in {PARTITIONS} partitions, parsed and committed. Median of {rounds} runs.",
        [
            at_least("events a second", median(rates), 300_000, figure),
            noted("the slowest refresh, and the fastest", f"{figure(min(rates))}, {figure(max(rates))}"),
            noted("a refresh with no new event", ms(idle)),
        ],
    )
