#pragma once

// Runs a kernel on one warp, and returns the number that it wrote, or -1 after an error.
inline int run_on_a_warp(void (*kernel)(int *)) {
    int *device = nullptr, sum = -1;
    if (cudaMalloc(&device, sizeof sum)) return -1;
    kernel<<<1, 32>>>(device);
    if (cudaGetLastError() || cudaMemcpy(&sum, device, sizeof sum, cudaMemcpyDeviceToHost)) sum = -1;
    cudaFree(device);
    return sum;
}
