//! Which toolkit a build uses, if any.

use super::archs;
use crate::base::{Cargo, Error, ErrorKind, Result, Version};
use crate::cuda::toolkit::search::{self, Candidate};
use crate::cuda::{Target, Toolkit, gpus};
use crate::fetch::download::{self, Starter};
use crate::fetch::pins::{PINS, Pin};
use crate::fetch::{self, libraries};
use crate::plan::{ImageKind, Settings};

impl Settings {
    /// `None` if no CUDA code is to be compiled.
    pub(crate) fn find_toolkit(&self, cargo: &Cargo) -> Result<Option<Toolkit>> {
        if is_skipped(cargo)? || self.cmake.without_cuda {
            return Ok(None);
        }
        let choice = Choice::new(cargo, self);
        let fetch = |pin| fetch::toolkit::fetch(cargo, &choice.target, pin, Starter::Build);
        match choice.target.check_has_cuda().and_then(|()| choice.make(&fetch)) {
            Err(error) if self.optional && error.kind() != ErrorKind::UnsupportedTarget => {
                // A question of the script's has no folder yet, and watching needs one.
                if cargo.in_build_script() {
                    cargo.paths(None, ".toolkit")?;
                }
                search::watch_for_installation(cargo, fetch::toolkit::folders(cargo)?)?;
                self.go_without_cuda(cargo, error)
            }
            Err(error) => self.go_without_cuda(cargo, error),
            Ok(toolkit) => Ok(Some(toolkit)),
        }
    }

    /// `None` if the build is optional and the error says that something cannot be had.
    pub(super) fn go_without_cuda(&self, cargo: &Cargo, error: Error) -> Result<Option<Toolkit>> {
        let mut reason = error.message().to_owned();
        match error.kind() {
            _ if !self.optional => return Err(error),
            ErrorKind::ToolkitNotFound | ErrorKind::UnsupportedTarget => {}
            _ if download::is_unavailable(&error) => {
                reason += &format!("; {}", download::try_again_later(cargo)?);
            }
            _ => return Err(error),
        }
        cargo.warn(format!("building without CUDA: {reason}"));
        Ok(None)
    }
}

/// Whether the user asks that nothing be compiled.
pub(super) fn is_skipped(cargo: &Cargo) -> Result<bool> {
    Ok(cargo.get("DOCS_RS")?.is_some() || cargo.switch("NVCC_BUILD_SKIP")? == Some(true))
}

impl Toolkit {
    /// Finds the toolkit that a [`Build`](crate::Build) with no settings would use.
    ///
    /// The order is `CUDACXX` or `NVCC`; `CUDA_HOME`, `CUDA_PATH`, `CUDA_ROOT` or
    /// `CUDAToolkit_ROOT`; `PATH`; `CONDA_PREFIX`; `VIRTUAL_ENV`; the system's usual places; a
    /// toolkit fetched earlier; and a new download, if `NVCC_BUILD_FETCH` allows it. If the build
    /// is for this machine's GPUs, one that is too new for their driver is passed over.
    /// In a build script, cargo is told to watch what was read.
    pub fn find() -> Result<Self> {
        let (cargo, settings) = (Cargo::of_process(), Settings::default().with_arch_flags());
        let choice = Choice::new(&cargo, &settings);
        let fetch = |pin| fetch::toolkit::fetch(&cargo, &choice.target, pin, Starter::Build);
        let toolkit = choice.make(&fetch)?;
        cargo.print(cargo.in_build_script())?;
        Ok(toolkit)
    }
}

/// What the choice of a toolkit rests on.
pub(crate) struct Choice<'a> {
    cargo: &'a Cargo,
    settings: &'a Settings,
    pub(crate) target: Target,
    /// The newest CUDA that this machine's driver knows, if the build is for this machine's GPUs.
    driver: Option<Version>,
}

impl<'a> Choice<'a> {
    pub(crate) fn new(cargo: &'a Cargo, settings: &'a Settings) -> Self {
        let target = settings.resolve_target(cargo);
        let is_for_here = archs::come_from_this_machine(cargo, settings, &target);
        let driver = if is_for_here { gpus::release_of_driver(cargo) } else { None };
        Self { cargo, settings, target, driver }
    }

    /// The first toolkit that will do. If there is none and a download is allowed, it calls `fetch`.
    pub(crate) fn make(&self, fetch: &dyn Fn(Pin) -> Result<Toolkit>) -> Result<Toolkit> {
        let Self { cargo, settings, target, .. } = self;
        let tried = match &settings.toolkit_dir {
            Some(folder) => vec![search::named_by_script(folder, target)],
            None => self.candidates(&|it| self.is_decisive(it))?,
        };
        let mut toolkit = match tried.last().filter(|last| self.is_decisive(last)) {
            Some(Candidate { place, verdict: Err(reason), .. }) => {
                return Err(self.unusable(place, reason));
            }
            Some(Candidate { verdict: Ok(toolkit), .. }) => {
                if let Some(error) = self.too_new(toolkit.version(), ErrorKind::Toolkit) {
                    let note = format!("toolkit: {}", toolkit.supported.whereabouts);
                    return Err(error.note(note));
                }
                toolkit.clone()
            }
            None => {
                let allowed = fetch::toolkit::allowed(cargo, settings.fetch)?;
                fetch(self.to_fetch(&allowed, &tried)?)?
            }
        };
        let release = |version: Version| (version.major(), version.minor());
        toolkit.has_ptx_too_new_for_driver =
            self.driver.is_some_and(|driver| release(driver) < release(toolkit.version()));
        libraries::add_to(&mut toolkit, cargo, target)?;
        toolkit.watch(cargo)?;
        Ok(toolkit)
    }

    /// Each place of the search, up to the one that `is_last`.
    pub(crate) fn candidates(
        &self,
        is_last: &dyn Fn(&Candidate) -> bool,
    ) -> Result<Vec<Candidate>> {
        search::candidates(self.cargo, &self.target, fetch::toolkit::folders, is_last)
    }

    /// Whether the search ends here. No other toolkit stands in for one that the user named.
    pub(crate) fn is_decisive(&self, candidate: &Candidate) -> bool {
        candidate.is_named || self.objection_to(candidate).is_none()
    }

    /// Why the place has no toolkit that will do.
    pub(crate) fn objection_to(&self, candidate: &Candidate) -> Option<String> {
        match &candidate.verdict {
            Err(reason) => Some(reason.clone()),
            Ok(toolkit) if self.runs(toolkit.version()) => None,
            Ok(toolkit) => Some(format!(
                "CUDA {} in {} does not work with this machine's driver",
                toolkit.version().release(),
                toolkit.root().display()
            )),
        }
    }

    /// Machine code runs on each driver of its major release, but PTX on no older one at all.
    fn runs(&self, toolkit: Version) -> bool {
        let minor = if self.settings.image_kind == ImageKind::Ptx { toolkit.minor() } else { 0 };
        self.driver.is_none_or(|driver| driver.at_least(toolkit.major(), minor))
    }

    /// The first of these releases whose code the driver runs. For a GPU that CUDA 13 has dropped,
    /// the last comes first.
    pub(crate) fn first_that_runs(&self, pins: &[Pin]) -> Option<Pin> {
        let mut pins = pins.to_vec();
        let is_dropped = |gpu: &gpus::Gpu| gpu.capability.is_some_and(|number| number < 75);
        if self.driver.is_some()
            && pins.len() > 1
            && gpus::visible(self.cargo).iter().any(is_dropped)
        {
            pins.reverse();
        }
        pins.into_iter().find(|pin| Version::parse(pin.version).is_some_and(|it| self.runs(it)))
    }

    /// A release that is `allowed`, or else the error that no toolkit was found.
    fn to_fetch(&self, allowed: &[Pin], tried: &[Candidate]) -> Result<Pin> {
        if let Some(pin) = self.first_that_runs(allowed) {
            return Ok(pin);
        }
        let installed = tried.iter().find_map(|it| Some(it.verdict.as_ref().ok()?.version()));
        let at_hand = installed.or(Version::parse(allowed.first().unwrap_or(&PINS[0]).version));
        let too_new = at_hand.and_then(|it| self.too_new(it, ErrorKind::ToolkitNotFound));
        let mut error = too_new.unwrap_or_else(|| {
            Error::new(ErrorKind::ToolkitNotFound, "no CUDA toolkit was found")
                .help("set NVCC_BUILD_FETCH=1 to have one downloaded with pip (270 MB; no root or GPU needed)")
                .help("or install one (https://developer.nvidia.com/cuda-downloads, or `conda install -c conda-forge cuda-nvcc`) and set CUDA_HOME")
                .help("or set NVCC_BUILD_SKIP=1 to compile no CUDA, for docs, clippy and editors")
        });
        for candidate in tried {
            let objection = self.objection_to(candidate).unwrap_or_default();
            error = error.note(format!("tried {}: {objection}", candidate.place));
        }
        Err(error)
    }

    /// `None` if the driver runs what this toolkit builds.
    fn too_new(&self, toolkit: Version, kind: ErrorKind) -> Option<Error> {
        let driver = self.driver.filter(|_| !self.runs(toolkit))?.release();
        let release = toolkit.release();
        let message = format!(
            "this machine's driver is for CUDA {driver}, and cannot run what CUDA {release} builds"
        );
        let package = format!("cuda-compat-{}", release.replace('.', "-"));
        let mut error = Error::new(kind, message)
            .note("the build is for this machine's GPUs, where the program would fail with error 35 or 222");
        // A toolkit that the user named would be used all the same.
        if kind == ErrorKind::ToolkitNotFound && self.first_that_runs(&PINS[1..2]).is_some() {
            error = error.help("set NVCC_BUILD_FETCH=12 to have CUDA 12 downloaded with conda, mamba or micromamba");
        }
        Some(error
            .help(format!("update the driver, or install CUDA {driver} (`conda install -c conda-forge cuda-nvcc={driver}`) and set CUDA_HOME"))
            .help(format!("or, with a data-centre GPU, install NVIDIA's {package} and put its folder `compat` on LD_LIBRARY_PATH"))
            .help("or name the GPUs of the machine that will run the program in CUDA_ARCHS"))
    }

    fn unusable(&self, place: &str, reason: &str) -> Error {
        let help = match self.settings.toolkit_dir {
            Some(_) => "name the folder that holds bin/nvcc, or remove the call",
            None => "point the variable at a whole toolkit, or unset it",
        };
        Error::new(ErrorKind::Toolkit, format!("{place} is not a usable CUDA toolkit"))
            .note(reason)
            .help(format!("{help} to have one searched for"))
    }
}
