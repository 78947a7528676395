//! The setters of a group of files.

use crate::base::collections::Gather;
use crate::plan::{Group, MAX_VARIANTS, Mode};
use std::ffi::OsStr;
use std::path::Path;

impl Group {
    /// An empty group. The name must be a Rust identifier.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Adds a source. If `source_dir` finds it too, it belongs to this group alone.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.files([path])
    }

    /// Adds sources.
    pub fn files(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> &mut Self {
        let paths = paths.into_iter().map(|path| path.as_ref().to_owned());
        self.files.extend(paths);
        self
    }

    /// Adds each `.cu` file in a folder and below it, as [`Build::source_dir`](crate::Build::source_dir)
    /// does. The build's [`exclude`](crate::Build::exclude) applies.
    pub fn source_dir(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.source_dirs.push(folder.as_ref().to_owned());
        self
    }

    /// Adds a folder to search for headers, before the build's.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.includes.push(folder.as_ref().to_owned());
        self
    }

    /// Adds an argument for nvcc, after the build's.
    pub fn flag(&mut self, flag: impl AsRef<OsStr>) -> &mut Self {
        self.flags.push(flag.as_ref().to_string_lossy().into_owned());
        self
    }

    /// Adds arguments for nvcc, after the build's.
    pub fn flags(&mut self, flags: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        flags.into_iter().fold(self, Self::flag)
    }

    /// Adds an argument for the host compiler, after the build's.
    pub fn host_flag(&mut self, flag: impl AsRef<OsStr>) -> &mut Self {
        self.host_flags.push(flag.as_ref().to_string_lossy().into_owned());
        self
    }

    /// Defines a macro, in place of the build's macro of that name.
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        let value = value.into().map(str::to_owned);

        self.defines.push((name.to_owned(), value));
        self
    }

    /// Compiles each of the group's files once for each of these values of a macro. With several
    /// macros, each combination is a variant. A group can have 1,024.
    ///
    /// In the source, `NVCC_BUILD_VARIANT(gemm)` is that name with the values appended, as in
    /// `gemm_64_float`. Two variants that define one global name are an error. With
    /// [`compile_fatbins`](crate::Build::compile_fatbins), each is a module that is named alike.
    ///
    /// - Of each value, the name takes the letters and digits, in the order of the calls. A `-` becomes
    ///   `minus`, and a `*` becomes `ptr`.
    /// - To leave combinations out, give the file to several groups.
    /// - With MSVC the linker merges templates and inline functions by name. There, put one whose body
    ///   uses a varied macro in an unnamed namespace.
    ///
    /// ```no_run
    /// use nvcc_build::{Build, Group};
    ///
    /// let mut gemm = Group::new("has_gemm");
    /// gemm.file("kernels/gemm.cu").vary("TILE", [64, 128]).vary("ELEMENT", ["float", "double"]);
    /// Build::new().group(&gemm).compile("kernels");
    /// ```
    pub fn vary(
        &mut self,
        name: &str,
        values: impl IntoIterator<Item = impl ToString>,
    ) -> &mut Self {
        // One more than the limit is enough to refuse a list, even an endless one.
        let values = values.into_iter().take(MAX_VARIANTS + 1).map(|value| value.to_string());
        self.varied.retain(|(earlier, _)| earlier != name);
        self.varied.push((name.to_owned(), values.into_vec()));
        self
    }

    /// Compiles for those of these architectures that serve a GPU which the build targets. With
    /// `"90a"`, the group is built for `90a` if the build targets 90, and is left out otherwise.
    pub fn archs(&mut self, list: &str) -> &mut Self {
        self.archs = Some(list.to_owned());
        self
    }

    /// Compiles only for architectures from this one up, such as 80. With none, the group is left
    /// out.
    pub fn min_arch(&mut self, number: u32) -> &mut Self {
        self.min_arch = Some(number);
        self
    }

    /// Optimises the group's files in this mode, in place of the build's. `NVCC_BUILD_MODE` beats both.
    pub fn mode(&mut self, mode: Mode) -> &mut Self {
        self.mode = Some(mode);
        self
    }
}
