#!/usr/bin/env bash
# Checks that the published packages compile with the Rust releases that their `rust-version` names.
# Those toolchains come from conda-forge, into the folder of scripts/install-tools.sh.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

scripts/install-tools.sh msrv

# conda-forge's rustc would look for conda's own gcc.
host=$(rustc --print host-tuple | tr 'a-z-' 'A-Z_')
export "CARGO_TARGET_${host}_LINKER=cc" NVCC_BUILD_SKIP=1 CARGO_INCREMENTAL=0

check_with() {
    local release=$1 bin=$tools/rust-$1/bin
    shift
    "$bin/rustc" --version | grep -F "rustc $release."
    RUSTC=$bin/rustc "$bin/cargo" check --locked --all-features \
        --target-dir "${CARGO_TARGET_DIR:-target}/msrv" "$@"
}

check_with "$library_rust" -p nvcc-build
check_with "$workspace_rust" -p cargo-nvcc -p cuda-sys-demo
