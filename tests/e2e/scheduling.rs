//! How many compilers run at once, and what happens when one dies or the build does.

use crate::support::{KERNEL, Project, Run, run};
use serde_json::Value;
use std::process::Stdio;
use std::time::{Duration, Instant};

/// A project of C files whose compiler runs `before` ahead of each of them.
fn with_compiler(files: usize, before: &str) -> (Project, Vec<String>) {
    let mut project = Project::new(&[]);
    let body = format!("case \"$*\" in *' -c f'*) {before} ;; esac\nexec g++ \"$@\"");
    project.set("NVCC_CCBIN", project.program("c++", &body));
    (0..files).for_each(|index| project.write(format!("f{index}.c"), format!("int f{index};")));
    (project, (0..files).map(|index| format!("file=f{index}.c")).collect())
}

fn strs(calls: &[String]) -> Vec<&str> {
    calls.iter().map(String::as_str).collect()
}

/// The most processes that ran at once, by the report.
fn most_at_once(report: &Value) -> usize {
    let steps = report["files"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|file| file["steps"].as_array().unwrap());
    let span = |step: &Value| (step["start"].as_f64().unwrap(), step["seconds"].as_f64().unwrap());
    let spans: Vec<_> = steps.map(span).filter(|(_, seconds)| *seconds > 0.0).collect();
    let running_at = |time: f64| {
        spans
            .iter()
            .filter(|(start, seconds)| *start <= time && time < start + seconds - 0.001)
            .count()
    };
    spans.iter().map(|(start, _)| running_at(*start)).max().unwrap()
}

/// Waits until `count` of them run, or a second has passed, and logs how many did.
fn meet(count: usize) -> String {
    format!(
        "mkdir -p \"$MEET\"; touch \"$MEET/$$\"; for _ in 1 2 3 4 5 6 7 8 9 10; do [ $(ls \"$MEET\" | wc -l) -ge {count} ] && break; sleep 0.1; done; \
         ls \"$MEET\" | wc -l >>\"$MEET.log\"; sleep 0.2; rm \"$MEET/$$\""
    )
}

fn most_met(project: &Project) -> usize {
    project
        .read(project.outside("meet.log"))
        .lines()
        .map(|line| line.parse().unwrap())
        .max()
        .unwrap()
}

#[test]
fn two_crates_share_cargos_job_limit_and_reach_it() {
    let (mut project, _) = with_compiler(0, &meet(4));
    project.set("MEET", project.outside("meet"));
    // With equal commands, one crate would only wait for the other's results.
    let script = r#"let (name, files) = (env!("CARGO_PKG_NAME"), (0..5).map(|n| format!("f{n}.c")));
        nvcc_build::Build::new().files(files).define(name, None).compile(name);"#;
    project.package("inner", "jobs_inner", "", script);
    project.package(".", "jobs_outer", "[dependencies]\njobs_inner = { path = \"inner\" }", script);
    for folder in [".", "inner"] {
        project.write(format!("{folder}/src/lib.rs"), "");
        (0..5).for_each(|index| project.write(format!("{folder}/f{index}.c"), ""));
    }
    run(&mut project.cargo(&["build", "-j3"])).ok();
    assert_eq!(most_met(&project), 3);
}

#[test]
fn the_architectures_of_one_file_use_the_idle_slots() {
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    project.set("CUDA_ARCHS", "75,90").build(&["file=k.cu"]).ok();
    assert_eq!(most_at_once(&project.report()), 2);

    let real = crate::support::tools::toolkit("13.0").join("bin/nvcc");
    project.set(
        "CUDACXX",
        project.program("nvcc", &format!("echo \"$*\" >>calls\nexec '{}' \"$@\"", real.display())),
    );
    project.set("NUM_JOBS", "8").build(&["file=k.cu"]).ok();
    assert!(project.read("calls").contains("--threads=2"));
}

/// Each compiler holds 300 MB, so four at once would need 1.2 GB of a budget of 800 MB.
#[test]
fn a_memory_budget_is_kept_by_a_guess_first_and_by_recorded_peaks_then() {
    let (mut project, calls) = with_compiler(
        4,
        &format!("dd if=/dev/zero of=/dev/null bs=300M count=1 2>/dev/null; {}", meet(3)),
    );
    project
        .set("MEET", project.outside("meet"))
        .set("NUM_JOBS", "4")
        .set("NVCC_BUILD_MEMORY", "800M");
    project.build(&strs(&calls)).ok();
    assert_eq!(most_met(&project), 1);
    project.build(&[&strs(&calls)[..], &["define=AGAIN"]].concat()).ok();
    assert_eq!(most_met(&project), 2);
}

/// A compiler that has never run counts as 2 GiB, so the budget fits one.
#[test]
fn builds_share_one_budget_and_a_killed_one_frees_its_share() {
    let hang_once = "rm hang 2>/dev/null && sleep 600";
    let (mut project, calls) = with_compiler(1, &format!("{hang_once}; {}", meet(1)));
    project.set("MEET", project.outside("meet")).set("NVCC_BUILD_MEMORY", "3G");
    project.write("hang", "");
    let start = |name: &str| {
        let mut command = project.script(&[&calls[0], &format!("compile={name}")]);
        command.env("NVCC_BUILD_CACHE", "off").env("TMPDIR", &project.root);
        command.stdout(Stdio::null()).spawn().unwrap()
    };
    let mut doomed = start("doomed");
    wait_until("the compiler runs", || !project.root.join("hang").exists());
    let others = ["one", "two", "three"].map(start);
    let ledger = project.outside("memory/ledger-v1");
    wait_until("all wait", || project.read(&ledger).matches("build-").count() == 4);
    assert!(!project.outside("meet").exists());

    doomed.kill().unwrap();
    doomed.wait().unwrap();
    others.into_iter().for_each(|mut build| assert!(build.wait().unwrap().success()));
    assert_eq!(project.read(project.outside("meet.log")), "1\n1\n1\n");
}

#[test]
fn the_longest_file_starts_first_once_times_are_known() {
    let (mut project, calls) = with_compiler(3, "case \"$*\" in *f1.c*) sleep 1; esac");
    project.set("NUM_JOBS", "1").build(&strs(&calls)).ok();
    project.build(&[&strs(&calls)[..], &["define=AGAIN"]].concat()).ok();
    let start = |file| project.record(file)["steps"][0]["start"].as_f64().unwrap();
    assert!(start("f1.c") < start("f0.c").min(start("f2.c")));
}

#[test]
fn a_compiler_that_is_killed_is_retried_alone_and_then_blamed_on_memory() {
    let (mut project, calls) = with_compiler(
        4,
        "case \"$*\" in *f0.c*) rm once 2>/dev/null && kill -9 $$; esac; sleep 0.2",
    );
    project.write("once", "");
    project.set("NUM_JOBS", "4").build(&strs(&calls)).ok();
    let retry = &project.record("f0.c")["steps"][1];
    let (start, seconds) = (retry["start"].as_f64().unwrap(), retry["seconds"].as_f64().unwrap());
    for other in ["f1.c", "f2.c", "f3.c"].map(|file| project.record(file)["steps"][0].clone()) {
        let other_start = other["start"].as_f64().unwrap();
        assert!(
            other_start + other["seconds"].as_f64().unwrap() <= start + 0.001
                || start + seconds <= other_start + 0.001
        );
    }

    let (project, calls) = with_compiler(1, "echo Killed >&2; exit 137");
    project.build(&strs(&calls)).fails_with(&["memory ran out", "f0.c", "alone"]);
}

#[test]
fn after_the_first_error_nothing_new_starts() {
    let (mut project, calls) = with_compiler(6, "echo >>started; exit 1");
    project.set("NUM_JOBS", "1").build(&strs(&calls)).fails_with(&["could not compile"]);
    assert_eq!(project.read("started"), "\n");
}

fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn no_compiler_outlives_the_script_or_the_cargo_above_it() {
    for through_a_parent in [false, true] {
        // Like nvcc, it leaves its work to a child and forwards no signal.
        let (project, calls) =
            with_compiler(1, "sleep 600 & echo $! >pid.tmp; mv pid.tmp pid; wait");
        let mut command = project.script(&[&calls[0], "compile=k"]);
        if through_a_parent {
            let mut parent = project.command("sh");
            parent
                .args(["-c", "\"$@\"; true", "sh"])
                .arg(command.get_program())
                .args(command.get_args());
            parent.envs(command.get_envs().map(|(name, value)| (name, value.unwrap())));
            command = parent;
        }
        let mut build = command.stderr(Stdio::null()).spawn().unwrap();
        wait_until("the compiler runs", || project.root.join("pid").exists());
        build.kill().unwrap();
        build.wait().unwrap();
        let status = format!("/proc/{}/stat", project.read("pid").trim());
        wait_until("the compiler is gone", || {
            std::fs::read_to_string(&status).map_or(true, |stat| stat.contains(") Z "))
        });
    }
}

#[test]
fn a_suspended_build_holds_up_no_other() {
    let (mut project, calls) = with_compiler(1, "rm hang 2>/dev/null && sleep 600");
    let calls = [&*calls[0], "compile=k"];
    project.write("hang", "");
    let mut suspended = project.script(&calls).spawn().unwrap();
    wait_until("the compiler runs", || !project.root.join("hang").exists());
    run(project.command("sh").arg("-c").arg(format!("kill -STOP {}", suspended.id()))).ok();

    let start = |project: &Project| {
        project.script(&calls).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let in_the_same_folder = start(&project);
    // With a budget of its own, since the suspended build keeps its memory for half a minute.
    project.set("NVCC_BUILD_MEMORY_DIR", project.outside("other memory"));
    project.out_dir = project.outside("other out");
    let with_the_same_entry = start(&project);
    let finished = [in_the_same_folder, with_the_same_entry].map(|mut build| {
        let started = Instant::now();
        while build.try_wait().unwrap().is_none() && started.elapsed().as_secs() < 60 {
            std::thread::sleep(Duration::from_millis(50));
        }
        build.kill().unwrap();
        Run::from(build.wait_with_output().unwrap())
    });
    suspended.kill().unwrap();
    suspended.wait().unwrap();

    let [refused, built] = finished;
    refused.fails_with(&["a suspended process", "resume the other build"]);
    built.ok();
    assert_eq!(project.compiled(), ["f0.c"]);
}
