#!/usr/bin/env bash
# Installs whatever is missing of Java, Spark, Delta, Iceberg and Paimon, and prints their folder. tests/support/spark.py runs this.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
source "$root/scripts/setup.sh"
source "$root/scripts/java_setup.sh"

pyspark_version=4.1.4
py4j_version=0.10.9.9
# Delta's other dependencies serve Unity Catalog, and tables in folders do not load them.
declare -A jar_sha256=(
    [io.delta:delta-spark_4.1_2.13:4.4.1]=ef0e152d6f43a22a4fed7b65a1b7508cee1e20a70f7d301fb53c6a9225e1b979
    [io.delta:delta-storage:4.4.1]=f585818d646cb3625b305270ec24f3e6f0b6ea63ed9bac1ae8f340f8faaeae8f
    [org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0]=3123c3798af642dd537230923548e013ef41cc28b6626e5225808cf5670a0f82
    [org.apache.paimon:paimon-bundle:1.4.2]=85a1587409e6c044b46eb20370a46ecd288576b8bc7aadf6b0432a4f2370f5d1
)

spark=$tools/spark-$pyspark_version-$(printf '%s\n' "${jar_sha256[@]}" | sort | sha256sum | cut -c 1-8)

install_spark() {
    install_java
    if [ -d "$spark" ]; then return; fi
    echo "dev: installing Spark $pyspark_version and the table formats' jars in $spark"
    local artifact scratch=$spark.partial
    rm -rf "$scratch"
    for artifact in "${!jar_sha256[@]}"; do
        fetch_jar "$artifact" "${jar_sha256[$artifact]}" "$scratch/jars"
    done
    python -m pip install --quiet --no-deps --target "$scratch/python" \
        "pyspark==$pyspark_version" "py4j==$py4j_version"
    ln -s "$java_environment/lib/jvm" "$scratch/java"
    mv "$scratch" "$spark"
}

set_up
locked "$tools/spark.lock" install_spark >&2
echo "$spark"
