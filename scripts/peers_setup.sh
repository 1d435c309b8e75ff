#!/usr/bin/env bash
# Installs the Python writers of Iceberg and Paimon, the S3 server or clients of PostgreSQL, and prints the folder.
# tests/support/ runs this.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
source "$root/scripts/setup.sh"
source "$root/scripts/java_setup.sh"

install_jdbc() {
    local version=42.7.8 sha256=2a32a9dcbc42d67a50ad3a0de5efd102c8d2be46720045f2cbd6689f160ab7c7
    install_java
    if same_text <(echo $version) "$tools/jdbc/version"; then return; fi
    rm -rf "$tools/jdbc"
    fetch_jar org.postgresql:postgresql:$version $sha256 "$tools/jdbc"
    ln -s "$java_environment/lib/jvm" "$tools/jdbc/java"
    echo $version >"$tools/jdbc/version"
}

set_up
case $1 in
writers) locked "$tools/writers.lock" install_requirements "$root/scripts/writer-requirements.txt" "$tools/writers" >&2 ;;
s3) locked "$tools/s3.lock" install_environment "$root/scripts/s3-environment.yml" "$tools/s3" >&2 ;;
clients | odbc) locked "$tools/$1.lock" install_environment "$root/scripts/$1-environment.yml" "$tools/$1" >&2 ;;
jdbc) locked "$tools/spark.lock" install_jdbc >&2 ;;
*) die "there is no peer called $1" ;;
esac
echo "$tools/$1"
