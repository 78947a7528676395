//! The builder's settings for what is made of the objects.

use super::Build;
use crate::plan::Cudart;
use std::path::Path;

impl Build {
    /// Builds a shared library. The package's programs find it through an rpath into the build
    /// folder, so they do not survive `cargo install`.
    ///
    /// `libNAME.so` has that SONAME and holds the CUDA runtime, so a C program needs `-lNAME` alone.
    /// Calls within it are bound to its own functions (`-Bsymbolic-functions`). Two shared libraries
    /// in one program need different names. The host flags `--sysroot`, `-B`, `-fuse-ld=` and
    /// `--target=` are repeated when it is linked.
    pub fn shared(&mut self, shared: bool) -> &mut Self {
        self.settings.shared = shared;
        self
    }

    /// Compiles relocatable device code and links it, so that device code can span files and
    /// kernels can launch kernels. On a later GPU the driver compiles and links the
    /// objects' PTX, so every file has to have some.
    ///
    /// - The driver links PTX without LTO, and leaves out a group that has none; kernels that do not
    ///   call into that group still run. With no PTX at all, a launch on a later GPU fails with error
    ///   500. `cuobjdump` shows this PTX only with `-all`.
    /// - The build needs at least one `.cu` file of its own.
    /// - These flags of the build or of a group reach the device link too: `-Xnvlink`, `-Xptxas`,
    ///   `-Xfatbin`, `-maxrregcount`, `-split-compile`, `-G`, `-lineinfo`, `-w`, `-Werror`,
    ///   `-res-usage`, and the options for compression and floating point.
    pub fn rdc(&mut self, rdc: bool) -> &mut Self {
        self.settings.rdc = rdc;
        self
    }

    /// Optimises device code across files. It implies [`rdc`](Self::rdc). The PTX for later GPUs is
    /// kept, and takes no part in that.
    ///
    /// Since there is one link, a group's `-Xptxas` applies to all files, and so does the lowest
    /// `-maxrregcount`. A group for an architecture that the build itself does not list, such as `90a`,
    /// is linked with the rest but takes no part in LTO.
    pub fn lto(&mut self, lto: bool) -> &mut Self {
        self.settings.lto = lto;
        self
    }

    /// Chooses how the CUDA runtime is linked. The default is [`Cudart::Static`].
    pub fn cudart(&mut self, cudart: Cudart) -> &mut Self {
        self.settings.cudart = cudart;
        self
    }

    /// Links one of NVIDIA's libraries by name: `cublas`, `curand_static`, `nvrtc`, or `cuda` for
    /// the driver. With [`rdc`](Self::rdc), the device code of a static library joins the device link.
    ///
    /// The name may be in any case. The file is looked for in the folders of
    /// [`link_search`](Self::link_search), the toolkit, the wheels beside a toolkit from pip,
    /// `LIBRARY_PATH` (`LIB` on Windows) and the system's folders. One that is found is not downloaded.
    ///
    /// `cuda` and `nvidia-ml` link through the toolkit's stubs, which are libraries with the right
    /// names and no code, and which are never searched at run time. pip's toolkit for Linux has none,
    /// so there the installed driver is used, or a stub is made from `cuda.h` or `nvml.h`.
    pub fn link_lib(&mut self, name: &str) -> &mut Self {
        self.settings.link_libs.push(name.to_owned());
        self
    }

    /// Asks for the headers of one of NVIDIA's libraries, such as `curand` for `curand_kernel.h`,
    /// and links nothing. If the toolkit was [fetched](Self::fetch) and lacks them, they are fetched
    /// too. With any other toolkit, the error for a missing header says how to install it.
    pub fn library_headers(&mut self, name: &str) -> &mut Self {
        self.settings.library_headers.push(name.to_owned());
        self
    }

    /// Adds a folder in which [`link_lib`](Self::link_lib) looks first. It need not exist.
    pub fn link_search(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.settings.link_search.push(folder.as_ref().to_owned());
        self
    }

    /// Names the C++ runtime, such as `c++` or `static=stdc++`, in place of `CXXSTDLIB`. With `None`,
    /// cargo is told of none. MSVC's objects name their own.
    ///
    /// By default the program gets the shared runtime of rustc's linker. If the host compiler's is newer,
    /// as conda's often is, it gets that compiler's `libstdc++.a`; or its shared one, through an rpath,
    /// if the build is [`shared`](Self::shared) or links a shared library that is not NVIDIA's.
    pub fn cpp_link_stdlib<'a>(&mut self, library: impl Into<Option<&'a str>>) -> &mut Self {
        self.settings.cpp_library = Some(library.into().map(str::to_owned));
        self
    }

    /// For MSVC, chooses between `/MT` and `/MD`. The default follows the target feature
    /// `crt-static`. Other compilers have no such choice.
    pub fn static_crt(&mut self, static_crt: bool) -> &mut Self {
        self.settings.static_crt = Some(static_crt);
        self
    }

    /// Links each object of a static library, even one that nothing refers to.
    pub fn whole_archive(&mut self, whole: bool) -> &mut Self {
        self.settings.whole_archive = whole;
        self
    }

    /// Adds a folder of headers, for this build and for those of the crates that depend on this
    /// one. The package needs a `links` key.
    pub fn export_include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        let folder = folder.as_ref().to_owned();
        self.settings.exported_includes.push(folder);
        self
    }
}
