//! GPU architectures: parsed from any spelling, checked against a toolkit, spelled for the tools.

mod parse;
mod resolve;
#[cfg(test)]
mod tests;

pub(crate) use resolve::{Supported, Unsupported};

use crate::base::collections::{Gather, Mapped, PushAll, SortedMap, SortedSet};
use crate::base::{Error, ErrorKind, Result};
use std::fmt;
use std::str::FromStr;

/// The GPUs that are part of a chip with Arm cores, such as Jetson Orin's 8.7. Each is a family of
/// its own: it runs no machine code of another GPU, and no other runs its own. nvlink 13.0 refuses
/// the same pairs, and 13.5 fewer. cmake/NvccBuildArchs.cmake has this list too.
const JETSONS: [u32; 6] = [53, 62, 72, 87, 88, 101];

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

    /// Whether SASS for this architecture runs on a GPU. This and `ptx_runs_on` are the one rule,
    /// from which the generated Rust and the CLI take their answers.
    pub(crate) fn sass_runs_on(self, gpu: u32) -> bool {
        self.ptx_runs_on(gpu) && self.is_in_family_of(gpu)
    }

    /// Whether PTX for this architecture can be compiled for a GPU.
    pub(crate) fn ptx_runs_on(self, gpu: u32) -> bool {
        match self.reach {
            Reach::Later => gpu >= self.number,
            Reach::Family => gpu >= self.number && self.is_in_family_of(gpu),
            Reach::Exact => gpu == self.number,
        }
    }

    fn is_in_family_of(self, gpu: u32) -> bool {
        let has_jetson = JETSONS.contains(&self.number) || JETSONS.contains(&gpu);
        if has_jetson { self.number == gpu } else { self.number / 10 == gpu / 10 }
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

    /// The list for a build that knows nothing of the GPUs that will run it. On Arm those may be
    /// Jetsons, which `all-major` leaves out. The two oldest ended with CUDA 10.
    pub(crate) fn for_any_gpu(supported: &Supported, cpu: &str) -> Result<Self> {
        let mut list = "all-major".to_owned();
        for jetson in [Arch::plain(72), Arch::plain(87), Arch::plain(101)] {
            if cpu == "aarch64" && supported.archs.contains(&jetson) {
                list += &format!(",{jetson}");
            }
        }
        Self::parse("the default", &list)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn has_native(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry.which, parse::Which::Native))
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
    sass: SortedMap<Arch, Arch>,
    ptx: SortedSet<Arch>,
}

impl Archs {
    /// The architectures that get machine code, ascending.
    pub fn sass(&self) -> Vec<Arch> {
        self.sass.keys().copied().into_vec()
    }

    /// The architectures that get PTX, which the driver compiles for later GPUs, ascending.
    pub fn ptx(&self) -> Vec<Arch> {
        self.ptx.iter().copied().into_vec()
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
        let entries = self.all().into_iter().map(entry).into_vec();
        entries.join(";")
    }

    /// `kind` is `sm`, or `lto` for objects whose code is generated at the device link.
    pub(crate) fn gencodes(&self, kind: &str) -> Vec<String> {
        let mut flags = Vec::new();
        // nvcc takes the host stubs from the last one, which should be the most capable.
        for from in self.virtuals() {
            for (real, _) in self.sass.iter().filter(|(_, its)| *its == from) {
                flags.push(format!("-gencode=arch=compute_{from},code={kind}_{real}"));
            }
            if self.ptx.contains(&from) {
                flags.push(format!("-gencode=arch=compute_{from},code=compute_{from}"));
            }
        }
        flags
    }

    /// Each image by its name, with the first and the last number of GPUs that it runs on. It comes
    /// once for each run of numbers. The order is the driver's: SASS before PTX, the latest first.
    pub(crate) fn gpu_ranges(&self) -> Vec<(String, u32, u32)> {
        let mut ranges: Vec<(String, u32, u32)> = Vec::new();
        let mut add = |name: String, arch: Arch, runs_on: fn(Arch, u32) -> bool| {
            if runs_on(arch, u32::MAX) {
                return ranges.push((name, arch.number, u32::MAX));
            }
            for gpu in (arch.number..arch.number + 10).filter(|&gpu| runs_on(arch, gpu)) {
                match ranges.last_mut() {
                    Some((of, _, last)) if *of == name && *last + 1 == gpu => *last = gpu,
                    _ => ranges.push((name.clone(), gpu, gpu)),
                }
            }
        };
        self.sass.keys().rev().for_each(|&it| add(format!("sm_{it}"), it, Arch::sass_runs_on));
        self.ptx.iter().rev().for_each(|&it| add(format!("compute_{it}"), it, Arch::ptx_runs_on));
        ranges
    }

    pub(crate) fn all(&self) -> SortedSet<Arch> {
        let mut all = self.ptx.clone();
        all.extend(self.sass.keys().copied());
        all
    }

    /// One for each run of nvcc's device front end.
    pub(crate) fn virtuals(&self) -> SortedSet<Arch> {
        let mut virtuals = self.ptx.clone();
        virtuals.extend(self.sass.values().copied());
        virtuals
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sass.is_empty() && self.ptx.is_empty()
    }

    /// The images as words that `from_record` reads, such as `sm_86` or, with the virtual
    /// architecture that it is compiled from, `sm_86:80`.
    pub(crate) fn to_record(&self) -> String {
        let mut words = Vec::new();
        for (real, from) in &self.sass {
            words.push(if real == from {
                format!("sm_{real}")
            } else {
                format!("sm_{real}:{from}")
            });
        }
        words.push_all(self.ptx.iter().map(|arch| format!("compute_{arch}")));
        words.join(" ")
    }

    pub(crate) fn from_record(text: &str) -> Option<Self> {
        let parse = |text| Arch::parse(text).filter(|arch| arch.number < 10_000);
        let mut archs = Self::default();
        for word in text.split_whitespace() {
            if let Some(sass) = word.strip_prefix("sm_") {
                let (real, from) = sass.split_once(':').unwrap_or((sass, sass));
                archs.sass.insert(parse(real)?, parse(from)?);
            } else {
                archs.ptx.insert(parse(word.strip_prefix("compute_")?)?);
            }
        }
        Some(archs)
    }

    /// PTX for the lowest virtual architecture, which serves the most GPUs.
    pub(crate) fn lowest_as_ptx(&self) -> Self {
        Self { sass: SortedMap::new(), ptx: self.virtuals().into_iter().take(1).collect() }
    }

    pub(crate) fn only_ptx(archs: impl IntoIterator<Item = Arch>) -> Self {
        Self { sass: SortedMap::new(), ptx: archs.into_iter().collect() }
    }

    pub(crate) fn without_ptx(mut self) -> Self {
        self.ptx = SortedSet::new();
        self
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.sass.extend(other.sass.to_vec());
        self.ptx.extend(other.ptx.to_vec());
    }

    /// Leaves out all below `min`, and compiles nothing from a virtual architecture below it.
    pub(crate) fn starting_at(self, min: u32) -> Self {
        let mut sass = SortedMap::new();
        for &(real, from) in self.sass.iter().filter(|(real, _)| real.number >= min) {
            sass.insert(real, if from.number < min { real } else { from });
        }
        Self { sass, ptx: self.ptx.into_iter().filter(|arch| arch.number >= min).collect() }
    }

    /// The images that serve a GPU which `build` targets. A Jetson gets SASS of its own in place of
    /// that for its generation. With `avoids_ptx`, so does a GPU that only PTX would serve.
    pub(crate) fn serving(&self, build: &Self, avoids_ptx: bool) -> Self {
        let mut serving = Self::default();
        for gpu in build.all().into_iter().map(Arch::number) {
            let sass = self.sass.iter().filter(|(it, _)| it.sass_runs_on(gpu)).copied().into_vec();
            let ptx = self.ptx.iter().filter(|it| it.ptx_runs_on(gpu)).copied().into_vec();
            if sass.is_empty() {
                let is_sibling = |real: &Arch| {
                    JETSONS.contains(&gpu) && real.number / 10 == gpu / 10 && real.ptx_runs_on(gpu)
                };
                let sibling = self.sass.iter().rfind(|(real, _)| is_sibling(real));
                let from = sibling.map(|(_, from)| from).or(ptx.last().filter(|_| avoids_ptx));
                serving.sass.extend(from.map(|from| (Arch::plain(gpu), *from)));
            }
            serving.sass.extend(sass);
            serving.ptx.extend(ptx);
        }
        serving
    }
}

/// As nvcc names the images: `sm_80 sm_90 compute_90`.
impl fmt::Display for Archs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = self.sass.mapped(|(arch, _)| format!("sm_{arch}"));
        names.push_all(self.ptx.iter().map(|arch| format!("compute_{arch}")));
        f.write_str(&names.join(" "))
    }
}

fn error(message: String) -> Error {
    Error::new(ErrorKind::Architecture, message)
}
