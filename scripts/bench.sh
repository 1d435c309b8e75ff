# ./dev bench, which sources this after set_up. Installs the generators, builds what is measured, and runs benchmarks/.
# shellcheck shell=bash

export UPWELL_BENCH_TOOLS=$tools/bench

build_feldera_peer() {
    if ! command -v cargo >/dev/null; then
        install_environment "$root/scripts/bench-rust-environment.yml" "$UPWELL_BENCH_TOOLS/rust"
        export PATH=$PATH:$UPWELL_BENCH_TOOLS/rust/bin CARGO_HOME=$UPWELL_BENCH_TOOLS/cargo
        export CC=x86_64-conda-linux-gnu-gcc CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=x86_64-conda-linux-gnu-gcc
    fi
    cargo build --release --manifest-path "$root/benchmarks/feldera/Cargo.toml" --target-dir "$tools/feldera-target"
}

locked "$tools/bench.lock" install_requirements "$root/scripts/bench-requirements.txt" \
    "$UPWELL_BENCH_TOOLS/generators" >&2
locked "$root/.cache/build.lock" configure_and_build >&2
case " $* " in
*" feldera "* | *" all "*) locked "$tools/bench.lock" build_feldera_peer >&2 ;;
esac
export UPWELL_BENCH_FELDERA=$tools/feldera-target/release/feldera-peer
PYTHONPATH+=:$root:$root/tests exec python -m benchmarks "$@"
