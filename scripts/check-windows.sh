#!/usr/bin/env bash
# Lints the workspace for Windows. Nothing is linked, so it needs only that target's standard library.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

scripts/install-tools.sh windows
rustup_has_windows || export CARGO_ENCODED_RUSTFLAGS=--sysroot=$tools/rust-std-windows-$current_rust

# Without `pure`, blake3 asks for Microsoft's assembler.
lint() {
    NVCC_BUILD_SKIP=1 cargo clippy --locked --target "$windows" --features blake3/pure "$@" -- -D warnings
}

# The benchmark reads /proc, so it is for Linux alone.
lint --workspace --exclude nvcc-build-benches --all-targets --test '*' --all-features
lint --package nvcc-build --no-default-features
