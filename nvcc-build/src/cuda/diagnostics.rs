//! Makes the compilers' output readable: each message once, with a hint where we know the fix.

use super::headlines::{Headline, headlines};
use crate::base::collections::{Gather, SortedSet};
use crate::base::encoding::Encoding;
use crate::base::{Cmd, Error, ErrorKind, Result, os};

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

/// What nvcc says when it refuses its arguments, and the fix.
const REFUSALS: [(&str, &str); 7] = [
    ("option 'Werror'", WERROR),
    ("after '-Werror'", WERROR),
    ("option 'std'", "nvcc takes only standards such as c++17; set one with `std(..)`"),
    (
        "expected a number",
        "nvcc's -O takes a number; a level such as -Os or -Ofast goes to `host_flag(..)`",
    ),
    ("Stray '\"' character", "close the quote, or remove it"),
    ("Could not open options file", "check the path; a relative one starts at the package's root"),
    (
        "Don't know what to do with",
        "nvcc takes that word for a file; sources go to `file(..)`, and the host compiler's options to `host_flag(..)`",
    ),
];
const WERROR: &str = "nvcc's -Werror is not gcc's: `warnings_into_errors(true)` makes each warning an \
                      error, and `host_flag(..)` takes gcc's -Werror=NAME";

/// The error for a tool that failed with this output. `details` are the notes.
pub(crate) fn failure(kind: ErrorKind, message: String, output: &str, details: &[String]) -> Error {
    let lines = headlines(output);
    let hint = HINTS.iter().find(|(sign, ..)| is_among(&lines, sign));
    let mut error = Error::new(hint.map_or(kind, |(_, kind, _)| *kind), message);
    let misencoded = misencoded_file(&lines);
    // gcc warns of each zero byte. cl reads such a file, so its complaints are real.
    if misencoded.is_none() || os::IS_WINDOWS {
        error = error.tool_output(&without_repeats(output));
    }
    if let Some((file, encoding)) = misencoded {
        error = error
            .note(format!("{file} is saved as {encoding}, which the compiler cannot read"))
            .help(format!("save {file} as UTF-8"));
    }
    error = details.iter().fold(error, Error::note);
    if let Some((.., help)) = hint {
        error = error.help(*help);
    }
    refused_argument(output).into_iter().fold(error, Error::help)
}

/// Runs a quick tool. If it fails, the `error` gets its output and the command.
pub(crate) fn run(command: &Cmd, error: Error) -> Result<()> {
    let explain = |output: String| error.tool_output(&output).note(format!("command: {command}"));
    command.ask().map(drop).map_err(explain)
}

/// Whether a tool says this in its own words, as opposed to repeating it from a source.
pub(crate) fn says(output: &str, sign: &str) -> bool {
    is_among(&headlines(output), sign)
}

fn is_among(lines: &[Headline], sign: &str) -> bool {
    lines.iter().any(|line| {
        // The toolkit refuses a host compiler with an `#error`.
        let is_toolkits = line.file.is_some_and(|file| file.ends_with("host_config.h"));
        (is_toolkits || !line.may_quote) && line.text.contains(sign)
    })
}

/// A relative path starts at the working folder, which is the compilers' too.
fn misencoded_file<'a>(lines: &[Headline<'a>]) -> Option<(&'a str, Encoding)> {
    let files: SortedSet<_> = lines.iter().filter_map(|line| line.file).collect();
    let mut encodings = files.into_iter().map(|file| (file, Encoding::of_file(file.as_ref())));
    encodings.find(|(_, encoding)| encoding.is_wide())
}

/// The fix, if nvcc refused one of its arguments.
pub(crate) fn refused_argument(output: &str) -> Option<String> {
    let lines = headlines(output);
    let is_refusal = |line: &&Headline| {
        line.file.is_none() && line.text.trim_start_matches("nvcc ").starts_with("fatal")
    };
    let text = lines.iter().find(is_refusal)?.text;
    if let Some((_, quoted)) = text.split_once("Unknown option '") {
        let flag = quoted.trim_end().trim_end_matches('\'');
        return Some(format!(
            "if {flag} is for the host compiler, use `host_flag({flag:?})`, or put -Xcompiler before it"
        ));
    }
    REFUSALS.iter().find(|(sign, _)| text.contains(sign)).map(|(_, help)| help.to_string())
}

/// Whether a build tool's output holds a warning, and not just a name with that word in it.
pub(crate) fn has_warning(output: &str) -> bool {
    output.lines().any(|line| {
        // The last is cl's code for an option that it ignores.
        let signs = [": warning", " warning :", " D9002 "];
        line.starts_with("warning:") || signs.iter().any(|sign| line.contains(sign))
    })
}

pub(crate) fn reports_no_memory(output: &str) -> bool {
    const SIGNS: [&str; 9] = [
        "Killed signal terminated program",
        "virtual memory exhausted",
        "LLVM ERROR: out of memory",
        "cc1plus: out of memory",
        "atastrophic error: out of memory",
        "Memory allocation failure",
        "instance of 'std::bad_alloc'",
        // cl is out of heap space, in its first pass and in its second.
        "fatal error C1060:",
        "fatal error C1002:",
    ];
    let lines = headlines(output);
    // More memory would not mend an error in the source, whose text can span any lines.
    if lines.iter().any(|line| line.file.is_some() && line.text.starts_with("error")) {
        return false;
    }
    // A shell reports a step that was killed with a line of its own.
    let was_killed = lines.iter().any(|line| line.file.is_none() && line.text.trim() == "Killed");
    was_killed || SIGNS.iter().any(|sign| is_among(&lines, sign))
}

/// cl prints the name of each file that it compiles, nvcc's own among them, and on Windows nvcc
/// prints each file that it links. `inputs` are the names of the files that the tool was given.
pub(crate) fn without_file_names(output: &str, inputs: &[impl AsRef<str>]) -> String {
    let is_name = |line: &str| {
        let is_nvccs = line.ends_with(".cudafe1.cpp") && !line.contains(':') || line == "link.stub";
        is_nvccs || inputs.iter().any(|name| name.as_ref() == line)
    };
    output.split_inclusive('\n').filter(|line| !is_name(line.trim_end())).into_text()
}

/// The warnings of all files, for the user.
pub(crate) fn warnings(output: &str) -> String {
    let mut text = without_repeats(output);
    // nvcc only warns that it gave each file its own copy of an `extern __device__` variable.
    if says(&text, "#20044-D") {
        text += &format!("help: {RDC}\n");
    }
    text
}

/// nvcc reads a file once for the host and once for each architecture, and complains each time.
pub(crate) fn without_repeats(output: &str) -> String {
    let mut seen = SortedSet::new();
    let mut is_new = |message: &&str| {
        message.starts_with("ptxas info") || seen.insert(message.trim_end().to_owned())
    };
    messages(output).into_iter().filter(|message| is_new(message)).into_text()
}

/// A message is one headline, the context before it, and the excerpts and notes after it.
pub(super) fn messages(output: &str) -> Vec<&str> {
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
    fn only_a_tools_own_words_count() {
        for output in [
            "ptxas fatal   : Memory allocation failure\n",
            "k.h(9): catastrophic error: out of memory\n  int a;\n      ^\n",
            "k.cu:1:2: warning: #warning old\n    1 | #warning old\n      |  ^\nKilled\n",
            "k.cu(1): warning #1215-D: \"f\" was declared deprecated\n\nvirtual memory exhausted\n",
            "C:\\k.cu(9): fatal error C1060: compiler is out of heap space\r\n",
            "g++: fatal error: Killed signal terminated program cc1plus\r\n",
        ] {
            assert!(reports_no_memory(output), "{output}");
        }
        for output in [
            "a: b/k.cu:1:2: error: #error Memory allocation failure\n",
            "k.cu:1:19: error: Memory allocation failure\n\nKilled\n",
            "C:\\k.cu(1,1): fatal error C1189: #error:  Memory allocation failure\n",
            "k.cu(3): error: expected a \";\"\n  puts(\"Memory allocation failure\")\n  ^\n",
            "k.cu:3:1: error: unknown\nputs(\"Memory allocation failure\")\n^~~~\n",
            "k.cu(3): error: static assertion failed with \"x\nKilled\nvirtual memory exhausted\"\n",
        ] {
            assert!(!reports_no_memory(output), "{output}");
        }
        let refusal = ":137:2: error: #error -- unsupported GNU version!";
        assert!(says(&format!("crt/host_config.h{refusal}"), "unsupported GNU version"));
        assert!(!says(&format!("k.cu{refusal}"), "unsupported GNU version"));
    }

    #[test]
    fn a_name_is_no_warning() {
        assert!(!has_warning("Scanning dependencies of target early_warning\n"));
        assert!(has_warning("ptxas warning : old\n") && has_warning("k.cu(1): warning #1-D: old"));
        assert!(has_warning("cl : Command line warning D9002 : ignoring unknown option '-fPIC'"));
    }

    #[test]
    fn the_names_that_windows_tools_print_are_no_messages() {
        let warning = "k.cu(1): warning C4100: unused in k.cudafe1.cpp\r\n";
        let output = format!("a b.cu\r\n{warning}a_b.obj.cudafe1.cpp\r\nb.obj\r\nlink.stub\r\n");
        assert_eq!(without_file_names(&output, &["a b.cu", "b.obj"]), warning);
    }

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
