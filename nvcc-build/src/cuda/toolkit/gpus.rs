//! The GPUs of this machine, for `native`.

use super::Toolkit;
use crate::base::{Cargo, Cmd};
use crate::cuda::Arch;

/// Their compute capabilities, ascending. nvcc's own `-arch=native` is not used, since old
/// releases lack it and it fails for a GPU that is newer than the toolkit.
pub(crate) fn present(cargo: &Cargo, toolkit: &Toolkit) -> Vec<u32> {
    // WSL leaves its folder off the `PATH` of services and of ssh logins.
    let smi = ["nvidia-smi", "/usr/lib/wsl/lib/nvidia-smi"].map(|name| cargo.find_program(name));
    let smi = smi.into_iter().flatten().take(1);
    let smi =
        smi.map(|smi| Cmd::new(smi).args(["--query-gpu=compute_cap", "--format=csv,noheader"]));
    // Jetson boards and drivers before 510 have no such query.
    let bin = if toolkit.is_debians() { "../../bin" } else { "bin" };
    let query = Cmd::new(toolkit.root().join(bin).join("__nvcc_device_query"));
    let answers = smi.chain([query]).filter_map(|question| question.ask().ok());
    let mut found = answers.map(|answer| capabilities(&answer));
    found.find(|gpus| !gpus.is_empty()).unwrap_or_default()
}

fn capabilities(answer: &str) -> Vec<u32> {
    let archs = answer.split([',', '\n']).filter_map(|word| Arch::parse(word.trim()));
    let mut numbers: Vec<_> = archs.map(Arch::number).collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}
