//! Spells a unit as a command line on which each path and define arrives intact.

use super::{Config, Language, Product, Unit};
use crate::base::collections::{Gather, Mapped, PushAll};
use crate::base::text::{is_plain, quote_for_windows};
use crate::base::{Cmd, Digest, ResponseFile};
use crate::cuda::dialect::fill_all;
use crate::cuda::{Dialect, Family, dialect};
use std::path::Path;

impl Unit {
    /// The command that writes the product, and with `depfile` the list of what it read.
    pub(crate) fn compile(&self, config: &Config, output: &Path, depfile: Option<&Path>) -> Cmd {
        let mode = match self.product {
            Product::Object => "-c",
            Product::Fatbin => "-fatbin",
            Product::Ptx => "-ptx",
            Product::Cubin => "-cubin",
        };
        let dialect = self.dialect(config);
        let command = self
            .invocation(config)
            .args([mode, &self.source])
            .args(fill_all(dialect.output, output));
        match depfile {
            Some(depfile) => command.args(fill_all(dialect.depfile, depfile)),
            None => command,
        }
    }

    /// That of the program which `invocation` starts. nvcc speaks as gcc does on every system.
    pub(crate) fn dialect(&self, config: &Config) -> &'static Dialect {
        if self.language == Language::Cuda { &dialect::GNU } else { config.dialect() }
    }

    /// The compiler and its options, without the source, the kind of output and its path.
    pub(crate) fn invocation(&self, config: &Config) -> Cmd {
        let includes = self.includes.iter().filter(|it| !self.quiet_includes.contains(it));
        let includes = includes.map(|folder| format!("-I{folder}")).into_vec();
        let defines = self.defines.mapped(|define| format!("-D{define}"));
        let host_flags = [self.host_flags.clone(), config.maps.flags.clone()].concat();
        let command = match self.language {
            Language::Cuda => self.for_nvcc(config, includes, defines, host_flags),
            Language::C | Language::Cpp => {
                self.for_host(config, [includes, defines, host_flags].concat())
            }
        };
        command.cwd(&config.paths.root)
    }

    /// What nvcc would mangle goes to the host compiler in a response file.
    fn for_nvcc(
        &self,
        config: &Config,
        includes: Vec<String>,
        defines: Vec<String>,
        host_flags: Vec<String>,
    ) -> Cmd {
        let length = includes.concat().len() + defines.concat().len();
        let is_short = length < config.dialect().longest_arguments;
        let is_msvc = config.tools.target.is_msvc();
        let passes = |arg: &String| is_short && passes_nvcc(arg, is_msvc);
        let grouped = |text: &str| if is_plain(text) { text.into() } else { format!("\"{text}\"") };

        // nvcc takes quotes for a part of a macro's value.
        let (mut direct, mut indirect) = divide(defines, &|it| passes(it) && is_plain(it));
        // Order matters within these two lists, so each goes one way as a whole.
        if includes.iter().all(passes) {
            direct.push_all(includes.iter().map(|arg| format!("-I{}", grouped(&arg[2..]))));
        } else {
            indirect.extend(includes);
        }
        let added =
            config.tools.toolkit.added_include_dirs.iter().map(|it| it.display().to_string());
        let mut quiet = self.quiet_includes.clone();
        quiet.extend(added);
        if quiet.iter().all(passes) {
            direct.push_all(quiet.iter().map(|folder| format!("-isystem={}", grouped(folder))));
        } else {
            indirect.extend(as_system_folders(config.dialect(), &quiet));
        }
        if host_flags.iter().all(passes) {
            direct.push_all(host_flags.iter().map(|flag| format!("-Xcompiler={}", grouped(flag))));
        } else {
            indirect.extend(host_flags);
        }
        let command = nvcc(config, config.tools.toolkit.nvcc());
        if is_msvc {
            return through_variable(config, command.args(direct), indirect).args(&self.nvcc_flags);
        }
        let response_file = response_file(config, indirect);
        direct.push_all(response_file.iter().map(|file| match file.word() {
            word if word.contains(' ') => format!("-Xcompiler=\"{word}\""),
            word => format!("-Xcompiler={word}"),
        }));
        Cmd { response_file, ..command.args(direct).args(&self.nvcc_flags) }
    }

    fn for_host(&self, config: &Config, mut args: Vec<String>) -> Cmd {
        let (dialect, host) = (config.dialect(), &config.tools.host);
        args.extend(as_system_folders(dialect, &self.quiet_includes));
        args.extend(config.tools.toolkit.include_args(dialect));
        let language = if self.language == Language::C { dialect.as_c } else { dialect.as_cpp };
        let command = host.command(&host.path);
        if dialect.longest_arguments == usize::MAX {
            return command.args(args).args(language);
        }
        // One response file of cl's cannot name another.
        let (files, args) = divide(args, &|it| it.starts_with('@'));
        with_response_file(config, command.args(language), args).args(files)
    }
}

/// The words that are chosen, and the others.
fn divide(words: Vec<String>, is_chosen: &dyn Fn(&String) -> bool) -> (Vec<String>, Vec<String>) {
    words.into_iter().partition(is_chosen)
}

fn as_system_folders(dialect: &Dialect, folders: &[String]) -> Vec<String> {
    let mut words = Vec::new();
    for folder in folders {
        words.extend(fill_all(dialect.system_include, folder));
    }
    words
}

/// Whether nvcc hands a word to the host compiler as it is. On Windows quotes may be needed for it.
fn passes_nvcc(word: &str, is_msvc: bool) -> bool {
    if !is_msvc {
        return is_plain(word) && !word.ends_with('=');
    }
    // There nvcc reads its arguments in the local code page, and takes `\"` for a literal quote.
    let is_safe = |c: char| c.is_ascii_alphanumeric() || r"_-+=./:\ ()".contains(c);
    word.chars().all(is_safe) && !word.ends_with(['=', '\\'])
}

/// nvcc gives cl all its arguments in a response file, and one such file cannot name another. So
/// ours, and any of the user's, are named in the variable `CL`, which cl reads before its arguments.
fn through_variable(config: &Config, command: Cmd, args: Vec<String>) -> Cmd {
    if args.is_empty() {
        return command;
    }
    // A wrapper such as sccache hashes the command line and not the variable.
    let mark = format!("-Xcompiler=/UNVCC_BUILD_{}", Digest::of_parts(&args).short());
    let (files, args) = divide(args, &|it| it.starts_with('@'));
    let response_file = response_file(config, args);
    let files = [Vec::from_iter(response_file.as_ref().map(ResponseFile::word)), files].concat();
    let mut words = files.mapped(|it| format!("@{}", quote_for_windows(&it[1..])));
    words.push_all(config.tools.host.variable("CL").map(str::to_owned));
    Cmd { response_file, ..command.arg(mark).env("CL", words.join(" ")) }
}

pub(crate) fn nvcc(config: &Config, program: &Path) -> Cmd {
    let host = &config.tools.host;
    // Otherwise nvcc runs vcvars64.bat, which chooses the headers of Visual Studio's default compiler.
    let is_set_up = host.family == Family::Msvc
        && host.variable("INCLUDE").is_some()
        && !config.args.has("-force-cl-env-setup");
    let command = host.command(program).args(is_set_up.then_some("--use-local-env"));
    // A second `-ccbin` would draw a warning from nvcc.
    if config.args.has("-ccbin") { command } else { command.option("-ccbin", &host.path) }
}

/// For arguments that can pass the length of any command line.
pub(crate) fn with_response_file(config: &Config, command: Cmd, args: Vec<String>) -> Cmd {
    let response_file = response_file(config, args);
    let command = command.args(response_file.iter().map(ResponseFile::word));
    Cmd { response_file, ..command }
}

fn response_file(config: &Config, args: Vec<String>) -> Option<ResponseFile> {
    (!args.is_empty()).then(|| config.dialect().response_file(&config.paths.scratch, args))
}
