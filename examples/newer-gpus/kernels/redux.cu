#include "sum.cuh"

// This instruction exists from architecture 80 on.
__global__ void redux(int *sum) {
    const int total = __reduce_add_sync(~0u, static_cast<int>(threadIdx.x));
    if (threadIdx.x == 0) *sum = total;
}

extern "C" int sum_by_redux() { return run_on_a_warp(redux); }
