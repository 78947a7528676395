//! Snapshots of the commands for Linux and for Windows. `UPDATE_EXPECT=1` rewrites them.
//!
//! The tools are scripts that only say what they are, and no planned command is run.

use super::request::Request;
use super::{Goal, path_maps, resolve};
use crate::Build;
use crate::base::{Cargo, Cmd, fs};
use crate::link::commands as link;
use crate::link::runtime::Runtime;
use crate::plan::{
    Config, HostContext, HostTools, Language, Options, Product, Source, Toolchain, units,
};
use expect_test::expect_file;
use std::path::Path;

const LINUX: &str = "x86_64-unknown-linux-gnu";
const WINDOWS: &str = "x86_64-pc-windows-msvc";

const NVCC: &str =
    "echo 'Cuda compilation tools, release 13.0, V13.0.88 --frandom-seed sm_80 sm_90'";
const GCC: &str = r"printf '#define __GNUC%s__ %s\n' '' 12 _MINOR 2 _PATCHLEVEL 0";

/// Makes a toolkit and a host compiler below `top`, and returns the compiler's path.
fn install(top: &Path, triple: &str) -> String {
    let (compiler, libraries) = match triple {
        WINDOWS => (
            "cl.exe",
            ["x64/cublas.lib", "x64/cuda.lib", "x64/cudadevrt.lib", "x64/cudart_static.lib"],
        ),
        _ => {
            ("g++", ["libcublas.so.13", "stubs/libcuda.so", "libcudadevrt.a", "libcudart_static.a"])
        }
    };
    let others = ["bin/nvcc.profile", "include/cuda_runtime.h", "nvvm/bin/cicc"].map(String::from);
    for file in libraries.map(|name| format!("lib/{name}")).iter().chain(&others) {
        let path = top.join("cuda").join(file);
        fs::create_dir(path.parent().unwrap()).unwrap();
        fs::write(&path, "").unwrap();
    }
    // A shell writes them: a file that this process has open cannot be run while other tests fork.
    let write = r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#;
    for (path, body) in [("cuda/bin/nvcc", NVCC), (compiler, GCC)] {
        Cmd::new("sh").args(["-c", write, path, body]).cwd(top).ask().unwrap();
    }
    top.join(compiler).display().to_string()
}

struct Setup {
    config: Config,
    options: Options,
    archiver: Cmd,
    runtime: Runtime,
}

fn configure(top: &Path, triple: &str, features: &str, build: &mut Build) -> Setup {
    build.ccbin(install(top, triple)).out_dir(top.join("out"));
    let cargo = Cargo::from_pairs([
        ("CUDA_HOME", top.join("cuda").to_str().unwrap()),
        ("CUDA_ARCHS", "80,90"),
        ("OUT_DIR", "/out"),
        ("HOST", triple),
        ("TARGET", triple),
        ("OPT_LEVEL", "3"),
        ("CARGO_CFG_TARGET_FEATURE", features),
    ]);
    let settings = &build.settings;
    let toolkit = settings.find_toolkit(&cargo).unwrap().unwrap();
    let request = &Request::check(cargo, settings, "k", Goal::Library).unwrap();
    let Request { cargo, args, paths, .. } = request;
    let (tools, _) = resolve::tools(cargo, settings, args, toolkit, &paths.work).unwrap();
    let options = resolve::options(request, &tools).unwrap();
    let mut config = resolve::config(request, &options, tools).unwrap();
    config.paths.root = "/package".into();
    config.maps = path_maps::of_script(&config.paths, &options, &config.tools, &config.args);
    config.tools.host.env.clear();

    let Toolchain { target, host, toolkit, .. } = &config.tools;
    let tools = HostTools { target, host, archiver: &Cmd::new("/bin/sh") };
    let context = HostContext { cargo, name: "k", settings, paths, tools, cuda: None };
    let runtime = Runtime::resolve(context, toolkit).unwrap();
    let archiver = Cmd::new(if triple == WINDOWS { "lib.exe" } else { "ar" });
    Setup { config, options, archiver, runtime }
}

/// A response file is shown below its command, in place of its name, which is a hash.
fn show(command: Cmd) -> String {
    let for_cl = command.env.iter().find(|(name, _)| name == "CL");
    let for_cl =
        for_cl.map(|(_, value)| format!("CL={} ", value.to_str().unwrap().replace('"', "")));
    let (file, command) =
        (command.response_file.clone(), for_cl.unwrap_or_default() + &command.to_string());
    let Some(file) = file else {
        return command;
    };
    let words = match file.text.strip_prefix('\u{feff}') {
        Some(text) => text.lines().collect::<Vec<_>>().join(" "),
        None => file.args.join(" "),
    };
    format!("{}\n    @FILE: {words}", command.replace(&file.word(), "@FILE"))
}

/// Every command of a build of one file in each language.
fn commands(triple: &str, features: &str, build: &mut Build) -> String {
    let top = tempfile::tempdir().unwrap();
    let top = &fs::real_path(top.path()).unwrap();
    let Setup { config, options, archiver, runtime } = &configure(top, triple, features, build);
    let sources = [("a.cu", Language::Cuda), ("b.cpp", Language::Cpp), ("c.c", Language::C)].map(
        |(path, language)| Source {
            path: path.into(),
            language,
            group: None,
            variant: Default::default(),
        },
    );
    let units = units(config, options, &sources, Product::Object);
    let names: Vec<_> = units.iter().map(|unit| unit.file_name(config)).collect();
    let mut lines: Vec<_> = (units.iter().zip(&names))
        .map(|(unit, name)| show(unit.compile(config, name.as_ref(), Some("deps".as_ref()))))
        .collect();

    if options.settings.links_device_code() {
        let nvcc = config.tools.toolkit.nvcc();
        lines.push(
            link::device_link(config, options, nvcc, &units[0].archs, &[], &names[..1], "linked")
                .to_string(),
        );
    }
    let library = link::library_file_name(config, "k", options.settings.shared);
    lines.push(show(if options.settings.shared {
        let objects: Vec<_> = names.iter().map(Into::into).collect();
        link::shared_library(config, &objects, runtime, library.as_ref())
    } else {
        link::archive(config, archiver, top, &names, library.as_ref())
    }));
    let tools = HostTools { target: &config.tools.target, host: &config.tools.host, archiver };
    let guard = link::library_file_name(config, "guard", false);
    lines.extend(crate::link::guard::commands(tools, &guard).1.iter().map(Cmd::to_string));
    let linked = runtime.libraries.iter().map(|it| format!("{} ({:?})", it.name, it.kind));
    let linked: Vec<_> = linked.chain(runtime.system_libraries.clone()).collect();
    lines.push(format!("rustc links: {}", linked.join(", ")));
    lines.join("\n").replace(top.to_str().unwrap(), "")
}

fn snapshot(triple: &str) -> String {
    let mut plain = Build::new();
    plain.include("include").define("N", "4").std("c++17");
    let mut rich = Build::new();
    rich.shared(true).lto(true).link_lib("cublas").link_lib("cuda").define("TEXT", r#""a, b\\""#);
    rich.flags(["-maxrregcount", "64", "--expt-relaxed-constexpr", "--use_fast_math"]);
    format!(
        "# static\n{}\n\n# shared, LTO, NVIDIA's libraries, crt-static on Windows\n{}\n",
        commands(triple, "sse2", &mut plain),
        commands(triple, if triple == WINDOWS { "crt-static,sse2" } else { "" }, &mut rich)
    )
}

#[test]
fn linux() {
    expect_file!["snapshots/linux.txt"].assert_eq(&snapshot(LINUX));
}

#[test]
fn windows() {
    expect_file!["snapshots/windows.txt"].assert_eq(&snapshot(WINDOWS));
}

#[test]
fn msvc_gets_the_language_of_gcc_unless_the_user_chooses() {
    let mut build = Build::new();
    let plain = commands(WINDOWS, "", &mut build);
    assert!(["-std=c++17", "/std:c++17", "/std:c17"].iter().all(|flag| plain.contains(flag)));
    build.host_flag("/Zc:preprocessor-").host_flag("/source-charset:.1252").std("c++23");
    let chosen = commands(WINDOWS, "", &mut build);
    assert!(chosen.contains("/std:c++latest") && !chosen.contains("c++17"), "{chosen}");
    assert!(!chosen.contains("/utf-8") && !chosen.contains("/Zc:preprocessor\""), "{chosen}");
    assert!(!commands(WINDOWS, "", Build::new().flag("--std=c++20")).contains("-std=c++17"));
}

#[test]
fn cl_never_gets_a_response_file_inside_another() {
    let mut build = Build::new();
    build.include(r"C:\Program Files (x86)\a").host_flag("@own").define("TEXT", "内");
    let commands = commands(WINDOWS, "", &mut build);
    assert!(commands.starts_with("CL=@FILE @own /cuda/bin/nvcc"), "{commands}");
    assert!(commands.contains(r#"-I\"C:\\Program Files (x86)\\a\""#), "{commands}");
    assert!(
        commands.contains("/TP @FILE @own") && !commands.contains("-Xcompiler=@"),
        "{commands}"
    );
    assert!(!commands.contains(r#""@own""#), "{commands}");
}

#[test]
fn only_cl_compiles_for_msvc() {
    let top = tempfile::tempdir().unwrap();
    install(top.path(), WINDOWS);
    let (cuda, other) = (top.path().join("cuda"), top.path().join("cuda/bin/nvcc"));
    for (compiler, fix) in [(other.to_str().unwrap(), "their cl.exe"), ("none", "at cl.exe")] {
        let cargo = Cargo::from_pairs([
            ("CUDA_HOME", cuda.to_str().unwrap()),
            ("CUDA_ARCHS", "80"),
            ("OUT_DIR", "/out"),
            ("HOST", WINDOWS),
            ("TARGET", WINDOWS),
            ("NVCC_CCBIN", compiler),
        ]);
        let settings = &Build::new().settings;
        let toolkit = settings.find_toolkit(&cargo).unwrap().unwrap();
        let refusal = resolve::tools(&cargo, settings, &Default::default(), toolkit, top.path());
        let refusal = refusal.err().unwrap().to_string();
        assert!(refusal.contains(fix), "{refusal}");
    }
}

#[test]
fn static_crt_beats_the_target_feature() {
    let forced = commands(WINDOWS, "", Build::new().static_crt(true));
    assert_eq!(forced, commands(WINDOWS, "crt-static", &mut Build::new()));
    assert_ne!(forced, commands(WINDOWS, "crt-static", Build::new().static_crt(false)));
}

#[test]
fn no_number_of_defines_overflows_a_windows_command_line() {
    let mut build = Build::new();
    for number in 0..2000 {
        build.define(&format!("MACRO_{number}"), "1").include(format!("folder/{number}"));
    }
    let commands = commands(WINDOWS, "", &mut build);
    let (files, lines): (Vec<_>, Vec<_>) = commands.lines().partition(|line| line.starts_with(' '));
    assert!(lines.iter().all(|line| line.len() < 1000));
    assert!(files[..3].iter().all(|file| file.matches("-DMACRO_").count() == 2000));
}
