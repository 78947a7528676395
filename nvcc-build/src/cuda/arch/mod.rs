//! GPU architectures: parsed from any spelling, checked against a toolkit, spelled for the tools.

mod parse;
mod resolve;
#[cfg(test)]
mod tests;

pub(crate) use resolve::{Supported, Unsupported};

use crate::base::{Error, ErrorKind, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

/// One architecture, such as `86` or `90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch {
    number: u32,
    reach: Reach,
}

/// Which GPUs code for an architecture can serve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Reach {
    Later,
    Family,
    Exact,
}

impl Arch {
    /// The compute capability without its dot: 90 for both `90` and `90a`.
    pub fn number(self) -> u32 {
        self.number
    }

    /// `a` for code that runs on this architecture alone, `f` for code that runs on its family.
    pub fn suffix(self) -> Option<char> {
        match self.reach {
            Reach::Later => None,
            Reach::Family => Some('f'),
            Reach::Exact => Some('a'),
        }
    }

    pub(crate) const fn plain(number: u32) -> Self {
        Self { number, reach: Reach::Later }
    }

    /// Reads `86`, `8.6`, `90a` or `10.0f`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (digits, reach) = match text.as_bytes().last()? {
            b'a' => (&text[..text.len() - 1], Reach::Exact),
            b'f' => (&text[..text.len() - 1], Reach::Family),
            _ => (text, Reach::Later),
        };
        let digits = match digits.split_once('.') {
            Some((major, minor)) if !major.is_empty() && minor.len() == 1 => {
                [major, minor].concat()
            }
            _ => digits.to_owned(),
        };
        let is_number = digits.bytes().all(|byte| byte.is_ascii_digit());
        let number = is_number.then(|| digits.parse().ok())??;
        Some(Self { number, reach })
    }

    fn major(self) -> u32 {
        self.number / 10
    }

    /// Whether SASS for this architecture runs on a GPU.
    fn sass_runs_on(self, gpu: u32) -> bool {
        self.ptx_runs_on(gpu) && self.major() == gpu / 10
    }

    /// Whether PTX for this architecture can be compiled for a GPU.
    fn ptx_runs_on(self, gpu: u32) -> bool {
        match self.reach {
            Reach::Later => gpu >= self.number,
            Reach::Family => gpu >= self.number && self.major() == gpu / 10,
            Reach::Exact => gpu == self.number,
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.number, String::from_iter(self.suffix()))
    }
}

/// A list of architectures as a person wrote it, in any spelling that `CUDA_ARCHS` takes.
///
/// ```
/// let spec: nvcc_build::ArchSpec = "8.0;8.6+PTX".parse()?;
/// # Ok::<(), nvcc_build::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ArchSpec {
    /// Where the text came from, for messages.
    origin: String,
    entries: Vec<parse::Entry>,
}

impl ArchSpec {
    pub(crate) fn parse(origin: &str, text: &str) -> Result<Self> {
        Ok(Self { origin: origin.to_owned(), entries: parse::entries(origin, text)? })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

impl FromStr for ArchSpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse("CUDA_ARCHS", text)
    }
}

/// The images that a build puts into a binary.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Archs {
    /// Each real architecture, with the virtual one that it is compiled from.
    sass: BTreeMap<Arch, Arch>,
    ptx: BTreeSet<Arch>,
}

impl Archs {
    /// The architectures that get machine code, ascending.
    pub fn sass(&self) -> Vec<Arch> {
        self.sass.keys().copied().collect()
    }

    /// The architectures that get PTX, which the driver compiles for later GPUs, ascending.
    pub fn ptx(&self) -> Vec<Arch> {
        self.ptx.iter().copied().collect()
    }

    /// The lowest [`Arch::number`] that code is compiled for, or `None` if the list is empty.
    pub fn lowest(&self) -> Option<u32> {
        self.virtuals().first().map(|arch| arch.number)
    }

    /// The highest [`Arch::number`] that has an image, or `None` if the list is empty. A group
    /// with a [`min_arch`](crate::Group::min_arch) up to this one is built.
    pub fn highest(&self) -> Option<u32> {
        self.all().last().map(|arch| arch.number)
    }

    /// The `-gencode` flags that make nvcc build these images.
    pub fn nvcc_flags(&self) -> Vec<String> {
        self.gencodes("sm")
    }

    /// The value for `CMAKE_CUDA_ARCHITECTURES`. CMake compiles each real architecture from its own
    /// virtual one.
    pub fn cmake_list(&self) -> String {
        let entry = |arch| match (self.sass.contains_key(&arch), self.ptx.contains(&arch)) {
            (true, true) => format!("{arch}"),
            (true, false) => format!("{arch}-real"),
            (false, _) => format!("{arch}-virtual"),
        };
        let entries: Vec<_> = self.all().into_iter().map(entry).collect();
        entries.join(";")
    }

    /// `kind` is `sm`, or `lto` for objects whose code is generated at the device link.
    pub(crate) fn gencodes(&self, kind: &str) -> Vec<String> {
        let sass = self.sass.iter();
        let sass = sass.map(|(real, from)| (*from, format!("{kind}_{real}")));
        let ptx = self.ptx.iter().map(|arch| (*arch, format!("compute_{arch}")));
        let mut codes: Vec<_> = sass.chain(ptx).collect();
        // nvcc takes the host stubs from the last one, which should be the most capable.
        codes.sort_by_key(|(from, _)| *from);
        let flag = |(from, code)| format!("-gencode=arch=compute_{from},code={code}");
        codes.into_iter().map(flag).collect()
    }

    /// For each image, the numbers of the first and the last GPU that it runs on.
    pub(crate) fn gpu_ranges(&self) -> BTreeSet<(u32, u32)> {
        let range = |arch: &Arch, runs_on: fn(Arch, u32) -> bool| {
            let ends = [u32::MAX, arch.major() * 10 + 9];
            (arch.number, ends.into_iter().find(|&gpu| runs_on(*arch, gpu)).unwrap_or(arch.number))
        };
        let sass = self.sass.keys().map(|arch| range(arch, Arch::sass_runs_on));
        sass.chain(self.ptx.iter().map(|arch| range(arch, Arch::ptx_runs_on))).collect()
    }

    pub(crate) fn all(&self) -> BTreeSet<Arch> {
        self.sass.keys().chain(&self.ptx).copied().collect()
    }

    /// One for each run of nvcc's device front end.
    pub(crate) fn virtuals(&self) -> BTreeSet<Arch> {
        self.sass.values().chain(&self.ptx).copied().collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sass.is_empty() && self.ptx.is_empty()
    }

    /// PTX for the lowest virtual architecture, which serves the most GPUs.
    pub(crate) fn lowest_as_ptx(&self) -> Self {
        Self { sass: BTreeMap::new(), ptx: self.virtuals().into_iter().take(1).collect() }
    }

    pub(crate) fn only_ptx(archs: impl IntoIterator<Item = Arch>) -> Self {
        Self { sass: BTreeMap::new(), ptx: archs.into_iter().collect() }
    }

    pub(crate) fn without_ptx(mut self) -> Self {
        self.ptx.clear();
        self
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.sass.extend(&other.sass);
        self.ptx.extend(&other.ptx);
    }

    /// Leaves out all below `min`, and compiles nothing from a virtual architecture below it.
    pub(crate) fn starting_at(mut self, min: u32) -> Self {
        self.sass.retain(|real, _| real.number >= min);
        for (real, from) in &mut self.sass {
            if from.number < min {
                *from = *real;
            }
        }
        self.ptx.retain(|arch| arch.number >= min);
        self
    }

    /// The images that serve a GPU which `build` targets.
    pub(crate) fn serving(mut self, build: &Self) -> Self {
        let gpus: Vec<_> = build.all().into_iter().map(Arch::number).collect();
        self.sass.retain(|arch, _| gpus.iter().any(|&gpu| arch.sass_runs_on(gpu)));
        self.ptx.retain(|arch| gpus.iter().any(|&gpu| arch.ptx_runs_on(gpu)));
        self
    }
}

/// As nvcc names the images: `sm_80 sm_90 compute_90`.
impl fmt::Display for Archs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sass = self.sass.keys().map(|arch| format!("sm_{arch}"));
        let ptx = self.ptx.iter().map(|arch| format!("compute_{arch}"));
        f.write_str(&sass.chain(ptx).collect::<Vec<_>>().join(" "))
    }
}

fn error(message: String) -> Error {
    Error::new(ErrorKind::Architecture, message)
}
