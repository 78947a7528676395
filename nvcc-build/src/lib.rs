//! Builds CUDA code from a Cargo build script.
//!
//! ```no_run
//! // in `main` of build.rs
//! nvcc_build::Build::new().source_dir("kernels").compile("kernels");
//! ```
//!
//! That finds a toolkit, compiles each `.cu` file for the architectures in `CUDA_ARCHS`, links the
//! result with the CUDA runtime, and has cargo watch all that was read. Results are cached across
//! profiles and checkouts. Start at [`Build`]; the manual is in the repository's `docs` folder.

#![warn(missing_docs, clippy::print_stdout)]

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
