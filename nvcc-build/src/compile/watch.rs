//! What cargo has to watch so that it reruns the script whenever a product could change.

use crate::engine::Reads;
use crate::plan::{Context, Unit};
use std::collections::BTreeSet;

/// Portable paths.
#[derive(Default)]
pub(super) struct Watchlist {
    /// Whole lists, of which a build has few.
    system_lists: BTreeSet<String>,
    files: BTreeSet<String>,
    /// A new file in one of these could be found ahead of a header.
    folders: BTreeSet<String>,
}

impl Watchlist {
    pub(super) fn add(&mut self, context: Context, unit: &Unit, mut reads: Reads) {
        // The source is known even if the compiler listed nothing.
        reads.project += &context.config.paths.portable(&unit.source);
        self.folders.extend(context.engine.inputs.project_folders(&reads));
        self.files.extend(reads.project.lines().map(str::to_owned));
        self.system_lists.insert(reads.system);
    }

    pub(super) fn emit(&self, Context { cargo, config, .. }: Context) {
        let paths = &config.paths;
        let system = self.system_lists.iter().flat_map(|list| list.lines());
        let files: BTreeSet<_> = system.chain(self.files.iter().map(String::as_str)).collect();
        files.into_iter().for_each(|file| cargo.watch(&paths.locate(file)));
        for folder in &self.folders {
            // A folder that does not exist yet will show up in its nearest parent that does.
            let folder = paths.locate(folder);
            let is_local = folder.starts_with(&paths.root);
            let existing = folder
                .ancestors()
                .take(if is_local { usize::MAX } else { 1 })
                .find(|path| path.is_dir());
            existing.inspect(|folder| cargo.watch(folder));
        }
    }
}
