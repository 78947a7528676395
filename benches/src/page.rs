//! Renders the measurements as Markdown, and puts them between the markers of the docs' page.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::contender::Contender::{self, NvccBuild};
use crate::corpus::Corpus;
use crate::results::{Results, Sample, Store};
use crate::scenario::Scenario;
use crate::workbench::{Profile, repository};

/// A table of the page.
pub struct Published {
    /// That of its markers, and of its file of results.
    name: &'static str,
    corpus: Corpus,
    profile: Profile,
    /// Whether `--packed` measures it, as on a machine with many cores and no Rust.
    is_packed: bool,
}

const PUBLISHED: [Published; 3] = [
    Published { name: "light", corpus: Corpus::Light, profile: Profile::Dev, is_packed: false },
    Published { name: "heavy", corpus: Corpus::Heavy, profile: Profile::Release, is_packed: false },
    Published {
        name: "heavy-packed",
        corpus: Corpus::Heavy,
        profile: Profile::Release,
        is_packed: true,
    },
];
pub const PAGE: &str = "docs/benchmarks.md";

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

impl Published {
    /// The table that a run with cargo fills.
    pub fn find(corpus: Corpus, profile: Profile) -> Option<&'static Self> {
        PUBLISHED
            .iter()
            .find(|it| (it.corpus, it.profile, it.is_packed) == (corpus, profile, false))
    }

    pub fn results(&self) -> PathBuf {
        repository().join(format!("benches/results-{}.json", self.name))
    }
}

/// The page, with its tables made from the saved results.
pub fn render() -> Result<String> {
    let page = repository().join(PAGE);
    let mut text = fs::read_to_string(&page).with_context(|| format!("reading {PAGE}"))?;
    for published in &PUBLISHED {
        let results = Store::open(published.results())?.results;
        let section = summary(&results, &QUANTITIES[..1]).unwrap_or("Not measured.".into());
        text = fill(&text, published.name, &section)?;
    }
    Ok(text)
}

/// All quantities, of which the page shows the wall time.
pub fn everything(results: &Results) -> String {
    summary(results, &QUANTITIES).unwrap_or_default()
}

fn summary(results: &Results, quantities: &[Quantity]) -> Option<String> {
    let mut parts = vec![conditions(results)?];
    parts.extend(quantities.iter().filter_map(|quantity| quantity_table(results, quantity)));
    parts.push(peer_wins(results));
    Some(parts.join("\n\n"))
}

/// Replaces what stands between `<!-- NAME -->` and `<!-- /NAME -->`.
fn fill(page: &str, name: &str, text: &str) -> Result<String> {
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

/// Where a peer with its default flags beats nvcc-build's default mode.
fn peer_wins(results: &Results) -> String {
    let mut lines = Vec::new();
    for quantity in &QUANTITIES {
        let wins = results.scenarios().into_iter().filter_map(|scenario| {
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
        if !wins.is_empty() {
            lines.push(format!("- {}: {}.", quantity.name, wins.join("; ")));
        }
    }
    if lines.is_empty() {
        return "No peer with its default flags wins in time or memory.".into();
    }
    format!("A peer with its default flags wins here:\n\n{}", lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::tests::cold;

    #[test]
    fn only_the_text_between_the_markers_changes() {
        let page = "a\n<!-- x -->old<!-- /x -->\nb";
        assert_eq!(fill(page, "x", "new").unwrap(), "a\n<!-- x -->\n\nnew\n\n<!-- /x -->\nb");
        assert!(fill(page, "y", "new").is_err());
    }

    #[test]
    fn a_peer_that_wins_is_named() {
        let samples = vec![cold(NvccBuild, 10.0, 20.0), cold(Contender::Cc, 8.0, 19.9)];
        assert_eq!(
            peer_wins(&Results { samples, ..Results::default() }),
            "A peer with its default flags wins here:\n\n- Wall time: cold (cc, 8.00 against 10.0 s)."
        );
    }

    #[test]
    fn the_docs_show_the_saved_results() {
        let page = fs::read_to_string(repository().join(PAGE)).unwrap();
        assert!(render().unwrap() == page, "the page is out of date: run `render`");
    }
}
