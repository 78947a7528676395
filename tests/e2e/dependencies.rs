//! Pinned trees from real git and pip, and the libraries that a fetched toolkit is given.

use crate::compatibility::products::{cli, cli_json};
use crate::compatibility::toolkit::add_fetched_toolkit;
use crate::fetch::allow_downloads;
use crate::support::{PRINT_ANSWER, Project, Run, files_below, run, tools};
use std::path::PathBuf;
use std::process::Stdio;

pub const SOURCE: &str = "#include <lib/value.h>\nint answer(void) { return value(); }";
/// gcc and nvcc both warn of the variable.
const HEADER: &str =
    "#include \"../one.h\"\nstatic inline int value(void) { int unused; return ONE; }\n";

fn git(project: &Project, words: &str) -> String {
    let mut command = project.command("git");
    command.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-C"]);
    run(command.arg(project.outside("up stream")).args(words.split(' '))).ok().stdout.trim().into()
}

/// Commits a tree whose `value` returns this number, and returns the call that declares it.
pub fn publish(project: &Project, number: u32) -> String {
    let folder = project.outside("up stream");
    project.write(folder.join("include/lib/value.h"), HEADER);
    project.write(folder.join("include/one.h"), format!("#define ONE {number}\n"));
    for words in ["init", "add .", "commit -m next"] {
        git(project, words);
    }
    format!("dependency=my-lib,{},{},include", folder.display(), git(project, "rev-parse HEAD"))
}

pub fn answer(project: &Project, dependency: &str) -> String {
    project.run_c(&project.build(&["file=k.c", dependency]).ok(), PRINT_ANSWER)
}

pub fn trees(project: &Project) -> Vec<PathBuf> {
    let listed = cli_json(project, "cache info")["dependencies"].as_array().unwrap().clone();
    listed.iter().map(|tree| tree["folder"].as_str().unwrap().into()).collect()
}

#[test]
fn each_commit_is_fetched_once_for_all_builds_and_then_works_offline() {
    let mut project = Project::new(&[("k.c", SOURCE)]);
    let (old, new) = (publish(&project, 1), publish(&project, 2));
    let log = project.outside("log");
    let spy = format!("echo \"$*\" >>{log:?}; exec /usr/bin/git \"$@\"");
    let bin = project.program("bin/git", &spy).with_file_name("");
    project.set("PATH", format!("{}:/usr/bin", bin.display()));
    // This is what a killed download leaves.
    project.write(
        project.cache().join("dependencies/nvcc-build-partial-0/tree/include/one.h"),
        "half",
    );

    let builds = ["compile=one", "compile=two", "compile=three"].map(|compile| {
        let mut script = project.script(&["file=k.c", &old, compile]);
        script.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    });
    for build in builds {
        Run::from(build.wait_with_output().unwrap()).ok();
    }
    assert_eq!(project.read(&log).matches(" fetch ").count(), 1);
    assert_eq!(answer(&project, &new), "2");

    std::fs::remove_dir_all(project.outside("up stream")).unwrap();
    assert_eq!(answer(project.set("NVCC_BUILD_FETCH", "0"), &old), "1");
    assert_eq!(trees(&project).len(), 2);
}

#[test]
fn a_fetched_tree_is_quiet_and_watched_as_one_and_a_local_copy_is_neither() {
    let mut project = Project::new(&[
        ("k.c", SOURCE),
        ("g.cu", "#include <lib/value.h>\nint f() { return value(); }"),
    ]);
    let dependency = publish(&project, 1);
    let calls = ["file=k.c", "file=g.cu", "warnings", &dependency];
    let watched = |build: &Run, part| {
        let paths = build.directives("rerun-if-changed").into_iter();
        paths.filter(|path| path.contains(part)).map(PathBuf::from).collect::<Vec<_>>()
    };
    let build = project.build(&calls).ok();
    assert_eq!(build.warnings(), "");
    let tree = trees(&project);
    assert_eq!(watched(&build, "/dependencies"), tree);
    // Cargo would rerun a script that watches a file which is newer than the script's start.
    let age = |file: &PathBuf| file.metadata().unwrap().modified().unwrap().elapsed().unwrap();
    assert!(files_below(&tree[0]).iter().chain(&tree).all(|file| age(file).as_secs() > 3600));
    project.write(tree[0].join("include/one.h"), "#define ONE 3");
    assert_eq!(answer(&project, &dependency), "3");

    project.set("NVCC_BUILD_DEP_MY_LIB", "\"../up stream\"\r");
    let build = project.build(&calls).ok();
    assert!(["value.h:2", "-Wunused", "#177-D"].iter().all(|sign| build.warnings().contains(sign)));
    assert!(watched(&build, "up stream").iter().any(|path| path.ends_with("one.h")));
    assert!(build.directives("rerun-if-env-changed").contains(&"NVCC_BUILD_DEP_MY_LIB"));
    project.write("../up stream/include/one.h", "#define ONE 4");
    assert_eq!(answer(&project, &dependency), "4");

    project.set("NVCC_BUILD_DEP_MY_LIB", "../up stream/include");
    project.build(&calls).fails_with(&["NVCC_BUILD_DEP_MY_LIB", "root of the tree"]);
}

#[test]
fn a_tree_hides_the_toolkits_header_of_the_same_name() {
    let mut project = Project::new(&[("k.cu", "#include <cuda_fp16.h>\nint newer = NEWER;")]);
    project.write("../up stream/include/cuda_fp16.h", "#define NEWER 1");
    let dependency = publish(&project, 1);
    project.set("NVCC_BUILD_CACHE_DIR", project.outside("a, b"));
    project.build(&["file=k.cu", &dependency]).ok();
}

#[test]
fn a_forbidden_download_names_the_variable_and_a_skipped_build_needs_none() {
    for (name, value) in [("NVCC_BUILD_FETCH", "0"), ("CARGO_NET_OFFLINE", "true")] {
        let mut project = Project::new(&[("k.c", SOURCE)]);
        let dependency = publish(&project, 1);
        let calls = ["file=k.c", &dependency, "optional"];
        project.set(name, value).build(&calls[..2]).fails_with(&[name, "NVCC_BUILD_DEP_MY_LIB"]);
        let optional = project.build(&calls).ok();
        assert!(optional.warnings().contains("building without CUDA"));
        assert!(optional.directives("rerun-if-env-changed").contains(&name));
        project.unset(name).set("DOCS_RS", "1").build(&calls[..2]).ok();
        assert!(!project.cache().join("dependencies").exists());
    }
}

#[test]
fn checked_in_bindings_of_a_trees_header_serve_docs_rs_without_the_tree() {
    let header = "#include <one.h>\nint answer(int values[ONE]);\nenum { FROM_THE_TREE = ONE };";
    let mut project = Project::new(&[("k.c", "int k;"), ("k.h", header)]);
    let dependency = publish(&project, 7);
    let calls = ["file=k.c", "header=k.h", "checked_in_bindings=k.rs", &dependency];
    project.set("NVCC_BUILD_BINDINGS", "update").build(&calls).ok();
    project.set("NVCC_BUILD_CACHE_DIR", project.outside("second"));
    project.set("NVCC_BUILD_BINDINGS", "check").build(&calls).ok();
    project.build(&[&calls[..3], &[&publish(&project, 8)]].concat()).fails_with(&["not current"]);

    project.clean();
    project.unset("NVCC_BUILD_BINDINGS").set("NVCC_BUILD_CACHE_DIR", "../third");
    project.set("DOCS_RS", "1").build(&calls).ok();
    assert!(project.read(project.out_dir.join("k.rs")).contains("= 7;"));
}

#[test]
fn bad_declarations_are_refused_and_leave_no_tree() {
    let project = Project::new(&[("k.c", SOURCE)]);
    let good = publish(&project, 1);
    git(&project, "tag -m release v1");
    let (commit, tag) = (git(&project, "rev-parse HEAD"), git(&project, "rev-parse v1"));
    let url = project.outside("up stream").display().to_string();
    for (old, new, words) in [
        (&*commit, "v1", "not a whole commit hash"),
        (&commit, &commit[..12], "not a whole commit hash"),
        (&commit, &tag, "has no commit"),
        (&commit, &"a".repeat(40), "has no commit"),
        (&url, "--upload-pack=touch ran", "for its URL"),
        (&url, "nowhere; touch ran", "NVCC_BUILD_DEP_MY_LIB"),
        ("my-lib", "../lib", "cannot be the name"),
        ("my-lib", "--help", "cannot be the name"),
        (",include", ",../include", "not inside"),
    ] {
        project.build(&["file=k.c", &good.replace(old, new)]).fails_with(&[words]);
    }
    project
        .build(&["file=k.c", &good, &good.replace(&commit, &tag)])
        .fails_with(&["pinned to both"]);
    project.build(&["file=k.c", "dependency=cutlass,3.0"]).fails_with(&["\"3.0\"", "4.2.0"]);
    assert!(trees(&project).is_empty() && !project.root.join("ran").exists());
    project
        .build(&["file=k.c", &format!("{good},absent")])
        .fails_with(&["has no folder", "absent"]);
}

#[test]
fn the_users_git_settings_lead_to_a_mirror_but_change_no_file() {
    let mut project = Project::new(&[("k.c", SOURCE)]);
    let (dependency, _) = (publish(&project, 1), publish(&project, 2));
    let (upstream, commit) = (project.outside("up stream"), git(&project, "rev-parse HEAD~"));
    // With the old protocol, a server sends no commit that is not the tip of a branch.
    let settings = format!(
        "[core]\nautocrlf = true\n[init]\ndefaultObjectFormat = sha256\n[protocol]\nversion = 0\n[url {upstream:?}]\ninsteadOf = elsewhere"
    );
    project.write("../home/.gitconfig", settings);
    let index = std::fs::read(upstream.join(".git/index")).unwrap();
    // A hook of git's sets these.
    project
        .set("GIT_DIR", upstream.join(".git"))
        .set("GIT_INDEX_FILE", upstream.join(".git/index"));

    project.set("GIT_DEFAULT_HASH", "sha256");

    let dependency = dependency.replace(upstream.to_str().unwrap(), "elsewhere");
    assert_eq!(answer(&project, &dependency.replace(&commit, &commit.to_uppercase())), "1");
    assert_eq!(project.read(trees(&project)[0].join("include/lib/value.h")), HEADER);
    assert_eq!(std::fs::read(upstream.join(".git/index")).unwrap(), index);
    assert_ne!(git(&project, "rev-parse HEAD"), commit);
}

#[test]
fn pruning_takes_the_unused_trees_and_cleaning_takes_all() {
    let project = Project::new(&[("k.c", SOURCE)]);
    let (old, new) = (publish(&project, 1), publish(&project, 2));
    answer(&project, &old);
    let unused = trees(&project).remove(0);
    answer(&project, &new);
    project.backdate(format!("{}.used", unused.display()));

    cli(&project, "cache clean --toolkits").ok();
    assert_eq!(trees(&project).len(), 2);
    cli(&project, "cache prune --dependencies").ok();
    assert!(!unused.exists() && trees(&project).len() == 1);
    cli(&project, "cache clean --dependencies").ok();
    assert_eq!(files_below(&project.cache().join("dependencies")).len(), 1);
    assert_eq!(answer(&project, &old), "1");
}

#[test]
fn cutlass_comes_from_its_wheel_and_from_no_other() {
    let source =
        "#include <cutlass/version.h>\nextern \"C\" int answer() { return CUTLASS_VERSION; }";
    let mut project = Project::new(&[("k.cpp", source)]);
    allow_downloads(&mut project);
    let build = project.build(&["file=k.cpp", "dependency=cutlass,4.2"]).ok();
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "420");

    project.write("wheels/nvidia_cutlass-3.8.0.0-py3-none-any.whl", "not NVIDIA's");
    project.set("PIP_FIND_LINKS", project.root.join("wheels")).set("PIP_NO_INDEX", "1");
    project
        .build(&["file=k.cpp", "optional", "dependency=cutlass,3.8"])
        .fails_with(&["pinned hash"]);
    assert_eq!(trees(&project), [project.cache().join("dependencies/cutlass-4.2.0")]);
}

/// nvJPEG stands for cuBLAS, whose wheel is a hundred times as large.
#[test]
fn a_fetched_toolkit_gets_the_libraries_that_a_build_links() {
    let source = "#include <nvjpeg.h>\n\
                  int answer(void) { int major = 0; nvjpegGetProperty(MAJOR_VERSION, &major); return major; }";
    let mut project = Project::new(&[("k.c", source), ("x.c", "#include <nvtx3/nvToolsExt.h>")]);
    let toolkit = add_fetched_toolkit(&mut project);
    let before = files_below(&toolkit);
    allow_downloads(project.hide_system_cuda());
    let calls = ["file=k.c", "link_lib=nvJPEG"];

    // A toolkit that the user installed is theirs to complete.
    project.set("CUDA_HOME", tools::toolkit("13.0")).build(&calls).fails_with(&["was not found"]);
    project.set("CUDA_HOME", &toolkit);
    project
        .build(&calls)
        .fails_with(&["CARGO_NET_OFFLINE", "`cargo nvcc fetch 13.0.2 --lib nvjpeg`"]);
    project.unset("CUDA_HOME").unset("CARGO_NET_OFFLINE").set("NVCC_BUILD_FETCH", "0");
    project.build(&calls).fails_with(&["NVCC_BUILD_FETCH forbids"]);
    project.unset("NVCC_BUILD_FETCH");
    project.build(&["file=k.c", "link_lib=nvjpeg_static"]).fails_with(&["only the shared"]);

    let build = project.build(&calls).ok();
    assert!(build.warnings().contains("fetched nvJPEG"));
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "13");
    assert!(files_below(&toolkit) == before, "the toolkit's folder was changed");
    assert_eq!(project.set("NVCC_BUILD_FETCH", "0").build(&calls).ok().warnings(), "");
    assert!(project.compiled().is_empty());

    project.build(&["file=x.c"]).fails_with(&["`cargo nvcc fetch 13.0.2 --lib nvtx`"]);
    cli(&project, "fetch 13.0.2 --lib nvtx").ok();
    project.build(&["file=x.c"]).ok();
    assert_eq!(cli_json(&project, "cache info")["libraries"].as_array().unwrap().len(), 2);
    assert!(cli(&project, "fetch --lib cudnn").stderr.contains("use one of culibos cublas"));
}

#[test]
#[ignore = "needs a GPU, and downloads a toolkit and cuBLAS"]
fn the_cutlass_example_equals_cublas_on_a_machine_with_no_toolkit() {
    let mut project = Project::new(&[]);
    allow_downloads(project.unset("CUDA_HOME").unset("CUDA_VISIBLE_DEVICES").hide_system_cuda());
    let mut cargo = project.cargo(&["run", "--manifest-path"]);
    cargo.arg(tools::repository().join("examples/cutlass/Cargo.toml"));
    let printed = run(cargo.env("REQUIRE_GPU", "1")).ok().stdout;
    assert_eq!(printed.matches("equals cuBLAS").count(), 2);
}
