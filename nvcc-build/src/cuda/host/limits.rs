//! The newest host compilers that a toolkit accepts, as its own `crt/host_config.h` states them.

use super::{Family, Host, error};
use crate::base::Result;
use crate::base::collections::Gather;
use crate::cuda::Toolkit;

/// Major versions. `None` is no known limit.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Limits {
    pub(super) gcc: Option<u32>,
    pub(super) clang: Option<u32>,
}

impl Limits {
    pub(super) fn of(toolkit: &Toolkit) -> Self {
        let mut headers = toolkit.include_dirs().iter().map(|dir| dir.join("crt/host_config.h"));
        let text = headers.find_map(|header| std::fs::read_to_string(header).ok());
        Self::parse(&text.unwrap_or_default())
    }

    fn parse(header: &str) -> Self {
        let number_after = |words: &str| -> Option<u32> {
            let rest = header.split_once(words)?.1;
            rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
        };
        Self {
            gcc: number_after("#if __GNUC__ > "),
            clang: number_after("(__clang_major__ >= ").and_then(|refused| refused.checked_sub(1)),
        }
    }

    pub(super) fn check(&self, host: Host, toolkit: &Toolkit) -> Result<Host> {
        let newest = match host.family {
            Family::Gcc => self.gcc,
            Family::Clang => self.clang,
            Family::Msvc => return only_cl(host),
        };
        if host.version.zip(newest).is_none_or(|(version, newest)| version.major() <= newest) {
            return Ok(host);
        }
        let limits = [("gcc", self.gcc), ("clang", self.clang)].into_iter();
        let accepted =
            limits.filter_map(|(name, newest)| Some(format!("{name} up to {}", newest?)));
        let gcc = self.gcc.map_or("an older g++".into(), |newest| format!("g++-{newest}"));
        Err(error(format!("CUDA {} does not accept {}", toolkit.version().release(), host.name()))
            .note(format!("compiler: {} ({})", host.path.display(), host.origin))
            .note(format!("toolkit: {}", toolkit.supported.whereabouts))
            .note(format!("it accepts: {}", accepted.into_vec().join(", ")))
            .help(format!("install {gcc} and name it with NVCC_CCBIN, or use a newer toolkit")))
    }
}

/// nvcc runs a program of that name, whichever it is given. It judges the version itself.
fn only_cl(host: Host) -> Result<Host> {
    if host.path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("cl")) {
        return Ok(host);
    }
    Err(error("on Windows, nvcc works with no host compiler but cl.exe".to_owned())
        .note(format!("compiler: {} ({})", host.path.display(), host.origin))
        .help("install Visual Studio's C++ build tools, or name their cl.exe with NVCC_CCBIN"))
}
