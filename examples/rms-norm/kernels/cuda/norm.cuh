#pragma once
#include <cstddef>

/// Threads in a block of every kernel.
constexpr unsigned BLOCK = 256;
/// The gains repeat after this many columns.
constexpr size_t GAINS = 8;

/// What is applied to each result.
enum class Act { None, Relu, Silu };

/// How rows are normalised.
struct Params {
    /// Elements in a row.
    unsigned columns;
    /// Keeps a row of zeros finite.
    float epsilon;
    Act act;
};

__device__ inline float activate(float x, Act act) {
    if (act == Act::Silu) return x / (1 + __expf(-x));
    return act == Act::Relu ? fmaxf(x, 0) : x;
}

/// Gives each thread the sum over its block.
__device__ inline float block_sum(float own) {
    __shared__ float sums[BLOCK];
    sums[threadIdx.x] = own;
    for (unsigned half = BLOCK / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    __syncthreads();
    return sums[0];
}
