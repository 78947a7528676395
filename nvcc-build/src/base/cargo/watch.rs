//! The one rule for which files and folders cargo watches.

use super::Cargo;
use std::io;
use std::path::Path;

impl Cargo {
    /// Has cargo rerun the script when a file, or anything below a folder, changes.
    ///
    /// Three things are left out, since each would rerun it on every build: what is missing, what
    /// the script writes itself, and a folder that holds the output.
    pub(crate) fn watch(&self, path: &Path) {
        let Ok(metadata) = path.metadata() else {
            return;
        };
        let watched = match self.paths.get() {
            None => Some(path.to_owned()),
            Some(paths) if metadata.is_dir() => paths.can_watch(path).then(|| path.to_owned()),
            Some(paths) => paths.outside_the_build(path),
        };
        self.told.lock().files.extend(watched);
    }

    pub(crate) fn read(&self, path: &Path) -> io::Result<String> {
        self.watch(path);
        std::fs::read_to_string(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::fs;

    #[test]
    fn nothing_is_watched_that_would_rerun_every_build() {
        let top = tempfile::tempdir().unwrap();
        let [source, out_dir] = ["k.cu", "out"].map(|name| top.path().join(name));
        let cargo = Cargo::default();
        let generated = cargo.paths(Some(&out_dir), "k").unwrap().work.join("generated.h");
        for file in [&source, &generated] {
            fs::write(file, "").unwrap();
        }
        for path in [&source, &generated, &out_dir, top.path(), &top.path().join("missing.h")] {
            cargo.watch(path);
        }
        assert_eq!(cargo.told.lock().files, [source].into());
    }
}
