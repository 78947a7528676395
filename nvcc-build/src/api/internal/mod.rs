//! What `cargo nvcc` needs. It is no part of the API, and may change in any release.

#![allow(missing_docs)]

mod export;
mod import;
mod record;
mod store;
mod trial;

pub use crate::cuda::places::{Message, messages, path_for, relocate};
pub use crate::driver::launch::alone::{PACKAGE as LAUNCHED_PACKAGE, run as launch};
pub use export::Export;
pub use import::Import;
pub use store::{Store, Usage, fetch, folder_size};
pub use trial::{HostCompiler, build_program, host_compiler};

use crate::base::cargo::parse_switch;
use crate::base::{Cargo, Error, ErrorKind, Result};
use crate::cuda::toolkit::search;
use crate::cuda::{Arch, ArchSpec, Archs, Supported, Target, Toolkit, Unsupported, toolkit};
use crate::driver::archs;
use crate::plan::Settings;
use std::ops::ControlFlow;
use std::path::PathBuf;

/// A place where a build looks for a toolkit.
pub struct Candidate {
    pub place: String,
    /// Whether the search of a build ends here.
    pub is_decisive: bool,
    pub verdict: Result<Toolkit, String>,
}

/// Every place, those after the decisive one too.
pub fn candidates() -> Result<Vec<Candidate>> {
    let cargo = Cargo::of_process();
    let mut all: Vec<Candidate> = Vec::new();
    search::visit(&cargo, &own_target(&cargo), &mut |found| {
        let is_open = !all.iter().any(|earlier| earlier.is_decisive);
        let is_decisive = is_open && (found.is_named || found.verdict.is_ok());
        all.push(Candidate { place: found.place, is_decisive, verdict: found.verdict });
        ControlFlow::<()>::Continue(())
    })?;
    Ok(all)
}

/// The toolkit of a build, except that a question never starts a download.
pub fn installed_toolkit() -> Result<Toolkit> {
    let cargo = Cargo::of_process();
    let target = own_target(&cargo);
    target.check_has_cuda()?;
    let fetch = cargo.get("NVCC_BUILD_FETCH")?.filter(|value| parse_switch(value) != Some(false));
    if let Some(value) = fetch {
        if !candidates()?.iter().any(|candidate| candidate.is_decisive) {
            let version = if parse_switch(&value).is_some() { "" } else { &value };
            let command = format!("cargo nvcc fetch {version}");
            return Err(Error::new(ErrorKind::ToolkitNotFound, "no CUDA toolkit is installed yet")
                .note(format!("NVCC_BUILD_FETCH={value} lets the next build download one"))
                .help(format!("run `{}` to download it now", command.trim_end())));
        }
    }
    search::find(&cargo, &target, false)
}

/// How it was found, such as `found on PATH`.
pub fn origin(toolkit: &Toolkit) -> &str {
    &toolkit.origin
}

/// The compute capabilities of the GPUs present.
pub fn gpus(toolkit: &Toolkit) -> Vec<u32> {
    toolkit::gpus_present(&Cargo::of_process(), toolkit)
}

/// What a build with no settings targets, and where that list comes from. A GPU that is left out
/// is named on stderr.
pub fn default_archs(toolkit: &Toolkit) -> Result<(Archs, &'static str)> {
    let cargo = Cargo::of_process();
    let (settings, target) = (Settings::default(), own_target(&cargo));
    let selected = archs::select(&cargo, &settings, toolkit, &target)?;
    cargo.print(false)?;
    Ok((selected.archs, selected.origin))
}

/// `origin` names the list in errors.
pub fn parse_archs(origin: &str, list: &str) -> Result<ArchSpec> {
    let spec = ArchSpec::parse(origin, list)?;
    if spec.is_empty() {
        return Err(Error::invalid(format!("{origin} names no architecture"))
            .help("write a list as for CUDA_ARCHS, such as 80,90"));
    }
    Ok(spec)
}

/// The images of a list. Only `all`, `all-major` and `native` need a toolkit.
pub fn images_of(origin: &str, list: &str) -> Result<Archs> {
    let spec = parse_archs(origin, list)?;
    let lower = list.to_lowercase();
    let mut words = lower.split(|c: char| !c.is_ascii_alphanumeric());
    if words.any(|word| matches!(word, "all" | "native")) {
        return spec.resolve(&installed_toolkit()?);
    }
    let variants = |number| ["", "a", "f"].map(|suffix| Arch::parse(&format!("{number}{suffix}")));
    let any = Supported {
        release: String::new(),
        whereabouts: String::new(),
        archs: (20..300).flat_map(variants).flatten().collect(),
    };
    let resolved = spec.resolve_with(&any, &Vec::new, Unsupported::Drop)?;
    if !resolved.dropped.is_empty() {
        let message = format!("{origin} has a number that is no architecture: \"{list}\"");
        return Err(Error::new(ErrorKind::Architecture, message)
            .help("write compute capabilities, such as 86 or 8.6"));
    }
    Ok(resolved.archs)
}

/// The first line of its report, without `error:`.
pub fn message(error: &Error) -> &str {
    error.message()
}

pub fn variable(name: &str) -> Option<String> {
    Cargo::of_process().peek(name)
}

pub fn find_program(name: &str) -> Option<PathBuf> {
    Cargo::of_process().find_program(name)
}

/// nvcc hands the paths of temporary files to a shell.
pub fn plain_temp_dir() -> PathBuf {
    let folder = std::env::temp_dir();
    let is_plain = crate::base::os::IS_WINDOWS
        || folder.to_str().is_some_and(crate::base::text::is_plain_path);
    if is_plain { folder } else { "/tmp".into() }
}

pub fn parse_size(text: &str) -> Option<u64> {
    crate::base::size::parse_size(text)
}

pub fn show_size(bytes: u64) -> String {
    crate::base::size::show_size(bytes)
}

fn own_target(cargo: &Cargo) -> Target {
    Target::new(cargo, None, None)
}
