//! The host compiler and the archiver for a toolkit. Nothing else uses the `cc` crate.

mod archiver;
mod limits;
pub(crate) mod link_line;
mod msvc;

pub(crate) use archiver::check_archiver;

use crate::base::collections::{Gather, Mapped, PushAll, SortedMap};
use crate::base::text::split_words;
use crate::base::{Cargo, Cmd, Error, ErrorKind, Result, Version, fs};
use crate::cuda::dialect::is_standard;
use crate::cuda::{Target, Toolkit};
use limits::Limits;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Family {
    Gcc,
    Clang,
    Msvc,
}

#[derive(Clone, Debug)]
pub(crate) struct Host {
    pub(crate) path: PathBuf,
    /// What follows the program in `CXX`, as in `g++ -DX`.
    pub(crate) args: Vec<String>,
    pub(crate) family: Family,
    /// `None` for MSVC, whose version nvcc judges.
    pub(crate) version: Option<Version>,
    pub(crate) origin: String,
    /// Whether it is clang, and rustc is told to optimise across languages.
    pub(crate) shares_lto_with_rustc: bool,
    /// The programs that the driver runs, and the driver.
    pub(crate) parts: Vec<PathBuf>,
    /// Its macros, and the words that it gives those programs. A script that stands for the compiler
    /// may add flags that nothing else shows.
    pub(crate) macros: String,
    pub(crate) own_words: Vec<String>,
    /// Where it looks for `<headers>` by itself, folders that do not exist yet included.
    pub(crate) search_dirs: Vec<String>,
    /// What MSVC needs set, then the script's variables.
    pub(crate) env: Vec<(String, String)>,
}

/// All that decides which host compiler and archiver a build gets.
pub(crate) struct Chooser<'a> {
    pub(crate) cargo: &'a Cargo,
    pub(crate) target: &'a Target,
    /// From the builder, or from `-ccbin` in nvcc's own variables, with where it came from.
    pub(crate) named: Option<(String, String)>,
    /// Whether the user passes `-allow-unsupported-compiler`.
    pub(crate) allow_unsupported: bool,
    pub(crate) archiver: Option<&'a Path>,
    /// The script's variables.
    pub(crate) env: &'a SortedMap<String, String>,
    /// For `cc`'s test files.
    pub(crate) scratch: &'a Path,
}

impl Chooser<'_> {
    /// A compiler that was named for CUDA is used or refused; any other may be replaced.
    pub(crate) fn choose(&self, toolkit: &Toolkit) -> Result<Host> {
        let limits = if self.allow_unsupported { Limits::default() } else { Limits::of(toolkit) };
        let from_variable = || self.cargo.first_path_of(&["NVCC_CCBIN", "CUDAHOSTCXX"]);
        let named = match self.named.clone() {
            Some(named) => Some(named),
            None => from_variable()?.map(|(variable, value)| (variable.to_owned(), value)),
        };
        if let Some((origin, value)) = named {
            return limits.check(self.by_name(&origin, &value)?, toolkit);
        }
        let args = self.target.tool(self.cargo, "CXX")?.1;
        let refusal = match self.default().and_then(|host| limits.check(host, toolkit)) {
            Ok(host) => return Ok(Host { args, ..host }),
            Err(refusal) => refusal,
        };
        let host = self.substitute(toolkit, &limits).ok_or(refusal)?;
        let trial = host.command(&host.path).args(&args).args(["-E", "-x", "c++", "/dev/null"]);
        if args.is_empty() || trial.ask().is_ok() {
            return Ok(Host { args, ..host });
        }
        self.cargo.warn(format!(
            "{} stands in for the compiler of CXX and refuses its arguments, so they are left out: {}",
            host.path.display(),
            args.join(" ")
        ));
        Ok(host)
    }

    /// For a build with no toolkit, which takes any compiler and reads none of nvcc's variables.
    #[cfg(feature = "cmake")]
    pub(crate) fn choose_without_cuda(&self) -> Result<Host> {
        match &self.named {
            Some((origin, value)) => self.by_name(origin, value),
            None => Ok(Host { args: self.target.tool(self.cargo, "CXX")?.1, ..self.default()? }),
        }
    }

    fn by_name(&self, origin: &str, value: &str) -> Result<Host> {
        let usable = if self.target.is_msvc() { "cl.exe" } else { "g++ or clang++" };
        let mut host = self.probe_named(origin, value).map_err(|reason| {
            error(format!("{origin} names \"{value}\", which is not a usable C++ compiler"))
                .note(reason)
                .help(format!("point {origin} at {usable}, or unset it"))
        })?;
        // Conda names the compiler of `CXX` a second time, for nvcc.
        let (program, args) = self.target.tool(self.cargo, "CXX")?;
        if self.cargo.find_program(&program).is_some_and(|path| path == host.path) {
            host.args = args;
        }
        Ok(host)
    }

    /// nvcc takes a folder too.
    fn probe_named(&self, origin: &str, value: &str) -> Result<Host, String> {
        let in_folder = |name| self.cargo.find_program(Path::new(value).join(name).to_str()?);
        let names: &[&str] = if self.target.is_msvc() { &["cl"] } else { &["g++", "gcc"] };
        let path = names.iter().find_map(in_folder);
        let path = path.or_else(|| self.cargo.find_program(value));
        self.probe(path.ok_or("there is no such program")?, format!("named by {origin}"))
    }

    fn default(&self) -> Result<Host> {
        let variable = self.target.variable(self.cargo, "CXX")?;
        let missing = |reason: String| {
            let what = match &variable {
                Some((name, value)) => format!("{name}=\"{value}\" is not a usable C++ compiler"),
                None => format!("no C++ compiler for {} was found", self.target.triple),
            };
            let install = match (self.target.is_msvc(), self.target.is_cross()) {
                (true, _) => "Visual Studio's C++ build tools".to_owned(),
                (false, true) => format!("g++-{}", self.target.multiarch()),
                (false, false) => "g++".to_owned(),
            };
            error(what)
                .note(reason)
                .help(format!("install {install}, or name a compiler with NVCC_CCBIN"))
        };
        let mut name = self.target.tool(self.cargo, "CXX")?.0;
        // `cc` knows no quotes, and would cut such a path in two.
        if !name.contains(' ') {
            let tool = self.cc().try_get_compiler().map_err(|cause| missing(cause.to_string()))?;
            name = tool.path().to_string_lossy().into_owned();
        }
        let path = self.cargo.find_program(&name);
        let path = path.ok_or_else(|| missing(format!("there is no program {name}")))?;
        let origin =
            variable.as_ref().map_or("the default".into(), |(name, _)| format!("named by {name}"));
        self.probe(path, origin).map_err(missing)
    }

    /// The newest installed compiler that the toolkit accepts. The system's come before conda's,
    /// since their code runs with the system's libstdc++.
    fn substitute(&self, toolkit: &Toolkit, limits: &Limits) -> Option<Host> {
        if self.target.is_msvc() {
            let origin = "chosen since CXX names no cl.exe".to_owned();
            return self.probe(self.installed_cl()?.path().to_owned(), origin).ok();
        }
        let prefix = if self.target.is_cross() {
            format!("{}-", self.target.multiarch())
        } else {
            String::new()
        };
        let mut names = versions_of(&format!("{prefix}g++"), limits.gcc);
        let conda = format!("bin/{}-conda-linux-gnu-g++", self.target.cpu());
        names.push(toolkit.root().join(conda).to_string_lossy().into_owned());
        if !self.target.is_cross() {
            names.extend(versions_of("clang++", limits.clang));
        }
        let origin = "chosen since the default one is missing, or too new for the toolkit";
        names.iter().find_map(|name| {
            let host = self.probe(self.cargo.find_program(name)?, origin.into()).ok()?;
            limits.check(host, toolkit).ok()
        })
    }

    /// Asked on each build, since a script such as ccache's hides a changed compiler.
    fn probe(&self, path: PathBuf, origin: String) -> Result<Host, String> {
        let mut host = Host {
            parts: vec![path.clone()],
            args: Vec::new(),
            family: Family::Msvc,
            version: None,
            shares_lto_with_rustc: false,
            macros: String::new(),
            own_words: Vec::new(),
            search_dirs: Vec::new(),
            env: self.env.to_vec(),
            path,
            origin,
        };
        if self.target.is_msvc() {
            return Ok(self.set_up_msvc(host));
        }
        let question = host.command(&host.path).args(["-E", "-dM", "-v", "-x", "c++", "/dev/null"]);
        let answer = question.ask().map_err(|cause| {
            format!("`{question}` failed: {}", cause.lines().last().unwrap_or_default())
        })?;
        let value = |name: &str| answer.split_once(&format!("#define {name} "))?.1.lines().next();
        let (family, names) = match value("__clang_major__") {
            Some(_) => {
                (Family::Clang, ["__clang_major__", "__clang_minor__", "__clang_patchlevel__"])
            }
            None => (Family::Gcc, ["__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"]),
        };
        let version =
            Version::parse(&names.mapped(|name| value(name).unwrap_or_default()).join("."));
        (host.family, host.version) = (family, Some(version.ok_or("it is neither gcc nor clang")?));

        let rustflags = self.cargo.setting("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
        host.shares_lto_with_rustc =
            family == Family::Clang && rustflags.contains("linker-plugin-lto");

        // The macros come first, on stdout.
        let (macros, report) = answer.rsplit_once("\n#define ").unwrap_or_default();
        host.macros = format!("{macros}{}", report.lines().next().unwrap_or_default());
        let report = report.split_once("End of search list").map_or("", |(report, _)| report);
        let mut in_list = false;
        for line in report.lines() {
            in_list |= line.contains("search starts here");
            if let Some(folder) = line.strip_prefix("ignoring nonexistent directory ") {
                host.search_dirs.push(folder.trim_matches('"').to_owned());
            } else if let Some(text) = line.strip_prefix(' ') {
                if in_list {
                    host.search_dirs.push(text.to_owned())
                } else {
                    host.parts.extend(program_of(text));
                    host.own_words.extend(split_words(text));
                }
            }
        }
        // clang tells itself the working folder, which our own maps deal with.
        host.own_words.retain(|word| !word.contains("-compilation-dir"));
        let assembler = host.command(&host.path).arg("-print-prog-name=as").ask();
        host.parts.push_all(assembler.ok().and_then(|name| self.cargo.find_program(name.trim())));
        Ok(host)
    }

    fn cc(&self) -> cc::Build {
        let mut build = cc::Build::new();
        build
            .cpp(true)
            .target(&self.target.triple)
            .host(&self.target.host)
            .out_dir(self.scratch)
            .opt_level(0)
            .debug(false)
            .no_default_flags(true)
            .inherit_rustflags(false)
            .cargo_metadata(false)
            .cargo_warnings(false)
            .cargo_output(false)
            .emit_rerun_if_env_changed(false);
        for (name, value) in self.env {
            build.env(name, value);
        }
        build
    }
}

impl Host {
    pub(crate) fn command(&self, program: &Path) -> Cmd {
        let add = |command: Cmd, (name, value): &(String, String)| command.env(name, value);
        self.env.iter().fold(Cmd::new(program), add)
    }

    /// One of MSVC's variables, whose names have any letter case.
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        let found = self.env.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// The arguments for files that are not C++: C has its own standard, and nvcc has to know its.
    pub(crate) fn args_without_standard(&self) -> Vec<String> {
        self.args.iter().filter(|word| !is_standard(word)).cloned().into_vec()
    }

    /// Such as `gcc 12.2.0`.
    pub(crate) fn name(&self) -> String {
        let family = match self.family {
            Family::Gcc => "gcc",
            Family::Clang => "clang",
            Family::Msvc => "MSVC",
        };
        self.version.map_or(family.into(), |version| format!("{family} {version}"))
    }
}

/// Such as `g++-12`, `g++-11` and so on, and then `g++`.
fn versions_of(compiler: &str, newest: Option<u32>) -> Vec<String> {
    let majors = (5..=newest.unwrap_or(30)).rev();
    let mut names = majors.map(|major| format!("{compiler}-{major}")).into_vec();
    names.push(compiler.to_owned());
    names
}

/// The program in a line that `-v` echoes, such as cc1plus.
fn program_of(command: &str) -> Option<PathBuf> {
    let program = command.split(" -").next()?.trim_matches('"');
    fs::real_path(program.as_ref()).ok()
}

fn error(message: String) -> Error {
    Error::new(ErrorKind::HostCompiler, message)
}
