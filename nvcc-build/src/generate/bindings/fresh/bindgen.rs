//! Runs bindgen on the user's headers.

use crate::base::Result;
use crate::cuda::dialect;
use crate::generate::bindings::request::Request;
use crate::generate::{derives, error};
use crate::plan::Language;
use bindgen::callbacks::{DeriveTrait, ImplementsTrait, ParseCallbacks};
use bindgen::{BindgenError, RustEdition, RustTarget};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// bindgen passes over hidden functions, and a kernel is not for the host to call.
const HIDE_KERNELS: &str = "-D__global__=__attribute__((visibility(\"hidden\")))";
const LAYOUT_TEST: &str = "\nconst _: () = {";

/// What bindgen wrote.
#[derive(Default)]
pub(super) struct Output {
    pub(super) code: String,
    /// Its types, constants and variables.
    pub(super) names: BTreeSet<String>,
    /// The Rust name of each function, by its symbol.
    pub(super) functions: BTreeMap<String, String>,
    pub(super) files: Vec<String>,
}

/// The types and constants that we write in bindgen's place, by their Rust names.
#[derive(Clone, Debug, Default)]
pub(super) struct Withheld {
    pub(super) names: BTreeSet<String>,
    /// Those among them that have every trait which a struct around them may derive.
    pub(super) plain_types: Vec<String>,
}

#[derive(Debug)]
struct Callbacks {
    included: Rc<RefCell<Vec<String>>>,
    plain_types: Vec<String>,
}

impl ParseCallbacks for Callbacks {
    fn include_file(&self, path: &str) {
        self.included.borrow_mut().push(path.to_owned());
    }

    /// `name` lacks its namespaces.
    fn blocklisted_type_implements_trait(
        &self,
        name: &str,
        _: DeriveTrait,
    ) -> Option<ImplementsTrait> {
        let is_it = |plain: &String| plain == name || plain.ends_with(&format!("_{name}"));
        self.plain_types.iter().any(is_it).then_some(ImplementsTrait::Yes)
    }
}

pub(super) fn run(request: &Request, language: Language, withheld: &Withheld) -> Result<Output> {
    let names = request.headers.join(", ");
    let included = Rc::<RefCell<Vec<String>>>::default();
    let args = clang_args(request, language);
    let generate = || {
        let (included, plain_types) = (included.clone(), withheld.plain_types.clone());
        let mut builder = builder(request).clang_args(&args);
        for name in &withheld.names {
            // bindgen matches the C++ name, which has `::` for some `_`, and none after a keyword.
            let optional = if name.ends_with('_') { "?" } else { "" };
            builder = builder.blocklist_item(name.replace('_', "(_|::)") + optional);
        }
        builder.parse_callbacks(Box::new(Callbacks { included, plain_types })).generate()
    };
    let bindings = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(generate)) {
        Ok(Ok(bindings)) => bindings,
        Ok(Err(BindgenError::ClangDiagnostic(text))) => {
            return Err(error(format!("libclang cannot read {names}"))
                .tool_output(&text)
                .note(format!("arguments: {}", args.join(" ")))
                .help("the header has to be C, C++ or CUDA; `clang_arg(..)` adds an argument"));
        }
        Ok(Err(cause)) => return Err(error(format!("bindgen failed on {names}: {cause}"))),
        Err(_) => {
            return Err(error(format!("bindgen gave up on {names}"))
                .note(format!("arguments: {}", args.join(" ")))
                .help("check the `clang_arg(..)`s, or narrow the bindings with `allow(..)`"));
        }
    };
    // CUDA is for 64-bit targets. On another the build is skipped, and the file has to compile.
    let only_64 = format!("\n#[cfg(target_pointer_width = \"64\")]{LAYOUT_TEST}");
    let code = bindings.to_string().replace(LAYOUT_TEST, &only_64);
    Ok(Output { files: included.take(), ..list_items(code) })
}

impl Output {
    /// Also removes the methods that call them. bindgen itself can block only all overloads at once.
    pub(super) fn without_functions(self, symbols: &[&String]) -> Self {
        let names = symbols.iter().filter_map(|symbol| self.functions.get(*symbol));
        let calls: Vec<_> = names.map(|name| format!("{name}(")).collect();
        let (mut code, mut member, mut is_removed) = (String::new(), String::new(), false);
        let mut is_in_extern = false;
        for (line, is_comment) in lines(&self.code) {
            member = member + line + "\n";
            if is_comment {
                continue;
            }
            let depth = line.len() - line.trim_start().len();
            is_in_extern = line.starts_with("unsafe extern ") || is_in_extern && depth > 0;
            let before_name = if is_in_extern { "pub fn " } else { "unsafe { " };
            let start = line.trim_start().trim_start_matches(before_name);
            is_removed |= calls.iter().any(|call| start.starts_with(call));
            if depth == 0 || depth == 4 && line.ends_with([';', '}']) {
                code += if is_removed { "" } else { &member };
                member.clear();
                is_removed = false;
            }
        }
        Self { files: self.files, ..list_items(code) }
    }
}

/// Each with whether it belongs to a doc comment, whose lines may look like anything.
fn lines(code: &str) -> Vec<(&str, bool)> {
    let (mut lines, mut is_in_block) = (Vec::new(), false);
    for line in code.lines() {
        is_in_block |= line.trim_start().starts_with("/**");
        lines.push((line, is_in_block || line.trim_start().starts_with("///")));
        is_in_block &= !line.ends_with("*/");
    }
    lines
}

/// Each item starts a line.
fn list_items(code: String) -> Output {
    let mut output = Output::default();
    let (mut is_in_extern, mut link_name) = (false, None);
    let name_after = |line: &str, starts: &[&str]| {
        let rest = starts.iter().find_map(|start| line.strip_prefix(start))?;
        rest.split([' ', '(', '<', ';', ':']).next().map(str::to_owned)
    };
    for (line, _) in lines(&code).into_iter().filter(|(_, is_comment)| !is_comment) {
        if !line.starts_with(' ') {
            is_in_extern = line.starts_with("unsafe extern ");
            let starts = ["pub struct ", "pub union ", "pub type ", "pub const "];
            output.names.extend(name_after(line, &starts));
            let alias = line.strip_prefix("pub use ").and_then(|it| it.split_once(" as "));
            output.names.extend(alias.map(|(_, name)| name.trim_end_matches(';').to_owned()));
            continue;
        }
        if !is_in_extern {
            continue;
        }
        if let Some(quoted) = line.strip_prefix("    #[link_name = \"") {
            link_name =
                Some(quoted.trim_start_matches("\\u{1}").trim_end_matches("\"]").to_owned());
        } else if let Some(name) = name_after(line, &["    pub fn "]) {
            output.functions.insert(link_name.take().unwrap_or(name.clone()), name);
        } else if let Some(name) = name_after(line, &["    pub static mut ", "    pub static "]) {
            link_name = None;
            output.names.insert(name);
        }
    }
    Output { code, ..output }
}

fn builder(request: &Request) -> bindgen::Builder {
    let wanted = &request.settings.bindings;
    let derives = derives::wanted(request.settings);
    // Fixed, so that a checked-in file does not depend on who made it.
    let mut builder = bindgen::Builder::default()
        .rust_target(RustTarget::stable(82, 0).unwrap_or_default())
        .rust_edition(RustEdition::Edition2021)
        .formatter(bindgen::Formatter::Prettyplease)
        .disable_header_comment()
        // Otherwise a macro that rests on a `-D` is left out.
        .emit_builtins()
        .use_core()
        .wrap_unsafe_ops(true)
        .derive_default(true)
        .derive_partialeq(derives.contains(&"PartialEq"))
        .derive_eq(derives.contains(&"Eq"))
        .derive_partialord(derives.contains(&"PartialOrd"))
        .derive_ord(derives.contains(&"Ord"))
        .derive_hash(derives.contains(&"Hash"))
        .merge_extern_blocks(true)
        .headers(&request.headers);
    if wanted.allow.is_empty() {
        for header in &request.headers {
            builder = builder.allowlist_file(format!(r"(\.[/\\])*{}", regex::escape(header)));
        }
    }
    builder = wanted.allow.iter().fold(builder, bindgen::Builder::allowlist_item);
    builder = wanted.block.iter().fold(builder, bindgen::Builder::blocklist_item);
    wanted.mapped.iter().fold(builder, |builder, (name, rust)| {
        builder.blocklist_type(name).raw_line(format!("pub type {name} = {rust};"))
    })
}

pub(super) fn clang_args(request: &Request, language: Language) -> Vec<String> {
    let settings = request.settings;
    let of_language = match language {
        Language::C => "-x c",
        // nvcc includes the runtime's header unasked, so a `.cuh` may rely on it.
        Language::Cpp if request.toolkit.is_some() => {
            "-x c++ -std=c++17 -include cuda_runtime_api.h"
        }
        Language::Cpp => "-x c++ -std=c++17",
        Language::Cuda => {
            "-x cuda -std=c++17 --cuda-host-only -nocudainc -nocudalib -D__CUDACC__ -include cuda_runtime.h"
        }
    };
    let mut args: Vec<_> = of_language.split(' ').map(String::from).collect();
    args.extend(settings.target.iter().map(|triple| format!("--target={triple}")));
    args.push("-w".to_owned());
    args.extend((language != Language::Cuda).then(|| HIDE_KERNELS.to_owned()));
    let parsing = request.of_project.iter().flatten().chain(&request.parsing);
    for arg in parsing.filter(|arg| language != Language::C || arg.option != "-std") {
        if arg.names_a_search_folder() {
            // Spelled as the headers are, so that one which is also included is still allowed.
            args.push(format!("-I{}", request.paths.spell(arg.value.as_ref()).unwrap_or_default()));
        } else {
            args.push(arg.word());
        }
    }
    args.extend(request.toolkit.iter().flat_map(|toolkit| toolkit.include_args(&dialect::GNU)));

    args.extend_from_slice(&settings.bindings.clang_args);
    args
}
