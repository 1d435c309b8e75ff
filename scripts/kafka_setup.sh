#!/usr/bin/env bash
# Installs whatever is missing of Java, Apache Kafka and a Python client, and prints their folder. tests/support/kafka.py runs this.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
source "$root/scripts/setup.sh"
source "$root/scripts/java_setup.sh"

jars=$root/scripts/kafka-jars.txt
kafka=$tools/kafka

install_kafka() {
    install_java
    install_requirements "$root/scripts/kafka-requirements.txt" "$kafka/python"
    if same_text "$jars" "$kafka/jars/list.txt"; then return; fi
    echo "dev: installing Apache Kafka in $kafka"
    local artifact sha256
    rm -rf "$kafka/jars"
    grep -v '^#' "$jars" | while read -r artifact sha256; do
        MAVEN_OPTS="-XX:TieredStopAtLevel=1 ${MAVEN_OPTS:-}" fetch_jar "$artifact" "$sha256" "$kafka/jars" </dev/null
    done
    ln -sfn "$java_environment/lib/jvm" "$kafka/java"
    cp "$jars" "$kafka/jars/list.txt"
}

set_up
locked "$tools/spark.lock" install_kafka >&2
echo "$kafka"
