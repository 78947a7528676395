#!/usr/bin/env bash
# Checks that the published packages compile with the Rust release that `rust-version` names.
# That toolchain comes from conda-forge, into the folder of scripts/install-tools.sh.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

scripts/install-tools.sh msrv
toolchain=$tools/rust-$oldest_rust

export RUSTC=$toolchain/bin/rustc
"$RUSTC" --version | grep -F "rustc $oldest_rust."
# conda-forge's rustc would look for conda's own gcc.
host=$("$RUSTC" --print host-tuple | tr 'a-z-' 'A-Z_')
export "CARGO_TARGET_${host}_LINKER=cc"

NVCC_BUILD_SKIP=1 CARGO_INCREMENTAL=0 "$toolchain/bin/cargo" check --locked --all-features \
    --target-dir "${CARGO_TARGET_DIR:-target}/msrv" -p nvcc-build -p cargo-nvcc -p cuda-sys-demo
