//! The `Config` of a launched command: the tools and architectures that nvcc itself would use.

use crate::base::{Cargo, Paths, Result, fs};
use crate::cuda::args::{ArgsReader, Invocation, VARIABLES, architecture_list};
use crate::cuda::{Host, NvccArgs, Origin, Target, Toolkit};
use crate::driver::{path_maps, resolve, search};
use crate::plan::{Config, DeviceCode, Fingerprints, Mode, Settings, Toolchain};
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
    let target = settings.resolve_target(cargo);
    let mut chooser = resolve::host_chooser(cargo, settings, &target, &paths.work).ok()?;
    chooser.named = Some(("the command".to_owned(), path.to_str()?.to_owned()));
    chooser.allow_unsupported = true;
    chooser.choose(toolkit).ok()
}

/// Only the `settings` that are about the engine count. The command has the rest.
pub(super) fn of_command(
    cargo: &Cargo,
    settings: &Settings,
    package: &str,
    name: &str,
    paths: Paths,
    args: NvccArgs,
    tools: Toolchain,
) -> Result<Config> {
    let code = DeviceCode::of_flags(&args);
    let (of_toolkit, of_user) =
        args.search_folders().into_iter().partition(|it| is_of_toolkit(it, &tools.toolkit));
    Ok(Config {
        name: name.to_owned(),
        package: package.to_owned(),
        maps: path_maps::of_command(&paths, &tools, &args),
        search: search::of(cargo, &tools, &args, code, of_user, of_toolkit),
        variables: settings.env.clone(),
        steps: cargo.switch("NVCC_BUILD_STEPS")?.or(settings.steps),
        mode: Mode::resolve(cargo, settings.mode, code, &tools)?,
        group_modes: Default::default(),
        forced_parts: Mode::forced_parts(cargo)?,
        fingerprints: Fingerprints::resolve(cargo)?,
        wrapper: None,
        paths,
        tools,
        args,
        code,
    })
}

/// CMake names the toolkit's folders on the command line, often through a symlink.
fn is_of_toolkit(folder: &str, toolkit: &Toolkit) -> bool {
    let real = fs::real_path(folder.as_ref()).ok().filter(|_| Path::new(folder).is_absolute());
    let mut own = toolkit.include_dirs().iter().flat_map(|it| fs::real_path(it));
    real.is_some_and(|real| own.any(|it| it == real))
}

/// Its architectures are for the report, and for guessing the cost. nvcc is the judge of the flags.
pub(super) fn tools(target: Target, host: Host, toolkit: Toolkit, args: &NvccArgs) -> Toolchain {
    let list = architecture_list(args.iter().map(|(_, arg)| arg));
    let archs = toolkit.supported.images_of(&list, &Vec::new).unwrap_or_default();
    Toolchain { target, host, toolkit, archs, archs_origin: "the command" }
}
