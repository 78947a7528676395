//! Finds the kernels in a preprocessed text, and writes the text of each part.
//!
//! It knows little C++. Where it takes other braces for a kernel's body, the part does not compile,
//! and where it misses a kernel, the join finds two bodies. Either way the file is compiled whole.

use crate::base::bytes::{contains, find, find_all, line_end};
use crate::base::collections::{Gather, PushAll, sort};
use crate::cuda::markers::stretches;
use std::ops::Range;

/// What `__global__` expands to.
pub(super) const GLOBAL: &str = "__attribute__((global))";

/// What a part's PTX has in place of the body of another part's kernel.
pub(super) const ELSEWHERE: &str = "// This kernel is in another part.";

/// Kernels come in families whose names differ by a digit or a letter. A sum deals those out in turn, where a
/// good hash would heap some up. The factor gives each argument its own weight, and without the 2, `true` and
/// `false` would lead to only three parts of nine.
fn part_of(name: &[u8], count: usize) -> usize {
    let mut sum = 0;
    for &byte in name {
        let factor = if byte == b',' || byte == b';' { 7 } else { 1 };
        sum = (sum * factor + usize::from(byte) + 2) % count;
    }
    sum
}

/// The same for the compiler, which alone knows the instances of a template.
const PART_OF: &str = "constexpr __attribute__((device)) int __nvcc_build_part_of(const char *name, int count) { \
    int sum = 0; \
    for (; *name; ++name) sum = (sum * (*name == ',' || *name == ';' ? 7 : 1) + (unsigned char)*name + 2) % count; \
    return sum; }\n";

/// The definition of a kernel or of a kernel template.
pub(super) struct Kernel {
    /// All that comes before its body, without spaces. Its part depends on nothing else.
    pub(super) head: Vec<u8>,
    /// Whether the compiler has to choose its part, as it must for each instance of a template.
    is_left_to_compiler: bool,
    /// Between the braces.
    body: Range<usize>,
    /// What follows text that is put in at the body's start, or at its end, so that no line moves.
    markers: [Vec<u8>; 2],
}

impl Kernel {
    /// A function with a qualified name, as in `void space::f() {}`, cannot be declared so.
    fn may_be_qualified(&self) -> bool {
        // The head ends in a brace, so a token follows.
        find_all(&self.head, "::")
            .any(|at| self.head.get(token_end(&self.head, at + 2)) == Some(&b'('))
    }

    pub(super) fn may_be_in(&self, part: usize, count: usize) -> bool {
        self.is_left_to_compiler || part_of(&self.head, count) == part
    }
}

pub(super) fn kernels(text: &[u8], keeps_columns: bool) -> Vec<Kernel> {
    // A string can hold what looks like a kernel, and a raw one can do so on any later line.
    let mut places = find_all(text, GLOBAL).chain(find_all(text, "R\"")).into_vec();
    sort(&mut places);
    let (mut kernels, mut at) = (Vec::new(), 0);
    for place in places {
        if at < place {
            at = after_last(text, at..place, b"\n");
        }
        while at < place {
            at = token_end(text, at);
        }
        if at > place {
            continue;
        } else if !text[at..].starts_with(GLOBAL.as_bytes()) {
            at = token_end(text, at);
            continue;
        }
        let Some(body) = body_after(text, at) else { continue };
        let mut head = Vec::new();
        for line in text[after_last(text, 0..at, b";{}")..body.start].split(|&byte| byte == b'\n') {
            if !line.starts_with(b"#") {
                head.extend(line.iter().filter(|byte| !byte.is_ascii_whitespace()));
            }
        }
        // Other pragmas can act on the code after the body, so such a body has to stay in the text.
        let count = |words| find_all(&text[body.clone()], words).count();
        let is_left_to_compiler =
            contains(&head, "template") || count("#pragma") > count("#pragma unroll");
        at = body.end;
        kernels.push(Kernel { head, is_left_to_compiler, body, markers: Default::default() });
    }
    add_markers(text, &mut kernels, keeps_columns);
    kernels
}

/// The text in which only the kernels of one of `count` parts have their bodies. `can_declare` allows
/// that others are merely declared, so that adding one leaves the part's fingerprint as it was.
pub(super) fn text_of_part(
    text: &[u8],
    kernels: &[Kernel],
    part: usize,
    count: usize,
    can_declare: bool,
) -> Vec<u8> {
    let guard =
        format!("if constexpr (__nvcc_build_part_of(__PRETTY_FUNCTION__, {count}) == {part})");
    let placeholder = format!("asm volatile(\"{ELSEWHERE}\");");
    let [before, after] = [format!("{guard} {{"), format!("}} else {placeholder}")];
    // The first line has to stay the marker that names the source.
    let mut copied = line_end(text, 0) + 1;
    let mut pieces = vec![&text[..copied], PART_OF.as_bytes()];
    for kernel in kernels {
        let Kernel { body, markers: [start, end], .. } = kernel;
        if kernel.is_left_to_compiler {
            pieces.push_all([&text[copied..body.start], before.as_bytes(), start]);
            pieces.push_all([&text[body.clone()], after.as_bytes(), end]);
            copied = body.end;
        } else if part_of(&kernel.head, count) != part {
            // An edit to this body then leaves the part's tokens as they were.
            if can_declare && !kernel.may_be_qualified() {
                pieces.push_all([&text[copied..body.start - 1], b";", end, b" "]);
                copied = body.end + 1;
            } else {
                pieces.push_all([&text[copied..body.start], placeholder.as_bytes(), end]);
                copied = body.end;
            }
        }
    }
    pieces.push(&text[copied..]);
    pieces.concat()
}

/// The place after the last of these bytes in the range, or else its start.
fn after_last(text: &[u8], range: Range<usize>, bytes: &[u8]) -> usize {
    let mut at = range.end;
    while at > range.start && !bytes.contains(&text[at - 1]) {
        at -= 1;
    }
    at
}

/// `None` for a declaration.
fn body_after(text: &[u8], mut at: usize) -> Option<Range<usize>> {
    let (mut depth, mut start) = (0, None);
    loop {
        match (text.get(at)?, depth, start) {
            (b';', 0, _) | (b')' | b'}', 0, _) => return None,
            (b'{', 0, _) => (depth, start) = (1, Some(at + 1)),
            (b'}', 1, Some(start)) => return Some(start..at),
            (b'(' | b'{', ..) => depth += 1,
            (b')' | b'}', ..) => depth -= 1,
            _ => {}
        }
        at = token_end(text, at);
    }
}

/// Passes over a word, a number, a literal, a line of the preprocessor's, or else one byte.
fn token_end(text: &[u8], start: usize) -> usize {
    let (first, mut at) = (text[start], start + 1);
    match first {
        b'#' => return line_end(text, at),
        b'"' | b'\'' => {
            while at < text.len() && text[at] != first {
                at += if text[at] == b'\\' { 2 } else { 1 };
            }
            return at + 1;
        }
        b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' => {}
        _ => return at,
    }
    while at < text.len() {
        match text[at] {
            b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' => at += 1,
            // As in 1'000 and 0x1.a'bp0.
            b'\'' | b'.' if first.is_ascii_digit() => at += 1,
            b'"' if matches!(&text[start..at], b"R" | b"u8R" | b"uR" | b"UR" | b"LR") => {
                return raw_string_end(text, at + 1).unwrap_or(text.len());
            }
            _ => break,
        }
    }
    at
}

fn raw_string_end(text: &[u8], after_quote: usize) -> Option<usize> {
    let rest = &text[after_quote..];
    let ending = [b")", &rest[..find(rest, b"(")?], b"\""].concat();
    Some(after_quote + find(rest, &ending)? + ending.len())
}

fn add_markers(text: &[u8], kernels: &mut [Kernel], keeps_columns: bool) {
    let mut places = Vec::new();
    for Kernel { body, markers: [start, end], .. } in kernels.iter_mut().rev() {
        places.push_all([(body.end, end), (body.start, start)]);
    }
    for stretch in stretches(text, &|_| false) {
        let Some(marker) = &stretch.marker else { continue };
        let (mut counted, mut line) =
            (stretch.range.end - stretch.body.len(), marker.line as usize);
        while places.last().is_some_and(|(at, _)| *at < stretch.range.end) {
            let Some((at, written)) = places.pop().filter(|(at, _)| *at >= counted) else {
                continue;
            };
            line += find_all(&text[counted..at], "\n").count();
            counted = at;
            written.push(b'\n');
            marker.write(line, marker.quoted_file, false, written);
            if keeps_columns {
                written.resize(written.len() + at - after_last(text, 0..at, b"\n"), b' ');
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn preprocessed(code: &str) -> String {
        format!("# 0 \"k.cu\"\n# 1 \"template-{{.cu\"\n{}\n", code.replace("__global__", GLOBAL))
    }

    #[test]
    fn finds_each_body_whatever_its_literals_hold() {
        for body in [
            "",
            " if (a) { f(\"}\\\"\", '}', '\\'', L'{'); } ",
            " int a = 1'000; char b = '}'; ",
            " asm(R\"x(}\n)\" })x\"); ",
            "\n# 7 \"}.cu\" 3\n f([] { return S{1}; });\n",
        ] {
            let text = preprocessed(&format!(
                "__global__ void declared(int);\n\
                 auto a = \"__global__ void a() {{}}\", b = R\"(\n__global__ void b() {{}})\";\n\
                 __global__ void __attribute__((launch_bounds(S{{1}}.n))) k(S s = {{}}) {{{body}}} int c;"
            ));
            let found = kernels(text.as_bytes(), false);
            assert_eq!(found.iter().map(|it| &text[it.body.clone()]).into_vec(), [body]);
        }
    }

    #[test]
    fn a_part_keeps_lines_and_columns_and_lacks_the_bodies_of_others() {
        let code = "int a;\n__global__ void k() { plain();\n }\ntemplate <int N>\n__global__ void t() { of(N); }";
        let text = preprocessed(code);
        let found = kernels(text.as_bytes(), true);
        let parts = [0, 1].map(|it| {
            String::from_utf8(text_of_part(text.as_bytes(), &found, it, 2, false)).unwrap()
        });
        let other = &parts[1 - part_of(&found[0].head, 2)];
        assert!(
            parts[part_of(&found[0].head, 2)].contains("plain()") && !other.contains("plain()")
        );
        assert!(other.contains("\n# 3 \"template-{.cu\"\n }\n"), "{other}");
        let column = text.lines().last().unwrap().find("of(N)").unwrap();
        assert!(
            other.contains(&format!("\n# 5 \"template-{{.cu\"\n{:column$}of(N)", "")),
            "{other}"
        );
    }

    #[test]
    fn instances_that_differ_only_in_switches_reach_all_of_nine_parts() {
        let mut sizes = [0; 9];
        for bits in 0..32 {
            let switches =
                (0..5).map(|at| format!("bool b{at} = {}", bits >> at & 1 == 1)).into_vec();
            sizes[part_of(format!("void k() [with {}]", switches.join("; ")).as_bytes(), 9)] += 1;
        }
        assert!(sizes.iter().all(|size| (1..=6).contains(size)), "{sizes:?}");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_makes_it_panic(code in "(__global__|template|R\"|# 1 \"|[{}();\"'\\\\\n 1]){0,30}") {
            let text = preprocessed(&code);
            text_of_part(text.as_bytes(), &kernels(text.as_bytes(), true), 0, 2, true);
        }
    }
}
