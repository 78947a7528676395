//! The platform that the code is built for.

use crate::base::collections::Mapped;
use crate::base::text::split_words;
use crate::base::{Cargo, Error, ErrorKind, Result};
use crate::cuda::{Dialect, dialect};
use std::path::Path;

#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) triple: String,
    /// The triple of the machine that builds.
    pub(crate) host: String,
}

impl Target {
    pub(crate) fn new(cargo: &Cargo, target: Option<&str>, host: Option<&str>) -> Self {
        let choose = |set: Option<&str>, name| set.map(str::to_owned).or(cargo.setting(name));
        let host = choose(host, "HOST").unwrap_or_else(own_triple);
        Self { triple: choose(target, "TARGET").unwrap_or_else(|| host.clone()), host }
    }

    pub(crate) fn check_has_cuda(&self) -> Result<()> {
        let linux = self.triple.contains("-linux-gnu")
            && ["x86_64", "aarch64", "powerpc64le"].contains(&self.cpu());
        if linux || self.is_msvc() && ["x86_64", "aarch64"].contains(&self.cpu()) {
            return Ok(());
        }
        let message = format!(
            "CUDA does not exist for {}: it needs 64-bit Linux with glibc, or Windows with MSVC",
            self.triple
        );
        Err(Error::new(ErrorKind::UnsupportedTarget, message)
            .help("set NVCC_BUILD_SKIP=1 to compile no CUDA, for docs, clippy and editors")
            .help("or call `optional(true)` in the build script, which builds such a target without CUDA"))
    }

    pub(crate) fn cpu(&self) -> &str {
        self.triple.split('-').next().unwrap_or_default()
    }

    pub(crate) fn is_msvc(&self) -> bool {
        self.triple.ends_with("-msvc")
    }

    pub(crate) fn dialect(&self) -> &'static Dialect {
        if self.is_msvc() { &dialect::MSVC } else { &dialect::GNU }
    }

    pub(crate) fn is_cross(&self) -> bool {
        self.host.split('-').next() != Some(self.cpu())
    }

    /// Debian's name for the folder of this target's libraries.
    pub(crate) fn multiarch(&self) -> String {
        format!("{}-linux-gnu", self.cpu())
    }

    pub(crate) fn words_of(&self, cargo: &Cargo, name: &str) -> Result<Vec<String>> {
        Ok(self.variable(cargo, name)?.map_or(Vec::new(), |(_, value)| split_words(&value)))
    }

    /// The arguments in `CC`, and then `CFLAGS`.
    pub(crate) fn c_flags(&self, cargo: &Cargo) -> Result<Vec<String>> {
        Ok([self.tool(cargo, "CC")?.1, self.words_of(cargo, "CFLAGS")?].concat())
    }

    /// A compiler's variable, as its program and its arguments. A launcher before them, as in
    /// `ccache g++ -DX`, is neither.
    pub(crate) fn tool(&self, cargo: &Cargo, name: &str) -> Result<(String, Vec<String>)> {
        let value = self.variable(cargo, name)?.map_or(String::new(), |(_, value)| value);
        if Path::new(value.trim()).is_file() {
            return Ok((value.trim().to_owned(), Vec::new()));
        }
        let mut words = split_words(&value);
        let is_option =
            |word: &String| word.starts_with(['-', '@']) || self.is_msvc() && word.starts_with('/');
        let start = (1..words.len()).find(|&at| is_option(&words[at])).unwrap_or(words.len());
        let args = words.split_off(start);
        Ok((words.pop().unwrap_or_default(), args))
    }

    /// The first of `NAME`'s forms that is set, and its value.
    pub(crate) fn variable(&self, cargo: &Cargo, name: &str) -> Result<Option<(String, String)>> {
        let names = self.forms_of(name);
        let found = cargo.first_of(&names.mapped(String::as_str))?;
        Ok(found.map(|(name, value)| (name.to_owned(), value)))
    }

    /// `NAME` in each form that `cc` reads, the most specific first.
    pub(crate) fn forms_of(&self, name: &str) -> [String; 4] {
        let kind = if self.triple == self.host { "HOST" } else { "TARGET" };
        [
            format!("{name}_{}", self.triple),
            format!("{name}_{}", self.triple.replace(['-', '.'], "_")),
            format!("{kind}_{name}"),
            name.to_owned(),
        ]
    }
}

fn own_triple() -> String {
    let system = match std::env::consts::OS {
        "linux" => "unknown-linux-gnu",
        "windows" => "pc-windows-msvc",
        "macos" => "apple-darwin",
        other => other,
    };
    format!("{}-{system}", std::env::consts::ARCH)
}
