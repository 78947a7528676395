//! Variables in. Nothing else reads the environment.

use super::Cargo;
use crate::base::collections::Gather;
use crate::base::{Error, Result, fs, os};
use std::ffi::OsString;
use std::path::PathBuf;

impl Cargo {
    /// The value, which cargo will watch. Empty is unset.
    pub(crate) fn get(&self, name: &str) -> Result<Option<String>> {
        self.told.lock().variables.insert(name.to_owned());
        let Some(value) = self.raw(name) else {
            return Ok(None);
        };
        match value.to_str() {
            Some(text) => Ok((!text.trim().is_empty()).then(|| text.to_owned())),
            None => Err(Error::invalid(format!("{name}={value:?} is not UTF-8"))
                .help(format!("unset {name}, or give it a UTF-8 value"))),
        }
    }

    /// The first of these variables that is set. The later ones are not watched.
    pub(crate) fn first_of<'a>(&self, names: &[&'a str]) -> Result<Option<(&'a str, String)>> {
        for name in names {
            if let Some(value) = self.get(name)? {
                return Ok(Some((name, value)));
            }
        }
        Ok(None)
    }

    /// A value that is one word, in lower case and without the quotes or blanks around it.
    pub(crate) fn word(&self, name: &str) -> Result<Option<String>> {
        Ok(self.get(name)?.map(|value| as_word(&value)))
    }

    pub(crate) fn switch(&self, name: &str) -> Result<Option<bool>> {
        let parse = |value: String| {
            parse_switch(&value).ok_or_else(|| {
                Error::invalid(format!("{name}={value:?} is neither on nor off"))
                    .help("use 1 or on, 0 or off")
            })
        };
        self.get(name)?.map(parse).transpose()
    }

    /// The value, unwatched: for cargo's own variables, and those in which an editor and a shell
    /// differ, since the two would rebuild each other's work for ever.
    pub(crate) fn peek(&self, name: &str) -> Option<String> {
        self.raw(name)?.to_str().map(str::to_owned)
    }

    /// The same, for the rare variable whose empty value means something.
    pub(crate) fn peek_even_if_empty(&self, name: &str) -> Option<&str> {
        self.variables.get(&fold_case(name))?.to_str()
    }

    /// One of the variables that cargo sets for a build script, such as `OPT_LEVEL`.
    pub(crate) fn setting(&self, name: &str) -> Option<String> {
        self.peek(name).filter(|_| self.in_build_script())
    }

    pub(crate) fn has_target_feature(&self, feature: &str) -> bool {
        let features = self.setting("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
        features.split(',').any(|other| other == feature)
    }

    /// An unwatched list of folders, such as `PATH`.
    pub(crate) fn peek_paths(&self, name: &str) -> Vec<PathBuf> {
        let list = std::env::split_paths(self.raw(name).map_or("".as_ref(), OsString::as_os_str));
        list.filter(|path| !path.as_os_str().is_empty()).into_vec()
    }

    /// Where `PATH` has a program. A name with a slash is taken as a path.
    pub(crate) fn find_program(&self, name: &str) -> Option<PathBuf> {
        let folders = self.raw("PATH").map(OsString::as_os_str);
        fs::find_program(&self.clean_path(name), folders, &std::env::current_dir().ok()?)
    }

    /// The folders that direct dependencies exported under keys that start with `key`.
    pub(crate) fn dependency_paths(&self, key: &str) -> Vec<PathBuf> {
        let infix = format!("_{}_", key.to_uppercase());
        let mut folders = Vec::new();
        for name in self.variables.keys() {
            if name.starts_with("DEP_") && name.contains(&infix) {
                folders.append(&mut self.peek_paths(name));
            }
        }
        folders
    }

    /// `cargo run` sets `OUT_DIR` too, but only a build script gets `HOST` and `TARGET`.
    pub(crate) fn in_build_script(&self) -> bool {
        ["OUT_DIR", "HOST", "TARGET"].iter().all(|name| self.raw(name).is_some())
    }

    fn raw(&self, name: &str) -> Option<&OsString> {
        let value = self.variables.get(&fold_case(name));
        value.filter(|value| !value.is_empty())
    }
}

fn as_word(value: &str) -> String {
    value.trim().trim_matches(['"', '\'']).to_ascii_lowercase()
}

pub(crate) fn parse_switch(value: &str) -> Option<bool> {
    match as_word(value).as_str() {
        "1" | "on" | "true" | "yes" => Some(true),
        "0" | "off" | "false" | "no" => Some(false),
        _ => None,
    }
}

/// Windows ignores the case of names.
pub(crate) fn fold_case(name: &str) -> String {
    if os::IS_WINDOWS { name.to_uppercase() } else { name.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn watches_up_to_the_first_variable_that_is_set() {
        let cargo = Cargo::from_pairs([("A", " "), ("B", "b"), ("C", "c"), ("PATH", "/bin")]);
        assert_eq!(cargo.first_of(&["A", "B", "C"]).unwrap(), Some(("B", "b".into())));
        assert_eq!(cargo.peek("PATH").as_deref(), Some("/bin"));
        assert_eq!(Vec::from_iter(cargo.told.lock().variables.clone()), ["A", "B"]);
    }

    #[test]
    fn a_switch_refuses_other_words() {
        let cargo = Cargo::from_pairs([("A", "OFF"), ("B", "maybe")]);
        assert_eq!(cargo.switch("A").unwrap(), Some(false));
        assert_eq!(parse_switch(" \"On\"\r"), Some(true));
        assert!(cargo.switch("B").unwrap_err().message().contains("B=\"maybe\""));
    }
}
