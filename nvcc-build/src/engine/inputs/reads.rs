//! The list of the files that a compile read.

use crate::base::Digest;
use crate::base::collections::{Gather, Mapped, sort};
use crate::engine::{stored_fields, stored_variants};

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
    pub(super) fn new<'a>(mut system: Vec<&'a str>, mut project: Vec<&'a str>) -> Self {
        for paths in [&mut system, &mut project] {
            sort(paths);
            paths.dedup();
        }
        let (mut pieces, mut piece) = (Vec::new(), String::new());
        for path in project {
            piece.extend([path, "\n"]);
            // The path alone decides, so that lists which differ a little are still cut alike.
            if Digest::of(path).0[0] < 4 {
                pieces.push(std::mem::take(&mut piece));
            }
        }
        pieces.push(piece);
        Self { system: system.join("\n"), project: pieces, paths_held: PathsHeld::default() }
    }

    pub(crate) fn union<'a>(all: impl Iterator<Item = &'a Self>) -> Self {
        let (mut system, mut project, mut paths_held) = (Vec::new(), Vec::new(), PathsHeld::None);
        for reads in all {
            system.extend(reads.system_files());
            project.extend(reads.project_files());
            paths_held = paths_held.max(reads.paths_held);
        }
        Self { paths_held, ..Self::new(system, project) }
    }

    pub(crate) fn system_files(&self) -> Vec<&str> {
        self.system.lines().into_vec()
    }

    pub(crate) fn project_files(&self) -> Vec<&str> {
        self.project.mapped(|piece| piece.lines().into_vec()).concat()
    }
}
