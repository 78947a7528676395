//! What users call: the builders, their setters and their documentation.

pub(crate) mod build;
#[cfg(feature = "cmake")]
pub(crate) mod cmake;
mod dependency;
pub(crate) mod dependents;
mod group;
#[cfg(feature = "cli")]
pub mod internal;
mod output;
