//! The builder's settings for what is made of the objects.

use super::Build;
use crate::plan::Cudart;
use std::path::Path;

impl Build {
    /// Builds a shared library. The package's programs find it through an rpath into the build
    /// folder, so they do not survive `cargo install`.
    pub fn shared(&mut self, shared: bool) -> &mut Self {
        self.settings.shared = shared;
        self
    }

    /// Compiles relocatable device code and links it, so that device code can span files and
    /// kernels can launch kernels. On a later GPU the driver compiles and links the
    /// objects' PTX, so every file has to have some.
    pub fn rdc(&mut self, rdc: bool) -> &mut Self {
        self.settings.rdc = rdc;
        self
    }

    /// Optimises device code across files. It implies [`rdc`](Self::rdc). The PTX for later GPUs is
    /// kept, and takes no part in that.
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
    pub fn link_lib(&mut self, name: &str) -> &mut Self {
        self.settings.link_libs.push(name.to_owned());
        self
    }

    /// Asks for the headers of one of NVIDIA's libraries, such as `curand` for `curand_kernel.h`,
    /// and links nothing. They are fetched where [`link_lib`](Self::link_lib) would fetch the library.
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
