fn main() {
    nvcc_build::Build::new()
        .source_dir("kernels")
        .cudarc_wrapper_kind(nvcc_build::WrapperKind::Source)
        .compile_fatbins("kernels");
}
