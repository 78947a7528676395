//! The files that a build puts directly into its output folder. The user may have named a folder
//! that holds files of their own, so each of ours has a receipt, with a hash of what we wrote.

use crate::base::{Digest, Error, Paths, Result, fs};
use std::path::{Path, PathBuf};

/// A receipt holds this while its file is being made, so that a killed build leaves no stranger.
const UNFINISHED: &str = "unfinished";

impl Paths {
    /// Has `make` write the output of this name, unless a file that we did not write is there.
    pub(crate) fn make_output(
        &self,
        name: &str,
        make: &mut dyn FnMut(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let (file, receipt) = (self.out_dir.join(name), self.receipt(name));
        if file.symlink_metadata().is_ok() && !self.is_cargos && !self.wrote(name) {
            let message =
                format!("{} is in the way, and nvcc-build did not write it", file.display());
            return Err(Error::invalid(message)
                .help("move or delete it, or choose another name or another `out_dir(..)`"));
        }
        fs::write(&receipt, UNFINISHED)?;
        let made = make(&file);
        match Digest::of_file(&file) {
            Ok(digest) => fs::write(&receipt, digest.to_string())?,
            Err(_) => fs::remove(&receipt)?,
        }
        made.map(|()| file)
    }

    pub(crate) fn write_output(&self, name: &str, text: &str) -> Result<()> {
        self.make_output(name, &mut |file| fs::write_if_changed(file, text)).map(drop)
    }

    /// Removes the output of this name, if it is still what an earlier build wrote.
    pub(crate) fn remove_output(&self, name: &str) -> Result<()> {
        if self.wrote(name) {
            fs::remove(&self.out_dir.join(name))?;
        }
        fs::remove(&self.receipt(name))
    }

    fn wrote(&self, name: &str) -> bool {
        let Ok(receipt) = std::fs::read_to_string(self.receipt(name)) else {
            return false;
        };
        let now = Digest::of_file(&self.out_dir.join(name));
        now.is_ok_and(|now| receipt == UNFINISHED || receipt == now.to_string())
    }

    /// Beside the work folders, since calls that share a name write the same files.
    fn receipt(&self, name: &str) -> PathBuf {
        self.work.with_file_name(format!("{name}.nvcc-build-receipt"))
    }
}
