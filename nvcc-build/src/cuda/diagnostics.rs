//! Makes the compilers' output readable: each message once, with a hint where we know the fix.

use crate::base::{Error, ErrorKind};
use std::collections::HashSet;

const RDC: &str = "device code that spans files, and a launch from a kernel, need `rdc(true)`";

/// A sign in the output, the kind of error that it shows, and the fix.
const HINTS: [(&str, ErrorKind, &str); 9] = [
    ("Unresolved extern function", ErrorKind::Compile, RDC),
    ("requires separate compilation mode", ErrorKind::Compile, RDC),
    (
        "nvlink error   : Undefined reference",
        ErrorKind::Link,
        "add the file that defines it to this build; device code is not linked across libraries",
    ),
    ("previous function \"cospi", ErrorKind::HostCompiler, GLIBC),
    ("previous function \"sinpi", ErrorKind::HostCompiler, GLIBC),
    (
        "previous function \"rsqrt",
        ErrorKind::HostCompiler,
        "glibc 2.42 declares rsqrt, which clashes with this toolkit's crt/math_functions.h: use a newer toolkit, or a compiler with an older glibc, such as conda-forge's gxx, through NVCC_CCBIN",
    ),
    ("unsupported GNU version", ErrorKind::HostCompiler, OLDER_COMPILER),
    ("unsupported clang version", ErrorKind::HostCompiler, OLDER_COMPILER),
    ("unsupported Microsoft Visual Studio version", ErrorKind::HostCompiler, OLDER_COMPILER),
];
const GLIBC: &str = "glibc 2.41 declares cospi and sinpi, which clashes with the headers of CUDA 12: use CUDA 13 \
                     (NVCC_BUILD_FETCH=1), or a compiler with an older glibc, such as conda-forge's gxx, through NVCC_CCBIN";
const OLDER_COMPILER: &str =
    "name a compiler of a version that the message lists with NVCC_CCBIN, or use a newer toolkit";

/// The error for a tool that failed with this output. `details` are the notes.
pub(crate) fn failure(kind: ErrorKind, message: String, output: &str, details: &[String]) -> Error {
    let hint = HINTS.iter().find(|(sign, ..)| output.contains(sign));
    let error = Error::new(hint.map_or(kind, |(_, kind, _)| *kind), message);
    let error = details.iter().fold(error.tool_output(&without_repeats(output)), Error::note);
    hint.iter().fold(error, |error, (.., help)| error.help(*help))
}

pub(crate) fn reports_no_memory(output: &str) -> bool {
    const SIGNS: [&str; 7] = [
        "Killed signal terminated program",
        "virtual memory exhausted",
        "LLVM ERROR: out of memory",
        "cc1plus: out of memory",
        "atastrophic error: out of memory",
        "Memory allocation failure",
        "instance of 'std::bad_alloc'",
    ];
    SIGNS.iter().any(|sign| output.contains(sign))
}

/// The warnings of all files, for the user.
pub(crate) fn warnings(output: &str) -> String {
    let mut text = without_repeats(output);
    // nvcc only warns that it gave each file its own copy of an `extern __device__` variable.
    if text.contains("#20044-D") {
        text += &format!("help: {RDC}\n");
    }
    text
}

/// nvcc reads a file once for the host and once for each architecture, and complains each time.
pub(crate) fn without_repeats(output: &str) -> String {
    let mut seen = HashSet::new();
    let mut is_new = |message: &&str| {
        message.starts_with("ptxas info") || seen.insert(message.trim_end().to_owned())
    };
    messages(output).into_iter().filter(|message| is_new(message)).collect()
}

/// A message is one headline, the context before it, and the excerpts and notes after it.
fn messages(output: &str) -> Vec<&str> {
    let (mut messages, mut start, mut at) = (Vec::new(), 0, 0);
    let mut has_headline = false;
    for line in output.split_inclusive('\n') {
        let continues = line.starts_with(char::is_whitespace) || line.contains(": note: ");
        if has_headline && !continues {
            messages.push(&output[start..at]);
            (start, has_headline) = (at, false);
        }
        let is_context = line.trim_end().ends_with([':', ',']) || line.contains(" required from ");
        has_headline |= !continues && !is_context;
        at += line.len();
    }
    messages.push(&output[start..]);
    messages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_go_and_a_note_that_two_messages_share_stays() {
        let edg = "k.cu(1): warning #177-D: unused\n  int u;\n      ^\n\nRemark: suppress it\n\n";
        let gcc = |line| {
            format!("k.cu: In function 'f':\nk.cu:{line}:1: warning: old\nk.h:1:1: note: here\n")
        };
        let usage = "ptxas info    : Used 8 registers\n";
        let once = [edg, &gcc(2), &gcc(3), usage, usage].concat();
        assert_eq!(without_repeats(&[&once, edg, &gcc(2)].concat()), once);
    }
}
