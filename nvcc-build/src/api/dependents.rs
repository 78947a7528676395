//! The calls for the script of a crate that uses CUDA code and compiles none.

use crate::base::error::or_exit;
use crate::base::{Cargo, Error};
use crate::link::runtime;
use crate::plan::CFG_KEY;

/// Lets this package's programs find the shared libraries of its direct dependencies when they are
/// run without cargo. A script that calls [`Build::compile`] gets this anyway.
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
