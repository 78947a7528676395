//! Loads libclang, once.

use super::error;
use crate::base::{Cargo, Result};
use std::sync::{Arc, OnceLock};

/// Makes libclang usable on this thread. bindgen would panic where this returns an error.
pub(crate) fn load(cargo: &Cargo) -> Result<()> {
    static LIBRARY: OnceLock<Result<Arc<clang_sys::SharedLibrary>, String>> = OnceLock::new();
    cargo.get("LIBCLANG_PATH")?;
    let library = LIBRARY.get_or_init(|| clang_sys::load_manually().map(Arc::new));
    let library = library.as_ref().map_err(|cause| {
        error("generating bindings needs libclang, which was not found")
            .note(cause)
            .help("install it: `apt install libclang-dev`, `dnf install clang-devel` or `winget install LLVM.LLVM`")
            .help("or set LIBCLANG_PATH to the folder that holds it")
    })?;
    clang_sys::set_library(Some(library.clone()));
    Ok(())
}
