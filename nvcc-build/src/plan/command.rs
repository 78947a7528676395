//! Spells a unit as a command line on which each path and define arrives intact.

use super::{Product, Unit};
use crate::base::digest::Digest;
use crate::base::process::Cmd;
use crate::base::text::is_plain;
use crate::plan::{Config, Language};
use std::path::{Path, PathBuf};

/// nvcc runs its steps through cmd.exe on Windows, whose lines end at 8,191 characters.
const MAX_MSVC_ARGS_LENGTH: usize = 4000;

pub(crate) struct Invocation {
    pub(crate) command: Cmd,
    /// To be written before the command runs.
    pub(crate) response_file: Option<ResponseFile>,
}

/// Arguments that a tool reads from `@path`. nvcc passes that word on, and mangles none of them.
pub(crate) struct ResponseFile {
    pub(crate) path: PathBuf,
    pub(crate) args: Vec<String>,
    pub(crate) text: String,
}

impl ResponseFile {
    /// It is named by its contents, since a wrapper such as sccache hashes only the name.
    pub(crate) fn new(config: &Config, args: Vec<String>) -> Option<Self> {
        let text: String = match config.tools.target.is_msvc() {
            // Without the byte order mark, Microsoft's tools assume the local code page.
            true => ["\u{feff}".to_owned()]
                .into_iter()
                .chain(args.iter().map(|arg| quote_for_msvc(arg)))
                .collect(),
            false => args.iter().map(|arg| quote_for_gcc(arg)).collect(),
        };
        let path = config.paths.scratch.join(format!("{}.rsp", Digest::of(&text).short()));
        (!args.is_empty()).then_some(Self { path, args, text })
    }

    pub(crate) fn word(&self) -> String {
        format!("@{}", self.path.display())
    }
}

impl Unit {
    /// The command that writes the product, and with `depfile` the list of what it read.
    pub(crate) fn compile(
        &self,
        config: &Config,
        output: &Path,
        depfile: Option<&Path>,
    ) -> Invocation {
        let mut invocation = self.invocation(config);
        let mode = match self.product {
            Product::Object => "-c",
            Product::Fatbin => "-fatbin",
            Product::Ptx => "-ptx",
            Product::Cubin => "-cubin",
        };
        let mut command = invocation.command.args([mode, &self.source]);
        let is_cl = self.language != Language::Cuda && config.tools.target.is_msvc();
        command = match is_cl {
            true => command.arg(format!("/Fo{}", output.display())),
            false => command.arg("-o").arg(output),
        };
        if let Some(depfile) = depfile {
            let options: &[&str] = if is_cl { &["/sourceDependencies"] } else { &["-MD", "-MF"] };
            command = command.args(options).arg(depfile);
        }
        invocation.command = command;
        invocation
    }

    /// The compiler and its options, without the source, the kind of output and its path.
    pub(crate) fn invocation(&self, config: &Config) -> Invocation {
        let includes = config.includes.iter().map(|folder| format!("-I{folder}")).collect();
        let defines = self.defines.iter().map(|define| format!("-D{define}")).collect();
        let host_flags = [self.host_flags.clone(), prefix_maps(config)].concat();
        let mut invocation = match self.language {
            Language::Cuda => self.for_nvcc(config, includes, defines, host_flags),
            Language::C | Language::Cpp => {
                self.for_host(config, [includes, defines, host_flags].concat())
            }
        };
        invocation.command.cwd = Some(config.paths.root.clone());
        invocation
    }

    fn for_nvcc(
        &self,
        config: &Config,
        includes: Vec<String>,
        defines: Vec<String>,
        host_flags: Vec<String>,
    ) -> Invocation {
        let length: usize = [&includes, &defines].into_iter().flatten().map(String::len).sum();
        let is_short = !config.tools.target.is_msvc() || length < MAX_MSVC_ARGS_LENGTH;
        let passes = |arg: &String| is_short && is_plain(arg) && !arg.ends_with('=');

        let (mut direct, mut indirect): (Vec<_>, Vec<_>) = defines.into_iter().partition(passes);
        // Order matters within these two lists, so each goes one way as a whole.
        match includes.iter().all(passes) {
            true => direct.extend(includes),
            false => indirect.extend(includes),
        }
        match host_flags.iter().all(passes) {
            true => direct.extend(host_flags.iter().map(|flag| format!("-Xcompiler={flag}"))),
            false => indirect.extend(host_flags),
        }
        let response_file = ResponseFile::new(config, indirect);
        direct.extend(response_file.iter().map(|file| match file.word() {
            word if word.contains(' ') => format!("-Xcompiler=\"{word}\""),
            word => format!("-Xcompiler={word}"),
        }));
        let command = nvcc(config, config.tools.toolkit.nvcc()).args(direct).args(&self.nvcc_flags);
        Invocation { command, response_file }
    }

    fn for_host(&self, config: &Config, mut args: Vec<String>) -> Invocation {
        let is_msvc = config.tools.target.is_msvc();
        for folder in config.tools.toolkit.include_dirs() {
            match is_msvc {
                // In cl's response files an option has to end on the line where it starts.
                true => args.push(format!("/I{}", folder.display())),
                false => args.extend(["-isystem".to_owned(), folder.display().to_string()]),
            }
        }
        let host = &config.tools.host;
        let command = host.command(&host.path);
        let is_c = self.language == Language::C;
        if !is_msvc {
            let command = command.args(args).args(["-x", if is_c { "c" } else { "c++" }]);
            return Invocation { command, response_file: None };
        }
        let response_file = ResponseFile::new(config, args);
        let command = command.args(["/nologo", if is_c { "/TC" } else { "/TP" }]);
        Invocation {
            command: command.args(response_file.iter().map(ResponseFile::word)),
            response_file,
        }
    }
}

pub(crate) fn nvcc(config: &Config, program: &Path) -> Cmd {
    let host = &config.tools.host;
    let command = host.command(program);
    // A second `-ccbin` would draw a warning from nvcc.
    match config.flag_facts.has(&["-ccbin", "--compiler-bindir"]) {
        true => command,
        false => command.arg("-ccbin").arg(&host.path),
    }
}

const PREFIX_MAP: &str = "-ffile-prefix-map=";
const MAPPED_TO: [&str; 3] = ["=.", "=OUT_DIR", "=nvcc-build-tmp"];

/// Keeps this build's folders out of `__FILE__` and of debug information. The last match wins.
fn prefix_maps(config: &Config) -> Vec<String> {
    let paths = &config.paths;
    let maps = [&paths.root, &paths.out_dir, &paths.scratch].into_iter().zip(MAPPED_TO);
    let maps = maps.filter(|_| !config.tools.target.is_msvc());
    maps.map(|(folder, name)| format!("{PREFIX_MAP}{}{name}", folder.display())).collect()
}

/// Whether this is one of our maps, which differ between builds so that the results do not.
pub(crate) fn is_prefix_map(config: &Config, arg: &str) -> bool {
    arg.starts_with(PREFIX_MAP) && prefix_maps(config).iter().any(|map| map == arg)
}

fn quote_for_gcc(arg: &str) -> String {
    let mut line = String::new();
    for character in arg.chars() {
        if character.is_ascii() && !character.is_ascii_alphanumeric() {
            line.push('\\');
        }
        line.push(character);
    }
    line + "\n"
}

/// Backslashes are literal, except before a quote.
fn quote_for_msvc(arg: &str) -> String {
    let doubled_at_end =
        |piece: &str| piece.to_owned() + &piece[piece.trim_end_matches('\\').len()..];
    let pieces: Vec<_> = arg.split('"').map(doubled_at_end).collect();
    format!("\"{}\"\n", pieces.join("\\\""))
}
