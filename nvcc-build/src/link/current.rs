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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_made_again_if_they_or_their_inputs_have_changed() {
        let folder = tempfile::tempdir().unwrap();
        let (record, file) = (folder.path().join("record"), folder.path().join("file"));
        let make = |inputs: &str, text: &str| {
            let write = || fs::write(&file, text).map(|()| text.to_owned());
            unless_current(&record, Digest::of(inputs), std::slice::from_ref(&file), &write)
                .unwrap()
        };
        assert_eq!([make("a", "1"), make("a", "2"), make("b", "3")], ["1", "1", "3"]);
        fs::write(&file, "damaged").unwrap();
        assert_eq!(make("b", "4"), "4");
        fs::remove(&file).unwrap();
        assert_eq!(make("b", "5"), "5");
    }
}
