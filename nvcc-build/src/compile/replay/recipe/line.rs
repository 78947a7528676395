//! One command of nvcc's plan, from which the words about files are taken one by one.

use super::Command;
use crate::base::ResponseFile;
use crate::base::bytes::find;
use crate::compile::replay::options::{self, Tool};

/// `Err` says what was not recognised.
pub(super) type Parsed<T> = Result<T, String>;

pub(super) struct Line {
    pub(super) program: String,
    pub(super) words: Vec<String>,
}

impl Line {
    /// The arguments of our own response file take the place of its name.
    pub(super) fn split(
        text: &str,
        cicc_folder: Option<&str>,
        response_file: Option<&ResponseFile>,
    ) -> Parsed<Self> {
        let after_cicc = text.strip_prefix("\"$CICC_PATH/cicc\"");
        let text = after_cicc.unwrap_or(text);
        let split = if needs_a_shell(text) { None } else { shlex::split(text) };
        let mut split = split.ok_or("a step of nvcc's plan needs a shell")?.into_iter();
        let program = match after_cicc {
            Some(_) => cicc_folder.map(|folder| format!("{folder}/cicc")),
            None => split.next(),
        };
        let program = program.ok_or("a step of nvcc's plan has no program")?;
        let mut line = Self { program, words: Vec::new() };
        for word in split {
            match response_file {
                Some(file) if file.word() == word => file.args.iter().for_each(|it| line.push(it)),
                _ => line.push(&word),
            }
        }
        Ok(line)
    }

    /// nvcc writes the user's macros as two words, `-D "N=1"`, and its own as one.
    fn push(&mut self, word: &str) {
        match self.words.last_mut() {
            Some(last) if last == "-D" || last == "-U" => *last += word,
            _ => self.words.push(word.to_owned()),
        }
    }

    /// Takes a word out, and tells whether it was there.
    pub(super) fn switch(&mut self, name: &str) -> bool {
        let place = self.words.iter().position(|word| word == name);
        place.map(|place| self.words.remove(place)).is_some()
    }

    /// Takes out an option and the word after it.
    pub(super) fn value(&mut self, name: &str) -> Parsed<String> {
        let place = self.words.windows(2).position(|pair| pair[0] == name);
        let place = place.ok_or_else(|| format!("the step {} has no {name}", self.program))?;
        self.words.remove(place);
        Ok(self.words.remove(place))
    }

    /// The last word, once the output has been taken.
    pub(super) fn input(&mut self) -> Parsed<String> {
        let input = self.words.pop().filter(|word| !word.starts_with('-'));
        input.ok_or_else(|| format!("the step {} has no input", self.program))
    }

    /// The input and the output.
    pub(super) fn gcc_files(&mut self) -> Parsed<(String, String)> {
        let output = self.value("-o")?;
        match self.value("-x")?.as_str() {
            "c++" => Ok((self.input()?, output)),
            language => Err(format!("the host compiler reads {language}")),
        }
    }

    /// What is left, if each option in it is known.
    pub(super) fn rest(self, tool: Tool) -> Parsed<Command> {
        options::check(tool, &self.words)?;
        Ok(Command { program: self.program, options: self.words })
    }
}

/// Whether `sh` would do more with this line than split it and remove its quotes.
fn needs_a_shell(line: &str) -> bool {
    // A macro whose value is a string has escaped quotes, which neither open nor close anything.
    let line = line.replace("\\\\", "").replace("\\\"", "");
    let mut pieces = line.split('"').enumerate();
    pieces.any(|(index, piece)| {
        let live: &[u8] = if index % 2 == 1 { b"$`\\" } else { b"$`\\';&|<>(){}[]*?~#" };
        live.iter().any(|&byte| find(piece.as_bytes(), &[byte]).is_some())
    })
}
