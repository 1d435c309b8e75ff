"""A real Apache Kafka broker on loopback, installed on first use."""

import os
import socket
import subprocess
import sys
import uuid
from pathlib import Path

from support.server import wait_until

SET_UP = Path(__file__).parents[2] / "scripts" / "kafka_setup.sh"
LOOPBACK = "127.0.0.1"
USER = "dummy-user"
PASSWORD = "dummy-password"
PATIENCE_SECONDS = 120
JAVA_OPTIONS = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "OPEN",
    "listener.security.protocol.map": "OPEN:PLAINTEXT,LOCKED:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
    "sasl.enabled.mechanisms": "PLAIN",
    "listener.name.locked.plain.sasl.jaas.config": "org.apache.kafka.common.security.plain.PlainLoginModule required "
    f'user_{USER}="{PASSWORD}";',
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "log.cleaner.backoff.ms": 100,
    "log.cleaner.dedupe.buffer.size": 2**21,
}


def free_address():
    with socket.create_server((LOOPBACK, 0)) as free:
        return f"{LOOPBACK}:{free.getsockname()[1]}"


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, int(address.partition(":")[2]))) == 0


class Broker:
    """`servers` lets anyone in, and `locked_servers` only USER."""

    def __init__(self, folder):
        home = Path(subprocess.check_output([SET_UP], text=True).removesuffix("\n"))
        sys.path.append(str(home / "python"))
        import confluent_kafka.admin

        self.library = confluent_kafka
        self.servers, self.locked_servers, controller = free_address(), free_address(), free_address()
        listeners = f"OPEN://{self.servers},LOCKED://{self.locked_servers}"
        own = {
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "controller.quorum.voters": f"1@{controller}",
            "log.dirs": folder / "data",
        }
        properties = folder / "server.properties"
        properties.write_text("".join(f"{name}={value}\n" for name, value in (SETTINGS | own).items()))
        java = [home / "java" / "bin" / "java", *JAVA_OPTIONS, "-cp", home / "jars" / "*"]
        with (folder / "log").open("w") as log:
            options = {"env": {"PATH": os.environ["PATH"]}, "cwd": folder, "stdout": log, "stderr": log}
            storage = ["kafka.tools.StorageTool", "format", "--cluster-id", "A" * 21 + "g", "--config", properties]
            assert subprocess.run([*java, *storage], **options).returncode == 0, (folder / "log").read_text()
            self.process = subprocess.Popen([*java, "kafka.Kafka", properties], **options)
        wait_until(lambda: is_listening(self.servers) or self.process.poll() is not None, PATIENCE_SECONDS)
        assert self.process.poll() is None, (folder / "log").read_text()
        self.admin = confluent_kafka.admin.AdminClient({"bootstrap.servers": self.servers})

    def close(self):
        del self.admin
        self.process.kill()
        self.process.wait()

    def new_topic(self, partitions=1, name=None, settings=None):
        name = name or f"t-{uuid.uuid4().hex}"
        topic = self.library.admin.NewTopic(name, partitions, 1, config=settings or {})
        self.admin.create_topics([topic])[name].result()
        self._await_partitions(name, partitions)
        return name

    def delete_topic(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        self._await_partitions(topic, 0)

    def grow_topic(self, topic, partitions):
        self.admin.create_partitions([self.library.admin.NewPartitions(topic, partitions)])[topic].result()
        self._await_partitions(topic, partitions)

    def delete_records(self, topic, before):
        """Of the first partition, as retention would."""
        (future,) = self.admin.delete_records([self.library.TopicPartition(topic, 0, before)]).values()
        future.result()

    def producer(self, settings=None):
        own = {"bootstrap.servers": self.servers, "queue.buffering.max.messages": 0, "retry.backoff.ms": 20}
        return self.library.Producer(own | (settings or {}))

    def send(self, topic, values, partition=0, settings=None, **fields):
        producer = self.producer(settings)
        for value in values:
            producer.produce(topic, value, partition=partition, **fields)
        assert producer.flush(PATIENCE_SECONDS) == 0

    def _await_partitions(self, topic, count):
        def has_them():
            found = self.admin.list_topics(timeout=PATIENCE_SECONDS).topics.get(topic)
            return len(found.partitions if found else []) == count

        wait_until(has_them)
