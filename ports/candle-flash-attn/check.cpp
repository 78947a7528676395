// Calls candle-flash-attn's launcher once, for causal attention in half precision with heads of 32,
// and compares the result with the definition, computed on the CPU. It exits with 77 if there is no GPU.

#include <cuda_fp16.h>
#include <cuda_runtime_api.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

using u32 = uint32_t;
extern "C" void run_mha(
    void *q, void *k, void *v, void *out, void *log_sums, void *slopes, int *q_starts, int *k_starts,
    u32 q_batch, u32 k_batch, u32 v_batch, u32 out_batch, u32 slopes_batch,
    u32 q_row, u32 k_row, u32 v_row, u32 out_row, u32 q_head, u32 k_head, u32 v_head, u32 out_head,
    u32 batches, u32 heads, u32 k_heads, u32 size, u32 rounded_size, float scale,
    u32 q_length, u32 k_length, u32 rounded_q_length, u32 rounded_k_length, u32 q_total,
    int is_bf16, int is_causal, int is_unpadded, int window_left, int window_right, float cap,
    int *blocks, u32 blocks_batch, int page_size, int *ranges, u32 ranges_batch, int most_ranges,
    void *stream);

// The length is no multiple of a tile, so the edges are checked too.
constexpr u32 BATCHES = 2, LENGTH = 200, ROUNDED_LENGTH = 256, HEADS = 3, SIZE = 32;
constexpr u32 ROW = HEADS * SIZE, BATCH = LENGTH * ROW, COUNT = BATCHES * BATCH;
// The results are up to 4 in size, where half precision has steps of 0.002.
constexpr double TOLERANCE = 0.01;
const float SCALE = 1 / std::sqrt(float(SIZE));

using Tensor = std::vector<__half>;

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::printf("FAIL attention: %s\n", cudaGetErrorString(status));
    std::exit(1);
}

static void *on_gpu(const Tensor &tensor) {
    void *memory = nullptr;
    check(cudaMalloc(&memory, COUNT * sizeof(__half)));
    check(cudaMemcpy(memory, tensor.data(), COUNT * sizeof(__half), cudaMemcpyHostToDevice));
    return memory;
}

static Tensor attend_on_gpu(const Tensor &q, const Tensor &k, const Tensor &v) {
    Tensor out(COUNT, __float2half(NAN));
    void *result = on_gpu(out), *log_sums = nullptr;
    check(cudaMalloc(&log_sums, BATCHES * HEADS * ROUNDED_LENGTH * sizeof(float)));
    run_mha(on_gpu(q), on_gpu(k), on_gpu(v), result, log_sums, nullptr, nullptr, nullptr,
            BATCH, BATCH, BATCH, BATCH, 0, ROW, ROW, ROW, ROW, SIZE, SIZE, SIZE, SIZE,
            BATCHES, HEADS, HEADS, SIZE, SIZE, SCALE,
            LENGTH, LENGTH, ROUNDED_LENGTH, ROUNDED_LENGTH, BATCHES * LENGTH,
            0, 1, 0, LENGTH, 0, 0, nullptr, 0, -1, nullptr, 0, 0, nullptr);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    check(cudaMemcpy(out.data(), result, COUNT * sizeof(__half), cudaMemcpyDeviceToHost));
    return out;
}

// One element of softmax(Q K' * SCALE) V, in which a row sees itself and the rows before it.
static double attend_on_cpu(const Tensor &q, const Tensor &k, const Tensor &v, u32 index) {
    const u32 column = index % SIZE, query = index - column, row = index % BATCH / ROW;
    double weights = 0, sum = 0;
    for (u32 back = 0; back <= row; back++) {
        const u32 key = query - back * ROW;
        double score = 0;
        for (u32 i = 0; i < SIZE; i++) score += __half2float(q[query + i]) * __half2float(k[key + i]);
        const double weight = std::exp(score * SCALE);
        weights += weight;
        sum += weight * __half2float(v[key + column]);
    }
    return sum / weights;
}

int main() {
    int gpus = 0;
    const cudaError_t status = cudaGetDeviceCount(&gpus);
    if (status == cudaErrorNoDevice || status == cudaErrorInsufficientDriver) {
        std::printf("SKIPPED attention: %s\n", cudaGetErrorString(status));
        return 77;
    }
    check(status);

    std::mt19937 generator(1);
    std::normal_distribution<float> normal;
    Tensor q(COUNT), k(COUNT), v(COUNT);
    for (Tensor *tensor : {&q, &k, &v})
        for (__half &value : *tensor) value = __float2half(normal(generator));

    const Tensor out = attend_on_gpu(q, k, v);
    double worst = 0;
    for (u32 index = 0; index < COUNT; index++) {
        const double error = std::abs(__half2float(out[index]) - attend_on_cpu(q, k, v, index));
        worst = std::isnan(error) ? INFINITY : std::fmax(worst, error);
    }
    const bool is_right = worst < TOLERANCE;
    std::printf("%s attention: the largest error in %u elements is %.5f\n", is_right ? "PASS" : "FAIL", COUNT, worst);
    return !is_right;
}
