#!/usr/bin/env bash
# Binds the kernels of two published crates. It takes minutes, so CI does not run it.
#
#   CUDA_HOME=... scripts/bind-real-crates.sh [launchers] [kernels]
#
# launchers  binds and links eight files of mistralrs-quant with no header, compares the result with
#            that crate's own declarations, and prints what binding costs in CPU time.
# kernels    builds candle-kernels' device-only files as fatbins with cudarc wrappers, and a program
#            that checks one kernel on a GPU and times loading. CUDA_ARCHS is 90 unless it is set.
set -euo pipefail

repository=$(cd "$(dirname "$0")/.." && pwd)
target=${CARGO_TARGET_DIR:-$repository/target}
work=$target/real-bindings
parts=("$@")
[[ $# -gt 0 ]] || parts=(launchers kernels)
flags=(std=c++17 flag=-O3 flag=--expt-relaxed-constexpr cargo_metadata=false)

# package FOLDER DEPENDENCIES: a crate of its own, outside the workspace.
package() {
    mkdir -p "$work/$1/src"
    printf '[package]\nname = "%s"\nedition = "2021"\n[workspace]\n[dependencies]\n%s\n' "$1" "$2" \
        >"$work/$1/Cargo.toml"
}

# download CRATE VERSION: prints the folder of its source.
download() {
    (cd / && cargo info --quiet "$1@$2" >/dev/null)
    local found=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$1-$2")
    echo "${found[0]}"
}

# cpu_seconds COMMAND...: its own and its children's.
cpu_seconds() {
    local TIMEFORMAT='%U %S'
    { time "$@" >&3 2>&3; } 3>&2 2>"$work/time"
    awk '{ print $1 + $2 }' "$work/time"
}

launchers() {
    local crate out=$work/launchers/out files=() file
    crate=$(download mistralrs-quant 0.8.1)
    for file in afq/afq blockwise_fp8/blockwise_fp8 hqq/hqq hqq/hqq_bitpack indexed_moe/indexed_moe \
        mxfp4/mxfp4_gemm rotary/rotary scalar_fp8/scalar_fp8; do
        files+=("file=$crate/kernels/$file.cu")
    done
    package launchers 'paste = "1"'
    cd "$work/launchers"
    rm -rf "$out" cache
    local build=(env "NVCC_BUILD_CACHE_DIR=$PWD/cache" "CUDA_ARCHS=80,86,89,90" "$script" "out_dir=$out"
        "${files[@]}" "${flags[@]}" flag=--use_fast_math warnings=false)
    local cold binding cached bound
    cold=$(cpu_seconds "${build[@]}" compile=corpus)
    cached=$(cpu_seconds "${build[@]}" compile=corpus)
    binding=$(cpu_seconds "${build[@]}" bind_launchers compile=corpus)
    bound=$(cpu_seconds "${build[@]}" bind_launchers compile=corpus)
    awk -v cold="$cold" -v cached="$cached" -v binding="$binding" -v bound="$bound" 'BEGIN {
        printf "CPU seconds: cold build %.1f; binding adds %.1f (%.1f %%); cached %.2f, and %.2f with bindings\n",
            cold, binding - cached, 100 * (binding - cached) / cold, cached, bound }'

    # The script's directives for cargo are the build script of the program that compares.
    "${build[@]}" bind_launchers cargo_metadata compile=corpus | grep '^cargo::rustc-link' >directives
    echo 'fn main() { print!("{}", include_str!("directives")); }' >build.rs
    ln -sfn "$crate/src" src/theirs
    cp "$repository/scripts/real-bindings/compare.rs" src/main.rs
    sed -nE 's/^    pub fn (\w+)\((.*)\).*/\1 \2/p' "$out/corpus.rs" | awk '
        { holes = ""; for (i = 2; i <= NF; i++) if ($i ~ /[^:]:$/) holes = holes "_,"
          list = list "compare!(" $1 ", " holes "),\n" }
        END { print "[" list "]" }' >src/list.rs
    cargo run --quiet
}

kernels() {
    local crate out=$work/kernels/out
    crate=$(download candle-kernels 0.11.1)
    package kernels 'cudarc = { version = "0.19", default-features = false, features = ["std", "driver", "nvrtc", "fallback-dynamic-loading", "cuda-12000"] }'
    cd "$work/kernels"
    local build=(env "CUDA_ARCHS=${CUDA_ARCHS:-90}" "$script" "out_dir=$out" "${flags[@]}" source_wrappers)
    "${build[@]}" "source_dir=$crate/src" exclude=moe exclude=mmq_gguf exclude=mmvq_gguf.cu compile_fatbins=fatbins
    "${build[@]}" "file=$crate/src/affine.cu" "file=$crate/src/unary.cu" ptx compile_fatbins=ptx
    printf '%s images, %s kernels, %s wrappers, %s arguments typed from PTX alone\n' \
        "$(grep -c 'include_bytes!' "$out/fatbins.rs")" "$(grep -c 'Kernel { name:' "$out/fatbins.rs")" \
        "$(grep -c 'pub unsafe fn' "$out/fatbins.rs")" "$(grep -cE '^ +arg[0-9]+: ' "$out/fatbins.rs" || true)"
    cp "$repository/scripts/real-bindings/candle.rs" src/main.rs
    cargo build --quiet
    echo "on a GPU, run: CUDA_CACHE_DISABLE=1 $CARGO_TARGET_DIR/debug/kernels"
}

cargo build --quiet --manifest-path "$repository/Cargo.toml" -p nvcc-build-tests --bin script
mkdir -p "$work"
# A copy, so that a build of the workspace does not replace it midway.
script=$(mktemp "$work/script.XXXXXX")
trap 'rm -f "$script"' EXIT
cp -p "$target/debug/script" "$script"
for part in "${parts[@]}"; do
    export CARGO_TARGET_DIR=$work/$part/target
    case $part in
    launchers) launchers ;;
    kernels) kernels ;;
    *) echo "there is no part \"$part\": give launchers, kernels or nothing" >&2 && exit 2 ;;
    esac
done
