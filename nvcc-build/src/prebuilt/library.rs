//! What a static library is linked with: as a folder holds it, and as a user's machine has it.

use super::files::Contents;
use super::manifest::{Link, LinkKind, Manifest};
use crate::base::bytes::contains;
use crate::base::collections::{Gather, Mapped, PushAll, SortedSet};
use crate::base::elf::{Elf, members_of_archive};
use crate::base::text::strings;
use crate::base::{Cmd, Error, ErrorKind, Result, fs};
use crate::cuda::Target;
use crate::cuda::host::link_line::flags_that_choose_tools;
use crate::link::libraries::{Kind, Library, system_folders};
use crate::link::runtime::Runtime;
use crate::link::{Linked, stub};
use crate::plan::{BuildContext, Call};
use std::path::{Path, PathBuf};

/// Older releases of glibc keep some of their functions in the others.
const C_LIBRARY: [&str; 5] =
    ["libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0"];

/// Puts the library into `contents`, with all that it needs and that a user may lack.
pub(super) fn store(context: BuildContext, linked: &Linked, contents: &mut Contents) -> Result<()> {
    let (tools, settings) = (&context.config.tools, &context.options.settings);
    let mut links = Vec::new();
    let mut add =
        |kind, name: &str, file: String| links.push(Link { kind, name: name.into(), file });
    add(LinkKind::Own, &context.config.name, contents.add_code(&linked.path)?);
    let wants_static_cpp = settings.cpp_library.iter().flatten().any(|it| it.starts_with("static"))
        || context.config.args.host_flags().iter().any(|flag| flag == "-static-libstdc++");
    let mut shared_objects = strings(&C_LIBRARY);
    let mut archives = vec![&linked.path];
    for Library { name, path, kind } in &linked.runtime.libraries {
        match kind {
            // A machine with no C++ compiler has the file with the number, but not the other.
            _ if name == "stdc++" && !wants_static_cpp => {
                shared_objects.extend(strings(&["libstdc++.so.6", "libstdc++.so"]));
                add(LinkKind::OfCompiler, name, "libstdc++.so.6".to_owned());
            }
            Kind::ByName => add(LinkKind::OfCompiler, name, format!("lib{name}.so")),
            Kind::Static => add(LinkKind::Static, name, contents.add_code(path)?),
            Kind::WholeArchive => add(LinkKind::WholeArchive, name, contents.add_code(path)?),
            Kind::Driver => {
                // The toolkit's own stub is not for passing on.
                let own = stub::make(context.for_host(), &tools.toolkit, name)?;
                let path = own.as_ref().map_or(path, |(_, stub)| stub);
                add(LinkKind::DriverStub, name, contents.add_code(path)?);
            }
            Kind::Shared if tools.target.is_msvc() => {
                let message =
                    format!("a prebuilt library for Windows cannot use the DLL of {name}");
                return Err(Error::new(ErrorKind::Link, message)
                    .note("a user's build could not tell whether it has the right release of it")
                    .help("link a static library in its place, or remove `prebuilt(..)` for this target"));
            }
            Kind::Shared => add(LinkKind::Shared, name, loaded_name(path)),
        }
        archives.push_all((name == "cudart_static").then_some(path));
    }
    for name in &linked.runtime.system_libraries {
        add(LinkKind::OfSystem, name, format!("lib{name}.so"));
    }
    contents.manifest.links = links;
    if tools.target.is_msvc() {
        return Ok(());
    }

    let compiler = tools.host.command(&tools.host.path);
    let compiler = compiler.args(flags_that_choose_tools(&tools.host.args));
    let provided = names_in(&shared_objects, Some(&compiler), &tools.target);
    let mut symbols = SortedSet::new();
    for archive in archives {
        let bytes = fs::read(archive)?;
        for member in members_of_archive(&bytes).unwrap_or_default() {
            let names = Elf::parse(member).and_then(|elf| elf.undefined()).unwrap_or_default();
            symbols.extend(names.into_iter().map(String::from));
        }
    }
    contents.manifest.symbols = symbols.into_iter().filter(|it| has(&provided, it)).into_vec();
    Ok(())
}

/// `libcublas.so.12` for what leads to `libcublas.so.12.9.1.4`.
fn loaded_name(path: &Path) -> String {
    let real = fs::real_path(path).unwrap_or_default();
    match fs::file_name(&real).split_once(".so.") {
        Some((stem, version)) => format!("{stem}.so.{}", version.split('.').next().unwrap_or("")),
        None => fs::file_name(path).to_owned(),
    }
}

/// What the library is linked with here, given that its stored files will lie in `folder`.
pub(super) fn runtime(call: Call, manifest: &Manifest, folder: &Path) -> Result<Runtime> {
    let Call { cargo, target, .. } = call;
    let own_linker = (!target.is_cross()).then(|| "cc".to_owned());
    let linker = cargo.setting("RUSTC_LINKER").or(own_linker).map(Cmd::new);
    let lacks = |file: &str| {
        Error::invalid(format!("its library needs {file}, which was not found"))
            .help(format!("or install {file}, so that the prebuilt code can be used"))
    };
    let mut runtime = Runtime::default();
    let mut shared_objects = strings(&C_LIBRARY);
    for Link { kind, name, file } in &manifest.links {
        let (name, stored) = (name.clone(), folder.join(file));
        runtime.libraries.push(match kind {
            LinkKind::Own => continue,
            LinkKind::Static => Library { name, path: stored, kind: Kind::Static },
            LinkKind::WholeArchive => Library { name, path: stored, kind: Kind::WholeArchive },
            LinkKind::DriverStub => Library { name, path: stored, kind: Kind::Driver },
            LinkKind::Shared => {
                let mut places = shared_folders(call)?.into_iter().map(|it| it.join(file));
                let path = places.find(|it| it.is_file()).ok_or_else(|| lacks(file))?;
                Library { name, path, kind: Kind::Shared }
            }
            LinkKind::OfCompiler => {
                let path = find(file, linker.as_ref(), target).ok_or_else(|| lacks(file))?;
                shared_objects.push(file.clone());
                let name = if file.ends_with(".so") { name } else { format!(":{file}") };
                Library { name, path, kind: Kind::ByName }
            }
            LinkKind::OfSystem => {
                runtime.system_libraries.push(name);
                continue;
            }
        });
    }
    if !manifest.symbols.is_empty() {
        let provided = names_in(&shared_objects, linker.as_ref(), target);
        if let Some(symbol) = manifest.symbols.iter().find(|symbol| !has(&provided, symbol)) {
            let message =
                format!("its library needs {symbol}, which the target's C and C++ libraries lack");
            return Err(Error::invalid(message)
                .help("or build on a newer system, so that the prebuilt code can be used"));
        }
    }
    Ok(runtime)
}

/// Where a user may have a library such as cuBLAS.
fn shared_folders(Call { cargo, settings, paths, target, .. }: Call) -> Result<Vec<PathBuf>> {
    let mut folders = settings.link_search.mapped(|it| paths.root.join(it));
    folders.push_all(std::env::split_paths(&cargo.get("LIBRARY_PATH")?.unwrap_or_default()));
    if !target.is_cross() {
        let named = cargo.path("CUDA_HOME")?.or(cargo.path("CUDA_PATH")?);
        for root in
            named.into_iter().chain(cargo.path("CONDA_PREFIX")?).chain(["/usr/local/cuda".into()])
        {
            folders.push_all([root.join("lib64"), root.join("lib")]);
        }
        folders.extend(cargo.peek_paths("LD_LIBRARY_PATH"));
    }
    folders.extend(system_folders(target));
    folders.retain(|folder| folder.is_absolute());
    Ok(folders)
}

/// The file that a compiler would link, or else the system's.
fn find(file: &str, compiler: Option<&Cmd>, target: &Target) -> Option<PathBuf> {
    let answer =
        compiler.and_then(|it| it.clone().arg(format!("-print-file-name={file}")).ask().ok());
    let mut places = Vec::from_iter(answer.map(|path| PathBuf::from(path.trim())));
    places.push_all(system_folders(target).iter().map(|folder| folder.join(file)));
    places.into_iter().find(|path| path.is_absolute() && path.is_file())
}

/// The tables of the names in those of these shared libraries that exist. A library's version would
/// not do, since objects from a new system seldom need what an old one lacks.
fn names_in(files: &[String], compiler: Option<&Cmd>, target: &Target) -> Vec<u8> {
    let mut names = Vec::new();
    for file in files {
        let bytes = find(file, compiler, target).and_then(|path| std::fs::read(path).ok());
        let table = bytes.as_deref().and_then(Elf::parse).and_then(|elf| elf.section(".dynstr"));
        names.extend_from_slice(table.unwrap_or_default());
    }
    names
}

/// A table keeps a name that ends another only once.
fn has(names: &[u8], symbol: &str) -> bool {
    contains(names, &format!("{symbol}\0"))
}
