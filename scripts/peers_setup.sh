#!/usr/bin/env bash
# Installs the Python writers of Iceberg and Paimon, or the S3 server, and prints the folder. tests/support/ runs this.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
source "$root/scripts/setup.sh"

set_up
case $1 in
writers) locked "$tools/writers.lock" install_requirements "$root/scripts/writer-requirements.txt" "$tools/writers" >&2 ;;
s3) locked "$tools/s3.lock" install_environment "$root/scripts/s3-environment.yml" "$tools/s3" >&2 ;;
*) die "there is no peer called $1" ;;
esac
echo "$tools/$1"
