//! What every download shares: whether it is allowed, how it fails, and how it gets into its place.

use super::side_folder::SideFolder;
use super::wheels;
use crate::base::cargo::parse_switch;
use crate::base::{Cargo, Cmd, Error, ErrorKind, Finished, Result, Supervisor, fs, home, os};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub(crate) const VARIABLE: &str = "NVCC_BUILD_FETCH";
const OFFLINE: &str = "CARGO_NET_OFFLINE";
pub(super) const WRONG_HASH: &str = "a download does not have its pinned hash";
/// A download that is one file is named by its hash and this, which shows that it is ours.
pub(super) const ENDING_OF_A_FILE: &str = ".fetched-by-nvcc-build";

/// Who starts a download.
#[derive(Clone, Copy)]
pub(crate) enum Starter<'a> {
    Build,
    /// `cargo nvcc fetch`. It is told what is fetched, and the folder that will grow.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    User(&'a dyn Fn(&str, &Path)),
}

pub(super) struct Download<'a> {
    pub(super) cargo: &'a Cargo,
    pub(super) starter: Starter<'a>,
    /// The folder of the home that it goes into.
    pub(super) area: &'static str,
    /// Completes "cannot fetch ...".
    pub(super) what: String,
    /// How to do without the download. It completes "or ...".
    pub(super) instead: String,
}

impl Download<'_> {
    /// `help` is its own fix, which comes before the way that needs no download.
    pub(super) fn failure(&self, reason: &str, help: &str) -> Error {
        Error::new(ErrorKind::Fetch, format!("cannot fetch {}: {reason}", self.what))
            .help(help)
            .help(format!("or {}", self.instead))
    }

    pub(super) fn home(&self) -> Result<PathBuf> {
        home::find(self.cargo)?.ok_or_else(|| {
            self.failure("there is no home folder to keep it in", "set NVCC_BUILD_CACHE_DIR")
        })
    }

    /// Unless the download `is_there`, lets `fill` work in a side folder, and renames what
    /// it returns to `destination`. Returns whether this call put it there.
    pub(super) fn install(
        &self,
        destination: &Path,
        is_there: &dyn Fn() -> bool,
        fill: &dyn Fn(&Path) -> Result<PathBuf>,
    ) -> Result<bool> {
        if is_there() {
            return Ok(false);
        }
        self.check_allowed()?;
        let side = self.claim_side_folder()?;
        // Another build may have fetched it while this one waited.
        if is_there() {
            return Ok(false);
        }
        self.clear(destination, &side)?;
        fs::create_empty_dir(&side.path)?;
        if let Starter::User(tell) = self.starter {
            tell(&self.what, &side.path);
        }
        let filled = fill(&side.path)?;
        backdate_all(&filled);
        let parent = destination.with_file_name("");
        fs::create_dir(&parent)?;
        match fs::rename(&filled, destination) {
            Ok(()) => backdate(&parent),
            // This build was suspended, and another went past it.
            Err(_) if is_there() => return Ok(false),
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    fn check_allowed(&self) -> Result<()> {
        let reason = if matches!(self.starter, Starter::Build) && is_turned_off(self.cargo)? {
            format!("{VARIABLE} forbids downloads")
        } else if is_offline(self.cargo) {
            format!("{OFFLINE} forbids the network")
        } else {
            return Ok(());
        };
        Err(self.failure(&reason, "unset it for one run"))
    }

    fn claim_side_folder(&self) -> Result<SideFolder> {
        let home = self.home()?;
        let claimed = home::create_area(&home, self.area).and_then(|area| SideFolder::claim(&area));
        let side = claimed.map_err(|cause| {
            self.failure(
                &format!("{} is unusable: {cause}", home.display()),
                "point NVCC_BUILD_CACHE_DIR at a folder that you can write",
            )
        })?;
        if side.is_spare {
            let what = &self.what;
            self.cargo.warn(format!("a suspended download was not waited for, to get {what}"));
        }
        Ok(side)
    }

    /// Removes a damaged download, and refuses to touch anything else.
    fn clear(&self, destination: &Path, side: &SideFolder) -> Result<()> {
        if destination.symlink_metadata().is_err() || std::fs::remove_dir(destination).is_ok() {
            return Ok(());
        }
        if fs::file_name(destination).ends_with(ENDING_OF_A_FILE) && destination.is_file() {
            return fs::remove(destination);
        }
        let is_ours = wheels::were_fetched(&self.home()?.join(self.area), destination);
        if is_ours && wheels::foreign_file(destination).is_none() {
            return side.discard(destination);
        }
        Err(self.failure(
            &format!("{} holds files that nvcc-build did not fetch", destination.display()),
            "move that folder away",
        ))
    }

    /// For NVIDIA's packages. `cargo nvcc fetch` says the same before it starts.
    pub(super) fn tell_of_licence(&self, folder: &Path) {
        self.cargo.warn(format!(
            "fetched {} into {}; NVIDIA's licence applies to it: https://docs.nvidia.com/cuda/eula/",
            self.what,
            folder.display()
        ));
    }

    pub(super) fn run(&self, command: &Cmd) -> Result<Finished> {
        let finished = Supervisor::new(self.cargo.in_build_script()).run(command);
        finished.map_err(|cause| Error::io("run", &command.program, cause))
    }
}

fn is_offline(cargo: &Cargo) -> bool {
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

/// Notes that a build has asked for a download. If that fails, it is only pruned sooner.
pub(super) fn touch(file: &Path) {
    let opened = std::fs::File::options().write(true).open(file);
    let _ = opened.and_then(|file| file.set_modified(SystemTime::now()));
}

/// Errors end up in the logs of CI.
pub(super) fn without_password(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    let host_end = rest.find('/').unwrap_or(rest.len());
    let host_start = rest[..host_end].rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host_start..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_shows_no_password() {
        assert_eq!(without_password("https://me:p@ss@host/a@b"), "https://host/a@b");
        assert_eq!(without_password("git@host:a"), "git@host:a");
    }
}
