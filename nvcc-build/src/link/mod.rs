//! Turns objects into a static or a shared library, and has cargo link it.

pub(crate) mod commands;
mod device;
pub(crate) mod guard;
pub(crate) mod libraries;
pub(crate) mod name;
pub(crate) mod runtime;

pub(crate) use device::link as device_link;

use crate::base::cargo::Cargo;
use crate::base::digest::{Description, Digest};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::fs;
use crate::cuda::toolkit::Toolkit;
use crate::engine::{Step, Task};
use runtime::Runtime;
use std::path::{Path, PathBuf};

/// Returns the library's path. All objects lie in one folder.
pub(crate) fn library(
    cargo: &Cargo,
    task: &Task,
    runtime: &Runtime,
    objects: &[PathBuf],
) -> Result<PathBuf> {
    let config = task.session.config;
    let (settings, out_dir) = (&config.settings, &config.paths.out_dir);
    let path_of = |shared| out_dir.join(commands::library_file_name(config, &config.name, shared));
    let path = path_of(settings.shared);
    // The linker would prefer one of the other kind that an earlier build left.
    fs::remove(&path_of(!settings.shared))?;

    let mut rpaths = runtime.rpaths(&config.tools);
    cargo.link_search(out_dir);
    if settings.shared {
        shared(task, runtime, objects, &rpaths, &path, cargo)?;
        rpaths.insert(0, out_dir.clone());
        cargo.link_lib("dylib", &config.name);
    } else {
        archive(task, objects, &path)?;
        cargo.link_lib(
            if settings.whole_archive { "static:+whole-archive" } else { "static" },
            &config.name,
        );
    }

    let folder = config.paths.work.join("lib");
    fs::remove(&folder)?;
    runtime.emit(&config.tools, &folder, cargo)?;
    guard::emit(&config.tools, &config.name, &folder, cargo)?;
    runtime::emit_rpaths(cargo, &config.name, rpaths)?;
    export(&config.tools.toolkit, out_dir, cargo);
    Ok(path)
}

fn archive(task: &Task, objects: &[PathBuf], path: &Path) -> Result<()> {
    let config = task.session.config;
    let partial = config.paths.work.join(fs::file_name(path));
    let names: Vec<_> = objects.iter().map(|object| fs::file_name(object).to_owned()).collect();
    let command = commands::archive(config, &config.paths.work.join("obj"), &names, &partial);
    let recipe = Description::default().with("command", command.to_string());
    let recipe = recipe.with_list("names", &names).with_list("objects", digests_of(objects)?);
    unless_made(path, &recipe, &config.paths.work, || {
        fs::remove(&partial)?;
        let step = Step::light("archive", 0.0);
        task.run(&mut task.session.jobs.lane(), &step, ErrorKind::Link, &command)?;
        fs::rename(&partial, path)
    })
}

fn digests_of(files: &[PathBuf]) -> Result<Vec<Digest>> {
    let digest =
        |path: &PathBuf| Digest::of_file(path).map_err(|cause| Error::io("read", path, cause));
    files.iter().map(digest).collect()
}

/// Calls `make` unless `archive` is what it made from this recipe, by a note in `folder`. `ar`
/// loads each linker plugin of the system, which takes longer than all the rest of a cached build.
fn unless_made(
    archive: &Path,
    recipe: &Description,
    folder: &Path,
    make: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let note = folder.join("archive.recipe");
    let state = || Some(format!("{} {}", recipe.key(), Digest::of_file(archive).ok()?));
    if state().is_none_or(|now| std::fs::read_to_string(&note).ok() != Some(now)) {
        make()?;
        fs::write(&note, state().unwrap_or_default())?;
    }
    Ok(())
}

fn shared(
    task: &Task,
    runtime: &Runtime,
    objects: &[PathBuf],
    rpaths: &[PathBuf],
    path: &Path,
    cargo: &Cargo,
) -> Result<()> {
    let config = task.session.config;
    let libraries: Vec<_> = runtime.libraries.iter().map(|library| library.path.clone()).collect();
    // A running program may have the old one mapped.
    fs::remove(path)?;
    let command = commands::shared_library(
        config,
        objects,
        &libraries,
        &runtime.system_libraries,
        rpaths,
        path,
    );
    let printed = task.run(
        &mut task.session.jobs.lane(),
        &Step::heavy("link", 0.0),
        ErrorKind::Link,
        &command,
    )?;
    if !config.tools.target.is_msvc() {
        cargo.warn(printed);
    } else if !path.with_extension("lib").exists() {
        let message = format!("{} exports nothing, so it has no import library", path.display());
        return Err(Error::new(ErrorKind::Link, message)
            .help("mark its launchers __declspec(dllexport), or build a static library"));
    }
    Ok(())
}

/// What a dependent's script that does not use this crate can read, as `DEP_<LINKS>_<KEY>`.
pub(crate) fn export(toolkit: &Toolkit, lib_dir: &Path, cargo: &Cargo) {
    cargo.metadata("lib_dir", &lib_dir.to_string_lossy());
    cargo.metadata("cuda_root", &toolkit.root().to_string_lossy());
    cargo.metadata("cuda_version", &toolkit.version().release());
}
