use nvcc_build::{Build, Dependency, Group};

fn main() {
    Build::new()
        .fetch(true)
        .fallback_archs("80")
        .dependency(&Dependency::cutlass("4.2.0"))
        .group(
            Group::new("has_gemm")
                .file("kernels/gemm.cu")
                .vary("GEMM_TILE", [64, 128])
                .min_arch(80),
        )
        .file("kernels/reference.cpp")
        .std("c++17")
        .flag("--expt-relaxed-constexpr")
        .link_lib("cublas")
        .compile("gemm");
}
