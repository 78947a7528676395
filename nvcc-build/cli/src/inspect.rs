//! `cargo nvcc inspect`.

use crate::coverage::{self, Code};
use crate::reader::{Binary, Image, Kind, Module, Target};
use crate::text::{count, table};
use crate::{Answer, archs, kernels};
use anyhow::{Context, Result, ensure};
use nvcc_build::internal::{self, show_size};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

/// List the GPU code in a file, and the GPUs that can run it. Needs no toolkit
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cargo nvcc inspect target/release/app
  cargo nvcc inspect libkernels.a --kernels
  cargo nvcc inspect target/release/app --require \"$CUDA_ARCHS\"")]
pub struct Args {
    /// A program, library, object, fatbin, cubin or PTX file
    file: PathBuf,
    /// Exit with 1 unless each module has every image that CUDA_ARCHS=ARCHS builds
    #[arg(long, value_name = "ARCHS")]
    require: Option<String>,
    /// With --require: an image in one module is enough
    #[arg(long, requires = "require")]
    partial: bool,
    /// List each kernel's registers, shared memory and spills too
    #[arg(long)]
    kernels: bool,
}

/// The images of one name in all modules.
#[derive(Default)]
struct Total {
    count: usize,
    size: u64,
    stored_size: u64,
}

pub fn run(args: Args) -> Result<Answer> {
    let required = args.require.map(|list| internal::images_of("--require", &list)).transpose()?;
    let unreadable = || format!("cannot inspect {}", args.file.display());
    let file = open(&args.file).with_context(unreadable)?;
    let mut binary = Binary::read(&file).with_context(unreadable)?;
    let found = args.kernels.then(|| binary.kernels()).transpose().with_context(unreadable)?;

    let inputs = inputs_with_ptx(&binary.modules);
    let modules = effective(&binary.modules, !inputs.is_empty());
    let images = modules.iter().flat_map(|module| &module.images);
    let linked_anew = inputs.iter().flat_map(|module| &module.images);
    let linked_anew: Vec<_> = linked_anew.filter(|image| image.kind == Kind::Ptx).collect();
    let totals = totals(images.chain(linked_anew.iter().copied()));
    let is_unlinked = modules.iter().any(|module| module.relocatable);
    let codes = |module: &&Module| module.images.iter().map(|image| code(module, image)).collect();
    let verdicts = coverage::judge_with_device_links(
        modules.iter().map(|module| (codes(module), module.linked)),
        inputs.iter().map(codes).collect(),
    );
    let mut text = format!("{}: {}, ", args.file.display(), binary.format);
    if totals.is_empty() {
        text += "with no GPU code\n";
    } else {
        text += &format!("with {}{}\n\n", count(modules.len(), "module"), made_by(&modules));
        text += &images_table(&totals);
        if is_unlinked {
            text += "\nIt has relocatable code, which runs only after a device link.\n";
        }
        if totals.keys().any(|(kind, _)| matches!(kind, Kind::Sass | Kind::Ptx)) {
            text += &format!("\n{}", coverage::to_text(&verdicts));
        }
    }
    let mut json = json!({
        "file": args.file.to_string_lossy(),
        "format": binary.format,
        "images": totals.keys().map(|(kind, target)| kind.name(*target)).collect::<Value>(),
        "needs_device_link": is_unlinked,
        "modules": binary.modules.iter().map(module_to_json).collect::<Value>(),
        "gpus": coverage::to_json(&verdicts),
    });
    if let Some(found) = found {
        text += &format!("\n{}", kernels::to_text(&found));
        json["kernels"] = kernels::to_json(&found);
    }
    let mut failure = None;
    if let Some(required) = required {
        // Without the PTX of one input, a later GPU lacks that input's kernels.
        let has_ptx = |input: &&Module| input.images.iter().any(|image| image.kind == Kind::Ptx);
        let counts = args.partial || inputs.iter().all(has_ptx);
        let linked_anew = if counts { &linked_anew[..] } else { &[] };
        let gaps = gaps(&archs::images(&required), &modules, linked_anew, args.partial);
        json["missing"] = gaps.iter().map(|(name, _)| name.as_str()).collect();
        failure = (!gaps.is_empty()).then(|| complaint(&args.file, &gaps, modules.len()));
    }
    Ok(Answer { text, json, failure })
}

pub fn open(path: &Path) -> Result<File> {
    // Opening a pipe would wait for a writer.
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    Ok(File::open(path)?)
}

/// The modules that the driver loads. The result of a device link for PTX alone has no image.
fn effective(modules: &[Module], can_link_anew: bool) -> Vec<&Module> {
    let has_code = |it: &Module| !it.empty && (!it.images.is_empty() || it.linked && can_link_anew);
    modules.iter().filter(|it| has_code(it) && !it.superseded).collect()
}

/// The inputs of the device links, if any has PTX. The driver then links them for a later GPU.
fn inputs_with_ptx(modules: &[Module]) -> Vec<&Module> {
    let inputs: Vec<_> = modules.iter().filter(|module| module.superseded).collect();
    let has_ptx = |module: &&Module| module.images.iter().any(|image| image.kind == Kind::Ptx);
    if inputs.iter().any(has_ptx) { inputs } else { Vec::new() }
}

fn code(module: &Module, image: &Image) -> Code {
    const FIRST_WITH_ZSTD: coverage::Release = (12, 4);
    let driver = match image.kind {
        Kind::Ptx => Some(coverage::driver_for_ptx(image.version)),
        _ => module.toolkit.map(coverage::driver_for_sass),
    };
    let driver = driver.max(image.needs_zstd().then_some(FIRST_WITH_ZSTD));
    Code { kind: image.kind, target: image.target, driver }
}

fn totals<'a>(images: impl Iterator<Item = &'a Image>) -> BTreeMap<(Kind, Target), Total> {
    let mut totals = BTreeMap::<_, Total>::new();
    for image in images {
        let total = totals.entry((image.kind, image.target)).or_default();
        total.count += 1;
        total.size += image.size();
        total.stored_size += image.stored_size();
    }
    totals
}

fn made_by(modules: &[&Module]) -> String {
    let releases: BTreeSet<_> = modules.iter().filter_map(|module| module.toolkit).collect();
    let names: Vec<_> = releases.iter().map(|(major, minor)| format!("{major}.{minor}")).collect();
    if names.is_empty() { String::new() } else { format!(" from CUDA {}", names.join(" and ")) }
}

fn images_table(totals: &BTreeMap<(Kind, Target), Total>) -> String {
    let rows = totals.iter().map(|((kind, target), total)| {
        let [size, stored] = [total.size, total.stored_size].map(show_size);
        [kind.name(*target), kind.label().into(), total.count.to_string(), size, stored]
    });
    table(["image", "kind", ">modules", ">size", ">in the file"], rows)
}

fn module_to_json(module: &Module) -> Value {
    let image = |image: &Image| {
        let (major, minor) = image.version;
        json!({
            "name": image.kind.name(image.target),
            "kind": image.kind.label(),
            "size": image.size(),
            "stored_size": image.stored_size(),
            "compressed": image.is_compressed(),
            "ptx_version": (image.kind == Kind::Ptx).then(|| format!("{major}.{minor}")),
        })
    };
    json!({
        "member": module.member,
        "relocatable": module.relocatable,
        "superseded": module.superseded,
        "empty": module.empty,
        "toolkit": module.toolkit.map(|(major, minor)| format!("{major}.{minor}")),
        "images": module.images.iter().map(image).collect::<Value>(),
    })
}

/// Each image that is missing, with the number of modules that do have it.
fn gaps(
    required: &[(Kind, Target)],
    modules: &[&Module],
    linked_anew: &[&Image],
    partial: bool,
) -> Vec<(String, usize)> {
    let needed = if partial { 1 } else { modules.len().max(1) };
    let holders = |&(kind, target): &(Kind, Target)| {
        let is_it = |image: &Image| image.kind == kind && image.target == target;
        let is_in_inputs = linked_anew.iter().any(|image| is_it(image));
        let holds = |it: &&&Module| it.images.iter().any(is_it) || it.linked && is_in_inputs;
        (kind.name(target), modules.iter().filter(holds).count())
    };
    required.iter().map(holders).filter(|(_, holders)| *holders < needed).collect()
}

fn complaint(file: &Path, gaps: &[(String, usize)], modules: usize) -> String {
    let describe = |(name, holders): &(String, usize)| match holders {
        0 => name.clone(),
        _ => format!("{name} (in {} of {modules} modules)", modules - holders),
    };
    let list: Vec<_> = gaps.iter().map(describe).collect();
    let mut text = format!("{} lacks {}", file.display(), list.join(", "));
    text += "\n  help: build it with CUDA_ARCHS set to the same list";
    if gaps.iter().any(|(name, _)| name.starts_with("compute_")) {
        text += "\n  help: if it needs no PTX, end each entry in -real, as in 80-real,90-real";
    }
    if gaps.iter().any(|(_, holders)| *holders > 0) {
        text += "\n  help: if some kernels are meant for some GPUs only, pass --partial";
    }
    text
}
