// Times four kinds of kernel. scripts/mode-speed.sh builds this once for each mode.
#include <cub/block/block_reduce.cuh>
#include <cuda_fp16.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int SIDE = 4096;
constexpr size_t COUNT = size_t(SIDE) * SIDE;

__global__ void add(const float *a, const float *b, float *out) {
    size_t index = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    out[index] = a[index] + b[index];
}

// Each thread holds 4 by 4 results in registers.
__global__ void multiply(const float *a, const float *b, float *out) {
    __shared__ float left[16][65], right[16][65];
    float sums[4][4] = {};
    int row = blockIdx.y * 64, column = blockIdx.x * 64, thread = threadIdx.y * 16 + threadIdx.x;
    for (int step = 0; step < SIDE; step += 16) {
        for (int item = thread; item < 1024; item += 256) {
            left[item % 16][item / 16] = a[(row + item / 16) * SIDE + step + item % 16];
            right[item / 64][item % 64] = b[(step + item / 64) * SIDE + column + item % 64];
        }
        __syncthreads();
        for (int k = 0; k < 16; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++)
                    sums[i][j] += left[k][threadIdx.y * 4 + i] * right[k][threadIdx.x * 4 + j];
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            out[(row + threadIdx.y * 4 + i) * SIDE + column + threadIdx.x * 4 + j] = sums[i][j];
}

__global__ void softmax(const float *a, const float *, float *out) {
    using Reduce = cub::BlockReduce<float, 256>;
    __shared__ Reduce::TempStorage storage;
    __shared__ float total;
    size_t start = size_t(blockIdx.x) * SIDE;
    float sum = 0;
    for (int item = threadIdx.x; item < SIDE; item += 256) sum += expf(a[start + item]);
    sum = Reduce(storage).Sum(sum);
    if (threadIdx.x == 0) total = sum;
    __syncthreads();
    for (int item = threadIdx.x; item < SIDE; item += 256) out[start + item] = expf(a[start + item]) / total;
}

// Reads each word as eight 4-bit weights, as a quantised model does.
__global__ void dequantise(const float *a, const float *b, float *out) {
    size_t index = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    unsigned word = __float_as_uint(a[index]);
    __half scale = __float2half(b[index]), sum = 0;
    for (int shift = 0; shift < 32; shift += 4) sum = __hfma(__int2half_rn((word >> shift) & 15), scale, sum);
    out[index] = __half2float(sum);
}

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    std::exit(1);
}

using Kernel = void (*)(const float *, const float *, float *);

// Prints the median of 21 runs, and the sum of the results, which has to be the same in each mode.
static void measure(const char *name, Kernel kernel, dim3 grid, dim3 block, const float *in, float *out) {
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    std::vector<float> times(21), results(COUNT);
    for (float &time : times) {
        check(cudaEventRecord(start));
        kernel<<<grid, block>>>(in, in + COUNT, out);
        check(cudaEventRecord(end));
        check(cudaEventSynchronize(end));
        check(cudaEventElapsedTime(&time, start, end));
    }
    check(cudaGetLastError());
    check(cudaMemcpy(results.data(), out, COUNT * sizeof(float), cudaMemcpyDeviceToHost));
    double sum = 0;
    for (float result : results) sum += result;
    std::sort(times.begin(), times.end());
    std::printf("%-12s %9.3f ms   sum %.6e\n", name, times[10], sum);
}

int main() {
    std::vector<float> values(2 * COUNT);
    for (size_t index = 0; index < values.size(); index++) values[index] = index * 7919 % 1000 / 1000.0f;
    float *in, *out;
    check(cudaMalloc(&in, 2 * COUNT * sizeof(float)));
    check(cudaMalloc(&out, COUNT * sizeof(float)));
    check(cudaMemcpy(in, values.data(), 2 * COUNT * sizeof(float), cudaMemcpyHostToDevice));
    measure("add", add, COUNT / 256, 256, in, out);
    measure("multiply", multiply, dim3(SIDE / 64, SIDE / 64), dim3(16, 16), in, out);
    measure("softmax", softmax, SIDE, 256, in, out);
    measure("dequantise", dequantise, COUNT / 256, 256, in, out);
}
