//! Keeps the description behind each file's key, so that a miss can be explained: by the last build
//! in this folder, by an imported pack and by a shared cache.

use super::Engine;
use super::stored::from_parts;
use crate::base::collections::PushAll;
use crate::base::{Description, Digest, Result, fs};

/// In a library's work folder. It holds a note for each file, under that file's unique name.
pub(crate) const FOLDER: &str = "last";

pub(crate) fn key_in_pack([package, library, file]: [&str; 3]) -> Digest {
    Digest::of_parts(["a pack's description", package, library, file])
}

impl Engine {
    /// The file's description in the last build in this folder, as `Description::to_text` gives it.
    pub(crate) fn last_note(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.setup.paths.work.join(FOLDER).join(name)).ok()
    }

    /// That of a fresh result goes into the cache too, for those who read it as a shared one.
    pub(crate) fn leave_note(&self, name: &str, now: &Description, is_fresh: bool) -> Result<()> {
        let (folder, text) = (self.setup.paths.work.join(FOLDER), now.to_text());
        if is_fresh {
            self.cache.save(self.key_in_cache(name), &text);
        }
        fs::create_dir(&folder)?;
        fs::write_if_changed(&folder.join(name), text)
    }

    /// Each with the place that it comes from.
    pub(crate) fn notes_of_others(&self, name: &str) -> Vec<(String, String)> {
        let in_pack = key_in_pack([&self.setup.package, &self.setup.library, name]);
        let mut notes = Vec::new();
        notes.push_all(self.cache.load(in_pack).map(|note| ("the imported pack".to_owned(), note)));
        for shared in &self.shared {
            let entry = shared.get(self.key_in_cache(name)).or_else(|| shared.get(in_pack));
            let place = format!("the cache in {}", shared.folder.display());
            notes.push_all(entry.and_then(from_parts).map(|note| (place, note)));
        }
        notes
    }

    fn key_in_cache(&self, name: &str) -> Digest {
        Digest::of_parts(["the last description", &self.setup.package, &self.setup.library, name])
    }
}
