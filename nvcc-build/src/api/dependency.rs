//! The calls that declare a tree of third-party sources.

use super::build::Build;
use crate::plan::dependency::{Dependency, Upstream};
use std::path::Path;

impl Dependency {
    /// One commit of a repository, which the user's own git fetches, without submodules.
    ///
    /// `commit` is a whole hash, since a branch or a tag can move. Unless
    /// [`include`](Self::include) is called, the tree's root is searched for headers.
    ///
    /// git's proxies, credential helpers and `insteadOf` mirrors apply, but it cannot ask for a
    /// password. Its settings for line endings and for the default hash change nothing.
    pub fn git(name: &str, url: &str, commit: &str) -> Self {
        let upstream =
            Upstream::Git { url: url.trim().to_owned(), commit: commit.trim().to_owned() };
        Self { name: name.to_owned(), upstream, includes: Vec::new() }
    }

    /// CUTLASS 4.2.0, 3.8.0 or 3.5.1, which the user's own pip fetches from NVIDIA's wheel.
    ///
    /// Its name is `cutlass`, and its folders `include` and `tools/util/include` are searched.
    /// Take 4.2.0 with CUDA 13, with which 3.5.1 does not compile.
    pub fn cutlass(version: &str) -> Self {
        Self {
            name: "cutlass".to_owned(),
            upstream: Upstream::Cutlass { version: version.trim().to_owned() },
            includes: vec!["include".into(), "tools/util/include".into()],
        }
    }

    /// Adds a folder of the tree to those that are searched for headers.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.includes.push(folder.as_ref().to_owned());
        self
    }
}

impl Build {
    /// Has a pinned tree fetched before anything is compiled. Its headers are found after the
    /// build's own, and before the toolkit's. A build that is skipped fetches nothing.
    ///
    /// The folders are not handed on to dependent crates, so a crate that needs the tree declares it
    /// too. `NVCC_BUILD_DEP_<NAME>` names a local copy to use instead; a relative path there starts at
    /// the package's root.
    pub fn dependency(&mut self, dependency: &Dependency) -> &mut Self {
        self.settings.dependencies.push(dependency.clone());
        self
    }
}
