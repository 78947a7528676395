#!/usr/bin/env bash
# The long checks of the replayed steps, which CI has no time for. Missing toolkits are installed.
# Usage: scripts/toolkit-matrix.sh steps [RELEASE...]     each toolkit against plain nvcc
#        scripts/toolkit-matrix.sh mutation [RELEASE...]  RANDOM_ROUNDS edits against the fingerprint
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/.."
source scripts/tools.sh
source scripts/isolate.sh

# Prints the root of a release.
install() {
    local release=$1 folder=$tools/cuda-$1
    [ "$release" != 13.5 ] || folder=$tools/cuda-newest
    if [[ $release == 12.* ]]; then
        [ -x "$folder/bin/nvcc" ] || micromamba create --quiet --yes --prefix "$folder" --override-channels \
            --channel conda-forge "cuda-nvcc=$release" "cuda-version=$release" >&2
        echo "$folder"
    else
        # The last digit tells the toolkit's pins from those in VERSION-libraries.txt.
        [ -d "$folder" ] || python3 -m pip install --quiet --no-compile --no-deps --root-user-action=ignore \
            --target "$folder" --requirement nvcc-build/src/fetch/pins/"$release".*[0-9].txt >&2
        echo "$folder/nvidia/cu13"
    fi
}

check=${1:-}
case $check in
steps)
    releases=(12.{0,1,2,4,6,8,9} 13.{0,1,2,3,4,5})
    tests=(differential::any_toolkit heavy::the_number_of_threads)
    ;;
mutation)
    releases=(12.0 12.9 13.0 13.5)
    tests=(mutation::)
    cargo info --quiet mistralrs-quant@0.8.1 >/dev/null
    kernels=$(echo "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/mistralrs-quant-0.8.1/kernels)
    export MUTATION_SOURCES=$kernels/rotary/rotary.cu:$kernels/hqq/hqq_bitpack.cu:$kernels/mxfp4/mxfp4_gemm.cu
    export RANDOM_ROUNDS=${RANDOM_ROUNDS:-300}
    ;;
*)
    echo "error: name steps or mutation, not \"$check\"" >&2
    exit 2
    ;;
esac
[ $# -lt 2 ] || releases=("${@:2}")

scripts/install-tools.sh tests
failed=()
for release in "${releases[@]}"; do
    echo "== CUDA $release"
    toolkit=$(install "$release")
    MATRIX_TOOLKIT=$toolkit cargo test --quiet --package nvcc-build-tests --test e2e -- \
        --include-ignored --nocapture "${tests[@]}" || failed+=("$release")
done
[ ${#failed[@]} -eq 0 ] || echo "failed on: ${failed[*]}"
[ ${#failed[@]} -eq 0 ]
