//! Turns a parsed list into images, given what a toolkit supports and which GPUs are present.

use super::parse::{Entry, Want, Which};
use super::{Arch, ArchSpec, Archs, Reach, error};
use crate::base::collections::{Gather, Mapped, SortedSet};
use crate::base::{Error, Result};

/// What one toolkit can build.
#[derive(Clone, Debug)]
pub(crate) struct Supported {
    /// Such as `13.0`.
    pub(crate) release: String,
    /// The toolkit's folder and how it was found.
    pub(crate) whereabouts: String,
    pub(crate) archs: SortedSet<Arch>,
}

impl Supported {
    /// For another build tool's list. `None` if it cannot be read: nvcc is the judge of such flags.
    #[cfg(any(feature = "cli", feature = "cmake"))]
    pub(crate) fn images_of(&self, list: &str, gpus: &dyn Fn() -> Vec<u32>) -> Option<Archs> {
        let spec = ArchSpec::parse("the command", list).ok()?;
        Some(spec.resolve_with(self, gpus, Unsupported::Drop).ok()?.archs)
    }
}

/// What to do with an entry that cannot be built.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unsupported {
    /// The user asked for it.
    Refuse,
    /// A project's list has to serve every toolkit.
    Drop,
}

#[derive(Debug, Default)]
pub(crate) struct Resolved {
    pub(crate) archs: Archs,
    pub(crate) dropped: Vec<Error>,
}

impl ArchSpec {
    /// `gpus` is called only for `native`.
    pub(crate) fn resolve_with(
        &self,
        supported: &Supported,
        gpus: &dyn Fn() -> Vec<u32>,
        unsupported: Unsupported,
    ) -> Result<Resolved> {
        let resolver = Resolver { origin: &self.origin, supported, gpus };
        let wants = || self.entries.iter().map(|entry| entry.want);
        let as_in_cmake = wants().any(|want| matches!(want, Want::Real | Want::Virtual));
        let mut resolved = Resolved::default();
        let mut ptx_candidates = SortedSet::new();
        for entry in &self.entries {
            let members = resolver.members(entry).unwrap_or_else(|refusal| vec![Err(refusal)]);
            for member in members {
                let (arch, want) = match member {
                    Ok(member) => member,
                    Err(refusal) if unsupported == Unsupported::Refuse => return Err(refusal),
                    Err(refusal) => {
                        resolved.dropped.push(refusal);
                        continue;
                    }
                };
                let want = if want == Want::Bare && as_in_cmake { Want::Both } else { want };
                resolved.archs.add(arch, want);
                // nvcc's `all` takes its PTX from the highest major architecture.
                let is_minor_of_all = matches!(entry.which, Which::All) && arch.number % 10 != 0;
                if arch.reach == Reach::Later && !is_minor_of_all {
                    ptx_candidates.insert(arch);
                }
            }
        }
        if wants().all(|want| want == Want::Bare) {
            resolved.archs.ptx.extend(ptx_candidates.last().copied());
        }
        resolver.check_families(&resolved.archs)?;
        Ok(resolved)
    }
}

impl Archs {
    fn add(&mut self, arch: Arch, want: Want) {
        match want {
            Want::Bare | Want::Real | Want::Both => self.sass.insert(arch, arch),
            Want::SassFrom(from) => {
                let chosen = self.sass.get_or_insert(arch, from);
                *chosen = from.max(*chosen);
            }
            Want::Virtual | Want::Ptx => {}
        }
        if matches!(want, Want::Both | Want::Virtual | Want::Ptx) {
            self.ptx.insert(arch);
        }
    }
}

struct Resolver<'a> {
    origin: &'a str,
    supported: &'a Supported,
    gpus: &'a dyn Fn() -> Vec<u32>,
}

impl Resolver<'_> {
    fn plain(&self) -> impl DoubleEndedIterator<Item = Arch> {
        let archs = self.supported.archs.iter().copied();
        archs.filter(|arch| arch.reach == Reach::Later)
    }

    /// The inner errors are for single GPUs of `native`, the outer one for the whole entry.
    fn members(&self, entry: &Entry) -> Result<Vec<Result<(Arch, Want)>>> {
        let archs: Vec<_> = match entry.which {
            Which::One(arch) => {
                if let Want::SassFrom(from) = entry.want {
                    self.check(&format!("compute_{from}"), from)?;
                }
                vec![self.check(&entry.typed, arch)?]
            }
            Which::Family(numbers) => {
                // A toolkit need not know the whole family.
                let mut known = numbers.mapped(|number| Arch::plain(*number));
                known.retain(|arch| self.supported.archs.contains(arch));
                if known.is_empty() {
                    self.check(&entry.typed, Arch::plain(numbers[0]))?;
                }
                known
            }
            Which::All => self.plain().into_vec(),
            Which::AllMajor => {
                let oldest = self.plain().next();
                let is_major = |arch: &Arch| arch.number % 10 == 0 || Some(*arch) == oldest;
                self.plain().filter(is_major).into_vec()
            }
            Which::Native => return self.native(entry),
        };
        Ok(archs.into_iter().map(|arch| Ok((arch, entry.want))).into_vec())
    }

    /// A GPU that the toolkit does not know gets PTX of the nearest older one.
    fn native(&self, entry: &Entry) -> Result<Vec<Result<(Arch, Want)>>> {
        let gpus = (self.gpus)();
        if gpus.is_empty() {
            let message =
                format!("{} asks for \"{}\", but no GPU was found", self.origin, entry.typed);
            return Err(error(message)
                .note("neither nvidia-smi nor the toolkit's device query reports one that CUDA_VISIBLE_DEVICES shows")
                .help("name the architectures, such as CUDA_ARCHS=\"80,90\", or use all-major"));
        }
        let serve = |gpu| match self.plain().rfind(|arch| arch.number <= gpu) {
            Some(nearest) if nearest.number < gpu => Ok((nearest, Want::Ptx)),
            Some(nearest) => Ok((nearest, entry.want)),
            None => Err(self.too_old(gpu)),
        };
        Ok(gpus.into_iter().map(serve).into_vec())
    }

    fn too_old(&self, gpu: u32) -> Error {
        let (major, minor, release) = (gpu / 10, gpu % 10, &self.supported.release);
        let message = format!(
            "this machine has a GPU of {major}.{minor} (sm_{gpu}), which CUDA {release} no longer supports"
        );
        let help =
            format!("to build for it, point CUDA_HOME at a CUDA {} toolkit", last_major_for(gpu));
        self.refusal(message, help)
    }

    fn check(&self, typed: &str, arch: Arch) -> Result<Arch> {
        if self.supported.archs.contains(&arch) {
            return Ok(arch);
        }
        let has = |number| self.supported.archs.contains(&Arch::plain(number));
        let number = arch.number;
        let (verdict, help) = match number {
            _ if has(number) => ("does not have", self.suffix_help(arch)),
            101 if has(110) => ("calls 110", "write 110".to_owned()),
            110 if has(101) => ("calls 101", "write 101, or use CUDA 13".to_owned()),
            300.. if number % 10 == 0 => {
                ("does not know", format!("write {} for __CUDA_ARCH__ {number}", number / 10))
            }
            10..20 if has(number * 10) => {
                ("does not know", format!("write {number}.0 or {number}0"))
            }
            _ if self.plain().all(|known| known.number > number) => {
                let last = last_major_for(number);
                let help = format!("remove {arch}, or point CUDA_HOME at a CUDA {last} toolkit");
                ("no longer supports", help)
            }
            _ => ("does not know", format!("remove {arch}, or point CUDA_HOME at a newer toolkit")),
        };
        let (origin, release) = (self.origin, &self.supported.release);
        let message =
            format!("{origin} asks for \"{typed}\" (sm_{arch}), which CUDA {release} {verdict}");
        Err(self.refusal(message, help))
    }

    fn refusal(&self, message: String, help: String) -> Error {
        let list = self.plain().map(|arch| arch.to_string()).into_vec();
        error(message)
            .note(format!("toolkit: {}", self.supported.whereabouts))
            .note(format!("it supports: {}", list.join(" ")))
            .help(help)
    }

    fn suffix_help(&self, arch: Arch) -> String {
        let archs = self.supported.archs.iter();
        let variants = archs.filter(|known| known.number == arch.number);
        let variants = variants.map(Arch::to_string).into_vec();
        format!("write {}", variants.join(" or "))
    }

    /// nvcc refuses these pairs, since they would be two images of one name.
    fn check_families(&self, archs: &Archs) -> Result<()> {
        let clashes = |arch: &&Arch| {
            arch.reach == Reach::Family && archs.sass.contains_key(&Arch::plain(arch.number))
        };
        match archs.sass.keys().find(clashes) {
            Some(arch) => {
                let (origin, number) = (self.origin, arch.number);
                let message = format!(
                    "{origin} asks for both {number} and {arch}, which one binary cannot hold"
                );
                Err(error(message).help(format!("keep {arch}, which runs on the same GPUs")))
            }
            None => Ok(()),
        }
    }
}

/// The last major version of CUDA that supports an architecture which is gone now.
fn last_major_for(number: u32) -> u32 {
    if number >= 50 { 12 } else { 11 }
}
