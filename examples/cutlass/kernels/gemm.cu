#include <cutlass/gemm/device/gemm.h>

// Defines gemm_64 and gemm_128. Each computes C = A B on tensor cores, for square column-major
// matrices in the GPU's memory, and returns a cutlass::Status.
extern "C" int NVCC_BUILD_VARIANT(gemm)(int size, const float *a, const float *b, float *c) {
    using Columns = cutlass::layout::ColumnMajor;
    using cutlass::gemm::GemmShape;
    using Gemm = cutlass::gemm::device::Gemm<
        float, Columns, float, Columns, float, Columns, float,
        cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80,
        GemmShape<GEMM_TILE, 64, 16>, GemmShape<32, 32, 16>, GemmShape<16, 8, 8>>;

    const Gemm::Arguments arguments{{size, size, size}, {a, size}, {b, size}, {c, size}, {c, size}, {1, 0}};
    const cutlass::Status status = Gemm::can_implement(arguments);
    return static_cast<int>(status == cutlass::Status::kSuccess ? Gemm()(arguments) : status);
}
