//! The CLI's questions about toolkits, GPUs and architectures, and its downloads.

use crate::base::{Cargo, Error, ErrorKind, Result};
use crate::cuda::gpus::{self, Gpu};
use crate::cuda::{Arch, ArchSpec, Archs, Supported, Target, Toolkit, Unsupported, toolkit};
use crate::driver::archs;
use crate::driver::toolkit::Choice;
use crate::fetch::download::{self, Starter};
use crate::fetch::pins::{PINS, Pin};
use crate::plan::Settings;
use std::path::{Path, PathBuf};

/// A place where a build looks for a toolkit.
pub struct Candidate {
    pub place: String,
    /// Whether the search of a build ends here.
    pub is_decisive: bool,
    pub verdict: Result<Toolkit, String>,
}

/// Every place, those after the decisive one too.
pub fn candidates() -> Result<Vec<Candidate>> {
    let (cargo, settings) = (Cargo::of_process(), Settings::default().with_arch_flags());
    let choice = Choice::new(&cargo, &settings);
    let mut all: Vec<Candidate> = Vec::new();
    for found in choice.candidates(&|_| false)? {
        let is_decisive = choice.is_decisive(&found) && !all.iter().any(|it| it.is_decisive);
        let verdict = choice.objection_to(&found).map_or(found.verdict, Err);
        all.push(Candidate { place: found.place, is_decisive, verdict });
    }
    Ok(all)
}

/// The toolkit of a build, except that a question never starts a download.
pub fn installed_toolkit() -> Result<Toolkit> {
    let (cargo, settings) = (Cargo::of_process(), Settings::default().with_arch_flags());
    let choice = Choice::new(&cargo, &settings);
    choice.target.check_has_cuda()?;
    choice.make(&|pin| {
        Err(Error::new(ErrorKind::ToolkitNotFound, "no CUDA toolkit is installed yet")
            .note(format!("{} lets the next build download one", download::VARIABLE))
            .help(format!("run `cargo nvcc fetch {}` to download it now", pin.version)))
    })
}

/// How it was found, such as `found on PATH`.
pub fn origin(toolkit: &Toolkit) -> &str {
    &toolkit.origin
}

/// Returns the toolkit and the folders of the libraries. For each that is not there yet,
/// `on_download` is told its name and the folder that will grow.
pub fn fetch(
    version: Option<&str>,
    libraries: &[String],
    on_download: &dyn Fn(&str, &Path),
) -> Result<(Toolkit, Vec<PathBuf>)> {
    use crate::fetch;
    let (cargo, starter) = (&Cargo::of_process(), Starter::User(on_download));
    let target = &Target::new(cargo, None, None);
    target.check_has_cuda()?;
    let pin = match version {
        Some(version) => Pin::asked_for("the command", version)?,
        None => {
            let (settings, allowed) =
                (Settings::default().with_arch_flags(), fetch::toolkit::allowed(cargo, true)?);
            let pin = Choice::new(cargo, &settings).first_that_runs(&allowed);
            pin.or(allowed.first().copied()).unwrap_or(PINS[0])
        }
    };
    let packages: Vec<_> = libraries.iter().map(|name| pin.package(name)).collect::<Result<_>>()?;
    let toolkit = fetch::toolkit::fetch(cargo, target, pin, starter)?;
    let mut folders = Vec::new();
    for package in packages {
        folders.push(fetch::libraries::fetch(cargo, &toolkit, target, pin, package, starter)?);
    }
    Ok((toolkit, folders))
}

/// Those that `nvidia-smi` lists and `CUDA_VISIBLE_DEVICES` shows.
pub fn visible_gpus() -> Vec<Gpu> {
    gpus::visible(&Cargo::of_process())
}

/// The compute capabilities that `native` stands for.
pub fn gpus(toolkit: &Toolkit) -> Vec<u32> {
    toolkit::gpus_present(&Cargo::of_process(), toolkit)
}

/// Whether SASS, or else PTX, for an architecture such as `90a` runs on a GPU.
pub fn runs_on(arch: &str, is_sass: bool, gpu: u32) -> bool {
    let runs_on = if is_sass { Arch::sass_runs_on } else { Arch::ptx_runs_on };
    Arch::parse(arch).is_some_and(|arch| runs_on(arch, gpu))
}

/// What a build with no settings targets, and where that list comes from. A GPU that is left out
/// is named on stderr.
pub fn default_archs(toolkit: &Toolkit) -> Result<(Archs, &'static str)> {
    let (cargo, settings) = (Cargo::of_process(), Settings::default().with_arch_flags());
    let selected = archs::select(&cargo, &settings, toolkit, &settings.resolve_target(&cargo))?;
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
