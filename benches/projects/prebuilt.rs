mod harness;

fn main() {
    harness::timed(|| {
        nvcc_build::Build::new()
            .source_dir("kernels")
            .std("c++17")
            .flags(harness::FLAGS)
            .prebuilt("prebuilt")
            .compile("kernels");
    });
}
