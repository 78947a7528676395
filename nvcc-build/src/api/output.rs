//! What a build made.

use crate::base::fs;
use crate::cuda::{Archs, Toolkit};
use crate::driver::Output;
use std::path::{Path, PathBuf};

impl Output {
    /// The toolkit that compiled, or `None` if the build was skipped, without CUDA or
    /// [prebuilt](crate::Build::prebuilt).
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

    /// The file that each source was compiled to, then a copy of each that
    /// [`object`](crate::Build::object) added, then the device link's object if there is one.
    /// A [prebuilt](crate::Build::prebuilt) library comes with none.
    pub fn objects(&self) -> &[PathBuf] {
        &self.objects
    }

    /// The fat binary, PTX or cubin that [`compile_fatbins`](crate::Build::compile_fatbins) made of
    /// this source, or of its first variant. `None` if it was not compiled.
    pub fn image(&self, source: impl AsRef<Path>) -> Option<&Path> {
        let source = fs::real_path(source.as_ref()).ok()?;
        self.images.iter().find(|image| image.source == source).map(|image| &*image.path)
    }

    /// Each such file, with the name of its module: as a rule the stem of its source.
    ///
    /// ```no_run
    /// let mut build = nvcc_build::Build::new();
    /// let output = build.source_dir("src").image_kind(nvcc_build::ImageKind::Ptx).compile_fatbins("ptx");
    /// for (name, file) in output.images() {
    ///     std::fs::copy(file, format!("{}/{name}.ptx", std::env::var("OUT_DIR")?))?;
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn images(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.images.iter().map(|image| (&*image.module, &*image.path))
    }

    /// The folder of each `rustc-link-search` directive. This and the next two are filled even with
    /// [`cargo_metadata(false)`](crate::Build::cargo_metadata).
    pub fn link_search(&self) -> &[PathBuf] {
        &self.link_search
    }

    /// The value of each `rustc-link-lib` directive, such as `static=kernels`, in the linker's order.
    pub fn link_libs(&self) -> &[String] {
        &self.link_libs
    }

    /// The value of each `rustc-link-arg` directive, in order.
    pub fn link_args(&self) -> &[String] {
        &self.link_args
    }

    /// The folder in which CMake built the project. `None` if CMake did not run.
    pub fn build_dir(&self) -> Option<&Path> {
        self.project.as_ref().map(|project| project.build_dir.as_path())
    }

    /// The prefix below which a CMake project was installed, if it was.
    pub fn install_dir(&self) -> Option<&Path> {
        self.project.as_ref()?.install_dir.as_deref()
    }

    /// The include folders for code that uses the linked libraries of a CMake project: those that
    /// they hand on, and then their own. The toolkit's are left out. Empty if CMake did not run.
    pub fn include_dirs(&self) -> &[PathBuf] {
        self.project.as_ref().map_or(&[], |project| &project.include_dirs)
    }

    /// The macros that go with [`include_dirs`](Self::include_dirs), each with its value.
    pub fn defines(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let defines = self.project.as_ref().map_or(&[][..], |project| &project.defines);
        defines.iter().map(|define| match define.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (define.as_str(), None),
        })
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
