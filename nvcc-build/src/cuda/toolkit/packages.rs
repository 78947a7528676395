//! The parts of CUDA that are installed apart from nvcc, and what each installer calls them.

use std::path::PathBuf;

pub(crate) struct Package {
    /// As NVIDIA's manuals name it.
    pub(crate) title: &'static str,
    /// Its name for conda-forge and NVIDIA's apt repository, before `-dev` or `-static`.
    pub(crate) stem: &'static str,
    /// The extras of the wheel `cuda-toolkit` that bring it, then those that it calls into, which
    /// pip would else take from another release. Empty for a wheel with versions of its own.
    pub(crate) extras: &'static [&'static str],
    /// As their files spell them.
    libraries: &'static [&'static str],
    /// A `*` at the end stands for any text. The first is a file or a folder that it always has.
    headers: &'static [&'static str],
}

type Words = &'static [&'static str];

const fn package(
    title: &'static str,
    stem: &'static str,
    extras: Words,
    libraries: Words,
    headers: Words,
) -> Package {
    Package { title, stem, extras, libraries, headers }
}

#[rustfmt::skip]
static PACKAGES: [Package; 20] = [
    package("the driver's stub", "cuda-driver", &["cudart"], &["cuda"], &[]),
    package("the CUDA runtime", "cuda-cudart", &["cudart"], &["cudart", "cudadevrt"], &[]),
    package("cuLIBOS", "cuda-culibos", &["culibos"], &["culibos"], &[]),
    package("cuBLAS", "libcublas", &["cublas"], &["cublas", "cublasLt"],
        &["cublas.h", "cublas_v2.h", "cublas_api.h", "cublasLt.h", "cublasXt.h"]),
    package("cuDNN", "libcudnn", &[], &["cudnn"], &["cudnn.h", "cudnn_version.h", "cudnn_backend.h"]),
    package("cuFFT", "libcufft", &["cufft", "nvjitlink"], &["cufft", "cufftw"], &["cufft.h", "cufftw.h", "cufftXt.h"]),
    package("cuFile", "libcufile", &["cufile"], &["cufile"], &["cufile.h"]),
    package("CUPTI", "cuda-cupti", &["cupti"], &["cupti"], &["cupti.h", "cupti_*"]),
    package("cuRAND", "libcurand", &["curand"], &["curand"], &["curand.h", "curand_*"]),
    package("cuSOLVER", "libcusolver", &["cusolver", "cublas", "cusparse", "nvjitlink"], &["cusolver"],
        &["cusolverDn.h", "cusolverSp.h", "cusolverRf.h", "cusolverMg.h", "cusolver_common.h"]),
    package("cuSPARSE", "libcusparse", &["cusparse", "nvjitlink"], &["cusparse"], &["cusparse.h", "cusparse_v2.h"]),
    package("NCCL", "nccl", &[], &["nccl"], &["nccl.h"]),
    package("NPP", "libnpp", &["npp"], &["nppc"], &["npp.h", "nppcore.h", "nppdefs.h", "nppi*", "npps*"]),
    package("nvFatbin", "libnvfatbin", &["nvfatbin"], &["nvfatbin"], &["nvFatbin.h"]),
    package("NVML", "cuda-nvml", &["nvml"], &["nvidia-ml"], &["nvml.h"]),
    package("nvJitLink", "libnvjitlink", &["nvjitlink"], &["nvJitLink"], &["nvJitLink.h"]),
    package("nvJPEG", "libnvjpeg", &["nvjpeg"], &["nvjpeg"], &["nvjpeg.h"]),
    package("NVRTC", "cuda-nvrtc", &["nvrtc"], &["nvrtc"], &["nvrtc.h"]),
    package("NVTX", "cuda-nvtx", &["nvtx"], &[], &["nvtx3/*", "nvToolsExt*"]),
    package("the profiler API", "cuda-profiler-api", &["profiler"], &[], &["cuda_profiler_api.h", "cudaProfiler.h"]),
];

impl Package {
    /// `name` is such as `cublas`, `cuBLAS` or `cublas_static`.
    pub(crate) fn of_library(name: &str) -> Option<&'static Self> {
        let name = name.to_ascii_lowercase();
        let base = name.strip_suffix("_static").unwrap_or(&name);
        let base = if base.starts_with("npp") { "nppc" } else { base };
        let is_it = |library: &&str| library.eq_ignore_ascii_case(base);
        PACKAGES.iter().find(|package| package.libraries.iter().any(is_it))
    }

    /// `name` is that of a library, or the `short_name`.
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        let name = name.trim();
        Self::of_library(name)
            .or(PACKAGES.iter().find(|package| package.short_name().eq_ignore_ascii_case(name)))
    }

    /// Whether one of these folders has its headers. The runtime's come with each toolkit.
    pub(crate) fn has_headers_in(&self, folders: &[PathBuf]) -> bool {
        let Some(header) = self.headers.first() else { return true };
        folders.iter().any(|folder| folder.join(header.trim_end_matches('*')).exists())
    }

    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        PACKAGES.iter()
    }

    /// `name` is as in an `#include`.
    pub(crate) fn of_header(name: &str) -> Option<&'static Self> {
        let is_it = |pattern: &&str| match pattern.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => name == *pattern,
        };
        PACKAGES.iter().find(|package| package.headers.iter().any(is_it))
    }

    /// One word, such as `cublas`.
    pub(crate) fn short_name(&self) -> &'static str {
        self.extras.first().unwrap_or(&self.stem).trim_start_matches("lib")
    }
}
