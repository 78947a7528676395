#!/usr/bin/env bash
# Prints the changelog's section for a tag, and fails unless the packages have that version.
# Usage: scripts/release-notes.sh vVERSION
set -euo pipefail
tag=${1:?name the tag, such as v0.2.0}
cd "$(dirname "$0")/.."

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
if [ "$tag" != "v$version" ]; then
    echo "error: the tag is $tag, and Cargo.toml has the version $version" >&2
    exit 1
fi
notes=$(awk -v heading="## $version" '/^## / { inside = $0 == heading; next } inside' CHANGELOG.md)
if [ -z "$notes" ]; then
    echo "error: CHANGELOG.md has no section \"## $version\"" >&2
    exit 1
fi
echo "$notes"
