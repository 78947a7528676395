mod harness;

fn main() {
    harness::timed(|| {
        let (archs, out_dir) = (harness::archs(), harness::out_dir());
        cudaforge::KernelBuilder::new()
            .source_dir("kernels")
            .watch(harness::kernel_files(&["h", "cuh"]))
            .compute_cap_arch(&archs[0])
            .args(archs[1..].iter().map(harness::gencode))
            .arg("-std=c++17")
            .args(harness::profile_flags())
            .args(&harness::FLAGS[..2])
            .max_threads(harness::jobs())
            .nvcc_thread_patterns(&["*.cu"], harness::jobs())
            .build_lib(out_dir.join("libkernels.a"))
            .unwrap();
        println!("cargo::rustc-link-search={}", out_dir.display());
        println!("cargo::rustc-link-lib=static=kernels");
    });
}
