use nvcc_build::{CMake, Output};
use std::env::{self, var};

/// Cargo's features, and the option of the project that each one is.
const OPTIONS: [(&str, bool); 11] = [
    ("LLAMA_BUILD_COMMON", cfg!(feature = "common")),
    ("LLAMA_BUILD_MTMD", cfg!(feature = "mtmd")),
    ("LLAMA_USE_SYSTEM_GGML", cfg!(feature = "system-ggml")),
    ("BUILD_SHARED_LIBS", cfg!(feature = "dynamic-link")),
    ("GGML_BACKEND_DL", cfg!(feature = "dynamic-backends")),
    ("GGML_CPU_ALL_VARIANTS", cfg!(feature = "dynamic-backends")),
    ("GGML_CUDA_NO_VMM", cfg!(feature = "cuda-no-vmm")),
    ("GGML_HIP", cfg!(feature = "rocm")),
    ("GGML_OPENCL", cfg!(feature = "opencl")),
    ("GGML_OPENMP", cfg!(feature = "openmp")),
    ("GGML_VULKAN", cfg!(feature = "vulkan")),
];

fn main() {
    let out_dir = var("OUT_DIR").unwrap();
    let mut cmake = CMake::new("llama.cpp");
    cmake.cuda(cfg!(feature = "cuda")).cuda_option("GGML_CUDA").install(true);
    println!("cargo::rerun-if-env-changed=LLAMA_LIB_PROFILE");
    cmake.profile(&var("LLAMA_LIB_PROFILE").unwrap_or("Release".into()));

    // The crate's users set the project's options through the environment.
    for (name, value) in env::vars() {
        if name.starts_with("GGML_") && name != "GGML_CUDA" || name.starts_with("CMAKE_") {
            println!("cargo::rerun-if-env-changed={name}");
            cmake.define(&name, value);
        }
    }
    for part in ["TESTS", "EXAMPLES", "SERVER", "TOOLS", "APP"] {
        cmake.define(&format!("LLAMA_BUILD_{part}"), "OFF");
    }
    cmake.define("GGML_CUDA_NCCL", "OFF").define("LLAMA_OPENSSL", "OFF");
    for (option, is_on) in OPTIONS {
        cmake.define(option, if is_on { "ON" } else { "OFF" });
    }
    follow_rusts_cpu(&mut cmake);

    if cfg!(feature = "common") {
        cmake.link_target("llama-common");
    }
    if cfg!(feature = "mtmd") {
        cmake.link_target("mtmd");
    }
    if cfg!(feature = "mkl") {
        cmake.define("GGML_BLAS", "ON").define("GGML_BLAS_VENDOR", "Intel10_64lp");
    }
    if cfg!(feature = "static-stdcxx") {
        cmake.cpp_link_stdlib("static=stdc++");
    }
    if cfg!(feature = "dynamic-backends") {
        cmake.define("GGML_BACKEND_DIR", format!("{out_dir}/backends"));
        println!("cargo::rustc-env=GGML_BACKENDS_DIR={out_dir}/backends");
        println!("cargo::metadata=backends_dir={out_dir}/backends");
    }
    let output = cmake.define("CMAKE_INSTALL_LIBDIR", "lib").compile("llama");

    // There is no prefix where the build is skipped, as on docs.rs.
    if let Some(prefix) = output.install_dir() {
        println!("cargo::metadata=ggml_cmake_dir={}/lib/cmake", prefix.display());
        if cfg!(feature = "common") {
            compile_wrapper(&output);
        }
    }
    bindings().generate().unwrap().write_to_file(format!("{out_dir}/bindings.rs")).unwrap();
}

/// ggml may use the instructions that the Rust code may use, and no others.
fn follow_rusts_cpu(cmake: &mut CMake) {
    let rustflags = var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let cpu = rustflags.rsplit('\x1f').find_map(|flag| Some(flag.split_once("target-cpu=")?.1));
    cmake.define("GGML_NATIVE", if cpu == Some("native") { "ON" } else { "OFF" });
    if let Some(cpu) = cpu {
        cmake.cflag(format!("-march={cpu}")).cxxflag(format!("-march={cpu}"));
    }
    let features = var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    for option in
        "SSE42 AVX AVX2 AVX_VNNI AVX512_BF16 AVX512_VBMI AVX512_VNNI BMI2 F16C FMA".split(' ')
    {
        let wanted = option.replace('_', "").to_lowercase();
        if features.split(',').any(|feature| feature.replace('.', "") == wanted) {
            cmake.define(&format!("GGML_{option}"), "ON");
        }
    }
}

fn compile_wrapper(output: &Output) {
    for file in ["wrapper_common.cpp", "wrapper_utils.h"] {
        println!("cargo::rerun-if-changed={file}");
    }
    let mut build = cc::Build::new();
    for (name, value) in output.defines() {
        build.define(name, value);
    }
    build.cpp(true).std("c++17").cpp_link_stdlib(None).includes(output.include_dirs());
    build.file("wrapper_common.cpp").compile("llama_cpp_sys_2_common_wrapper");
}

/// `CMake::header` would name the enums' constants otherwise than this crate's users know them.
fn bindings() -> bindgen::Builder {
    let mut builder = bindgen::builder()
        .header("wrapper.h")
        .clang_args(["-Illama.cpp/include", "-Illama.cpp/ggml/include"])
        .allowlist_item("(ggml|gguf|llama|mtmd)_.*")
        .allowlist_recursively(false)
        .raw_line("type FILE = ::std::ffi::c_void;")
        .prepend_enum_name(false)
        .derive_partialeq(true)
        .parse_callbacks(Box::new(bindgen::CargoCallbacks::new()));
    if cfg!(feature = "common") {
        builder = builder.clang_arg("-DLLAMA_RS_BUILD_COMMON");
    }
    if cfg!(feature = "mtmd") {
        builder = builder.header("wrapper_mtmd.h");
    }
    builder
}
