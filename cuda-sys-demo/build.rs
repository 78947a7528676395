use std::path::Path;

fn main() {
    // A Windows checkout may hold the symlink as a text file.
    let kernels = Path::new(if Path::new("kernels").is_dir() { "kernels" } else { "../kernels" });

    #[cfg(feature = "cmake")]
    let mut library = nvcc_build::CMake::new(kernels);
    #[cfg(not(feature = "cmake"))]
    let mut library = nvcc_build::Build::new();
    #[cfg(not(feature = "cmake"))]
    library.source_dir(kernels);

    library
        .export_include(kernels)
        .header(kernels.join("launchers.h"))
        .checked_in_bindings("src/bindings.rs")
        .fetch(true)
        .compile("kernels");

    // The same kernels again, for cudarc to load and launch without the launchers.
    nvcc_build::Build::new()
        .files([kernels.join("vecadd.cu"), kernels.join("pi.cu")])
        .cudarc_wrapper_kind(nvcc_build::WrapperKind::Ptx)
        .fetch(true)
        .compile_fatbins("modules");
}
