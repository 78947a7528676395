//! Runs a file's compiler with the arguments that its last build recorded, in a folder of its own.

use crate::builds::{Build, read_json};
use anyhow::{Context, Result, ensure};
use nvcc_build::internal;
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;

/// The contents of a build's `commands.json`.
#[derive(Deserialize)]
pub struct Commands {
    /// The package's root.
    pub directory: PathBuf,
    variables: Vec<(String, Option<String>)>,
    pub files: Vec<File>,
}

#[derive(Deserialize)]
pub struct File {
    pub source: String,
    /// Where its compiler runs, which CMake chooses for each target.
    directory: Option<PathBuf>,
    pub group: Option<String>,
    /// The values of `Group::vary`, each as `NAME=VALUE`.
    pub variant: Vec<String>,
    /// The compiler and its options, with no architecture, source or output.
    command: Vec<String>,
    /// The path by which the command names it, and its text.
    response_file: Option<(String, String)>,
    /// With MSVC, the value of `CL`, which names the response file in the command's place.
    cl_variable: Option<String>,
    /// The arguments that stop the compiler after its front end.
    pub check: Vec<String>,
    /// Empty for a C or C++ file.
    pub gencodes: Vec<String>,
}

impl File {
    pub fn compiler(&self) -> Option<&Path> {
        self.command.first().map(Path::new)
    }
}

pub struct Finished {
    pub succeeded: bool,
    pub printed: String,
    /// What nvcc wrote. Its output is called `out`.
    pub folder: TempDir,
}

impl Commands {
    pub fn of(build: &Build) -> Result<Self> {
        let path = build.path.with_file_name("commands.json");
        ensure!(
            path.exists(),
            "the last build of {} recorded no commands\n  \
             help: update its nvcc-build to the version of this cargo-nvcc, and run `cargo build`",
            build.report.package
        );
        Self::deserialize(read_json(&path)?)
            .with_context(|| format!("{} is not a build's list of commands", path.display()))
    }

    /// For a search by name, in which a dependency with an older nvcc-build must not hide the others.
    pub fn of_all(builds: &[Build]) -> Result<Vec<Self>> {
        let readable: Vec<_> = builds.iter().flat_map(Self::of).collect();
        if readable.is_empty() { builds.iter().map(Self::of).collect() } else { Ok(readable) }
    }

    /// Whether the user means this file, by a path from the working folder or by the end of its path.
    pub fn is_named(&self, file: &File, name: &Path) -> bool {
        let path = self.directory.join(&file.source);
        match name.canonicalize() {
            Ok(named) => path.canonicalize().is_ok_and(|path| path == named),
            Err(_) => path.ends_with(name),
        }
    }

    pub fn run(&self, file: &File, arguments: &[String]) -> Result<Finished> {
        let folder = tempfile::tempdir_in(internal::plain_temp_dir())?;
        let (mut words, mut cl_variable) = (file.command.clone(), file.cl_variable.clone());
        if let Some((recorded, text)) = &file.response_file {
            let path = folder.path().join("arguments.rsp");
            std::fs::write(&path, text)?;
            for text in words.iter_mut().chain(&mut cl_variable) {
                *text = text.replace(recorded, &path.to_string_lossy());
            }
        }
        let (program, options) = words.split_first().context("a recorded command is empty")?;
        let mut command = Command::new(program);
        command.args(options).args(arguments).arg(&file.source).stdin(Stdio::null());
        if !file.gencodes.is_empty() {
            command.arg("--keep").arg("--keep-dir").arg(folder.path());
            command.arg("-o").arg(folder.path().join("out"));
        }
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.envs(cl_variable.map(|value| ("CL", value)));
        // A translated message would not be known for an error.
        let directory = file.directory.as_ref().unwrap_or(&self.directory);
        command.current_dir(directory).env("TMPDIR", folder.path()).env("LC_MESSAGES", "C");
        let output = command.output().with_context(|| {
            format!("cannot run {program} in {}; run `cargo build` again", directory.display())
        })?;
        let printed = [output.stdout, output.stderr].concat();
        let printed = String::from_utf8_lossy(&printed).into_owned();
        Ok(Finished { succeeded: output.status.success(), printed, folder })
    }
}

pub fn unknown_file(name: &Path) -> anyhow::Error {
    anyhow::anyhow!(
        "{} is no source of the last builds\n  help: `cargo nvcc explain` lists them; \
         for a header, name a source that includes it; for a new source, run `cargo build` once",
        name.display()
    )
}
