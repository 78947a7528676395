//! Refuses variants that define one name. From an archive, the linker would take the first and say
//! nothing, and the other variant's callers would run the wrong code.

use crate::base::elf::Elf;
use crate::base::{Error, ErrorKind, Result, fs};
use crate::plan::{Compiled, Product};
use std::collections::HashMap;

pub(super) fn check(compiled: &[Compiled]) -> Result<()> {
    if compiled.iter().all(|object| object.unit.variant.is_empty()) {
        return Ok(());
    }
    let mut owners = HashMap::new();
    for Compiled { unit, path, .. } in
        compiled.iter().filter(|it| it.unit.product == Product::Object)
    {
        // MSVC's objects are not read. Its archiver and its linker report such a name themselves.
        let mut names =
            Elf::parse(&fs::read(path)?).and_then(|elf| elf.strong_names()).unwrap_or_default();
        // The name that the user wrote comes before those that the compilers make of it.
        names.sort_by_key(|name| (name.starts_with('_'), name.len()));
        for name in names {
            let Some(first) = owners.insert(name.clone(), unit) else {
                continue;
            };
            if !first.variant.is_empty() || !unit.variant.is_empty() {
                let message = format!("{} and {} both define {name}", first.label(), unit.label());
                return Err(Error::new(ErrorKind::Link, message)
                    .help("write NVCC_BUILD_VARIANT(name) for its name, which appends the variant's values")
                    .help("or, if no other file uses it, make it static or put it in an unnamed namespace"));
            }
        }
    }
    Ok(())
}
