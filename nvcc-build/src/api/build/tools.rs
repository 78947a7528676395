//! The builder's settings for the toolkit and the architectures, and the questions about them.

use super::Build;
use crate::base::error::or_exit;
use crate::base::{Cargo, Result};
use crate::cuda::{Archs, Toolkit};
use crate::driver::archs;
use crate::plan::Settings;
use std::ffi::OsStr;
use std::path::Path;

impl Build {
    /// The architectures to build unless the user sets `CUDA_ARCHS`, in any spelling that it takes.
    /// Those that the toolkit lacks are dropped with a warning.
    ///
    /// Entries are separated by commas, semicolons or spaces. Case, quotes and square brackets are
    /// ignored.
    pub fn default_archs(&mut self, list: &str) -> &mut Self {
        self.settings.default_archs = Some(list.to_owned());
        self
    }

    /// The architectures to build if nothing names any and the machine has no GPU.
    /// Without this it is `all-major`, and on Arm the Jetsons too.
    pub fn fallback_archs(&mut self, list: &str) -> &mut Self {
        self.settings.fallback_archs = Some(list.to_owned());
        self
    }

    /// Leaves out architectures below this one, such as 80. It is an error if none is left.
    pub fn min_arch(&mut self, number: u32) -> &mut Self {
        self.settings.main.min_arch(number);
        self
    }

    /// Downloads a toolkit if none is installed. `NVCC_BUILD_FETCH` beats this.
    ///
    /// That is CUDA 13, with pip. If the build is for this machine's GPUs, and they or their driver
    /// are too old for 13, it is CUDA 12, with conda, mamba or micromamba.
    ///
    /// pip's settings that say what to install or where, such as a prefix or a file of constraints, do
    /// not apply. Only what was fetched is ever replaced or removed: a folder of yours in the
    /// toolkit's place is an error, and a toolkit to which you added a file survives
    /// `cargo nvcc cache clean --toolkits`.
    pub fn fetch(&mut self, fetch: bool) -> &mut Self {
        self.settings.fetch = fetch;
        self
    }

    /// Skips the build if no toolkit that will do is installed, or the target has no CUDA. Rust code
    /// tells by `cfg(cuda_built)`. A toolkit that was named and is broken is still an error.
    ///
    /// If [`fetch`](Self::fetch) cannot download one, the build is skipped too, and a later one tries
    /// again. A download with a wrong hash is an error.
    ///
    /// After a build that found no toolkit, cargo runs the script again once one is installed.
    pub fn optional(&mut self, optional: bool) -> &mut Self {
        self.settings.optional = optional;
        self
    }

    /// Names the toolkit's folder, in place of `CUDA_HOME` and of any search. It is an error if no
    /// usable toolkit is there.
    pub fn toolkit_dir(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.settings.toolkit_dir = Some(folder.as_ref().to_owned());
        self
    }

    /// Names the archiver, in place of `AR`.
    ///
    /// The arguments in `AR` and `ARFLAGS` come before ar's operation. The operation letters that a
    /// Makefile would pass, as in `ARFLAGS=rcs`, are left out, and an archive is never thin.
    pub fn archiver(&mut self, archiver: impl AsRef<Path>) -> &mut Self {
        self.settings.archiver = Some(archiver.as_ref().to_owned());
        self
    }

    /// Sets a variable for the compilers, the archiver and the linker of a shared library, and for
    /// this crate, which reads it in place of the user's. Its value is part of each cache key.
    /// libclang does not see it.
    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        let (name, value) = (name.as_ref().to_string_lossy(), value.as_ref().to_string_lossy());
        self.settings.env.insert(name.into_owned(), value.into_owned());
        self
    }

    /// Names the host compiler, in place of `NVCC_CCBIN`, `CUDAHOSTCXX` and `CXX`.
    ///
    /// The arguments in `CXX` then do not apply. Otherwise they reach every file, except that a `-std`
    /// reaches only C++ files.
    pub fn ccbin(&mut self, compiler: impl AsRef<Path>) -> &mut Self {
        self.settings.ccbin = Some(compiler.as_ref().to_owned());
        self
    }

    /// Sets the triple to build for. The default is cargo's `TARGET`.
    pub fn target(&mut self, triple: &str) -> &mut Self {
        self.settings.target = Some(triple.to_owned());
        self
    }

    /// Sets the triple of the machine that builds. The default is cargo's `HOST`.
    pub fn host(&mut self, triple: &str) -> &mut Self {
        self.settings.host = Some(triple.to_owned());
        self
    }

    /// Sets the folder for all outputs. The default is cargo's `OUT_DIR`; outside a build script
    /// there is none. A file in it that no build wrote is never replaced or removed.
    pub fn out_dir(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.settings.out_dir = Some(folder.as_ref().to_owned());
        self
    }

    /// With `false` nothing is printed for cargo, and warnings go to stderr.
    ///
    /// A script that links by itself then reads [`Output::link_libs`](crate::Output::link_libs) and
    /// its neighbours.
    pub fn cargo_metadata(&mut self, print: bool) -> &mut Self {
        self.settings.without_directives = !print;
        self
    }

    /// The toolkit that this build will use, or `None` if the build will be skipped. On failure it
    /// prints a report and exits with status 1.
    pub fn toolkit(&self) -> Option<Toolkit> {
        or_exit(self.try_toolkit())
    }

    /// [`toolkit`](Self::toolkit), returning any error.
    pub fn try_toolkit(&self) -> Result<Option<Toolkit>> {
        self.ask(|_, _, toolkit| Ok(toolkit))
    }

    /// The architectures that this build will target; none if it will be skipped. On failure it
    /// prints a report and exits with status 1.
    pub fn archs(&self) -> Archs {
        or_exit(self.try_archs())
    }

    /// [`archs`](Self::archs), returning any error.
    pub fn try_archs(&self) -> Result<Archs> {
        let selected = self.ask(|cargo, settings, toolkit| {
            archs::select(cargo, settings, &toolkit, &settings.resolve_target(cargo))
        })?;
        Ok(selected.map(|selected| selected.archs).unwrap_or_default())
    }

    /// A script chooses files by the answer, so what it rests on is watched.
    fn ask<T>(
        &self,
        question: impl FnOnce(&Cargo, &Settings, Toolkit) -> Result<T>,
    ) -> Result<Option<T>> {
        let settings = self.settings.with_arch_flags();
        let cargo = settings.cargo();
        let toolkit = settings.find_toolkit(&cargo)?;
        let answer = toolkit.map(|toolkit| question(&cargo, &settings, toolkit)).transpose()?;
        cargo.print(!self.settings.without_directives)?;
        Ok(answer)
    }
}
