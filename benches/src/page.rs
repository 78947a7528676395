//! Renders the measurements as Markdown, and puts them between the markers of the docs' page.

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::contender::Contender::{self, NvccBuild};
use crate::corpus::Corpus;
use crate::results::{Results, Sample};
use crate::scenario::Scenario;
use crate::targets::{self, Target};
use crate::workbench::Profile;

/// The set-ups that the page shows, and where their results are kept.
pub const PUBLISHED: [(Corpus, Profile, &str); 3] = [
    (Corpus::Light, Profile::Release, "benches/results.json"),
    (Corpus::Light, Profile::Dev, "benches/results-dev.json"),
    (Corpus::Heavy, Profile::Release, "benches/results-heavy.json"),
];
pub const PAGE: &str = "docs/benchmarks.md";

const NOT_MEASURED: &str = "Not measured yet.";

/// A peer is said to win only by more than this factor.
const WIN_MARGIN: f64 = 1.05;

struct Quantity {
    name: &'static str,
    unit: &'static str,
    of: fn(&Sample) -> Option<f64>,
}

const QUANTITIES: [Quantity; 3] = [
    Quantity { name: "Wall time", unit: "s", of: |s| Some(s.usage.wall) },
    Quantity { name: "CPU time", unit: "s", of: |s| Some(s.usage.cpu) },
    Quantity { name: "Peak memory", unit: "MB", of: |s| Some(s.usage.peak_bytes as f64 / 1e6) },
];

/// Each marker's name and text.
pub fn sections(
    results: &Results,
    corpus: Corpus,
    profile: Profile,
) -> Vec<(&'static str, String)> {
    let brief = |speed_ups: &[targets::SpeedUp]| {
        let times = quantity_table(results, &QUANTITIES[0]);
        let verdicts = target_table(targets::judge_speed(results, speed_ups));
        Some([conditions(results)?, times?, verdicts].join("\n\n"))
    };
    let sections = match (corpus, profile) {
        (Corpus::Heavy, _) => {
            vec![("heavy", brief(&targets::HEAVY)), ("sharing", sharing(results))]
        }
        (_, Profile::Dev) => vec![
            ("dev", brief(&targets::LIGHT_DEV)),
            ("cmake", Some(target_table(targets::judge_cmake(results)))),
        ],
        (_, Profile::Release) => vec![
            ("comparison", comparison(results)),
            ("peer-wins", peer_wins(results)),
            ("targets", Some(target_table(targets::judge(results)))),
            ("scale", scale_table(results)),
        ],
    };
    sections.into_iter().map(|(name, text)| (name, text.unwrap_or(NOT_MEASURED.into()))).collect()
}

/// Replaces what stands between `<!-- NAME -->` and `<!-- /NAME -->`.
pub fn fill(page: &str, name: &str, text: &str) -> Result<String> {
    let (open, close) = (format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
    let (before, rest) =
        page.split_once(&open).with_context(|| format!("the page lacks {open}"))?;
    let (_, after) = rest.split_once(&close).with_context(|| format!("the page lacks {close}"))?;
    Ok(format!("{before}{open}\n\n{text}\n\n{close}{after}"))
}

/// Three significant digits at most, and no more than two decimals.
pub fn figure(value: f64) -> String {
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$}")
}

fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Option<String> {
    let rows: Vec<_> = rows.into_iter().map(|row| format!("| {} |", row.join(" | "))).collect();
    let rule = "|---".repeat(header.len());
    (!rows.is_empty()).then(|| format!("| {} |\n{rule}|\n{}", header.join(" | "), rows.join("\n")))
}

/// The machine, and the number of runs.
fn conditions(results: &Results) -> Option<String> {
    let counts = Contender::value_variants().iter().flat_map(|&contender| {
        Scenario::value_variants().iter().map(move |&s| results.samples_of(contender, s).count())
    });
    let counts = counts.filter(|&count| count > 0);
    let runs = match (counts.clone().min()?, counts.max()?) {
        (_, 1) => "One run each".into(),
        (least, most) if least == most => format!("Medians of {most} runs"),
        (least, most) => format!("Medians of {least} to {most} runs"),
    };
    Some(format!("{}. {runs}. In brackets: the ratio to nvcc-build.", results.machine))
}

pub fn sharing(results: &Results) -> Option<String> {
    let sharing = results.sharing.as_ref()?;
    let [cold, export] = [sharing.cold_seconds, sharing.export_seconds].map(figure);
    let [pack, library] =
        [sharing.pack_bytes, sharing.library_bytes].map(|bytes| figure(bytes as f64 / 1e6));
    Some(format!(
        "{}. One run each. The cold build takes {cold} s. Its pack is {pack} MB, for a library of \
         {library} MB, and is written in {export} s.\n\n{}",
        sharing.machine,
        target_table(targets::judge_sharing(sharing))
    ))
}

fn comparison(results: &Results) -> Option<String> {
    let chart = "![Wall time of each contender in each scenario](benchmarks.svg)";
    let mut parts = vec![chart.into(), conditions(results)?];
    parts.extend(QUANTITIES.iter().filter_map(|quantity| quantity_table(results, quantity)));
    parts.extend(script_table(results));
    Some(parts.join("\n\n"))
}

fn quantity_table(results: &Results, quantity: &Quantity) -> Option<String> {
    let title = format!("{}, {}", quantity.name, quantity.unit);
    let mut header = vec![title.as_str()];
    let contenders = results.contenders();
    header.extend(contenders.iter().map(|contender| contender.label()));
    let rows = results.scenarios().into_iter().map(|scenario| {
        let of = |contender| results.median(contender, scenario, quantity.of).filter(|&v| v > 0.0);
        let cells = contenders.iter().map(|&contender| {
            match (of(contender), of(NvccBuild).filter(|_| contender != NvccBuild)) {
                (Some(value), Some(ours)) => {
                    format!("{} ({}×)", figure(value), figure(value / ours))
                }
                (Some(value), None) => figure(value),
                (None, _) => "–".into(),
            }
        });
        [scenario.label().into()].into_iter().chain(cells).collect()
    });
    table(&header, rows)
}

fn script_table(results: &Results) -> Option<String> {
    let rows = Scenario::value_variants().iter().filter_map(|&scenario| {
        let cell =
            |of: fn(&Sample) -> Option<f64>| results.median(NvccBuild, scenario, of).map(figure);
        Some(vec![
            scenario.label().into(),
            cell(|s| Some(s.script?.wall))?,
            cell(|s| Some(s.script?.own_cpu))?,
            cell(|s| Some(s.script?.children_cpu))?,
        ])
    });
    table(&["nvcc-build's script alone", "Wall, s", "Own CPU, s", "Its children's CPU, s"], rows)
}

fn peer_wins(results: &Results) -> Option<String> {
    results.samples.iter().find(|sample| Contender::PEERS.contains(&sample.contender))?;
    results.samples_of(NvccBuild, Scenario::Cold).next()?;
    let lines = QUANTITIES.iter().map(|quantity| {
        let wins = Scenario::value_variants().iter().filter_map(|&scenario| {
            let of =
                |contender| results.median(contender, scenario, quantity.of).filter(|&v| v > 0.0);
            let peers = Contender::PEERS.into_iter().filter_map(|peer| Some((of(peer)?, peer)));
            let (best, peer) = peers.min_by(|a, b| a.0.total_cmp(&b.0))?;
            let ours = of(NvccBuild)?;
            let (scenario, peer, unit) = (scenario.label(), peer.label(), quantity.unit);
            (best * WIN_MARGIN < ours).then(|| {
                format!("{scenario} ({peer}, {} against {} {unit})", figure(best), figure(ours))
            })
        });
        let wins: Vec<_> = wins.collect();
        let wins = if wins.is_empty() { "nowhere".into() } else { wins.join("; ") };
        format!("- {}: {wins}.", quantity.name)
    });
    Some(lines.collect::<Vec<_>>().join("\n"))
}

fn target_table(targets: Vec<Target>) -> String {
    let rows = targets.into_iter().map(|target| match target.outcome {
        Some((text, met)) => vec![target.goal, text, if met { "met" } else { "**missed**" }.into()],
        None => vec![target.goal, "–".into(), "not measured".into()],
    });
    table(&["Target", "Measured", "Verdict"], rows).unwrap_or_default()
}

fn scale_table(results: &Results) -> Option<String> {
    let rows = results.scale_sizes()?.into_iter().filter_map(|files| {
        let cell = |quantity| targets::at_size(results, files, quantity).map(figure);
        Some(vec![
            format!("{files} ({})", results.scale[0].language.label()),
            cell(|s| s.usage.wall)?,
            cell(|s| s.script.wall)?,
            cell(|s| s.script.peak_bytes as f64 / 1e6)?,
        ])
    });
    table(&["Files", "`cargo build`, s", "Build script, s", "Build script, MB"], rows)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::Store;
    use crate::workbench::repository;

    #[test]
    fn only_the_text_between_the_markers_changes() {
        let page = "a\n<!-- x -->old<!-- /x -->\nb";
        assert_eq!(fill(page, "x", "new").unwrap(), "a\n<!-- x -->\n\nnew\n\n<!-- /x -->\nb");
        assert!(fill(page, "y", "new").is_err());
    }

    #[test]
    fn a_peer_that_wins_is_named() {
        let cold = |contender, wall, cpu| Sample {
            contender,
            scenario: Scenario::Cold,
            usage: crate::measure::Usage { wall, cpu, peak_bytes: 1 },
            script: None,
            files_compiled: None,
            code: String::new(),
            is_kernel_edited: false,
        };
        let samples = vec![cold(NvccBuild, 10.0, 20.0), cold(Contender::Cc, 8.0, 19.9)];
        assert_eq!(
            peer_wins(&Results { samples, ..Results::default() }).unwrap(),
            "- Wall time: cold (cc, 8.00 against 10.0 s).\n- CPU time: nowhere.\n- Peak memory: nowhere."
        );
    }

    #[test]
    fn the_docs_show_the_saved_results() {
        let page = std::fs::read_to_string(repository().join(PAGE)).unwrap();
        for (corpus, profile, file) in PUBLISHED {
            let results = Store::open(repository().join(file)).unwrap().results;
            for (name, text) in sections(&results, corpus, profile) {
                assert!(
                    fill(&page, name, &text).unwrap() == page,
                    "{name} is out of date: run `render`"
                );
            }
        }
    }
}
