//! What is damaged is refused, `check` finds what was tampered with, and `update` spares the user's files.

use super::{assert_misfit, assert_used, copy_for_a_user};
use crate::dependencies;
use crate::support::{Project, Run, files_below};
use std::path::PathBuf;

const KERNEL: &str = "extern \"C\" __global__ void fill(int *out) { *out = 1; }\n";
const MANIFEST: &str = "prebuilt/k.fatbins.txt";

fn build(project: &Project, more: &[&str]) -> Run {
    project.call(&[&["file=k.cu", "prebuilt=prebuilt"], more, &["compile_fatbins=k"]].concat())
}

fn updated() -> Project {
    let mut author = Project::new(&[("k.cu", KERNEL)]);
    build(author.set("NVCC_BUILD_PREBUILT", "update"), &[]).ok();
    author
}

fn code(project: &Project) -> Vec<PathBuf> {
    files_below(&project.root.join("prebuilt/code"))
}

#[test]
fn damage_is_refused_and_fails_the_check() {
    let mut author = updated();
    let image = code(&author)[0].strip_prefix(&author.root).unwrap().to_str().unwrap().to_owned();
    for path in [MANIFEST, "prebuilt/k.fatbins.rs", &image] {
        let (file, user) = (author.root.join(path), copy_for_a_user(&author));
        let bytes = std::fs::read(&file).unwrap();
        let mut flipped = bytes.clone();
        flipped[bytes.len() / 2] ^= 1;
        for damaged in [&flipped[..], &bytes[..bytes.len() - 9]] {
            user.write(path, damaged);
            assert_misfit(build(&user, &[]), &format!("{path} is damaged"));
        }
        let open = || std::fs::File::options().write(true).open(user.root.join(path)).unwrap();
        open().set_len(1 << 36).unwrap();
        assert_misfit(build(&user, &[]), &format!("{path} is larger than"));
        user.link(path, "/dev/zero");
        assert_misfit(build(&user, &[]), &format!("{path} is no plain file"));

        author.write(path, flipped);
        build(author.set("NVCC_BUILD_PREBUILT", "check"), &[]).fails_with(&[path, "is damaged"]);
        let warnings = build(author.unset("NVCC_BUILD_PREBUILT"), &[]).ok().warnings();
        assert!(warnings.contains("is damaged") && author.report()["outcome"] == "built");
        build(author.set("NVCC_BUILD_PREBUILT", "update"), &[]).ok();
        assert_eq!(std::fs::read(&file).unwrap(), bytes);
    }

    let edits = author.program("edits/g++", "touch k.cu; exec g++ \"$@\"");
    build(author.set("NVCC_CCBIN", edits), &[]).fails_with(&["was changed during the build"]);

    // Other code, under a manifest that agrees with it, can only be found by compiling.
    let tampers = author.program("tampers/g++", "exec g++ \"$@\" -Dfill=evil");
    build(author.set("NVCC_CCBIN", tampers), &[]).ok();
    author.unset("NVCC_CCBIN").set("NVCC_BUILD_PREBUILT", "check");
    build(&author, &[]).fails_with(&["is not what the sources give: a build gives `code "]);
    build(author.set("NVCC_BUILD_PREBUILT", "update"), &[]).ok();
    std::fs::remove_dir_all(author.root.join("prebuilt/code")).unwrap();
    build(author.set("NVCC_BUILD_PREBUILT", "check"), &[]).ok();
    build(&author, &["define=N"]).fails_with(&["not what the sources give", "`define N`"]);
}

#[test]
fn an_update_removes_and_replaces_only_its_own_files() {
    let mut author = updated();
    let first = code(&author);
    author.call(&["file=k.cu", "prebuilt=prebuilt", "compile_fatbins=other"]).ok();
    assert_eq!(code(&author), first, "two calls share equal code");
    let mine = author.root.join("prebuilt/code/k-0123456789abcdef.fatbin");
    author.write(&mine, "mine");

    author.edit("k.cu", "1", "2");
    build(&author, &[]).ok();
    assert_eq!(code(&author).len(), 3);
    author.call(&["file=k.cu", "prebuilt=prebuilt", "compile_fatbins=other"]).ok();
    assert!(code(&author).len() == 2 && mine.exists() && !first[0].exists());
    let user = copy_for_a_user(&author);
    assert_used(&user, build(&user, &[]));

    for path in [MANIFEST, "prebuilt/k.fatbins.rs"] {
        author.write(path, "mine");
        build(&author, &[]).fails_with(&[path, "nvcc-build did not write it"]);
        assert_eq!(author.read(path), "mine");
        std::fs::remove_file(author.root.join(path)).unwrap();
    }

    // The variable reaches the scripts of dependencies, whose sources are cargo's.
    author.write(".cargo-ok", "");
    build(&author, &[]).ok();
    assert!(!author.root.join(MANIFEST).exists());
    std::fs::remove_file(author.root.join(".cargo-ok")).unwrap();

    build(&author, &["line_info"]).fails_with(&["cannot be made with line information"]);
    build(&author, &["host_flag=-march=native"]).fails_with(&["cannot be made with -march=native"]);
    build(author.set("NVCC_APPEND_FLAGS", "-DA"), &[]).fails_with(&["unset NVCC_APPEND_FLAGS"]);
    author.unset("NVCC_APPEND_FLAGS").write("../outside.h", "");
    for (text, words) in [
        ("#include \"../outside.h\"", "outside.h lies outside the package"),
        ("__device__ char when[] = __TIME__;", "k.cu uses __TIME__"),
    ] {
        author.write("k.cu", text);
        build(&author, &[]).fails_with(&[words]);
    }
    assert!(!author.root.join(MANIFEST).exists());
}

#[test]
fn folders_outside_the_package_may_lie_anywhere() {
    let source = "#include <theirs.h>\n#include <made.h>\n#include <flagged.h>\n";
    let calls = |project: &mut Project, theirs: &str| {
        project.write(format!("{theirs}/theirs.h"), "// theirs");
        project.write(project.out_dir.join("made.h"), "// made");
        project.set("DEP_BASE_NVCC_BUILD_INCLUDE_BASE", project.root.join(theirs));
        let flag = format!("flag=-I\"{}\"", project.root.join("flagged").display());
        build(project, &[&format!("include={}", project.out_dir.display()), &flag])
    };
    let mut author = Project::new(&[("k.cu", source), ("flagged/flagged.h", "")]);
    calls(author.set("NVCC_BUILD_PREBUILT", "update"), "base").ok();
    let mut user = copy_for_a_user(&author);
    user.out_dir = user.outside("target");
    // Cargo's home is often behind a symlink.
    let real_root = std::mem::replace(&mut user.root, user.out_dir.with_file_name("link"));
    std::os::unix::fs::symlink(real_root, &user.root).unwrap();
    user.set("CARGO_MANIFEST_DIR", user.root.clone());
    let built = calls(&mut user, "../registry/base-1.0");
    assert_used(&user, built);
    user.write("../registry/base-1.0/made.h", "");
    assert_misfit(calls(&mut user, "../registry/base-1.0"), "base-1.0/made.h is new");
}

#[test]
fn a_pinned_dependency_counts_by_its_pin_and_is_not_fetched() {
    let mut author = Project::new(&[("k.c", dependencies::SOURCE)]);
    let [old, new] = [1, 2].map(|number| dependencies::publish(&author, number));
    let build = |project: &Project, pin| {
        project.build(&["file=k.c", "include=own", "prebuilt=prebuilt", pin])
    };
    build(author.set("NVCC_BUILD_PREBUILT", "update"), &old).ok();

    let mut user = copy_for_a_user(&author);
    assert_eq!(user.run_rust(&assert_used(&user, build(&user, &old))), "1");
    assert_misfit(build(&user, &new), "`dependency my-lib ");
    assert_misfit(build(user.set("NVCC_BUILD_DEP_MY_LIB", "."), &old), "NVCC_BUILD_DEP_MY_LIB");
    user.unset("NVCC_BUILD_DEP_MY_LIB").write("own/lib/value.h", "");
    assert_misfit(build(&user, &old), "own/lib/value.h is new");
}

#[test]
fn checked_in_bindings_are_an_input_and_can_still_be_checked() {
    let mut author = Project::new(&[
        ("cuda/k.c", "int answer(void) { return 1; }"),
        ("cuda/k.h", "int answer(void);"),
    ]);
    let calls =
        ["file=cuda/k.c", "header=cuda/k.h", "checked_in_bindings=src/k.rs", "prebuilt=prebuilt"];
    author
        .set("NVCC_BUILD_PREBUILT", "update")
        .set("NVCC_BUILD_BINDINGS", "update")
        .build(&calls)
        .ok();

    let mut user = copy_for_a_user(&author);
    let built = assert_used(&user, user.build(&calls));
    let watched = built.directives("rerun-if-changed");
    assert!(
        watched.iter().any(|it| it.ends_with("src/k.rs"))
            && !watched.iter().any(|it| it.ends_with("src"))
    );
    user.edit("src/k.rs", "answer", "question");
    assert_misfit(user.build(&calls), "src/k.rs has changed");
    user.set("NVCC_BUILD_SKIP", "1").set("NVCC_BUILD_BINDINGS", "check");
    user.build(&calls).fails_with(&["the file was edited"]);
}
