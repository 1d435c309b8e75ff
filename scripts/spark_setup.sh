#!/usr/bin/env bash
# Installs whatever is missing of Java, Spark and Delta, and prints their folder. tests/support/spark.py runs this.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
source "$root/scripts/setup.sh"

pyspark_version=4.1.4
py4j_version=0.10.9.9
delta_version=4.4.1
# Delta's other dependencies serve Unity Catalog, and tables in folders do not load them.
declare -A delta_jar_sha256=(
    [delta-spark_4.1_2.13]=ef0e152d6f43a22a4fed7b65a1b7508cee1e20a70f7d301fb53c6a9225e1b979
    [delta-storage]=f585818d646cb3625b305270ec24f3e6f0b6ea63ed9bac1ae8f340f8faaeae8f
)

java_environment=$tools/java
spark=$tools/spark-$pyspark_version-delta-$delta_version

# fetch_jar ARTIFACT FOLDER
fetch_jar() {
    local store trust=
    # conda-forge's Java does not know the certificates that were added to this system, as for a proxy.
    for store in /etc/ssl/certs/java/cacerts /etc/pki/java/cacerts; do
        if [ -f $store ]; then trust=-Djavax.net.ssl.trustStore=$store; fi
    done
    JAVA_HOME=$java_environment/lib/jvm MAVEN_OPTS="$trust ${MAVEN_OPTS:-}" "$java_environment/bin/mvn" \
        --batch-mode --quiet -Dmaven.repo.local="$tools/maven" \
        org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \
        -Dartifact="io.delta:$1:$delta_version" -DoutputDirectory="$2"
    sha256sum --check --quiet <<<"${delta_jar_sha256[$1]}  $2/$1-$delta_version.jar"
}

install_spark() {
    install_environment "$root/scripts/spark-environment.yml" "$java_environment"
    if [ -d "$spark" ]; then return; fi
    echo "dev: installing Spark $pyspark_version and Delta $delta_version in $spark"
    local artifact scratch=$spark.partial
    rm -rf "$scratch"
    for artifact in "${!delta_jar_sha256[@]}"; do
        fetch_jar "$artifact" "$scratch/jars"
    done
    python -m pip install --quiet --no-deps --target "$scratch/python" \
        "pyspark==$pyspark_version" "py4j==$py4j_version"
    ln -s "$java_environment/lib/jvm" "$scratch/java"
    mv "$scratch" "$spark"
}

set_up
locked "$tools/spark.lock" install_spark >&2
echo "$spark"
