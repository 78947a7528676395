//! Records of the files that something was made from, which hold in any checkout and in a package.
//! Checked-in bindings and prebuilt folders keep such records, so names and hashes must not change.

use crate::base::bytes::line_end;
use crate::base::collections::Gather;
use crate::base::paths::stays_below;
use crate::base::{Digest, Result, fs};
use std::path::{Component, Path, PathBuf};

/// The base that stands for the package's root.
pub(crate) const PACKAGE: &str = "$PACKAGE";

/// Folders under names such as `$INCLUDE1`. A file is known by such a name and its path from there.
/// Several folders may share a name.
pub(crate) struct Bases(Vec<(String, PathBuf)>);

impl Bases {
    pub(crate) fn new(mut folders: Vec<(String, PathBuf)>) -> Self {
        // A compiler may name a file by its real path.
        for (name, folder) in folders.clone() {
            if let Ok(real) = fs::real_path(&folder) {
                folders.push((name, real));
            }
        }
        Self(folders)
    }

    /// The file's name from each base that its path starts with, in the order of the bases.
    pub(crate) fn names_of(&self, file: &Path) -> Vec<String> {
        let mut names = Vec::new();
        for (base, folder) in &self.0 {
            if let Ok(rest) = file.strip_prefix(folder) {
                let mut name = base.clone();
                for part in rest.components().filter(|part| *part != Component::CurDir) {
                    name = format!("{name}/{}", part.as_os_str().to_string_lossy());
                }
                names.push(name);
            }
        }
        names
    }

    /// `None` if no base has that name.
    pub(crate) fn locate(&self, name: &str) -> Option<PathBuf> {
        let (base, rest) = name.split_once('/')?;
        let folders = self.0.iter().filter(|(name, _)| name == base);
        let files = folders.map(|(_, folder)| folder.join(rest)).into_vec();
        files.iter().find(|file| file.is_file()).or(files.first()).cloned()
    }

    /// `Err` says that the file of this name does not have this hash.
    pub(crate) fn verify(&self, name: &str, hash: &str) -> Result<(), String> {
        let file = self.locate(name).ok_or("the include folders have changed")?;
        if !file.is_file() {
            return Err(format!("{} is missing", self.show(&file)));
        }
        if hash_file(&file).is_ok_and(|now| now == hash) {
            return Ok(());
        }
        Err(format!("{} has changed", self.show(&file)))
    }

    /// For messages.
    pub(crate) fn show(&self, file: &Path) -> String {
        let root = self.0.iter().find(|(name, _)| name == PACKAGE);
        root.and_then(|(_, root)| file.strip_prefix(root).ok())
            .unwrap_or(file)
            .display()
            .to_string()
    }
}

/// Whether a name leads to something below its base, and never above it on the way.
pub(crate) fn stays_inside(name: &str) -> bool {
    name.split_once('/').is_some_and(|(_, rest)| stays_below(rest.as_ref()))
}

pub(crate) fn hash_file(file: &Path) -> Result<String> {
    Ok(hash_text(&fs::read(file)?))
}

/// Git may check a text out with either kind of line ending.
pub(crate) fn hash_text(text: &[u8]) -> String {
    // This is `Digest::of_parts` of the lines, which one by one would take many times as long.
    let (mut framed, mut start) = (Vec::new(), 0);
    while start <= text.len() {
        let end = line_end(text, start);
        let line = text[start..end].strip_suffix(b"\r").unwrap_or(&text[start..end]);
        framed.extend_from_slice(&(line.len() as u64).to_le_bytes());
        framed.extend_from_slice(line);
        start = end + 1;
    }
    shorten(Digest::of(framed))
}

pub(crate) fn shorten(digest: Digest) -> String {
    digest.to_string()[..32].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_has_the_hash_of_its_lines_however_they_end() {
        for text in ["", "a", "a\n", "a\n\nb", "\n"] {
            let of_lines = shorten(Digest::of_parts(text.split('\n')));
            assert_eq!(hash_text(text.as_bytes()), of_lines);
            assert_eq!(hash_text(text.replace('\n', "\r\n").as_bytes()), of_lines);
        }
    }
}
