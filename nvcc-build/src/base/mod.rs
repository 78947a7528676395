//! What any build tool needs. Nothing here knows of CUDA.

pub(crate) mod background;
pub(crate) mod bytes;
pub(crate) mod cargo;
pub(crate) mod collections;
pub(crate) mod digest;
pub(crate) mod elf;
pub(crate) mod encoding;
pub(crate) mod error;
pub(crate) mod fs;
pub(crate) mod home;
pub(crate) mod json;
mod lock;
pub(crate) mod made_from;
pub(crate) mod os;
mod outputs;
pub(crate) mod paths;
pub(crate) mod places;
pub(crate) mod process;
pub(crate) mod size;
pub(crate) mod sync;
pub(crate) mod text;
pub(crate) mod version;

pub(crate) use cargo::Cargo;
pub(crate) use digest::{Description, Digest};
pub(crate) use error::{Error, ErrorKind, Result};
pub(crate) use fs::Stamp;
pub(crate) use json::Json;
pub(crate) use lock::Lock;
pub(crate) use paths::Paths;
pub(crate) use process::{Cmd, Finished, ResponseFile, Supervisor};
pub(crate) use sync::Guarded;
pub(crate) use version::Version;
