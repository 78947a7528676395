#!/usr/bin/env bash
# Prints how fast four kernels run in each mode. It needs nvcc 12.9 or later on PATH, and a GPU.
# A mode gives the very bytes that nvcc gives with its flag, as tests/e2e/heavy.rs checks.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

declare -A flags=([exact]=-O3 [split]=--split-compile=2 [draft]=--Ofast-compile=max)
for mode in exact split draft; do
    nvcc -arch=native "${flags[$mode]}" benches/modes/kernels.cu -o "$folder/$mode" &
done
wait
for mode in exact split draft; do
    echo "== $mode"
    "$folder/$mode"
done
