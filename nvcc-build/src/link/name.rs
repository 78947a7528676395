//! The names that a library of ours may have.

use crate::base::{Error, Result, os};
use crate::link::libraries;

/// An archive of such a name would be linked in place of the system's library.
const TAKEN_NAMES: [&str; 8] = ["c", "m", "dl", "rt", "pthread", "stdc++", "gcc_s", "util"];

/// Those that rustc and MSVC link on Windows, and the devices, whose names no file may have there.
const TAKEN_ON_WINDOWS: [&str; 17] = [
    "advapi32",
    "dbghelp",
    "kernel32",
    "libcmt",
    "msvcprt",
    "msvcrt",
    "ntdll",
    "oldnames",
    "ucrt",
    "userenv",
    "uuid",
    "vcruntime",
    "ws2_32",
    "aux",
    "con",
    "nul",
    "prn",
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
    let lower = name.to_ascii_lowercase();
    libraries::is_nvidias(name)
        || TAKEN_NAMES.contains(&lower.as_str())
        || os::IS_WINDOWS && TAKEN_ON_WINDOWS.contains(&lower.as_str())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_of_windows_are_taken_only_there() {
        assert_eq!([is_taken("Kernel32"), is_taken("aux")], [os::IS_WINDOWS; 2]);
    }
}
