//! The builder for a CMake project.

use super::build::Build;
use crate::base::Result;
use crate::base::error::or_exit;
use crate::cuda::{Archs, Toolkit};
use crate::driver;
use crate::driver::{Goal, Output};
use crate::plan::Mode;
use std::ffi::OsStr;
use std::path::Path;

/// Builds libraries of an unmodified CMake project, and tells cargo to link them.
///
/// The toolkit, the host compiler and the architectures are chosen as for a [`Build`]. The project
/// needs no `install` rule. CMake 3.20 or later is looked for in `CMAKE`, then on `PATH`.
/// Its CUDA files go through the same cache, job slots and memory budget as those of a `Build`.
///
/// In static and object libraries, `-flto` and `INTERPROCEDURAL_OPTIMIZATION` are turned off for host
/// code. Code with `CUDA_SEPARABLE_COMPILATION` gets its device link, with the `-Xfatbin`, `-Xnvlink`
/// and `-compress-mode` among its compile options, and keeps its PTX for later GPUs.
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
        build.settings.cmake.source_dir = Some(folder.as_ref().to_owned());
        Self { build }
    }

    /// Sets a variable in CMake's cache, as `-DNAME=value` does.
    ///
    /// Unless they are defined here, `BUILD_SHARED_LIBS` is off, `CMAKE_POSITION_INDEPENDENT_CODE` is
    /// on, and `CMAKE_POLICY_VERSION_MINIMUM` is 3.5, so that CMake 4 accepts older projects.
    /// `CMAKE_CUDA_ARCHITECTURES`, `CMAKE_CUDA_COMPILER`, `CMAKE_CUDA_HOST_COMPILER` and
    /// `CUDAToolkit_ROOT` are refused, and the error names the setting to use.
    ///
    /// This crate's own CMake code runs through `CMAKE_PROJECT_INCLUDE_BEFORE`. A project may set that
    /// variable, but a default that it gives only where the variable is unset has to be defined here.
    pub fn define(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.build.settings.cmake.defines.push((name.to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Sets the build type, such as `Release`. The default follows cargo's profile.
    ///
    /// Opt-level 0 gives `Debug`, and `s` and `z` give `MinSizeRel`. The rest give `Release`, or
    /// `RelWithDebInfo` with debug information.
    pub fn profile(&mut self, build_type: &str) -> &mut Self {
        self.define("CMAKE_BUILD_TYPE", build_type)
    }

    /// Names the generator, such as `Ninja`, in place of `CMAKE_GENERATOR`.
    ///
    /// The default is Make, or else Ninja. With MSVC it is Ninja, or else Visual Studio.
    pub fn generator(&mut self, name: &str) -> &mut Self {
        self.build.settings.cmake.generator = Some(name.to_owned());
        self
    }

    /// Adds one argument for the C compiler. Any text arrives as it was given.
    ///
    /// It is added to a `CMAKE_C_FLAGS` that the script defines. A flag that a shell would need quotes
    /// for reaches the project's targets, but not the test programs that CMake compiles while it
    /// configures, and the same then holds for the script's other flags of that language.
    pub fn cflag(&mut self, flag: impl AsRef<OsStr>) -> &mut Self {
        self.add_flag("C", flag.as_ref())
    }

    /// Adds one argument for the C++ compiler. CUDA files do not get it.
    pub fn cxxflag(&mut self, flag: impl AsRef<OsStr>) -> &mut Self {
        self.add_flag("CXX", flag.as_ref())
    }

    /// Adds one argument for the assembler.
    pub fn asmflag(&mut self, flag: impl AsRef<OsStr>) -> &mut Self {
        self.add_flag("ASM", flag.as_ref())
    }

    /// Adds one argument for nvcc, after those in `CUDAFLAGS`. Flags that choose architectures or the
    /// host compiler are refused, as are the characters that nvcc's shell would interpret.
    pub fn cudaflag(&mut self, flag: impl AsRef<OsStr>) -> &mut Self {
        self.add_flag("CUDA", flag.as_ref())
    }

    fn add_flag(&mut self, language: &'static str, flag: &OsStr) -> &mut Self {
        self.build.settings.cmake.flags.push((language, flag.to_owned()));
        self
    }

    /// Sets a variable for CMake and all that it runs, and for this crate, which reads it in place of
    /// the user's. `CFLAGS` and `CXXFLAGS` add to the user's.
    ///
    /// `CMAKE`, which names the program, can only be set for cargo itself.
    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        self.build.env(name, value);
        self
    }

    /// Adds an argument to the command that configures the project.
    pub fn configure_arg(&mut self, arg: impl AsRef<OsStr>) -> &mut Self {
        self.build.settings.cmake.configure_args.push(arg.as_ref().to_owned());
        self
    }

    /// Adds an argument for the tool that builds, such as Make.
    pub fn build_arg(&mut self, arg: impl AsRef<OsStr>) -> &mut Self {
        self.build.settings.cmake.build_args.push(arg.as_ref().to_owned());
        self
    }

    /// Prints CMake's diagnostics and each command of the build. `cargo build -vv` shows them.
    pub fn very_verbose(&mut self, verbose: bool) -> &mut Self {
        self.build.settings.cmake.is_verbose = verbose;
        self
    }

    /// With `false`, the project is built for the CPU alone. No toolkit is looked for, the project
    /// finds none, and the settings for CUDA are passed over.
    ///
    /// ```no_run
    /// nvcc_build::CMake::new("llama.cpp")
    ///     .cuda(std::env::var_os("CARGO_FEATURE_CUDA").is_some())
    ///     .cuda_option("GGML_CUDA")
    ///     .compile("llama");
    /// ```
    pub fn cuda(&mut self, cuda: bool) -> &mut Self {
        self.build.settings.cmake.without_cuda = !cuda;
        self
    }

    /// Names the project's option that turns its CUDA code on. It is set to `ON` if the build has a
    /// toolkit, and else to `OFF`. An [`optional`](Self::optional) build that finds no toolkit then
    /// builds the project for the CPU.
    pub fn cuda_option(&mut self, name: &str) -> &mut Self {
        self.build.settings.cmake.cuda_option = Some(name.to_owned());
        self
    }

    /// Builds and links another library of the project, beside the one that `compile` names.
    pub fn link_target(&mut self, target: &str) -> &mut Self {
        self.build.settings.cmake.link_targets.push(target.to_owned());
        self
    }

    /// Builds another target and does not link it, such as a plug-in, a program or `all`. Each call
    /// adds one. `"install"` stands for [`install(true)`](Self::install).
    ///
    /// Its files are in [`Output::build_dir`]. All targets of one [`compile`](Self::compile) share
    /// that folder, whereas each `compile` has its own.
    pub fn build_target(&mut self, target: &str) -> &mut Self {
        if target == "install" {
            return self.install(true);
        }
        self.build.settings.cmake.build_targets.push(target.to_owned());
        self
    }

    /// Builds all of the project's default targets, and runs its install step.
    /// [`Output::install_dir`] is the prefix, which `define("CMAKE_INSTALL_PREFIX", ..)` can choose.
    ///
    /// By default the prefix is a folder in `OUT_DIR` that is emptied first. If the package has a
    /// `links` key, its dependents find it in `DEP_<LINKS>_ROOT`. What is linked does not change.
    pub fn install(&mut self, install: bool) -> &mut Self {
        self.build.settings.cmake.installs = install;
        self
    }

    /// Has cargo also watch a file or a folder, such as one outside the project that a CMake file
    /// reads with `file(READ)`. It need not exist yet.
    pub fn watch(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.build.settings.cmake.watched.push(path.as_ref().to_owned());
        self
    }

    /// Keeps cargo from watching a file or a folder, such as one that the project writes into its
    /// own source folder.
    ///
    /// That is needed only if the project writes other text each time into a file that is compiled. A
    /// file that it makes and removes, or writes alike each time, gets its earlier time back anyway,
    /// and one that it writes once costs one more run of the script.
    ///
    /// The path gets its earlier time back after a build that wrote it. After any other build it is
    /// left out, and since cargo can watch a folder only as a whole, a new file directly in a folder
    /// above it is then not noticed. Nor is one directly in the package's root.
    pub fn unwatch(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.build.settings.cmake.unwatched.push(path.as_ref().to_owned());
        self
    }

    /// Builds a static, shared, object or interface library of the project, and has cargo link it
    /// with all that it depends on. On failure it prints a report and exits with status 1.
    ///
    /// It writes `$OUT_DIR/TARGET.info.rs` and sets `cfg`s as [`Build::compile`] does.
    ///
    /// `-Bstatic` on the project's link line is an error if a library has no archive, and the C
    /// library is linked as Rust links it. With a compiler whose default is `--no-as-needed`, such as
    /// clang, the program keeps all shared libraries but NVIDIA's and the system's.
    pub fn compile(&self, target: &str) -> Output {
        or_exit(self.try_compile(target))
    }

    /// [`compile`](Self::compile), returning any error.
    pub fn try_compile(&self, target: &str) -> Result<Output> {
        driver::run(&self.build.settings, target, Goal::CMake)
    }

    /// The toolkit that this build will use, or `None` if it is without CUDA or will be skipped. On
    /// failure it prints a report and exits with status 1.
    pub fn toolkit(&self) -> Option<Toolkit> {
        self.build.toolkit()
    }

    /// [`toolkit`](Self::toolkit), returning any error.
    pub fn try_toolkit(&self) -> Result<Option<Toolkit>> {
        self.build.try_toolkit()
    }

    /// The architectures that the project will be given; none if there is no toolkit.
    /// [`Output::archs`] tells what was built. On failure it prints a report and exits with status 1.
    pub fn archs(&self) -> Archs {
        self.build.archs()
    }

    /// [`archs`](Self::archs), returning any error.
    pub fn try_archs(&self) -> Result<Archs> {
        self.build.try_archs()
    }

    /// As [`Build::toolkit_dir`].
    pub fn toolkit_dir(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.build.toolkit_dir(folder);
        self
    }

    /// As [`Build::static_crt`].
    pub fn static_crt(&mut self, static_crt: bool) -> &mut Self {
        self.build.static_crt(static_crt);
        self
    }

    /// As [`Build::cpp_link_stdlib`].
    pub fn cpp_link_stdlib<'a>(&mut self, library: impl Into<Option<&'a str>>) -> &mut Self {
        self.build.cpp_link_stdlib(library);
        self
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

    /// As [`Build::mode`].
    pub fn mode(&mut self, mode: Mode) -> &mut Self {
        self.build.mode(mode);
        self
    }

    /// As [`Build::steps`].
    pub fn steps(&mut self, steps: bool) -> &mut Self {
        self.build.steps(steps);
        self
    }

    /// As [`Build::optional`]: without a toolkit nothing is built, unless there is a
    /// [`cuda_option`](Self::cuda_option).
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
    ///
    /// The output of the `cmake` crate, which runs the configure step, is printed even so, with its
    /// `cargo:root` line.
    pub fn cargo_metadata(&mut self, print: bool) -> &mut Self {
        self.build.cargo_metadata(print);
        self
    }

    /// As [`Build::export_include`]. The project itself is not told of the folder.
    pub fn export_include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.build.export_include(folder);
        self
    }

    /// As [`Build::header`]. It is read after the build, with [`Output::include_dirs`] and
    /// [`Output::defines`], so it may include files that the project generates.
    ///
    /// For each set of flags, one source that includes it confirms its layouts. A skipped build, as on
    /// docs.rs, does not run CMake, and needs [`checked_in_bindings`](Self::checked_in_bindings).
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

    /// As [`Build::derive`].
    pub fn derive(&mut self, name: &str) -> &mut Self {
        self.build.derive(name);
        self
    }

    /// As [`Build::map_type`].
    pub fn map_type(&mut self, name: &str, rust_type: &str) -> &mut Self {
        self.build.map_type(name, rust_type);
        self
    }
}
