#!/usr/bin/env bash
# Finds toolkits from real packages, and compiles, links and runs with each. CI has no time for this.
# Usage: scripts/check-platforms.sh [debian] [conda] [arm] [nix]
#
# The packages go among the test tools. Debian's appear in /usr, and Arm programs start by
# themselves, only inside namespaces that end with the test. That needs Linux 6.7 or later.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh
source scripts/isolate.sh

# Has a function fill a new folder of the tools, unless the folder is there.
install_once() {
    local folder=$tools/$1
    [ ! -e "$folder.done" ] || return 0
    echo "installing $folder"
    rm -rf "$folder"
    "$2" "$folder"
    touch "$folder.done"
}

# The packages are in Debian 12's non-free part, so apt gets a list of sources of its own.
unpack_debian() {
    local apt=$1/apt package
    mkdir -p "$apt/lists/partial"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
        "http://deb.debian.org/debian bookworm main non-free" >"$apt/sources.list"
    local options=(-q -o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt")
    apt-get "${options[@]}" update
    (cd "$apt" && apt-get "${options[@]}" download nvidia-cuda-{toolkit,dev} libcudart11.0 libnvvm4 libcu++-dev)
    for package in "$apt"/*.deb; do
        # The maths libraries are 2.5 GB, and no test links them.
        dpkg-deb --fsys-tarfile "$package" | tar --extract --directory "$1" \
            --exclude='libcublas*' --exclude='libcufft*' --exclude='libcurand*' \
            --exclude='libcusolver*' --exclude='libcusparse*' --exclude='libnpp*'
    done
    rm -rf "$apt"
}

create_conda() {
    micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge cuda-nvcc=13.0
}

download_arm() {
    PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --no-compile --no-deps --only-binary=:all: \
        --platform manylinux2014_aarch64 --target "$1" --requirement nvcc-build/src/fetch/pins/13.0.2.txt
}

# Runs one test, after a command that prepares its namespaces.
check() {
    local name=toolkits::$1 prepare=${2:-}
    local test=("$program" --ignored --exact "$name")
    [[ $("${test[@]}" --list) == "$name: test"* ]]
    if [ -z "$prepare" ]; then
        "${test[@]}"
    else
        TOOLS=$tools unshare --map-root-user --mount bash -ec "$prepare"$'\n''exec "$@"' bash "${test[@]}"
    fi
}

# shellcheck disable=SC2016
lay_debian_over_the_system='for folder in /usr /etc; do
    mount -t overlay overlay -o "lowerdir=$TOOLS/debian-11.8$folder:$folder" "$folder"
done'

# The two bytes at offset 18 of an ELF file name its processor.
run_arm_with_qemu='mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
echo -E ":arm:M:18:\xb7\x00::/usr/bin/qemu-aarch64:" >/proc/sys/fs/binfmt_misc/register'

[ $# -gt 0 ] || set -- debian conda arm nix
for platform in "$@"; do
    if [[ ! $platform =~ ^(debian|conda|arm|nix)$ ]]; then
        echo "error: name debian, conda, arm or nix, not \"$platform\"" >&2
        exit 2
    fi
done

scripts/install-tools.sh tests
program=$(cargo test --package nvcc-build-tests --test e2e --no-run --message-format=json-render-diagnostics |
    sed -n 's|.*"executable":"\([^"]*/e2e-[^"]*\)".*|\1|p')
for platform in "$@"; do
    echo "== $platform"
    case $platform in
    debian)
        install_once debian-11.8 unpack_debian
        check packages::debian "$lay_debian_over_the_system"
        ;;
    conda)
        install_once conda-13.0 create_conda
        check packages::conda
        ;;
    arm)
        install_once cuda-13.0-aarch64 download_arm
        check packages::arm_server "$run_arm_with_qemu"
        ;;
    nix) check nix::every_kind_of_build ;;
    esac
done
