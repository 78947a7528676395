#include "sum.cuh"

__global__ void shuffle(int *sum) {
    int total = threadIdx.x;
    for (int distance = 16; distance > 0; distance /= 2) total += __shfl_down_sync(~0u, total, distance);
    if (threadIdx.x == 0) *sum = total;
}

extern "C" int sum_by_shuffle() { return run_on_a_warp(shuffle); }

// Of the first GPU. Returns false if there is none.
extern "C" bool compute_capability(int *major, int *minor) {
    return !cudaDeviceGetAttribute(major, cudaDevAttrComputeCapabilityMajor, 0) &&
           !cudaDeviceGetAttribute(minor, cudaDevAttrComputeCapabilityMinor, 0);
}
