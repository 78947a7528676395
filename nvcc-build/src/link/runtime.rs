//! Tells rustc what a library of CUDA code needs around it.

use super::libraries;
use super::libraries::{Kind, Library};
use crate::base::cargo::Cargo;
use crate::base::error::Result;
use crate::base::fs;
use crate::cuda::dialect::fill;
use crate::plan::{Cudart, Settings, Toolchain, metadata_key};
use std::path::{Path, PathBuf};

/// The key under which a crate exports the folders of its shared libraries, before its name.
pub(crate) const RPATH_KEY: &str = "nvcc_build_rpath";

/// Each list is in the order that GNU ld needs: a library before those that it uses.
pub(crate) struct Runtime {
    pub(crate) libraries: Vec<Library>,
    pub(crate) system_libraries: Vec<String>,
}

impl Runtime {
    pub(crate) fn resolve(cargo: &Cargo, tools: &Toolchain, settings: &Settings) -> Result<Self> {
        let find = |name: &str| libraries::find(cargo, tools, name);
        let mut found = Vec::new();
        for name in &settings.link_libs {
            found.push(find(name)?);
            found.extend(libraries::companions(name).iter().flat_map(|name| find(name)));
        }
        if found
            .iter()
            .any(|library| library.kind == Kind::Static && libraries::is_nvidias(&library.name))
        {
            // NVIDIA's static libraries share this one, which some toolkits have merged into them.
            found.extend(find("culibos"));
        }
        let runtime = match settings.cudart {
            Cudart::Static => Some("cudart_static"),
            Cudart::Shared => Some("cudart"),
            Cudart::None => None,
        };
        for name in settings.links_device_code().then_some("cudadevrt").into_iter().chain(runtime) {
            found.push(find(name)?);
        }
        Ok(Self { libraries: found, system_libraries: system_libraries(cargo, tools)? })
    }

    /// The folders that the loader has to be told of.
    pub(crate) fn rpaths(&self, tools: &Toolchain) -> Vec<PathBuf> {
        let shared = self.libraries.iter().filter(|library| library.kind == Kind::Shared);
        let mut folders: Vec<_> =
            shared.filter_map(|library| Some(library.path.parent()?.to_owned())).collect();
        let system = libraries::system_folders(tools);
        folders.retain(|folder| !system.contains(folder));
        folders.dedup();
        folders
    }

    /// Links through `folder`, which gets a symlink to each library. A toolkit's own folder on the
    /// search path could supply another crate's libraries too, and may lack the unversioned names.
    pub(crate) fn emit(&self, tools: &Toolchain, folder: &Path, cargo: &Cargo) -> Result<()> {
        fs::create_dir(folder)?;
        cargo.link_search(folder);
        for library in &self.libraries {
            cargo.watch(&library.path);
            emit_library(tools, library, false, folder, cargo)?;
        }
        self.system_libraries.iter().for_each(|name| cargo.link_lib("dylib", name));
        Ok(())
    }
}

/// Has rustc link one library, through a symlink in `folder`.
pub(crate) fn emit_library(
    tools: &Toolchain,
    Library { name, path, kind }: &Library,
    whole_archive: bool,
    folder: &Path,
    cargo: &Cargo,
) -> Result<()> {
    let dialect = tools.target.dialect();
    let (rustc_kind, name, file) = match kind {
        Kind::Static if whole_archive => {
            ("static:+whole-archive", name.clone(), dialect.static_library)
        }
        Kind::Static => ("static", name.clone(), dialect.static_library),
        Kind::Shared => ("dylib", name.clone(), dialect.import_library),
        // `cargo run` puts this folder on the loader's path, where a `libcuda.so` that is a stub
        // would be opened in place of the driver.
        Kind::Driver => ("dylib", format!("{name}-stub"), dialect.import_library),
    };
    fs::link(path, &folder.join(fill(file, &name)))?;
    cargo.link_lib(rustc_kind, &name);
    Ok(())
}

/// MSVC's objects name their runtime libraries themselves.
pub(crate) fn system_libraries(cargo: &Cargo, tools: &Toolchain) -> Result<Vec<String>> {
    if tools.target.is_msvc() {
        return Ok(Vec::new());
    }
    let cpp = tools.target.variable(cargo, "CXXSTDLIB")?.map_or("stdc++".into(), |(_, name)| name);
    Ok([&cpp, "m", "dl", "rt", "pthread"].map(String::from).into())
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
