//! The GPUs of this machine, and the newest CUDA that their driver runs.

use crate::base::collections::{PushAll, SortedSet};
use crate::base::{Cargo, Cmd, Guarded, Version, fs};
use crate::cuda::Arch;
use std::path::Path;

const VISIBLE: &str = "CUDA_VISIBLE_DEVICES";

/// One line of what `nvidia-smi` lists.
#[derive(Clone)]
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub struct Gpu {
    /// Such as 86. Some Jetsons do not tell.
    pub capability: Option<u32>,
    uuid: String,
    /// Such as `580.65.06`.
    pub driver: String,
    /// Such as `NVIDIA H100`.
    pub name: String,
}

fn listed(cargo: &Cargo) -> Vec<Gpu> {
    let query = ["--query-gpu=compute_cap,uuid,driver_version,name", "--format=csv,noheader"];
    let mut gpus = Vec::new();
    for line in ask_nvidia_smi(cargo, &query).lines() {
        let mut fields = line.splitn(4, ',');
        let mut next = || fields.next().unwrap_or_default().trim().to_owned();
        let capability = Arch::parse(&next()).map(Arch::number);
        let gpu = Gpu { capability, uuid: next(), driver: next(), name: next() };
        if capability.is_some() || !gpu.name.is_empty() {
            gpus.push(gpu);
        }
    }
    gpus
}

/// Those that a program sees. `nvidia-smi` itself ignores `CUDA_VISIBLE_DEVICES`.
pub(crate) fn visible(cargo: &Cargo) -> Vec<Gpu> {
    let all = listed(cargo);
    let Some(list) = cargo.peek_even_if_empty(VISIBLE) else {
        return all;
    };
    let mut visible = Vec::new();
    for entry in list.split(',').map(str::trim) {
        // A part of a GPU has a UUID of its own, and may belong to any of them.
        if entry.starts_with("MIG-") {
            return all;
        }
        let is_named = |&(index, gpu): &(usize, &Gpu)| {
            entry.parse() == Ok(index) || entry.starts_with("GPU-") && gpu.uuid.starts_with(entry)
        };
        let mut named = all.iter().enumerate().filter(is_named);
        // The driver stops at the first entry that does not name exactly one GPU.
        let (Some((_, gpu)), None) = (named.next(), named.next()) else { break };
        visible.push(gpu.clone());
    }
    visible
}

/// The compute capabilities of the visible GPUs, ascending. `device_query` is the program that
/// nvcc runs for `-arch=native`, which asks the driver itself.
pub(crate) fn capabilities(cargo: &Cargo, device_query: &Path) -> Vec<u32> {
    let of = |gpus: Vec<Gpu>| SortedSet::from_iter(gpus.iter().filter_map(|gpu| gpu.capability));
    let (all, mut numbers) = (of(listed(cargo)), of(visible(cargo)));
    let list = cargo.peek_even_if_empty(VISIBLE);
    // Among equal GPUs the choice changes nothing, and each new one would run the script again.
    if all.len() > 1 || numbers.is_empty() && list.is_some() {
        let _ = cargo.get(VISIBLE);
    }
    // Older Jetsons and drivers before 510 list nothing. And the driver numbers unequal GPUs by
    // their speed, where `nvidia-smi` goes by their slots.
    if all.is_empty() || all.len() > 1 && list.is_some() {
        let mut query = Cmd::new(device_query);
        for name in [VISIBLE, "CUDA_DEVICE_ORDER"] {
            query.env.push_all(cargo.peek_even_if_empty(name).map(|it| (name.into(), it.into())));
        }
        if let Ok(answer) = query.ask() {
            let archs = answer.split([',', '\n']).filter_map(|word| Arch::parse(word.trim()));
            numbers = archs.map(Arch::number).collect();
        }
    }
    numbers.to_vec()
}

/// The newest release of CUDA that the driver knows. `None` if there is no driver to ask.
pub(crate) fn release_of_driver(cargo: &Cargo) -> Option<Version> {
    // The heading has `CUDA Version: 12.4`.
    let heading = ask_nvidia_smi(cargo, &[]);
    let (_, rest) = heading.split_once("CUDA ")?.1.split_once("Version:")?;
    let mut newest = Version::parse(rest.trim_start().lines().next()?)?;
    // NVIDIA's forward-compatibility package is the library of a newer driver, which programs load
    // in place of the system's. Its name has that driver's version: libcuda.so.580.65.06.
    for folder in cargo.peek_paths("LD_LIBRARY_PATH") {
        for file in fs::children(&folder) {
            let driver = fs::file_name(&file).strip_prefix("libcuda.so.").and_then(Version::parse);
            match driver.map(Version::major) {
                Some(580..) => newest = newest.max(Version::parse("13.0")?),
                Some(525..) => newest = newest.max(Version::parse("12.0")?),
                _ => {}
            }
        }
    }
    Some(newest)
}

/// Empty if it is missing or fails. It can take seconds, so a process asks each question once.
fn ask_nvidia_smi(cargo: &Cargo, arguments: &[&str]) -> String {
    static ANSWERS: Guarded<Vec<(String, String)>> = Guarded::new(Vec::new());
    // WSL leaves its folder off the `PATH` of services and of ssh logins.
    let found = cargo.find_program("nvidia-smi");
    let Some(program) = found.or_else(|| cargo.find_program("/usr/lib/wsl/lib/nvidia-smi")) else {
        return String::new();
    };
    // A new driver brings a new one.
    cargo.watch(&program);
    let command = Cmd::new(program).args(arguments);
    let (question, mut answers) = (command.to_string(), ANSWERS.lock());
    if let Some((_, answer)) = answers.iter().find(|(asked, _)| *asked == question) {
        return answer.clone();
    }
    let answer = command.ask().unwrap_or_default();
    answers.push((question, answer.clone()));
    answer
}
