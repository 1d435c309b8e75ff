# ./dev fuzz-parsers, which sources this after set_up.
# shellcheck shell=bash

fuzz_tools=$tools/fuzz
fuzz_build=$root/build-fuzz
fuzz_targets=$(basename -s _fuzzer.cpp tests/parsers/*_fuzzer.cpp | xargs)

fuzz_usage() {
    cat <<END
usage: ./dev fuzz-parsers [--seconds N] [TARGET [INPUT...]]

Runs libFuzzer with ASan and UBSan on each target, or on this one, for N seconds each (60). Fails on a finding.
With inputs, runs only those files.

targets: $fuzz_targets

build-fuzz/ keeps each target's corpus for the next run, its log, and the inputs of its findings.
END
}

# Clang, with the C++ library and the linker of the environment's GCC, whose objects it links.
build_fuzzers() {
    local target=x86_64-conda-linux-gnu
    local flags="--driver-mode=g++ --target=$target --gcc-toolchain=$environment --sysroot=$environment/$target/sysroot"
    compiler=$fuzz_tools/bin/clang-22 CXXFLAGS=$flags LDFLAGS=--ld-path=$environment/bin/$target-ld \
        build_in "$fuzz_build" Fuzz parser_fuzzers
}

write_seeds() {
    local seeds=$fuzz_build/seeds
    if [ -f "$seeds/complete" ] &&
        [ -z "$(find tests/sql tests/parsers/seeds.py build/libupwell_engine.so -newer "$seeds/complete")" ]; then
        return
    fi
    echo "dev: running the SQL scripts for seeds"
    PYTHONPATH=$PYTHONPATH:$root/tests python tests/parsers/seeds.py "$seeds"
    touch "$seeds/complete"
}

# run_fuzzer TARGET ARG...
run_fuzzer() {
    ASAN_OPTIONS=detect_stack_use_after_return=1:quarantine_size_mb=64:malloc_context_size=8 \
        UBSAN_OPTIONS=print_stacktrace=1 ASAN_SYMBOLIZER_PATH=$fuzz_tools/bin/llvm-symbolizer-22 \
        "$fuzz_build/bin/$1_fuzzer" -timeout=30 -rss_limit_mb=4096 "${@:2}"
}

fuzz() {
    local target=$1 corpus=$fuzz_build/corpus/$1 log=$fuzz_build/$1.log
    mkdir -p "$corpus" "$fuzz_build/findings"
    if run_fuzzer "$target" -max_total_time="$seconds" -entropic_scale_per_exec_time=1 -print_funcs=0 \
        -dict="$fuzz_build/seeds/$target.dict" -artifact_prefix="$fuzz_build/findings/$target-" \
        "$corpus" "$fuzz_build/seeds/$target" >"$log" 2>&1; then
        echo "$target: no finding. $(grep -a '^Done' "$log")"
    else
        grep -av '^#[0-9]' "$log" | cut -c 1-300 >&2
        echo "$target: a finding. Repeat it with: ./dev fuzz-parsers $target FILE" >&2
        return 1
    fi
}

seconds=60
while [[ ${1:-} == -* ]]; do
    case $1 in
    --seconds)
        [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || die "--seconds needs a positive whole number"
        seconds=$2
        shift 2
        ;;
    -h | --help)
        fuzz_usage
        exit
        ;;
    *) die "fuzz-parsers has no option $1; see --help" ;;
    esac
done
[ $# -eq 0 ] || [ -f "tests/parsers/$1_fuzzer.cpp" ] || die "there is no target $1, only: $fuzz_targets"

locked "$tools/fuzz.lock" install_environment "$root/scripts/fuzz-environment.yml" "$fuzz_tools" >&2
run_ninja
locked "$root/.cache/build-fuzz.lock" build_fuzzers

# In memory if possible, where a commit's syncs cost nothing.
TMPDIR=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT

if [ $# -gt 1 ]; then
    run_fuzzer "$@"
    exit
fi
write_seeds
status=0
for target in ${1:-$fuzz_targets}; do fuzz "$target" || status=1; done
exit $status
