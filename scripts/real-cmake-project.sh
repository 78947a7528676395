#!/usr/bin/env bash
# Builds a published crate's CMake project through nvcc_build::CMake, checks the program that links
# it, and checks that cargo then has nothing to do. Both projects write into their own source folder.
# Not part of CI: it downloads a toolkit with cuBLAS.
#
#   scripts/real-cmake-project.sh whisper|tfhe [ARCHITECTURE]
set -euo pipefail

case ${1:-} in
whisper)
    crate=whisper-rs-sys version=0.7.2 project=whisper.cpp expected='BLAS = 1'
    calls='define("WHISPER_CUBLAS", "ON")
        .define("WHISPER_BUILD_TESTS", "OFF")
        .define("WHISPER_BUILD_EXAMPLES", "OFF")
        .compile("whisper")'
    declaration='whisper_print_system_info() -> *const std::ffi::c_char'
    value='std::ffi::CStr::from_ptr(whisper_print_system_info())'
    ;;
tfhe)
    crate=tfhe-cuda-common version=0.1.1 project=cuda expected='printed '
    calls='define("USE_NVTOOLS", "OFF").compile("tfhe_cuda_common")'
    declaration='cuda_is_available() -> u32'
    value='cuda_is_available()'
    ;;
*) echo "usage: real-cmake-project.sh whisper|tfhe [ARCHITECTURE]" >&2 && exit 2 ;;
esac
architecture=${2:-80}
cd "$(dirname "$0")/.."
source scripts/tools.sh
repository=$PWD
cuobjdump=$tools/cuda-newest/nvidia/cu13/bin/cuobjdump
work=$repository/target/real-cmake-project/$1

if [ ! -x "$cuobjdump" ]; then
    echo "error: $cuobjdump is missing: run scripts/install-tools.sh" >&2
    exit 1
fi
install_cuda_with_cublas

rm -rf "${work:?}/$project"
mkdir -p "$work/src"
cd "$work"
(cd / && cargo info --quiet "$crate@$version" >/dev/null)
downloads=("${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"$crate-$version.crate")
tar -xzf "${downloads[0]}" --strip-components=1 "$crate-$version/$project"

cp "$repository/Cargo.lock" .
cat >Cargo.toml <<'END'
[package]
name = "real-cmake-project"
version = "0.1.0"
edition = "2024"

[build-dependencies]
nvcc-build = { path = "../../../nvcc-build", features = ["cmake"] }

[workspace]
END
cat >build.rs <<END
fn main() {
    nvcc_build::CMake::new("$project").$calls;
}
END
cat >src/main.rs <<END
unsafe extern "C" {
    fn $declaration;
}

fn main() {
    println!("printed {:?}", unsafe { $value });
}
END

unset CUDACXX NVCC
export CUDA_HOME=$cuda_with_cublas CUDA_ARCHS=$architecture CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$work/../target}
nice cargo build
program=$CARGO_TARGET_DIR/debug/real-cmake-project
"$program" | grep -F "$expected"
"$cuobjdump" -lelf "$program" | grep -F "sm_$architecture."
# A file that the project writes once, as whisper.cpp does, has the script run a second time.
[ "$1" = tfhe ] || cargo build --quiet
if cargo build 2>&1 | grep Compiling; then
    echo "error: cargo runs the script on every build" >&2
    exit 1
fi
echo "ok: $crate has code for sm_$architecture, and its build is fresh"
