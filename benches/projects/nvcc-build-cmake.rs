mod harness;

fn main() {
    harness::timed(|| {
        let flags = [harness::profile_flags().join(" "), harness::FLAGS.join(" ")].join(" ");
        nvcc_build::CMake::new(".")
            .generator("Ninja")
            // As for the other contenders, these flags are all that a file gets.
            .profile("None")
            .define("CMAKE_CUDA_FLAGS", flags)
            .compile("kernels");
    });
}
