//! The folder that holds the cache and the fetched toolkits, each in an area of its own.

use crate::base::cargo::starts_with_home;
use crate::base::collections::Gather;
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
    let area = home.join(name);
    // A folder that has other things in it is the user's, and must stay in their backups.
    let is_new = |folder: &&Path| fs::children(folder).is_empty();
    let new = [home, &area].into_iter().filter(is_new).into_vec();
    os::create_private_dir(&area)?;
    for folder in new {
        std::fs::write(folder.join("CACHEDIR.TAG"), TAG)?;
    }
    Ok(area)
}

/// Whether a folder has our tag. Earlier releases also put it into folders that were the user's,
/// so it does not show that the folder's other files are ours.
pub(crate) fn is_tagged(area: &Path) -> bool {
    std::fs::read_to_string(area.join("CACHEDIR.TAG")).is_ok_and(|tag| tag.contains("nvcc-build"))
}
