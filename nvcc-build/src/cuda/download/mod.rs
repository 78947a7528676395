//! Downloads into the cache's home. They go through the user's own pip or git, so that mirrors,
//! proxies and certificates work as they are set up.

mod git;
pub(super) mod pip;

use crate::base::cargo::parse_switch;
use crate::base::{Cargo, Cmd, Error, ErrorKind, Finished, Lock, Result, Supervisor, fs, home, os};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub(crate) const VARIABLE: &str = "NVCC_BUILD_FETCH";
pub(super) const OFFLINE: &str = "CARGO_NET_OFFLINE";
const WRONG_HASH: &str = "a download does not have its pinned hash";

pub(super) struct Download<'a> {
    pub(super) cargo: &'a Cargo,
    /// Completes "cannot fetch ...".
    pub(super) what: String,
    /// How to do without the download. It completes "or ...".
    pub(super) instead: String,
}

/// A folder of the home, in which nobody else downloads or removes while this exists.
pub(crate) struct Area {
    pub(super) folder: PathBuf,
    _lock: Lock,
}

impl Download<'_> {
    pub(super) fn failure(&self, reason: &str) -> Error {
        Error::new(ErrorKind::Fetch, format!("cannot fetch {}: {reason}", self.what))
    }

    /// The same, with its own fix and then the way that needs no download.
    fn failure_with(&self, reason: &str, help: &str) -> Error {
        self.failure(reason).help(help).help(format!("or {}", self.instead))
    }

    pub(super) fn no_home(&self) -> Error {
        self.failure_with("there is no home folder to keep it in", "set NVCC_BUILD_CACHE_DIR")
    }

    pub(super) fn lock_area(&self, name: &str) -> Result<Area> {
        let home = home::find(self.cargo)?.ok_or_else(|| self.no_home())?;
        home::create_area(&home, name).and_then(Area::lock).map_err(|cause| {
            self.failure_with(
                &format!("{} is unusable: {cause}", home.display()),
                "point NVCC_BUILD_CACHE_DIR at a folder that you can write",
            )
        })
    }

    pub(super) fn check_online(&self) -> Result<()> {
        if is_offline(self.cargo) {
            let reason = format!("{OFFLINE} forbids the network");
            return Err(self.failure_with(&reason, "unset it for one build"));
        }
        Ok(())
    }

    /// For a download that a build starts by itself.
    pub(super) fn check_allowed(&self) -> Result<()> {
        if is_turned_off(self.cargo)? {
            let reason = format!("{VARIABLE} forbids downloads");
            return Err(self.failure_with(&reason, "unset it for one build"));
        }
        self.check_online()
    }

    fn run(&self, command: &Cmd) -> Result<Finished> {
        let finished = Supervisor::new(self.cargo.in_build_script()).run(command);
        finished.map_err(|cause| Error::io("run", &command.program, cause))
    }
}

impl Area {
    /// Waits for a download in progress.
    pub(crate) fn lock(folder: PathBuf) -> std::io::Result<Self> {
        Ok(Self { _lock: Lock::acquire(&folder.join("lock"), || {})?, folder })
    }

    /// Lets `fill` work in a side folder, and renames the folder that it returns. So `destination`
    /// is either whole or absent.
    pub(super) fn install(
        &self,
        destination: &Path,
        fill: impl FnOnce(&Path) -> Result<PathBuf>,
    ) -> Result<()> {
        let partial = self.folder.join("partial");
        fs::create_empty_dir(&partial)?;
        let installed = fill(&partial).and_then(|filled| {
            backdate_all(&filled);
            fs::remove(destination)?;
            let parent = destination.parent().unwrap_or(&self.folder);
            fs::create_dir(parent)?;
            fs::rename(&filled, destination)?;
            backdate(parent);
            Ok(())
        });
        let _ = fs::remove(&partial);
        installed
    }

    /// Each folder is whole or absent at every moment. What a killed download left goes too.
    pub(crate) fn remove(&self, folders: &[PathBuf]) -> Result<()> {
        let partial = self.folder.join("partial");
        fs::remove(&partial)?;
        for folder in folders.iter().filter(|folder| folder.exists()) {
            fs::rename(folder, &partial)?;
            fs::remove(&partial)?;
        }
        Ok(())
    }
}

pub(super) fn is_offline(cargo: &Cargo) -> bool {
    cargo.peek(OFFLINE).and_then(|value| parse_switch(&value)) == Some(true)
}

fn is_turned_off(cargo: &Cargo) -> Result<bool> {
    Ok(cargo.get(VARIABLE)?.and_then(|value| parse_switch(&value)) == Some(false))
}

/// Whether a download failed for a reason that may pass. A wrong hash may be an attack.
pub(crate) fn is_unavailable(error: &Error) -> bool {
    error.kind() == ErrorKind::Fetch && !error.message().ends_with(WRONG_HASH)
}

/// Has cargo rerun the script once a download may work, and returns a sentence that says when.
pub(crate) fn try_again_later(cargo: &Cargo) -> Result<&'static str> {
    if is_offline(cargo) {
        cargo.get(OFFLINE)?;
    }
    if is_turned_off(cargo)? || is_offline(cargo) {
        return Ok("the first build without that variable tries again");
    }
    cargo.rerun_next_time();
    Ok("each build tries again, unless NVCC_BUILD_FETCH=0")
}

/// A symlink may lead to files that are not ours.
fn backdate_all(path: &Path) {
    if !path.is_symlink() {
        fs::children(path).iter().for_each(|child| backdate_all(child));
        backdate(path);
    }
}

/// Cargo reruns a script if a file that it watches is newer than the script's start.
fn backdate(path: &Path) {
    let yesterday = SystemTime::now() - Duration::from_secs(24 * 60 * 60);
    // Windows needs a handle for writing, which a folder cannot give on Linux.
    let file = std::fs::File::options().read(true).write(os::IS_WINDOWS).open(path);
    let _ = file.and_then(|file| file.set_modified(yesterday));
}
