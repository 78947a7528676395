//! Whenever a prebuilt folder is used, a build from source gives the same code.
//!
//! Each round changes the package that the folder was made from, and builds it with no toolkit.
//! `RANDOM_SEED` and `RANDOM_ROUNDS` make a longer run.

use crate::random::setting;
use crate::support::{PRINT_ANSWER, Project, Run, run, tools};
use std::collections::BTreeMap;

/// Each header, define and flag reaches the machine code or the answer.
const KERNELS: &str = r#"
#include "value.h"
#include <cfg/x.h>
#define NAMED "named.h"
#include NAMED
#if __has_include(<maybe.h>)
#include <maybe.h>
#endif
#ifndef MAYBE
#define MAYBE 0
#endif
#ifndef OPTION
#define OPTION 0
#endif
#define SUM (VALUE + 10 * X + 100 * NAMED_VALUE + 1000 * MAYBE + 10000 * OPTION)
extern "C" __global__ void scale(float *out) { *out = *out / 3 + SUM; }
extern "C" int in_c(void);
extern "C" int answer() { return SUM + 100000 * in_c(); }
"#;
const PLAIN_C: &str = "#include \"value.h\"\n#ifndef OPTION\n#define OPTION 0\n#endif\n\
                       int in_c(void) { return VALUE + 10 * OPTION; }\n";

const HEADERS: [(&str, &str); 4] =
    [("value.h", "VALUE"), ("cfg/x.h", "X"), ("named.h", "NAMED_VALUE"), ("maybe.h", "MAYBE")];
/// In the order of the search, but that `CPATH` leads to `../cpath` in some rounds only.
const FOLDERS: [&str; 5] = ["kernels", "early", "../beside", "late", "../cpath"];
const CALLS: [&str; 8] = [
    "define=OPTION=1",
    "define=OPTION=2",
    "flag=--use_fast_math",
    "flag=-DMAYBE=3",
    "host_flag=-DOPTION=4",
    "flag=--options-file=options",
    "include=../cpath",
    "undefine=OPTION",
];
const VARIABLES: [(&str, &str); 9] = [
    ("NVCC_APPEND_FLAGS", "-DOPTION=5"),
    ("NVCC_PREPEND_FLAGS", "--prec-div=false"),
    ("NVCC_BUILD_MODE", "draft"),
    ("PTXAS_FLAGS", "-O0"),
    ("CFLAGS", "-DOPTION=6"),
    ("CXX", "g++ -DOPTION=7"),
    ("CPATH", "../cpath"),
    ("CPLUS_INCLUDE_PATH", "../cpath"),
    ("CUDA_ARCHS", "75"),
];
const HARMLESS_VARIABLES: [(&str, &str); 5] = [
    ("OPT_LEVEL", "0"),
    ("DEBUG", "true"),
    ("NVCC_BUILD_STEPS", "off"),
    ("NVCC_PREPEND_FLAGS", "-allow-unsupported-compiler"),
    ("NVCC_BUILD_MODE", "exact"),
];

#[derive(Clone, Debug, Default)]
struct Package {
    files: BTreeMap<String, String>,
    calls: Vec<&'static str>,
    variables: BTreeMap<&'static str, &'static str>,
}

impl Package {
    fn new() -> Self {
        let mut package = Self::default();
        for (path, text) in [("kernels/k.cu", KERNELS), ("kernels/c.c", PLAIN_C), ("options", "")] {
            package.files.insert(path.into(), text.into());
        }
        for (name, value) in &HEADERS[..3] {
            package.files.insert(format!("late/{name}"), format!("#define {value} 0\n"));
        }
        package
    }

    /// Makes a change that may reach the code.
    fn change(&mut self, random: &mut fastrand::Rng) {
        let ((name, value), number) = (random.choice(HEADERS).unwrap(), random.u8(1..4));
        let path = format!("{}/{name}", random.choice(FOLDERS).unwrap());
        let mut write = |path: &str, text: String| drop(self.files.insert(path.into(), text));
        match random.u8(..12) {
            0..=3 => write(&path, format!("#define {value} {number}\n")),
            4 => write("kernels/k.cu", KERNELS.replace("/ 3", &format!("/ {}", 2 * number + 1))),
            5 => write("kernels/c.c", PLAIN_C.replace("10", &format!("1{number}"))),
            6 => write("options", format!("-DMAYBE={number}\n")),
            7 => {
                let headers: Vec<_> = self.files.keys().filter(|it| it.ends_with(".h")).collect();
                let path = random.choice(headers).cloned().unwrap_or_default();
                self.files.remove(&path);
            }
            8 => self.calls.push(random.choice(CALLS).unwrap()),
            9 => drop(self.calls.pop()),
            _ => self.variables.extend(random.choice(VARIABLES)),
        }
    }

    /// Makes a change that must not keep the folder from being used.
    fn change_harmlessly(&mut self, random: &mut fastrand::Rng) {
        match random.u8(..3) {
            0 => {
                let text = random.choice(self.files.values_mut()).unwrap();
                *text = text.replace("\r\n", "\n").replace('\n', "\r\n");
            }
            1 => drop(self.files.insert("early/unrelated.h".into(), random.u8(..).to_string())),
            _ => self.variables.extend(random.choice(HARMLESS_VARIABLES)),
        }
    }

    /// Writes it into a new folder, with new file times. All share the cache of the `author`.
    fn check_out(&self, author: &Project) -> Project {
        let mut project = Project::new(&[]);
        for folder in FOLDERS {
            std::fs::create_dir_all(project.root.join(folder)).unwrap();
        }
        self.files.iter().for_each(|(path, text)| project.write(path, text));
        project.set("NVCC_BUILD_CACHE_DIR", author.cache()).set("CUDA_ARCHS", "80-real");
        for (name, value) in &self.variables {
            project.set(name, value);
        }
        project
    }

    /// Builds a library, and a fat binary of the same kernels.
    fn build(&self, project: &Project) -> Run {
        let start = ["prebuilt=prebuilt", "include=early", "include=../beside", "include=late"];
        let both = [&start[..], &self.calls, &["file=kernels/k.cu"]].concat();
        project
            .call(&[&both[..], &["show_fatbins=images", "file=kernels/c.c", "compile=k"]].concat())
    }
}

/// `show_fatbins` goes on after an error.
fn has_succeeded(build: &Run) -> bool {
    build.code == Some(0) && !build.directives("image").is_empty()
}

/// The machine code of the library and of the fat binary, and the host code's answer.
fn code(project: &Project, build: &Run) -> [String; 3] {
    let machine_code = |file: &std::path::Path| {
        let listing = tools::cuobjdump(&["-sass"], file);
        let instructions: String = listing.lines().filter(|line| line.contains("/*")).collect();
        assert!(instructions.contains("EXIT"), "{listing}");
        instructions
    };
    let image = build.directives("image")[0].split_once('=').unwrap().1;
    let mut program = project.command("cc");
    project.write("main.c", PRINT_ANSWER);
    let runtime = tools::toolkit("13.0").join("lib/libcudart_static.a");
    run(program.arg("main.c").arg(project.library()).arg(runtime).arg("-lstdc++")).ok();
    let answer = run(&mut project.command(project.root.join("a.out"))).ok().stdout;
    [machine_code(&project.library()), machine_code(image.as_ref()), answer]
}

#[test]
fn a_folder_that_is_used_holds_what_the_sources_give() {
    let (seed, rounds) = (setting("RANDOM_SEED", 1), setting("RANDOM_ROUNDS", 16));
    let mut random = fastrand::Rng::with_seed(seed);
    let owner_of_the_cache = Project::new(&[]);
    let publish = |package: &Package| {
        let mut author = package.check_out(&owner_of_the_cache);
        let build = package.build(author.set("NVCC_BUILD_PREBUILT", "update"));
        if has_succeeded(&build) { Ok(author) } else { Err(build) }
    };
    let mut published = Package::new();
    let mut author = publish(&published).unwrap();
    let (mut used, mut used_after_a_change) = (0, 0);

    for round in 0..rounds {
        let (mut package, changes) = (published.clone(), random.u8(..3));
        package.change_harmlessly(&mut random);
        (0..changes).for_each(|_| package.change(&mut random));
        let context = format!("seed {seed}, round {round}: {published:#?} became {package:#?}");

        let mut user = package.check_out(&owner_of_the_cache);
        run(user.command("cp").arg("-R").arg(author.root.join("prebuilt")).arg(".")).ok();
        let taken = package.build(user.set("CUDA_HOME", "/nowhere"));
        if has_succeeded(&taken) {
            let mut compiler = package.check_out(&owner_of_the_cache);
            let compiled = package.build(compiler.set("NVCC_BUILD_PREBUILT", "off"));
            assert_eq!(compiled.code, Some(0), "{context}\n{}", compiled.stderr);
            assert_eq!(code(&user, &taken), code(&compiler, &compiled), "{context}");
            used += 1;
            used_after_a_change += u64::from(changes > 0);
            continue;
        }
        let refusal = format!("{}{}", taken.stdout, taken.stderr);
        assert!(changes > 0 && refusal.contains("/nowhere"), "{context}\n{refusal}");
        if random.u8(..6) == 0 {
            package.variables.clear();
            if let Ok(next) = publish(&package) {
                (published, author) = (package, next);
            }
        }
    }
    println!("{rounds} rounds: used in {used}, {used_after_a_change} of them with a risky change");
    assert!(used > rounds / 8 && used < rounds, "used in {used} of {rounds} rounds");
}
