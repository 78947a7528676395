//! A build script whose calls on `CMake` are its arguments, so that a test need not compile one.
//!
//! `cmake_script FOLDER define=N=4 generator=Ninja compile=kernels`

use nvcc_build::CMake;

fn main() {
    let mut arguments = std::env::args().skip(1);
    let mut cmake = CMake::new(arguments.next().expect("the project's folder"));
    for argument in arguments {
        let (call, value) = argument.split_once('=').unwrap_or((&argument, ""));
        match call {
            "define" => {
                let (name, value) = value.split_once('=').expect("NAME=VALUE");
                cmake.define(name, value)
            }
            "env" => {
                let (name, value) = value.split_once('=').expect("NAME=VALUE");
                cmake.env(name, value)
            }
            "cflag" => cmake.cflag(value),
            "cxxflag" => cmake.cxxflag(value),
            "asmflag" => cmake.asmflag(value),
            "cudaflag" => cmake.cudaflag(value),
            "configure_arg" => cmake.configure_arg(value),
            "build_arg" => cmake.build_arg(value),
            "very_verbose" => cmake.very_verbose(true),
            "cuda" => cmake.cuda(value.parse().expect("true or false")),
            "cuda_option" => cmake.cuda_option(value),
            "link_target" => cmake.link_target(value),
            "build_target" => cmake.build_target(value),
            "install" => cmake.install(true),
            "watch" => cmake.watch(value),
            "unwatch" => cmake.unwatch(value),
            "checked_in" => cmake.checked_in_bindings(value),
            "ask" => {
                let version = cmake.toolkit().map(|toolkit| toolkit.version().major());
                println!("asked: {version:?} [{}]", cmake.archs());
                continue;
            }
            "generator" => cmake.generator(value),
            "profile" => cmake.profile(value),
            "default_archs" => cmake.default_archs(value),
            "min_arch" => cmake.min_arch(value.parse().expect("a number")),
            "ccbin" => cmake.ccbin(value),
            "out_dir" => cmake.out_dir(value),
            "optional" => cmake.optional(true),
            "header" => cmake.header(value),
            "export_include" => cmake.export_include(value),
            "compile" => {
                let output = cmake.compile(value);
                println!("archs: {}", output.archs());
                output.library().inspect(|library| println!("library: {}", library.display()));
                output.build_dir().inspect(|folder| println!("build: {}", folder.display()));
                output.install_dir().inspect(|folder| println!("prefix: {}", folder.display()));
                println!("includes: {:?}", output.include_dirs());
                println!("defines: {:?}", Vec::from_iter(output.defines()));
                continue;
            }
            _ => panic!("unknown call {call}"),
        };
    }
}
