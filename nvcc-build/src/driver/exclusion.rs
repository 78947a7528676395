//! The patterns of `exclude`, which work as those of a `.gitignore` in the source folder.

use crate::base::collections::Gather;

/// Whether the pattern excludes the file that lies at `below` in the source folder `folder`.
///
/// A pattern may spell out the source folder too. The folders above that never match by chance.
pub(super) fn matches(pattern: &str, folder: &str, below: &str) -> bool {
    let (wanted, folder, below) = (names(pattern), names(folder), names(below));
    if wanted.is_empty() {
        return false;
    }
    if !pattern.trim_end_matches(SEPARATORS).contains(SEPARATORS) {
        return wanted == folder || below.iter().any(|name| matches_name(wanted[0], name));
    }
    if matches_path(&wanted, &below) {
        return true;
    }
    if wanted[0] != "**" {
        return matches_path(&wanted, &[folder, below].concat());
    }
    // After `**`, one of the pattern's names has to stand for the source folder itself.
    (1..wanted.len()).any(|split| {
        let (head, tail) = wanted.split_at(split);
        // No name is a slash, so this one holds the two ends together.
        let (head_to_end, folder_to_end) =
            ([head, &["/"]].concat(), [&folder[..], &["/"]].concat());
        head.last() != Some(&"**")
            && matches_path(&head_to_end, &folder_to_end)
            && matches_path(tail, &below)
    })
}

const SEPARATORS: [char; 2] = ['/', '\\'];

fn names(path: &str) -> Vec<&str> {
    path.split(SEPARATORS).filter(|name| !["", "."].contains(name)).into_vec()
}

/// A folder that matches takes all that is in it.
fn matches_path(wanted: &[&str], names: &[&str]) -> bool {
    match (wanted, names) {
        ([], _) => true,
        (["**", rest @ ..], _) => (0..=names.len()).any(|skip| matches_path(rest, &names[skip..])),
        ([pattern, rest @ ..], [name, others @ ..]) => {
            matches_name(pattern, name) && matches_path(rest, others)
        }
        (_, []) => false,
    }
}

fn matches_name(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    let after = |text, piece| Some(str::split_once(text, piece)?.1);
    between.and_then(|between| middle.split('*').try_fold(between, after)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_work_as_in_gitignore() {
        for (pattern, below, expected) in [
            ("dummy_*.cu", "a/dummy_x.cu", true),
            ("*_wmma*.cu", "a/moe_wmma_gguf.cu", true),
            ("a*a", "a", false),
            ("tests", "tests/deep/k.cu", true),
            ("tests/", "a/tests/k.cu", true),
            ("a/*.cu", "a/k.cu", true),
            ("a\\*.cu", "a/k.cu", true),
            ("a/*.cu", "b/a/k.cu", false),
            ("**/a/*.cu", "b/a/k.cu", true),
            ("k.cu", "xk.cu", false),
            ("./k.cu", "k.cu", true),
            ("/k.cu", "a/k.cu", false),
            ("", "k.cu", false),
        ] {
            assert_eq!(matches(pattern, "src", below), expected, "{pattern} on {below}");
        }
    }

    #[test]
    fn the_source_folder_matches_only_where_it_is_spelled_out() {
        let deep = "/x/tests/app/kernels";
        for (pattern, folder, expected) in [
            ("tests", deep, false),
            ("tests", "tests/kernels", false),
            ("ker*", deep, false),
            ("**/tests", deep, false),
            ("**/tests/**", deep, false),
            ("**/tests/**/*.cu", deep, false),
            ("**/app/kernels/k.cu", deep, true),
            ("/x/tests/app/kernels/k.cu", deep, true),
            ("kernels/k.cu", "./kernels/", true),
            ("kernels/**/k.cu", "kernels/moe", true),
            ("drafts", "drafts", true),
        ] {
            assert_eq!(matches(pattern, folder, "k.cu"), expected, "{pattern} in {folder}");
        }
    }
}
