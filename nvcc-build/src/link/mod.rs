//! Turns objects into a static or a shared library, and has cargo link it.

pub(crate) mod commands;
mod current;
mod definitions;
mod device;
#[cfg(feature = "cmake")]
mod foreign;
pub(crate) mod guard;
mod host_libraries;
mod import_library;
pub(crate) mod libraries;
pub(crate) mod name;
pub(crate) mod runtime;
pub(crate) mod stub;

use crate::base::collections::{Mapped, sort};
use crate::base::{Cargo, Digest, Error, ErrorKind, Result, fs};
use crate::cuda::dialect::fill;
use crate::engine::{Step, Task};
use crate::plan::{BuildContext, Built, Call, Config, HostContext, Settings};
use current::unless_current;
use definitions::Objects;
use runtime::Runtime;
use std::path::{Path, PathBuf};

pub(crate) const NO_HOST_LTO: &str = "-flto is turned off for host code, which has to be machine \
    code when rustc links it; only the C and C++ files of a shared library keep it";

/// The compiled objects, those that the script `added`, and the device link's if there is one.
pub(crate) fn objects(
    context: BuildContext,
    built: &Built,
    added: &[PathBuf],
    runtime: &Runtime,
) -> Result<Objects> {
    if built.compiled.iter().any(|object| object.unit.forgoes_host_lto) {
        context.cargo.warn(NO_HOST_LTO);
    }
    let mut objects = definitions::separate(context, &built.compiled, added)?;
    if context.options.settings.links_device_code() {
        definitions::check_device_code(&built.compiled)?;
        let added = objects.files[built.compiled.len()..].to_vec();
        let linked =
            Task::standalone(context.engine, "device-link", &context.config.name, |task| {
                device::link(context, task, &built.compiled, &added, runtime)
            })?;
        if let Some(object) = linked {
            let file = objects.files[0]
                .with_file_name(fill(context.config.dialect().object, "device-link"));
            fs::write_if_changed(&file, &object)?;
            objects.files.push(file);
            objects.digest = Digest::of_parts([&objects.digest.0[..], &object]);
        }
    }
    Ok(objects)
}

/// A library, and what cargo is told to link with it.
pub(crate) struct Linked {
    pub(crate) path: PathBuf,
    pub(crate) runtime: Runtime,
    /// As in `Objects`.
    pub(crate) names: String,
}

/// Makes a library of the objects, and has cargo link it.
pub(crate) fn library(
    context: BuildContext,
    built: &Built,
    objects: &Objects,
    runtime: Runtime,
) -> Result<Linked> {
    let BuildContext { cargo, config, engine, options, .. } = context;
    let (settings, paths) = (&options.settings, &config.paths);
    let mut runtime = runtime.with_host_libraries(context.for_host(), host_flags(config, built))?;
    let file_name = |shared| commands::library_file_name(config, &config.name, shared);
    // The linker would prefer one of the other kind that an earlier build left.
    paths.remove_output(&file_name(!settings.shared))?;
    let path = Task::standalone(engine, "link", &config.name, |task| {
        paths.make_output(&file_name(settings.shared), &mut |path| {
            if settings.shared {
                shared(context, task, &runtime, &objects.files, path)
            } else {
                archive(context, task, objects, path)
            }
        })
    })?;

    cargo.link_search(&paths.out_dir);
    let mut names = objects.names.clone();
    let mut rpaths = runtime.rpaths(&config.tools.target);
    if settings.shared {
        runtime = runtime.with_shared_library(&config.name);
        cargo.search_at_run_time(&paths.out_dir);
        rpaths.insert(0, paths.out_dir.clone());
        names = definitions::called_by_rust(&names);
    } else {
        link_archive(cargo, settings, &config.name);
    }
    let runtime = emit(context.for_host(), runtime, &paths.out_dir, rpaths, &names)?;
    Ok(Linked { path, runtime, names })
}

/// Puts a static library that CUDA `release` made earlier in its place, and has cargo link it.
pub(crate) fn ready_made(
    Call { cargo, settings, name, paths, target, .. }: Call,
    archive: &[u8],
    runtime: &Runtime,
    release: &str,
) -> Result<PathBuf> {
    paths.remove_output(&fill(target.dialect().shared_library, name))?;
    let file_name = fill(target.dialect().static_library, name);
    let path = paths.make_output(&file_name, &mut |path| fs::write_if_changed(path, archive))?;
    cargo.link_search(&paths.out_dir);
    link_archive(cargo, settings, name);
    runtime.emit(cargo, paths, target.dialect())?;
    announce(cargo, name, &paths.out_dir, runtime.rpaths(target))?;
    cargo.metadata("cuda_version", release);
    Ok(path)
}

fn link_archive(cargo: &Cargo, settings: &Settings, name: &str) {
    cargo.link_lib(if settings.whole_archive { "static:+whole-archive" } else { "static" }, name);
}

/// Has cargo link what CMake built.
#[cfg(feature = "cmake")]
pub(crate) fn project(context: HostContext, built: &Built) -> Result<()> {
    let runtime = Runtime::of_link_line(context, &built.link_line)?;
    let mut own = Vec::new();
    for library in &runtime.libraries {
        if library.kind != libraries::Kind::Driver && context.paths.is_written(&library.path) {
            own.push(library.path.clone());
        }
    }
    let names = definitions::names_in_libraries(context, &own)?;
    let rpaths = runtime.rpaths(context.tools.target);
    emit(context, runtime, &runtime::folder(context.paths), rpaths, &names).map(drop)
}

/// The host flags that the objects need at the link.
fn host_flags(config: &Config, built: &Built) -> Vec<String> {
    let mut lists = built.compiled.mapped(|object| object.unit.link_flags(config));
    sort(&mut lists);
    lists.dedup();
    lists.concat()
}

/// Adds the guard for these `names`, which are as in `Objects`, and tells cargo of all.
fn emit(
    context: HostContext,
    mut runtime: Runtime,
    lib_dir: &Path,
    rpaths: Vec<PathBuf>,
    names: &str,
) -> Result<Runtime> {
    let HostContext { cargo, name, paths, tools, .. } = context;
    runtime.libraries.extend(guard::make(context, names)?);
    runtime.emit(cargo, paths, tools.target.dialect())?;
    announce(cargo, name, lib_dir, rpaths)?;
    if let Some(tools) = context.cuda_tools() {
        cargo.metadata("cuda_root", &tools.toolkit.root().to_string_lossy());
        cargo.metadata("cuda_version", &tools.toolkit.version().release());
    }
    Ok(runtime)
}

/// Tells dependents where a library lies, and where those that it loads do.
fn announce(cargo: &Cargo, name: &str, lib_dir: &Path, rpaths: Vec<PathBuf>) -> Result<()> {
    runtime::emit_rpaths(cargo, name, rpaths)?;
    // A dependent's script that does not use this crate can read metadata, as `DEP_<LINKS>_<KEY>`.
    cargo.metadata("lib_dir", &lib_dir.to_string_lossy());
    Ok(())
}

fn archive(context: BuildContext, task: &Task, objects: &Objects, path: &Path) -> Result<()> {
    let BuildContext { config, engine, identity, archiver, .. } = context;
    let partial = config.paths.work.join(fs::file_name(path));
    let names = objects.files.mapped(|it| fs::file_name(it).to_owned());
    let folder = definitions::folder(&config.paths);
    let command = commands::archive(config, archiver, &folder, &names, &partial);
    let description = (identity.programs.clone().with("command", command.to_string()))
        .with("objects", objects.digest)
        .with_list("the archiver", engine.digest_of_tool(&archiver.program));
    let record = config.paths.work.join("archived");
    let done = unless_current(&record, description.key(), &[path.to_owned()], &|| {
        fs::remove(&partial)?;
        let step = Step::light("archive", 0.0);
        task.execute(&mut engine.jobs.lane(), &step, ErrorKind::Link, &command)?;
        fs::rename(&partial, path).map(|()| String::new())
    });
    done.map(drop)
}

fn digest_of(file: &Path) -> Result<Digest> {
    Digest::of_file(file).map_err(|cause| Error::io("read", file, cause))
}

fn shared(
    context: BuildContext,
    task: &Task,
    runtime: &Runtime,
    objects: &[PathBuf],
    path: &Path,
) -> Result<()> {
    let BuildContext { cargo, config, engine, .. } = context;
    // A running program may have the old one mapped.
    fs::remove(path)?;
    let command = commands::shared_library(config, objects, runtime, path);
    let step = Step::heavy("link", 0.0);
    let link = || task.execute(&mut engine.jobs.lane(), &step, ErrorKind::Link, &command);
    if !config.tools.target.is_msvc() {
        cargo.warn(link()?);
        return Ok(());
    }
    let import_library = fill(config.dialect().import_library, &config.name);
    if !config.paths.make_output(&import_library, &mut |_| link().map(drop))?.exists() {
        let message = format!("{} exports nothing, so it has no import library", path.display());
        return Err(Error::new(ErrorKind::Link, message)
            .help("mark its launchers __declspec(dllexport), or build a static library"));
    }
    Ok(())
}
