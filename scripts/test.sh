#!/usr/bin/env bash
# Runs every check that needs no GPU, after installing what it needs and this machine lacks.
# Usage: scripts/test.sh [PART...], where a part is lints, tests, examples or packages.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh
source scripts/isolate.sh

export NVCC_BUILD_CACHE_DIR=$PWD/target/nvcc-build-cache CARGO_INCREMENTAL=0

lints() {
    cargo fmt --all --check
    git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck --external-sources
    git ls-files -z '*.py' | PYTHONPATH=$tools/mypy xargs -0 python3 -m mypy --strict --cache-dir=target/mypy
    PATH=$PATH:$tools/cargo-deny/bin cargo deny --locked check licenses bans sources
    cargo clippy --locked --workspace --all-targets --test '*' --all-features -- -D warnings
    for features in "" bindgen cli cmake; do
        cargo clippy --locked --package nvcc-build --features "$features" -- -D warnings
    done
    RUSTDOCFLAGS="-D warnings" cargo doc --locked --workspace --all-features --no-deps
    scripts/check-windows.sh
}

# `--test '*'` includes the targets with `test = false`, which `--all-targets` leaves out.
tests() {
    NVCC_BUILD_BINDINGS=check cargo test --locked --workspace --lib --bins --test '*'
    NVCC_BUILD_BINDINGS=check cargo test --locked --workspace --doc
}

# Each is built, linked and started, and says that it sees no GPU.
examples() {
    local manifest out=target/cmake-drives-cargo
    for manifest in examples/*/Cargo.toml; do
        # CMake drives the first. The second takes long and downloads cuBLAS, so it is an ignored test.
        [[ $manifest =~ /(cmake-drives-cargo|cutlass)/ ]] || cargo run --quiet --locked --manifest-path "$manifest"
    done
    rm -rf "$out"
    cmake -S examples/cmake-drives-cargo -B "$out" -DCARGO_TARGET_DIR="$PWD/target"
    cmake --build "$out"
    ctest --test-dir "$out" --output-on-failure
    cargo run --quiet --locked --package cuda-sys-demo --features cmake
    scripts/check-released-examples.sh
}

packages() {
    scripts/check-msrv.sh
    scripts/check-packages.sh
}

run_parts() {
    local part started
    for part in "$@"; do
        started=$SECONDS
        "$part"
        echo "== $part passed in $((SECONDS - started)) s"
    done
}

# `packages` builds in folders of its own, so it can use the cores that the other two leave idle.
run_all_parts() {
    local log=target/packages.log
    (
        # A script's background jobs ignore Ctrl-C unless told otherwise.
        trap - INT
        run_parts packages >"$log" 2>&1
    ) &
    trap 'wait' EXIT
    run_parts examples lints
    if ! wait $!; then
        cat "$log"
        exit 1
    fi
    tail -n 1 "$log"
    run_parts tests
}

for part in "$@"; do
    if [[ ! $part =~ ^(lints|tests|examples|packages)$ ]]; then
        echo "error: there is no part \"$part\": name lints, tests, examples or packages" >&2
        exit 2
    fi
done
scripts/install-tools.sh "$@"
if [ $# -eq 0 ]; then
    run_all_parts
else
    run_parts "$@"
fi
