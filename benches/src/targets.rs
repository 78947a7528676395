//! The project's speed targets, judged from the measurements.

use crate::contender::Contender::{self, NvccBuild};
use crate::results::{Results, Sample, ScaleSample, Shared, Sharing, median};
use crate::scenario::Scenario;

/// Who has to be how many times as fast as the fastest peer.
pub type SpeedUp = (Contender, Scenario, f64);

const LIGHT: [SpeedUp; 7] = [
    (NvccBuild, Scenario::Cold, 1.0),
    (NvccBuild, Scenario::Cold, 1.2),
    (NvccBuild, Scenario::Comment, 3.0),
    (NvccBuild, Scenario::HostEdit, 2.0),
    (NvccBuild, Scenario::Clean, 20.0),
    (NvccBuild, Scenario::Checkout, 20.0),
    (NvccBuild, Scenario::AddedArch, 2.0),
];

pub const LIGHT_DEV: [SpeedUp; 3] = [
    (NvccBuild, Scenario::Cold, 1.2),
    (NvccBuild, Scenario::Comment, 3.0),
    (NvccBuild, Scenario::HostEdit, 2.5),
];

pub const HEAVY: [SpeedUp; 6] = [
    (NvccBuild, Scenario::Cold, 1.6),
    (Contender::Split, Scenario::Cold, 3.5),
    (NvccBuild, Scenario::HeaderEdit, 6.0),
    (NvccBuild, Scenario::HostEdit, 6.0),
    (NvccBuild, Scenario::KernelEdit, 1.5),
    (Contender::Draft, Scenario::KernelEdit, 4.0),
];

const SAME_CODE: &str = "every build makes the same machine code";

pub struct Target {
    pub goal: String,
    /// What was measured, and whether it meets the goal.
    pub outcome: Option<(String, bool)>,
}

fn speed_targets(results: &Results, speed_ups: &[SpeedUp]) -> Vec<Target> {
    let target = |&(ours, scenario, factor): &SpeedUp| {
        let who = if ours == NvccBuild { String::new() } else { format!(" ({})", ours.label()) };
        Target {
            goal: format!("{}{who}: {factor}× as fast as the fastest peer", scenario.label()),
            outcome: speed_up(results, (ours, scenario, factor)),
        }
    };
    speed_ups.iter().map(target).collect()
}

/// The speed-ups, which count only if the builds agree.
pub fn judge_speed(results: &Results, speed_ups: &[SpeedUp]) -> Vec<Target> {
    let mut targets = speed_targets(results, speed_ups);
    targets.push(Target { goal: format!("{SAME_CODE} in its mode"), outcome: same_code(results) });
    targets
}

/// All targets for the light corpus in the release profile.
pub fn judge(results: &Results) -> Vec<Target> {
    let mut targets = speed_targets(results, &LIGHT);
    let others = [
        ("cold: own CPU time under 1 % of the compilers'", own_cpu(results)),
        ("touch: no compiler runs", touch_compiles(results)),
        ("touch: under 1 % of cold", touch_share(results)),
        ("1,000 cached files: at most 12× the time of 100", growth(results, |s| s.script.wall)),
        (
            "1,000 cached files: at most 12× the memory of 100",
            growth(results, |s| s.script.peak_bytes as f64),
        ),
        ("1,000 cached files: the build script under 100 MB", script_memory(results)),
        ("a Rust program links a launcher of the corpus", launcher(results)),
        (SAME_CODE, same_code(results)),
    ];
    targets.extend(others.map(|(goal, outcome)| Target { goal: goal.into(), outcome }));
    targets
}

/// The targets for CMake projects, whoever is in charge.
pub fn judge_cmake(results: &Results) -> Vec<Target> {
    let mut targets = Vec::new();
    for ours in [Contender::Driven, Contender::Launched] {
        targets.push(Target {
            goal: format!("{}: clean, configuring aside: 10× CMake + sccache", ours.label()),
            outcome: against_sccache(results, ours),
        });
        for scenario in
            [Scenario::Cold, Scenario::Comment, Scenario::HostEdit, Scenario::KernelEdit]
        {
            targets.push(Target {
                goal: format!("{}: {}: 90 % of `Build`'s speed", ours.label(), scenario.label()),
                outcome: against_build(results, ours, scenario),
            });
        }
    }
    targets
}

fn wall_without_configuring(sample: &Sample) -> Option<f64> {
    Some(sample.usage.wall - sample.script?.configuring)
}

fn against_sccache(results: &Results, ours: Contender) -> Option<(String, bool)> {
    let ratio = |quantity: fn(&Sample) -> Option<f64>| {
        let of = |contender| results.median(contender, Scenario::Clean, quantity);
        Some(of(Contender::CmakeSccache)? / of(ours)?)
    };
    let scripts = ratio(|sample| sample.script.map(|it| it.wall - it.configuring))?;
    let whole = ratio(wall_without_configuring)?;
    Some((format!("{whole:.1}× (build scripts alone: {scripts:.1}×)"), whole >= 10.0))
}

fn against_build(results: &Results, ours: Contender, scenario: Scenario) -> Option<(String, bool)> {
    let build = 100.0 * results.median(NvccBuild, scenario, wall)?;
    let percent = build / results.median(ours, scenario, wall)?;
    let aside = build / results.median(ours, scenario, wall_without_configuring)?;
    Some((format!("{percent:.0} % (configuring aside: {aside:.0} %)"), percent >= 90.0))
}

/// A build's time includes the import of its pack.
pub fn judge_sharing(sharing: &Sharing) -> Vec<Target> {
    let goals = [
        (Shared::Pack, "20× as fast as cold, with no optimiser and no ptxas", 20.0, 0),
        (Shared::ReadOnlyCache, "20× as fast as cold, with no optimiser and no ptxas", 20.0, 0),
        (Shared::OtherGcc, "5× as fast as cold", 5.0, usize::MAX),
        (Shared::KernelEdited, "the device steps of that file alone", 0.0, 1),
    ];
    let target = |(way, goal, factor, most_files): (Shared, &str, f64, usize)| {
        let outcome = sharing.builds.iter().find(|build| build.way == way).map(|build| {
            let (import, total) = (build.import_seconds, build.import_seconds + build.seconds);
            let is_device = |step: &String| step.starts_with("cicc") || step.starts_with("ptxas");
            let files = build.steps.values().filter(|steps| steps.iter().any(is_device)).count();
            let ratio = sharing.cold_seconds / total;
            let text = format!(
                "{total:.2} s, {import:.2} s of it the import: {ratio:.1}×; files optimised or assembled: {files}"
            );
            (text, ratio >= factor && files <= most_files)
        });
        Target { goal: format!("{}: {goal}", way.label()), outcome }
    };
    goals.into_iter().map(target).collect()
}

fn wall(sample: &Sample) -> Option<f64> {
    Some(sample.usage.wall)
}

fn script_wall(sample: &Sample) -> Option<f64> {
    Some(sample.script?.wall)
}

/// The text names each peer that was not measured.
fn speed_up(results: &Results, (ours, scenario, factor): SpeedUp) -> Option<(String, bool)> {
    let against_fastest = |quantity: fn(&Sample) -> Option<f64>| {
        let peers =
            Contender::PEERS.map(|peer| Some((results.median(peer, scenario, quantity)?, peer)));
        let (seconds, peer) = peers.into_iter().flatten().min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some((seconds / results.median(ours, scenario, quantity)?, peer))
    };
    let (ratio, peer) = against_fastest(wall)?;
    let (scripts, _) = against_fastest(script_wall)?;
    let mut text = format!("{ratio:.2}× {} (build scripts alone: {scripts:.2}×)", peer.label());
    for peer in Contender::PEERS {
        if results.samples_of(peer, scenario).next().is_none() {
            text += &format!("; {} not measured", peer.label());
        }
    }
    Some((text, ratio >= factor))
}

fn own_cpu(results: &Results) -> Option<(String, bool)> {
    let share = |sample: &Sample| sample.script.map(|s| 100.0 * s.own_cpu / s.children_cpu);
    let percent = results.median(NvccBuild, Scenario::Cold, share)?;
    Some((format!("{percent:.2} %"), percent < 1.0))
}

fn touch_compiles(results: &Results) -> Option<(String, bool)> {
    let samples = results.samples_of(NvccBuild, Scenario::Touch);
    let files = samples.filter_map(|sample| sample.files_compiled).max()?;
    Some((format!("{files} files compiled"), files == 0))
}

fn touch_share(results: &Results) -> Option<(String, bool)> {
    let share = |quantity: fn(&Sample) -> Option<f64>| {
        let of = |scenario| results.median(NvccBuild, scenario, quantity);
        Some(100.0 * of(Scenario::Touch)? / of(Scenario::Cold)?)
    };
    let (percent, script) = (share(wall)?, share(script_wall)?);
    Some((format!("{percent:.2} % (build script alone: {script:.2} %)"), percent < 1.0))
}

pub fn at_size(results: &Results, files: usize, quantity: fn(&ScaleSample) -> f64) -> Option<f64> {
    median(results.scale.iter().filter(|sample| sample.files == files).map(quantity))
}

fn growth(results: &Results, quantity: fn(&ScaleSample) -> f64) -> Option<(String, bool)> {
    let [few, many] = results.scale_sizes()?;
    let ratio = at_size(results, many, quantity)? / at_size(results, few, quantity)?;
    Some((format!("{ratio:.1}×"), ratio <= 12.0))
}

fn script_memory(results: &Results) -> Option<(String, bool)> {
    let megabytes =
        at_size(results, results.scale_sizes()?[1], |sample| sample.script.peak_bytes as f64)?
            / 1e6;
    Some((format!("{megabytes:.0} MB"), megabytes < 100.0))
}

fn launcher(results: &Results) -> Option<(String, bool)> {
    let status = results.launcher_status.as_ref()?;
    Some((format!("its empty launch reaches the runtime (`{status}`)"), true))
}

fn same_code(results: &Results) -> Option<(String, bool)> {
    // What decides the code: the architectures, the kernels' text, and any flag that is not exact.
    let inputs = |it: &Sample| {
        let inexact = Some(it.contender).filter(|contender| !contender.is_exact());
        (it.scenario == Scenario::AddedArch, it.is_kernel_edited, inexact)
    };
    let differs = |sample: &&Sample| {
        let first = results.samples.iter().find(|other| inputs(sample) == inputs(other));
        first.is_some_and(|first| first.code != sample.code)
    };
    let builds = std::num::NonZero::new(results.samples.len())?;
    Some(match results.samples.iter().find(differs) {
        Some(odd) => {
            (format!("{} differs: {}", odd.contender.label(), odd.scenario.label()), false)
        }
        None => (format!("{builds} builds agree"), true),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::Usage;
    use crate::project::ScriptUsage;

    fn cold(contender: Contender, wall: f64) -> Sample {
        Sample {
            contender,
            scenario: Scenario::Cold,
            usage: Usage { wall, ..Usage::default() },
            script: Some(ScriptUsage { wall: wall - 1.0, ..ScriptUsage::default() }),
            files_compiled: None,
            code: String::new(),
            is_kernel_edited: false,
        }
    }

    #[test]
    fn a_verdict_goes_by_the_fastest_median_and_names_missing_peers() {
        let mut results = Results::default();
        results.samples.extend([9.0, 10.0, 50.0].map(|wall| cold(NvccBuild, wall)));
        assert_eq!(speed_up(&results, (NvccBuild, Scenario::Cold, 1.0)), None);
        results.samples.push(cold(Contender::Cc, 30.0));
        assert!(
            speed_up(&results, (NvccBuild, Scenario::Cold, 1.0))
                .unwrap()
                .0
                .contains("cudaforge not measured")
        );

        results.samples.push(cold(Contender::Cudaforge, 11.0));
        results.samples.push(cold(Contender::Cmake, 20.0));
        results.samples.push(cold(Contender::CmakeSccache, 40.0));
        let text = "1.10× cudaforge (build scripts alone: 1.11×)".to_string();
        assert_eq!(
            speed_up(&results, (NvccBuild, Scenario::Cold, 1.0)),
            Some((text.clone(), true))
        );
        assert_eq!(speed_up(&results, (NvccBuild, Scenario::Cold, 1.2)), Some((text, false)));
    }

    #[test]
    fn other_machine_code_is_noticed() {
        let samples = vec![cold(NvccBuild, 1.0), cold(Contender::Cc, 1.0)];
        let mut results = Results { samples, ..Results::default() };
        assert_eq!(same_code(&results), Some(("2 builds agree".into(), true)));
        results.samples[1].code = "other".into();
        assert_eq!(same_code(&results), Some(("cc differs: cold".into(), false)));
        results.samples[1].contender = Contender::CcSplit;
        assert_eq!(same_code(&results), Some(("2 builds agree".into(), true)));
    }
}
