#!/usr/bin/env bash
# Runs the library as a Windows program under Wine, with NVIDIA's Windows toolkit and a stand-in for MSVC.
# Usage: scripts/check-wine.sh [unit | 13.0 | newest] [TEST...]
# With no arguments it runs the unit tests, and then nvcc-build/tests/windows.rs with both toolkits.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

scripts/install-tools.sh wine
source scripts/isolate.sh
unset CUDA_HOME CC CXX AR CFLAGS CXXFLAGS INCLUDE LIB

work=$PWD/target/wine
export WINEPREFIX=$work/prefix WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe=' LC_ALL=C.UTF-8
source scripts/wine/prefix.sh
rustflags=(-Clinker=lld-link "-Lnative=$libraries")
rustup_has_windows || rustflags+=("--sysroot=$tools/rust-std-windows-$current_rust")

mkdir -p "$WINEPREFIX"
# Wine starts its services anew for each program, unless its server stays.
wineserver --persistent
trap 'wineserver --kill' EXIT
make_prefix
STAND_IN_ZIG=$(winepath -w "$tools/zig-windows/ziglang/zig.exe")
CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${rustflags[*]}")
export STAND_IN_ZIG CARGO_ENCODED_RUSTFLAGS CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUNNER=wine

# Without `pure`, blake3 asks for Microsoft's assembler. With it, it is slow unless optimised.
cargo_test() {
    cargo test --locked --target "$windows" --config profile.dev.package.blake3.opt-level=2 \
        --package nvcc-build --features cmake,blake3/pure "$@"
}

run_part() {
    local part=$1
    shift
    case $part in
    unit) cargo_test --lib -- "$@" ;;
    13.0 | newest)
        # NVIDIA's installer puts a toolkit below a folder with a space in its name, too.
        local toolkit="$drive/Program Files/CUDA $part"
        rm -rf "$toolkit"
        cp -r "$tools/cuda-windows-$part" "$toolkit"
        CUDA_HOME=$(winepath -w "$toolkit") cargo_test --test windows -- --ignored "$@"
        ;;
    *)
        echo "error: there is no part \"$part\"; name unit, 13.0 or newest" >&2
        exit 1
        ;;
    esac
}

if [ $# -gt 0 ]; then
    run_part "$@"
else
    for part in unit 13.0 newest; do
        run_part "$part"
    done
fi
