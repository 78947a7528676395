fn main() {
    nvcc_build::inherit_cfgs("rms_norm_kernels");
    nvcc_build::detect_gpu();
}
