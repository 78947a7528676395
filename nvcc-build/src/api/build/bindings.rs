//! The builder's settings for the Rust code that it generates.

use super::Build;
use crate::plan::{ImageKind, WrapperKind};
use std::path::Path;

impl Build {
    /// Declares the items of this header in `$OUT_DIR/NAME.rs`, with the types that they use.
    ///
    /// The compiler of each source that includes it confirms the layouts. That needs the feature
    /// `bindgen` and libclang, unless [`checked_in_bindings`](Self::checked_in_bindings) are current.
    ///
    /// ```no_run
    /// nvcc_build::Build::new()
    ///     .source_dir("kernels")
    ///     .header("kernels/launchers.h")
    ///     .compile("kernels");
    /// ```
    pub fn header(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.settings.bindings.headers.push(path.as_ref().to_owned());
        self
    }

    /// Declares each `extern "C"` host function that the sources define in `$OUT_DIR/NAME.rs`, with
    /// the types that it uses. No header is needed. One that cannot be bound is named in a warning.
    ///
    /// That needs the feature `bindgen` and libclang, unless
    /// [`checked_in_bindings`](Self::checked_in_bindings) are current.
    pub fn bind_launchers(&mut self, bind: bool) -> &mut Self {
        self.settings.bindings.launchers = bind;
        self
    }

    /// Chooses what [`compile_fatbins`](Self::compile_fatbins) makes of each source.
    pub fn image_kind(&mut self, kind: ImageKind) -> &mut Self {
        self.settings.image_kind = kind;
        self
    }

    /// Has [`compile_fatbins`](Self::compile_fatbins) write a `Module` for each source, with a method
    /// to launch each kernel. With [`bind_launchers`](Self::bind_launchers), each launcher gets a
    /// function that takes cudarc's streams and buffers. The crate has to depend on cudarc.
    ///
    /// Names and signatures are the same whatever features are on and whatever is installed. If a
    /// feature or libclang is needed for them and is missing, the build fails.
    pub fn cudarc_wrapper_kind(&mut self, kind: WrapperKind) -> &mut Self {
        self.settings.wrapper_kind = Some(kind);
        self
    }

    /// Names a copy of the bindings that is kept with the sources. It is used, with no need for
    /// libclang or the feature `bindgen`, as long as the files and settings that it was made from
    /// are unchanged. Either way the crate includes `$OUT_DIR/NAME.rs`.
    ///
    /// A build with `NVCC_BUILD_BINDINGS=update` writes the copy, and one with
    /// `NVCC_BUILD_BINDINGS=check` fails unless it is current.
    pub fn checked_in_bindings(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.settings.bindings.checked_in = Some(path.as_ref().to_owned());
        self
    }

    /// Adds one argument for libclang.
    pub fn clang_arg(&mut self, arg: &str) -> &mut Self {
        self.settings.bindings.clang_args.push(arg.to_owned());
        self
    }

    /// Binds only the items whose whole name matches this or another allowed regular expression,
    /// and the types that they use.
    pub fn allow(&mut self, pattern: &str) -> &mut Self {
        self.settings.bindings.allow.push(pattern.to_owned());
        self
    }

    /// Leaves out the items whose whole name matches this regular expression. If a blocked type is
    /// used, the crate has to define it.
    pub fn block(&mut self, pattern: &str) -> &mut Self {
        self.settings.bindings.block.push(pattern.to_owned());
        self
    }

    /// Derives `PartialEq`, `Eq`, `PartialOrd`, `Ord` or `Hash`, and the traits that it needs, for
    /// each generated struct whose fields allow it. One with a float gets no `Eq`.
    pub fn derive(&mut self, name: &str) -> &mut Self {
        self.settings.bindings.derives.push(name.to_owned());
        self
    }

    /// Makes a struct, enum or typedef an alias of a Rust type with the same layout, as in
    /// `map_type("__half", "half::f16")`.
    pub fn map_type(&mut self, name: &str, rust_type: &str) -> &mut Self {
        self.settings.bindings.mapped.insert(name.to_owned(), rust_type.to_owned());
        self
    }
}
