//! Turns objects into a static or a shared library, and has cargo link it.

pub(crate) mod added_objects;
mod clashes;
pub(crate) mod commands;
mod device;
#[cfg(feature = "cmake")]
mod foreign;
mod guard;
mod host_libraries;
mod import_library;
pub(crate) mod libraries;
mod lto_toolkit;
pub(crate) mod name;
pub(crate) mod runtime;
pub(crate) mod stub;

use crate::base::{Description, Digest, Error, ErrorKind, Paths, Result, fs};
use crate::engine::{Action, Lane, Step, Task};
use crate::plan::{BuildContext, Built, Config};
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
) -> Result<Vec<PathBuf>> {
    clashes::check(&built.compiled)?;
    if built.compiled.iter().any(|object| object.unit.forgoes_host_lto) {
        context.cargo.warn(NO_HOST_LTO);
    }
    let mut objects: Vec<_> = built.compiled.iter().map(|object| object.path.clone()).collect();
    let added = added_objects::copy(context.config, added)?;
    objects.extend_from_slice(&added);
    if context.options.settings.links_device_code() {
        objects.extend(Task::aside(context.engine, "device-link", &context.config.name, |task| {
            device::link(context, task, &built.compiled, &added, runtime)
        })?);
    }
    Ok(objects)
}

/// Makes a library of the objects, which all lie in one folder, and has cargo link it.
pub(crate) fn library(
    context: BuildContext,
    built: &Built,
    objects: &[PathBuf],
    runtime: Runtime,
) -> Result<Option<PathBuf>> {
    if objects.is_empty() {
        return Ok(None);
    }
    let runtime =
        runtime.with_host_libraries(context.for_host(), host_flags(context.config, built))?;
    Task::aside(context.engine, "link", &context.config.name, |task| {
        make_library(context, task, runtime, objects).map(Some)
    })
}

/// Has cargo link what CMake built.
#[cfg(feature = "cmake")]
pub(crate) fn project(context: BuildContext, built: &Built) -> Result<()> {
    let runtime = Runtime::of_link_line(context.for_host(), &built.link_line)?;
    Task::aside(context.engine, "link", &context.config.name, |task| {
        emit(context, task, &runtime, &lib_folder(&context.config.paths))
    })
}

#[cfg(feature = "cmake")]
pub(crate) fn project_without_cuda(context: crate::plan::HostContext, built: &Built) -> Result<()> {
    let runtime = Runtime::of_link_line(context, &built.link_line)?;
    let folder = lib_folder(context.paths);
    runtime.emit(context, &folder)?;
    context.cargo.metadata("lib_dir", &folder.to_string_lossy());
    runtime::emit_rpaths(context.cargo, context.name, runtime.rpaths(context.tools.target))
}

/// The host flags that the objects need at the link.
fn host_flags(config: &Config, built: &Built) -> Vec<String> {
    let lists = built.compiled.iter().map(|object| object.unit.link_flags(config));
    let mut lists: Vec<_> = lists.collect();
    lists.sort();
    lists.dedup();
    lists.concat()
}

fn make_library(
    context: BuildContext,
    task: &Task,
    mut runtime: Runtime,
    objects: &[PathBuf],
) -> Result<PathBuf> {
    let BuildContext { cargo, config, .. } = context;
    let (settings, out_dir) = (&context.options.settings, &config.paths.out_dir);
    let path_of = |shared| out_dir.join(commands::library_file_name(config, &config.name, shared));
    let path = path_of(settings.shared);
    // The linker would prefer one of the other kind that an earlier build left.
    fs::remove(&path_of(!settings.shared))?;

    cargo.link_search(out_dir);
    if settings.shared {
        shared(context, task, &runtime, objects, &path)?;
        runtime = runtime.with_shared_library(&config.name);
    } else {
        archive(context, task, objects, &path)?;
        let kind = if settings.whole_archive { "static:+whole-archive" } else { "static" };
        cargo.link_lib(kind, &config.name);
    }
    emit(context, task, &runtime, out_dir)?;
    Ok(path)
}

fn lib_folder(paths: &Paths) -> PathBuf {
    paths.work.join("lib")
}

/// Tells cargo of all that a library in `lib_dir` needs around it.
fn emit(context: BuildContext, task: &Task, runtime: &Runtime, lib_dir: &Path) -> Result<()> {
    let BuildContext { cargo, config, .. } = context;
    runtime.emit(context.for_host(), &lib_folder(&config.paths))?;
    guard::emit(context, task, &lib_folder(&config.paths))?;
    let mut rpaths = runtime.rpaths(&config.tools.target);
    if context.options.settings.shared {
        rpaths.insert(0, lib_dir.to_owned());
    }
    runtime::emit_rpaths(cargo, &config.name, rpaths)?;

    // A dependent's script that does not use this crate can read these, as `DEP_<LINKS>_<KEY>`.
    let toolkit = &config.tools.toolkit;
    cargo.metadata("lib_dir", &lib_dir.to_string_lossy());
    cargo.metadata("cuda_root", &toolkit.root().to_string_lossy());
    cargo.metadata("cuda_version", &toolkit.version().release());
    Ok(())
}

fn archive(context: BuildContext, task: &Task, objects: &[PathBuf], path: &Path) -> Result<()> {
    let config = context.config;
    let partial = config.paths.work.join(fs::file_name(path));
    let names: Vec<_> = objects.iter().map(|object| fs::file_name(object).to_owned()).collect();
    let command = commands::archive(
        config,
        context.archiver,
        &config.paths.work.join("obj"),
        &names,
        &partial,
    );
    let description = Description::default().with("command", command.to_string());
    let description =
        description.with_list("names", &names).with_list("objects", digests_of(objects)?);
    unless_made(context, task, path, description, |lane| {
        fs::remove(&partial)?;
        let step = Step::light("archive", 0.0);
        task.execute(lane, &step, ErrorKind::Link, &command)?;
        fs::rename(&partial, path)
    })
}

fn digests_of(files: &[PathBuf]) -> Result<Vec<Digest>> {
    let digest =
        |path: &PathBuf| Digest::of_file(path).map_err(|cause| Error::io("read", path, cause));
    files.iter().map(digest).collect()
}

/// Calls `make` unless `archive` is what it made from this description. `ar` loads each linker
/// plugin of the system, which takes longer than all the rest of a cached build.
fn unless_made(
    context: BuildContext,
    task: &Task,
    archive: &Path,
    description: Description,
    make: impl Fn(&mut Lane) -> Result<()>,
) -> Result<()> {
    let archiver = context.engine.digest_of_tool(&context.archiver.program);
    let description = description.with_list("the archiver", archiver);
    // Only the archive's digest is stored, since the cache has its objects already.
    let action = Action {
        accept: &|stored| Digest::of_file(archive).ok().filter(|now| *now == stored),
        is_local: true,
        ..Action::new("archive", description.and(&context.identity.programs))
    };
    let done = task.run(&mut context.engine.jobs.lane(), &action, |lane| {
        make(lane)?;
        Ok(digests_of(&[archive.to_owned()])?[0].into())
    });
    done.map(drop)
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
    let printed = task.execute(&mut engine.jobs.lane(), &step, ErrorKind::Link, &command)?;
    if !config.tools.target.is_msvc() {
        cargo.warn(printed);
    } else if !path.with_extension("lib").exists() {
        let message = format!("{} exports nothing, so it has no import library", path.display());
        return Err(Error::new(ErrorKind::Link, message)
            .help("mark its launchers __declspec(dllexport), or build a static library"));
    }
    Ok(())
}
