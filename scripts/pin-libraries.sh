#!/usr/bin/env bash
# Writes the pip requirements, with hashes, of the libraries that belong to a version of the toolkit.
# Each line ends in the extras of the wheel `cuda-toolkit` that ask for it. Needs uv.
# Usage: scripts/pin-libraries.sh 13.0.2; then list the version in nvcc-build/src/fetch/pins.rs.
set -euo pipefail

version=${1:?usage: pin-libraries.sh VERSION}
pins=$(dirname "$0")/../nvcc-build/src/fetch/pins/$version-libraries.txt
extras='cublas|cufft|cufile|culibos|cupti|curand|cusolver|cusparse|npp|nvfatbin|nvjitlink|nvjpeg|nvml|nvrtc|nvtx|profiler'
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

uv pip install --quiet --no-deps --target "$work" "cuda-toolkit==$version"
# Where NVIDIA gives a range, its lower end is the version of this release.
sed -nE "s/^Requires-Dist: ([a-z0-9-]+)[^;]*[=>]=([0-9.]*[0-9])[^;]*;.*extra == ['\"]($extras)['\"].*/\1==\2 \3/p" \
    "$work"/*.dist-info/METADATA | sort -u >"$work/wanted"
cut -d' ' -f1 "$work/wanted" |
    uv pip compile --quiet --no-deps --generate-hashes --no-header --no-annotate - |
    while read -r line; do
        printf '%s ' "${line% \\}"
        [[ $line == *\\ ]] || echo
    done |
    while read -r requirement hashes; do
        echo "$requirement $hashes # $(grep "^${requirement%==*}==" "$work/wanted" | cut -d' ' -f2 | xargs)"
    done >"$work/pins"
mv "$work/pins" "$pins"
