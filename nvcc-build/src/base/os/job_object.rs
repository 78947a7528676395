//! Measures a process on Windows, together with those that it starts.

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::process::{Child, Command, ExitStatus};
use std::ptr::{null, null_mut};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOBOBJECT_BASIC_ACCOUNTING_INFORMATION,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JOBOBJECTINFOCLASS, JobObjectBasicAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject,
};

/// A process in a job object, which its children join by themselves.
pub(crate) struct Running {
    child: Child,
    job: Option<OwnedHandle>,
}

impl Running {
    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }
}

pub(crate) fn spawn(command: &mut Command) -> io::Result<Running> {
    let child = command.spawn()?;
    // SAFETY: both arguments are optional, and the result is null or a handle that nobody else has.
    let job = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null())) };
    let job = OwnedHandle::try_from(job).ok();
    if let Some(job) = &job {
        // SAFETY: both handles are open. If it fails, the job measures nothing.
        unsafe { AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()) };
    }
    Ok(Running { child, job })
}

/// Also returns the seconds of CPU time, and the peak memory of the largest process in bytes.
pub(crate) fn wait(Running { mut child, job }: Running) -> io::Result<(ExitStatus, f64, u64)> {
    let status = child.wait()?;
    let Some(job) = job else {
        return Ok((status, 0.0, 0));
    };
    let times: JOBOBJECT_BASIC_ACCOUNTING_INFORMATION =
        query(&job, JobObjectBasicAccountingInformation);
    let memory: JOBOBJECT_EXTENDED_LIMIT_INFORMATION =
        query(&job, JobObjectExtendedLimitInformation);
    let cpu_seconds = (times.TotalUserTime + times.TotalKernelTime) as f64 / 1e7;
    Ok((status, cpu_seconds, memory.PeakProcessMemoryUsed as u64))
}

/// `T` is the structure of that class. It is all zeros if the system does not tell.
fn query<T: Default>(job: &OwnedHandle, class: JOBOBJECTINFOCLASS) -> T {
    let mut answer = T::default();
    let (place, size) = ((&raw mut answer).cast(), size_of::<T>() as u32);
    // SAFETY: the handle is open, and at most `size` bytes of integers are written to `place`.
    unsafe { QueryInformationJobObject(job.as_raw_handle(), class, place, size, null_mut()) };
    answer
}
