//! All that differs between Unix and Windows. Both files offer the same functions.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
mod watchdog;
#[cfg(not(unix))]
mod windows;

#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(unix)]
pub(crate) use watchdog::Watchdog;
#[cfg(not(unix))]
pub(crate) use windows::*;

/// Of the machine that builds. `Target` tells what is built for.
pub(crate) const IS_WINDOWS: bool = cfg!(windows);
