//! What a build made.

use crate::cuda::{Archs, Toolkit};
use crate::driver::Output;
use std::path::{Path, PathBuf};

impl Output {
    /// The toolkit that compiled, or `None` if the build was skipped.
    pub fn toolkit(&self) -> Option<&Toolkit> {
        self.toolkit.as_ref()
    }

    /// The images in the output, those of groups included.
    pub fn archs(&self) -> &Archs {
        &self.archs
    }

    /// The static or shared library, if one was made.
    pub fn library(&self) -> Option<&Path> {
        self.library.as_deref()
    }

    /// The file that each source was compiled to, then the device link's object if there is one.
    pub fn objects(&self) -> &[PathBuf] {
        &self.objects
    }

    /// Whether the [`Group`](crate::Group) of this name was built.
    pub fn has_group(&self, name: &str) -> bool {
        self.groups.iter().any(|(group, was_built)| group == name && *was_built)
    }

    /// The compilers' warnings and this crate's own. They have been shown already.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
