//! All that is downloaded into the cache's home: toolkits, their libraries, pinned trees of sources,
//! and prebuilt files. It goes through the user's own pip, conda client, git or curl, so that
//! mirrors, proxies and certificates work as they are set up.
//!
//! The user names the home, so it may hold anything. A folder is replaced or removed only with
//! proof that a download made it: `wheels.rs` has that for pip's and conda's, and `dependency.rs` for trees.

pub(crate) mod advice;
mod conda;
pub(crate) mod dependency;
pub(crate) mod download;
mod git;
pub(crate) mod libraries;
pub(crate) mod pins;
mod pip;
pub(crate) mod prebuilt;
mod side_folder;
#[cfg(feature = "cli")]
pub(crate) mod stored;
pub(crate) mod toolkit;
mod wheels;
