//! The names that the finished libraries of a CMake project define.

use super::{NAMES_FILE, check_size, is_called_by_rust, size_of_device_code};
use crate::base::elf::{Elf, members_of_archive};
use crate::base::{Digest, Result, fs};
use crate::link::current::unless_current;
use crate::plan::HostContext;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The lines of `Objects::names` for libraries that another build tool has finished. Within one
/// package they may repeat each other, as they may in that tool's own programs.
pub(crate) fn names_in_libraries(context: HostContext, libraries: &[PathBuf]) -> Result<String> {
    let package = context.cargo.peek("CARGO_MANIFEST_DIR").unwrap_or_default();
    let record = context.paths.work.join(NAMES_FILE);
    unless_current(&record, Digest::of(&package), libraries, &|| {
        read_libraries(&package, libraries)
    })
}

fn read_libraries(package: &str, libraries: &[PathBuf]) -> Result<String> {
    let (mut names, mut device_code) = (BTreeSet::new(), 0);
    for library in libraries {
        let bytes = fs::read(library)?;
        let members = members_of_archive(&bytes);
        let is_shared = members.is_none();
        for elf in members.unwrap_or(vec![&bytes]).into_iter().filter_map(Elf::parse) {
            device_code += if is_shared { 0 } else { size_of_device_code(&elf) };
            for symbol in elf.definitions().unwrap_or_default() {
                if symbol.is_strong && (!is_shared || is_called_by_rust(symbol.name)) {
                    names.insert(format!("{} {}\n", Digest::of(package).short(), symbol.name));
                }
            }
        }
    }
    check_size(device_code)?;
    Ok(names.into_iter().collect())
}
