//! The engine alone: the actions here are closures, and their inputs are plain files.

use super::inputs::Scope;
use super::{Action, Done, Engine, Made, Setup, Task};
use crate::base::{Cargo, Description, Error};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

/// A new build, with the cache of all earlier ones in `top`.
fn open(top: &Path) -> Engine {
    let cargo = Cargo::from_pairs([
        ("NVCC_BUILD_CACHE_DIR", top.join("cache")),
        ("NVCC_BUILD_MEMORY_DIR", top.join("memory")),
    ]);
    let setup = Setup {
        is_launcher: false,
        package: "package".into(),
        library: "library".into(),
        paths: cargo.paths(Some(&top.join("out")), "library").unwrap(),
        search: Default::default(),
        reports_no_memory: |_| false,
        failure: |kind, message, _, _| Error::new(kind, message),
    };
    Engine::open(&cargo, setup).unwrap()
}

fn action(input: &str) -> Action<'static, u32> {
    Action::new("count", Description::default().with("input", input))
}

fn run(engine: &Engine, action: &Action<u32>, mut make: impl FnMut() -> Made<u32>) -> Done<u32> {
    let task = Task::new(engine, "task", "task");
    task.run(&mut engine.jobs.lane(), action, |_| Ok::<_, Error>(make())).unwrap()
}

#[test]
fn an_action_says_what_is_stored_and_what_is_reused() {
    let top = tempfile::tempdir().unwrap();
    let result = |action, fresh: u32| run(&open(top.path()), &action, || fresh.into()).value;
    assert_eq!([result(action("a"), 1), result(action("a"), 2), result(action("b"), 3)], [1, 1, 3]);
    assert_eq!(result(Action { accept: &|_| None, ..action("a") }, 4), 4);
    let [first, second] = ["a", "d"].map(|input| action(input).description);
    Task::new(&open(top.path()), "task", "task").store_beside(&first, second, &5_u32);
    result(Action { is_stored: false, ..action("e") }, 6);
    assert_eq!([result(action("d"), 7), result(action("e"), 8)], [5, 8]);
}

#[test]
fn an_action_learns_its_files_and_remembers_each_of_their_states() {
    let top = tempfile::tempdir().unwrap();
    let file = top.path().join("input");
    let result = |text: &str, fresh: u32| {
        std::fs::write(&file, text).unwrap();
        let engine = open(top.path());
        let scope = Some(Scope { defines: &[], if_mentioned: None });
        let reads = Some(engine.inputs.reads([file.to_str().unwrap()]));
        run(&engine, &Action { scope, ..action("a") }, || Made {
            value: fresh,
            reads: reads.clone(),
        })
        .value
    };
    assert_eq!([result("one", 1), result("two", 2), result("one", 3)], [1, 2, 1]);
}

#[test]
fn of_many_that_want_one_result_one_makes_it() {
    let top = tempfile::tempdir().unwrap();
    let (engine, runs) = (open(top.path()), AtomicU32::new(0));
    let make = || {
        std::thread::sleep(std::time::Duration::from_millis(20));
        runs.fetch_add(1, SeqCst).into()
    };
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(run(&engine, &action("a"), make).value, 0));
        }
    });
}
