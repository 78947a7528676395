//! Finds out which flags of `flag_if_supported` the tools take. No answer is kept to go stale.

use crate::base::{Error, Paths, Result, fs, os};
use crate::cuda::{args, diagnostics};
use crate::plan::{Settings, Toolchain};
use std::path::Path;

/// The same settings without the others.
pub(super) fn settle(settings: &Settings, tools: &Toolchain, paths: &Paths) -> Result<Settings> {
    let mut settled = settings.clone();
    for flag in &settings.optional_flags {
        let folder = paths.scratch.join("flag");
        // It may lie in a temporary folder that other users share.
        os::create_private_dir(&paths.scratch)
            .map_err(|cause| Error::io("create", &paths.scratch, cause))?;
        fs::create_dir(&folder)?;
        fs::write(&folder.join("empty.cu"), "")?;
        let flags = &mut settled.main.flags;
        let place = flags.iter().rposition(|other| other == flag);
        if let Some(place) = place.filter(|_| !is_supported(flag, tools, &folder)) {
            flags.remove(place);
        }
        fs::remove(&folder)?;
    }
    Ok(settled)
}

fn is_supported(flag: &String, tools: &Toolchain, folder: &Path) -> bool {
    // A C++ file takes a hundredth of the time, but shows nothing of the device's tools.
    let is_for_device_tool =
        |arg: &args::Arg| arg.option.starts_with("-X") && arg.option != "-Xcompiler";
    let needs_cuda = args::parse(std::slice::from_ref(flag)).iter().any(is_for_device_tool);
    let nvcc = tools.host.command(tools.toolkit.nvcc()).option("-ccbin", &tools.host.path);
    // A fault in the user's variables is not the flag's, and is reported by itself.
    let nvcc = args::VARIABLES.iter().fold(nvcc, |nvcc, name| nvcc.env(name, ""));
    let trial = (nvcc.env("TMPDIR", folder))
        .args(["-allow-unsupported-compiler", "-Wno-deprecated-gpu-targets"])
        .args(["-x", if needs_cuda { "cu" } else { "c++" }])
        .args(tools.archs.nvcc_flags())
        .option("-c", folder.join("empty.cu"))
        .option("-o", folder.join("empty.o"))
        .arg(flag);
    trial.ask().is_ok_and(|printed| !diagnostics::has_warning(&printed))
}
