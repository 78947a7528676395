//! The builder for a CMake project.

use super::build::Build;
use crate::base::Result;
use crate::base::error::or_exit;
use crate::driver;
use crate::driver::{Goal, Output};
use std::ffi::OsStr;
use std::path::Path;

/// Builds one library of an unmodified CMake project, and tells cargo to link it.
///
/// The toolkit, the host compiler and the architectures are chosen as for a [`Build`]. The project
/// needs no `install` rule. CMake 3.20 or later is looked for in `CMAKE`, then on `PATH`.
///
/// ```no_run
/// nvcc_build::CMake::new("native").define("WITH_TESTS", "OFF").compile("kernels");
/// ```
#[derive(Clone, Debug)]
pub struct CMake {
    build: Build,
}

impl CMake {
    /// The project whose `CMakeLists.txt` is in this folder. A relative path starts at the
    /// package's root.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        let mut build = Build::new();
        build.settings.cmake.source_dir = folder.as_ref().to_owned();
        Self { build }
    }

    /// Sets a variable in CMake's cache, as `-DNAME=value` does.
    pub fn define(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.build.settings.cmake.defines.push((name.to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Sets the build type, such as `Release`. The default follows cargo's profile.
    pub fn profile(&mut self, build_type: &str) -> &mut Self {
        self.define("CMAKE_BUILD_TYPE", build_type)
    }

    /// Names the generator, such as `Ninja`, in place of `CMAKE_GENERATOR`.
    pub fn generator(&mut self, name: &str) -> &mut Self {
        self.build.settings.cmake.generator = Some(name.to_owned());
        self
    }

    /// Builds a static, shared, object or interface library of the project, and has cargo link it
    /// with all that it depends on. On failure it prints a report and exits with status 1.
    ///
    /// It writes `$OUT_DIR/TARGET.info.rs` and sets `cfg`s as [`Build::compile`] does.
    pub fn compile(&self, target: &str) -> Output {
        or_exit(self.try_compile(target))
    }

    /// [`compile`](Self::compile), returning any error.
    pub fn try_compile(&self, target: &str) -> Result<Output> {
        driver::run(&self.build.settings, target, Goal::CMake)
    }

    /// As [`Build::default_archs`].
    pub fn default_archs(&mut self, list: &str) -> &mut Self {
        self.build.default_archs(list);
        self
    }

    /// As [`Build::fallback_archs`].
    pub fn fallback_archs(&mut self, list: &str) -> &mut Self {
        self.build.fallback_archs(list);
        self
    }

    /// As [`Build::min_arch`].
    pub fn min_arch(&mut self, number: u32) -> &mut Self {
        self.build.min_arch(number);
        self
    }

    /// As [`Build::fetch`].
    pub fn fetch(&mut self, fetch: bool) -> &mut Self {
        self.build.fetch(fetch);
        self
    }

    /// As [`Build::optional`].
    pub fn optional(&mut self, optional: bool) -> &mut Self {
        self.build.optional(optional);
        self
    }

    /// As [`Build::ccbin`]. It compiles the project's C++ too.
    pub fn ccbin(&mut self, compiler: impl AsRef<Path>) -> &mut Self {
        self.build.ccbin(compiler);
        self
    }

    /// As [`Build::target`].
    pub fn target(&mut self, triple: &str) -> &mut Self {
        self.build.target(triple);
        self
    }

    /// As [`Build::host`].
    pub fn host(&mut self, triple: &str) -> &mut Self {
        self.build.host(triple);
        self
    }

    /// As [`Build::out_dir`].
    pub fn out_dir(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.build.out_dir(folder);
        self
    }

    /// With `false`, cargo is not told what to link and watch, and warnings go to stderr.
    pub fn cargo_metadata(&mut self, print: bool) -> &mut Self {
        self.build.cargo_metadata(print);
        self
    }

    /// As [`Build::export_include`]. The project itself is not told of the folder.
    pub fn export_include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.build.export_include(folder);
        self
    }

    /// As [`Build::header`]. It is read without the project's include folders and macros: give
    /// those with [`clang_arg`](Self::clang_arg).
    pub fn header(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.build.header(path);
        self
    }

    /// As [`Build::checked_in_bindings`].
    pub fn checked_in_bindings(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.build.checked_in_bindings(path);
        self
    }

    /// As [`Build::clang_arg`].
    pub fn clang_arg(&mut self, arg: &str) -> &mut Self {
        self.build.clang_arg(arg);
        self
    }

    /// As [`Build::allow`].
    pub fn allow(&mut self, pattern: &str) -> &mut Self {
        self.build.allow(pattern);
        self
    }

    /// As [`Build::block`].
    pub fn block(&mut self, pattern: &str) -> &mut Self {
        self.build.block(pattern);
        self
    }

    /// As [`Build::map_type`].
    pub fn map_type(&mut self, name: &str, rust_type: &str) -> &mut Self {
        self.build.map_type(name, rust_type);
        self
    }
}
