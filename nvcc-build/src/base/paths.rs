//! The folders of a build, and how paths are spelled so that results can be shared between them.

use crate::base::collections::PushAll;
use crate::base::places::Places;
use crate::base::text::{is_plain_path, no_line_break};
use crate::base::{Digest, Error, Result, fs};
use std::path::{Component, Path, PathBuf, is_separator};

#[derive(Clone, Debug)]
pub(crate) struct Paths {
    /// The working folder of the script and of each compiler: the package's root.
    pub(crate) root: PathBuf,
    /// Cargo's name for it, which may lead through a symlink.
    pub(crate) manifest_dir: Option<PathBuf>,
    pub(crate) out_dir: PathBuf,
    /// Whether that lies in cargo's own output folder, where the user keeps no files.
    pub(super) is_cargos: bool,
    /// That and cargo's own output folder, under each of their names: what the script may write.
    written: Vec<PathBuf>,
    /// All of one library's files but those that the user names.
    pub(crate) work: PathBuf,
    /// Temporary files, under a path that means nothing to a shell.
    pub(crate) scratch: PathBuf,
    pub(crate) places: Places,
}

impl Paths {
    pub(crate) fn new(
        out_dir: &Path,
        cargo_out_dir: Option<PathBuf>,
        manifest_dir: Option<PathBuf>,
        name: &str,
    ) -> Result<Self> {
        let root = std::env::current_dir();
        let root = root.map_err(|cause| Error::io("find", "the working folder".as_ref(), cause))?;
        let out_dir: PathBuf = root.join(out_dir).components().collect();
        no_line_break("the output folder", fs::utf8(&out_dir)?)?;
        let work = out_dir.join("nvcc-build").join(name);
        let is_cargos = cargo_out_dir.as_ref().is_some_and(|cargos| {
            out_dir.starts_with(root.join(cargos)) && !out_dir.iter().any(|name| name == "..")
        });
        create_work_folder(&work, is_cargos)?;

        let mut written = vec![out_dir.clone()];
        written.push_all(cargo_out_dir.map(|folder| root.join(folder)));
        written.push_all(written.clone().iter().filter_map(|folder| fs::real_path(folder).ok()));

        // The name is fixed, so the next build removes what a killed one left.
        let unique = format!("nvcc-build-{}", &Digest::of(fs::utf8(&work)?).to_string()[..16]);
        let places = [work.join("tmp"), std::env::temp_dir().join(&unique)];
        let is_plain = |place: &PathBuf| place.to_str().is_some_and(is_plain_path);
        let scratch = places.into_iter().find(is_plain);
        Ok(Self {
            manifest_dir: manifest_dir
                .filter(|dir| fs::real_path(dir).is_ok_and(|real| real == root)),
            scratch: scratch.unwrap_or_else(|| Path::new("/tmp").join(unique)),
            places: Places::new(fs::utf8(&out_dir)?),
            written,
            is_cargos,
            root,
            out_dir,
            work,
        })
    }

    /// For a command of another build tool, which runs in `root`. Its paths reach the compiler as
    /// they are, so only our temporary files count as generated and have a mark.
    #[cfg(any(feature = "cli", feature = "cmake"))]
    pub(crate) fn for_command_in(&self, root: &Path) -> Result<Self> {
        Ok(Self {
            root: root.to_owned(),
            manifest_dir: None,
            out_dir: self.scratch.clone(),
            places: Places::new(fs::utf8(&self.scratch)?),
            ..self.clone()
        })
    }

    /// The path as a compiler is given it: relative wherever it is in the package, so that
    /// `__FILE__` and the cache key are the same in every checkout.
    pub(crate) fn spell(&self, path: &Path) -> Result<String> {
        let absolute = self.root.join(path);
        let below_manifest = || absolute.strip_prefix(self.manifest_dir.as_ref()?).ok();
        let relative = absolute.strip_prefix(&self.root).ok().or_else(below_manifest);
        let path = relative.filter(|_| !self.is_generated(&absolute)).unwrap_or(&absolute);
        let path: PathBuf = path.strip_prefix(".").unwrap_or(path).components().collect();
        let text = fs::utf8(&path)?;
        no_line_break("the path", text)?;
        Ok(match text.chars().next() {
            None => ".".to_owned(),
            // It would be read as an option, a response file or gcc's sysroot.
            Some('-' | '@' | '=') => format!("./{text}"),
            Some(_) => text.to_owned(),
        })
    }

    pub(crate) fn spell_all(&self, paths: &[PathBuf]) -> Result<Vec<String>> {
        let mut spelled = Vec::new();
        for path in paths {
            spelled.push(self.spell(path)?);
        }
        Ok(spelled)
    }

    pub(crate) fn is_generated(&self, absolute: &Path) -> bool {
        absolute.starts_with(&self.out_dir) && !self.root.starts_with(&self.out_dir)
    }

    /// The error for a file or a folder that the user named.
    pub(crate) fn missing(&self, what: &str, path: &Path) -> Error {
        Error::invalid(format!("{what} {} does not exist", path.display()))
            .help(format!("check the path; a relative one starts at {}", self.root.display()))
    }

    /// A spelled path as it is stored: the same for each profile and on each machine.
    pub(crate) fn portable(&self, path: &str) -> String {
        self.places.portable(path)
    }

    /// Where a portable path is in this build.
    pub(crate) fn locate(&self, portable: &str) -> PathBuf {
        self.places.locate(portable).unwrap_or_else(|| self.root.join(portable))
    }

    /// The file itself, unless the build wrote it. A symlink that the build made may lead outside.
    pub(crate) fn outside_the_build(&self, file: &Path) -> Option<PathBuf> {
        let is_ours = |file: &Path| self.is_written(file);
        if is_ours(file) {
            return fs::real_path(file).ok().filter(|real| !is_ours(real));
        }
        Some(file.to_owned())
    }

    /// Whether the path lies where the script writes.
    pub(crate) fn is_written(&self, path: &Path) -> bool {
        let is_in = |folder: &PathBuf| path.starts_with(folder) && !self.root.starts_with(folder);
        self.written.iter().any(is_in) || path.starts_with(&self.work)
    }

    /// Whether cargo can watch this folder. One that holds the output would never be fresh, and with
    /// the package's root every edit of Rust code would run the script.
    pub(crate) fn can_watch(&self, folder: &Path) -> bool {
        let folder = fs::real_path(folder).unwrap_or(folder.to_owned());
        !self.holds_the_output(&folder)
            && !self.root.starts_with(&folder)
            && !self.is_written(&folder)
    }

    /// Whether the folder changes with every build.
    pub(crate) fn holds_the_output(&self, folder: &Path) -> bool {
        fs::real_path(folder).is_ok_and(|real| self.written.iter().any(|it| it.starts_with(&real)))
    }
}

/// Makes the folder in which a build removes and replaces whatever it likes.
fn create_work_folder(work: &Path, is_cargos: bool) -> Result<()> {
    const MARK: &str = ".made-by-nvcc-build";
    let children = fs::children(work);
    // A report shows that a build has worked there, too.
    let is_sign = |child: &PathBuf| [MARK, "report.json"].contains(&fs::file_name(child));
    if !is_cargos && !children.is_empty() && !children.iter().any(is_sign) {
        let message = format!("{} holds files that nvcc-build did not write", work.display());
        return Err(Error::invalid(message)
            .note("the build keeps its intermediate files there")
            .help("move or delete that folder, or choose another name or another `out_dir(..)`"));
    }
    fs::create_dir(work)?;
    fs::write(&work.join(MARK), "")
}

/// Whether a path leads to something below the folder where it starts, and never above that on the way.
pub(crate) fn stays_below(relative: &Path) -> bool {
    let step = |depth: usize, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    relative.components().try_fold(0, step).is_some()
}

/// A compiler tells where it found a header but not how it was named, so any of these may be the name.
pub(crate) fn tails(path: &str) -> impl Iterator<Item = &str> {
    let tails = std::iter::successors(Some(path), |tail| Some(tail.split_once(is_separator)?.1));
    tails.filter(|tail| !Path::new(tail).has_root())
}
