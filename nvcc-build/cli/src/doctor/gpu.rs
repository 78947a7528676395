//! The driver and the GPUs. A build needs neither.

use super::{Check, Status};
use crate::coverage::capability;
use nvcc_build::{Toolkit, internal};
use std::path::Path;
use std::process::Command;

/// The runtime's error codes that have a fix of their own.
const DRIVER_TOO_OLD: u32 = 35;
const STUB_DRIVER: u32 = 34;
const NO_DEVICE: u32 = 100;
const NO_IMAGE: u32 = 209;
const PTX_TOO_NEW: u32 = 222;

pub fn present(toolkit: Option<&Toolkit>) -> Check {
    const NAME: &str = "GPU";
    let described = describe_gpus();
    if !described.is_empty() {
        return Check::new(NAME, Status::Ok, described.join("; "));
    }
    let numbers = toolkit.map(internal::gpus).unwrap_or_default();
    if numbers.is_empty() {
        return Check::new(NAME, Status::Note, "none is visible; a build needs none")
            .help("set CUDA_ARCHS to the GPUs that will run the program");
    }
    let list: Vec<_> = numbers.into_iter().map(capability).collect();
    Check::new(NAME, Status::Ok, format!("compute capability {}", list.join(", ")))
}

fn describe_gpus() -> Vec<String> {
    let mut lines = Vec::new();
    for gpu in internal::visible_gpus() {
        let capability = gpu.capability.map_or("unknown".into(), capability);
        lines
            .push(format!("{} (compute capability {capability}, driver {})", gpu.name, gpu.driver));
    }
    let count = |alike: &[String]| match alike {
        [one] => one.clone(),
        _ => format!("{} x {}", alike.len(), alike[0]),
    };
    lines.chunk_by(|a, b| a == b).map(count).collect()
}

/// Runs the program of `trial.cu`.
pub fn launch(program: &Path) -> Check {
    let output = match Command::new(program).output() {
        Ok(output) => output,
        Err(cause) => {
            return Check::new(RUN, Status::Note, format!("the program cannot start: {cause}"))
                .help("point TMPDIR at a folder whose programs may be run");
        }
    };
    judge(&String::from_utf8_lossy(&output.stdout)).unwrap_or_else(|| {
        let mut check = Check::new(RUN, Status::Error, format!("it ended with {}", output.status));
        check.details.extend(String::from_utf8_lossy(&output.stderr).lines().map(String::from));
        check.help("check that the host compiler's C++ library is the one that the system loads")
    })
}

const RUN: &str = "test run";

fn judge(printed: &str) -> Option<Check> {
    let mut words = printed.trim().splitn(4, ' ');
    let mut number = || words.next()?.parse::<u32>().ok();
    let (driver, error, result) = (number()?, number()?, number()?);
    let driver_text = format!("the driver is for CUDA {}.{}", driver / 1000, driver % 1000 / 10);
    let (status, summary, help) = match (driver, error) {
        (_, 0) if result == 42 => {
            return Some(Check::new(RUN, Status::Ok, format!("the kernel ran; {driver_text}")));
        }
        (_, STUB_DRIVER) => (
            Status::Error,
            "the toolkit's stub was loaded in place of the driver".into(),
            "remove the `stubs` folder from LD_LIBRARY_PATH",
        ),
        (0, _) => (
            Status::Note,
            "the program starts, but finds no driver to run its kernel".into(),
            "to run kernels here, install NVIDIA's driver; in a container, pass `--gpus all`",
        ),
        (_, NO_DEVICE) => {
            (Status::Note, format!("{driver_text}, but shows no GPU"), "check CUDA_VISIBLE_DEVICES")
        }
        (_, 0) => (
            Status::Error,
            format!("the kernel gave {result} instead of 42"),
            "check the GPU with `nvidia-smi -q`",
        ),
        _ => {
            let help = match error {
                DRIVER_TOO_OLD => {
                    "update the driver, or use a toolkit of the driver's major version"
                }
                NO_IMAGE => "add this GPU to CUDA_ARCHS, or set it to native",
                PTX_TOO_NEW => {
                    "add this GPU to CUDA_ARCHS, or use a toolkit no newer than the driver"
                }
                _ => "check that `nvidia-smi` works, and restart the machine after a driver update",
            };
            (Status::Error, format!("{} (error {error}); {driver_text}", words.next()?), help)
        }
    };
    Some(Check::new(RUN, status, summary).help(help))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_failure_of_a_launch_has_its_own_fix() {
        let cases = [
            ("13000 0 42 no error", Status::Ok, "the kernel ran; the driver is for CUDA 13.0"),
            ("13000 0 0 no error", Status::Error, "gave 0"),
            ("12040 35 0 too old", Status::Error, "update the driver"),
            ("13000 209 0 no image", Status::Error, "add this GPU to CUDA_ARCHS"),
            ("13000 222 0 bad PTX", Status::Error, "no newer than the driver"),
            ("13000 100 0 no device", Status::Note, "CUDA_VISIBLE_DEVICES"),
        ];
        for (printed, status, words) in cases {
            let check = judge(printed).unwrap();
            assert!(check.status == status && check.to_text().contains(words), "{printed}");
        }
        assert!(judge("").is_none());
    }
}
