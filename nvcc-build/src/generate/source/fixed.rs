//! Tells from the project's files alone that a constant is the same for every architecture, which
//! spares reading a source once for each.

use super::files::{File, is_in_name};
use std::collections::BTreeMap;
use std::rc::Rc;

/// What a constant's line may hold besides numbers and other constants.
const KEYWORDS: &str = "define static inline extern const constexpr true false bool char short int long \
    signed unsigned float double std size_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t";

/// Whether each is set on one line only, from numbers and from other constants that are set so.
/// `files` are the project's among all those that one pass has `entered`.
pub(super) fn are_fixed(names: &[&str], files: &[Rc<File>], entered: &[String]) -> bool {
    // Another pass may include a file that sets them anew. The toolkit's headers do not.
    let is_known = |name: &&str| {
        let name = name.rsplit('/').next().unwrap_or_default();
        name.starts_with("cuda") || entered.iter().any(|file| file.ends_with(name))
    };
    if !files.iter().all(|file| file.includes().iter().all(is_known)) {
        return false;
    }
    let mut lines = BTreeMap::<&str, Vec<&str>>::new();
    for line in files.iter().flat_map(|file| &file.lines) {
        let code = line.split("//").next().unwrap_or_default().trim_end();
        for name in assigned(code) {
            lines.entry(name).or_default().push(code);
        }
    }
    names.iter().all(|name| is_fixed(name, &lines, 0))
}

/// The names that a line defines, or that it has before `=` or `{`.
fn assigned(code: &str) -> Vec<&str> {
    if code.starts_with('#') {
        let mut words = code.split(|c| !is_in_name(c)).filter(|word| !word.is_empty());
        return words
            .next()
            .filter(|word| *word == "define")
            .and(words.next())
            .into_iter()
            .collect();
    }
    let starts = code.match_indices(['=', '{']).filter(|(at, _)| !code[*at..].starts_with("=="));
    starts.filter_map(|(at, _)| code[..at].trim_end().rsplit(|c| !is_in_name(c)).next()).collect()
}

fn is_fixed(name: &str, lines: &BTreeMap<&str, Vec<&str>>, depth: usize) -> bool {
    let Some([code]) = lines.get(name).map(Vec::as_slice).filter(|_| depth < 8) else {
        return false;
    };
    let is_whole = if code.starts_with('#') { !code.ends_with('\\') } else { code.ends_with(';') };
    is_whole
        && code.split(|c| !is_in_name(c)).all(|word| {
            word == name
                || !word.starts_with(|c: char| !c.is_ascii_digit())
                || KEYWORDS.split(' ').any(|keyword| keyword == word)
                || is_fixed(word, lines, depth + 1)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_set_once_from_numbers_is_fixed() {
        for (text, expected) in [
            ("#define W 32u // a warp\nconstexpr int N = W * 2;\nif (N == 1) {}", true),
            ("#if A\n#define W 1\n#else\n#define W 2\n#endif\nconstexpr int N = W;", false),
            ("#if A\nconstexpr int N{1};\n#else\nconstexpr int N = 2;\n#endif", false),
            ("#define N (__CUDA_ARCH__ / 10)", false),
            ("constexpr int N = stages();", false),
            ("constexpr int N =\n1;", false),
            ("#define N 1\n#include \"only_for_90.h\"", false),
        ] {
            let file =
                File { path: Default::default(), lines: text.lines().map(String::from).collect() };
            assert_eq!(are_fixed(&["N"], &[Rc::new(file)], &[]), expected, "{text}");
        }
    }
}
