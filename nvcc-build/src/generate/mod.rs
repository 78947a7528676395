//! Rust source for what was built: bindings, kernels and metadata.

pub(crate) mod bindings;
#[cfg(feature = "bindgen")]
mod declarations;
pub(crate) mod derives;
pub(crate) mod file;
#[cfg(feature = "bindgen")]
mod filter;
pub(crate) mod info;
mod items;
pub(crate) mod kernels;
mod left_out;
#[cfg(feature = "bindgen")]
mod libclang;
pub(crate) mod names;
#[cfg(feature = "bindgen")]
mod source;
pub(crate) mod stored;

use crate::base::text::is_identifier;
use crate::base::{Error, ErrorKind, Result};
use crate::plan::Settings;

pub(crate) fn error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Bindings, message)
}

fn indent(code: &str) -> String {
    let mut indented = String::new();
    for line in code.lines() {
        indented += if line.is_empty() { "" } else { "    " };
        indented += line;
        indented.push('\n');
    }
    indented
}

/// The Rust side is pasted into generated code, so it must not be able to end its item.
pub(crate) fn check_mapped_types(settings: &Settings) -> Result<()> {
    let is_type = |text: &str| {
        let without_arrays = text.rsplit_once(']').map_or(text, |(_, after)| after);
        let is_allowed = |c: char| c.is_alphanumeric() || "_:<>,*[];() ".contains(c);
        !text.trim().is_empty() && text.chars().all(is_allowed) && !without_arrays.contains(';')
    };
    let mut mapped = settings.bindings.mapped.iter();
    match mapped.find(|(name, rust)| !is_identifier(name) || !is_type(rust)) {
        Some((name, rust)) => Err(Error::invalid(format!("cannot map {name:?} to {rust:?}"))
            .help("give the name that the bindings use and a Rust type: `map_type(\"__half\", \"half::f16\")`")),
        None => Ok(()),
    }
}
