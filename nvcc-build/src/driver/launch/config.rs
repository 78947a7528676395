//! The `Config` of a launched command: the tools and architectures that nvcc itself would use.

use crate::base::{Cargo, Cmd, Paths, Result};
use crate::cuda::args::{ArgsReader, Invocation, VARIABLES};
use crate::cuda::{
    ArchSpec, Archs, Host, NvccArgs, Origin, Role, Target, Toolkit, Unsupported, host,
};
use crate::plan::{Config, Fingerprints, Mode, Settings, Toolchain};
use std::path::{Path, PathBuf, is_separator};

pub(super) fn read_args(cargo: &Cargo, folder: &Path, command: &Invocation) -> Result<NvccArgs> {
    let mut reader = ArgsReader::new(cargo, folder);
    reader.variable(VARIABLES[0])?;
    reader.nvcc_words(&Origin::Script, &command.flags);
    reader.variable(VARIABLES[1])?;
    Ok(reader.finish())
}

/// The program that a word of a command names, if that command runs in `folder`.
pub(super) fn program(cargo: &Cargo, folder: &Path, word: &str) -> Option<PathBuf> {
    if word.contains(is_separator) { Some(folder.join(word)) } else { cargo.find_program(word) }
}

/// The host compiler that nvcc would run.
pub(super) fn host_path(
    cargo: &Cargo,
    folder: &Path,
    args: &NvccArgs,
    target: &Target,
) -> Option<PathBuf> {
    let default = if target.is_msvc() { "cl.exe" } else { "gcc" };
    let named = args.last_value("-ccbin").cloned().or(cargo.peek("NVCC_CCBIN"));
    let path = program(cargo, folder, named.as_deref().unwrap_or(default))?;
    Some(if path.is_dir() { path.join(default) } else { path })
}

/// nvcc is the judge of whether it supports this compiler.
pub(super) fn probe_host(
    cargo: &Cargo,
    settings: &Settings,
    toolkit: &Toolkit,
    paths: &Paths,
    path: &Path,
) -> Option<Host> {
    let request = host::Request {
        cargo,
        target: &settings.resolve_target(cargo),
        named: Some(("the command".to_owned(), path.to_str()?.to_owned())),
        allow_unsupported: true,
        archiver: None,
        env: &settings.env,
        scratch: &paths.work,
    };
    request.choose(toolkit).ok()
}

/// What is known before a command's `Config` is.
pub(super) struct Parts<'a> {
    /// Only the settings that are about the engine count. The command has the rest.
    pub(super) settings: &'a Settings,
    pub(super) package: &'a str,
    pub(super) name: &'a str,
    pub(super) paths: Paths,
    pub(super) args: NvccArgs,
    pub(super) toolkit: Toolkit,
    pub(super) host: Host,
}

impl Parts<'_> {
    pub(super) fn resolve(self, cargo: &Cargo) -> Result<Config> {
        let Self { settings: given, package, name, paths, args, toolkit, host } = self;
        let settings = Settings { env: given.env.clone(), mode: given.mode, ..Settings::default() };
        let tools = Toolchain {
            target: given.resolve_target(cargo),
            archs: archs(&args, &toolkit),
            archs_origin: "the command",
            toolkit,
            host,
            archiver: Cmd::default(),
            link_search: Vec::new(),
            cpp_library: None,
            folder: paths.work.clone(),
        };
        Ok(Config {
            name: name.to_owned(),
            package: package.to_owned(),
            group_archs: Vec::new(),
            includes: Vec::new(),
            group_includes: Vec::new(),
            quiet_includes: Vec::new(),
            opt_level: String::new(),
            debug: false,
            static_crt: false,
            c_flags: Vec::new(),
            cpp_flags: Vec::new(),
            steps: cargo.switch("NVCC_BUILD_STEPS")?.or(given.steps),
            mode: Mode::resolve(cargo, &settings, &args, &tools)?,
            fingerprints: Fingerprints::resolve(cargo)?,
            wrapper: None,
            is_launched: true,
            settings,
            paths,
            tools,
            args,
        })
    }
}

/// For the report, and for guessing the cost. nvcc is the judge of the flags themselves.
fn archs(args: &NvccArgs, toolkit: &Toolkit) -> Archs {
    let named = args.iter().filter(|(_, arg)| arg.role == Role::Architecture);
    let words: Vec<_> = named.flat_map(|(_, arg)| &arg.words).map(String::as_str).collect();
    let spec = ArchSpec::parse("the command", &words.join(" "));
    let resolved =
        spec.and_then(|spec| spec.resolve_with(&toolkit.supported, &Vec::new, Unsupported::Drop));
    resolved.map(|resolved| resolved.archs).unwrap_or_default()
}
