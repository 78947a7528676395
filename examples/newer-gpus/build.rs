use nvcc_build::{Build, Group};

fn main() {
    Build::new()
        .source_dir("kernels")
        .group(Group::new("has_redux").file("kernels/redux.cu").min_arch(80))
        .compile("kernels");
}
