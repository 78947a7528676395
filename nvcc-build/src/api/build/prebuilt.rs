//! The builder's settings for results that ship ready made.

use super::Build;
use std::path::Path;

impl Build {
    /// Names a folder of the package that holds this build's results, ready made. Users then need
    /// no toolkit, C++ compiler or libclang, and no feature of this crate.
    ///
    /// A build with `NVCC_BUILD_PREBUILT=update` writes the folder, `check` compiles and fails if
    /// a byte differs, and `off` ignores it. Any other build uses it if the sources, headers and
    /// settings are what they were and it has code for the wanted GPUs, and compiles if not.
    /// A build that is skipped, or is for a target without CUDA, takes the generated Rust alone.
    ///
    /// It is for [`compile_fatbins`](Self::compile_fatbins), and for the static library of
    /// [`compile`](Self::compile), which is stored for each target. Several calls may share a
    /// folder. [`toolkit`](Self::toolkit) and [`archs`](Self::archs) still look for a toolkit,
    /// so ask the [`Output`](crate::Output) instead. Where the folder is used, that has no toolkit,
    /// a library comes with no objects, and dependents get no `DEP_<LINKS>_CUDA_ROOT`.
    ///
    /// These variables ask for other code, so a build that has one compiles, and `update` fails:
    ///
    /// - flags in `NVCC_PREPEND_FLAGS` or `NVCC_APPEND_FLAGS`, but for `-ccbin`, threads and
    ///   architectures;
    /// - `PTXAS_FLAGS` and the others that nvcc hands to its tools, `CL`, `_CL_` and
    ///   `CCC_OVERRIDE_OPTIONS`;
    /// - arguments in `CXX`; with C++ files `CXXFLAGS`; with C files `CFLAGS` and arguments in `CC`;
    /// - `CXXSTDLIB`, for a library;
    /// - an `NVCC_BUILD_MODE` that is not the script's, `NVCC_BUILD_PARTS` and `NVCC_BUILD_DEP_<NAME>`;
    /// - a `CPATH`, or one of its kin, that leads to a header which may be included.
    ///
    /// A shared library of [`link_lib`](Self::link_lib), such as cuBLAS, is not stored. The user
    /// needs the same major version of it in [`link_search`](Self::link_search), `LIBRARY_PATH`,
    /// `CUDA_HOME`, `CUDA_PATH`, `CONDA_PREFIX`, `/usr/local/cuda`, `LD_LIBRARY_PATH` or the
    /// system's folders.
    ///
    /// ```no_run
    /// nvcc_build::Build::new().source_dir("kernels").prebuilt("prebuilt").compile("kernels");
    /// ```
    pub fn prebuilt(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.settings.prebuilt = Some(folder.as_ref().to_owned());
        self
    }

    /// Says where the files of the [`prebuilt`](Self::prebuilt) folder's `code/` are downloaded
    /// from, if the package leaves them out. `NVCC_BUILD_PREBUILT_URL` beats this.
    ///
    /// The user's curl fetches `URL/FILE` once for all builds, and each file is checked against the
    /// hash in the package's manifest. If that fails, the build compiles.
    ///
    /// The URL has no `?`, `#` or blank. curl's own settings, such as `.curlrc` and `https_proxy`,
    /// apply. Redirects go only to http or https, and a server is given up if it does not connect
    /// in 20 s, or sends under 1 KB/s for 30 s.
    pub fn prebuilt_url(&mut self, url: &str) -> &mut Self {
        self.settings.prebuilt_url = Some(url.to_owned());
        self
    }
}
