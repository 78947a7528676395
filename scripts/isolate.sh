# shellcheck shell=bash disable=SC2154
# Keeps the machine's own CUDA settings and GPU out of the checks. Scripts source it after tools.sh.

for variable in $(compgen -e); do
    case $variable in
    NVCC_BUILD_TEST_TOOLS) ;;
    CUDA* | NVCC* | DOCS_RS | REQUIRE_GPU) unset "$variable" ;;
    esac
done
export CUDA_HOME=$tools/cuda-13.0/nvidia/cu13 CUDA_ARCHS=80

# A GPU or a driver may be too old for that code. The loader stops at these empty files, so programs
# find no driver.
mkdir -p target/no-driver
touch target/no-driver/libcuda.so target/no-driver/libcuda.so.1
export LD_LIBRARY_PATH=$PWD/target/no-driver${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
