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
    /// A `.h` file is read as C, and as C++ if that fails. Any other is read as C++, with the CUDA
    /// runtime's API included. One with device code that bindgen cannot read is read as CUDA, which
    /// needs a toolkit.
    ///
    /// Where a source sees an item differently, Rust gets the source's version. If two sources differ
    /// from each other, the item gets a name for each, with a warning.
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
    ///
    /// - The functions are taken from the compiled objects, so macros, `#if` and `extern "C" { }` work
    ///   as they do for the compiler, and `__CUDA_ARCH__` is undefined. Kernels, device functions and
    ///   inline functions are passed over.
    /// - A struct that Rust gets as bytes, such as one with bit-fields, cannot be passed by value.
    /// - If libclang misreads a launcher or crashes, the build fails. Use a newer libclang, or
    ///   [`block`](Self::block) the function and declare it yourself. The tests use version 14.
    /// - A source that gives Rust a struct or an enum is compiled once more, to confirm the layouts.
    ///   The result is cached, so a cached build does not load libclang.
    pub fn bind_launchers(&mut self, bind: bool) -> &mut Self {
        self.settings.bindings.launchers = bind;
        self
    }

    /// Chooses what [`compile_fatbins`](Self::compile_fatbins) makes of each source.
    ///
    /// A fat binary or a cubin is aligned to 16 bytes. PTX ends in a NUL, and its module also has the
    /// text as `PTX: &str`. It needs a driver that is as new as the toolkit, so a build for this
    /// machine's GPUs passes over a newer toolkit.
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
    ///
    /// - Overloads get their parameters appended to their names.
    /// - With [`WrapperKind::Source`], a kernel that has a type which Rust lacks gets the types of
    ///   [`WrapperKind::Ptx`], with a warning.
    /// - A kernel that is missing from the code for this GPU fails at its launch, with
    ///   `CUDA_ERROR_NOT_FOUND`.
    /// - A cluster launch gives `CUDA_ERROR_NOT_SUPPORTED` with a cudarc that has no
    ///   `CudaFunction::cu_function`.
    /// - A kernel's `max_threads` and `min_blocks` are `None` if its architectures differ in them.
    /// - A launcher's function takes a device slice or a raw pointer for each pointer to data, and
    ///   folds a `cudaError_t` into its `Result`. Those of a group that was left out return an error.
    /// - With the feature `bindgen`, [`allow`](Self::allow) and the other settings for bindings apply.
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
    ///
    /// The copy is current while these are unchanged, line endings aside:
    ///
    /// - the defines and the settings for bindings;
    /// - each of the project's headers that was read, including those found through `CPATH`;
    /// - for launchers, the sources and the flags;
    /// - a macro of a group, of nvcc's variables or of a file of options, if one of those files
    ///   mentions it. The last two also count if their name starts with `_` or `CU`.
    ///
    /// A header's layouts are confirmed when the copy is written, and not again. A copy from a skipped
    /// build is unconfirmed. If its headers test `__CUDACC__` or a group's macro, a later build warns,
    /// and uses new bindings if it can make them.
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
    ///
    /// Each struct is `Clone`, `Copy` and `Debug` anyway. A union or a mapped or blocked type allows
    /// none of the others, and `__half` compares by its bits.
    pub fn derive(&mut self, name: &str) -> &mut Self {
        self.settings.bindings.derives.push(name.to_owned());
        self
    }

    /// Makes a struct, enum or typedef an alias of a Rust type with the same layout, as in
    /// `map_type("__half", "half::f16")`.
    ///
    /// For launchers and kernels, its size and alignment are asserted. Inside another struct, a mapped
    /// or blocked type has to be `Copy` and `Debug`.
    pub fn map_type(&mut self, name: &str, rust_type: &str) -> &mut Self {
        self.settings.bindings.mapped.insert(name.to_owned(), rust_type.to_owned());
        self
    }
}
