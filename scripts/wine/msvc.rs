//! Stands in for Microsoft's `cl.exe`, `lib.exe`, `link.exe` and `vswhere.exe`, by the name that it is given.
//!
//! The clang and LLVM inside `zig.exe` do the work. This program adds the habits of cl that clang-cl
//! lacks, and refuses what Microsoft's manual forbids and clang-cl accepts.

use std::path::Path;
use std::process::{Command, exit};
use std::{env, fs};

const STANDARDS: [&str; 7] = ["c++14", "c++17", "c++20", "c++latest", "c11", "c17", "clatest"];

fn main() {
    let own_path = env::current_exe().unwrap();
    match own_path.file_stem().unwrap().to_str().unwrap() {
        "vswhere" => vswhere(),
        "lib" => run(zig().arg("lib").args(env::args().skip(1).filter(|arg| arg != "/Brepro"))),
        "link" => run(zig().arg("lld-link").args(env::args().skip(1))),
        _ => cl(&own_path),
    }
}

fn vswhere() {
    println!("installationName: VisualStudio/17.14.0\ninstallationVersion: 17.14.0.0");
    println!(r"installationPath: C:\Program Files\Microsoft Visual Studio\2022\BuildTools");
}

fn cl(own_path: &Path) {
    let mut words = expanded_arguments().into_iter();
    let (mut options, mut sources, mut link_inputs) = (Vec::new(), Vec::new(), Vec::new());
    let mut dependencies = None;
    while let Some(word) = words.next() {
        match word.strip_prefix(['/', '-']) {
            Some("sourceDependencies") => dependencies = words.next(),
            Some("D" | "I" | "U" | "FI") => options.push(word + &words.next().unwrap()),
            // clang's preprocessor always conforms, so the option only sets the macro that tells.
            Some("Zc:preprocessor") => options.push("-D_MSVC_TRADITIONAL=0".into()),
            Some(option) if is_unknown_standard(option) => {
                eprintln!("cl : Command line warning D9002 : ignoring unknown option '{word}'")
            }
            Some(_) => options.push(word),
            None if word.ends_with(".obj") || word.ends_with(".lib") => link_inputs.push(word),
            None => sources.push(word),
        }
    }
    if options.iter().any(|option| option == "/LD") {
        return link_dll(&options, &link_inputs);
    }
    if sources.is_empty() {
        eprintln!("Microsoft (R) C/C++ Optimizing Compiler Version 19.44.35207 for x64");
        return;
    }
    let preprocesses = options.iter().any(|option| ["E", "EP"].contains(&&option[1..]));
    let name = Path::new(&sources[0]).file_name().unwrap().display();
    if preprocesses { eprintln!("{name}") } else { println!("{name}") }

    // The toolset 14.NN has the compiler 19.NN.
    let toolset = own_path.ancestors().nth(4).unwrap().file_name().unwrap().to_str().unwrap();
    let mut clang = zig();
    clang.args(["clang", "--driver-mode=cl", "--target=x86_64-pc-windows-msvc", "-U__clang__"]);
    clang.arg(format!("-fms-compatibility-version=19{}", &toolset[2..]));
    clang.args(["-Wno-everything", "-Werror=macro-redefined", "-fdiagnostics-absolute-paths"]);
    // nvcc finds the headers of a file in cl's `#line` directives, and in no other form of them.
    clang.args(["-Xclang", "-fuse-line-directives"]);
    // nvcc registers kernels through a static variable that nothing uses, which cl keeps.
    clang.args(["-Xclang", "-fkeep-persistent-storage-variables"]);
    // The stand-in runtime has no locks for that.
    clang.arg("/Zc:threadSafeInit-");
    if !options.iter().any(|option| option == "-D_MSVC_TRADITIONAL=0") {
        clang.arg("-D_MSVC_TRADITIONAL=1");
    }
    if let Some(list) = &dependencies {
        clang.args(["-Xclang", "-header-include-file", "-Xclang", list]);
        clang.args(["-Xclang", "-sys-header-deps"]);
    }
    run(clang.args(options).args(&sources));
    if let Some(list) = &dependencies {
        rewrite_as_json(list, &sources[0]);
    }
}

fn is_unknown_standard(option: &str) -> bool {
    option.strip_prefix("std:").is_some_and(|standard| !STANDARDS.contains(&standard))
}

/// The variable `CL`, the command line and `_CL_`, with the words of each response file in its place.
fn expanded_arguments() -> Vec<String> {
    let variable = |name| split(&env::var(name).unwrap_or_default());
    let mut words = Vec::new();
    for word in variable("CL").into_iter().chain(env::args().skip(1)).chain(variable("_CL_")) {
        let Some(path) = word.strip_prefix('@') else {
            words.push(word);
            continue;
        };
        let in_file: Vec<_> = read_text(path).lines().flat_map(split).collect();
        if let Some(nested) = in_file.iter().find(|word| word.starts_with('@')) {
            eprintln!("cl : Command line error : the response file {path} names another, {nested}");
            exit(2);
        }
        words.extend(in_file);
    }
    words
}

/// Without a byte order mark, cl assumes the local code page, for which Latin-1 stands here.
fn read_text(path: &str) -> String {
    match &fs::read(path).unwrap()[..] {
        [0xef, 0xbb, 0xbf, utf8 @ ..] => String::from_utf8_lossy(utf8).into_owned(),
        [0xff, 0xfe, utf16 @ ..] => {
            let units = utf16.chunks(2).map(|pair| u16::from_le_bytes([pair[0], pair[1]]));
            String::from_utf16_lossy(&units.collect::<Vec<_>>())
        }
        latin1 => latin1.iter().copied().map(char::from).collect(),
    }
}

/// The system's own splitting, so that the library's is not checked against itself.
fn split(line: &str) -> Vec<String> {
    #[link(name = "shell32")]
    unsafe extern "system" {
        fn CommandLineToArgvW(line: *const u16, count: *mut i32) -> *const *const u16;
    }
    let line: Vec<u16> = format!("program {line}\0").encode_utf16().collect();
    let mut count = 0;
    // SAFETY: the line ends in a zero, and so does each of the `count` words that come back.
    unsafe {
        let words = CommandLineToArgvW(line.as_ptr(), &mut count);
        let word = |index| {
            let units = (0..).map(|at| *(*words.add(index)).add(at));
            String::from_utf16_lossy(&units.take_while(|unit| *unit != 0).collect::<Vec<_>>())
        };
        (1..count as usize).map(word).collect()
    }
}

/// cl lists absolute paths, in lower case.
fn rewrite_as_json(list: &str, source: &str) {
    let quoted = |path: &str| {
        let path = std::path::absolute(path).unwrap().display().to_string().to_lowercase();
        format!("\"{}\"", path.replace('\\', r"\\"))
    };
    let headers = fs::read_to_string(list).unwrap_or_default().replace(r"\\", r"\");
    let headers = headers.lines().map(quoted).collect::<Vec<_>>().join(",\r\n");
    let source = quoted(source);
    let json = format!(r#"{{"Data": {{"Source": {source}, "Includes": [{headers}]}}}}"#);
    fs::write(list, json).unwrap();
}

fn link_dll(options: &[String], inputs: &[String]) {
    let output = options.iter().find_map(|option| option.strip_prefix("/Fe")).unwrap();
    let mut linker = zig();
    linker.args(["lld-link", "/dll", "/noentry", "kernel32.lib", &format!("/out:{output}")]);
    run(linker.args(inputs));
}

fn zig() -> Command {
    let mut zig = Command::new(env::var_os("STAND_IN_ZIG").unwrap());
    zig.env_remove("CL").env_remove("_CL_");
    zig
}

fn run(command: &mut Command) {
    if !command.status().unwrap().success() {
        exit(2);
    }
}
