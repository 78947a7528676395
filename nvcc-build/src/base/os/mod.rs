//! All that differs between Unix and Windows. Both sides offer the same functions.

#[cfg(not(unix))]
mod job_object;
#[cfg(unix)]
mod unix;
#[cfg(unix)]
mod watchdog;
#[cfg(not(unix))]
mod windows;

#[cfg(not(unix))]
pub(crate) use job_object::{spawn, wait};
#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(unix)]
pub(crate) use watchdog::Watchdog;
#[cfg(not(unix))]
pub(crate) use windows::*;

/// Of the machine that builds. `Target` tells what is built for.
pub(crate) const IS_WINDOWS: bool = cfg!(windows);
