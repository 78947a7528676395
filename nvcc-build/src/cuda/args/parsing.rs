//! The options that change how a source is read, in the spelling of gcc and clang.

use crate::base::collections::PushAll;
const SEARCH: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];

/// Each spelling that a host compiler takes, with the option that it stands for.
const SPELLINGS: [(&str, &str); 13] = [
    ("-isystem", "-isystem"),
    ("-iquote", "-iquote"),
    ("-idirafter", "-idirafter"),
    ("-include", "-include"),
    ("--include-directory", "-I"),
    ("--sysroot", "--sysroot"),
    ("-std=", "-std"),
    ("-D", "-D"),
    ("-U", "-U"),
    ("-I", "-I"),
    ("/D", "-D"),
    ("/U", "-U"),
    ("/I", "-I"),
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ParsingArg {
    pub(crate) option: &'static str,
    pub(crate) value: String,
}

impl ParsingArg {
    pub(crate) fn new(option: &'static str, value: &str) -> Self {
        Self { option, value: value.to_owned() }
    }

    /// Those among the words for a host compiler.
    pub(crate) fn among<'a>(words: impl IntoIterator<Item = &'a String>) -> Vec<Self> {
        let mut plain = Vec::new();
        for word in words {
            match word.strip_prefix("-Wp,") {
                Some(list) => plain.push_all(list.split(',')),
                None if word == "-Xpreprocessor" => {}
                None => plain.push(word),
            }
        }
        let mut found = Vec::new();
        let mut words = plain.into_iter();
        while let Some(word) = words.next() {
            let Some((start, option)) = SPELLINGS.iter().find(|(start, _)| word.starts_with(start))
            else {
                continue;
            };
            let value = match &word[start.len()..] {
                "" => words.next(),
                attached => Some(attached.strip_prefix('=').unwrap_or(attached)),
            };
            found.push_all(value.map(|value| Self::new(option, value)));
        }
        found
    }

    pub(crate) fn names_a_search_folder(&self) -> bool {
        SEARCH.contains(&self.option)
    }

    pub(crate) fn word(&self) -> String {
        let joint = if ["-std", "--sysroot"].contains(&self.option) { "=" } else { "" };
        format!("{}{joint}{}", self.option, self.value)
    }
}
