#!/usr/bin/env bash
# Ships three crates with prebuilt folders, and installs them with nothing but Rust and its linker:
# the example rms-norm, the demo from CUDA 12.9, and a Python extension. Then checks them for a Mac.
# FOLDER/gpu gets the results, which a machine with a GPU of architecture 80 or later runs as FOLDER/gpu/run.
# Usage: scripts/check-prebuilt.sh FOLDER, outside the repository. A second run there reuses its builds.
set -euo pipefail
work=$(realpath -m "${1:?name a folder to work in}")
cd "$(dirname "$0")/.."
source scripts/tools.sh
scripts/install-tools.sh tests
source scripts/isolate.sh

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
rust=$(rustc --print sysroot)
mac=aarch64-apple-darwin
# conda-forge has no standard library for a Mac of each release of Rust.
rust_for_mac=1.90
export CARGO_PROFILE_DEV_DEBUG=0 CARGO_INCREMENTAL=0

fail() {
    echo "error: $*" >&2
    exit 1
}

prepare() {
    if [ -n "$(ls -A "$work" 2>/dev/null)" ] && [ ! -e "$work/made-by-check-prebuilt" ]; then
        fail "$work holds other files"
    fi
    rm -rf "$work"/{repository,packages,bare,gpu,installed,tmp}
    mkdir -p "$work"/{repository,packages,bare,gpu,tmp,.cargo}
    touch "$work/made-by-check-prebuilt"
    git ls-files -z --cached --others --exclude-standard |
        tar --create --null --ignore-failed-read --files-from=- | tar --extract -C "$work/repository"
    cp scripts/check-prebuilt-run.sh "$work/gpu/run"
    rm -f "$work/.cargo/config.toml"
    [ -x "$work/python/bin/maturin" ] || {
        python3 -m venv "$work/python"
        "$work/python/bin/pip" install --quiet 'maturin==1.*'
    }
    [ -d "$work/rust-for-mac/lib/rustlib/$mac" ] ||
        micromamba create --quiet --yes --prefix "$work/rust-for-mac" --override-channels \
            --channel conda-forge "rust=$rust_for_mac" "rust-std-$mac=$rust_for_mac"
}

# What an author changes: one line for each call, and libclang only behind a feature.
edit_the_crates() {
    local kernels=examples/rms-norm/kernels
    sed -i 's/^\( *\)\.compile.*/\1.prebuilt("prebuilt")\n&/' $kernels/build.rs cuda-sys-demo/build.rs
    sed -i '/^publish = false/d' examples/rms-norm/Cargo.toml $kernels/Cargo.toml
    sed -i "s/{ path = \"kernels\"/&, version = \"$version\"/" examples/rms-norm/Cargo.toml
    sed -i 's/, features = \["bindgen"\]//' $kernels/Cargo.toml
    printf '\n[features]\nbindgen = ["nvcc-build/bindgen"]\n' >>$kernels/Cargo.toml
    # The calls of the generated methods now have to compile even where there is no CUDA.
    sed -i '/^#!\[cfg(cuda_built)\]/d' examples/rms-norm/src/lib.rs
}

as_author() {
    CARGO_TARGET_DIR=$work/authors-target NVCC_BUILD_CACHE_DIR=$work/cache CUDA_ARCHS=80,90 "$@"
}

# Each folder is then checked without the cache.
write_folder() {
    as_author env NVCC_BUILD_PREBUILT=update cargo check --quiet --lib "$@"
    as_author env NVCC_BUILD_PREBUILT=check NVCC_BUILD_CACHE=off cargo check --quiet --lib "$@"
}

# Cargo takes the unpacked package in place of the registry's.
publish() {
    tar --extract --touch --file "$work/authors-target/package/$1-$version.crate" -C "$work/packages"
    rm "$work/packages/$1-$version/Cargo.lock"
    [ -e "$work/.cargo/config.toml" ] || echo '[patch.crates-io]' >"$work/.cargo/config.toml"
    echo "$1.path = \"packages/$1-$version\"" >>"$work/.cargo/config.toml"
    du -h "$work/authors-target/package/$1-$version.crate"
}

# cc and ld are the linker. as and ar come with ld, and the crate blake3 builds its assembly with them.
make_bare_path() {
    ln -s "$rust"/bin/{cargo,rustc} /usr/bin/{cc,ld,as,ar} "$work/bare"
}

as_user() {
    env --unset=CUDA_HOME --unset=CUDA_ARCHS PATH="$work/bare" LIBCLANG_PATH=/nowhere TMPDIR="$work/tmp" \
        CARGO_TARGET_DIR="$work/users-target" NVCC_BUILD_CACHE_DIR="$work/users-cache" NVCC_BUILD_FETCH=0 "$@"
}

# This machine may have a toolkit in one of the usual places.
check_that_nothing_was_compiled() {
    local reports
    mapfile -t reports < <(find "$work/users-target/debug" -path '*/nvcc-build/*/report.json')
    [ ${#reports[@]} -ge 4 ] || fail "the user's builds left only ${#reports[@]} reports"
    ! grep -L '"outcome": *"prebuilt"' "${reports[@]}" | grep . || fail "these builds compiled"
}

prepare
cd "$work/repository"
edit_the_crates

echo "== the author writes the folders, and packages the crates"
write_folder --package example-rms-norm-kernels --features bindgen
CUDA_HOME=$tools/cuda-12.9 write_folder --package cuda-sys-demo
crates=(nvcc-build example-rms-norm-kernels example-rms-norm cuda-sys-demo)
as_author cargo package --quiet --no-verify "${crates[@]/#/--package=}"
for crate in "${crates[@]}"; do
    publish "$crate"
done
cd tests/fixtures/python
write_folder --features bindgen
as_author "$work/python/bin/maturin" sdist --out "$work/packages"

echo "== a user installs them"
cd "$work"
make_bare_path
for crate in example-rms-norm cuda-sys-demo; do
    as_user cargo install --quiet --debug --root installed --path "packages/$crate-$version"
    strip -o "gpu/$crate" "installed/bin/$crate"
done
as_user PATH="$work/bare:$work/python/bin" MATURIN_PEP517_ARGS='--profile dev --strip' \
    pip wheel --quiet --no-build-isolation --no-cache-dir --wheel-dir gpu packages/saxpy-*.tar.gz
check_that_nothing_was_compiled
gpu/example-rms-norm
gpu/cuda-sys-demo increment 41 | grep -F "became [42]"

echo "== a colleague on a Mac checks them"
for crate in example-rms-norm cuda-sys-demo; do
    as_user RUSTC="$work/rust-for-mac/bin/rustc" CARGO_TARGET_DIR="$work/macs-target" \
        "$work/rust-for-mac/bin/cargo" check --quiet --target $mac --manifest-path "packages/$crate-$version/Cargo.toml"
done
echo "All of them work. Copy $work/gpu to a machine with a GPU, and start its file run."
