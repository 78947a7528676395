# shellcheck shell=bash disable=SC2034
# Names the tools that scripts/install-tools.sh installs. Scripts source it from the repository's root.

tools=${NVCC_BUILD_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/nvcc-build-test-tools}
library_rust=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' nvcc-build/Cargo.toml)
workspace_rust=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
current_rust=$(rustc --version | cut -d' ' -f2)
windows=x86_64-pc-windows-msvc

rustup_has_windows() {
    [ -d "$(rustc --print target-libdir --target "$windows")" ]
}

# CUDA 13.0 with cuBLAS, which is too large for CI.
cuda_with_cublas=$tools/cuda-13.0-cublas

install_cuda_with_cublas() {
    [ ! -d "$cuda_with_cublas" ] || return 0
    rm -rf "$cuda_with_cublas.partial"
    python3 -m pip install --quiet --no-compile --root-user-action=ignore --target "$cuda_with_cublas.partial" \
        'cuda-toolkit[nvcc,cudart,cccl,crt,nvvm,cublas]==13.0.2'
    mv "$cuda_with_cublas.partial" "$cuda_with_cublas"
}
