# The set-up behind ./dev, which sources this with $root set. Every step does nothing if it is already done.
# shellcheck shell=bash

tools=${XDG_CACHE_HOME:-$HOME/.cache}/upwell-dev
environment=$tools/env
linters=$tools/lint
pyspark_client=$tools/pyspark-client
compiler=x86_64-conda-linux-gnu-g++

# libduckdb comes without headers, so they are taken from the source distribution of the same version.
duckdb_version=1.5.1
duckdb_sha256=b370d1620a34a4538ef66524fcee9de8171fa263c701036a92bc0b4c1f2f9c6d
duckdb_headers=$tools/duckdb-$duckdb_version
rattler_version=0.30.0

die() {
    echo "dev: $*" >&2
    exit 1
}

# locked FILE COMMAND...
locked() {
    [ -d "${1%/*}" ] || mkdir -p "${1%/*}"
    (
        flock 9
        "${@:2}"
    ) 9>"$1"
}

same_text() {
    [ -f "$2" ] && [ "$(<"$1")" = "$(<"$2")" ]
}

# install_packages create|install PREFIX SPEC...
install_packages() {
    local manager rattler=$tools/py-rattler-$rattler_version
    for manager in micromamba mamba conda; do
        if command -v $manager >/dev/null; then
            $manager "$1" --yes --quiet --prefix "$2" --override-channels --channel conda-forge "${@:3}"
            return
        fi
    done
    python3 -m pip --version >/dev/null || die "install either micromamba, mamba or conda, or Python 3 with pip"
    python3 -m pip install --quiet --upgrade --only-binary :all: --target "$rattler" "py-rattler==$rattler_version"
    PYTHONPATH=$rattler python3 "$root/scripts/install_with_rattler.py" "${@:2}"
}

# A prefix holds a copy of the file that it was made from. Without one, its installation did not finish.
install_environment() {
    local file=$1 prefix=$2 verb=install specs
    if same_text "$file" "$prefix/environment.yml"; then return; fi
    [ "$(uname -sm)" = "Linux x86_64" ] || die "only Linux on x86-64 is supported, and this is $(uname -sm)"
    echo "dev: installing the packages of ${file#"$root"/} in $prefix"
    if [ -f "$prefix/environment.yml" ]; then
        rm "$prefix/environment.yml"
    else
        rm -rf "$prefix"
        verb=create
    fi
    mapfile -t specs < <(sed -n '/^dependencies:/,$ s/^ *- *\([^ #]*\).*/\1/p' "$file")
    install_packages $verb "$prefix" "${specs[@]}"
    cp "$file" "$prefix/environment.yml"
}

# install_requirements FILE FOLDER
install_requirements() {
    if same_text "$1" "$2/requirements.txt"; then return; fi
    echo "dev: installing the packages of ${1#"$root"/} in $2"
    rm -rf "$2"
    python -m pip install --quiet --no-deps --only-binary :all: --root-user-action ignore --target "$2" -r "$1"
    cp "$1" "$2/requirements.txt"
}

fetch_duckdb_headers() {
    local patterns=('*/external/duckdb/*.'{h,hpp,tcc})
    if same_text <(echo "${patterns[*]}") "$duckdb_headers/patterns"; then return; fi
    echo "dev: fetching the headers of DuckDB $duckdb_version"
    local scratch=$duckdb_headers.partial
    rm -rf "$scratch"
    mkdir -p "$scratch/headers"
    echo "duckdb==$duckdb_version --hash=sha256:$duckdb_sha256" >"$scratch/requirement.txt"
    python -m pip download --quiet --no-deps --no-binary duckdb --dest "$scratch" -r "$scratch/requirement.txt"
    tar -xzf "$scratch/duckdb-$duckdb_version.tar.gz" -C "$scratch/headers" --no-same-owner --strip-components 3 \
        --wildcards "${patterns[@]}"
    echo "${patterns[*]}" >"$scratch/headers/patterns"
    rm -rf "$duckdb_headers"
    mv "$scratch/headers" "$duckdb_headers"
    rm -rf "$scratch"
}

set_up() {
    locked "$tools/env.lock" install_environment "$root/environment.yml" "$environment" >&2
    unset PYTHONHOME
    export PATH=$root/build/bin:$environment/bin:$PATH
    export PYTHONPATH=$root/python:$root/build/python PYTHONNOUSERSITE=1
    # With these, checkouts in different folders share compiled objects.
    export CCACHE_DIR=$tools/ccache CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
    export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    locked "$tools/env.lock" fetch_duckdb_headers >&2
    locked "$tools/env.lock" install_requirements "$root/scripts/pyspark-requirements.txt" "$pyspark_client" >&2
    PYTHONPATH+=:$pyspark_client
}

set_up_linters() {
    locked "$tools/lint.lock" install_environment "$root/scripts/lint-environment.yml" "$linters" >&2
    set_up
}

# build_in FOLDER BUILD_TYPE [TARGET...]
# Installed files keep their packages' dates, so ninja cannot see a changed environment: the build starts anew.
build_in() {
    local build=$1 type=$2 made_from
    shift 2
    made_from="$environment $(<"$root/environment.yml")"
    if [ ! -f "$build/made-from" ] || [ "$(<"$build/made-from")" != "$made_from" ]; then
        echo "dev: building Upwell in ${build#"$root"/}; the first time takes some minutes"
        rm -rf "$build"
        cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE="$type" \
            -DCMAKE_CXX_COMPILER="$compiler" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
            -DCMAKE_PREFIX_PATH="$environment" -DPython_EXECUTABLE="$environment/bin/python" \
            -DDUCKDB_SOURCE_DIR="$duckdb_headers"
        echo "$made_from" >"$build/made-from"
        ninja -C "$build" -j "$(nproc)" "$@"
    else
        ninja -C "$build" -j "$(nproc)" --quiet "$@"
    fi
}

configure_and_build() {
    build_in "$root/build" Release "$@"
}

# build_sanitized address|thread [TARGET...]
build_sanitized() {
    locked "$root/.cache/build-$1.lock" build_in "$root/build-$1" "${1^}" "${@:2}"
}
