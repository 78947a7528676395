//! Builds with a real toolkit on Windows. `scripts/check-wine.sh` runs these tests on Linux.
//!
//! Each test starts this program again, to act as a build script in a package of its own.

#![cfg(windows)]
#![expect(clippy::disallowed_methods, reason = "these tests are no part of the library")]

use nvcc_build::{Build, Cudart, Output};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const TARGET: &str = "x86_64-pc-windows-msvc";
const IS_SCRIPT: &str = "NVCC_BUILD_TEST_IS_SCRIPT";

struct Package {
    root: PathBuf,
    variables: Vec<(&'static str, String)>,
    _folder: tempfile::TempDir,
}

impl Package {
    /// In the second process, it runs `script` and does not return.
    fn new(script: fn()) -> Self {
        if env::var_os(IS_SCRIPT).is_some() {
            script();
            std::process::exit(0);
        }
        let folder = tempfile::tempdir().unwrap();
        Self { root: folder.path().join("José's package"), variables: Vec::new(), _folder: folder }
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn try_build(&self) -> Result<String, String> {
        let test = std::thread::current().name().unwrap().to_owned();
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([&test, "--exact", "--ignored", "--nocapture"]).current_dir(&self.root);
        command.envs([
            (IS_SCRIPT, "1"),
            ("HOST", TARGET),
            ("TARGET", TARGET),
            ("CUDA_ARCHS", "80"),
        ]);
        command.env("OUT_DIR", self.root.join("out")).env("CARGO_MANIFEST_DIR", &self.root);
        command.env("NVCC_BUILD_CACHE_DIR", self.root.with_file_name("cache"));
        let output = command.envs(self.variables.clone()).output().unwrap();
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() { Ok(printed) } else { Err(printed) }
    }

    /// Returns what the script printed, which must hold no warning.
    fn build(&self) -> String {
        let printed = self.try_build().unwrap_or_else(|printed| panic!("{printed}"));
        assert!(!printed.contains("cargo::warning"), "{printed}");
        printed
    }
}

/// Links a library that has a `main` as its directives ask, and runs the program.
fn link_and_run(output: &Output) {
    let mut linker = cc::windows_registry::find(TARGET, "link.exe").unwrap();
    linker.args(["/nologo", "/machine:x64", "/subsystem:console", "/entry:mainCRTStartup"]);
    linker.args(["/out:out/program.exe", "kernel32.lib", "msvcrt.lib", "/nodefaultlib:libcmt"]);
    linker.args(output.link_search().iter().map(|folder| format!("/libpath:{}", folder.display())));
    linker
        .args(output.link_libs().iter().map(|it| format!("{}.lib", it.split_once('=').unwrap().1)));
    assert!(linker.status().unwrap().success());
    let dlls = Build::new().toolkit().unwrap().root().join(r"bin\x86_64");
    let path = format!("{};{}", dlls.display(), env::var("PATH").unwrap());
    let status = Command::new(r"out\program.exe").env("PATH", path).status().unwrap();
    println!("the program ended with {}", status.code().unwrap());
}

fn demo(build: &mut Build) {
    link_and_run(&build.source_dir("kernels").include("kernels").file("main.c").compile("kernels"));
}

/// With no driver the runtime answers 35, and with no GPU 100.
fn check_demo(package: &Package) {
    for file in fs::read_dir("../kernels").unwrap().flatten().filter(|it| it.path().is_file()) {
        let name = format!("kernels/{}", file.file_name().to_str().unwrap());
        package.write(&name, &fs::read_to_string(file.path()).unwrap());
    }
    let main =
        "int main(void) { int n, s = kernels_device_count(&n); return s % 65 == 35 ? 0 : s; }";
    package.write("main.c", &format!("#include <launchers.h>\n{main}\n"));
    let printed = package.build();
    assert!(printed.contains("the program ended with 0"), "{printed}");
}

#[test]
#[ignore = "needs a toolkit"]
fn the_demos_kernels_link_statically() {
    check_demo(&Package::new(|| demo(&mut Build::new())));
}

#[test]
#[ignore = "needs a toolkit"]
fn the_demos_kernels_link_with_rdc_and_lto() {
    check_demo(&Package::new(|| demo(Build::new().rdc(true).lto(true))));
}

#[test]
#[ignore = "needs a toolkit"]
fn text_arrives_intact_and_the_language_is_that_of_linux() {
    let mut package = Package::new(|| {
        let mut build = Build::new();
        build.files(["k.cu", "host.cpp"]).include(env::current_dir().unwrap().join("a, b"));
        build.define("TEXT", r#""a, b\\ %OS% & 内""#).define("SUM", "(1 + 2)").host_flag("@more");
        for number in 0..600 {
            build.define(&format!("A_LONG_LIST_OF_MACROS_{number}"), "1");
        }
        build.compile("k");
    });
    let checks = r#"#include <own.h>
        #include <flagged.h>
        static_assert(sizeof(TEXT) == 17 && TEXT[4] == '\\' && SUM == 3 && FROM_FILE == 4, "");
        static_assert(A_LONG_LIST_OF_MACROS_599 && FROM_VARIABLE == 5 && FROM_CL == 6, "");
        static_assert(_MSVC_LANG == 201703 && !_MSVC_TRADITIONAL, "");
        "#;
    package.write("k.cu", checks);
    package.write("host.cpp", checks);
    package.write("a, b/own.h", "");
    package.write("more", "/DFROM_FILE=4");
    package.write("Program Files/flagged.h", "#define FROM_VARIABLE 5\n");
    let flag = r#"-I".\Program Files""#.to_owned();
    package.variables = vec![("NVCC_PREPEND_FLAGS", flag.clone()), ("CXXFLAGS", flag)];
    package.variables.push(("CL", "/DFROM_CL=6".to_owned()));
    package.build();
}

#[test]
#[ignore = "needs a toolkit"]
fn the_systems_headers_are_told_from_others_and_an_edit_is_seen() {
    let package = Package::new(|| {
        let folder = env::current_dir().unwrap().with_file_name("Renée");
        Build::new().files(["k.cu", "host.cpp"]).include(folder).compile("k");
    });
    package.write("k.cu", "#include <Device.h>\n");
    package.write("host.cpp", "#include <stdio.h>\n#include <Host.h>\n");
    for header in ["../Renée/Device.h", "../Renée/Host.h"] {
        package.write(header, "");
    }
    let printed = package.build().replace('/', "\\");
    let is_watched = |end| printed.lines().any(|it| it.contains("if-changed") && it.ends_with(end));
    assert!([r"Renée\Device.h", r"Renée\Host.h", "Renée"].into_iter().all(is_watched), "{printed}");
    // The folder of any other header is watched whole.
    assert!(![r"\include", r"\crt", r"\ucrt"].into_iter().any(is_watched), "{printed}");

    let report = || fs::read_to_string(package.root.join("out/nvcc-build/k/report.json")).unwrap();
    assert!(report().contains(r#""outcome":"compiled""#), "{}", report());
    package.build();
    assert!(!report().contains(r#""outcome":"compiled""#), "{}", report());
    package.write("../Renée/Host.h", "#error edited\n");
    assert!(package.try_build().unwrap_err().contains("edited"));
}

#[test]
#[ignore = "needs a toolkit, and Visual Studio's toolset 14.29 beside a newer one"]
fn an_older_toolset_gets_its_own_headers() {
    let mut package = Package::new(|| drop(Build::new().files(["k.cu", "host.cpp"]).compile("k")));
    let check =
        "#include <utility>\nstatic_assert(_MSC_VER == 1929 && _MSVC_STL_VERSION == 142);\n";
    package.write("k.cu", check);
    package.write("host.cpp", check);
    let default = cc::windows_registry::find_tool(TARGET, "cl.exe").unwrap();
    let toolsets = default.path().ancestors().nth(5).unwrap().read_dir().unwrap();
    let mut toolsets = toolsets.map(|entry| entry.unwrap().path().display().to_string());
    let older = toolsets.find(|folder| folder.contains(r"\14.29.")).unwrap();
    package.variables.push(("NVCC_CCBIN", format!(r"{older}\bin\Hostx64\x64")));
    package.build();
}

#[test]
#[ignore = "needs a toolkit with cuRAND"]
fn a_library_that_is_only_a_dll_is_linked() {
    let package = Package::new(|| {
        let mut build = Build::new();
        link_and_run(&build.file("main.c").link_lib("curand").cudart(Cudart::None).compile("k"));
    });
    let main = "int main(void) { int version; curandGetVersion(&version); return version / 1000; }";
    package.write("main.c", &format!("int curandGetVersion(int *);\n{main}\n"));
    let printed = package.build();
    assert!(printed.contains("the program ended with 10"), "{printed}");
}

#[test]
#[ignore = "needs a toolkit"]
fn many_objects_make_a_dll_and_kernels_make_a_fatbin() {
    let package = Package::new(|| {
        let mut build = Build::new();
        build.file("k.cu").shared(true).rdc(true);
        for number in 0..300 {
            build.object(format!("{number}.obj"));
        }
        let empty = Build::new().file("empty.c").cargo_metadata(false).compile_objects("empty");
        for number in 0..300 {
            fs::copy(&empty.objects()[0], format!("{number}.obj")).unwrap();
        }
        build.compile("k");
        Build::new().file("k.cu").compile_fatbins("images");
    });
    let launcher = r#"extern "C" __declspec(dllexport) void launch() { kernel<<<1, 1>>>(); }"#;
    package.write("k.cu", &format!("__global__ void kernel() {{}}\n{launcher}\n"));
    package.write("empty.c", "typedef int nothing;\n");
    assert!(package.build().contains("cargo::rustc-link-lib=dylib=k\n"));
    assert!(["k.dll", "k.lib"].iter().all(|name| package.root.join("out").join(name).is_file()));
}
