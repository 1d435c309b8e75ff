# ./dev sanitize, which sources this after set_up.
# shellcheck shell=bash

sanitize_usage() {
    cat <<'END'
usage: ./dev sanitize [address [PYTEST_ARG...] | thread [GTEST_ARG...]]

Builds Upwell with sanitizers and runs tests; any report fails the command. Without arguments, does both of:

  address   ASan, UBSan and libstdc++'s assertions, in build-address/: the C++ tests, pytest, and 50 random views.
            With arguments, only pytest with those.
  thread    TSan, in build-thread/: the tests of tests/unit/concurrency*.cpp, and without arguments a server.
END
}

# Reports also go to files, because a test may expect its child process to fail, or hide what it prints.
with_reports_in() {
    local reports=$1 status=0 report
    rm -rf "$reports"
    mkdir -p "$reports"
    ASAN_OPTIONS=log_path=$reports/asan:abort_on_error=1:detect_stack_use_after_return=1 \
        UBSAN_OPTIONS=log_path=$reports/ubsan:abort_on_error=1:print_stacktrace=1 \
        TSAN_OPTIONS="log_path=$reports/tsan:suppressions=$root/tests/sanitizers/tsan.supp ${TSAN_OPTIONS:-}" \
        "${@:2}" || status=1
    for report in "$reports"/*; do
        [ -f "$report" ] || continue
        cat "$report" >&2
        status=1
    done
    return $status
}

# Python is not instrumented, so ASan is preloaded, with the C++ library whose `throw` it intercepts. Python leaks.
python_with_asan() {
    LD_PRELOAD="$environment/lib/libasan.so $environment/lib/libstdc++.so" ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 \
        PYTHONPATH=$root/python:$root/build-address/python:$root/tests python "$@"
}

pytest_with_asan() {
    python_with_asan -m pytest -q --capture=sys --ignore tests/python/test_spark.py "$@"
}

all_address_tests() {
    local status=0 program
    for program in "$@"; do "$program" --gtest_brief=1 || status=1; done
    pytest_with_asan -n auto || status=1
    python_with_asan -m fuzz --queries 50 --seed 1 || status=1
    return $status
}

sanitize_address() {
    local build=$root/build-address programs=(unit_tests fault_tests)
    local PATH=$build/bin:$PATH
    build_sanitized address all
    if [ $# -gt 0 ]; then
        with_reports_in "$build/reports" pytest_with_asan "$@"
        return
    fi
    build_sanitized address "${programs[@]}"
    with_reports_in "$build/reports" all_address_tests "${programs[@]}"
}

sanitize_thread() {
    local build=$root/build-thread
    build_sanitized thread concurrency_tests upwell
    with_reports_in "$build/reports" "$build/bin/concurrency_tests" "$@"
    if [ $# -gt 0 ]; then return; fi
    # Only the server is instrumented.
    locked "$root/.cache/build.lock" configure_and_build
    PATH=$build/bin:$PATH with_reports_in "$build/reports" pytest -q tests/server/test_{schedules,postgres_connections}.py
}

case ${1:-both} in
address | thread) "sanitize_$1" "${@:2}" ;;
both)
    sanitize_address
    sanitize_thread
    ;;
-h | --help) sanitize_usage ;;
*)
    sanitize_usage >&2
    exit 1
    ;;
esac
