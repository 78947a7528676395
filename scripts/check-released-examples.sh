#!/usr/bin/env bash
# Builds and starts the examples of the last release with today's library. One that has not changed
# since is left out, as scripts/test.sh runs today's.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh
source scripts/isolate.sh

work=target/released-examples
rm -rf "$work"
mkdir -p "$work"
tar -xzmf tests/fixtures/released/af78eaa/examples.tar.gz -C "$work"
cp Cargo.lock "$work"
sed -e 's|^members = .*|members = ["examples/*"]|' -e '/^default-members/d' \
    -e 's|path = "nvcc-build"|path = "../../nvcc-build"|' Cargo.toml >"$work/Cargo.toml"

for old in "$work"/examples/*; do
    name=${old##*/}
    # CUTLASS takes too long, so its build script is among the examples of the manual.
    if [ "$name" != cutlass ] && ! diff -r "$old" "examples/$name" >/dev/null 2>&1; then
        echo "== $name, as it was released"
        cargo run --quiet --manifest-path "$old/Cargo.toml" --target-dir target
    fi
done
