//! The builder's settings for how sources are compiled.

use super::Build;
use crate::plan::{Mode, macro_name};
use std::ffi::OsStr;
use std::path::Path;

impl Build {
    /// Adds a folder to search for headers.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.settings.main.include(folder);
        self
    }

    /// Adds folders to search for headers.
    pub fn includes(&mut self, folders: impl IntoIterator<Item = impl AsRef<Path>>) -> &mut Self {
        folders.into_iter().fold(self, Self::include)
    }

    /// Defines a macro. Any value that has no line break arrives intact.
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        self.settings.undefines.retain(|earlier| earlier != macro_name(name));
        self.settings.main.define(name, value);
        self
    }

    /// Removes a macro (`-U`), in every language. A later [`define`](Self::define) brings it back,
    /// and so does a group's.
    pub fn undefine(&mut self, name: &str) -> &mut Self {
        self.settings.main.defines.retain(|(earlier, _)| macro_name(earlier) != name);
        self.settings.undefines.push(name.to_owned());
        self
    }

    /// Adds one argument for nvcc. It does not reach `.c` and `.cpp` files.
    ///
    /// Flags that choose architectures, rdc or the kind of output are refused, as are the
    /// characters that nvcc's shell would interpret.
    ///
    /// With `--keep`, nvcc's intermediate files are kept even if the compile fails, below `OUT_DIR` or
    /// in the `--keep-dir`. Each name has a hash after the source's stem, so sources of one name do
    /// not clash. Such files are compiled on each run of the script, without a wrapper.
    pub fn flag(&mut self, flag: impl AsRef<OsStr>) -> &mut Self {
        self.settings.main.flag(flag);
        self
    }

    /// Adds arguments for nvcc.
    pub fn flags(&mut self, flags: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        flags.into_iter().fold(self, Self::flag)
    }

    /// Adds one argument for nvcc, unless a trial compile with it fails or warns. It has to be one
    /// word, as `-maxrregcount=64` and `-Xcompiler=-fno-plt` are.
    ///
    /// The trial is repeated on each run of the script. For `-Xptxas=..` and the other device tools it
    /// takes a whole CUDA compile.
    pub fn flag_if_supported(&mut self, flag: impl AsRef<OsStr>) -> &mut Self {
        self.settings.optional_flags.push(flag.as_ref().to_string_lossy().into_owned());
        self.flag(flag)
    }

    /// Adds one argument for the host compiler, both under nvcc and for `.c` and `.cpp` files.
    ///
    /// The libraries that a flag needs are linked, as for `-fopenmp`, `-fopenacc`, `-fsanitize=`,
    /// `--coverage`, `-fprofile-generate`, `-stdlib=` and `-static-libstdc++`.
    ///
    /// `-flto` is turned off with a warning, since rustc's linker needs machine code. C and C++ files
    /// keep it in a shared library, and with clang under `-Clinker-plugin-lto`.
    pub fn host_flag(&mut self, flag: impl AsRef<OsStr>) -> &mut Self {
        self.settings.main.host_flag(flag);
        self
    }

    /// Sets the C++ standard, such as `c++17`. It does not reach `.c` files. With MSVC, `c++23`
    /// becomes `/std:c++latest` for `.cpp` files.
    pub fn std(&mut self, standard: &str) -> &mut Self {
        self.settings.std = Some(standard.to_owned());
        self
    }

    /// Sets the optimisation level of host code, 0 to 3. The default is the cargo profile's.
    /// Device code is optimised fully in every profile.
    pub fn opt_level(&mut self, level: u32) -> &mut Self {
        self.settings.opt_level = Some(level);
        self
    }

    /// Gives host code debug information. The default is the cargo profile's.
    pub fn debug(&mut self, debug: bool) -> &mut Self {
        self.settings.debug = Some(debug);
        self
    }

    /// With `true` the host compiler warns of more (`-Wall -Wextra`); with `false` nothing warns.
    /// The default is each compiler's own.
    pub fn warnings(&mut self, warnings: bool) -> &mut Self {
        self.settings.warnings = Some(warnings);
        self
    }

    /// Makes each warning an error.
    pub fn warnings_into_errors(&mut self, into_errors: bool) -> &mut Self {
        self.settings.warnings_into_errors = into_errors;
        self
    }

    /// Gives device code line numbers for profilers (`-lineinfo`). The result is then cached for
    /// one folder and one set of mtimes only.
    pub fn line_info(&mut self, line_info: bool) -> &mut Self {
        self.settings.line_info = line_info;
        self
    }

    /// Compiles device code for cuda-gdb (`-G`), which makes kernels many times slower.
    pub fn device_debug(&mut self, device_debug: bool) -> &mut Self {
        self.settings.device_debug = device_debug;
        self
    }

    /// Trades nvcc's exact machine code for a faster build. `NVCC_BUILD_MODE` beats this. Where the
    /// toolkit lacks the mode, the code is built exactly, with a warning.
    pub fn mode(&mut self, mode: Mode) -> &mut Self {
        self.settings.mode = mode;
        self
    }

    /// With `false`, each file is given to nvcc whole. With `true`, its steps are run and cached one
    /// by one even on a toolkit where that has not been tested. `NVCC_BUILD_STEPS` beats this.
    ///
    /// `false` also silences the warning that a platform has no steps.
    pub fn steps(&mut self, steps: bool) -> &mut Self {
        self.settings.steps = Some(steps);
        self
    }
}
