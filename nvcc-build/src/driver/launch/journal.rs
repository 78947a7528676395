//! Remembers the commands whose objects the engine made, so that a later build can check those
//! objects by contents. Make and Ninja go by mtimes alone.

use crate::base::{Result, Stamp, fs};
use crate::cmake::forwarder::Forwarded;
use crate::cuda::args::Invocation;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub(super) struct Journal {
    /// The real path of the build's own folder.
    work: PathBuf,
    /// It has a file for each object: a line with the object's stamp, and then its command.
    folder: PathBuf,
}

/// A command of an earlier build.
pub(super) struct Recorded {
    entry: PathBuf,
    pub(super) forwarded: Forwarded,
    pub(super) command: Invocation,
}

impl Journal {
    pub(super) fn new(work: &Path) -> Self {
        Self { work: fs::real_path(work).unwrap_or(work.to_owned()), folder: work.join("commands") }
    }

    /// The rest of a real path that lies in the build's own folder.
    pub(super) fn below_work<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.strip_prefix(&self.work).ok()
    }

    /// Call this once the object is in its place. `name` is its unit's.
    pub(super) fn add(
        &self,
        name: &str,
        forwarded: &Forwarded,
        command: &Invocation,
    ) -> Result<()> {
        let stamp = Stamp::of(&forwarded.folder.join(&command.object));
        fs::write_if_changed(&self.folder.join(name), format!("{stamp:?}\n{}", forwarded.to_text()))
    }

    /// The commands of a group differ only in their files. Those whose source is not among these
    /// real paths are removed.
    pub(super) fn read_in_groups(&self, sources: &BTreeSet<PathBuf>) -> Result<Vec<Vec<Recorded>>> {
        fs::create_dir(&self.folder)?;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for entry in fs::children(&self.folder) {
            let Some(recorded) = self.read(&entry) else {
                fs::remove(&entry)?;
                continue;
            };
            let Recorded { forwarded: Forwarded { folder, variables, .. }, command, .. } =
                &recorded;
            if fs::real_path(&folder.join(&command.source)).is_ok_and(|it| sources.contains(&it)) {
                let key = (folder.clone(), variables.clone(), command.flags.clone());
                groups.entry(key).or_default().push(recorded);
            } else {
                recorded.remove()?;
            }
        }
        Ok(groups.into_values().collect())
    }

    /// `None` if the object is gone. Outside the build's own folder, a file counts as the object
    /// only while it is the very one that we wrote.
    fn read(&self, entry: &Path) -> Option<Recorded> {
        let text = std::fs::read_to_string(entry).ok()?;
        let (stamp, text) = text.split_once('\n')?;
        let forwarded = Forwarded::parse(text);
        let command = Invocation::read(&forwarded.folder, &forwarded.words)?;
        let object = fs::real_path(&forwarded.folder.join(&command.object)).ok()?;
        let is_ours =
            self.below_work(&object).is_some() || format!("{:?}", Stamp::of(&object)) == stamp;
        is_ours.then(|| Recorded { entry: entry.to_owned(), forwarded, command })
    }
}

impl Recorded {
    /// Removes the object too, so that the build tool asks for it again.
    pub(super) fn remove(&self) -> Result<()> {
        fs::remove(&self.forwarded.folder.join(&self.command.object))?;
        fs::remove(&self.entry)
    }
}
