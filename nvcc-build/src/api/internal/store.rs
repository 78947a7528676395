//! The cache and all that was fetched, as a whole.

use crate::base::home::is_tagged;
use crate::base::{Cargo, Error, Result, Version, fs, home};
use crate::cuda::download::Area;
use crate::cuda::toolkit::fetch::Pin;
use crate::cuda::toolkit::{fetch, wheels};
use crate::cuda::{Toolkit, dependency};
use crate::engine::cache;
use crate::engine::cache::Cache;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub struct Store {
    pub home: PathBuf,
    pub cap: u64,
    /// Whether builds use the cache.
    pub is_on: bool,
    /// `None` until a build has made it.
    cache: Option<Cache>,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub entries: usize,
    pub bytes: u64,
}

impl Store {
    pub fn open() -> Result<Self> {
        let cargo = Cargo::of_process();
        let home = home::find(&cargo)?.ok_or_else(|| {
            Error::invalid("there is no home folder to keep a cache in")
                .help("set NVCC_BUILD_CACHE_DIR")
        })?;
        let cap = cache::size_cap(&cargo)?;
        let exists = home.join(cache::FORMAT).is_dir();
        let cache = exists.then(|| Cache::open(&home, cap)).transpose().map_err(|cause| {
            Error::io("use the cache in", &home, cause)
                .help("point NVCC_BUILD_CACHE_DIR at a folder that only you can write")
        })?;
        Ok(Self { is_on: cargo.switch("NVCC_BUILD_CACHE")? != Some(false), home, cap, cache })
    }

    pub fn usage(&self) -> Usage {
        let entries = self.cache.as_ref().map(Cache::entries).unwrap_or_default();
        Usage { entries: entries.len(), bytes: entries.iter().map(|entry| entry.size).sum() }
    }

    /// Removes the entries used longest ago until `limit` bytes remain. Returns what remains.
    pub fn prune(&self, limit: u64) -> u64 {
        self.cache.as_ref().map_or(0, |cache| cache.prune(limit).1)
    }

    /// The folders of fetched toolkits, each named by its version.
    pub fn toolkits(&self) -> Vec<PathBuf> {
        let area = self.home.join(fetch::AREA);
        let is_ours = |folder: &PathBuf| {
            let name = fs::file_name(folder);
            Pin::find("", Some(name)).is_ok_and(|pin| pin.version == name)
        };
        fs::children(&area).into_iter().filter(|it| is_tagged(&area) && is_ours(it)).collect()
    }

    /// Waits for a download in progress. Each toolkit is whole or absent at every moment.
    /// The libraries that were added to toolkits go too.
    pub fn remove_toolkits(&self) -> Result<()> {
        let mut releases = fs::children(&self.home.join(wheels::AREA));
        releases.retain(|folder| Version::parse(fs::file_name(folder)).is_some());
        self.remove_from(wheels::AREA, &releases)?;
        self.remove_from(fetch::AREA, &self.toolkits())
    }

    /// The folders of the libraries that were added to toolkits.
    pub fn libraries(&self) -> Vec<PathBuf> {
        let area = self.home.join(wheels::AREA);
        let mut releases = fs::children(&area);
        releases.retain(|it| is_tagged(&area) && Version::parse(fs::file_name(it)).is_some());
        let targets = releases.iter().flat_map(|release| fs::children(release));
        targets.flat_map(|target| fs::children(&target)).collect()
    }

    /// The fetched trees of dependencies, each named `NAME-VERSION`.
    pub fn dependencies(&self) -> Vec<PathBuf> {
        let area = self.home.join(dependency::AREA);
        let is_tree = |it: &PathBuf| it.is_dir() && fs::file_name(it).contains('-');
        fs::children(&area).into_iter().filter(|it| is_tagged(&area) && is_tree(it)).collect()
    }

    /// Removes the trees that no build has asked for in this long, and returns them.
    pub fn remove_dependencies(&self, unused_for: Duration) -> Result<Vec<PathBuf>> {
        let age = |tree: &PathBuf| {
            let used = dependency::mark_of_use(tree).metadata().and_then(|mark| mark.modified());
            used.map_or(Duration::MAX, |used| used.elapsed().unwrap_or_default())
        };
        let mut trees = self.dependencies();
        trees.retain(|tree| age(tree) >= unused_for);
        let marks = trees.iter().map(|tree| dependency::mark_of_use(tree)).collect();
        self.remove_from(dependency::AREA, &[trees.clone(), marks].concat())?;
        Ok(trees)
    }

    fn remove_from(&self, area: &str, folders: &[PathBuf]) -> Result<()> {
        let area = self.home.join(area);
        if !is_tagged(&area) {
            return Ok(());
        }
        Area::lock(area.clone()).map_err(|cause| Error::io("lock", &area, cause))?.remove(folders)
    }
}

/// The bytes of all files below a path. Symlinks are not followed.
pub fn folder_size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(entry) if entry.is_dir() => fs::children(path).iter().map(|it| folder_size(it)).sum(),
        Ok(entry) => entry.len(),
        Err(_) => 0,
    }
}

/// Returns the toolkit and the folders of the libraries. For each that is not there yet,
/// `on_download` is told its name and the folder that will grow.
pub fn fetch(
    version: Option<&str>,
    libraries: &[String],
    on_download: &mut dyn FnMut(&str, &Path),
) -> Result<(Toolkit, Vec<PathBuf>)> {
    let cargo = Cargo::of_process();
    let target = super::own_target(&cargo);
    target.check_has_cuda()?;
    let pin = Pin::find("the command", version)?;
    let packages = libraries.iter().map(|name| wheels::pinned_package(pin, name));
    let packages: Vec<_> = packages.collect::<Result<_>>()?;
    let title = format!("CUDA {}", pin.version);
    let toolkit = fetch::fetch(&cargo, &target, pin, &mut |folder| on_download(&title, folder))?;
    let mut folders = Vec::new();
    for package in packages {
        let tell = &mut |folder: &Path| on_download(package.title, folder);
        folders.push(toolkit.fetch_package(&cargo, &target, (pin, package), tell)?);
    }
    Ok((toolkit, folders))
}
