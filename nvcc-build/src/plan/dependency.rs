//! Trees of third-party sources, each pinned to a commit or to the hash of a wheel: what a script
//! may declare, and where such a tree lies.

use crate::base::collections::Mapped;
use crate::base::text::no_line_break;
use crate::base::{Cargo, Error, Result, home};
use std::path::{Component, PathBuf};

pub(crate) const AREA: &str = "dependencies";
const LONGEST_NAME: usize = 64;

/// The releases of CUTLASS, and the SHA-256 of NVIDIA's wheel `nvidia-cutlass` for each.
pub(crate) const CUTLASS: [(&str, &str); 3] = [
    ("4.2.0", "f9599ada45c7bcb6bf53f7d3f0a7d154183e53451c01bfa59eecd37dd4a693f6"),
    ("3.8.0", "013147221a63500205da233ae02e6262463917f3fe39cb09efbca37bfd1c39f9"),
    ("3.5.1", "cb90ec9fec86504c1602175fa8a96756e9502884b6aac62a03f814e6b1bb35f1"),
];

/// A pinned tree of third-party headers. It is downloaded once, and shared by all crates.
///
/// Declaring one is consent to download it. `NVCC_BUILD_DEP_<NAME>` names a local copy to use
/// instead, as in `NVCC_BUILD_DEP_CUTLASS=~/cutlass`.
///
/// ```no_run
/// use nvcc_build::{Build, Dependency};
///
/// let commit = "0123456789abcdef0123456789abcdef01234567";
/// Build::new()
///     .source_dir("kernels")
///     .dependency(&Dependency::cutlass("4.2.0"))
///     .dependency(Dependency::git("tiles", "https://example.com/tiles", commit).include("include"))
///     .compile("kernels");
/// ```
#[derive(Clone, Debug)]
pub struct Dependency {
    pub(crate) name: String,
    pub(crate) upstream: Upstream,
    /// Relative to the tree's root. With none, the root itself is searched.
    pub(crate) includes: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub(crate) enum Upstream {
    Git { url: String, commit: String },
    Cutlass { version: String },
}

/// Where a dependency's files are, or will be.
pub(crate) struct Tree {
    pub(crate) root: PathBuf,
    pub(crate) includes: Vec<PathBuf>,
    pub(crate) is_local_copy: bool,
}

impl Dependency {
    /// Refuses what is wrong with these on every machine.
    pub(crate) fn check_all(all: &[Self]) -> Result<()> {
        for (index, dependency) in all.iter().enumerate() {
            dependency.check()?;
            let (variable, version) = (dependency.variable(), dependency.version()?);
            for earlier in all[..index].iter().filter(|it| it.variable() == variable) {
                let (name, other) = (&dependency.name, earlier.version()?);
                if other != version {
                    let message =
                        format!("the dependency {name} is pinned to both {other} and {version}");
                    return Err(Error::invalid(message).help("remove one, or give it another name"));
                }
            }
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let name = &self.name;
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphanumeric());
        if !starts_well || !name.chars().all(is_allowed) || name.len() > LONGEST_NAME {
            return Err(Error::invalid(format!("{name:?} cannot be the name of a dependency"))
                .note("the name becomes part of a folder's name and of a variable's")
                .help(format!("start with a letter or a digit, and use at most {LONGEST_NAME} of those, `-`, `_` and `.`")));
        }
        if let Upstream::Git { url, .. } = &self.upstream {
            no_line_break("the URL", url)?;
            if url.is_empty() || url.starts_with('-') {
                return Err(Error::invalid(format!(
                    "the dependency {name} has {url:?} for its URL"
                ))
                .help(
                    "write what `git clone` takes, and `./` before a path that starts with `-`",
                ));
            }
        }
        let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if let Some(folder) = self.includes.iter().find(|it| !it.components().all(is_inside)) {
            let message =
                format!("the folder {} is not inside the dependency {name}", folder.display());
            return Err(Error::invalid(message).help("write it from the tree's root, with no `..`"));
        }
        Ok(())
    }

    /// The commit or the release, in its one spelling.
    pub(crate) fn version(&self) -> Result<String> {
        match &self.upstream {
            Upstream::Cutlass { version } => Ok(cutlass_release(version)?.0.to_owned()),
            Upstream::Git { commit, .. } => {
                if is_commit(commit) {
                    return Ok(commit.to_ascii_lowercase());
                }
                let name = &self.name;
                Err(Error::invalid(format!("the dependency {name} is pinned to {commit:?}, which is not a whole commit hash"))
                    .note("a branch or a tag can move, and a short hash can come to mean another commit")
                    .help("give all 40 digits; `git ls-remote URL` lists them, a tag's in the line that ends in `^{}`"))
            }
        }
    }

    pub(crate) fn variable(&self) -> String {
        format!("NVCC_BUILD_DEP_{}", self.name.to_ascii_uppercase().replace(['-', '.'], "_"))
    }

    /// Downloads nothing.
    pub(crate) fn locate_all(cargo: &Cargo, all: &[Self]) -> Result<Vec<Tree>> {
        let mut trees = Vec::new();
        for dependency in all {
            trees.extend(dependency.locate(cargo)?);
        }
        Ok(trees)
    }

    /// `None` if there is neither a local copy nor a home folder.
    pub(crate) fn locate(&self, cargo: &Cargo) -> Result<Option<Tree>> {
        let local = cargo.path(&self.variable())?;
        let root = match &local {
            Some(folder) => std::path::absolute(folder).ok(),
            None => {
                let name = format!("{}-{}", self.name, self.version()?);
                home::find(cargo)?.map(|home| home.join(AREA).join(name))
            }
        };
        let Some(root) = root else {
            return Ok(None);
        };
        let mut includes = self.includes.mapped(|folder| root.join(folder).components().collect());
        if includes.is_empty() {
            includes.push(root.clone());
        }
        if local.is_none() {
            cargo.watch_as_one(&root);
        }
        Ok(Some(Tree { root, includes, is_local_copy: local.is_some() }))
    }
}

pub(crate) fn is_commit(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Takes `4.2.0`, `4.2`, the tag `v4.2.0` or the wheel's `4.2.0.0`.
pub(crate) fn cutlass_release(wanted: &str) -> Result<(&'static str, &'static str)> {
    let numbers = format!("{}.", wanted.trim_start_matches(['v', 'V']));
    let is_it = |(version, _): &(&str, &str)| format!("{version}.0.").starts_with(&numbers);
    // A bare `4` would change its meaning with each release that is added.
    let found = CUTLASS.into_iter().find(is_it).filter(|_| wanted.contains('.'));
    found.ok_or_else(|| {
        Error::invalid(format!("CUTLASS {wanted:?} is not among the pinned releases"))
            .help(format!("use one of {}", CUTLASS.mapped(|(version, _)| *version).join(" ")))
            .help("or pin any commit: `Dependency::git(\"cutlass\", \"https://github.com/NVIDIA/cutlass\", COMMIT).include(\"include\")`")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_release_means_it() {
        for wanted in ["4.2", "4.2.0", "v4.2.0", "4.2.0.0"] {
            assert_eq!(cutlass_release(wanted).unwrap().0, "4.2.0");
        }
        for wanted in ["", "4", "4.", "4.2.1", "3.5.0", "main"] {
            assert!(cutlass_release(wanted).is_err(), "{wanted}");
        }
    }
}
