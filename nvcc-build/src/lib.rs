//! Builds CUDA code from a Cargo build script. It finds or downloads a toolkit, compiles for your
//! GPUs, caches and links the result, and can write the Rust declarations.
//!
//! # From nothing to a kernel
//!
//! You need a C++ compiler, and either a CUDA toolkit or Python's pip. Building needs no GPU.
//!
//! ```sh
//! cargo new square && cd square
//! cargo add --build nvcc-build
//! mkdir kernels
//! ```
//!
//! Put this into `kernels/square.cu`. Rust cannot launch a kernel by itself, so the file also has a
//! *launcher*: an `extern "C"` function that runs on the CPU and starts the kernel.
//!
//! ```cuda
//! __global__ void square(float *x) { x[threadIdx.x] *= x[threadIdx.x]; }
//!
//! extern "C" int square_three(float *numbers) {
//!     float *x;
//!     size_t bytes = 3 * sizeof(float);
//!     if (cudaError_t error = cudaMalloc(&x, bytes)) return error;
//!     cudaMemcpy(x, numbers, bytes, cudaMemcpyHostToDevice);
//!     square<<<1, 3>>>(x);
//!     cudaMemcpy(numbers, x, bytes, cudaMemcpyDeviceToHost);
//!     cudaFree(x);
//!     return cudaGetLastError();
//! }
//! ```
//!
//! Add a `build.rs` beside `Cargo.toml`. It compiles each `.cu` file in the folder, and has cargo
//! link them with the CUDA runtime.
//!
//! ```no_run
//! fn main() {
//!     nvcc_build::Build::new().source_dir("kernels").compile("kernels");
//! }
//! ```
//!
//! Call the launcher in `src/main.rs`:
//!
//! ```no_run
//! unsafe extern "C" {
//!     fn square_three(numbers: *mut f32) -> i32;
//! }
//!
//! fn main() {
//!     let mut numbers = [1.0, 2.0, 3.0];
//!     match unsafe { square_three(numbers.as_mut_ptr()) } {
//!         0 => println!("{numbers:?}"),
//!         status => println!("CUDA error {status}"),
//!     }
//! }
//! ```
//!
//! ```sh
//! NVCC_BUILD_FETCH=1 cargo run
//! ```
//!
//! That prints `[1.0, 4.0, 9.0]`. The variable allows a download of CUDA 13 if no toolkit is
//! installed. Its programs need driver 580, and error 35 means that yours is older or missing.
//!
//! # Going on
//!
//! | To | Use |
//! |---|---|
//! | add sources, headers and flags | [`Build`] |
//! | build for other GPUs than this machine's | `CUDA_ARCHS=80,90`, or [`Build::default_archs`] |
//! | give some files their own settings or GPUs | [`Group`] |
//! | drop the hand-written `extern` block | [`Build::bind_launchers`], [`Build::header`] |
//! | launch kernels with cudarc, without launchers | [`Build::cudarc_wrapper_kind`] |
//! | use cuBLAS or CUTLASS | [`Build::link_lib`], [`Dependency`] |
//! | speed up slow files | [`Mode`] |
//! | let others build the crate with no toolkit | [`Build::prebuilt`] |
//! | ignore GPU tests where there is no GPU | [`detect_gpu`] |
//!
//! The guides are in the repository's folder `docs`. The tool `cargo-nvcc` checks a machine, and
//! says why a file was rebuilt.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `bindgen` | Rust declarations from C++ sources, which takes libclang |
//! | `cmake` | `CMake`, which builds a CMake project |
//! | `demangle`, the default | readable names for the C++ kernels of [`Build::compile_fatbins`] |

#![warn(missing_docs, clippy::print_stdout)]
#![allow(clippy::needless_doctest_main, reason = "the front page shows whole files")]

// A folder imports only from the rows below its own. contributing/design.md tells of each.
mod api;

mod driver;

#[cfg(feature = "cmake")]
mod cmake;
mod compile;
mod fetch;
mod prebuilt;

mod generate;
mod link;

mod plan;

mod cuda;
mod engine;

mod base;

pub use api::build::Build;
#[cfg(feature = "cmake")]
pub use api::cmake::CMake;
pub use api::dependents::{
    detect_gpu, inherit_cfgs, inherit_rpaths, try_detect_gpu, try_inherit_cfgs,
};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use api::internal;
pub use base::error::{Error, ErrorKind};
pub use base::version::Version;
pub use cuda::arch::{Arch, ArchSpec, Archs};
pub use cuda::toolkit::Toolkit;
pub use driver::Output;
pub use plan::{Cudart, Dependency, Group, ImageKind, Mode, WrapperKind};

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
