//! `cargo nvcc show`.

use crate::builds::{Selection, Workspace};
use crate::commands::{Commands, File, unknown_file};
use crate::reader::Binary;
use crate::{Answer, kernels};
use anyhow::{Context, Result, bail, ensure};
use nvcc_build::internal;
use serde_json::json;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Compile one file as its last build did, and print its PTX, SASS, registers and spills
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cargo nvcc show kernels/saxpy.cu
  cargo nvcc show saxpy.cu --arch 90 --only sass")]
pub struct Args {
    /// A .cu file of the last build: its path, or the end of that
    file: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// One of the file's architectures, such as 90 [default: the lowest]
    #[arg(long)]
    arch: Option<String>,
    /// For a file that is in several groups [default: the first]
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
    /// For a file that `Group::vary` compiles several times; may be repeated [default: the first]
    #[arg(long, value_name = "NAME=VALUE")]
    variant: Vec<String>,
    /// Print one part alone
    #[arg(long, value_name = "PART")]
    only: Option<Part>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Ptx,
    Sass,
    Kernels,
}

pub fn run(args: Args) -> Result<Answer> {
    let builds = args.selection.latest()?;
    let builds = Commands::of_all(&builds)?;
    let (build, file, arch, gencode) = choose(&builds, &args)?;
    let root = Workspace::current().ok().and_then(|it| it.workspace_root.canonicalize().ok());
    let source = internal::path_for(&build.directory.join(&file.source), root.as_deref());

    let finished = build.run(file, &["-cubin".into(), gencode])?;
    let printed = internal::relocate(&finished.printed, &build.directory, root.as_deref());
    if !finished.succeeded {
        let failure = Some(format!("could not compile {}", source.display()));
        return Ok(Answer { json: json!({ "messages": printed }), text: printed, failure });
    }
    let cubin = finished.folder.path().join("out");
    let mut kept = finished.folder.path().read_dir()?.flatten().map(|entry| entry.path());
    let ptx = kept.find(|path| path.extension().is_some_and(|ending| ending == "ptx"));
    let ptx = std::fs::read(ptx.context("nvcc kept no PTX")?)?;
    let ptx = String::from_utf8_lossy(&ptx);
    let found = Binary::read(&std::fs::File::open(&cubin)?)?.kernels()?;
    let wants = |part| args.only.is_none_or(|only| only == part);
    let sass = wants(Part::Sass).then(|| disassemble(file, &cubin));

    let mut text = if wants(Part::Ptx) { format!("{}\n\n", ptx.trim()) } else { String::new() };
    match &sass {
        Some(Ok(sass)) => text += &format!("{}\n\n", sass.trim_matches('\n')),
        Some(Err(cause)) if args.only.is_some() => bail!("{cause:#}"),
        Some(Err(cause)) => text += &format!("note: {cause:#}\n\n"),
        None => {}
    }
    if wants(Part::Kernels) {
        let group = file.group.as_ref().map(|name| format!(", in the group {name}"));
        text += &format!("{} for sm_{arch}{}\n", source.display(), group.unwrap_or_default());
        text.extend(file.variant.iter().map(|value| format!("  with {value}\n")));
        text += &kernels::to_text(&found);
    }
    let json = json!({
        "file": source.to_string_lossy(),
        "group": file.group,
        "variant": file.variant,
    "image": format!("sm_{arch}"),
        "ptx": ptx,
        "sass": sass.and_then(Result::ok),
        "kernels": kernels::to_json(&found),
    });
    Ok(Answer::new(text, json))
}

/// The file in the newest build that has it, an architecture, and the flag for that one's SASS.
fn choose<'a>(
    builds: &'a [Commands],
    args: &Args,
) -> Result<(&'a Commands, &'a File, String, String)> {
    let all = builds.iter().rev().flat_map(|it| it.files.iter().map(move |file| (it, file)));
    let mut named: Vec<_> = all.filter(|(build, file)| build.is_named(file, &args.file)).collect();
    let paths: BTreeSet<_> =
        named.iter().map(|(it, file)| it.directory.join(&file.source)).collect();
    let name = args.file.display();
    if paths.is_empty() {
        return Err(unknown_file(&args.file));
    }
    ensure!(paths.len() == 1, "{name} may be any of {paths:?}\n  help: give more of its path");
    if let Some(wanted) = &args.group {
        let groups: BTreeSet<_> = named.iter().filter_map(|(_, it)| it.group.as_ref()).collect();
        ensure!(groups.contains(wanted), "{name} is not in the group {wanted}, but in {groups:?}");
        named.retain(|(_, file)| file.group == args.group);
    }

    for wanted in &args.variant {
        let values: BTreeSet<_> = named.iter().flat_map(|(_, file)| &file.variant).collect();
        ensure!(values.contains(wanted), "{name} has no variant with {wanted}, but {values:?}");
        named.retain(|(_, file)| file.variant.contains(wanted));
    }

    let lower = args.arch.as_ref().map(|arch| arch.to_lowercase().replace('.', ""));
    let wanted = lower.as_deref().map(|it| it.rsplit_once('_').map_or(it, |(_, arch)| arch));
    let mut offered = Vec::new();
    for (build, file) in named {
        for (start, code) in file.gencodes.iter().filter_map(|flag| flag.split_once(",code=")) {
            // PTX is shown with the SASS of its own architecture.
            let arch = code.rsplit_once('_').map_or(code, |(_, arch)| arch);
            if wanted.is_none_or(|wanted| wanted == arch) {
                return Ok((build, file, arch.to_owned(), format!("{start},code=sm_{arch}")));
            }
            offered.push(arch);
        }
    }
    offered.dedup();
    ensure!(!offered.is_empty(), "{name} is host code, and has no kernels");
    bail!(
        "{name} was not built for the architecture {}\n  help: name one of {}, or build with another CUDA_ARCHS",
        args.arch.as_deref().unwrap_or_default(),
        offered.join(", ")
    )
}

/// cuobjdump leaves the work to nvdisasm, which it looks for beside itself and on `PATH`.
fn disassemble(file: &File, cubin: &Path) -> Result<String> {
    const HELP: &str = "install the packages cuda-cuobjdump and cuda-nvdisasm (with pip, nvidia-cuda-cuobjdump and nvidia-cuda-nvdisasm)";
    let name = format!("cuobjdump{}", std::env::consts::EXE_SUFFIX);
    let beside_nvcc = file.compiler().map(|nvcc| nvcc.with_file_name(name));
    let program =
        beside_nvcc.filter(|it| it.is_file()).or_else(|| internal::find_program("cuobjdump"));
    let program = program.with_context(|| {
        format!(
            "there is no SASS, since cuobjdump is neither beside nvcc nor on PATH\n  help: {HELP}"
        )
    })?;
    let output = Command::new(&program).arg("-sass").arg(cubin).output();
    let output = output.with_context(|| format!("cannot run {}", program.display()))?;
    ensure!(
        output.status.success(),
        "there is no SASS, since {} failed: {}\n  help: {HELP}",
        program.display(),
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
