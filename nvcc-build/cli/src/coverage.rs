//! Which GPUs can run a set of images, and from which driver on.

use crate::reader::{Kind, Target};
use crate::text::{BAD, DOUBTFUL, GOOD, paint, table};
use nvcc_build::internal;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// A CUDA release, as a toolkit has one and as `nvidia-smi` shows one for the driver.
pub type Release = (u32, u32);

/// Compute capability, the first release that knows it, and some GPUs that have it.
const GPUS: [(u32, Release, &str); 15] = [
    (50, (6, 0), "GTX 750"),
    (52, (6, 5), "M40, GTX 980"),
    (60, (8, 0), "P100"),
    (61, (8, 0), "P40, GTX 1080"),
    (70, (9, 0), "V100"),
    (75, (10, 0), "T4, RTX 2080"),
    (80, (11, 0), "A100, A30"),
    (86, (11, 1), "A10, RTX 3090"),
    (87, (11, 4), "Jetson Orin"),
    (89, (11, 8), "L4, L40, RTX 4090"),
    (90, (11, 8), "H100, H200"),
    (100, (12, 8), "B200"),
    (103, (12, 9), "B300"),
    (120, (12, 8), "RTX 5090, RTX PRO 6000"),
    (121, (12, 9), "DGX Spark"),
];
/// Older ones are listed only if the code names one.
const OLDEST_LISTED: u32 = 70;

/// The first driver series for each release.
const DRIVERS: [(Release, u32); 13] = [
    ((11, 0), 450),
    ((12, 0), 525),
    ((12, 1), 530),
    ((12, 2), 535),
    ((12, 3), 545),
    ((12, 4), 550),
    ((12, 5), 555),
    ((12, 6), 560),
    ((12, 7), 565),
    ((12, 8), 570),
    ((12, 9), 575),
    ((13, 0), 580),
    ((13, 1), 590),
];

/// An image, and the oldest driver that loads it if that is known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Code {
    pub kind: Kind,
    pub target: Target,
    pub driver: Option<Release>,
}

/// SASS loads on every driver of its toolkit's major release.
pub fn driver_for_sass(toolkit: Release) -> Release {
    (toolkit.0, 0)
}

/// The release that introduced a version of PTX. Drivers before it cannot compile it.
pub fn driver_for_ptx(version: (u32, u32)) -> Release {
    match version {
        // 12.6 brought no new version.
        (8, minor @ 6..) => (12, minor + 1),
        (major, minor) => (major.saturating_add(4), minor),
    }
}

impl Code {
    fn serves(&self, gpu: u32) -> bool {
        let is_loadable = matches!(self.kind, Kind::Sass | Kind::Ptx);
        is_loadable && internal::runs_on(&self.target.to_string(), self.kind == Kind::Sass, gpu)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Runs {
    Natively,
    ByJit,
    /// Some modules have no image for this GPU.
    Partly,
    No,
}

pub struct Verdict {
    gpu: u32,
    examples: &'static str,
    runs: Runs,
    driver: Option<Release>,
}

/// Each of `modules` holds the images of one fatbin. The driver picks one image from each.
pub fn judge(modules: impl IntoIterator<Item = BTreeSet<Code>>) -> Vec<Verdict> {
    judge_with_device_links(modules.into_iter().map(|images| (images, false)), BTreeSet::new())
}

/// Each module comes with whether a device link made it. For such a one that has no image for a GPU,
/// the driver links one image of each of `inputs`.
pub fn judge_with_device_links(
    modules: impl IntoIterator<Item = (BTreeSet<Code>, bool)>,
    inputs: BTreeSet<BTreeSet<Code>>,
) -> Vec<Verdict> {
    /// Nothing above it is a compute capability, whatever a damaged file says.
    const MAX_NUMBER: u32 = 999;
    let modules: BTreeSet<_> = modules.into_iter().collect();
    let ptx_of_inputs = inputs.iter().flatten().filter(|code| code.kind == Kind::Ptx);
    let named = modules.iter().flat_map(|(images, _)| images).chain(ptx_of_inputs);
    let named = named.map(|code| code.target.number);
    let named: BTreeSet<_> = named.filter(|&number| number <= MAX_NUMBER).collect();
    let oldest = named.first().map_or(OLDEST_LISTED, |&first| first.min(OLDEST_LISTED));
    let mut gpus: BTreeMap<_, _> = named.into_iter().map(|gpu| (gpu, ((0, 0), ""))).collect();
    let known = GPUS.into_iter().filter(|(gpu, ..)| *gpu >= oldest);
    gpus.extend(known.map(|(gpu, since, examples)| (gpu, (since, examples))));

    let verdict = |(gpu, (since, examples)): (u32, (Release, _))| {
        let choose = |module: &BTreeSet<Code>| {
            let serving = module.iter().filter(|code| code.serves(gpu));
            serving.min_by_key(|code| (code.kind, code.driver)).copied()
        };
        let parts: Vec<_> = inputs.iter().filter_map(choose).collect();
        let needs_a_link =
            modules.iter().any(|(images, is_linked)| *is_linked && choose(images).is_none());
        let lacks_an_input = needs_a_link && parts.len() < inputs.len();
        let most_demanding = parts.into_iter().max_by_key(|code| code.driver);
        let linked_anew = most_demanding.map(|code| Code { kind: Kind::Ptx, ..code });
        let load =
            |(images, is_linked): &(_, bool)| choose(images).or(linked_anew.filter(|_| *is_linked));
        let chosen: Vec<_> = modules.iter().filter_map(load).collect();
        let runs = match chosen.len() {
            0 => Runs::No,
            some if some < modules.len() || lacks_an_input => Runs::Partly,
            _ if chosen.iter().any(|code| code.kind == Kind::Ptx) => Runs::ByJit,
            _ => Runs::Natively,
        };
        let driver = chosen.iter().filter_map(|code| code.driver).max();
        Verdict { gpu, examples, runs, driver: driver.map(|driver| driver.max(since)) }
    };
    gpus.into_iter().map(verdict).collect()
}

pub fn to_text(verdicts: &[Verdict]) -> String {
    let row = |verdict: &Verdict| {
        let runs = match verdict.runs {
            Runs::Natively => paint(GOOD, "natively"),
            Runs::ByJit => paint(DOUBTFUL, "by JIT"),
            Runs::Partly => paint(DOUBTFUL, "some kernels"),
            Runs::No => paint(BAD, "no"),
        };
        let driver = verdict.driver.map(|release| {
            let series = DRIVERS.iter().find(|(known, _)| *known == release);
            let series = series.map_or(String::new(), |(_, series)| format!(" ({series})"));
            format!("CUDA {}.{}{series}", release.0, release.1)
        });
        [capability(verdict.gpu), verdict.examples.into(), runs, driver.unwrap_or_default()]
    };
    table([">GPU", "such as", "runs it", "from driver"], verdicts.iter().map(row))
}

pub fn to_json(verdicts: &[Verdict]) -> Value {
    let entry = |verdict: &Verdict| {
        let runs = match verdict.runs {
            Runs::Natively => "native",
            Runs::ByJit => "jit",
            Runs::Partly => "partly",
            Runs::No => "no",
        };
        let driver = verdict.driver.map(|(major, minor)| format!("{major}.{minor}"));
        json!({ "gpu": verdict.gpu, "runs": runs, "driver_cuda": driver })
    };
    verdicts.iter().map(entry).collect()
}

/// `8.6` for 86.
pub fn capability(number: u32) -> String {
    format!("{}.{}", number / 10, number % 10)
}
