//! A command as a forwarder hands it over, and the variables in which it differs from the build.

use crate::base::Cmd;
use crate::base::text::is_identifier;
use std::collections::BTreeMap;
use std::path::PathBuf;

pub(super) type Variables = BTreeMap<String, String>;

/// Make and the shells set and unset these for themselves.
const OF_BUILD_TOOLS: &str = "_ CMAKE_BUILD_PARALLEL_LEVEL GNUMAKEFLAGS MAKEFLAGS MAKELEVEL \
    MAKEOVERRIDES MAKE_TERMERR MAKE_TERMOUT MFLAGS OLDPWD PROMPT PS1 PS2 PWD SHLVL VERBOSE";

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Forwarded {
    /// Where it would run.
    pub(crate) folder: PathBuf,
    /// Its own, as from `cmake -E env`.
    pub(crate) variables: Variables,
    /// One that it unsets, or gives a value that is not UTF-8. We can run no command so.
    pub(crate) unknown_variable: Option<String>,
    /// They start with the program.
    pub(crate) words: Vec<String>,
}

impl Forwarded {
    /// `client.rs` has the format.
    pub(crate) fn parse(text: &str) -> Self {
        let mut parts = text.split('\0');
        let mut command =
            Self { folder: parts.next().unwrap_or_default().into(), ..Self::default() };
        for variable in parts.by_ref().take_while(|part| !part.is_empty()) {
            let (name, value) = variable.split_once('=').unwrap_or_default();
            command.variables.insert(name.to_owned(), value.to_owned());
        }
        command.words = parts.map(String::from).collect();
        command
    }

    pub(crate) fn to_text(&self) -> String {
        let mut text = self.folder.display().to_string();
        for (name, value) in &self.variables {
            text += &format!("\0{name}={value}");
        }
        format!("{text}\0\0{}", self.words.join("\0"))
    }

    /// Keeps only the variables in which it differs from the `usual` ones.
    pub(super) fn beyond(mut self, usual: &Variables) -> Self {
        // Some shells drop a variable whose name they could not use themselves.
        let counts = |name: &str| {
            is_identifier(name) && !OF_BUILD_TOOLS.split(' ').any(|other| other == name)
        };
        let mut unset = usual.keys().filter(|name| !self.variables.contains_key(*name));
        self.unknown_variable = unset.find(|name| counts(name)).cloned();
        self.variables.retain(|name, value| counts(name) && usual.get(name) != Some(value));
        for (name, value) in &self.variables {
            if value.contains(char::REPLACEMENT_CHARACTER) {
                self.unknown_variable = Some(name.clone());
            }
        }
        self
    }
}

/// All that a command is started with.
#[expect(clippy::disallowed_methods, reason = "they are compared, and none is read")]
pub(super) fn variables_of(command: &Cmd) -> Variables {
    let mut variables = Variables::new();
    for (name, value) in std::env::vars_os().chain(command.env.clone()) {
        variables.insert(name.to_string_lossy().into(), value.to_string_lossy().into());
    }
    variables
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_commands_own_variables_are_kept() {
        let usual = Forwarded::parse("\0SAME=1\0OTHER=1\0OLDPWD=/\0a-b=1").variables;
        let command = Forwarded::parse("/b\0SAME=1\0OTHER=a=b\0MAKELEVEL=2\0\0nvcc\0\0k.cu");
        let command = command.beyond(&usual);
        assert_eq!(command.to_text(), "/b\0OTHER=a=b\0\0nvcc\0\0k.cu");
        assert_eq!(command.unknown_variable, None);
        for text in ["\0SAME=1", "\0SAME=1\0OTHER=\u{fffd}"] {
            assert_eq!(Forwarded::parse(text).beyond(&usual).unknown_variable.unwrap(), "OTHER");
        }
    }
}
