//! What stands in on Windows for the calls of `unix.rs`.

use std::ffi::c_void;
use std::fs::{File, Metadata};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{fs, io};
use windows_sys::Win32::Globalization::{CP_ACP, MultiByteToWideChar};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES, FileBasicInfo, GetFileInformationByHandle,
    GetFileInformationByHandleEx, LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx,
    UnlockFile,
};
use windows_sys::Win32::System::Console::GetConsoleOutputCP;
use windows_sys::Win32::System::IO::OVERLAPPED;
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

/// Windows counts time in steps of 100 ns from 1601.
const STEPS_UNTIL_1970: i128 = 116_444_736_000_000_000;
/// The upper half of the offset of the one byte that is locked. It lies past the end of any file,
/// since nobody else can read the bytes of a lock.
const LOCKED_BYTE: u32 = 1 << 30;
const ERROR_LOCK_VIOLATION: i32 = 33;

unsafe extern "C" {
    fn memchr(start: *const c_void, byte: i32, length: usize) -> *const c_void;
}

/// Cargo compiles build dependencies unoptimised, where any search written in Rust crawls. The C
/// library has no `memmem` here, so it finds the needle's first byte.
pub(crate) fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    let Some(&first) = needle.first() else {
        return Some(0);
    };
    let (start, mut at) = (haystack.as_ptr(), 0);
    let places = haystack.len().checked_sub(needle.len())? + 1;
    loop {
        // SAFETY: `at` is at most `places`, which is at most the slice's length.
        let found = unsafe { memchr(start.add(at).cast(), first.into(), places - at) };
        at = found.addr().checked_sub(start.addr())?;
        if haystack[at..].starts_with(needle) {
            return Some(at);
        }
        at += 1;
    }
}

pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Each user has a temporary folder of their own.
pub(crate) fn users_temporary_folder(name: &str) -> PathBuf {
    std::env::temp_dir().join(name)
}

/// Only nvcc's steps are ever cancelled, and here nvcc runs them itself.
pub(crate) fn terminate(_: u32) {}

/// Windows does not tell where another process writes.
pub(crate) fn terminal_of_parent() -> Option<File> {
    None
}

/// Only some users may make symlinks.
pub(crate) fn link(original: &Path, link: &Path) -> io::Result<()> {
    fs::copy(original, link).map(drop)
}

/// The standard library does not give these two, so the file is opened again.
pub(crate) fn inode_and_change_time(path: &Path, metadata: &Metadata) -> Option<(u64, i128)> {
    let of_link = if metadata.is_symlink() { FILE_FLAG_OPEN_REPARSE_POINT } else { 0 };
    let mut options = File::options();
    // The backup flag is what opens a folder.
    options.access_mode(FILE_READ_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS | of_link);
    let file = options.open(path).ok()?;
    let mut times = FILE_BASIC_INFO::default();
    let (place, size) = ((&raw mut times).cast(), size_of_val(&times) as u32);
    // SAFETY: the handle is open, and `place` has the type and the size of this class.
    let status =
        unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, place, size) };
    check(status).ok()?;
    // FAT keeps no change time.
    let changed = if times.ChangeTime == 0 { times.LastWriteTime } else { times.ChangeTime };
    Some((inode(&file)?, (i128::from(changed) - STEPS_UNTIL_1970) * 100))
}

/// The file's number on its volume.
pub(crate) fn inode(file: &File) -> Option<u64> {
    let mut facts = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and the pointer is to a live local.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut facts) }).ok()?;
    Some(u64::from(facts.nFileIndexHigh) << 32 | u64::from(facts.nFileIndexLow))
}

pub(crate) fn try_lock(file: &File) -> io::Result<bool> {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = LOCKED_BYTE;
    let flags = LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY;
    // SAFETY: the handle is open and synchronous, so `place` is not used after the call.
    match check(unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut place) }) {
        Err(cause) if cause.raw_os_error() == Some(ERROR_LOCK_VIOLATION) => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

pub(crate) fn unlock(file: &File) -> io::Result<()> {
    // SAFETY: the handle is open for as long as the file is borrowed.
    check(unsafe { UnlockFile(file.as_raw_handle(), 0, LOCKED_BYTE, 1, 0) })
}

pub(crate) fn was_killed(_: ExitStatus) -> bool {
    false
}

/// No process can take the place of another here.
#[cfg(feature = "cli")]
pub(crate) fn exec(command: &mut Command) -> io::Result<ExitStatus> {
    command.status()
}

/// An allocation fails when the system can promise no more, even while physical memory is free.
pub(crate) fn available_memory() -> Option<u64> {
    let length = size_of::<MEMORYSTATUSEX>() as u32;
    let mut status = MEMORYSTATUSEX { dwLength: length, ..Default::default() };
    // SAFETY: the pointer is to a live local that states its own length.
    check(unsafe { GlobalMemoryStatusEx(&mut status) }).ok()?;
    Some(status.ullAvailPhys.min(status.ullAvailPageFile))
}

/// A file that a tool wrote, in UTF-8 or else in the system's code page.
pub(crate) fn decode_file(bytes: &[u8]) -> String {
    decode(bytes, CP_ACP)
}

/// What a tool printed, in UTF-8 or else in the console's code page.
pub(crate) fn decode_output(bytes: &[u8]) -> String {
    // SAFETY: it has no preconditions. With no console it gives 0, which names the system's page.
    decode(bytes, unsafe { GetConsoleOutputCP() })
}

fn decode(bytes: &[u8], page: u32) -> String {
    if let Ok(text) = std::str::from_utf8(bytes) {
        return text.to_owned();
    }
    let length = i32::try_from(bytes.len()).unwrap_or(i32::MAX);
    // No byte gives more than one unit.
    let mut units = vec![0; length as usize];
    // SAFETY: each buffer has at least `length` elements.
    let written =
        unsafe { MultiByteToWideChar(page, 0, bytes.as_ptr(), length, units.as_mut_ptr(), length) };
    String::from_utf16_lossy(&units[..written as usize])
}

fn check(status: i32) -> io::Result<()> {
    if status == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// There is none, since cargo's job object ends the compilers.
pub(crate) enum Watchdog {}

impl Watchdog {
    pub(crate) fn start(_follow_parent: bool) -> Option<Self> {
        None
    }

    pub(crate) fn adopt(&self, _: &mut Command) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_needle_is_found_at_either_end_and_after_a_false_start() {
        for (needle, place) in [("aab", Some(0)), ("ab", Some(1)), ("ac", Some(3)), ("cd", None)] {
            assert_eq!(find(b"aabac", needle.as_bytes()), place, "{needle}");
        }
        assert_eq!([find(b"", b"a"), find(b"", b""), find(b"aa", b"ab")], [None, Some(0), None]);
    }

    #[test]
    fn text_is_utf_8_or_of_the_code_page() {
        assert_eq!([decode(b"Jos\xe9", 1252), decode("José".as_bytes(), 1252)], ["José"; 2]);
        assert_eq!(decode(b"\xc4\xda", 936), "内");
    }

    #[test]
    fn the_free_memory_is_known() {
        assert!(available_memory().is_some_and(|bytes| (1 << 20..1 << 50).contains(&bytes)));
    }
}
