#!/usr/bin/env bash
# Runs all that scripts/gpu-tests.sh has packed beside it. CUDA_HOME or PATH names the toolkit.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
toolkit=${CUDA_HOME:-$(dirname "$(dirname "$(realpath "$(command -v nvcc)")")")}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/cuda-13.0/nvidia" "$work/logs"
ln -s "$toolkit" "$work/cuda-13.0/nvidia/cu13"
export NVCC_BUILD_TEST_TOOLS=$work PACKED_PROGRAMS=$here/bin DEMO_PROGRAM=$here/bin/cuda-sys-demo REQUIRE_GPU=1
export LD_LIBRARY_PATH=$here/lib:$toolkit/lib64:$toolkit/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

names=() processes=()
start() {
    names+=("$(basename "$1")")
    "$@" >"$work/logs/${names[-1]}" 2>&1 &
    processes+=($!)
}

mapfile -t e2e_tests <"$here/e2e-tests"
start "$here/bin/e2e" --ignored "${e2e_tests[@]}"
# Without optimisation, the one that is skipped takes minutes to fill its 26 GB on the host.
for test in "$here"/tests/*; do
    start "$test" --include-ignored --show-output --skip past_32_bit_indices
done
for example in "$here"/examples/*; do
    start "$example"
done

failed=0
for index in "${!names[@]}"; do
    verdict=passed
    wait "${processes[index]}" || verdict=FAILED failed=$((failed + 1))
    echo "== ${names[index]} $verdict"
    cat "$work/logs/${names[index]}"
done
echo "$((${#names[@]} - failed)) passed, $failed failed"
[ "$failed" -eq 0 ]
