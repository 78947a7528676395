//! The list of the files that a compile read.

use crate::base::Digest;
use crate::engine::stored_fields;
use std::collections::BTreeSet;

/// Portable paths, sorted, one a line. Compiles share most of their headers, so the list is cut
/// into pieces, and a piece that several have is examined once.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Reads {
    pub(super) system: String,
    pub(super) project: Vec<String>,
}
stored_fields!(Reads { system, project });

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
        Self { system, project: pieces }
    }

    pub(crate) fn union<'a>(all: impl Iterator<Item = &'a Self> + Clone) -> Self {
        Self::new(
            all.clone().flat_map(|reads| reads.system.lines()),
            all.flat_map(Self::project_files),
        )
    }

    pub(crate) fn project_files(&self) -> impl Iterator<Item = &str> {
        self.project.iter().flat_map(|piece| piece.lines())
    }
}
