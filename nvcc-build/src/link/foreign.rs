//! Turns the link line of another build system into libraries that rustc can be told of.

use super::host_libraries::OF_RUSTC;
use super::libraries::{Kind, Library};
use super::runtime::Runtime;
use super::{libraries, name, stub};
use crate::base::{Digest, Error, ErrorKind, Result, fs};
use crate::cuda::dialect::{fill, fill_all};
use crate::plan::{Entry, HostContext, LinkLine, Location};
use std::path::{Path, PathBuf};

impl Runtime {
    pub(super) fn of_link_line(context: HostContext, line: &LinkLine) -> Result<Self> {
        let mut runtime = Self::of_system(context)?;
        runtime.options = line.options.clone();
        fs::remove(&context.paths.work.join("objects"))?;
        for entry in &line.libraries {
            runtime.add_entry(context, entry, &line.search_dirs)?;
        }
        runtime.with_host_libraries(context, line.host_flags.clone())
    }

    fn add_entry(
        &mut self,
        context: HostContext,
        entry: &Entry,
        search_dirs: &[PathBuf],
    ) -> Result<()> {
        let file = match &entry.location {
            Location::File(file) => file.clone(),
            Location::Name(name) if self.is_implied(name) => return Ok(()),
            Location::Name(name) => match search(name, search_dirs) {
                Some(file) => file,
                None => {
                    let Some(tools) = context.cuda_tools().filter(|_| libraries::is_nvidias(name))
                    else {
                        let (name, path) = (name.clone(), PathBuf::new());
                        self.libraries.push(Library { name, path, kind: Kind::ByName });
                        return Ok(());
                    };
                    libraries::find(context, &tools.toolkit, name)?.path
                }
            },
        };
        if file.extension().is_some_and(|ending| ending == "o" || ending == "obj") {
            return self.add_file(context, &archive(context, &file)?, true);
        }
        self.add_file(context, &file, entry.whole_archive)
    }

    /// The system's libraries come last, whatever the line says.
    fn is_implied(&self, name: &str) -> bool {
        OF_RUSTC.contains(&name) || self.system_libraries.iter().any(|known| known == name)
    }

    fn add_file(&mut self, context: HostContext, file: &Path, whole_archive: bool) -> Result<()> {
        let path = fs::real_path(file).map_err(|cause| {
            let message = format!("the project links {}: {cause}", file.display());
            Error::new(ErrorKind::Link, message)
                .help("if another target makes it, tell CMake with `add_dependencies`")
        })?;
        let is_own_stub = stub::was_made(context.paths, &path);
        let is_of_project = context.paths.outside_the_build(file).is_none() && !is_own_stub;
        let (mut name, mut kind) = classify(file, is_of_project);
        let is_repeated = self.libraries.iter().any(|earlier| earlier.path == path);
        if is_repeated || !is_of_project && self.is_implied(&name) {
            return Ok(());
        }
        let would_shadow = is_of_project && name::check_own(&name).is_err();
        if would_shadow || self.libraries.iter().any(|other| other.name == name) {
            name = format!("{name}-{}", Digest::of(fs::utf8(&path)?).short());
        }
        if whole_archive && kind == Kind::Static {
            kind = Kind::WholeArchive;
        }
        context.cargo.watch(file);
        self.libraries.push(Library { name, path, kind });
        Ok(())
    }
}

/// Cargo hands libraries on to a dependent's link, but no objects.
fn archive(HostContext { paths, tools, .. }: HostContext, object: &Path) -> Result<PathBuf> {
    let folder = paths.work.join("objects");
    fs::create_dir(&folder)?;
    let name = format!("object-{}", Digest::of(fs::utf8(object)?).short());
    let archive = folder.join(fill(tools.target.dialect().static_library, name));
    let command = tools.archiver.clone().args(fill_all(tools.target.dialect().archive, &archive));
    command.arg(object).ask().map_err(|output| {
        let message = format!("could not archive {}", object.display());
        Error::new(ErrorKind::Link, message).tool_output(&output)
    })?;
    Ok(archive)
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
