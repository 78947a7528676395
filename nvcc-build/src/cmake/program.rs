//! The `cmake` program, its generator, and `cmake --build`.

use super::forwarder::Forwarder;
use crate::base::{Cargo, Cmd, Error, ErrorKind, Result, Supervisor, Version, fs, os};
use crate::cuda::{Target, diagnostics};
use crate::plan::HostContext;
use std::path::{Path, PathBuf};

const OLDEST: (u32, u32) = (3, 20);
const INSTALL: &str = "install CMake 3.20 or later (https://cmake.org/download/ needs no root), \
                       and put it on PATH or name it with CMAKE";

#[derive(Debug)]
pub(super) struct Program {
    pub(super) path: PathBuf,
    pub(super) version: Version,
    /// `None` leaves the choice of a Visual Studio to the `cmake` crate.
    pub(super) generator: Option<String>,
}

impl Program {
    pub(super) fn find(cargo: &Cargo, target: &Target, generator: Option<&str>) -> Result<Self> {
        let error = |message| Error::new(ErrorKind::CMake, message).help(INSTALL);
        let path = match target.variable(cargo, "CMAKE")? {
            // The `cmake` crate reads the variable itself, and runs it in the build folder.
            Some((variable, value))
                if Path::new(&value).is_relative() && value.contains(std::path::is_separator) =>
            {
                return Err(Error::invalid(format!("{variable}={value} is a relative path"))
                    .help("give the whole path"));
            }
            Some((variable, value)) => cargo.find_program(&value).ok_or_else(|| {
                error(format!("{variable} names \"{value}\", and there is no such program"))
            })?,
            None => cargo
                .find_program("cmake")
                .ok_or_else(|| error("this build needs CMake, and PATH has none".into()))?,
        };
        let (Ok(banner) | Err(banner)) = Cmd::new(&path).arg("--version").ask();
        // Red Hat's calls itself `cmake3`.
        let version = banner.split_once(" version ").filter(|(name, _)| name.starts_with("cmake"));
        let version = version.and_then(|(_, rest)| Version::parse(rest));
        let version = version.ok_or_else(|| {
            error(format!("`{} --version` names no version of CMake", path.display()))
                .note(format!("it printed: {}", banner.trim()))
        })?;
        if !version.at_least(OLDEST.0, OLDEST.1) {
            return Err(error(format!("{} is CMake {version}, which is too old", path.display())));
        }
        let generator = match generator {
            Some(name) => Some(name.to_owned()),
            None => target.variable(cargo, "CMAKE_GENERATOR")?.map(|(_, name)| name),
        };
        Ok(Self {
            path,
            version,
            generator: generator.or_else(|| default_generator(cargo, target)),
        })
    }

    /// The name of the target that stands for all that a project builds by default.
    pub(super) fn all(&self) -> &'static str {
        match self.generator.as_deref() {
            Some(name) if !name.starts_with("Visual Studio") && name != "Xcode" => "all",
            _ => "ALL_BUILD",
        }
    }

    pub(super) fn runs_launchers(&self) -> bool {
        self.generator.as_ref().is_some_and(|name| name.contains("Make") || name.contains("Ninja"))
    }

    /// Returns the compilers' warnings.
    pub(super) fn build(
        &self,
        HostContext { cargo, settings, tools, .. }: HostContext,
        forwarder: Option<&Forwarder>,
        build_dir: &Path,
        targets: &[&str],
        build_type: &str,
    ) -> Result<String> {
        let generator = self.generator.as_deref().unwrap_or_default();
        let mut command = (tools.host.command(&self.path).option("--build", build_dir))
            .args(["--config", build_type, "--target"])
            .args(targets);
        // With a forwarder the script takes each token, so that none is held by a job that waits.
        let jobserver = cargo.setting("CARGO_MAKEFLAGS").filter(|_| forwarder.is_none());
        command = match jobserver {
            // A `-j`, which this variable would add, makes Make leave the jobserver.
            Some(flags) if generator == "Unix Makefiles" && !os::IS_WINDOWS => {
                let without_level = ["-E", "env", "--unset=CMAKE_BUILD_PARALLEL_LEVEL"];
                let words = std::mem::take(&mut command.args);
                command.args(without_level).arg(&self.path).args(words).env("MAKEFLAGS", flags)
            }
            _ => {
                let cores = std::thread::available_parallelism().ok();
                let jobs = cargo.peek("NUM_JOBS").and_then(|jobs| jobs.parse().ok()).or(cores);
                command.option("--parallel", jobs.map_or(1, usize::from).to_string())
            }
        };
        command = command.arg("--").args(&settings.cmake.build_args);
        if generator.starts_with("Ninja") {
            // The lists of headers are what cargo has to watch.
            command = command.args(["-d", "keepdepfile"]);
        }
        let run = |command: &Cmd| Supervisor::new(cargo.in_build_script()).run(command);
        let finished = match forwarder {
            Some(forwarder) => forwarder.serve(&command, run),
            None => run(&command),
        };
        let finished = finished.map_err(|cause| Error::io("run", &self.path, cause))?;
        if settings.cmake.is_verbose {
            eprint!("{}", finished.output);
        }
        let output = without_progress(&finished.output);
        if !finished.status.success() {
            return Err(failure(&output, &command));
        }
        let has_warning = diagnostics::has_warning(&output);
        Ok(if has_warning { diagnostics::without_repeats(&output) } else { String::new() })
    }

    pub(super) fn install(
        &self,
        HostContext { cargo, tools, .. }: HostContext,
        build_dir: &Path,
        build_type: &str,
    ) -> Result<()> {
        let command = tools.host.command(&self.path).option("--install", build_dir);
        // A packager's DESTDIR would move the files away from the prefix.
        let command = command.option("--config", build_type).env("DESTDIR", "");
        diagnostics::run(
            &command,
            Error::new(ErrorKind::CMake, "the CMake project did not install"),
        )?;
        if fs::read(&build_dir.join("install_manifest.txt")).unwrap_or_default().is_empty() {
            cargo.warn("`install(true)` has no effect: the CMake project installs no file");
        }
        Ok(())
    }
}

/// Make comes first, since it shares cargo's job slots. Visual Studio comes last, since it takes
/// its toolkit from its own settings.
fn default_generator(cargo: &Cargo, target: &Target) -> Option<String> {
    let has = |program| cargo.find_program(program).is_some();
    let can_make = !target.is_msvc() && (has("make") || has("gmake"));
    if !can_make && has("ninja") {
        Some("Ninja".into())
    } else {
        (!target.is_msvc()).then(|| "Unix Makefiles".into())
    }
}

fn failure(output: &str, command: &Cmd) -> Error {
    let message = "the CMake project did not build".to_owned();
    let note = format!("command: {command}");
    let signs = ["Unresolved extern function", "requires separate compilation mode"];
    if signs.iter().any(|sign| diagnostics::says(output, sign)) {
        Error::new(ErrorKind::Compile, message)
            .tool_output(&diagnostics::without_repeats(output))
            .note(note)
            .help("device code that spans files needs CUDA_SEPARABLE_COMPILATION on its target")
    } else {
        diagnostics::failure(ErrorKind::Compile, message, output, &[note])
    }
}

/// Drops lines such as `[ 50%] Building` and `[1/2] Linking`.
fn without_progress(output: &str) -> String {
    let is_progress = |line: &str| {
        let count = line.strip_prefix('[').and_then(|rest| rest.split_once("] "));
        count.is_some_and(|(count, _)| count.chars().all(|c| "0123456789 %/".contains(c)))
    };
    output.split_inclusive('\n').filter(|line| !is_progress(line)).collect()
}
