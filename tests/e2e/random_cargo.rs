//! After random changes to files, folders, symlinks and variables, real cargo gives what a build
//! from nothing gives, and then has nothing more to do.
//!
//! `RANDOM_SEED` and `RANDOM_ROUNDS` make a longer run, and `RANDOM_CUDA=1` adds a `.cu` file.

use crate::random::setting;
use crate::support::{Project, Run, run};
use std::path::{Path, PathBuf};

/// Each header adds its own variable to the object, or a value to one.
const SOURCE: &str = r#"
#include "value.h"
#include <cfg/x.h>
#include "twins/a.h"
#include "twins/b.h"
#define NAMED "named.h"
#include NAMED
#if __has_include(<maybe.h>)
#include <maybe.h>
#endif
#if __has_include("../outer.h")
int outer = 1;
#endif
#ifndef OPTION
#define OPTION 0
#endif
int NAME[] = {OPTION,
#include "values.inc"
};
"#;

const NAMES: [&str; 5] = ["value.h", "cfg/x.h", "named.h", "maybe.h", "values.inc"];
const VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];
const INCLUDES: [&str; 5] = [".", "early", "deep/er", "../beside", "vendor"];
/// `current` is a symlink to a folder such as `v0`. It and `cpath` are searched through variables.
const FOLDERS: [&str; 8] =
    ["kernels", ".", "early", "deep/er", "../beside", "../current", "../cpath", "../v0"];

fn header(name: &str, number: u8) -> String {
    if name == "values.inc" {
        return format!("{number},\n");
    }
    let variable = name.replace(['/', '.'], "_");
    format!("__attribute__((used)) static int {variable} = {number};\n")
}

fn twin(number: u8) -> String {
    format!(
        "#pragma once\n#ifdef SEEN\n__attribute__((used)) static int twin = {number};\n#endif\n#define SEEN\n"
    )
}

/// The package, and beside it old files for symlinks to lead to.
fn project(name: &str, sources: &[&str]) -> Project {
    let project = Project::new(&[
        ("src/lib.rs", ""),
        ("kernels/twins/a.h", &twin(0)),
        ("kernels/twins/b.h", &twin(0)),
    ]);
    for (number, source) in sources.iter().enumerate() {
        project.write(
            source,
            SOURCE
                .replace("NAME[]", &format!("list{number}[]"))
                .replace("int outer", &format!("int outer{number}")),
        );
    }
    for name in NAMES {
        project.write(format!("../last/{name}"), header(name, 0));
        for version in 0..3 {
            project.write(format!("../v{version}/{name}"), header(name, 10 + version));
            project.write(format!("../v{version}/options"), format!("-DOPTION={version}"));
        }
    }
    project.link("../current", "v0");
    project.link("flags/options", "../../v0/options");
    let last = project.outside("last");
    let script = format!(
        "nvcc_build::Build::new().files({sources:?}).includes({INCLUDES:?}).host_flag(\"@flags/options\")\
         .host_flag(\"-idirafter{}\").debug(false).compile(\"k\");",
        last.display()
    );
    project.package(".", name, "", &script);
    crate::support::files_below(&project.outside(""))
        .iter()
        .for_each(|file| project.backdate(file));
    project
}

/// Makes one change, and says what it was.
fn change(project: &mut Project, random: &mut fastrand::Rng) -> String {
    let (name, folder) = (random.choice(NAMES).unwrap(), random.choice(FOLDERS).unwrap());
    let (path, number, version) = (format!("{folder}/{name}"), random.u8(..4), random.u8(..3));
    let old_folder = project.outside(&format!("v{version}"));
    let is_shared = ["../current", "../v0"].contains(&folder);
    let is_own = !is_shared && !["kernels", "."].contains(&folder);
    let remove = |path: &str| {
        let path = project.root.join(path);
        let _ = std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir_all(&path));
    };
    let kind = random.u8(..14);
    match kind {
        0..=2 => project.write(&path, header(name, number)),
        3 | 4 => remove(&path),
        // Beside the target folder a symlink to a file has the script run on every build.
        5 if is_own && !project.root.join(folder).is_symlink() => {
            project.link(&path, old_folder.join(name))
        }
        6 if is_own => remove(folder),
        7 if is_own => {
            remove(folder);
            project.link(folder, &old_folder);
        }
        8 => project.link("../current", &old_folder),
        9 => project.link("flags/options", old_folder.join("options")),
        10 => {
            // Equal times make gcc take equal files for one.
            project.write("kernels/twins/b.h", twin(number % 2));
            if random.bool() {
                project.backdate("kernels/twins/b.h");
                // Cargo cannot see an edit that leaves an old mtime.
                project.write("kernels/twins/touched", "");
            }
        }
        11 if random.bool() => project.write("outer.h", ""),
        11 => remove("outer.h"),
        12 => {
            let variable = random.choice(VARIABLES).unwrap();
            let folder = project.outside(["current", "cpath", "absent"][usize::from(version)]);
            project.set(variable, folder);
        }
        // `CFLAGS` is left alone, since cargo would compile the library's own dependencies again.
        _ => drop(project.unset(random.choice(VARIABLES).unwrap())),
    }
    format!("change {kind} of {path} with {number} and v{version}")
}

fn cargo_build(project: &Project) -> Run {
    run(&mut project.cargo(&["build", "--message-format=json"]))
}

fn out_dir(build: &Run, name: &str) -> PathBuf {
    let mut messages =
        build.stdout.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let own =
        messages.rfind(|it| it["out_dir"].as_str().is_some_and(|folder| folder.contains(name)));
    own.unwrap()["out_dir"].as_str().unwrap().into()
}

#[test]
fn cargo_always_gives_what_a_build_from_nothing_gives() {
    let seed = setting("RANDOM_SEED", 1);
    let mut random = fastrand::Rng::with_seed(seed);
    let name = format!("random-{seed}");
    let all = ["kernels/a.c", "kernels/b.cpp", "kernels/c.cu"];
    let sources = &all[..2 + setting("RANDOM_CUDA", 0) as usize];
    let mut project = project(&name, sources);
    project.set("CARGO_PKG_NAME", &name).set("CARGO_PKG_VERSION", "0.1.0");
    let mut calls: Vec<_> = sources.iter().map(|file| format!("file={file}")).collect();
    calls.extend(INCLUDES.map(|folder| format!("include={folder}")));
    let last = format!("host_flag=-idirafter{}", project.outside("last").display());
    calls.extend(["host_flag=@flags/options", &last, "opt_level=0", "compile=k"].map(String::from));
    let calls: Vec<_> = calls.iter().map(String::as_str).collect();

    let (mut history, mut results) = (Vec::new(), Vec::new());
    let rounds = setting("RANDOM_ROUNDS", 30);
    for round in 0..rounds {
        let built = cargo_build(&project);
        let fresh = tempfile::tempdir().unwrap();
        let plain =
            run(project.script(&calls).env("NVCC_BUILD_CACHE", "off").env("OUT_DIR", fresh.path()));
        let context = format!(
            "seed {seed}, round {round}, after {:#?}",
            &history[history.len().saturating_sub(12)..]
        );
        assert_eq!(
            built.code == Some(0),
            plain.code == Some(0),
            "{context}\n{}{}",
            built.stderr,
            plain.stderr
        );
        if plain.code == Some(0) {
            let library = |folder: &Path| std::fs::read(folder.join("libk.a")).unwrap();
            assert!(library(&out_dir(&built, &name)) == library(fresh.path()), "stale: {context}");
            results.push(library(fresh.path()));
            if round % 5 == 0 {
                let again = run(&mut project.cargo(&["build", "--verbose"])).stderr;
                assert!(!again.contains("Dirty"), "{context}\n{again}");
            }
        }
        history.push(change(&mut project, &mut random));
    }
    results.dedup();
    println!("{rounds} changes, of which {} changed the library", results.len() - 1);
    assert!(results.len() as u64 > rounds / 6, "too few changes had an effect");
}
