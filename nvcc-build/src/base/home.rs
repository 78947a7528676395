//! The folder that holds the cache and the fetched toolkits, each in an area of its own.

use crate::base::cargo::starts_with_home;
use crate::base::{Cargo, Error, Result, fs, os};
use std::io;
use std::path::{Path, PathBuf};

const TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n\
                   # A cache of nvcc-build. It is safe to delete.\n";

pub(crate) fn find(cargo: &Cargo) -> Result<Option<PathBuf>> {
    if let Some(folder) = cargo.get("NVCC_BUILD_CACHE_DIR")? {
        if starts_with_home(&folder) {
            let message =
                format!("NVCC_BUILD_CACHE_DIR={folder} starts with an unknown home folder");
            return Err(Error::invalid(message)
                .note("`~` stands for the variable HOME, and `~name` is not understood")
                .help("write the whole path"));
        }
        return Ok(std::path::absolute(folder).ok());
    }
    let absolute = |name| cargo.peek(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let caches = absolute("XDG_CACHE_HOME")
        .or_else(|| absolute("LOCALAPPDATA"))
        .or_else(|| Some(absolute("HOME")?.join(".cache")));
    Ok(caches.map(|caches| caches.join("nvcc-build")))
}

/// Creates `home/name` for us alone, and tells backup tools to skip it.
pub(crate) fn create_area(home: &Path, name: &str) -> io::Result<PathBuf> {
    // A folder with other things in it is the user's, and must stay in their backups.
    let home_is_new = fs::children(home).is_empty();
    let area = home.join(name);
    os::create_private_dir(&area)?;
    for folder in [&*area].into_iter().chain(home_is_new.then_some(home)) {
        let tag = folder.join("CACHEDIR.TAG");
        if !std::fs::read(&tag).is_ok_and(|text| text == TAG.as_bytes()) {
            std::fs::write(tag, TAG)?;
        }
    }
    Ok(area)
}
