mod harness;

fn main() {
    harness::timed(|| {
        nvcc_build::Build::new()
            .source_dir("kernels")
            .std("c++17")
            .flags(["--expt-relaxed-constexpr", "--default-stream=per-thread"])
            .prebuilt("prebuilt-modules")
            .compile_fatbins("kernels");
    });
}
