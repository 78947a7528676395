//! The traits that `derive` adds to generated structs.

use crate::base::collections::Gather;
use crate::base::{Error, Result};
use crate::plan::Settings;

/// Each trait, with those that cannot be derived without it.
const TRAITS: [(&str, &[&str]); 5] = [
    ("PartialEq", &["Eq", "PartialOrd", "Ord"]),
    ("Eq", &["Ord"]),
    ("PartialOrd", &["Ord"]),
    ("Ord", &[]),
    ("Hash", &[]),
];

pub(crate) fn check(settings: &Settings) -> Result<()> {
    let is_known = |name: &String| TRAITS.iter().any(|(known, _)| known == name);
    match settings.bindings.derives.iter().find(|name| !is_known(name)) {
        Some(name) => Err(Error::invalid(format!("`derive` does not know {name:?}"))
            .note("Clone, Copy and Debug are derived anyway")
            .help("name one of PartialEq, Eq, PartialOrd, Ord and Hash in each call")),
        None => Ok(()),
    }
}

/// Those that were asked for and those that they need, in a fixed order.
pub(super) fn wanted(settings: &Settings) -> Vec<&'static str> {
    let is_asked = |name: &&str| settings.bindings.derives.iter().any(|asked| asked == name);
    let wanted = TRAITS.iter().filter(|(name, users)| is_asked(name) || users.iter().any(is_asked));
    wanted.map(|(name, _)| *name).into_vec()
}
