//! How each kind of host toolchain spells things. In these templates `{}` stands for a value.

use super::depfile;
use std::path::Path;

type Words = &'static [&'static str];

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
    pub(crate) standard: &'static str,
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
    pub(crate) program: Words,
    pub(crate) system_library: &'static str,
    /// The variables that change what the compiler makes.
    pub(crate) variables: Words,
    pub(crate) library_path_variable: &'static str,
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
    standard: "-std={}",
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
    standard: "/std:{}",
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
    quote: quote_for_msvc,
    archive: &["/nologo", "/Brepro", "/OUT:{}"],
    program: &["/Fe{}", "/link", "/subsystem:console"],
    system_library: "{}.lib",
    variables: &["CL", "_CL_", "INCLUDE"],
    library_path_variable: "LIB",
};

pub(crate) fn fill(template: &str, value: impl AsRef<Path>) -> String {
    template.replace("{}", &value.as_ref().to_string_lossy())
}

pub(crate) fn fill_all(templates: Words, value: impl AsRef<Path>) -> Vec<String> {
    templates.iter().map(|template| fill(template, &value)).collect()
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

/// Backslashes are literal, except before a quote.
fn quote_for_msvc(arg: &str) -> String {
    let doubled_at_end =
        |piece: &str| piece.to_owned() + &piece[piece.trim_end_matches('\\').len()..];
    let pieces: Vec<_> = arg.split('"').map(doubled_at_end).collect();
    format!("\"{}\"\n", pieces.join("\\\""))
}
