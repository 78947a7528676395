#include "norm.cuh"
#include <cub/device/device_reduce.cuh>

/// Sums `x` into `*total`. With null for `scratch`, it only sets `bytes` to the size that that needs.
extern "C" cudaError_t sum(void *scratch, size_t &bytes, const float *x, float *total, int length, cudaStream_t stream) {
    return cub::DeviceReduce::Sum(scratch, bytes, x, total, length, stream);
}
