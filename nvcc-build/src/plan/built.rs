//! What compiling hands on to linking and to generated Rust.

use crate::plan::Unit;
use std::path::PathBuf;

/// A finished unit.
#[derive(Clone, Debug)]
pub(crate) struct Compiled {
    pub(crate) unit: Unit,
    pub(crate) path: PathBuf,
}
