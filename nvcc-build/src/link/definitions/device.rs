//! The templates and inline functions of relocatable device code. nvlink keeps one copy of each, and
//! we cannot rename them, so copies that differ are an error.

use super::clash;
use crate::base::collections::SortedMap;
use crate::base::{Digest, Result};
use crate::plan::{Compiled, Unit};

pub(crate) fn check(compiled: &[Compiled]) -> Result<()> {
    let mut owners: SortedMap<(String, String), (&Unit, Digest)> = SortedMap::new();
    for Compiled { unit, ptx, .. } in compiled {
        for (target, name, body) in weak_functions(&String::from_utf8_lossy(ptx)) {
            let key = (target.to_owned(), name.to_owned());
            let (first, first_body) = *owners.get_or_insert(key, (unit, body));
            // With equal macros it is one function, however each file has optimised it.
            if first_body != body && first.defines != unit.defines {
                return Err(clash(
                    &first.label(),
                    &unit.label(),
                    name,
                    ", with different device code",
                ));
            }
        }
    }
    Ok(())
}

/// The architecture, the name and a hash of the body of each one that the PTX defines.
fn weak_functions(ptx: &str) -> Vec<(&str, &str, Digest)> {
    let (mut found, mut target) = (Vec::new(), "");
    let mut lines = ptx.lines();
    while let Some(line) = lines.next() {
        target = line.strip_prefix(".target ").unwrap_or(target);
        if !line.starts_with(".weak .entry") && !line.starts_with(".weak .func") {
            continue;
        }
        let name = line.trim_end_matches(['(', ')']).rsplit(' ').next().unwrap_or_default();
        let mut body = String::new();
        for line in lines.by_ref() {
            match line {
                // A declaration ends in the first, and a definition in the second.
                ";" => break,
                "}" => {
                    found.push((target, name, Digest::of(&body)));
                    break;
                }
                _ => append_without_local_names(&mut body, line),
            }
        }
    }
    found
}

/// Labels, strings and the like are numbered through the whole file, or named after it.
fn append_without_local_names(body: &mut String, line: &str) {
    const SIGNS: [&str; 6] =
        ["$", "__local_depot", "prototype_", "__unnamed_", "_INTERNAL_", "_GLOBAL__N_"];
    let code = line.split("//").next().unwrap_or_default().trim();
    if code.starts_with(".loc\t") || code.starts_with(".loc ") {
        return;
    }
    for word in code.split_whitespace() {
        body.push_str(if SIGNS.iter().any(|sign| word.contains(sign)) { "?" } else { word });
        body.push(' ');
    }
}
