//! The names that a library of ours may have.

use crate::base::{Error, Result};
use crate::link::libraries;

/// An archive of such a name would be linked in place of NVIDIA's or the system's library.
const TAKEN_NAMES: [&str; 13] = [
    "cuda",
    "cudart",
    "cudart_static",
    "cudadevrt",
    "culibos",
    "c",
    "m",
    "dl",
    "rt",
    "pthread",
    "stdc++",
    "gcc_s",
    "util",
];

pub(crate) fn check(what: &str, name: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-+".contains(c);
    if name.is_empty() || name.len() > 128 || name.starts_with('-') || !name.chars().all(is_allowed)
    {
        return Err(Error::invalid(format!("{name:?} is not usable as {what}")).help(
            "give the bare name, in letters, digits, _ and -: \"kernels\" for libkernels.a",
        ));
    }
    Ok(())
}

/// Whether a library of this name would be linked in place of NVIDIA's or the system's.
pub(crate) fn is_taken(name: &str) -> bool {
    libraries::is_nvidias(name) || TAKEN_NAMES.contains(&name.to_ascii_lowercase().as_str())
}

pub(crate) fn check_own(name: &str) -> Result<()> {
    check("the name of a library", name)?;
    if is_taken(name) {
        let message =
            format!("a library called \"{name}\" would shadow NVIDIA's or the system's lib{name}");
        return Err(Error::invalid(message)
            .help(format!("choose another name, such as \"{name}_kernels\"")));
    }
    Ok(())
}
