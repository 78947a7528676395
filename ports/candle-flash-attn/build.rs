use nvcc_build::{Build, Dependency};

fn main() {
    let mut build = Build::new();
    build.source_dir("kernels").dependency(&Dependency::cutlass("4.2.0"));
    build.std("c++17").opt_level(3).flags([
        "--default-stream=per-thread",
        "--expt-relaxed-constexpr",
        "--expt-extended-lambda",
        "--use_fast_math",
        "--verbose",
    ]);
    for part in ["HALF_OPERATORS", "HALF_CONVERSIONS", "HALF2_OPERATORS", "BFLOAT16_CONVERSIONS"] {
        build.undefine(&format!("__CUDA_NO_{part}__"));
    }
    if std::env::var("TARGET").is_ok_and(|target| target.contains("msvc")) {
        build.define("_USE_MATH_DEFINES", None);
    }
    build.compile("flashattention");
}
