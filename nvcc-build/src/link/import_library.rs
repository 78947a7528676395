//! Makes the import library of a DLL, since NVIDIA's wheels for Windows hold only the DLLs.

use crate::base::{Error, ErrorKind, Result, fs, os};
use crate::cuda::{Target, Toolkit, diagnostics};
use crate::plan::HostContext;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

/// The table of NVIDIA's largest DLL has less than a megabyte.
const MAX_TABLE: u32 = 64 << 20;

/// The DLL of a library in the toolkit, or in a wheel that was added to it.
pub(super) fn find_dll(toolkit: &Toolkit, target: &Target, name: &str) -> Option<PathBuf> {
    if !os::IS_WINDOWS || !target.is_msvc() {
        return None;
    }
    for root in toolkit.include_dirs().iter().filter_map(|folder| folder.parent()) {
        let bin = root.join("bin");
        for file in [fs::children(&bin.join("x86_64")), fs::children(&bin)].concat() {
            if is_dll_of(name, fs::file_name(&file)) {
                return Some(file);
            }
        }
    }
    None
}

/// They are named as `curand64_10.dll` and `nvJitLink_130_0.dll` are. NVRTC has an `.alt.dll` too.
fn is_dll_of(library: &str, file: &str) -> bool {
    let file = file.to_ascii_lowercase();
    let rest = file.strip_prefix(&library.to_ascii_lowercase()).unwrap_or_default();
    let version = rest.trim_start_matches("64").strip_prefix('_');
    let version = version.and_then(|version| version.strip_suffix(".dll"));
    version.is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || "_.".contains(c)))
}

/// Its name is in lower case. `None` if there is no DLL of that library.
pub(super) fn make(context: HostContext, toolkit: &Toolkit, name: &str) -> Result<Option<PathBuf>> {
    let HostContext { cargo, paths, tools, .. } = context;
    let Some(dll) = find_dll(toolkit, tools.target, name) else {
        return Ok(None);
    };
    cargo.watch(&dll);
    let failure = || {
        let message = format!("could not make an import library for {}", dll.display());
        Error::new(ErrorKind::Link, message)
    };
    let mut file = File::open(&dll).map_err(|cause| Error::io("read", &dll, cause))?;
    let functions = exports(&mut file).ok_or_else(|| {
        failure().note("its table of exports cannot be read").help("install its package again")
    })?;

    let (name, folder) = (name.to_ascii_lowercase(), paths.work.join("imports"));
    let (definition, library) = (format!("{name}.def"), format!("{name}.lib"));
    let text = format!("LIBRARY \"{}\"\nEXPORTS\n{}\n", fs::file_name(&dll), functions.join("\n"));
    fs::create_dir(&folder)?;
    fs::write(&folder.join(&definition), text)?;
    let machine = if tools.target.cpu() == "aarch64" { "/MACHINE:ARM64" } else { "/MACHINE:X64" };
    let files = [format!("/DEF:{definition}"), format!("/OUT:{library}")];
    let command = tools.archiver.clone().args(["/nologo", machine]).args(files).cwd(&folder);
    diagnostics::run(&command, failure())?;
    Ok(Some(folder.join(library)))
}

/// The names that a 64-bit DLL exports. It may have 500 MB, so only its headers and that table are
/// read. The offsets are those of Microsoft's "PE Format".
fn exports(dll: &mut (impl Read + Seek)) -> Option<Vec<String>> {
    let mut read = |start: u32, length: u32| {
        let mut bytes = vec![0; length.min(MAX_TABLE) as usize];
        dll.seek(SeekFrom::Start(start.into())).ok()?;
        dll.read_exact(&mut bytes).ok().map(|()| bytes)
    };
    let header_start = number(&read(0, 64)?, 60)?;
    let header = read(header_start, 144).filter(|header| header.starts_with(b"PE\0\0"))?;
    let (section_count, optional_length) =
        (number(&header, 4)? >> 16, number(&header, 20)? & 0xffff);
    let (address, length) = (number(&header, 136)?, number(&header, 140)?);

    let sections = read(header_start.checked_add(24 + optional_length)?, section_count * 40)?;
    let table_start = sections.chunks(40).find_map(|section| {
        let offset = address.checked_sub(number(section, 12)?)?;
        number(section, 20)?.checked_add(offset).filter(|_| Some(offset) < number(section, 16))
    })?;
    let table = read(table_start, length)?;
    let from = |pointer: u32| table.get(pointer.checked_sub(address)? as usize..);
    let pointers = from(number(&table, 32)?)?;
    let name = |index: u32| {
        let name = from(number(pointers, index as usize * 4)?)?.split(|byte| *byte == 0).next()?;
        String::from_utf8(name.to_vec()).ok()
    };
    (0..number(&table, 24)?).map(name).collect()
}

fn number(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Cursor;

    #[test]
    fn a_dll_belongs_to_one_library() {
        assert!(
            is_dll_of("cuRAND", "curand64_10.dll") && is_dll_of("nvjitlink", "nvJitLink_130_0.dll")
        );
        for other in ["nvrtc64_130_0.alt.dll", "nvrtc-builtins64_130.dll", "nvrtc64_130_0.lib"] {
            assert!(!is_dll_of("nvrtc", other), "{other}");
        }
        assert!(
            !is_dll_of("cublas", "cublasLt64_13.dll") && !is_dll_of("cudnn", "cudnn_ops64_9.dll")
        );
    }

    #[test]
    fn reads_the_exports_and_refuses_a_cut_file() {
        let mut dll = vec![0; 304];
        let headers = [(60, 64), (64, 0x4550), (68, 1 << 16), (84, 128), (200, 0x1000), (204, 53)];
        let section = [(228, 0x1000), (232, 53), (236, 256)];
        let table = [(280, 2), (288, 0x1028), (296, 0x1030), (300, 0x1033)];
        for (at, value) in headers.into_iter().chain(section).chain(table) {
            dll[at..at + 4].copy_from_slice(&u32::to_le_bytes(value));
        }
        dll.extend(b"ab\0c\0");
        assert_eq!(exports(&mut Cursor::new(&dll)).unwrap(), ["ab", "c"]);
        for length in 0..dll.len() {
            assert_eq!(exports(&mut Cursor::new(&dll[..length])), None);
        }
    }
}
