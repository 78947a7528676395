//! What free-form flags imply for the cache and for the choice of tools.

use crate::base::cargo::Cargo;
use crate::base::error::Result;
use crate::base::os;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(crate) const NVCC_FLAG_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

/// A file of options is a few kilobytes.
const MAX_OPTIONS_FILE: u64 = 1 << 20;
const SEARCH_OPTIONS: [&str; 7] =
    ["--include-path", "--system-include", "-isystem", "-iquote", "-idirafter", "-I", "/I"];

/// Flags, cut at each place where nvcc or the host compiler might cut them. Reading too much
/// into a flag only makes a key stricter.
#[derive(Clone, Debug, Default)]
pub(crate) struct FlagFacts {
    pieces: Vec<String>,
    /// Files that the flags name, such as `--options-file` and `@file`.
    pub(crate) files: BTreeSet<PathBuf>,
    pub(crate) search_dirs: Vec<String>,
}

impl FlagFacts {
    pub(crate) fn of<'a>(flags: impl IntoIterator<Item = &'a String>, root: &Path) -> Self {
        let mut facts = Self::default();
        let flags: Vec<_> = flags.into_iter().cloned().collect();
        facts.read(&flags, root);
        facts
    }

    fn read(&mut self, flags: &[String], root: &Path) {
        let cut = |separators: &[char]| -> Vec<String> {
            let pieces = flags.iter().flat_map(|flag| flag.split(separators));
            let pieces = pieces.map(|piece| piece.trim_matches('"').to_owned());
            pieces.filter(|piece| !piece.is_empty()).collect()
        };
        for pieces in [cut(&[]), cut(&['=', ',']), cut(&['=', ',', ' '])] {
            let mut names_a_folder = false;
            let mut names_options = false;
            for piece in &pieces {
                let attached = SEARCH_OPTIONS.iter().find_map(|option| piece.strip_prefix(option));
                match attached {
                    Some(folder) => self.search_dirs.push(folder.to_owned()),
                    None if names_a_folder && !piece.starts_with('-') => {
                        self.search_dirs.push(piece.clone())
                    }
                    None => {}
                }
                names_a_folder = attached.is_some() || names_a_folder && !piece.starts_with('-');
                self.read_file(piece, names_options, root);
                names_options = ["-optf", "--options-file"].contains(&&**piece)
                    || names_options && !piece.starts_with('-');
            }
            self.pieces.extend(pieces);
        }
        self.search_dirs.retain(|folder| !folder.is_empty());
    }

    fn read_file(&mut self, piece: &str, names_options: bool, root: &Path) {
        let path = root.join(piece.trim_start_matches('@'));
        let size = path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
        let is_new = size.is_some() && self.files.insert(path.clone());
        if is_new && (names_options || piece.starts_with('@')) && size <= Some(MAX_OPTIONS_FILE) {
            self.read(&split(&std::fs::read_to_string(path).unwrap_or_default()), root);
        }
    }

    pub(crate) fn has(&self, names: &[&str]) -> bool {
        self.pieces.iter().any(|piece| names.contains(&piece.as_str()))
    }

    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.pieces.iter().any(|piece| piece.contains(text))
    }
}

/// The words of `NVCC_PREPEND_FLAGS` and `NVCC_APPEND_FLAGS`.
pub(crate) fn from_nvcc_variables(cargo: &Cargo) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for name in NVCC_FLAG_VARIABLES {
        words.extend(split(&cargo.get(name)?.unwrap_or_default()));
    }
    Ok(words)
}

/// The last `-ccbin`. Conda's activation script sets one.
pub(crate) fn ccbin_in(words: &[String]) -> Option<String> {
    words.iter().enumerate().rev().find_map(|(index, word)| {
        let rest = word.strip_prefix("-ccbin").or(word.strip_prefix("--compiler-bindir"))?;
        let value = rest.strip_prefix('=').or(words.get(index + 1).map(String::as_str));
        value.map(str::to_owned)
    })
}

/// As a shell would, except on Windows, where a backslash is part of a path.
pub(crate) fn split(text: &str) -> Vec<String> {
    let words = shlex::split(text).filter(|_| !os::IS_WINDOWS);
    words.unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_folders_and_files_in_every_spelling_and_inside_options_files() {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join("options"), "-G -Ideep --options-file options").unwrap();
        let flags =
            ["-Ia,b", "-isystem", "c d", "-Xcompiler=-iquote,e", "--options-file", "options"];
        let facts = FlagFacts::of(&flags.map(String::from), root.path());
        for folder in ["a", "b", "c d", "e", "deep"] {
            assert!(facts.search_dirs.iter().any(|found| found == folder), "{folder}");
        }
        assert!(facts.has(&["-G"]));
        assert_eq!(Vec::from_iter(facts.files), [root.path().join("options")]);
    }
}
