//! The folders of a build, and how paths are spelled so that results can be shared between them.

use crate::base::digest::Digest;
use crate::base::env::Env;
use crate::base::error::{Error, Result};
use crate::base::fs;
use crate::base::text::{is_plain_path, no_line_break};
use std::path::{Path, PathBuf};

/// Stands for the output folder in what is stored. A source's path cannot hold a `$`.
pub(crate) const OUT_DIR_MARK: &str = "$OUT_DIR";

#[derive(Clone, Debug)]
pub(crate) struct Paths {
    /// The working folder of the script and of each compiler: the package's root.
    pub(crate) root: PathBuf,
    /// Cargo's name for it, which may lead through a symlink.
    pub(crate) manifest_dir: Option<PathBuf>,
    pub(crate) out_dir: PathBuf,
    /// All of one library's files but those that the user names.
    pub(crate) work: PathBuf,
    /// Temporary files, under a path that means nothing to a shell.
    pub(crate) scratch: PathBuf,
}

impl Paths {
    pub(crate) fn new(env: &Env, out_dir: Option<&Path>, name: &str) -> Result<Self> {
        let root = std::env::current_dir();
        let root = root.map_err(|cause| Error::io("find", "the working folder".as_ref(), cause))?;
        let from_cargo = env.peek("OUT_DIR").map(PathBuf::from);
        let out_dir = out_dir.map(Path::to_owned).or(from_cargo).ok_or_else(|| {
            Error::invalid("there is no output folder: OUT_DIR is not set")
                .help("outside a build script, call `out_dir(..)`")
        })?;
        let out_dir: PathBuf = root.join(out_dir).components().collect();
        no_line_break("the output folder", fs::utf8(&out_dir)?)?;
        let work = out_dir.join("nvcc-build").join(name);
        fs::create_dir(&work)?;

        // The name is fixed, so the next build removes what a killed one left.
        let unique = format!("nvcc-build-{}", &Digest::of(fs::utf8(&work)?).to_string()[..16]);
        let places = [work.join("tmp"), std::env::temp_dir().join(&unique)];
        let is_plain = |place: &PathBuf| place.to_str().is_some_and(is_plain_path);
        let scratch = places.into_iter().find(is_plain);
        let manifest_dir = env.peek("CARGO_MANIFEST_DIR").map(PathBuf::from);
        Ok(Self {
            manifest_dir: manifest_dir
                .filter(|dir| fs::real_path(dir).is_ok_and(|real| real == root)),
            scratch: scratch.unwrap_or_else(|| Path::new("/tmp").join(unique)),
            root,
            out_dir,
            work,
        })
    }

    /// The path as a compiler is given it: relative wherever it is in the package, so that
    /// `__FILE__` and the cache key are the same in every checkout.
    pub(crate) fn spell(&self, path: &Path) -> Result<String> {
        let absolute = self.root.join(path);
        let roots = std::iter::once(&self.root).chain(&self.manifest_dir);
        let relative = roots.filter_map(|root| absolute.strip_prefix(root).ok()).next();
        let path = relative.filter(|_| !self.is_generated(&absolute)).unwrap_or(&absolute);
        let parts = path.components().filter(|part| *part != std::path::Component::CurDir);
        let path: PathBuf = parts.collect();
        let text = fs::utf8(&path)?;
        no_line_break("the path", text)?;
        Ok(match text.chars().next() {
            None => ".".to_owned(),
            // It would be read as an option, a response file or gcc's sysroot.
            Some('-' | '@' | '=') => format!("./{text}"),
            Some(_) => text.to_owned(),
        })
    }

    pub(crate) fn is_generated(&self, absolute: &Path) -> bool {
        absolute.starts_with(&self.out_dir) && !self.root.starts_with(&self.out_dir)
    }

    /// The error for a file or a folder that the user named.
    pub(crate) fn missing(&self, what: &str, path: &Path) -> Error {
        Error::invalid(format!("{what} {} does not exist", path.display()))
            .help(format!("check the path; a relative one starts at {}", self.root.display()))
    }

    /// A spelled path as it is stored: the same for each profile.
    pub(crate) fn portable(&self, path: &str) -> String {
        let rest = self.out_dir.to_str().and_then(|out_dir| path.strip_prefix(out_dir));
        match rest {
            Some(rest) if rest.is_empty() || rest.starts_with(std::path::is_separator) => {
                format!("{OUT_DIR_MARK}{rest}")
            }
            _ => path.to_owned(),
        }
    }

    /// Where a portable path is in this build.
    pub(crate) fn locate(&self, portable: &str) -> PathBuf {
        match portable.strip_prefix(OUT_DIR_MARK) {
            Some(rest) => self.out_dir.join(rest.trim_start_matches(std::path::is_separator)),
            None => self.root.join(portable),
        }
    }

    /// Whether cargo can watch this folder. One that holds the output would never be fresh.
    pub(crate) fn can_watch(&self, folder: &Path) -> bool {
        let real = |path: &Path| fs::real_path(path).unwrap_or_else(|_| path.to_owned());
        let (folder, out_dir) = (real(folder), real(&self.out_dir));
        !(out_dir.starts_with(&folder)
            || folder.starts_with(&out_dir)
            || self.root.starts_with(&folder))
    }
}
