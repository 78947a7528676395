#!/usr/bin/env bash
# Checks each way in which the packages reach a user, from a copy of the working tree:
# `cargo package`, a dependency on the packaged library or on a git URL, and `cargo install --git`.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh
source scripts/isolate.sh

packages=(nvcc-build cargo-nvcc cuda-sys-demo)
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

export NVCC_BUILD_CACHE_DIR=$work/cache NVCC_BUILD_FETCH=0
# One folder and one profile for all builds, so that each dependency is compiled once.
export CARGO_TARGET_DIR=$work/target CARGO_PROFILE_DEV_DEBUG=0 CARGO_INCREMENTAL=0

fail() {
    echo "error: $*" >&2
    exit 1
}

# Cargo keeps what it unpacks and clones by name and version, so it gets a home that goes away.
use_own_cargo_home() {
    local real=${CARGO_HOME:-$HOME/.cargo} shared
    cargo fetch --quiet --locked
    export CARGO_HOME=$work/cargo-home
    mkdir -p "$CARGO_HOME/registry"
    for shared in config config.toml credentials.toml registry/index registry/cache; do
        [ ! -e "$real/$shared" ] || ln -s "$real/$shared" "$CARGO_HOME/$shared"
    done
}

copy_into_a_repository() {
    mkdir "$work/repository"
    git ls-files -z --cached --others --exclude-standard |
        tar --create --null --ignore-failed-read --files-from=- | tar --extract -C "$work/repository"
    cd "$work/repository"
    git init --quiet
    git add --all
    git -c user.name=check -c user.email=check@example.invalid -c commit.gpgsign=false \
        commit --quiet --no-verify --message "The working tree"
}

check_contents() {
    local package=$1 folder=$work/$1-$version field file
    local fields=(description license rust-version readme keywords categories)
    tar --extract --file "$CARGO_TARGET_DIR/package/$package-$version.crate" -C "$work"
    for field in "${fields[@]}"; do
        grep -q "^$field = [\"[]" "$folder/Cargo.toml" || fail "$package has no $field"
    done
    for file in LICENSE-MIT LICENSE-APACHE; do
        cmp --silent "$file" "$folder/$file" || fail "$package lacks $file"
    done
}

# Prints the code of a page's Nth fenced block.
block() {
    sed 's|^//! \?||' "$1" | awk -v wanted="$2" '/^```/ { fences++; next } fences == 2 * wanted - 1'
}

# Builds the crate that a page teaches. Its blocks are commands, a kernel, build.rs and main.rs.
check_consumer() {
    local name=$1 source=$2 page=$3 folder=$work/$1
    mkdir -p "$folder/src" "$folder/kernels"
    cp Cargo.lock "$folder"
    cat >"$folder/Cargo.toml" <<EOF
[package]
name = "$name"
edition = "2024"

[build-dependencies]
nvcc-build = { $source }
EOF
    block "$page" 2 >"$folder/kernels/k.cu"
    block "$page" 3 >"$folder/build.rs"
    block "$page" 4 >"$folder/src/main.rs"
    # That is the runtime's answer where there is no driver, and isolate.sh hides any.
    [ "$(cd "$folder" && cargo run --quiet)" = "CUDA error 35" ] || fail "$name does not reach the CUDA runtime"
    cargo nvcc inspect --require "$CUDA_ARCHS" "$CARGO_TARGET_DIR/debug/$name" >/dev/null
}

use_own_cargo_home
copy_into_a_repository
url=file://$work/repository

echo "== cargo package"
cargo package --quiet --locked "${packages[@]/#/--package=}"
for package in "${packages[@]}"; do
    check_contents "$package"
done

echo "== cargo install --git"
export PATH=$work/installed/bin:$PATH
for package in cargo-nvcc cuda-sys-demo; do
    cargo install --quiet --locked --debug --root "$work/installed" --git "$url" "$package"
done
cargo nvcc doctor >/dev/null

echo "== a crate that depends on the library"
check_consumer from-package "path = \"$work/nvcc-build-$version\"" "$work/nvcc-build-$version/src/lib.rs"
check_consumer from-git "git = \"$url\"" docs/quick-start.md

echo "== the installed demo, without its build folder"
rm -rf "$CARGO_TARGET_DIR"
cargo nvcc inspect --require "$CUDA_ARCHS" "$work/installed/bin/cuda-sys-demo" >/dev/null
cuda-sys-demo increment 41 | grep -F "became [42]"
echo "All packages work."
