//! Turns the link line of another build system into libraries that rustc can be told of.

mod demands;

use super::host_libraries::OF_RUSTC;
use super::libraries::{Kind, Library};
use super::runtime::Runtime;
use super::{libraries, name, stub};
use crate::base::text::is_plain;
use crate::base::{Digest, Error, ErrorKind, Result, fs};
use crate::cuda::diagnostics;
use crate::cuda::dialect::{fill, fill_all};
use crate::cuda::host::link_line::OwnLink;
use crate::plan::{Entry, HostContext, LinkLine, LinkerState, Location};
use std::path::{Path, PathBuf};

/// Gathers the libraries of a line, each once and at its first place.
struct Reader<'a> {
    context: HostContext<'a>,
    line: &'a LinkLine,
    /// What the project's compiler adds to the line.
    compiler: OwnLink,
    /// For the files that stand for what cargo has no directive for.
    folder: PathBuf,
    runtime: Runtime,
    /// The shared libraries that the program must load even if nothing refers to them.
    kept: Vec<Library>,
}

impl Runtime {
    pub(super) fn of_link_line(context: HostContext, line: &LinkLine) -> Result<Self> {
        let HostContext { paths, tools, .. } = context;
        let mut reader = Reader {
            context,
            line,
            compiler: OwnLink::default(),
            folder: paths.work.join("link-line"),
            runtime: Self { options: line.options.clone(), ..Self::of_system(context)? },
            kept: Vec::new(),
        };
        // What an earlier call of this script has told cargo of must stay.
        if !context.cargo.has_printed_search(&reader.folder) {
            fs::create_empty_dir(&reader.folder)?;
        }
        if !tools.target.is_msvc() {
            let compiler = tools.host.command(&tools.host.path).cwd(&paths.root);
            reader.compiler = OwnLink::of(compiler.args(&line.host_flags));
        }
        for entry in &line.libraries {
            reader.add_entry(entry)?;
        }
        // The linkers of other systems search all libraries by themselves, and have other options.
        if tools.target.triple.contains("-linux-") || tools.target.triple.ends_with("-gnu") {
            // It carries the options that decide what goes into a program to those of dependents.
            let Reader { kept, runtime, folder, .. } = &mut reader;
            if let Some(object) = demands::compile(context, line, kept, runtime, folder)? {
                let archive = reader.archive(&object)?;
                reader.runtime.libraries.insert(0, archive);
            }
            reader.add_group()?;
        }
        reader.runtime.with_host_libraries(context, line.host_flags.clone())
    }
}

impl Reader<'_> {
    fn add_entry(&mut self, &Entry { ref location, state }: &Entry) -> Result<()> {
        let found = match location {
            Location::File(file) => self.of_file(file)?,
            Location::Name(name) => self.of_name(name, state)?,
        };
        let Some(mut library) = found else {
            return Ok(());
        };
        if library.kind == Kind::Static && state.whole_archive {
            library.kind = Kind::WholeArchive;
        }
        let is_kept = match state.as_needed {
            Some(as_needed) => !as_needed,
            None => !self.compiler.is_as_needed && self.may_register_itself(&library),
        };
        let libraries = &mut self.runtime.libraries;
        match libraries.iter_mut().find(|earlier| is_same(earlier, &library)) {
            Some(earlier) => {
                if library.kind == Kind::WholeArchive {
                    earlier.kind = Kind::WholeArchive;
                }
                library = earlier.clone();
            }
            None => {
                if libraries.iter().any(|other| other.name == library.name) {
                    library.name = unique(&library.name, &library.path);
                    if library.kind == Kind::ByName {
                        library.kind = classify(&library.path, false).1;
                    }
                }
                libraries.push(library.clone());
            }
        }
        let is_shared = ![Kind::Static, Kind::WholeArchive].contains(&library.kind);
        if is_kept && is_shared && !self.kept.contains(&library) {
            self.kept.push(library);
        }
        Ok(())
    }

    /// A project cannot count on a compiler's default for NVIDIA's libraries and the system's, since
    /// Debian's gcc has the other one. And a program that kept the driver's would need it to start.
    fn may_register_itself(&self, library: &Library) -> bool {
        let of_system = libraries::system_folders(self.context.tools.target);
        library.kind == Kind::Shared
            && !libraries::is_nvidias(&library.name)
            && !of_system.iter().any(|folder| library.path.parent() == Some(folder))
    }

    /// The system's libraries come last, whatever the line says.
    fn is_implied(&self, name: &str) -> bool {
        OF_RUSTC.contains(&name) || self.runtime.system_libraries.iter().any(|known| known == name)
    }

    /// `None` for a library that is implied.
    fn of_name(&self, name: &str, state: LinkerState) -> Result<Option<Library>> {
        if self.is_implied(name) {
            return Ok(None);
        }
        let files = file_names(name, state.only_archives);
        for folder in &self.line.search_dirs {
            if let Some(file) = files.iter().find(|file| folder.join(file).is_file()) {
                return self.of_file(&folder.join(file));
            }
        }
        if let Some(tools) = self.context.cuda_tools().filter(|_| libraries::is_nvidias(name)) {
            let found = libraries::find(self.context, &tools.toolkit, name)?;
            if found.kind == Kind::Static || !state.only_archives {
                return self.of_file(&found.path);
            }
        }
        let needs_its_file = state.only_archives || state.whole_archive;
        match self.compiler.find(&files) {
            Some(file) if needs_its_file => self.of_file(&file),
            None if needs_its_file => {
                let message = format!("the project links the archive of {name}, and there is none");
                Err(Error::new(ErrorKind::Link, message)
                    .help("install it, or name its folder in `target_link_directories`"))
            }
            file => {
                let path = file.and_then(|file| fs::real_path(&file).ok()).unwrap_or_default();
                Ok(Some(Library { name: name.to_owned(), path, kind: Kind::ByName }))
            }
        }
    }

    /// `None` for a library that is implied.
    fn of_file(&self, file: &Path) -> Result<Option<Library>> {
        let HostContext { cargo, paths, .. } = self.context;
        let path = fs::real_path(file).map_err(|cause| {
            let message = format!("the project links {}: {cause}", file.display());
            Error::new(ErrorKind::Link, message)
                .help("if another target makes it, tell CMake with `add_dependencies`")
        })?;
        cargo.watch(file);
        if file.extension().is_some_and(|ending| ending == "o" || ending == "obj") {
            return self.archive(&path).map(Some);
        }
        let is_of_project =
            paths.outside_the_build(file).is_none() && !stub::was_made(paths, &path);
        let (mut name, kind) = classify(file, is_of_project);
        if !is_of_project && self.is_implied(&name) {
            return Ok(None);
        }
        // It would be found in place of a library of NVIDIA's or of the system's.
        if is_of_project && name::check_own(&name).is_err() {
            name = unique(&name, &path);
        }
        Ok(Some(Library { name, path, kind }))
    }

    /// Cargo hands libraries on to a dependent's link, but no objects.
    fn archive(&self, object: &Path) -> Result<Library> {
        let tools = self.context.tools;
        let name = unique("object", object);
        let path = self.folder.join(fill(tools.target.dialect().static_library, &name));
        fs::remove(&path)?;
        let command = tools.archiver.clone().args(fill_all(tools.target.dialect().archive, &path));
        let message = format!("could not archive {}", object.display());
        diagnostics::run(&command.arg(object), Error::new(ErrorKind::Link, message))?;
        Ok(Library { name, path, kind: Kind::WholeArchive })
    }

    /// Ends the line with a linker script that has GNU ld search all its libraries again, until
    /// nothing more is found. rustc names each library once, and for a dependent in another order.
    fn add_group(&mut self) -> Result<()> {
        let mut members = Vec::new();
        for library in &self.runtime.libraries {
            let path = library.path.display().to_string();
            let option = format!("-l{}", library.linked_name());
            match library.kind {
                Kind::Static if !path.contains('"') => members.push(format!("\"{path}\"")),
                Kind::Shared | Kind::ByName | Kind::Driver if is_plain(&option) => {
                    members.push(option)
                }
                _ => {}
            }
        }
        if members.is_empty() {
            return Ok(());
        }
        let name = unique("group", &self.folder);
        let script = format!("GROUP(\n{}\n)\n", members.join("\n"));
        fs::write(&self.folder.join(format!("lib{name}.a")), script)?;
        self.context.cargo.link_search(&self.folder);
        self.runtime.libraries.push(Library { name, path: PathBuf::new(), kind: Kind::ByName });
        Ok(())
    }
}

/// A library that the compiler did not find has no path.
fn is_same(one: &Library, other: &Library) -> bool {
    if one.path.as_os_str().is_empty() || other.path.as_os_str().is_empty() {
        return one.name == other.name;
    }
    one.path == other.path
}

fn unique(name: &str, path: &Path) -> String {
    format!("{name}-{}", Digest::of(path.as_os_str().as_encoded_bytes()).short())
}

/// The files that `-lNAME` and `-l:FILE` stand for, in the order of the linker's choice.
fn file_names(name: &str, only_archives: bool) -> Vec<String> {
    match name.strip_prefix(':') {
        Some(file) => vec![file.to_owned()],
        None if only_archives => vec![format!("lib{name}.a")],
        None => vec![format!("lib{name}.so"), format!("lib{name}.a"), format!("{name}.lib")],
    }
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
