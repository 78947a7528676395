//! Remembers the commands whose objects the engine made, so that a later build can check those
//! objects by contents. Make and Ninja go by mtimes alone.

use crate::base::{Result, fs};
use crate::cuda::args::Invocation;
use crate::plan::Unit;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A folder with a file for each object. That holds the folder and the words of its command, with
/// a zero byte between them.
pub(super) struct Journal(PathBuf);

/// A command of an earlier build.
pub(super) struct Recorded {
    entry: PathBuf,
    pub(super) folder: PathBuf,
    pub(super) command: Invocation,
}

impl Journal {
    pub(super) fn new(work: &Path) -> Self {
        Self(work.join("commands"))
    }

    /// Returns the file that it wrote.
    pub(super) fn add(
        &self,
        folder: &Path,
        command: &Invocation,
        words: &[String],
    ) -> Result<PathBuf> {
        let entry = self.0.join(Unit::name_of(command));
        fs::write_if_changed(&entry, format!("{}\0{}", fs::utf8(folder)?, words.join("\0")))?;
        Ok(entry)
    }

    /// The commands of a group have one folder and the same flags. Those whose object is gone, or
    /// whose source is not among these real paths, are removed.
    pub(super) fn read_in_groups(&self, sources: &BTreeSet<PathBuf>) -> Result<Vec<Vec<Recorded>>> {
        fs::create_dir(&self.0)?;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for entry in fs::children(&self.0) {
            let text = std::fs::read_to_string(&entry).unwrap_or_default();
            let mut words = text.split('\0').map(String::from);
            let folder = PathBuf::from(words.next().unwrap_or_default());
            let Some(command) = Invocation::read(&folder, &Vec::from_iter(words)) else {
                fs::remove(&entry)?;
                continue;
            };
            let source = fs::real_path(&folder.join(&command.source));
            let is_wanted = source.is_ok_and(|it| sources.contains(&it))
                && folder.join(&command.object).exists();
            let key = (folder.clone(), command.flags.clone());
            let recorded = Recorded { entry, folder, command };
            if is_wanted {
                groups.entry(key).or_default().push(recorded);
            } else {
                recorded.remove()?;
            }
        }
        Ok(groups.into_values().collect())
    }
}

impl Recorded {
    /// Removes the object too, so that the build tool asks for it again.
    pub(super) fn remove(&self) -> Result<()> {
        fs::remove(&self.folder.join(&self.command.object))?;
        fs::remove(&self.entry)
    }
}
