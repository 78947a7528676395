//! The generated sources of which `scale` builds many.

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Language {
    /// Host functions that call the CUDA runtime
    C,
    /// Kernels; nvcc needs a second or two for each, once
    Cuda,
}

impl Language {
    pub fn label(self) -> &'static str {
        match self {
            Self::C => "C, including `cuda_runtime_api.h`",
            Self::Cuda => "CUDA",
        }
    }

    /// A file's name and text.
    pub fn source(self, index: usize) -> (String, String) {
        match self {
            Self::C => (
                format!("f{index}.c"),
                format!(
                    "#include <cuda_runtime_api.h>\nint f{index}(void) {{ return cudaSetDevice({index}); }}\n"
                ),
            ),
            Self::Cuda => (
                format!("f{index}.cu"),
                format!("__global__ void f{index}(int *out) {{ *out = {index}; }}\n"),
            ),
        }
    }
}
