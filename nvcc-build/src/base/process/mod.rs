//! A command as a value, and the ways to run one. No shell is involved.

mod cancel;
mod supervisor;

pub(crate) use cancel::Cancel;
pub(crate) use supervisor::{Finished, Supervisor};

use crate::base::text::quote_for_windows;
use crate::base::{Result, os};
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

#[derive(Clone, Debug, Default)]
pub(crate) struct Cmd {
    pub(crate) program: PathBuf,
    pub(crate) args: Vec<OsString>,
    pub(crate) env: Vec<(OsString, OsString)>,
    pub(crate) cwd: Option<PathBuf>,
    /// It has to be written before the command runs.
    pub(crate) response_file: Option<ResponseFile>,
    /// It can end the process, if a `Supervisor` runs it.
    pub(crate) cancel: Option<Cancel>,
}

/// Arguments that a tool reads from `@path`.
#[derive(Clone, Debug)]
pub(crate) struct ResponseFile {
    pub(crate) path: PathBuf,
    pub(crate) args: Vec<String>,
    pub(crate) text: String,
}

impl ResponseFile {
    pub(crate) fn word(&self) -> String {
        format!("@{}", self.path.display())
    }
}

impl Cmd {
    pub(crate) fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), ..Self::default() }
    }

    pub(crate) fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.args.push(arg.as_ref().to_owned());
        self
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        for arg in args {
            self.args.push(arg.as_ref().to_owned());
        }
        self
    }

    pub(crate) fn option(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.arg(name).arg(value)
    }

    pub(crate) fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().to_owned(), value.as_ref().to_owned()));
        self
    }

    pub(crate) fn cwd(mut self, folder: &Path) -> Self {
        self.cwd = Some(folder.to_owned());
        self
    }

    /// The same command, started through a launcher such as sccache.
    pub(crate) fn through(mut self, launcher: &Path) -> Self {
        let program = std::mem::replace(&mut self.program, launcher.to_owned());
        self.args.insert(0, program.into());
        self
    }

    pub(crate) fn to_command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).stdin(Stdio::null());
        command.envs(self.env.iter().cloned());
        if let Some(folder) = &self.cwd {
            // gcc trusts `PWD` over the real path, and puts it into debug information.
            command.current_dir(folder).env("PWD", folder);
        }
        command
    }

    /// Runs a quick question, untranslated. `Err` holds what went wrong, as text.
    pub(crate) fn ask(&self) -> Result<String, String> {
        match self.to_command().env("LC_ALL", "C").output() {
            Ok(output) => {
                let text = [output.stdout, output.stderr].concat();
                let text = os::decode_output(&text);
                match (output.status.success(), text.trim().is_empty()) {
                    (true, _) => Ok(text),
                    (false, true) => Err(output.status.to_string()),
                    (false, false) => Err(text.trim().to_owned()),
                }
            }
            Err(cause) => Err(cause.to_string()),
        }
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        let mut words = vec![self.program.to_string_lossy()];
        for arg in &self.args {
            words.push(arg.to_string_lossy());
        }
        words.into_iter()
    }
}

/// Quoted so that it can be pasted into a shell.
impl fmt::Display for Cmd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain =
            |c: char| c.is_alphanumeric() || "_-+=/.,:@".contains(c) || os::IS_WINDOWS && c == '\\';
        for (index, word) in self.words().enumerate() {
            f.write_str(if index == 0 { "" } else { " " })?;
            if !word.is_empty() && word.chars().all(is_plain) {
                f.write_str(&word)?;
            } else if os::IS_WINDOWS {
                f.write_str(&quote_for_windows(&word))?;
            } else {
                f.write_str(shlex::try_quote(&word).as_ref().unwrap_or(&word))?;
            }
        }
        Ok(())
    }
}
