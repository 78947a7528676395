#!/usr/bin/env bash
# Prepares a folder in which a part of candle-flash-attn is built with ports/candle-flash-attn/build.rs
# and with plain nvcc. The folder needs no cargo and no network, so it can go to a machine with a GPU.
# Any further arguments go to its measure.py, which is then run. Slow, so not part of CI.
#
# Usage: scripts/port-flash-attn.sh FOLDER [--arch 90] [PATTERN...]
set -euo pipefail

mkdir -p "${1:?usage: port-flash-attn.sh FOLDER [--arch 90] [PATTERN...]}"
folder=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/.."
source scripts/tools.sh
port=$PWD/ports/candle-flash-attn
version=0.11.1
export CUDA_HOME=${CUDA_HOME:-$tools/cuda-13.0/nvidia/cu13}

(cd "$folder" && cargo info --quiet "candle-flash-attn@$version" >/dev/null)
sources=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"candle-flash-attn-$version")
cp -r "${sources[0]}/kernels" "$port/check.cpp" "$port/measure.py" "$folder"
theirs=$(wc -l <"${sources[0]}/build.rs")
ours=$(wc -l <"$port/build.rs")
echo "build.rs has $ours lines in place of $theirs"
if [ $((ours * 5)) -gt "$theirs" ]; then
    echo "error: the port is more than a fifth as long" >&2
    exit 1
fi

# Building a package with one empty source compiles the script, and has it fetch CUTLASS.
package=$folder/package
mkdir -p "$package/kernels" "$package/src"
touch "$package/kernels/empty.cu" "$package/src/lib.rs"
cp "$port/build.rs" "$package"
cat >"$package/Cargo.toml" <<MANIFEST
[package]
name = "candle-flash-attn"
edition = "2021"

[build-dependencies]
nvcc-build = { path = "$PWD/nvcc-build" }

[workspace]
MANIFEST
script=$(cd "$package" && CUDA_ARCHS=80 NVCC_BUILD_CACHE_DIR=$folder/home cargo check --quiet --message-format=json |
    grep -o '[^"]*/candle-flash-attn-[^"]*/build-script-build')
strip -o "$folder/build-script" "$script"
rm -rf "$package"

[ $# -eq 0 ] || python3 "$folder/measure.py" "$@"
