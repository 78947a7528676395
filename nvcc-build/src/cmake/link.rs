//! Tells rustc to link what CMake would link into a program.

use super::link_line::{Entry, LinkLine, Location};
use crate::base::cargo::Cargo;
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::fs;
use crate::base::paths::Paths;
use crate::cuda::dialect::fill_all;
use crate::link::libraries::{Kind, Library};
use crate::link::runtime::Runtime;
use crate::link::{guard, libraries, runtime};
use crate::plan::Toolchain;
use std::path::{Path, PathBuf};

/// rustc links these into every program.
const OF_RUSTC: [&str; 4] = ["c", "gcc", "gcc_s", "gcc_eh"];

pub(super) struct Linker<'a> {
    cargo: &'a Cargo,
    tools: &'a Toolchain,
    paths: &'a Paths,
    /// Gets a symlink to each library, under the name that rustc is given.
    folder: PathBuf,
    /// They come last, whatever CMake says.
    system_libraries: Vec<String>,
    linked: Vec<Library>,
}

impl<'a> Linker<'a> {
    pub(super) fn new(cargo: &'a Cargo, tools: &'a Toolchain, paths: &'a Paths) -> Result<Self> {
        let folder = paths.work.join("lib");
        fs::create_empty_dir(&folder)?;
        cargo.link_search(&folder);
        let system_libraries = runtime::system_libraries(cargo, tools)?;
        Ok(Self { cargo, tools, paths, folder, system_libraries, linked: Vec::new() })
    }

    pub(super) fn emit(mut self, name: &str, line: &LinkLine) -> Result<()> {
        for entry in &line.libraries {
            self.entry(entry, &line.search_dirs)?;
        }
        self.system_libraries.iter().for_each(|name| self.cargo.link_lib("dylib", name));
        line.options.iter().for_each(|option| self.cargo.link_arg(option));
        guard::emit(self.tools, name, &self.folder, self.cargo)?;

        let all = Runtime { libraries: self.linked, system_libraries: Vec::new() };
        runtime::emit_rpaths(self.cargo, name, all.rpaths(self.tools))?;
        crate::link::export(&self.tools.toolkit, &self.folder, self.cargo);
        Ok(())
    }

    fn entry(&mut self, entry: &Entry, search_dirs: &[PathBuf]) -> Result<()> {
        let file = match &entry.location {
            Location::File(file) => file.clone(),
            Location::Name(name) if self.is_implied(name) => return Ok(()),
            Location::Name(name) => match search(name, search_dirs) {
                Some(file) => file,
                None if libraries::is_nvidias(name) => {
                    libraries::find(self.cargo, self.tools, name)?.path
                }
                None => {
                    let verbatim = name.strip_prefix(':').map(|file| ("dylib:+verbatim", file));
                    let (kind, name) = verbatim.unwrap_or(("dylib", name));
                    self.cargo.link_lib(kind, name);
                    return Ok(());
                }
            },
        };
        match file.extension().is_some_and(|ending| ending == "o") {
            true => self.library(&self.archive(&file)?, true),
            false => self.library(&file, entry.whole_archive),
        }
    }

    fn is_implied(&self, name: &str) -> bool {
        OF_RUSTC.contains(&name) || self.system_libraries.iter().any(|known| known == name)
    }

    fn library(&mut self, file: &Path, whole_archive: bool) -> Result<()> {
        let path = fs::real_path(file).map_err(|cause| {
            let message = format!("the project links {}: {cause}", file.display());
            Error::new(ErrorKind::Link, message)
                .help("if another target makes it, tell CMake with `add_dependencies`")
        })?;
        let outside = self.paths.outside_the_build(file);
        let (mut name, kind) = classify(file, outside.is_none());
        let is_repeated = self.linked.iter().any(|earlier| earlier.path == path);
        if is_repeated || outside.is_some() && self.is_implied(&name) {
            return Ok(());
        }
        let would_shadow = crate::link::name::check_own(&name).is_err();
        if outside.is_none() && would_shadow || self.linked.iter().any(|other| other.name == name) {
            name = format!("{name}-{}", Digest::of(fs::utf8(&path)?).short());
        }

        let library = Library { name, path, kind };
        runtime::emit_library(self.tools, &library, whole_archive, &self.folder, self.cargo)?;
        match (outside, library.path.parent()) {
            (Some(file), _) => self.cargo.watch(&file),
            // That is how `cargo run` finds it for a dependent's program, by its SONAME.
            (None, Some(folder)) if kind == Kind::Shared => self.cargo.link_search(folder),
            (None, _) => {}
        }
        self.linked.push(library);
        Ok(())
    }

    /// Cargo hands libraries on to a dependent's link, but no objects.
    fn archive(&self, object: &Path) -> Result<PathBuf> {
        let folder = self.folder.join("objects");
        fs::create_dir(&folder)?;
        let archive = folder.join(format!("libobject-{}.a", Digest::of(fs::utf8(object)?).short()));
        let command = self
            .tools
            .archiver
            .clone()
            .args(fill_all(self.tools.target.dialect().archive, &archive))
            .arg(object);
        command.ask().map_err(|output| {
            Error::new(ErrorKind::Link, format!("could not archive {}", object.display()))
                .tool_output(&output)
        })?;
        Ok(archive)
    }
}

/// As the linker does for `-lNAME` and `-l:FILE`.
fn search(name: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    let files = match name.strip_prefix(':') {
        Some(file) => vec![file.to_owned()],
        None => vec![format!("lib{name}.so"), format!("lib{name}.a"), format!("{name}.lib")],
    };
    let mut paths = folders.iter().flat_map(|folder| files.iter().map(|file| folder.join(file)));
    paths.find(|path| path.is_file())
}

fn classify(file: &Path, is_of_project: bool) -> (String, Kind) {
    let is_stub = file.parent().is_some_and(|folder| folder.ends_with("stubs"));
    let file = fs::file_name(file);
    // To MSVC's linker, an import library and an archive are alike.
    if let Some(name) = file.strip_suffix(".lib") {
        return (name.to_owned(), if is_of_project { Kind::Static } else { Kind::Shared });
    }
    let file = file.strip_prefix("lib").unwrap_or(file);
    if let Some(name) = file.strip_suffix(".a") {
        return (name.to_owned(), Kind::Static);
    }
    let name = file.rsplit_once(".so").map_or(file, |(name, _)| name);
    let is_of_driver = !is_of_project && (is_stub || libraries::OF_THE_DRIVER.contains(&name));
    (name.to_owned(), if is_of_driver { Kind::Driver } else { Kind::Shared })
}
