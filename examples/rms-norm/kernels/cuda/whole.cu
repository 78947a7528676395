// Kernels that work on a whole array, each with a launch of another kind.
#include "norm.cuh"
#include <cooperative_groups.h>

/// Reverses `x` in one block, which needs shared memory for all of it.
__global__ void reverse(float *x, size_t length) {
    extern __shared__ float copy[];
    for (size_t i = threadIdx.x; i < length; i += BLOCK) copy[i] = x[i];
    __syncthreads();
    for (size_t i = threadIdx.x; i < length; i += BLOCK) x[i] = copy[length - 1 - i];
}

/// Subtracts the mean. `total` starts as zero, and the launch has to be cooperative.
__global__ void center(float *x, size_t length, float *total) {
    const auto grid = cooperative_groups::this_grid();
    float own = 0;
    for (size_t i = grid.thread_rank(); i < length; i += grid.size()) own += x[i];
    own = block_sum(own);
    if (threadIdx.x == 0) atomicAdd(total, own);
    grid.sync();
    for (size_t i = grid.thread_rank(); i < length; i += grid.size()) x[i] -= *total / length;
}

/// Adds `x` to `y`, four numbers in each thread.
__global__ void add(const float4 *x, float4 *y, size_t quads) {
    const size_t i = size_t(blockIdx.x) * BLOCK + threadIdx.x;
    if (i < quads) y[i] = {x[i].x + y[i].x, x[i].y + y[i].y, x[i].z + y[i].z, x[i].w + y[i].w};
}
