#include <cublas_v2.h>

// The same product as the variants of gemm.cu compute. Returns a cublasStatus_t.
extern "C" int gemm_of_cublas(int size, const float *a, const float *b, float *c) {
    const float one = 1, zero = 0;
    cublasHandle_t handle;
    cublasStatus_t status = cublasCreate(&handle);
    if (status) return status;
    status = cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, size, size, size, &one, a, size, b, size, &zero, c, size);
    cublasDestroy(handle);
    return status;
}
