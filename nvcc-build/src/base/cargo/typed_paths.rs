//! Paths in variables, as people type them where no shell reads them: in cargo's `[env]`, a
//! Dockerfile, a `.env` file, or quotes.

use super::Cargo;
use crate::base::Result;
use std::ffi::OsString;
use std::path::{Path, PathBuf, is_separator};

/// This crate's own variables that name a file or a folder. A list may be in quotes as a whole.
const PATHS: [&str; 5] = [
    "NVCC_BUILD_CACHE_DIR",
    "NVCC_BUILD_CACHE_FROM",
    "NVCC_BUILD_MEMORY_DIR",
    "NVCC_BUILD_PROGRESS",
    "NVCC_BUILD_WRAPPER",
];
/// Each is a list of folders, and is read by this crate.
const LISTS: [&str; 4] = ["LIB", "LIBRARY_PATH", "NVCC_BUILD_CACHE_FROM", "PATH"];
/// Other programs read these, and take a `~` for a folder's name.
const OF_OTHERS: [&str; 4] = ["CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "LIBCLANG_PATH"];

const NAMES_OF_HOME: [&str; 4] = ["~", "$HOME", "${HOME}", "%USERPROFILE%"];

impl Cargo {
    /// Rewrites the variables that name paths, so that no reader has to.
    pub(super) fn clean_paths(&mut self) {
        for name in PATHS {
            if let Some(value) = self.peek(name) {
                let path = self.clean_path(&value);
                self.variables.insert(super::fold_case(name), path.into());
            }
        }
        for name in LISTS {
            let clean =
                |path: PathBuf| path.to_str().map_or(path.clone(), |it| self.clean_path(it));
            let list = self.variables.get(name).map(std::env::split_paths);
            let list: Option<OsString> =
                list.and_then(|list| std::env::join_paths(list.map(clean)).ok());
            self.variables.extend(list.map(|list| (name.to_owned(), list)));
        }
    }

    /// The path in any other variable, which cargo will watch.
    pub(crate) fn path(&self, name: &str) -> Result<Option<PathBuf>> {
        Ok(self.get(name)?.map(|typed| self.clean_path(&typed)))
    }

    /// The same for the first of these variables that is set.
    pub(crate) fn first_path_of<'a>(&self, names: &[&'a str]) -> Result<Option<(&'a str, String)>> {
        let clean = |typed: String| self.clean_path(&typed).to_string_lossy().into_owned();
        Ok(self.first_of(names)?.map(|(name, typed)| (name, clean(typed))))
    }

    /// Without blanks and quotes around it, and with the home folder for a leading `~`.
    pub(super) fn clean_path(&self, typed: &str) -> PathBuf {
        let trimmed = typed.trim().trim_start_matches('\u{feff}');
        if trimmed != typed && Path::new(typed).exists() {
            return typed.into();
        }
        let inside = |quote| trimmed.strip_prefix(quote)?.strip_suffix(quote);
        let text = inside('"').or(inside('\'')).unwrap_or(trimmed);
        let home = self.peek("HOME").or(self.peek("USERPROFILE"));
        match home.zip(after_home(text)) {
            Some((home, rest)) => format!("{home}{rest}").into(),
            None => text.into(),
        }
    }

    /// A sentence for each variable in which a compiler will not understand the home folder.
    pub(crate) fn unexpanded_homes(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        for name in OF_OTHERS {
            let entries = self.peek_paths(name);
            let mut entries = entries.iter().filter_map(|entry| entry.to_str());
            if let Some(entry) = entries.find(|entry| after_home(entry).is_some()) {
                sentences.push(format!(
                    "{name} has \"{entry}\", which only a shell takes for a path in the home folder: write the whole path"
                ));
            }
        }
        sentences
    }
}

/// What follows a leading `~`, or another name for the home folder.
fn after_home(path: &str) -> Option<&str> {
    let mut rests = NAMES_OF_HOME.iter().filter_map(|name| path.strip_prefix(name));
    rests.find(|rest| rest.is_empty() || rest.starts_with(is_separator))
}

/// Whether a path starts with a name for a home folder that `clean_path` could not replace.
pub(crate) fn starts_with_home(path: &str) -> bool {
    path.starts_with('~') || after_home(path).is_some()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn read(name: &str, typed: &str) -> String {
        Cargo::from_pairs([("HOME", "/h"), (name, typed)]).get(name).unwrap().unwrap()
    }

    #[test]
    fn each_way_to_type_a_path_gives_the_same_one() {
        for typed in ["~/cc", "$HOME/cc", "${HOME}/cc", "\"~/cc\"", "'/h/cc'", "/h/cc\r", " ~/cc "]
        {
            assert_eq!(read("NVCC_BUILD_CACHE_DIR", typed), "/h/cc", "{typed:?}");
            let cargo = Cargo::from_pairs([("HOME", "/h"), ("B", typed)]);
            assert_eq!(cargo.first_path_of(&["A", "B"]).unwrap(), Some(("B", "/h/cc".to_owned())));
        }
        assert_eq!(read("LIBRARY_PATH", "/a::~/b:~"), "/a::/h/b:/h");
    }

    #[test]
    fn other_text_stays() {
        for typed in ["/a/~/b", "~bob/cc", "$HOMES/cc", "/it's"] {
            assert_eq!(read("NVCC_BUILD_CACHE_DIR", typed), typed);
        }
        assert_eq!(read("CXXFLAGS", "~/cc"), "~/cc");
    }
}
