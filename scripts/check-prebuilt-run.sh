#!/usr/bin/env bash
# Runs what scripts/check-prebuilt.sh has installed beside it, and NVIDIA's tools on its compressed code.
# It needs Python 3.10, and nvcc, cuobjdump, compute-sanitizer and cuda-gdb on PATH.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
export REQUIRE_GPU=1
norm=$here/example-rms-norm
demo=("$here/cuda-sys-demo" --device gpu)

# Runs a command in the background, and looks for a pattern in what it prints.
names=() patterns=()
expect() {
    names+=("$1") patterns+=("$2")
    shift 2
    timeout 60 "$@" >"log${#names[@]}" 2>&1 &
}

cat >fault.cu <<'EOF'
__global__ void fault(int *out) {
    out[threadIdx.x] = 7;
}
int main() { int *out; cudaMalloc(&out, 4); fault<<<1, 2>>>(out); return cudaDeviceSynchronize(); }
EOF
python3 -m zipfile --extract "$here"/saxpy-*.whl .
debugger=(cuda-gdb --batch --nx -ex 'set breakpoint pending on')

expect "rms-norm" 'becomes \[1.00, 0.00\]' "$norm"
expect "the demo's library" '^all passed' sh -c '"$@" && echo all passed' sh "${demo[@]}"
expect "the demo's fat binary" '^passed' sh -c '"$@" && echo passed' sh "${demo[@]}" vecadd --via typed
expect "the wheel" '^\[12.0, 24.0\]' python3 -c 'import saxpy; print(saxpy.compute(2, [1, 2], [10, 20]))'
expect "cuobjdump on size" 'EXIT' cuobjdump -sass "${demo[0]}"
expect "compute-sanitizer on size" 'ERROR SUMMARY: 0 errors' compute-sanitizer "${demo[@]}" increment 41
expect "cuda-gdb on size" 'EXIT' "${debugger[@]}" -ex 'set cuda break_on_launch application' \
    -ex run -ex disassemble --args "${demo[@]}" increment 41
# This is the flag that a build gives nvcc by default.
nvcc -G -arch=sm_90 -Xfatbin=--compress-all fault.cu -o fault
expect "cuobjdump on balance" '^compressed' cuobjdump -sass fault
expect "compute-sanitizer on balance" 'at fault.*fault.cu:2' compute-sanitizer ./fault
expect "cuda-gdb on balance" 'hit Breakpoint 1.*fault<<<' "${debugger[@]}" -ex 'break fault.cu:2' -ex run ./fault
wait

failed=0
for index in "${!names[@]}"; do
    log=log$((index + 1))
    if line=$(grep -m1 -- "${patterns[index]}" "$log"); then
        echo "passed: ${names[index]}: $line"
    else
        echo "FAILED: ${names[index]}: no ${patterns[index]} in"
        tail -n 15 "$log"
        failed=$((failed + 1))
    fi
done
echo "$((${#names[@]} - failed)) passed, $failed failed"
[ "$failed" -eq 0 ]
