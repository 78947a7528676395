//! nvcc runs its steps through `sh -c`, with paths in double quotes and many values in none.

use crate::base::text::no_line_break;
use crate::base::{Error, Result, fs, os};
use std::path::Path;

/// `help` tells how else the text can be carried.
pub(crate) fn check_flag(what: &str, flag: &str, help: &str) -> Result<()> {
    no_line_break(what, flag)?;
    if let Some(found) = flag.chars().find(|c| "$`;|&<>".contains(*c)) {
        return Err(Error::invalid(format!("{what} {flag:?} has the character {found}"))
            .note("nvcc passes flags to a shell, which would interpret it")
            .help(help));
    }
    Ok(())
}

/// For a path that nvcc itself puts into a command. A symlink does not hide the real one.
pub(crate) fn check_path(what: &str, path: &Path) -> Result<()> {
    let live: &[char] = if os::IS_WINDOWS { &['"', '%'] } else { &['$', '`', '"', '\\'] };
    for path in [path, &fs::real_path(path).unwrap_or_default()] {
        let text = fs::utf8(path)?;
        no_line_break(what, text)?;
        if let Some(found) = text.chars().find(|c| live.contains(c)) {
            return Err(Error::invalid(format!(
                "{what} {text} has the character {found} in its path"
            ))
            .note("nvcc passes this path to a shell, which would interpret it")
            .help("rename or move it"));
        }
    }
    Ok(())
}
