//! The tools that only the features `bindgen` and `cmake` need.

use super::{Check, Status};
use nvcc_build::internal;
use std::process::Command;

/// Through the crate that bindgen loads it with.
pub fn libclang() -> Check {
    const NAME: &str = "libclang";
    match clang_sys::load_manually() {
        Ok(library) => Check::new(NAME, Status::Ok, library.path().display().to_string()),
        Err(_) => Check::new(NAME, Status::Note, "not found; only the feature `bindgen` needs it")
            .help("install it (libclang-dev on Debian and Ubuntu), or set LIBCLANG_PATH"),
    }
}

pub fn cmake() -> Check {
    const NAME: &str = "CMake";
    let ask = || {
        let path = internal::find_program(&internal::variable("CMAKE").unwrap_or("cmake".into()))?;
        let output = Command::new(&path).arg("--version").output().ok()?;
        let banner = String::from_utf8_lossy(&output.stdout);
        let version = banner.split_once("version ")?.1.split_whitespace().next()?;
        Some(format!("{version} at {}", path.display()))
    };
    match ask() {
        Some(summary) => Check::new(NAME, Status::Ok, summary),
        None => Check::new(NAME, Status::Note, "not found; only the feature `cmake` needs it")
            .help(
                "install it (your system's package, or https://cmake.org/download/), or set CMAKE",
            ),
    }
}
