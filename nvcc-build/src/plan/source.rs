//! A file to compile.

use super::Variant;
use std::path::Path;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Language {
    #[default]
    Cuda,
    C,
    Cpp,
}

impl Language {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let ending = path.extension()?.to_str()?;
        match &*ending.to_ascii_lowercase() {
            "cu" => Some(Self::Cuda),
            // `.C` is C++ to gcc, and C to cl.
            "c" if ending == "c" => Some(Self::C),
            "cpp" | "cc" | "cxx" | "c++" => Some(Self::Cpp),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Source {
    /// As `Paths::spell` gives it.
    pub(crate) path: String,
    pub(crate) language: Language,
    /// An index into `Settings::groups`.
    pub(crate) group: Option<usize>,
    pub(crate) variant: Variant,
}
