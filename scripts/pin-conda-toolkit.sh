#!/usr/bin/env bash
# Writes the conda-forge packages, with hashes, from which a version of CUDA 12 is fetched for x86-64 Linux.
# Usage: scripts/pin-conda-toolkit.sh 12.9.1; then list the version in nvcc-build/src/fetch/pins.rs.
set -euo pipefail

version=${1:?usage: pin-conda-toolkit.sh VERSION}
pins=$(dirname "$0")/../nvcc-build/src/fetch/pins/$version.txt
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The packages that hold files. The others bring a gcc and its libraries, or only symlinks.
micromamba create --dry-run --json --yes --prefix "$work/plan" --platform linux-64 \
    --override-channels --channel conda-forge "cuda-nvcc=${version%.*}" |
    python3 -c '
import json, re, sys
for package in json.load(sys.stdin)["actions"]["LINK"]:
    if re.fullmatch("cuda-(.*-tools|nvvm-impl|(?!nvcc_).*_linux-64)", package["name"]):
        print("{name}={version}={build}[sha256={sha256}]".format(**package))
' | sort >"$work/pins"
mv "$work/pins" "$pins"
