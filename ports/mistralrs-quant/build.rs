use nvcc_build::{Build, Group};

/// Kernels that need architecture 80. If no GPU has it, the crate's dummies stand in for them.
const FROM_80: [&str; 5] = ["marlin", "blockwise_fp8", "scalar_fp8", "vector_fp8", "mxfp4_wmma"];

fn main() {
    for kind in FROM_80.iter().chain(&["mxfp4"]) {
        println!("cargo::rustc-check-cfg=cfg(has_{kind}_kernels)");
    }
    if !cfg!(feature = "cuda") {
        return;
    }
    let mut build = Build::new();
    build.source_dir("kernels").std("c++17").opt_level(3).flags([
        "--default-stream=per-thread",
        "-U__CUDA_NO_HALF_OPERATORS__",
        "-U__CUDA_NO_HALF_CONVERSIONS__",
        "-U__CUDA_NO_HALF2_OPERATORS__",
        "-U__CUDA_NO_BFLOAT16_CONVERSIONS__",
        "--expt-relaxed-constexpr",
        "--expt-extended-lambda",
        "--use_fast_math",
        "--verbose",
    ]);
    if let Some(flag) = option_env!("CUDA_NVCC_FLAGS") {
        build.host_flag(flag);
    }

    println!("cargo::rustc-cfg=has_mxfp4_kernels");
    if build.archs().highest().is_none_or(|highest| highest >= 80) {
        build.exclude("dummy_*.cu").exclude("*_dummy.cu");
        for kind in FROM_80 {
            let mut group = Group::new(&format!("has_{kind}_kernels"));
            match kind {
                "mxfp4_wmma" => group.file("kernels/mxfp4/mxfp4_gemm_wmma.cu"),
                _ => group.source_dir(format!("kernels/{kind}")),
            };
            build.group(group.min_arch(80));
        }
    } else {
        build.exclude("marlin_*.cu").exclude("*_wmma.cu");
        build.exclude("*_fp8.cu").exclude("*_fp8_gemm.cu");
    }

    if let Some(toolkit) = build.compile("mistralrsquant").toolkit() {
        let (major, minor) = (toolkit.version().major(), toolkit.version().minor());
        println!("cargo::rustc-cfg=feature=\"cuda-{major}0{minor}0\"");
    }
}
