//! Leaves alone the files of a link that are up to date. Reading every symbol takes longer than all
//! the rest of a cached build, and so does `ar`, which loads each linker plugin of the system.

use crate::base::{Digest, Result, Stamp, fs};
use std::path::{Path, PathBuf};

/// Has `make` write the `files`, unless they are still what it made of the same `inputs`. The text
/// that it returns is kept in the file `record`, and is returned either way.
pub(super) fn unless_current(
    record: &Path,
    inputs: Digest,
    files: &[PathBuf],
    make: &dyn Fn() -> Result<String>,
) -> Result<String> {
    let heading = || {
        let mut stamps = String::new();
        for file in files {
            stamps += &format!("{file:?} {:?}\n", Stamp::of(file));
        }
        format!("{inputs} {}\n", Digest::of(stamps))
    };
    let earlier = std::fs::read_to_string(record).unwrap_or_default();
    if let Some(text) = earlier.strip_prefix(&heading()) {
        return Ok(text.to_owned());
    }
    // A file that is replaced within one tick of the clock can keep its stamp.
    fs::remove(record)?;
    let text = make()?;
    fs::write_if_changed(record, heading() + &text)?;
    Ok(text)
}
