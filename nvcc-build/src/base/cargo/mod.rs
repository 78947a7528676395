//! The conversation with cargo: variables in, directives out.
//!
//! Reading a variable or a file through `Cargo` is what has cargo watch it.

mod directives;
mod typed_paths;
mod variables;
mod watch;

pub(crate) use typed_paths::starts_with_home;
pub(crate) use variables::{fold_case, parse_switch};

use crate::base::collections::{SortedMap, SortedSet};
use crate::base::{Error, Guarded, Paths, Result};
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

#[derive(Default)]
pub(crate) struct Cargo {
    variables: SortedMap<String, OsString>,
    /// The folders of the build, once they are known. What lies in its output is not watched.
    paths: OnceLock<Paths>,
    told: Guarded<Told>,
}

/// What `print` will tell cargo.
#[derive(Default)]
struct Told {
    variables: SortedSet<String>,
    files: SortedSet<PathBuf>,
    /// Folders that are watched as one, so that nothing in them is named by itself.
    whole: SortedSet<PathBuf>,
    /// Folders of which only the list of entries is watched, each spelled so that cargo does that.
    listed: SortedSet<PathBuf>,
    /// Paths that do not exist, and would matter if they did.
    awaited: SortedSet<PathBuf>,
    /// The paths that have been searched for symlinks.
    followed: HashSet<PathBuf>,
    lines: Vec<(&'static str, String)>,
    warnings: Vec<String>,
}

impl Cargo {
    #[expect(clippy::disallowed_methods, reason = "this is the one reader")]
    pub(crate) fn of_process() -> Self {
        let pairs = std::env::vars_os();
        Self::from_pairs(pairs.filter_map(|(name, value)| Some((name.into_string().ok()?, value))))
    }

    pub(crate) fn from_pairs(
        pairs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<OsString>)>,
    ) -> Self {
        let pairs = pairs.into_iter().map(|(name, value)| (fold_case(name.as_ref()), value.into()));
        let mut cargo = Self { variables: pairs.collect(), ..Self::default() };
        cargo.clean_paths();
        cargo
    }

    pub(crate) fn with_variables(mut self, variables: &SortedMap<String, String>) -> Self {
        if !variables.is_empty() {
            let pairs = variables.iter().map(|(name, value)| (fold_case(name), value.into()));
            self.variables.extend(pairs);
            self.clean_paths();
        }
        self
    }

    /// The folders for building the library `name`. `out_dir` replaces cargo's own.
    pub(crate) fn paths(&self, out_dir: Option<&Path>, name: &str) -> Result<Paths> {
        let folder = |variable| self.peek(variable).map(PathBuf::from);
        let out_dir = out_dir.map(Path::to_owned).or(folder("OUT_DIR")).ok_or_else(|| {
            Error::invalid("there is no output folder: OUT_DIR is not set")
                .help("outside a build script, call `out_dir(..)`")
        })?;
        let paths = Paths::new(&out_dir, folder("OUT_DIR"), folder("CARGO_MANIFEST_DIR"), name)?;
        Ok(self.paths.get_or_init(|| paths).clone())
    }
}
