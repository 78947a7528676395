//! The device link, which joins relocatable device code into images that a GPU can run.

use super::commands;
use super::libraries::{Kind, Library};
use super::runtime::Runtime;
use crate::base::collections::{Gather, Mapped, PushAll};
use crate::base::{Error, ErrorKind, Result, fs};
use crate::cuda::dialect::fill;
use crate::cuda::{Archs, diagnostics};
use crate::engine::{Action, Step, Task, stored_fields};
use crate::plan::{BuildContext, Compiled, Language};
use std::path::{Path, PathBuf};

struct Linked {
    object: Vec<u8>,
    printed: String,
}
stored_fields!(Linked { object, printed });

/// Returns the object that holds the linked code, if there is any CUDA code.
pub(crate) fn link(
    context: BuildContext,
    task: &Task,
    compiled: &[Compiled],
    added: &[PathBuf],
    runtime: &Runtime,
) -> Result<Option<Vec<u8>>> {
    let BuildContext { cargo, config, engine, identity, options, .. } = context;

    let cuda = compiled.iter().filter(|object| object.unit.language == Language::Cuda).into_vec();
    if cuda.is_empty() {
        return Ok(None);
    }
    let mut archs = Archs::default();
    cuda.iter().for_each(|object| archs.merge(&object.unit.archs));
    let mut inputs = cuda.mapped(|object| object.path.clone());
    inputs.extend_from_slice(added);
    let mut names = inputs.mapped(|path| fs::file_name(path).to_owned());
    let output_name = &fill(config.dialect().object, "device-link");

    let toolkit = &config.tools.toolkit;
    let mut digests = Vec::new();
    for input in &inputs {
        digests.push(super::digest_of(input)?);
    }
    for folder in toolkit.lib_dirs() {
        let device_runtime = folder.join(commands::library_file_name(config, "cudadevrt", false));
        digests.push_all(super::digest_of(&device_runtime).ok());
    }
    for Library { name, path, .. } in archives(runtime) {
        // Some of NVIDIA's are too large to read on each build, so their digests are remembered.
        digests.push(match engine.digest_of_tool(&path) {
            Some(digest) => digest,
            None => super::digest_of(&path)?,
        });
        cargo.watch(&path);
        names.push(commands::library_file_name(config, &name, false));
        inputs.push(path);
    }
    let groups = cuda.iter().filter_map(|object| object.unit.group.as_deref()).into_vec();
    let command = |nvcc: &Path| {
        commands::device_link(config, options, nvcc, &archs, &groups, &names, output_name)
    };
    let description =
        (identity.whole.clone().with("device link", command(toolkit.nvcc()).to_string()))
            .with_list("objects", digests);

    let name = "nvlink";
    let done = task.run(&mut engine.jobs.lane(), &Action::new(name, description), |lane| {
        let scratch = task.scratch()?;
        for (input, name) in inputs.iter().zip(&names) {
            fs::link(input, &scratch.join(name))?;
        }
        let (nvcc, flags) = toolkit.nvcc_for_device_link(scratch, options.settings.lto)?;
        // With LTO, the nvlink of CUDA 12.0 fails if this path is longer than about 50 bytes.
        let command = command(&nvcc).args(flags).cwd(scratch).env("TMPDIR", ".");
        let printed = task.execute(lane, &Step::heavy(name, 0.0), ErrorKind::Link, &command)?;
        let printed = diagnostics::without_file_names(&printed, &names);
        Ok::<_, Error>(Linked { object: fs::read(&scratch.join(output_name))?, printed }.into())
    })?;
    let Linked { object, printed } = done.value;

    // A group with architectures of its own is absent from the other images, and from LTO, on purpose.
    let has_groups = cuda.iter().any(|object| object.unit.archs != archs);
    let is_expected = |line: &&str| {
        has_groups && line.contains("SM Arch (") && line.contains("not found in")
            || line.contains("doing partial LTO")
    };
    cargo.warn(printed.split_inclusive('\n').filter(|line| !is_expected(line)).into_text());
    Ok(Some(object))
}

/// The static libraries of `link_lib`, any of which may hold relocatable device code.
fn archives(runtime: &Runtime) -> Vec<Library> {
    let mut libraries = runtime.libraries.clone();
    let is_of_runtime = |name: &str| ["cudart_static", "cudadevrt", "culibos"].contains(&name);
    libraries.retain(|library| library.kind == Kind::Static && !is_of_runtime(&library.name));
    libraries
}
