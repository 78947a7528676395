#!/usr/bin/env bash
# Prints how fast four kernels run in each mode. It needs nvcc 12.9 or later and cargo-nvcc on PATH, and a GPU.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# The file is light, so Split would leave it whole unless it is given a number of parts.
export NVCC_BUILD_CACHE_DIR=$folder/cache NVCC_BUILD_PARTS=4
for mode in exact split draft; do
    mkdir "$folder/$mode"
    (
        NVCC_BUILD_MODE=$mode cargo-nvcc launch nvcc -arch=native -O3 -c benches/modes/kernels.cu -o "$folder/$mode/k.o"
        nvcc -arch=native "$folder/$mode/k.o" -o "$folder/$mode/program"
    ) &
done
wait
for mode in exact split draft; do
    echo "== $mode"
    "$folder/$mode/program"
done
