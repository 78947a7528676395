//! The calls for the script of a crate that uses CUDA code and compiles none.

use crate::base::error::or_exit;
use crate::base::{Cargo, Error};
use crate::cuda::{Target, gpus};
use crate::link::runtime;
use crate::plan::CFG_KEY;

/// Lets this package's programs find the shared libraries of its direct dependencies when they are
/// run without cargo. A script that calls [`Build::compile`](crate::Build::compile) gets this anyway.
///
/// A crate in between hands the folders on if it has a `links` key and makes this call too.
///
/// ```no_run
/// // build.rs of a crate whose dependency has `links` and calls `shared(true)`
/// nvcc_build::inherit_rpaths();
/// ```
pub fn inherit_rpaths() {
    let cargo = Cargo::of_process();
    let emitted = runtime::emit_rpaths(&cargo, "inherited", Vec::new());
    or_exit(emitted.and_then(|()| cargo.print(true)));
}

/// Gives this package the `cfg`s of the direct dependency whose manifest has `links = "LINKS"`:
/// `cuda_built`, `cuda_arch` and those of its groups. Cargo sets a script's `cfg`s for its own package
/// alone. If there is no such dependency, it prints a report and exits with status 1.
///
/// ```no_run
/// // build.rs of a crate that calls its dependency under `#[cfg(cuda_built)]`
/// nvcc_build::inherit_cfgs("blur");
/// ```
pub fn inherit_cfgs(links: &str) {
    or_exit(try_inherit_cfgs(links));
}

/// [`inherit_cfgs`], returning any error.
pub fn try_inherit_cfgs(links: &str) -> Result<(), Error> {
    let cargo = Cargo::of_process();
    if !cargo.inherit_cfgs(links, CFG_KEY) {
        let message =
            format!("no direct dependency with `links = {links:?}` has called nvcc-build");
        return Err(Error::invalid(message)
            .help("give the package that compiles the CUDA code that key in its Cargo.toml")
            .help("list it under [dependencies]; if it is optional, make this call depend on its feature"));
    }
    cargo.export_cfgs(&crate::plan::metadata_key(CFG_KEY, links));
    cargo.print(true)
}

/// Sets `cfg(cuda_gpu)` if this machine has a GPU that the package's programs can use, and returns
/// whether it has. It asks `nvidia-smi`, and needs no toolkit.
///
/// With `NVCC_BUILD_REQUIRE_GPU=1`, a missing GPU prints a report and exits with status 1, so that CI
/// cannot pass with its GPU tests ignored.
///
/// ```no_run
/// // build.rs of a crate whose tests have #[cfg_attr(not(cuda_gpu), ignore = "needs a GPU")]
/// nvcc_build::detect_gpu();
/// ```
pub fn detect_gpu() -> bool {
    or_exit(try_detect_gpu())
}

/// [`detect_gpu`], returning any error.
pub fn try_detect_gpu() -> Result<bool, Error> {
    let cargo = Cargo::of_process();
    cargo.paths(None, "detect.gpu")?;
    cargo.get("CUDA_VISIBLE_DEVICES")?;
    let is_required = cargo.switch("NVCC_BUILD_REQUIRE_GPU")? == Some(true);
    let target = Target::new(&cargo, None, None);
    let has_gpu = !target.is_cross() && !gpus::visible(&cargo).is_empty();
    cargo.declare_cfg("cuda_gpu");
    if has_gpu {
        cargo.cfg("cuda_gpu");
    } else if is_required {
        let cause = match cargo.peek_even_if_empty("CUDA_VISIBLE_DEVICES") {
            _ if target.is_cross() => {
                format!("the build is for {}, and not for this machine", target.triple)
            }
            Some(list) => format!("nvidia-smi lists none that CUDA_VISIBLE_DEVICES={list:?} shows"),
            None => "nvidia-smi lists none, or is not installed".to_owned(),
        };
        return Err(Error::invalid("NVCC_BUILD_REQUIRE_GPU asks for a GPU, and there is none")
            .note(cause)
            .help(
                "run this on a machine with a GPU and its driver, or unset NVCC_BUILD_REQUIRE_GPU",
            ));
    } else {
        // The driver makes this file, so a target folder that comes to such a machine is noticed.
        cargo.watch_for("/dev/nvidiactl".as_ref());
    }
    cargo.print(true)?;
    Ok(has_gpu)
}
