//! Makes an object that asks of the linker what `-u` and `--no-as-needed` would.
//!
//! Cargo gives a linker's options to the package's own programs alone, but hands an object on to
//! those of dependents. Where no object can stand for an option, it keeps a program that lacks the
//! option from linking.

use crate::base::text::is_identifier;
use crate::base::{Cmd, Error, ErrorKind, Result, fs};
use crate::cuda::diagnostics;
use crate::link::libraries::{self, Kind, Library};
use crate::link::runtime::Runtime;
use crate::plan::{HostContext, LinkLine};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The name of a symbol that only the options define. Each linker prints it.
const SENTENCE: &str = "a_CMake_project_needs_linker_options__\
    print_rustc_link_arg_with_the_value_of_DEP_LINKS_LINK_ARG_in_this_packages_build_script";

/// `kept` are the shared libraries that a program must load. `None` if nothing is asked.
pub(super) fn compile(
    context: HostContext,
    line: &LinkLine,
    kept: &[Library],
    runtime: &mut Runtime,
    folder: &Path,
) -> Result<Option<PathBuf>> {
    let HostContext { cargo, name, paths, tools, .. } = context;
    let compiler = tools.host.command(&tools.host.path).args(&tools.host.args).cwd(&paths.root);
    let mut needs_options = line.needs_its_options;
    let mut source = String::new();
    for symbol in &line.undefined {
        needs_options |= !is_identifier(symbol);
        if is_identifier(symbol) {
            source += &format!("__asm__(\".globl {symbol}\");\n");
        }
    }
    let symbols = if kept.is_empty() { Vec::new() } else { own_symbols(&compiler, kept, runtime) };
    for (library, symbol) in kept.iter().zip(symbols) {
        let option = format!("-l{}", library.linked_name());
        let options = ["-Wl,--push-state,--no-as-needed", &option, "-Wl,--pop-state"];
        runtime.options.extend(options.map(String::from));
        needs_options |= symbol.is_none();
        source.extend(symbol.map(|symbol| reference(&symbol, "default")));
    }
    if needs_options {
        let library = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let symbol = format!("{SENTENCE}__for_{library}");
        source += &reference(&symbol, "hidden");
        runtime.options.push(format!("-Wl,--defsym={symbol}=0"));
        let file = folder.join("options");
        let quote = tools.target.dialect().quote;
        fs::write(&file, String::from_iter(runtime.options.iter().map(|option| quote(option))))?;
        cargo.metadata("link_arg", &format!("@{}", file.display()));
    }
    if source.is_empty() {
        return Ok(None);
    }
    let (file, object) = (folder.join("demands.cpp"), folder.join("demands.o"));
    fs::write(&file, source)?;
    let command = compiler.args(["-fPIC", "-fno-lto", "-w", "-c"]).arg(file).option("-o", &object);
    let message = "could not compile the object that stands for linker options";
    diagnostics::run(&command, Error::new(ErrorKind::Link, message))?;
    Ok(Some(object))
}

/// C++ that refers to a symbol from a constructor, which no linker discards.
fn reference(symbol: &str, visibility: &str) -> String {
    format!(
        "extern char to_{symbol}[] __asm__(\"{symbol}\") __attribute__((visibility(\"{visibility}\")));\n\
         static char *volatile at_{symbol} = to_{symbol};\n\
         __attribute__((constructor)) static void use_{symbol}() {{ char *it = at_{symbol}; }}\n"
    )
}

/// For each kept library, a function that no other library of the line defines.
fn own_symbols(compiler: &Cmd, kept: &[Library], runtime: &Runtime) -> Vec<Option<String>> {
    let nm = compiler.clone().arg("-print-prog-name=nm").ask().unwrap_or("nm".into());
    let mut listings = Vec::new();
    for library in &runtime.libraries {
        // NVIDIA's are large, and have names of their own.
        if kept.contains(library) || !libraries::is_nvidias(&library.name) {
            let is_archive = [Kind::Static, Kind::WholeArchive].contains(&library.kind);
            let command = Cmd::new(nm.trim()).arg(if is_archive { "-g" } else { "-D" });
            let command = command.args(["-P", "--defined-only"]).arg(&library.path);
            listings.push((library, command.ask().unwrap_or_default()));
        }
    }
    let (mut seen, mut shared) = (BTreeSet::new(), BTreeSet::from(["_init", "_fini"]));
    for (_, listing) in &listings {
        for symbol in BTreeSet::from_iter(listing.lines().map(name_in)) {
            if !seen.insert(symbol) {
                shared.insert(symbol);
            }
        }
    }
    let own_symbol = |library: &Library| {
        let (_, listing) = listings.iter().find(|(other, _)| *other == library)?;
        // With one `@` a function is an old version, which no new program can call.
        let is_function = |line: &&str| line.contains(" T ") && line.matches('@').count() != 1;
        let mut functions = listing.lines().filter(is_function).map(name_in);
        functions.find(|name| is_identifier(name) && !shared.contains(name)).map(String::from)
    };
    kept.iter().map(own_symbol).collect()
}

/// nm prints the name, any version after an `@`, and the kind.
fn name_in(line: &str) -> &str {
    line.split([' ', '@']).next().unwrap_or_default()
}
