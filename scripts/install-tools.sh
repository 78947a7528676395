#!/usr/bin/env bash
# Installs what parts of the tests need and this machine lacks, after listing it.
# Usage: scripts/install-tools.sh [--dry-run] [PART...]
# A part is lints, tests, examples or packages, which are the default, or windows, wine or msrv.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh

missing_packages=()
missing_folders=()
declare -A installers recipes

fail() {
    echo "error: $1" >&2
    echo "  help: $2" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

want_package() {
    [[ " ${missing_packages[*]} " == *" $1 "* ]] || missing_packages+=("$1")
}

# The tests set PATH to /usr/bin, so a program elsewhere does not count.
want_program() {
    local program=$1 package=${2:-$1}
    [ -x "/usr/bin/$program" ] || want_package "$package"
}

# The marker holds the recipe, so a changed recipe or an interrupted install starts over.
want_folder() {
    local name=$1 installer=$2
    shift 2
    if [ -d "$tools/$name" ] && [ "$(cat "$tools/$name.recipe" 2>/dev/null)" = "$*" ]; then
        return
    fi
    [ -n "${recipes[$name]:-}" ] || missing_folders+=("$name")
    installers[$name]=$installer
    recipes[$name]=$*
}

needs_of_a_build() {
    want_program g++
    want_folder cuda-13.0 pip 'cuda-toolkit[nvcc,cudart,cccl,crt,nvvm,curand]==13.0.2'
}

needs_of_examples() {
    needs_of_a_build
    want_program cmake
    want_program make
    # Debian's place, then that of other distributions.
    if ! compgen -G '/usr/lib/llvm-*/lib/libclang.so' >/dev/null &&
        ! compgen -G '/usr/lib*/libclang.so' >/dev/null; then
        want_package libclang-dev
    fi
}

needs_of_tests() {
    needs_of_examples
    want_program clangd
    want_program curl
    want_program git
    want_program clang++ clang
    want_program aarch64-linux-gnu-g++ g++-aarch64-linux-gnu
    want_program ld.lld lld
    want_program ninja ninja-build
    want_program qemu-aarch64 qemu-user
    want_program redis-server
    # CUDA 12.0 accepts gcc up to 12, and some tests need a g++ that is not the default one.
    want_program g++-12
    [[ $(/usr/bin/gcc -dumpversion) != 12* ]] || want_program g++-11
    want_folder cuda-newest pip nvidia-cuda-{nvcc,crt,runtime,cuobjdump,nvdisasm}'==13.5.*' \
        'nvidia-nvvm==13.5.*' 'nvidia-cuda-cccl==13.3.5.*'
    want_folder cudart-aarch64 pip --only-binary=:all: --platform manylinux2014_aarch64 nvidia-cuda-runtime==13.0.96
    want_folder cuda-12.9 micromamba cuda-nvcc=12.9 cuda-cuobjdump=12.9
    want_folder cuda-12.0 micromamba cuda-nvcc=12.0
    want_folder uv pip 'uv==0.13.*'
    want_folder build-tools micromamba cmake=4 sccache
}

# Clippy runs the examples' build scripts.
needs_of_lints() {
    needs_of_examples
    needs_of_windows
    want_folder mypy pip 'mypy==1.*'
    has shellcheck || want_package shellcheck
    has cargo-deny || want_folder cargo-deny micromamba cargo-deny=0.19
}

# The package asks for Windows itself, which a lint does not need.
needs_of_windows() {
    rustup_has_windows ||
        want_folder "rust-std-windows-$current_rust" micromamba --no-deps "rust-std-$windows=$current_rust"
}

needs_of_wine() {
    local for_windows=(--only-binary=:all: --no-deps --platform win_amd64)
    needs_of_windows
    want_program wine
    [ -e /usr/lib/wine/wine64 ] || want_package wine64
    want_program clang
    want_program lld-link lld
    want_program llvm-dlltool llvm
    want_folder zig-windows pip "${for_windows[@]}" ziglang==0.13.0
    want_folder cuda-windows-13.0 pip "${for_windows[@]}" nvidia-{cuda-nvcc,cuda-crt,nvvm}==13.0.88 \
        nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85 nvidia-curand==10.4.0.35
    want_folder cuda-windows-newest pip "${for_windows[@]}" nvidia-{cuda-nvcc,cuda-crt,cuda-runtime,nvvm}'==13.5.*' \
        'nvidia-cuda-cccl==13.3.5.*' nvidia-curand==10.4.0.35
}

needs_of_packages() {
    needs_of_a_build
    needs_of_msrv
}

needs_of_msrv() {
    want_folder "rust-$library_rust" micromamba "rust=$library_rust"
    want_folder "rust-$workspace_rust" micromamba "rust=$workspace_rust"
}

announce() {
    local name
    echo "These are missing, and will be installed:"
    [ ${#missing_packages[@]} -eq 0 ] || echo "  with apt, as root: ${missing_packages[*]}"
    for name in "${missing_folders[@]}"; do
        echo "  with ${installers[$name]}, into $tools/$name: ${recipes[$name]}"
    done
}

# Finds a missing installer before the first download, not minutes after it.
check_installers() {
    if [ ${#missing_packages[@]} -gt 0 ] && ! has apt-get; then
        fail "there is no apt-get" "install your system's equals of: ${missing_packages[*]}"
    fi
    if [[ ${installers[*]} == *pip* ]] && ! python3 -m pip --version >/dev/null; then
        fail "there is no pip" "install python3-pip"
    fi
    if [[ ${installers[*]} == *micromamba* ]] && ! has micromamba; then
        fail "micromamba is not on PATH" \
            "see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
    fi
}

install_packages() {
    local as_root=()
    [ "$(id -u)" -eq 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -q
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "$@"
}

install_folder() {
    local folder=$tools/$1 installer=${installers[$1]} recipe
    read -ra recipe <<<"${recipes[$1]}"
    echo "installing $folder"
    mkdir -p "$tools"
    rm -rf "$folder" "$folder.recipe"
    if [ "$installer" = pip ]; then
        # A variable, since pip before 22.1 refuses the option.
        PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --no-compile --target "$folder" "${recipe[@]}"
    else
        micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "${recipe[@]}"
    fi
    echo "${recipe[*]}" >"$folder.recipe"
}

is_dry_run=false
if [ "${1:-}" = --dry-run ]; then
    is_dry_run=true
    shift
fi
[ $# -gt 0 ] || set -- lints tests examples packages
for part in "$@"; do
    case $part in
    lints | tests | examples | packages | windows | wine | msrv) "needs_of_$part" ;;
    *) fail "there is no part \"$part\"" "name lints, tests, examples, packages, windows, wine or msrv" ;;
    esac
done

if [ ${#missing_packages[@]} -eq 0 ] && [ ${#missing_folders[@]} -eq 0 ]; then
    echo "Nothing needs installing for: $*"
    exit
fi
announce
if $is_dry_run; then
    exit
fi
check_installers
[ ${#missing_packages[@]} -eq 0 ] || install_packages "${missing_packages[@]}"
for name in "${missing_folders[@]}"; do
    install_folder "$name"
done
