//! Reads declarations from what the compiler sees: libclang parses nvcc's preprocessed text.
//!
//! That text is for another compiler, so clang finds errors in any file. They are tolerated, but
//! for those in a declaration that is used, and the real compiler confirms each layout.

mod claims;
mod clang;
mod constants;
mod files;
mod fixed;
mod functions;
pub(crate) mod layout;
mod parsed;
mod reading;
mod records;
mod types;
mod units;

pub(crate) use claims::Claims;
pub(crate) use clang::{Cursor, Type, Value};
pub(crate) use constants::{Wanted, macro_probes};
pub(crate) use files::Files;
pub(crate) use functions::instantiations;
pub(crate) use parsed::{Function, Parsed, is_mangled};
#[cfg(feature = "cmake")]
pub(crate) use reading::Pass;
pub(crate) use reading::Reading;
pub(crate) use types::{Problem, Reader};
pub(crate) use units::{Side, read_unit};
