//! What any build tool needs. Nothing here knows of CUDA.

pub(crate) mod bytes;
pub(crate) mod cargo;
pub(crate) mod digest;
pub(crate) mod error;
pub(crate) mod fs;
pub(crate) mod home;
pub(crate) mod json;
pub(crate) mod os;
pub(crate) mod paths;
pub(crate) mod process;
pub(crate) mod size;
pub(crate) mod sync;
pub(crate) mod text;
pub(crate) mod version;
