//! The wall times as an SVG: a panel of bars for each scenario, all on one scale.

use crate::contender::Contender;
use crate::page::figure;
use crate::results::Results;

const COLUMNS: usize = 2;
const HEADING: usize = 36;
const PANEL_WIDTH: usize = 430;
const PANEL_MARGIN: usize = 34;
const LABEL_WIDTH: usize = 140;
const ROW_HEIGHT: usize = 18;
const LONGEST_BAR: f64 = 235.0;

pub fn render(results: &Results) -> String {
    let (scenarios, contenders) = (results.scenarios(), results.contenders());
    let panel_height = PANEL_MARGIN + contenders.len() * ROW_HEIGHT;
    let longest = results.samples.iter().map(|sample| sample.usage.wall).fold(0.0, f64::max);
    let width = COLUMNS * PANEL_WIDTH;
    let height = HEADING + scenarios.len().div_ceil(COLUMNS) * panel_height;
    let mut lines = vec![
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#222">"##
        ),
        r##"<rect width="100%" height="100%" fill="#fff"/>"##.into(),
        r#"<text x="12" y="22" font-size="15">Wall time of cargo build --release, in seconds (shorter is better)</text>"#.into(),
    ];
    for (index, &scenario) in scenarios.iter().enumerate() {
        let left = index % COLUMNS * PANEL_WIDTH + LABEL_WIDTH;
        let mut y = HEADING + index / COLUMNS * panel_height + 14;
        lines.push(format!(
            r#"<text x="{left}" y="{y}" font-weight="bold">{}</text>"#,
            scenario.label()
        ));
        for &contender in &contenders {
            y += ROW_HEIGHT;
            if let Some(seconds) = results.median(contender, scenario, |s| Some(s.usage.wall)) {
                lines.push(bar(contender, seconds, seconds / longest * LONGEST_BAR, left, y));
            }
        }
    }
    lines.join("\n") + "\n</svg>\n"
}

fn bar(contender: Contender, seconds: f64, length: f64, left: usize, baseline: usize) -> String {
    let colour = match contender {
        Contender::NvccBuild => "#1f6feb",
        Contender::Split | Contender::Draft | Contender::StepsOff => "#9cc2f7",
        Contender::Driven | Contender::Launched => "#6aa3f0",
        _ => "#a0a4aa",
    };
    let (label, value, length) = (contender.label(), figure(seconds), length.max(1.0));
    let (label_end, top, value_start) = (left - 6, baseline - 11, left as f64 + length + 5.0);
    format!(
        r#"<text x="{label_end}" y="{baseline}" text-anchor="end">{label}</text><rect x="{left}" y="{top}" width="{length:.1}" height="13" fill="{colour}"/><text x="{value_start:.1}" y="{baseline}">{value}</text>"#
    )
}
