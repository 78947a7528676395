#!/usr/bin/env bash
# Builds the examples and every test that needs a GPU into a new folder, which a machine with a GPU
# runs as FOLDER/run. That machine needs CUDA 13.0, a C++ compiler and architecture 90, but no Rust.
# Usage: scripts/gpu-tests.sh FOLDER
set -euo pipefail
folder=$(realpath -m "${1:?name the folder to make}")
cd "$(dirname "$0")/.."
source scripts/tools.sh
scripts/install-tools.sh examples
source scripts/isolate.sh
export CUDA_ARCHS=80,90 NVCC_BUILD_CACHE_DIR=$PWD/target/nvcc-build-cache

mkdir -p "$(dirname "$folder")"
mkdir "$folder" "$folder"/{examples,tests,bin,lib}

# Copies the programs of one kind, bin or test, that a cargo command builds.
pack() {
    local into=$1 kind=$2 program
    shift 2
    cargo "$@" --locked --message-format=json-render-diagnostics >"$folder/messages"
    while read -r program; do
        strip -o "$folder/$into/$(basename "$program")" "$program"
        ldd "$program" | awk -v ours="$PWD/target/" 'index($3, ours) == 1 && !/no-driver/ { print $3 }' |
            xargs --no-run-if-empty cp -t "$folder/lib"
    done < <(grep "\"kind\":\[\"$kind\"\]" "$folder/messages" | grep -o '"executable":"[^"]*' | cut -d'"' -f4)
    rm "$folder/messages"
}

# Only CMake can build the first of these, and the second is no member of the workspace.
examples=()
while read -r name; do
    [[ $name =~ ^example-(cmake-drives-cargo|cutlass)$ ]] || examples+=(--package "$name")
done < <(git ls-files 'examples/*Cargo.toml' | xargs sed -n 's/^name = "\(example-.*\)"$/\1/p')

pack examples bin build "${examples[@]}" --package cuda-sys-demo
mv "$folder/examples/cuda-sys-demo" "$folder/bin"
pack tests test test --no-run "${examples[@]}" --package cuda-sys-demo --test '*'
pack bin bin build --package cargo-nvcc --package nvcc-build-tests
pack bin test test --no-run --package nvcc-build-tests --test e2e
mv "$folder"/bin/e2e-* "$folder/bin/e2e"

# The others download, and the machine may have no network.
git grep -h -A1 '#\[ignore = "needs a GPU[^,]*"\]' tests/e2e | sed -n 's/^fn \(.*\)() {$/\1/p' >"$folder/e2e-tests"
cp scripts/gpu-tests-run.sh "$folder/run"
echo "Copy $folder to the machine with the GPU, and start its file run."
