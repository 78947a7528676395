//! The option by which cicc and ptxas work on several threads.

use crate::base::collections::PushAll;
/// What each further thread adds to the peak memory of either tool, as a fraction.
/// contributing/caching.md has the measurement.
pub(super) const GROWTH: f64 = 0.35;

const SPELLINGS: [&str; 2] = ["-split-compile", "--split-compile"];

/// The number in the plan. Zero means all cores.
pub(super) fn planned(options: &[String]) -> Option<usize> {
    let at = options.iter().rposition(|option| is_the_option(option))?;
    let attached = options[at].split_once('=').map(|(_, number)| number);
    attached.or(options.get(at + 1).map(String::as_str))?.parse().ok()
}

/// The options with this number in place of the plan's, or with `None` without the option.
pub(super) fn replaced(options: &[String], threads: Option<usize>) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = options.iter();
    while let Some(word) = words.next() {
        if !is_the_option(word) {
            kept.push(word.clone());
        } else if let Some((name, _)) = word.split_once('=') {
            kept.push_all(threads.map(|threads| format!("{name}={threads}")));
        } else {
            words.next();
            if let Some(threads) = threads {
                kept.push_all([word.clone(), threads.to_string()]);
            }
        }
    }
    kept
}

fn is_the_option(word: &str) -> bool {
    SPELLINGS.contains(&word.split('=').next().unwrap_or_default())
}
