#!/usr/bin/env bash
# Writes the pip requirements, with hashes, from which a version of the toolkit is fetched.
# Usage: scripts/pin-toolkit.sh 13.0.2; then list the version in nvcc-build/src/fetch/pins.rs.
set -euo pipefail

version=${1:?usage: pin-toolkit.sh VERSION}
pins=$(dirname "$0")/../nvcc-build/src/fetch/pins/$version.txt
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python3 -m pip install --quiet --no-deps --root-user-action=ignore --target "$work" "cuda-toolkit==$version"
for package in nvidia-cuda-cccl nvidia-cuda-crt nvidia-cuda-nvcc nvidia-cuda-runtime nvidia-nvvm; do
    release=$(grep -m1 -oP "^Requires-Dist: $package ?==\K[0-9.]*[0-9]" "$work"/*.dist-info/METADATA)
    printf '%s==%s' "$package" "$release"
    curl --silent --show-error --fail --location "https://pypi.org/simple/$package/" |
        grep -F -- "-$release-py3-" | grep -oP '#sha256=\K[0-9a-f]{64}' | sort -u |
        while read -r hash; do printf ' \\\n    --hash=sha256:%s' "$hash"; done
    echo
done >"$work/pins"
mv "$work/pins" "$pins"
