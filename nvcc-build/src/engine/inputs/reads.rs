//! The list of the files that a compile read.

use crate::base::Digest;
use crate::engine::{stored_fields, stored_variants};
use std::collections::BTreeSet;

/// Portable paths, sorted, one a line. Compiles share most of their headers, so the list is cut
/// into pieces, and a piece that several have is examined once.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Reads {
    pub(super) system: String,
    pub(super) project: Vec<String>,
    pub(crate) paths_held: PathsHeld,
}
stored_fields!(Reads { system, project, paths_held });

/// Which absolute paths a result may hold, though a compiler was told to map them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PathsHeld {
    None,
    /// Those of the files that were read, if anything mentions one of `Search::path_keywords`.
    #[default]
    IfMentioned,
    OfFiles,
    Any,
}
stored_variants!(PathsHeld { None, IfMentioned, OfFiles, Any });

impl Reads {
    pub(super) fn new<'a>(
        system: impl Iterator<Item = &'a str>,
        project: impl Iterator<Item = &'a str>,
    ) -> Self {
        let system =
            BTreeSet::from_iter(system).into_iter().flat_map(|path| [path, "\n"]).collect();
        let (mut pieces, mut piece) = (Vec::new(), String::new());
        for path in BTreeSet::from_iter(project) {
            piece.extend([path, "\n"]);
            // The path alone decides, so that lists which differ a little are still cut alike.
            if Digest::of(path).0[0] < 4 {
                pieces.push(std::mem::take(&mut piece));
            }
        }
        pieces.push(piece);
        Self { system, project: pieces, paths_held: PathsHeld::default() }
    }

    pub(crate) fn union<'a>(all: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let paths_held = all.clone().map(|reads| reads.paths_held).max().unwrap_or_default();
        let system = all.clone().flat_map(Self::system_files);
        Self { paths_held, ..Self::new(system, all.flat_map(Self::project_files)) }
    }

    pub(crate) fn system_files(&self) -> impl Iterator<Item = &str> {
        self.system.lines()
    }

    pub(crate) fn project_files(&self) -> impl Iterator<Item = &str> {
        self.project.iter().flat_map(|piece| piece.lines())
    }
}
