//! Turns a script's request and a toolkit into the tools, options and `Config` of its compiles.

use super::request::Request;
use super::{archs, optional_flags, path_maps, search};
use crate::base::collections::Gather;
use crate::base::{Cargo, Cmd, Error, Result, fs};
use crate::cuda::{NvccArgs, Target, Toolkit, host, shell};
use crate::plan::{
    Config, DeviceCode, Fingerprints, Mode, Options, Settings, Toolchain, Wrapper, includes,
    quiet_includes,
};
use std::path::Path;

/// How the host compiler and the archiver are to be chosen. `scratch` is an existing folder.
pub(crate) fn host_chooser<'a>(
    cargo: &'a Cargo,
    settings: &'a Settings,
    target: &'a Target,
    scratch: &'a Path,
) -> Result<host::Chooser<'a>> {
    let ccbin = settings.ccbin.as_deref().map(fs::utf8).transpose()?;
    Ok(host::Chooser {
        cargo,
        target,
        named: ccbin.map(|path| ("ccbin(..)".to_owned(), path.to_owned())),
        allow_unsupported: false,
        archiver: settings.archiver.as_deref(),
        env: &settings.env,
        scratch,
    })
}

/// The compilers and the archiver.
pub(crate) fn tools(
    cargo: &Cargo,
    settings: &Settings,
    args: &NvccArgs,
    toolkit: Toolkit,
    scratch: &Path,
) -> Result<(Toolchain, Cmd)> {
    let target = settings.resolve_target(cargo);
    shell::check_path("the toolkit", toolkit.nvcc())?;
    let selected = archs::select(cargo, settings, &toolkit, &target)?;

    let mut chooser = host_chooser(cargo, settings, &target, scratch)?;
    chooser.allow_unsupported = args.has("-allow-unsupported-compiler");
    // nvcc reads its variables whatever we pass, so theirs is the compiler that would run.
    if let Some(path) = args.last_value("-ccbin") {
        chooser.named = Some(("the -ccbin in nvcc's variables".to_owned(), path.clone()));
    }
    let (host, archiver) = (chooser.choose(&toolkit)?, chooser.archiver()?);
    shell::check_path("the host compiler", &host.path)?;
    host.parts.iter().for_each(|part| cargo.watch(part));
    let (archs, archs_origin) = (selected.archs, selected.origin);
    Ok((Toolchain { target, host, toolkit, archs, archs_origin }, archiver))
}

pub(super) fn options(request: &Request, tools: &Toolchain) -> Result<Options> {
    let Request { cargo, paths, .. } = request;
    let settings = optional_flags::settle(request.settings, tools, paths)?;
    let (mut group_archs, mut group_includes) = (Vec::new(), Vec::new());
    for group in &settings.groups {
        group_archs.push(archs::of_group(group, &tools.archs, &tools.toolkit)?);
        group_includes.push(paths.spell_all(&group.includes)?);
    }
    let opt_level = settings.opt_level.map(|level| level.to_string());
    let profile_has_debug = cargo.setting("DEBUG").is_some_and(|debug| debug != "false");
    Ok(Options {
        group_archs,
        group_includes,
        includes: includes(cargo, &settings, paths)?,
        quiet_includes: quiet_includes(cargo, &settings, paths, &tools.toolkit)?,
        opt_level: opt_level.or(cargo.setting("OPT_LEVEL")).unwrap_or("2".into()),
        debug: settings.debug.unwrap_or(profile_has_debug),
        static_crt: settings.has_static_crt(cargo),
        c_flags: tools.target.c_flags(cargo)?,
        cpp_flags: tools.target.words_of(cargo, "CXXFLAGS")?,
        settings,
    })
}

pub(super) fn config(request: &Request, options: &Options, tools: Toolchain) -> Result<Config> {
    let (cargo, settings) = (&request.cargo, &options.settings);
    // The compiler's own arguments are host flags too, known only now that it is chosen.
    let mut with_host_args = settings.clone();
    with_host_args.main.host_flags =
        [tools.host.args_without_standard(), settings.main.host_flags.clone()].concat();
    let args = with_host_args.read_args(cargo, &request.paths.root)?;

    let mut code = DeviceCode::of_flags(&args);
    code.is_intermediate |= settings.lto;
    code.is_debug |= settings.device_debug;
    code.has_line_info |= settings.line_info || settings.device_debug;

    let mut paths = request.paths.clone();
    path_maps::add_places(&mut paths, options, &tools, &args, code);
    let folders = [options.all_includes(), args.search_folders()].concat();
    Ok(Config {
        name: request.name.to_owned(),
        package: package(cargo),
        maps: path_maps::of_script(&paths, options, &tools, &args),
        search: search::of(cargo, &tools, &args, code, folders, Vec::new()),
        variables: settings.env.clone(),
        steps: cargo.switch("NVCC_BUILD_STEPS")?.or(settings.steps),
        mode: Mode::resolve(cargo, settings.mode, code, &tools)?,
        group_modes: Mode::of_groups(cargo, &settings.groups, code, &tools)?,
        forced_parts: Mode::forced_parts(cargo)?,
        fingerprints: Fingerprints::resolve(cargo)?,
        // A CMake project has its own way to name one.
        wrapper: if settings.cmake.source_dir.is_some() { None } else { wrapper(cargo)? },
        paths,
        tools,
        args,
        code,
    })
}

pub(super) fn package(cargo: &Cargo) -> String {
    let name = cargo.peek("CARGO_PKG_NAME").unwrap_or("local".into());
    let version = cargo.peek("CARGO_PKG_VERSION").unwrap_or_default();
    let numbers = version.split('.').into_vec();
    let zeros = numbers.iter().take_while(|number| **number == "0").count();
    format!("{name}-{}", numbers[..numbers.len().min(zeros + 1)].join("."))
}

fn wrapper(cargo: &Cargo) -> Result<Option<Wrapper>> {
    let named = cargo.get("NVCC_BUILD_WRAPPER")?.map(|value| ("NVCC_BUILD_WRAPPER", value));
    // rust-analyzer sets `RUSTC_WRAPPER` to itself, so it cannot be watched.
    let is_sccache =
        |value: &String| Path::new(value).file_stem().is_some_and(|stem| stem == "sccache");
    let of_rustc = || Some(("RUSTC_WRAPPER", cargo.peek("RUSTC_WRAPPER").filter(is_sccache)?));
    match named.or_else(of_rustc) {
        Some((_, value)) if crate::base::cargo::parse_switch(&value) == Some(false) => Ok(None),
        Some((variable, value)) => {
            let path = cargo.find_program(&value).ok_or_else(|| {
                Error::invalid(format!(
                    "{variable} names the wrapper \"{value}\", and there is no such program"
                ))
                .help("install it, or set NVCC_BUILD_WRAPPER=off")
            })?;
            Ok(Some(Wrapper { path, variable }))
        }
        None => Ok(None),
    }
}
