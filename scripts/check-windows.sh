#!/usr/bin/env bash
# Lints the workspace for Windows. Nothing is linked, so it needs only that target's standard library.
set -euo pipefail
cd "$(dirname "$0")/.."

target=x86_64-pc-windows-msvc
tools=${NVCC_BUILD_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/nvcc-build-test-tools}

if [ ! -d "$(rustc --print target-libdir --target "$target")" ]; then
    version=$(rustc --version | cut -d' ' -f2)
    sysroot=$tools/rust-std-windows-$version
    if [ ! -e "$sysroot.recipe" ]; then
        echo "installing $sysroot"
        rm -rf "$sysroot"
        micromamba create --quiet --yes --prefix "$sysroot" --override-channels --channel conda-forge \
            --no-deps "rust-std-$target=$version"
        echo "--no-deps rust-std-$target=$version" >"$sysroot.recipe"
    fi
    export CARGO_ENCODED_RUSTFLAGS=--sysroot=$sysroot
fi

# Without `pure`, blake3 asks for Microsoft's assembler.
lint() {
    NVCC_BUILD_SKIP=1 cargo clippy --locked --target "$target" --features blake3/pure "$@" -- -D warnings
}

# The benchmark reads /proc, so it is for Linux alone.
lint --workspace --exclude nvcc-build-benches --all-targets --test '*' --all-features
for features in "" demangle bindgen cmake; do
    lint --package nvcc-build --no-default-features --features "$features"
done
