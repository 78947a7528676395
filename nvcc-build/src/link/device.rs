//! The device link, which joins relocatable device code into images that a GPU can run.

use super::commands;
use crate::base::{Error, ErrorKind, Result, fs};
use crate::cuda::Archs;
use crate::engine::{Action, Step, Task, stored_fields};
use crate::plan::{Compiled, Context, Language};
use std::path::PathBuf;

struct Linked {
    object: Vec<u8>,
    printed: String,
}
stored_fields!(Linked { object, printed });

/// Returns the object that holds the linked code, if there is any CUDA code.
pub(crate) fn link(
    context: Context,
    task: &Task,
    compiled: &[Compiled],
) -> Result<Option<PathBuf>> {
    let Context { cargo, config, engine, identity } = context;

    let cuda: Vec<_> =
        compiled.iter().filter(|object| object.unit.language == Language::Cuda).collect();
    let Some(first) = cuda.first() else {
        return Ok(None);
    };
    let mut archs = Archs::default();
    cuda.iter().for_each(|object| archs.merge(&object.unit.archs));
    let names: Vec<_> = cuda.iter().map(|object| fs::file_name(&object.path).to_owned()).collect();
    let output = first
        .path
        .with_file_name("device-link")
        .with_extension(first.path.extension().unwrap_or_default());
    let output_name = fs::file_name(&output);

    let toolkit = &config.tools.toolkit;
    let runtime = toolkit
        .lib_dirs()
        .iter()
        .map(|folder| folder.join(commands::library_file_name(config, "cudadevrt", false)));
    let files =
        cuda.iter().map(|object| object.path.clone()).chain(runtime.filter(|path| path.exists()));
    let plain_command = commands::device_link(config, toolkit.nvcc(), &archs, &names, output_name);
    let description = (identity.whole.clone().with("device link", plain_command.to_string()))
        .with_list("objects", super::digests_of(&files.collect::<Vec<_>>())?);

    let name = "nvlink";
    let done = task.run(&mut engine.jobs.lane(), &Action::new(name, description), |lane| {
        let scratch = task.scratch()?;
        for (object, name) in cuda.iter().zip(&names) {
            fs::link(&object.path, &scratch.join(name))?;
        }
        let nvcc = if config.settings.lto {
            toolkit.complete_nvcc(&scratch.join("toolkit"))?
        } else {
            toolkit.nvcc().to_owned()
        };
        let command =
            commands::device_link(config, &nvcc, &archs, &names, output_name).cwd(scratch);
        // With LTO, the nvlink of CUDA 12.0 fails if this path is longer than about 50 bytes.
        let command = command.env("TMPDIR", ".");
        let printed = task.execute(lane, &Step::heavy(name, 0.0), ErrorKind::Link, &command)?;
        Ok::<_, Error>(Linked { object: fs::read(&scratch.join(output_name))?, printed }.into())
    })?;
    let Linked { object, printed } = done.value;
    fs::write_if_changed(&output, object)?;

    // A group with architectures of its own is absent from the other images, and from LTO, on purpose.

    let has_groups = cuda.iter().any(|object| object.unit.archs != archs);
    let is_expected = |line: &&str| {
        has_groups && line.contains("SM Arch (") && line.contains("not found in")
            || line.contains("doing partial LTO")
    };
    cargo.warn(printed.split_inclusive('\n').filter(|line| !is_expected(line)).collect::<String>());
    Ok(Some(output))
}
