//! The folders that lie somewhere else on each machine. In keys and in what is stored, a mark such
//! as `$CUDA_HOME` stands for each, and a path that starts with one is called portable.
//! A source's own path cannot hold a `$`.

use std::path::{Path, PathBuf, is_separator};

#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// A `$` and the name that compilers are told to use for the folder.
    pub(crate) mark: String,
    pub(crate) folder: String,
}

/// The output folder is the first. None lies in another.
#[derive(Clone, Debug)]
pub(crate) struct Places(Vec<Place>);

impl Places {
    pub(super) fn new(out_dir: &str) -> Self {
        Self(vec![Place { mark: "$OUT_DIR".to_owned(), folder: out_dir.to_owned() }])
    }

    /// A folder that lies in another place, or holds one, is left out.
    pub(crate) fn add(&mut self, name: &str, folder: &str) {
        let overlaps = |place: &Place| {
            below(folder, &place.folder).is_some() || below(&place.folder, folder).is_some()
        };
        if !self.0.iter().any(overlaps) {
            self.0.push(Place { mark: format!("${name}"), folder: folder.to_owned() });
        }
    }

    pub(crate) fn all(&self) -> &[Place] {
        &self.0
    }

    pub(super) fn portable(&self, path: &str) -> String {
        let marked = |place: &Place| Some([&place.mark, below(path, &place.folder)?].concat());
        self.0.iter().find_map(marked).unwrap_or_else(|| path.to_owned())
    }

    /// `None` for a path with no mark.
    pub(super) fn locate(&self, portable: &str) -> Option<PathBuf> {
        self.0.iter().find_map(|place| {
            let rest = below(portable, &place.mark)?;
            Some(Path::new(&place.folder).join(rest.trim_start_matches(is_separator)))
        })
    }

    /// A compiler's messages as they are stored.
    pub(crate) fn portable_messages(&self, messages: &str) -> String {
        let replace =
            |text: String, it: &Place| text.replace(&it.folder_and_slash(), &it.mark_and_slash());
        self.0.iter().fold(messages.to_owned(), replace)
    }

    /// Stored messages as this build would have printed them.
    pub(crate) fn local_messages(&self, messages: &str) -> String {
        let replace =
            |text: String, it: &Place| text.replace(&it.mark_and_slash(), &it.folder_and_slash());
        self.0.iter().fold(messages.to_owned(), replace)
    }
}

impl Place {
    /// The slash keeps `/opt/cuda` from matching `/opt/cuda-13`.
    pub(crate) fn folder_and_slash(&self) -> String {
        format!("{}/", self.folder)
    }

    pub(crate) fn mark_and_slash(&self) -> String {
        format!("{}/", self.mark)
    }
}

/// What follows the folder in a path, with its separator. It goes by the text, as compilers do.
fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder).filter(|rest| rest.is_empty() || rest.starts_with(is_separator))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_mark_stands_for_whole_names_and_for_the_outer_folder() {
        let mut places = Places::new("/p/out");
        for (name, folder) in [("A_1", "/a"), ("A_10", "/ab"), ("IN", "/a/in"), ("AROUND", "/p")] {
            places.add(name, folder);
        }
        let cases = [
            ("/a/in/x", "$A_1/in/x"),
            ("/ab/x", "$A_10/x"),
            ("/abc/x", "/abc/x"),
            ("/p/x", "/p/x"),
        ];
        for (path, portable) in cases {
            assert_eq!(places.portable(path), portable);
            assert_eq!(places.locate(portable).unwrap_or(portable.into()), Path::new(path));
            assert_eq!(places.local_messages(&places.portable_messages(path)), path);
        }
    }
}
