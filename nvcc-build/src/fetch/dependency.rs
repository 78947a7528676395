//! Downloads the tree of a dependency, and tells such a tree from a folder of the user's.

use super::download::{Download, Starter, touch};
use crate::base::{Cargo, Error, Result, fs};
use crate::plan::dependency::{AREA, CUTLASS, Dependency, Upstream, cutlass_release, is_commit};
use std::path::{Path, PathBuf};

const TEXT_OF_A_MARK: &str = "used";
/// This folder of the wheel is laid out as CUTLASS's repository is.
const CUTLASS_IN_ITS_WHEEL: &str = "cutlass_library/source";

impl Dependency {
    /// Makes sure that the tree and its include folders are there.
    pub(crate) fn provide(&self, cargo: &Cargo) -> Result<()> {
        let (name, variable) = (&self.name, self.variable());
        let download = Download {
            cargo,
            starter: Starter::Build,
            area: AREA,
            what: format!("the dependency {name} ({})", self.version()?),
            instead: format!("set {variable} to a folder that holds a copy of it"),
        };
        let Some(tree) = self.locate(cargo)? else {
            return download.home().map(drop);
        };
        if !tree.is_local_copy {
            self.fetch(&download, &tree.root)?;
        }
        let Some(absent) = tree.includes.iter().find(|folder| !folder.is_dir()) else {
            return Ok(());
        };
        let error =
            Error::invalid(format!("the dependency {name} has no folder {}", absent.display()));
        if tree.is_local_copy {
            return Err(error
                .note(format!("{variable} names {} as a local copy", tree.root.display()))
                .help("point it at the root of the tree, or unset it to use the pinned one"));
        }
        Err(error.help(
            "check `include(..)`; a submodule is not fetched, and needs a `Dependency` of its own",
        ))
    }

    fn fetch(&self, download: &Download, root: &Path) -> Result<()> {
        let mark = mark(root);
        let fill = |side: &Path| {
            if mark.exists() && !is_mark(&mark) {
                let reason = format!("{} is not a file of nvcc-build's", mark.display());
                return Err(download.failure(&reason, "move it away"));
            }
            let tree = match &self.upstream {
                Upstream::Git { url, .. } => download.checkout(url, &self.version()?, side)?,
                Upstream::Cutlass { version } => {
                    let (version, hash) = cutlass_release(version)?;
                    let requirement = format!("nvidia-cutlass=={version} --hash=sha256:{hash}\n");
                    download.wheels(&requirement, None, side)?.join(CUTLASS_IN_ITS_WHEEL)
                }
            };
            fs::write(&mark, TEXT_OF_A_MARK)?;
            Ok(tree)
        };
        download.install(root, &|| was_fetched(root), &fill)?;
        touch(&mark);
        Ok(())
    }
}

/// The file beside a fetched tree. Its mtime tells when a build last asked for the tree.
pub(super) fn mark(tree: &Path) -> PathBuf {
    let mut path = tree.as_os_str().to_owned();
    path.push(".used");
    path.into()
}

/// It is empty for a moment while another build writes it.
fn is_mark(path: &Path) -> bool {
    std::fs::read_to_string(path).is_ok_and(|text| TEXT_OF_A_MARK.starts_with(&text))
}

/// The proof is a name that ends in a pinned version, and the mark. An earlier release marked
/// whatever had such a name, the user's own checkout too, but a fetched tree has no `.git`.
pub(super) fn was_fetched(tree: &Path) -> bool {
    let (name, version) = fs::file_name(tree).rsplit_once('-').unwrap_or_default();
    let is_cutlass = name == "cutlass" && CUTLASS.iter().any(|(known, _)| *known == version);
    let is_marked = (is_cutlass || is_commit(version)) && is_mark(&mark(tree));
    is_marked && tree.is_dir() && !tree.join(".git").exists()
}
