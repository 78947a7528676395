//! The user names the cache's home, and what they keep there is never lost.

use crate::compatibility::products::cli;
use crate::compatibility::toolkit::add_fetched_toolkit;
use crate::dependencies::{SOURCE, answer, publish, trees};
use crate::support::{Project, Run, files_below, run};
use std::process::{Command, Stdio};

#[test]
fn neither_a_download_nor_cleaning_touches_them() {
    let mut project = Project::new(&[("k.c", SOURCE)]);
    let (home, dependency) = (project.cache(), publish(&project, 1));
    let hash = "a".repeat(40);
    let users = [
        "dependencies/my-lib/notes",
        "dependencies/my-lib.used",
        "dependencies/partial/notes",
        "dependencies/lock",
        &format!("dependencies/unmarked-{hash}/notes"),
        "dependencies/cutlass-4.2.0/.git/HEAD",
        "toolkits/partial/notes",
        "toolkits/13.1.1/notes",
        "libraries/13.0/notes",
        "libraries/13.0/x86_64/nvjpeg/notes",
        "libraries/2024/books/mine/notes",
    ];
    users.iter().for_each(|name| project.write(home.join(name), "mine"));
    assert_eq!(answer(&project, &dependency), "1");
    assert!(!home.join("dependencies/CACHEDIR.TAG").exists());

    // Earlier releases tagged the user's folders, and marked a checkout that had the right name.
    let toolkit = add_fetched_toolkit(&mut project);
    for area in ["dependencies", "libraries"] {
        let tag = home.join(area).join("CACHEDIR.TAG");
        std::fs::copy(home.join("toolkits/CACHEDIR.TAG"), tag).unwrap();
    }
    project.write(home.join("dependencies/cutlass-4.2.0.used"), "used");
    assert_eq!(trees(&project).len(), 1);

    project.hide_system_cuda().unset("CUDA_HOME").unset("CARGO_NET_OFFLINE");
    let refusal = ["did not fetch", "move that folder"];
    project.build(&["file=k.c", "dependency=cutlass,4.2"]).fails_with(&refusal);
    project.build(&["file=k.c", "link_lib=nvjpeg"]).fails_with(&refusal);
    project.set("NVCC_BUILD_FETCH", "13.1").call(&["toolkit"]).fails_with(&refusal);

    project.write(toolkit.join("include/mine.h"), "mine");
    let clean = || cli(&project, "cache clean --toolkits --dependencies").ok();
    assert!(clean().stderr.contains("mine.h was not fetched") && toolkit.join("bin/nvcc").exists());
    std::fs::remove_file(toolkit.join("include/mine.h")).unwrap();
    assert!(clean().stdout.contains("Removed the toolkit") && !toolkit.exists());
    assert!(trees(&project).is_empty());
    for name in users {
        assert_eq!(project.read(home.join(name)), "mine", "{name}");
    }
}

#[test]
fn a_suspended_download_blocks_no_other_and_ends_well_when_it_is_resumed() {
    let mut project = Project::new(&[("k.c", SOURCE)]);
    let dependency = publish(&project, 1);
    let stopped = project.outside("stopped");
    let git = format!(
        "if [ ! -e {stopped:?} ]; then kill -STOP $PPID; touch {stopped:?}; fi; exec /usr/bin/git \"$@\""
    );
    let bin = project.program("bin/git", &git).with_file_name("");
    project.set("PATH", format!("{}:/usr/bin", bin.display()));
    let mut script = project.script(&["file=k.c", &dependency, "compile=first"]);
    let mut first = script.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !stopped.exists() {
        assert!(first.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }

    let second = project.build(&["file=k.c", &dependency]);
    run(Command::new("sh").args(["-c", &format!("kill -CONT {}", first.id())])).ok();
    assert!(second.ok().warnings().contains("suspended"));
    Run::from(first.wait_with_output().unwrap()).ok();
    // These are the tag, the tree's mark and its two headers.
    assert_eq!(files_below(&project.cache().join("dependencies")).len(), 4);
}
