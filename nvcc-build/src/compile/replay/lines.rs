//! Moves stored diagnostics to where their lines are now.
//!
//! Two texts with equal tokens have the same lines of code in the same order, so the nth of one is
//! the nth of the other.

use crate::engine::stored_fields;
use std::collections::BTreeSet;

/// The place of each of the project's lines of code.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Lines {
    runs: Vec<Run>,
}
stored_fields!(Lines { runs });

#[derive(Clone, Debug, PartialEq)]
struct Run {
    file: String,
    first: u32,
    length: u32,
}
stored_fields!(Run { file, first, length });

impl Lines {
    pub(super) fn push(&mut self, file: &str, line: u32) {
        match self.runs.last_mut() {
            Some(run) if run.first.checked_add(run.length) == Some(line) && run.file == file => {
                run.length += 1
            }
            _ => self.runs.push(Run { file: file.to_owned(), first: line, length: 1 }),
        }
    }

    fn places(&self) -> impl Iterator<Item = (&str, u32)> {
        self.runs
            .iter()
            .flat_map(|run| (0..run.length).map(|offset| (&*run.file, run.first + offset)))
    }

    /// Rewrites `file(line)` at the start of each headline that NVIDIA's front end printed for the
    /// text of `self`. `None` if a place is named in any other way, or is not one line now.
    pub(super) fn relocate(&self, diagnostics: &str, now: &Self) -> Option<String> {
        let files: BTreeSet<_> = self.runs.iter().map(|run| &*run.file).collect();
        let names_a_place =
            |text: &str| text.contains(" line ") || files.iter().any(|file| text.contains(file));
        let relocate_line = |line: &str| {
            let headline = line.split_once("): ").and_then(|(place, message)| {
                let (file, number) = place.rsplit_once('(')?;
                Some((file, number.parse::<u32>().ok()?, message)).filter(|_| files.contains(file))
            });
            let Some((file, number, message)) = headline else {
                return (!names_a_place(line)).then(|| line.to_owned());
            };
            let pairs = self.places().zip(now.places());
            let targets: BTreeSet<_> =
                pairs.filter(|(old, _)| *old == (file, number)).map(|(_, new)| new).collect();
            let (file, number) =
                targets.first().filter(|_| targets.len() == 1 && !names_a_place(message))?;
            Some(format!("{file}({number}): {message}"))
        };
        diagnostics.split_inclusive('\n').map(relocate_line).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(places: &[(&str, u32)]) -> Lines {
        let mut lines = Lines::default();
        places.iter().for_each(|(file, line)| lines.push(file, *line));
        lines
    }

    #[test]
    fn moves_what_it_can_place_and_gives_up_on_the_rest() {
        let before = lines(&[("k.h", 1), ("k.cu", 2), ("k.cu", 3), ("k.cu", 3)]);
        let after = lines(&[("k.h", 1), ("k.cu", 12), ("k.cu", 13), ("k.cu", 14)]);
        let moved = before
            .relocate("k.cu(2): warning #177-D: unused\n  int u;\n/usr/a.h(2): remark\n", &after);
        assert_eq!(
            moved.unwrap(),
            "k.cu(12): warning #177-D: unused\n  int u;\n/usr/a.h(2): remark\n"
        );
        for unplaceable in [
            "k.cu(3): warning: on a line that was split\n",
            "k.cu(9): warning: on no line of code\n",
            "k.cu(2): warning: hides x (declared at line 1)\n",
            "k.cu:2:1: warning: gcc's form\n",
        ] {
            assert_eq!(before.relocate(unplaceable, &after), None, "{unplaceable}");
        }
    }
}
