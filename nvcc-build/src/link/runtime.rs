//! Tells rustc what a library of CUDA code needs around it.

use super::libraries::{Kind, Library};
use super::{host_libraries, libraries};
use crate::base::collections::{Gather, PushAll};
use crate::base::text::strings;
use crate::base::{Cargo, Error, ErrorKind, Paths, Result, fs};
use crate::cuda::dialect::fill;
use crate::cuda::host::check_archiver;
use crate::cuda::{Dialect, Target, Toolkit};
use crate::plan::{Cudart, HostContext, metadata_key};
use std::path::PathBuf;

/// The key under which a crate exports the folders of its shared libraries, before its name.
pub(crate) const RPATH_KEY: &str = "nvcc_build_rpath";

/// Each list is in the order that GNU ld needs: a library before those that it uses.
#[derive(Clone, Default)]
pub(crate) struct Runtime {
    pub(crate) libraries: Vec<Library>,
    pub(crate) system_libraries: Vec<String>,
    /// The host flags that a link by the host compiler repeats.
    pub(super) host_flags: Vec<String>,
    /// For the linker itself.
    pub(super) options: Vec<String>,
}

impl Runtime {
    pub(crate) fn resolve(context: HostContext, toolkit: &Toolkit) -> Result<Self> {
        let settings = context.settings;
        let find = |name: &str| libraries::find(context, toolkit, name);
        let mut found = Vec::new();
        for name in &settings.link_libs {
            found.push(find(name)?);
            for companion in libraries::companions(name) {
                found.extend(find(companion));
            }
        }
        if found
            .iter()
            .any(|library| library.kind == Kind::Static && libraries::is_nvidias(&library.name))
        {
            // NVIDIA's static libraries share this one, which some toolkits have merged into them.
            found.extend(find("culibos"));
        }
        if settings.links_device_code() {
            found.push(find("cudadevrt")?);
        }
        match settings.cudart {
            Cudart::Static => found.push(find("cudart_static")?),
            Cudart::Shared => found.push(find("cudart")?),
            Cudart::None => {}
        }
        Ok(Self { libraries: found, ..Self::of_system(context)? })
    }

    /// MSVC's objects name their runtime libraries themselves.
    pub(super) fn of_system(context: HostContext) -> Result<Self> {
        let HostContext { cargo, tools, .. } = context;
        check_archiver(cargo, tools.target, tools.archiver)?;
        let mut runtime = Self::default();
        if !tools.target.is_msvc() {
            refuse_static_c_library(context)?;
            let named = host_libraries::named_cpp_library(context)?;
            runtime.system_libraries.push(named.map_or("stdc++".into(), |cpp| cpp.name));
            runtime.system_libraries.extend(strings(&host_libraries::OF_THE_SYSTEM));
        }
        Ok(runtime)
    }

    /// Adds what the host compiler would link for code that it compiled with these flags.
    pub(super) fn with_host_libraries(
        mut self,
        context: HostContext,
        flags: Vec<String>,
    ) -> Result<Self> {
        let HostContext { settings, paths, tools, .. } = context;
        if tools.target.is_msvc() {
            return Ok(self);
        }
        // NVIDIA's libraries have C interfaces, or a C++ runtime of their own.
        let shares_cpp = |library: &Library| {
            library.kind == Kind::Shared && !libraries::is_nvidias(&library.name)
        };
        let stands_alone = !settings.shared && !self.libraries.iter().any(shares_cpp);
        let compiler = tools.host.command(&tools.host.path).args(&flags).cwd(&paths.root);
        // A project that is built without CUDA may be for a system that has no librt.
        let is_linux =
            tools.target.triple.contains("-linux-") && !tools.target.triple.contains("android");
        self.system_libraries
            .retain(|name| is_linux && host_libraries::OF_THE_SYSTEM.contains(&name.as_str()));
        for library in host_libraries::find(context, compiler, stands_alone)? {
            // rustc takes each library once.
            self.libraries.retain(|earlier| earlier.name != library.name);
            let place = if is_loaded_first(&library) { 0 } else { self.libraries.len() };
            self.libraries.insert(place, library);
        }
        self.host_flags = flags;
        Ok(self)
    }

    /// Adds the build's own shared library, before all that it uses.
    pub(super) fn with_shared_library(mut self, name: &str) -> Self {
        let place = self.libraries.iter().take_while(|library| is_loaded_first(library)).count();
        let own = Library { name: name.to_owned(), path: PathBuf::new(), kind: Kind::ByName };
        self.libraries.insert(place, own);
        self
    }

    /// For a link that the host compiler does.
    pub(crate) fn arguments(&self, dialect: &Dialect) -> Vec<String> {
        let mut arguments = Vec::new();
        for Library { name, path, kind } in &self.libraries {
            match kind {
                Kind::ByName => arguments.push(fill(dialect.system_library, name)),
                // The compiler would add the shared one too.
                Kind::Static if name == "stdc++" => arguments.push("-static-libstdc++".into()),
                _ => arguments.push(path.display().to_string()),
            }
        }
        arguments
            .push_all(self.system_libraries.iter().map(|name| fill(dialect.system_library, name)));
        arguments
    }

    /// The folders that the loader has to be told of.
    pub(crate) fn rpaths(&self, target: &Target) -> Vec<PathBuf> {
        let shared = self.libraries.iter().filter(|library| library.kind == Kind::Shared);
        let mut folders =
            shared.filter_map(|library| Some(library.path.parent()?.to_owned())).into_vec();
        let system = libraries::system_folders(target);
        folders.retain(|folder| !system.contains(folder));
        folders.dedup();
        folders
    }

    /// Links through a folder that gets a symlink to each library. A toolkit's own folder on the
    /// search path could supply another crate's libraries too, and may lack the unversioned names.
    pub(super) fn emit(&self, cargo: &Cargo, paths: &Paths, dialect: &Dialect) -> Result<()> {
        let folder = &folder(paths);
        // What an earlier call of this script has told cargo of must stay.
        if !cargo.has_printed_search(folder) {
            fs::create_empty_dir(folder)?;
        }
        cargo.link_search(folder);
        for library in &self.libraries {
            let (name, Library { path, kind, .. }) = (library.linked_name(), library);
            let (rustc_kind, file) = match kind {
                Kind::Static => ("static", dialect.static_library),
                Kind::WholeArchive => ("static:+whole-archive", dialect.static_library),
                Kind::Shared | Kind::Driver => ("dylib", dialect.import_library),
                Kind::ByName => {
                    match name.strip_prefix(':') {
                        Some(file) => cargo.link_lib("dylib:+verbatim", file),
                        None => cargo.link_lib("dylib", &name),
                    }
                    continue;
                }
            };
            fs::link(path, &folder.join(fill(file, &name)))?;
            cargo.link_lib(rustc_kind, &name);
            cargo.watch(path);
            // That is how `cargo run` finds it for a dependent's program, by its SONAME.
            if *kind == Kind::Shared && paths.outside_the_build(path).is_none() {
                cargo.link_search(path.parent().unwrap_or(folder));
                cargo.search_at_run_time(path.parent().unwrap_or(folder));
            }
        }
        self.system_libraries.iter().for_each(|name| cargo.link_lib("dylib", name));
        self.options.iter().for_each(|option| cargo.link_arg(option));
        Ok(())
    }
}

pub(super) fn folder(paths: &Paths) -> PathBuf {
    paths.work.join("lib")
}

/// rustc would link a program with no loader against shared libraries, and it would crash at once.
fn refuse_static_c_library(HostContext { cargo, tools, .. }: HostContext) -> Result<()> {
    if !cargo.has_target_feature("crt-static") || !tools.target.triple.contains("-linux-gnu") {
        return Ok(());
    }
    Err(Error::new(ErrorKind::UnsupportedTarget, "the target feature crt-static cannot be used on Linux")
        .note("NVIDIA's driver and the C++ runtime are shared libraries, which a static program cannot load")
        .help("remove -Ctarget-feature=+crt-static from RUSTFLAGS or .cargo/config.toml")
        .help("the CUDA runtime is linked statically anyway; CXXSTDLIB=static=stdc++ adds the C++ one"))
}

impl Library {
    /// The name under which the linker finds it. `cargo run` puts our folder on the loader's path,
    /// where a `libcuda.so` that is a stub would be opened in place of the driver.
    pub(super) fn linked_name(&self) -> String {
        if self.kind == Kind::Driver { format!("{}-stub", self.name) } else { self.name.clone() }
    }
}

/// A sanitizer's shared runtime refuses to start behind any other library.
fn is_loaded_first(library: &Library) -> bool {
    let is_shared = [Kind::Shared, Kind::ByName].contains(&library.kind);
    is_shared && ["asan", "hwasan", "lsan", "tsan"].contains(&library.name.as_str())
}

/// Gives this package's programs these folders and those of its dependencies, and hands all on.
pub(crate) fn emit_rpaths(cargo: &Cargo, name: &str, mut folders: Vec<PathBuf>) -> Result<()> {
    if cargo.peek("CARGO_CFG_TARGET_OS").is_some_and(|system| system != "linux") {
        return Ok(());
    }
    folders.extend(cargo.dependency_paths(RPATH_KEY));
    folders.iter().for_each(|folder| cargo.rpath(folder));
    cargo.export_paths(&metadata_key(RPATH_KEY, name), &folders)
}
