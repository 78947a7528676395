use nvcc_build::{Build, Group, WrapperKind};

fn main() {
    Build::new()
        .file("cuda/sum.cu")
        .header("cuda/norm.cuh")
        .bind_launchers(true)
        .cudarc_wrapper_kind(WrapperKind::Source)
        .compile("kernels");

    Build::new()
        .files(["cuda/norm.cu", "cuda/whole.cu"])
        .group(Group::new("has_clusters").file("cuda/cluster.cu").min_arch(90))
        .cudarc_wrapper_kind(WrapperKind::Source)
        .compile_fatbins("kernels");
}
