//! Reads the user's headers by themselves, before any source says what the compiler made of them.

use super::bindgen::{self, Output, Withheld};
use crate::base::{Paths, Result, fs};
use crate::generate::bindings::request::Request;
use crate::generate::declarations::{Declarations, Refusal};
use crate::generate::filter::Filter;
use crate::generate::items::{Item, Kind};
use crate::generate::libclang;
use crate::generate::names::identifier;
use crate::generate::source::{
    Claims, Cursor, Files, Function, Parsed, Reader, Wanted, instantiations, macro_probes,
};
use crate::plan::Language;
use std::collections::BTreeSet;
use std::path::PathBuf;

#[derive(Default)]
pub(super) struct Header {
    /// How bindgen read it. `None` if it could not, and so wrote nothing.
    pub(super) language: Option<Language>,
    pub(super) by_bindgen: Output,
    /// The same items in our own model.
    pub(super) found: Declarations,
    pub(super) claims: Claims,
    /// All that was read.
    pub(super) files: Vec<PathBuf>,
    /// The real paths of the headers that the script names, and of the project's that they include.
    pub(super) own_files: BTreeSet<PathBuf>,
}

impl Header {
    pub(super) fn read(request: &Request) -> Result<Self> {
        libclang::load(request.cargo)?;
        // A `.h` file may be either, and as C++ a C header's functions would get mangled names.
        let may_be_c = request.headers.iter().all(|header| header.ends_with(".h"));
        let is_flawless =
            |language| parser_args(request, language).map(|args| Parsed::is_flawless(&args));
        let language =
            if may_be_c && is_flawless(Language::C)? { Language::C } else { Language::Cpp };
        // bindgen accepts no error, and clang finds some in most device code.
        if language == Language::Cpp && request.toolkit.is_some() && !is_flawless(language)? {
            if let Ok((header, true)) = Self::parse(request, Language::Cuda, Output::default()) {
                return Ok(header);
            }
        }
        let output = bindgen::run(request, language, &Withheld::default())?;
        Ok(Self::parse(request, language, output)?.0)
    }

    /// Also returns whether all files were found, and one of the project's has device code.
    fn parse(request: &Request, language: Language, by_bindgen: Output) -> Result<(Self, bool)> {
        let root = &request.paths.root;
        let mut foreign = vec![PathBuf::from("/usr/include"), PathBuf::from("/usr/lib")];
        foreign.extend(request.toolkit.iter().flat_map(|it| it.include_dirs().to_vec()));
        let files = Files::new(root, &foreign);
        let named: BTreeSet<_> =
            request.headers.iter().map(|it| files.get(it).path.clone()).collect();

        let (filter, is_cuda) = (Filter::new(request.settings)?, language == Language::Cuda);
        let has_allowed = !request.settings.bindings.allow.is_empty();
        let wanted: Wanted = &|file, name, _| match is_cuda {
            true => (has_allowed || named.contains(&file.path)) && filter.admits(name),
            false => by_bindgen.names.contains(name),
        };
        let known_files = [&request.headers[..], &by_bindgen.files].concat();
        let (macros, probes) = macro_probes(&files, &known_files, wanted);
        let args = parser_args(request, language)?;
        let label = request.headers.join(", ");
        let symbols = by_bindgen.functions.keys().map(String::as_str).collect();
        let symbols = (!is_cuda).then_some(&symbols);
        let mut parsed = Parsed::new(request.cargo, &label, probes.as_bytes(), &args)?;
        let more = instantiations(&functions(&parsed, symbols, &files, wanted));
        if !more.is_empty() {
            parsed = Parsed::new(request.cargo, &label, (more + &probes).as_bytes(), &args)?;
        }

        let mut reader = Reader::new(request.settings, &files)?;
        reader.binds_variables = true;
        for function in functions(&parsed, symbols, &files, wanted) {
            let symbol = function.symbol();
            let name = by_bindgen.functions.get(&symbol).cloned();
            let name = name.unwrap_or_else(|| function.cursor.path());
            match reader.host_function(&function) {
                Ok(item) => reader.found.items.push(Item { name, ..item }),
                Err(problem) => {
                    reader.found.refused.push(Refusal { symbol, name, why: problem.reason() })
                }
            }
        }
        reader.add_definitions(&parsed, &macros, wanted);

        let all = [known_files, parsed.included_files()].concat();
        let own: Vec<_> = all.iter().map(|name| files.get(name)).filter(|it| it.is_own()).collect();
        let has_device_code =
            own.iter().any(|it| it.mentions("__device__") || it.mentions("__global__"));
        let header = Self {
            language: (!is_cuda).then_some(language),
            found: reader.found,
            claims: reader.claims,
            files: all.iter().map(|file| root.join(file)).collect(),
            own_files: own.iter().map(|file| file.path.clone()).chain(named.clone()).collect(),
            by_bindgen,
        };
        Ok((header, has_device_code && !parsed.lacks_a_file()))
    }

    pub(super) fn symbols(&self) -> BTreeSet<&str> {
        let refused = self.found.refused.iter().map(|it| &*it.symbol).filter(|it| !it.is_empty());
        self.found.items.iter().map(|item| &*item.symbol).chain(refused).collect()
    }

    /// Of its types, constants and variables.
    pub(super) fn names(&self) -> BTreeSet<&str> {
        let refused =
            self.found.refused.iter().filter(|it| it.symbol.is_empty()).map(|it| &*it.name);
        self.found.definitions.iter().map(|it| &*it.name).chain(refused).collect()
    }

    /// All that the reading of a source depends on, in a form that is the same in every checkout.
    pub(super) fn describe(&self, paths: &Paths) -> String {
        let root = fs::real_path(&paths.root).unwrap_or(paths.root.clone());
        let portable = |file: &PathBuf| {
            paths.portable(&file.strip_prefix(&root).unwrap_or(file).to_string_lossy())
        };
        let files: BTreeSet<_> = self.own_files.iter().map(portable).collect();
        format!(
            "{:?} {:?} {files:?} {}",
            self.symbols(),
            self.names(),
            self.claims.assertions(false)
        )
    }
}

/// Those with the `symbols` that bindgen has declared, or else those that it would declare.
fn functions<'a>(
    parsed: &'a Parsed,
    symbols: Option<&BTreeSet<&str>>,
    files: &Files,
    wanted: Wanted,
) -> Vec<Function<'a>> {
    if let Some(symbols) = symbols {
        return parsed.functions_among(symbols);
    }
    let is_wanted = |cursor: &Cursor| {
        files
            .of(*cursor)
            .is_some_and(|file| wanted(&file, &identifier(&cursor.path()), Kind::Alias))
    };
    let mut all = parsed.functions(&|_| true);
    all.retain(|function| {
        function.cursor.kind() == clang_sys::CXCursor_FunctionDecl
            && function.declarations.iter().any(is_wanted)
            && function.can_be_linked()
            && function.cursor.is_external()
    });
    all
}

/// bindgen's arguments, with those that it adds by itself. They include the headers.
fn parser_args(request: &Request, language: Language) -> Result<Vec<String>> {
    let target = request.settings.resolve_target(request.cargo);
    // A skipped build may be for any target, and clang spells these two otherwise than Rust.
    let triple = target.triple.replace("riscv64gc", "riscv64").replace("ios-sim", "ios-simulator");
    let mut args = vec![format!("--target={triple}")];
    args.extend(bindgen::clang_args(request, language));
    args.extend(target.words_of(request.cargo, "BINDGEN_EXTRA_CLANG_ARGS")?);
    let is_for_search =
        |arg: &&String| arg.starts_with("--target=") || arg.starts_with("--sysroot=");
    let for_search: Vec<_> = args.iter().filter(is_for_search).cloned().collect();
    let clang = clang_sys::support::Clang::find(None, &for_search);
    let folders = clang.and_then(|it| {
        if language == Language::C { it.c_search_paths } else { it.cpp_search_paths }
    });
    args.extend(folders.iter().flatten().map(|folder| format!("-isystem{}", folder.display())));
    for header in &request.headers {
        args.extend(["-include".to_owned(), header.clone()]);
    }
    Ok(args)
}
