//! Runs bindgen on the user's headers.

use super::{Generated, Request};
use crate::base::Result;
use crate::cuda::dialect;
use crate::generate::{derives, error, libclang};
use bindgen::{BindgenError, RustEdition, RustTarget};
use std::cell::RefCell;
use std::rc::Rc;

/// bindgen passes over hidden functions, and a kernel is not for the host to call.
const HIDE_KERNELS: &str = "-D__global__=__attribute__((visibility(\"hidden\")))";
const LAYOUT_TEST: &str = "\nconst _: () = {";

#[derive(Debug)]
struct IncludedFiles(Rc<RefCell<Vec<String>>>);

impl bindgen::callbacks::ParseCallbacks for IncludedFiles {
    fn include_file(&self, path: &str) {
        self.0.borrow_mut().push(path.to_owned());
    }
}

pub(super) fn generate(request: &Request) -> Result<Generated> {
    libclang::load(request.cargo)?;
    request
        .settings
        .resolve_target(request.cargo)
        .variable(request.cargo, "BINDGEN_EXTRA_CLANG_ARGS")?;
    // A `.h` file may be either, and as C++ a C header's functions would get mangled names.
    let may_be_c = request.headers.iter().all(|header| header.ends_with(".h"));
    match may_be_c.then(|| run(request, false)) {
        Some(Ok(generated)) => Ok(generated),
        _ => run(request, true),
    }
}

fn run(request: &Request, as_cpp: bool) -> Result<Generated> {
    let names = request.headers.join(", ");
    let included = Rc::<RefCell<Vec<String>>>::default();
    let args = clang_args(request, as_cpp);
    let generate = || {
        let callbacks = Box::new(IncludedFiles(included.clone()));
        builder(request).clang_args(&args).parse_callbacks(callbacks).generate()
    };
    let bindings = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(generate)) {
        Ok(Ok(bindings)) => bindings,
        Ok(Err(BindgenError::ClangDiagnostic(text))) => {
            return Err(error(format!("libclang cannot read {names}"))
                .tool_output(&text)
                .note(format!("arguments: {}", args.join(" ")))
                .help("the header has to be plain C or C++; `clang_arg(..)` adds an argument"));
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
    Ok(Generated {
        code: bindings.to_string().replace(LAYOUT_TEST, &only_64),
        files: included.take().iter().map(|file| request.paths.root.join(file)).collect(),
    })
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

fn clang_args(request: &Request, as_cpp: bool) -> Vec<String> {
    let settings = request.settings;
    let mut args = vec!["-x".to_owned(), if as_cpp { "c++" } else { "c" }.to_owned()];
    if as_cpp {
        args.push("-std=c++17".to_owned());
        // nvcc includes the runtime's header unasked, so a `.cuh` may rely on it.
        if request.toolkit.is_some() {
            args.extend(["-include", "cuda_runtime_api.h"].map(String::from));
        }
    }
    args.extend(settings.target.iter().map(|triple| format!("--target={triple}")));
    args.extend(["-w", HIDE_KERNELS].map(String::from));
    let parsing = request.of_project.iter().flatten().chain(&request.parsing);
    for arg in parsing.filter(|arg| as_cpp || arg.option != "-std") {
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
