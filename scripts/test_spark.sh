# `./dev test-spark [PYTEST ARG...]`, which sources this after set_up.
# shellcheck shell=bash

run_ninja
scripts/spark_setup.sh >/dev/null # the tests would install Spark too, but in silence
# A path among the arguments takes the place of these.
exec pytest -q --spark --override-ini "testpaths=tests/sql tests/python/test_spark.py" "$@"
