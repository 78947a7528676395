//! How each kind of host toolchain spells things. In these templates `{}` stands for a value.

use super::depfile;
use crate::base::collections::{Gather, Mapped};
use crate::base::text::quote_for_windows;
use crate::base::{Digest, ResponseFile};
use std::path::Path;

type Words = &'static [&'static str];
/// Each flag comes with the texts by which a user's own choice in that matter is known.
type Defaults = &'static [(&'static str, Words)];

pub(crate) struct Dialect {
    pub(crate) object: &'static str,
    pub(crate) static_library: &'static str,
    pub(crate) shared_library: &'static str,
    /// The file through which a program is linked to a shared library.
    pub(crate) import_library: &'static str,

    /// What code needs to join a Rust program, without and with `crt-static`.
    pub(crate) runtime: [&'static str; 2],
    /// For the levels 0 to 3, then for size.
    pub(crate) optimisation: [&'static str; 5],
    pub(crate) debug: Words,
    pub(crate) exceptions: Words,
    pub(crate) all_warnings: Words,
    pub(crate) no_warnings: Words,
    pub(crate) warnings_into_errors: Words,
    /// Gives the flag for a standard such as `c++17`.
    pub(crate) standard: fn(&str) -> String,
    /// The standard of a build that names none, where the compiler's own is older than gcc's.
    pub(crate) default_standard: Option<&'static str>,
    /// What makes the compiler read C, and C++, as gcc does unasked.
    pub(crate) c_defaults: Defaults,
    pub(crate) cpp_defaults: Defaults,
    pub(crate) as_c: Words,
    pub(crate) as_cpp: Words,
    pub(crate) system_include: Words,
    /// Replaces the start of paths in the output.
    pub(crate) prefix_map: Option<&'static str>,
    pub(crate) output: Words,
    #[cfg_attr(not(feature = "bindgen"), expect(dead_code))]
    pub(crate) preprocess_to: Words,
    pub(crate) depfile: Words,
    pub(crate) read_depfile: fn(&str) -> Option<Vec<String>>,

    /// Past this many bytes of defines and folders, they go into a response file.
    pub(crate) longest_arguments: usize,
    pub(crate) response_file_start: &'static str,
    /// Gives one line of a response file.
    pub(crate) quote: fn(&str) -> String,

    pub(crate) archive: Words,
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the CLI reads it"))]
    pub(crate) program: Words,
    pub(crate) system_library: &'static str,
    /// The variables that change what the compiler makes.
    pub(crate) variables: Words,
    pub(crate) library_path_variable: &'static str,
}

impl Dialect {
    /// It is named by its contents, since Make and a wrapper such as sccache see only the name.
    pub(crate) fn response_file(&self, folder: &Path, args: Vec<String>) -> ResponseFile {
        let mut text = self.response_file_start.to_owned();
        text.extend(args.iter().map(|arg| (self.quote)(arg)));
        ResponseFile { path: folder.join(format!("{}.rsp", Digest::of(&text).short())), args, text }
    }
}

/// Of gcc and clang.
pub(crate) const GNU: Dialect = Dialect {
    object: "{}.o",
    static_library: "lib{}.a",
    shared_library: "lib{}.so",
    import_library: "lib{}.so",
    runtime: ["-fPIC", "-fPIC"],
    optimisation: ["-O0", "-O1", "-O2", "-O3", "-Os"],
    debug: &["-g"],
    exceptions: &[],
    all_warnings: &["-Wall", "-Wextra"],
    no_warnings: &["-w"],
    warnings_into_errors: &["-Werror"],
    standard: |name| format!("-std={name}"),
    default_standard: None,
    c_defaults: &[],
    cpp_defaults: &[],
    as_c: &["-x", "c"],
    as_cpp: &["-x", "c++"],
    system_include: &["-isystem", "{}"],
    prefix_map: Some("-ffile-prefix-map={}"),
    output: &["-o", "{}"],
    preprocess_to: &["-E", "-o", "{}"],
    depfile: &["-MD", "-MF", "{}"],
    read_depfile: depfile::parse_make,
    longest_arguments: usize::MAX,
    response_file_start: "",
    quote: quote_for_gcc,
    // `D` leaves out times and owners.
    archive: &["qcsD", "{}"],
    program: &["-o", "{}"],
    system_library: "-l{}",
    variables: &[
        "GCC_EXEC_PREFIX",
        "COMPILER_PATH",
        "SOURCE_DATE_EPOCH",
        "CCC_OVERRIDE_OPTIONS",
        "NIX_CFLAGS_COMPILE",
    ],
    library_path_variable: "LIBRARY_PATH",
};

pub(crate) const MSVC: Dialect = Dialect {
    object: "{}.obj",
    static_library: "{}.lib",
    shared_library: "{}.dll",
    import_library: "{}.lib",
    runtime: ["/MD", "/MT"],
    optimisation: ["/Od", "/O1", "/O2", "/O2", "/O1"],
    debug: &["/Z7"],
    exceptions: &["/EHsc"],
    all_warnings: &["/W4"],
    no_warnings: &["/w"],
    warnings_into_errors: &["/WX"],
    standard: standard_for_msvc,
    // CCCL refuses C++14.
    default_standard: Some("c++17"),
    c_defaults: &[UTF_8, ("/std:c17", &["std:"])],
    cpp_defaults: &[
        UTF_8,
        // The CCCL of CUDA 13.5 refuses the traditional preprocessor.
        ("/Zc:preprocessor", &["Zc:preprocessor"]),
        // Otherwise that macro says 1997 under every standard.
        ("/Zc:__cplusplus", &["Zc:__cplusplus"]),
    ],
    as_c: &["/nologo", "/TC"],
    as_cpp: &["/nologo", "/TP"],
    // In cl's response files an option has to end on the line where it starts.
    system_include: &["/I{}"],
    prefix_map: None,
    output: &["/Fo{}"],
    preprocess_to: &["/P", "/Fi{}"],
    depfile: &["/sourceDependencies", "{}"],
    read_depfile: depfile::parse_msvc,
    // nvcc runs its steps through cmd.exe, whose lines end at 8,191 characters.
    longest_arguments: 4000,
    // Without the byte order mark, Microsoft's tools assume the local code page.
    response_file_start: "\u{feff}",
    quote: |arg| quote_for_windows(arg) + "\n",
    archive: &["/nologo", "/Brepro", "/OUT:{}"],
    program: &["/Fe{}", "/link", "/subsystem:console"],
    system_library: "{}.lib",
    variables: &["CL", "_CL_", "INCLUDE"],
    library_path_variable: "LIB",
};

/// cl refuses it beside either of the options for one character set.
const UTF_8: (&str, Words) = ("/utf-8", &["-charset:"]);

/// Those of the defaults in whose matter the user's words choose nothing.
pub(crate) fn unless_chosen(defaults: Defaults, words: &[&String]) -> Vec<String> {
    let is_chosen =
        |signs: Words| words.iter().any(|word| signs.iter().any(|it| word.contains(it)));
    defaults
        .iter()
        .filter(|(_, signs)| !is_chosen(signs))
        .map(|(flag, _)| flag.to_string())
        .into_vec()
}

/// Whether a word names a standard, as gcc, nvcc or cl spells it.
pub(crate) fn is_standard(word: &str) -> bool {
    ["-std=", "/std:", "-std:"].iter().any(|start| word.starts_with(start))
}

/// cl knows three standards by number. Of any other it only warns, and then compiles C++14.
fn standard_for_msvc(name: &str) -> String {
    let name = match name.strip_prefix("c++").or(name.strip_prefix("gnu++")) {
        Some("98" | "03" | "11" | "14") => "c++14",
        Some("17") => "c++17",
        Some("20") => "c++20",
        Some("23" | "26") => "c++latest",
        _ => name,
    };
    format!("/std:{name}")
}

pub(crate) fn fill(template: &str, value: impl AsRef<Path>) -> String {
    template.replace("{}", &value.as_ref().to_string_lossy())
}

pub(crate) fn fill_all(templates: Words, value: impl AsRef<Path>) -> Vec<String> {
    templates.mapped(|template| fill(template, &value))
}

fn quote_for_gcc(arg: &str) -> String {
    let mut line = String::new();
    for character in arg.chars() {
        if character.is_ascii() && !character.is_ascii_alphanumeric() {
            line.push('\\');
        }
        line.push(character);
    }
    line + "\n"
}
