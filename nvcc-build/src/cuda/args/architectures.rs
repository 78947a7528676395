//! Takes the flags that name architectures out of nvcc's variables. nvcc would add them to every
//! compile, so no group could have its own, and the build would not know what it holds.

use super::VARIABLES;
use super::table::{Arg, Role, parse, split_outside_quotes, words_in};
use crate::base::{Cargo, Error, Result};
use std::path::PathBuf;

/// A file of options may name itself.
const DEEPEST_FILE: u32 = 8;

#[derive(Clone, Debug, Default)]
pub(crate) struct ArchFlags {
    args: Vec<Arg>,
    /// Each variable that had some, with what remains of its value.
    pub(crate) variables: Vec<(&'static str, String)>,
    /// The files of options that were read.
    pub(crate) files: Vec<PathBuf>,
    refusal: Option<Error>,
}

impl ArchFlags {
    pub(crate) fn of_variables(cargo: &Cargo) -> Self {
        let mut found = Self::default();
        for name in VARIABLES {
            let before = found.args.len();
            let value = cargo.peek(name).unwrap_or_default();
            let others = found.take_from(&split_outside_quotes(&value, char::is_whitespace), 0);
            if found.args.len() > before {
                found.variables.push((name, others.join(" ")));
            }
        }
        found
    }

    /// Returns the other words. Those of a file take its place if it names an architecture.
    fn take_from(&mut self, words: &[String], depth: u32) -> Vec<String> {
        let mut others = Vec::new();
        for arg in parse(words) {
            if arg.role == Role::Architecture {
                self.args.push(arg);
            } else if arg.option == "-optf" && depth < DEEPEST_FILE {
                for file in &arg.values {
                    others.extend(self.take_from_file(file, depth));
                }
            } else {
                others.extend(arg.words);
            }
        }
        others
    }

    fn take_from_file(&mut self, name: &str, depth: u32) -> Vec<String> {
        self.files.extend(std::path::absolute(name));
        let before = self.args.len();
        let others = self.take_from(&words_in(name.as_ref()).unwrap_or_default(), depth + 1);
        if self.args.len() == before {
            return vec![format!("-optf=\"{name}\"")];
        }
        // nvcc reads quotes in a variable otherwise than in a file.
        let needs_quotes =
            |word: &&String| word.contains([' ', '"']) && !word.starts_with("-optf=");
        if let Some(word) = others.iter().find(needs_quotes) {
            let message = format!("the file of options {name} has both architectures and {word:?}");
            let help = "move the architectures into CUDA_ARCHS, or into a file of their own";
            let note =
                "they count as your list, and the rest of such a file can hold no space or quote";
            self.refusal = Some(Error::invalid(message).note(note).help(help));
        }
        others
    }

    /// What they mean to nvcc, as lists in the spelling of `CUDA_ARCHS`, whose images add up.
    pub(crate) fn lists(&self) -> Result<Vec<String>> {
        self.refusal.clone().map_or(Ok(()), Err)?;
        let (mut lists, mut arch, mut codes) = (Vec::new(), None, Vec::new());
        for arg in &self.args {
            let value = arg.values.concat();
            match arg.option {
                "-gencode" => lists.push(format!("-gencode={value}")),
                "-arch" => arch = Some(value),
                _ => codes.push(format!("-code={value}")),
            }
        }
        match arch {
            // `-arch=sm_90a` is short for its SASS, its PTX, and the PTX of plain 90.
            Some(real) if codes.is_empty() && real.starts_with("sm_") => {
                let plain = real["sm_".len()..].trim_end_matches(['a', 'f']);
                lists.push(format!("{real}+PTX,compute_{plain}"));
            }
            Some(arch) => lists.push(format!("-arch={arch} {}", codes.join(" "))),
            None => lists.extend(codes),
        }
        Ok(lists)
    }
}
