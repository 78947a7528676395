#include "norm.cuh"
#include <cuda_bf16.h>
#include <cuda_fp16.h>

/// What each normalised column is multiplied by.
__constant__ float gains[GAINS];

/// Divides each row by its root mean square. It takes one block for each row, and `y` may be `x`.
template <class T> __global__ void __launch_bounds__(BLOCK) rms_norm(const T *x, T *y, Params params) {
    const size_t row = size_t(blockIdx.x) * params.columns;
    float squares = 0;
    for (size_t i = threadIdx.x; i < params.columns; i += BLOCK) squares += float(x[row + i]) * float(x[row + i]);
    const float scale = rsqrtf(block_sum(squares) / params.columns + params.epsilon);
    for (size_t i = threadIdx.x; i < params.columns; i += BLOCK)
        y[row + i] = T(activate(float(x[row + i]) * scale * gains[i % GAINS], params.act));
}

template __global__ void rms_norm(const float *, float *, Params);
template __global__ void rms_norm(const __half *, __half *, Params);
template __global__ void rms_norm(const __nv_bfloat16 *, __nv_bfloat16 *, Params);
