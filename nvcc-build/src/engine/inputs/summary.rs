//! What all compiles of a build read and looked for, for a record that outlasts the build.

use super::contents::{Contents, header_names};
use super::{Inputs, Scope};
use crate::base::collections::{Mapped, SortedSet};
use crate::base::paths::tails;
use std::path::PathBuf;

#[derive(Default)]
pub(crate) struct Summary {
    /// Those that were read, but for the system's.
    pub(crate) files: SortedSet<PathBuf>,
    /// A header may have been looked for under any of these names, or under any tail of one.
    pub(crate) names: SortedSet<String>,
    /// Those among them that `__has_include` may have asked about.
    pub(crate) probes: SortedSet<String>,
}

impl Inputs {
    /// Of all compiles that `watch` was told of. `Err` says why their inputs cannot be told.
    pub(crate) fn summary(&self) -> Result<Summary, String> {
        let (mut summary, mut names) = (Summary::default(), SortedSet::new());
        let mut words = self.search.flags.clone();
        for (reads, defines) in self.watched.lock().iter() {
            let scope = &Scope { defines, if_mentioned: None };
            self.state(reads, scope)?;
            if !self.are_settled(reads, scope) {
                return Err("a source or a header was changed during the build".to_owned());
            }
            summary.files.extend(reads.project_files().mapped(|file| self.paths.locate(file)));
            // The first scan is that of the system's headers.
            names.extend(self.scans(reads, defines)[0].names.iter().cloned());
            words.extend_from_slice(defines);
        }
        for file in &summary.files {
            let contents = Contents::of(&std::fs::read(file).unwrap_or_default(), false, &[]);
            names.extend(contents.includes);
            names.extend(contents.probes.clone());
            summary.probes.extend(contents.probes);
        }
        for word in &words {
            names.extend(header_names(word).map(String::from));
        }
        names.extend(self.search.forced.clone());

        let mut implied = SortedSet::new();
        for name in &names {
            implied.extend(tails(name).skip(1));
        }
        for name in &names {
            if !implied.contains(name.as_str()) && tails(name).next() == Some(name) {
                summary.names.insert(name.clone());
            }
        }
        Ok(summary)
    }
}
