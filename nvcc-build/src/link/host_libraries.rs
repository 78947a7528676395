//! The libraries that come with the host compiler: its C++ runtime, and those of flags such as
//! `-fopenmp`. rustc links through a compiler of its own, which may have older ones, or none.

use super::libraries::{self, Kind, Library};
use crate::base::{Cargo, Cmd, Error, ErrorKind, Result, fs};
use crate::cuda::host::link_line::OwnLink;
use crate::plan::{HostContext, HostTools};
use std::path::{Path, PathBuf};

/// These come with the C library, or rustc links them into every program.
pub(super) const OF_THE_SYSTEM: [&str; 4] = ["m", "dl", "rt", "pthread"];
pub(super) const OF_RUSTC: [&str; 5] = ["c", "gcc", "gcc_s", "gcc_eh", "gcc_s_asneeded"];
const CPP_LIBRARIES: [&str; 2] = ["stdc++", "c++"];

/// A library by name, and whether it has to be an archive, if anybody said so.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Wanted {
    pub(super) name: String,
    is_static: Option<bool>,
}

/// What the script or `CXXSTDLIB` asks for. As for `cc`, it is spelled like rustc's `-l`.
pub(super) fn named_cpp_library(context: HostContext) -> Result<Option<Wanted>> {
    let HostContext { cargo, settings, tools, .. } = context;
    let named = match &settings.cpp_library {
        Some(name) => name.clone().map(|name| (format!("`cpp_link_stdlib({name:?})`"), name)),
        None => (tools.target.variable(cargo, "CXXSTDLIB")?)
            .map(|(variable, value)| (format!("{variable}=\"{value}\""), value)),
    };
    let Some((setting, value)) = named else {
        return Ok(None);
    };
    let (kind, name) = value.trim().split_once('=').unwrap_or(("", value.trim()));
    let kind = kind.split(':').next().unwrap_or_default().trim().to_ascii_lowercase();
    let name = name.trim();
    let is_name = name.starts_with(char::is_alphanumeric) && !name.contains([' ', '/', '=', ',']);
    if !is_name || !["", "static", "dylib"].contains(&kind.as_str()) {
        return Err(Error::invalid(format!("{setting} does not name a library"))
            .help("write stdc++, c++, static=stdc++ or dylib=stdc++"));
    }
    let is_static = (!kind.is_empty()).then_some(kind == "static");
    Ok(Some(Wanted { name: name.to_owned(), is_static }))
}

/// In the order of the compiler's own link. With `stands_alone`, no shared library of the build
/// needs the C++ runtime, which can then go into the program.
pub(super) fn find(
    context: HostContext,
    compiler: Cmd,
    stands_alone: bool,
) -> Result<Vec<Library>> {
    let HostContext { cargo, settings, tools, .. } = context;
    let link = OwnLink::of(compiler);
    let mut found = Vec::new();
    for (path, is_whole) in &link.archives {
        let name = fs::file_name(path).trim_start_matches("lib").trim_end_matches(".a").to_owned();
        let kind = if *is_whole { Kind::WholeArchive } else { Kind::Static };
        found.push(Library { name, path: path.clone(), kind });
    }
    let (others, cpp) = wanted(&link, named_cpp_library(context)?);
    for library in others {
        found.push(locate(cargo, tools, &link, &library)?);
    }

    if settings.cpp_library == Some(None) {
        return Ok(found);
    }

    let mut library = locate(cargo, tools, &link, &cpp)?;
    let archive = |name: &str| link.find(&[format!("lib{name}.a")]);
    let mut companion = None;
    if library.kind == Kind::Shared {
        // Red Hat's toolsets keep what the system's runtime lacks in this archive.
        companion = Some(format!("{}_nonshared", cpp.name));
        // An rpath reaches no dependent's program, which would load the system's older runtime.
        let is_inside =
            stands_alone && cpp.is_static.is_none() && !is_of_system(tools, &library.path);
        if let Some(path) =
            archive(&cpp.name).filter(|_| is_inside && version(&library.path).is_some())
        {
            (library.path, library.kind, companion) = (path, Kind::Static, None);
        }
    }
    if library.kind == Kind::Static && cpp.name == "c++" {
        companion = Some("c++abi".into());
    }
    found.push(library);
    if let Some((path, name)) = companion.as_deref().and_then(archive).zip(companion) {
        found.push(Library { name, path, kind: Kind::Static });
    }
    Ok(found)
}

/// The libraries of the flags, and the C++ runtime.
fn wanted(link: &OwnLink, named: Option<Wanted>) -> (Vec<Wanted>, Wanted) {
    let (mut others, mut cpp) = (Vec::new(), Wanted { name: "stdc++".into(), is_static: None });
    for (name, is_static) in &link.names {
        let library = Wanted { name: name.clone(), is_static: is_static.then_some(true) };
        let is_among = |names: &[&str]| names.contains(&name.as_str());
        if is_among(&CPP_LIBRARIES) {
            cpp = library;
        } else if !is_among(&OF_THE_SYSTEM) && !is_among(&OF_RUSTC) && !others.contains(&library) {
            others.push(library);
        }
    }
    (others, named.unwrap_or(cpp))
}

/// By name where rustc's linker has the same file or a later release of it, and else by path.
fn locate(cargo: &Cargo, tools: HostTools, link: &OwnLink, wanted: &Wanted) -> Result<Library> {
    let name = wanted.name.clone();
    let (shared, archive) = (format!("lib{name}.so"), format!("lib{name}.a"));
    if wanted.is_static == Some(true) {
        let path = link.find(std::slice::from_ref(&archive)).ok_or_else(|| {
            let message = format!(
                "{name} is to be linked statically, and the host compiler has no {archive}"
            );
            Error::new(ErrorKind::Link, message)
                .note(format!("compiler: {} ({})", tools.host.path.display(), tools.host.origin))
                .help("install that archive, or check CXXSTDLIB and the -static-lib flags")
        })?;
        return Ok(Library { name, path, kind: Kind::Static });
    }
    match link.find(&[shared, archive]) {
        Some(path) if !rustc_finds(cargo, tools, &path) => {
            let is_archive = path.extension().is_some_and(|ending| ending == "a");
            if is_archive {
                return Ok(Library { name, path, kind: Kind::Static });
            }
            Ok(Library { name, path: link.loaded_for(&path), kind: Kind::Shared })
        }
        _ => Ok(Library { name, path: PathBuf::new(), kind: Kind::ByName }),
    }
}

fn rustc_finds(cargo: &Cargo, tools: HostTools, library: &Path) -> bool {
    let linker = cargo.setting("RUSTC_LINKER");
    if linker.is_none() && tools.target.is_cross() {
        return is_of_system(tools, library);
    }
    let question = format!("-print-file-name={}", fs::file_name(library));
    let answer =
        Cmd::new(linker.as_deref().unwrap_or("cc")).arg(question).ask().unwrap_or_default();
    let theirs = Path::new(answer.trim());
    if !theirs.is_absolute() {
        return false;
    }
    match (version(theirs), version(library)) {
        // The first number is that of the interface.
        (Some(theirs), Some(ours)) if theirs != ours => theirs[0] == ours[0] && theirs > ours,
        _ => fs::real_path(theirs).ok() == fs::real_path(library).ok(),
    }
}

fn is_of_system(tools: HostTools, library: &Path) -> bool {
    let real = fs::real_path(library).unwrap_or_default();
    libraries::system_folders(tools.target).iter().any(|folder| real.parent() == Some(folder))
}

/// `[6, 0, 33]` for what leads to `libstdc++.so.6.0.33`.
fn version(library: &Path) -> Option<Vec<u32>> {
    let real = fs::real_path(library).ok()?;
    let (_, numbers) = fs::file_name(&real).split_once(".so.")?;
    numbers.split('.').map(|number| number.parse().ok()).collect()
}
