//! Moves stored diagnostics to where their lines are now.
//!
//! Two texts with equal tokens have the same lines of code in the same order, so the nth of one is
//! the nth of the other.

use std::collections::BTreeSet;

/// The place of each of the project's lines of code, as runs of file, first line and length.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Lines(Vec<(String, u32, u32)>);

impl Lines {
    pub(super) fn push(&mut self, file: &str, line: u32) {
        match self.0.last_mut() {
            Some((last, first, length))
                if first.checked_add(*length) == Some(line) && last == file =>
            {
                *length += 1
            }
            _ => self.0.push((file.to_owned(), line, 1)),
        }
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let runs = self.0.iter().map(|(file, first, length)| format!("{first} {length} {file}\n"));
        runs.collect::<String>().into_bytes()
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let run = |line: &str| {
            let (first, rest) = line.split_once(' ')?;
            let (length, file) = rest.split_once(' ')?;
            Some((file.to_owned(), first.parse().ok()?, length.parse().ok()?))
        };
        str::from_utf8(bytes).ok()?.split_terminator('\n').map(run).collect::<Option<_>>().map(Self)
    }

    fn places(&self) -> impl Iterator<Item = (&str, u32)> {
        let runs = self.0.iter();
        runs.flat_map(|(file, first, length)| {
            (0..*length).map(move |offset| (&**file, first + offset))
        })
    }

    /// Rewrites `file(line)` at the start of each headline that NVIDIA's front end printed for the
    /// text of `self`. `None` if a place is named in any other way, or is not one line now.
    pub(super) fn relocate(&self, diagnostics: &str, now: &Self) -> Option<String> {
        let files: BTreeSet<_> = self.0.iter().map(|(file, ..)| &**file).collect();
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
