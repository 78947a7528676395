//! The spellings of an architecture list: nvcc's, CMake's, PyTorch's, and family names.

use super::{Arch, error};
use crate::base::collections::Gather;
use crate::base::{Error, Result};

/// A list of every architecture, as `-gencode` flags, is about 1,000 bytes long.
pub(super) const MAX_LENGTH: usize = 64 << 10;

const FAMILIES: [(&str, &[u32]); 12] = [
    ("maxwell", &[50, 52]),
    ("maxwell+tegra", &[53]),
    ("pascal", &[60, 61]),
    ("pascal+tegra", &[62]),
    ("volta", &[70]),
    ("volta+tegra", &[72]),
    ("turing", &[75]),
    ("ampere", &[80, 86]),
    ("ampere+tegra", &[87]),
    ("ada", &[89]),
    ("hopper", &[90]),
    ("blackwell", &[100, 120]),
];

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) typed: String,
    pub(super) which: Which,
    pub(super) want: Want,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Which {
    One(Arch),
    Family(&'static [u32]),
    Native,
    All,
    AllMajor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Want {
    Bare,
    /// CMake's `-real`.
    Real,
    /// CMake's `-virtual`.
    Virtual,
    /// PyTorch's `+PTX`.
    Both,
    /// nvcc's `compute_NN`.
    Ptx,
    /// nvcc's `code=sm_NN`, with the virtual architecture to compile it from.
    SassFrom(Arch),
}

pub(super) fn entries(origin: &str, text: &str) -> Result<Vec<Entry>> {
    if text.len() > MAX_LENGTH {
        let message = format!("{origin} is {} bytes long; the limit is {MAX_LENGTH}", text.len());
        return Err(error(message).help("list each architecture once, such as \"80,86,90\""));
    }
    let is_separator = |c: char| c.is_whitespace() || ",;，；、\"'“”‘’[]\u{feff}".contains(c);
    let words = text.split(is_separator).filter(|word| !word.is_empty());
    let mut parser = Parser { origin, words: words.rev().into_vec(), entries: Vec::new() };
    while let Some(word) = parser.words.pop() {
        parser.item(word)?;
    }
    Ok(parser.entries)
}

struct Parser<'a> {
    origin: &'a str,
    /// What is left, last word first.
    words: Vec<&'a str>,
    entries: Vec<Entry>,
}

const GENCODE: [&str; 2] = ["-gencode", "--generate-code"];
const ARCH: [&str; 3] = ["-arch", "--gpu-architecture", "arch"];
const CODE: [&str; 3] = ["-code", "--gpu-code", "code"];

impl<'a> Parser<'a> {
    fn item(&mut self, word: &'a str) -> Result<()> {
        if let Some(inner) = self.value_of(word, &GENCODE)? {
            return match self.value_of(inner, &ARCH)? {
                Some(arch) if self.code_is_next() => self.arch_with_codes(arch),
                _ => Err(self
                    .refuse(inner, "is not a whole -gencode")
                    .help("write -gencode=arch=compute_80,code=sm_80")),
            };
        }
        match self.value_of(word, &ARCH)? {
            Some(arch) if self.code_is_next() => self.arch_with_codes(arch),
            Some(arch) => self.plain(arch),
            None if is_option(word, &CODE) => Err(self
                .refuse(word, "has no -arch before it")
                .help("write -arch=compute_80 -code=sm_80")),
            None => self.plain(word),
        }
    }

    /// The value of `word` if it is one of these options: after `=`, or the next word.
    fn value_of(&mut self, word: &'a str, names: &[&str]) -> Result<Option<&'a str>> {
        if !is_option(word, names) {
            return Ok(None);
        }
        let attached = word.split_once('=').map(|(_, value)| value);
        let value = attached.filter(|value| !value.is_empty());
        match value.or_else(|| self.words.pop()) {
            Some(value) => Ok(Some(value)),
            None => Err(self.refuse(word, "has no value")),
        }
    }

    fn code_is_next(&self) -> bool {
        self.words.last().is_some_and(|word| is_option(word, &CODE))
    }

    fn arch_with_codes(&mut self, typed_virtual: &str) -> Result<()> {
        let Some(from) = prefixed(typed_virtual, "compute") else {
            return Err(self
                .refuse(typed_virtual, "is not a virtual architecture")
                .help("with a code, the arch is written compute_NN"));
        };
        while self.code_is_next() {
            let option = self.words.pop().unwrap_or_default();
            let first = self.value_of(option, &CODE)?.unwrap_or_default();
            self.code(typed_virtual, from, first)?;
            let is_code =
                |word: &&str| prefixed(word, "sm").or(prefixed(word, "compute")).is_some();
            while let Some(word) = self.words.last().copied().filter(is_code) {
                self.words.pop();
                self.code(typed_virtual, from, word)?;
            }
        }
        Ok(())
    }

    fn code(&mut self, typed_virtual: &str, from: Arch, word: &str) -> Result<()> {
        let (arch, want) = match (prefixed(word, "sm"), prefixed(word, "compute")) {
            (Some(real), _) if from.ptx_runs_on(real.number) => (real, Want::SassFrom(from)),
            (_, Some(ptx)) if ptx == from => (ptx, Want::Ptx),
            (None, None) => return Err(self.refuse(word, "is neither sm_NN nor compute_NN")),
            (Some(code), _) | (_, Some(code)) => {
                return Err(self
                    .refuse(word, &format!("cannot be made from {typed_virtual}"))
                    .note("a real architecture is at least its virtual one, and PTX is the same")
                    .help(format!("use arch=compute_{code}")));
            }
        };
        self.push(word, Which::One(arch), want);
        Ok(())
    }

    fn plain(&mut self, word: &str) -> Result<()> {
        let lower = word.to_ascii_lowercase();
        let suffixes = [("-real", Want::Real), ("-virtual", Want::Virtual), ("+ptx", Want::Both)];
        let (name, mut want) = suffixes
            .iter()
            .find_map(|(suffix, want)| Some((lower.strip_suffix(suffix)?, *want)))
            .unwrap_or((&lower, Want::Bare));
        let family = FAMILIES.iter().find(|(family, _)| *family == name);
        let which = match (name, family, prefixed(name, "compute")) {
            ("native", ..) => Which::Native,
            ("all", ..) => Which::All,
            ("all-major", ..) => Which::AllMajor,
            (_, Some((_, members)), _) => Which::Family(members),
            (_, _, Some(arch)) if want == Want::Bare => {
                want = Want::Ptx;
                Which::One(arch)
            }
            _ => Which::One(self.number(word, name)?),
        };
        self.push(word, which, want);
        Ok(())
    }

    fn number(&self, word: &str, name: &str) -> Result<Arch> {
        let refuse = || self.refuse(word, "is not an architecture");
        match prefixed(name, "sm").or_else(|| Arch::parse(name)) {
            Some(arch) if arch.number >= 10 => Ok(arch),
            Some(arch) => {
                let next = self.words.last().filter(|next| next.len() == 1);
                let (major, minor) = (arch.number, next.unwrap_or(&"0"));
                Err(refuse().help(format!("write {major}.{minor} or {major}{minor}")))
            }
            None => Err(refuse()
                .note("an entry is a compute capability (86, 8.6, sm_86, compute_86, 90a), a family (Ampere), native, all or all-major")
                .help("`nvidia-smi --query-gpu=compute_cap --format=csv` tells that of a GPU")),
        }
    }

    fn push(&mut self, typed: &str, which: Which, want: Want) {
        let typed = typed.to_owned();
        self.entries.push(Entry { typed, which, want });
    }

    fn refuse(&self, word: &str, reason: &str) -> Error {
        error(format!("{} has \"{word}\", which {reason}", self.origin))
    }
}

fn is_option(word: &str, names: &[&str]) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// Reads `sm_86` or `sm86`.
fn prefixed(word: &str, prefix: &str) -> Option<Arch> {
    let lower = word.to_ascii_lowercase();
    let rest = lower.strip_prefix(prefix)?;
    Arch::parse(rest.strip_prefix('_').unwrap_or(rest))
}
