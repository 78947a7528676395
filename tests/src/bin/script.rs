//! A build script whose builder calls are its arguments, so that a test need not compile one.
//!
//! `script file=k.cu define=N=4 rdc compile=kernels`. After `group=NAME`, a call that starts with
//! `group.` applies to that group. `new` starts another `Build`.

use nvcc_build::{Build, Cudart, Dependency, Error, Group, ImageKind, Mode, Output, WrapperKind};

fn main() {
    let mut build = Build::new();
    let mut group = None;
    for argument in std::env::args().skip(1) {
        let (call, value) = argument.split_once('=').unwrap_or((&argument, "true"));
        if let (Some(call), Some(group)) = (call.strip_prefix("group."), &mut group) {
            set_on_group(group, call, value);
            continue;
        }
        if let Some(finished) = group.take() {
            build.group(&finished);
        }
        match call {
            "new" => build = Build::new(),
            "group" => group = Some(Group::new(value)),
            "compile" => drop(build.compile(value)),
            "compile_objects" => drop(build.compile_objects(value)),
            "compile_fatbins" => drop(build.compile_fatbins(value)),
            "show_library" => show(build.try_compile(value)),
            "show_fatbins" => show(build.try_compile_fatbins(value)),
            "detect_gpu" => println!("gpu: {}", nvcc_build::detect_gpu()),
            "archs" => println!("archs: {}", build.archs()),
            "toolkit" => match build.toolkit() {
                Some(toolkit) => {
                    println!("toolkit: {} {}", toolkit.version(), toolkit.root().display())
                }
                None => println!("toolkit: none"),
            },
            _ => set(&mut build, call, value),
        }
    }
}

/// Prints what a script can learn of a build, with the links in the form of cargo's directives.
fn show(result: Result<Output, Error>) {
    let output = match result {
        Ok(output) => output,
        Err(error) => {
            return println!("hints: {:?}\noutput: {:?}", error.hints(), error.compiler_output());
        }
    };
    for folder in output.link_search() {
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
    output.link_libs().iter().for_each(|value| println!("cargo::rustc-link-lib={value}"));
    output.link_args().iter().for_each(|value| println!("cargo::rustc-link-arg={value}"));
    output.images().for_each(|(name, path)| println!("cargo::image={name}={}", path.display()));
    output.image("./k.cu").inspect(|path| println!("cargo::image_of_k={}", path.display()));
}

fn set(build: &mut Build, call: &str, value: &str) {
    let on = value == "true";
    match call {
        "file" => build.file(value),
        "source_dir" => build.source_dir(value),
        "cuda_file" => build.cuda_file(value),
        "object" => build.object(value),
        "undefine" => build.undefine(value),
        "flag_if_supported" => build.flag_if_supported(value),
        "env" => build.env(name_and_value(value).0, name_and_value(value).1.unwrap()),
        "toolkit_dir" => build.toolkit_dir(value),
        "archiver" => build.archiver(value),
        "link_search" => build.link_search(value),
        "cpp_link_stdlib" => build.cpp_link_stdlib(Some(value).filter(|name| *name != "none")),
        "derive" => build.derive(value),
        "exclude" => build.exclude(value),
        "include" => build.include(value),
        "dependency" => build.dependency(&dependency(value)),
        "export_include" => build.export_include(value),
        "define" => build.define(name_and_value(value).0, name_and_value(value).1),
        "flag" => build.flag(value),
        "host_flag" => build.host_flag(value),
        "std" => build.std(value),
        "opt_level" => build.opt_level(number(value)),
        "debug" => build.debug(on),
        "warnings" => build.warnings(on),
        "warnings_into_errors" => build.warnings_into_errors(on),
        "line_info" => build.line_info(on),
        "device_debug" => build.device_debug(on),
        "steps" => build.steps(on),
        "shared" => build.shared(on),
        "rdc" => build.rdc(on),
        "lto" => build.lto(on),
        "cudart" => build.cudart(if value == "shared" { Cudart::Shared } else { Cudart::None }),
        "link_lib" => build.link_lib(value),
        "library_headers" => build.library_headers(value),
        "prebuilt" => build.prebuilt(value),
        "prebuilt_url" => build.prebuilt_url(value),
        "mode" => build.mode(mode(value)),
        "whole_archive" => build.whole_archive(on),
        "default_archs" => build.default_archs(value),
        "fallback_archs" => build.fallback_archs(value),
        "min_arch" => build.min_arch(number(value)),
        "fetch" => build.fetch(on),
        "optional" => build.optional(on),
        "ccbin" => build.ccbin(value),
        "target" => build.target(value),
        "out_dir" => build.out_dir(value),
        "cargo_metadata" => build.cargo_metadata(on),
        "header" => build.header(value),
        "checked_in_bindings" => build.checked_in_bindings(value),
        "bind_launchers" => build.bind_launchers(on),
        "source_wrappers" => build.cudarc_wrapper_kind(WrapperKind::Source),
        "ptx_wrappers" => build.cudarc_wrapper_kind(WrapperKind::Ptx),
        "ptx" => build.image_kind(ImageKind::Ptx),
        "cubin" => build.image_kind(ImageKind::Cubin),
        "clang_arg" => build.clang_arg(value),
        "allow" => build.allow(value),
        "block" => build.block(value),
        "map_type" => build.map_type(name_and_value(value).0, name_and_value(value).1.unwrap()),
        _ => panic!("no such call: {call}"),
    };
}

fn set_on_group(group: &mut Group, call: &str, value: &str) {
    match call {
        "file" => group.file(value),
        "source_dir" => group.source_dir(value),
        "include" => group.include(value),
        "flag" => group.flag(value),
        "flags" => group.flags(value.split(' ')),
        "host_flag" => group.host_flag(value),
        "define" => group.define(name_and_value(value).0, name_and_value(value).1),
        "vary" => {
            let (name, values) = name_and_value(value);
            group.vary(name, values.unwrap().split_terminator(';'))
        }
        "archs" => group.archs(value),
        "min_arch" => group.min_arch(number(value)),
        "mode" => group.mode(mode(value)),
        _ => panic!("no such call on a group: {call}"),
    };
}

/// `cutlass,VERSION` or `NAME,URL,COMMIT`, then any include folders.
fn dependency(value: &str) -> Dependency {
    let words: Vec<_> = value.split(',').collect();
    let (mut dependency, folders) = match words[..] {
        ["cutlass", version] => (Dependency::cutlass(version), &words[2..]),
        _ => (Dependency::git(words[0], words[1], words[2]), &words[3..]),
    };
    for folder in folders {
        dependency.include(folder);
    }
    dependency
}

fn name_and_value(define: &str) -> (&str, Option<&str>) {
    let parts = define.split_once('=');
    parts.map_or((define, None), |(name, value)| (name, Some(value)))
}

fn mode(value: &str) -> Mode {
    match value {
        "exact" => Mode::Exact,
        "split" => Mode::Split,
        "draft" => Mode::Draft,
        _ => panic!("no such mode: {value}"),
    }
}

fn number(value: &str) -> u32 {
    value.parse().expect("a number")
}
