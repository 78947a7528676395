//! The names that the host code of a library's objects defines.

use super::clash;
use crate::base::collections::{Gather, SortedMap};
use crate::base::elf::{Elf, Symbol};
use crate::base::{Digest, Result};

/// By each name, the first object that defines it.
#[derive(Default)]
pub(super) struct Owners<'a>(SortedMap<String, Owner<'a>>);

struct Owner<'a> {
    label: &'a str,
    is_strong: bool,
    /// Definitions are equal if these are: that of a variable's value, or else of the whole object.
    digest: Digest,
}

impl<'a> Owners<'a> {
    /// Refuses an object that gives a name a second meaning.
    pub(super) fn add(&mut self, label: &'a str, object: Digest, symbols: &[Symbol]) -> Result<()> {
        let mut clashing = Vec::new();
        for symbol in symbols {
            // An inline variable or a `static` in an inline function has to stay one, as in C++.
            // Those that start with two underscores are the compiler's, such as counters for coverage.
            let digest = if symbol.is_strong {
                object
            } else if symbol.is_merged && !is_code(symbol) && !symbol.name.starts_with("__") {
                Digest::of([&symbol.size.to_le_bytes(), symbol.bytes].concat())
            } else {
                continue;
            };
            let own = Owner { label, is_strong: symbol.is_strong, digest };
            let first = self.0.get_or_insert(symbol.name.to_owned(), own);
            if first.digest != digest && first.is_strong == symbol.is_strong {
                clashing.push((symbol, first.label));
            }
        }
        // The name that the user wrote comes before those that the compilers make of it.
        match clashing.iter().min_by_key(|(it, _)| (it.name.starts_with('_'), it.name.len())) {
            Some((symbol, first)) => {
                let how = if symbol.is_strong { "" } else { ", with different values" };
                Err(clash(first, label, symbol.name, how))
            }
            None => Ok(()),
        }
    }

    pub(super) fn strong_names(&self) -> String {
        let mut lines = String::new();
        for (name, owner) in &self.0 {
            if owner.is_strong {
                lines += &format!("{} {name}\n", owner.digest.short());
            }
        }
        lines
    }
}

/// The object, with names that only its scope has for its templates and inline functions.
pub(super) fn with_own_functions(elf: &Elf, symbols: &[Symbol], scope: u32) -> Option<Vec<u8>> {
    let merged = symbols.iter().filter(|it| it.is_merged && is_code(it)).into_vec();
    // Demanglers and debuggers take this form for a copy that the compiler made.
    elf.with_suffix(&merged, &format!(".own.{scope}"))
}

/// A function, or one of the tables through which a class's virtual functions are called.
fn is_code(symbol: &Symbol) -> bool {
    symbol.is_function || ["_ZTV", "_ZTT", "_ZTC"].iter().any(|it| symbol.name.starts_with(it))
}
