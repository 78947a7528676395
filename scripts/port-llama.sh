#!/usr/bin/env bash
# Builds llama-cpp-sys-2 with ports/llama-cpp-sys-2/build.rs in FOLDER, and runs check.rs against it.
# With `cuda` it also compares the kernels with those of a plain CMake build. Slow, so not part of CI.
#
#   scripts/port-llama.sh FOLDER cpu
#   scripts/port-llama.sh FOLDER cuda [PATTERN...]
#
# A PATTERN, such as 'conv*.cu', keeps only those of ggml's CUDA files, and the two that check.rs
# needs. CUDA_ARCHS is one number, 80 by default.
set -euo pipefail

case ${2:-} in
cpu | cuda) ;;
*) echo "usage: port-llama.sh FOLDER cpu|cuda [PATTERN...]" >&2 && exit 2 ;;
esac
mkdir -p "$1"
folder=$(cd "$1" && pwd)
variant=$2
shift 2
cd "$(dirname "$0")/.."
source scripts/tools.sh
port=$PWD/ports/llama-cpp-sys-2
package=$folder/$variant
version=0.1.161

(cd "$folder" && cargo info --quiet "llama-cpp-sys-2@$version" >/dev/null)
sources=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"llama-cpp-sys-2-$version")
echo "build.rs has $(wc -l <"$port/build.rs") lines in place of $(wc -l <"${sources[0]}/build.rs")"
rm -rf "$package"
cp -rp "${sources[0]}" "$package"
cp "$port/build.rs" "$port/check.rs" Cargo.lock "$package"
sed -i '/^\[build-dependencies/,$d' "$package/Cargo.toml"
cat >>"$package/Cargo.toml" <<MANIFEST
[build-dependencies]
bindgen = "0.73"
cc = "1"
nvcc-build = { path = "$PWD/nvcc-build", features = ["cmake"] }

[[bin]]
name = "check"
path = "check.rs"

[workspace]
MANIFEST
cd "$package"

# The CPU's code is not optimised, which takes a fraction of the time. The kernels are a release's.
export CMAKE_C_FLAGS_RELEASE=-DNDEBUG CMAKE_CXX_FLAGS_RELEASE=-DNDEBUG GGML_CCACHE=OFF
export CARGO_TARGET_DIR=$folder/target CARGO_PROFILE_DEV_DEBUG=false
check=$CARGO_TARGET_DIR/debug/check

if [ "$variant" = cpu ]; then
    CUDA_HOME=/no/toolkit cargo build
    "$check"
    exit
fi

install_cuda_with_cublas
unset CUDACXX NVCC
export CUDA_HOME=$cuda_with_cublas/nvidia/cu13 CUDA_ARCHS=${CUDA_ARCHS:-80}

link_options=()
if [ $# -gt 0 ]; then
    others=(-name '*.cu' ! -name ggml-cuda.cu ! -name softmax.cu)
    for pattern in "$@"; do
        others+=(! -name "$pattern")
    done
    # The project finds its files by globs, but for these, which it names.
    find llama.cpp/ggml/src/ggml-cuda "${others[@]}" \( -name 'fattn-vec-*' -exec truncate -s 0 {} + -o -delete \)
    # The operations that are left out fail only when they are called.
    link_options=(-C "link-arg=-Wl,--unresolved-symbols=ignore-all,-z,lazy")
fi
cargo rustc --bin check --no-default-features --features cuda --message-format=json-render-diagnostics \
    -- "${link_options[@]}" >"$folder/messages.json"
out_dir=$(grep -o '"out_dir":"[^"]*/llama-cpp-sys-2-[^"]*' "$folder/messages.json" | cut -d'"' -f4)

# CMake by itself needs the folder and the names that the wheels lack, and a file for the driver.
toolkit=$folder/toolkit
if [ ! -d "$toolkit" ]; then
    cp -rs "$CUDA_HOME" "$toolkit"
    ln -s lib "$toolkit/lib64"
    for library in "$toolkit"/lib/*.so.*; do
        ln -s "$library" "${library%.so.*}.so"
    done
    touch "$toolkit/lib/libcuda.so"
fi
cmake -S llama.cpp -B "$folder/plain" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=OFF \
    -DCUDAToolkit_ROOT="$toolkit" -DCMAKE_CUDA_COMPILER="$toolkit/bin/nvcc" -DCMAKE_CUDA_ARCHITECTURES="$CUDA_ARCHS" \
    -DCMAKE_{C,CXX}_FLAGS_RELEASE=-DNDEBUG -DGGML_CUDA=ON -DGGML_{CCACHE,CUDA_NCCL,NATIVE}=OFF \
    -DLLAMA_BUILD_{COMMON,TESTS,EXAMPLES,SERVER,TOOLS,APP}=OFF
cmake --build "$folder/plain" --target ggml-cuda --parallel "$(nproc)" >/dev/null
binaries=$tools/cuda-newest/nvidia/cu13/bin
PATH=$binaries:$PATH python3 "$port/compare.py" "$binaries/cuobjdump" \
    "$out_dir/nvcc-build/llama/lib/libggml-cuda.a" "$folder/plain/ggml/src/ggml-cuda/libggml-cuda.a"

if ldd "$check" | grep -q 'libcuda.so.1 => not found'; then
    echo "skipped: $check is linked, and needs NVIDIA's driver to start"
else
    "$check" || [ $? -eq 77 ]
fi
