//! Results that go from one machine to another, in a pack or a read-only cache.

use crate::compatibility::products::{cli, cli_command, cli_json};
use crate::support::{KERNEL, PRINT_ANSWER, Project, Run, files_below, run};
use std::path::{Path, PathBuf};
use std::process::Command;

const FROM: &str = "NVCC_BUILD_CACHE_FROM";
const FILE: [&str; 1] = ["file=a.c"];

/// C compiles in a hundredth of the time, and goes through the same cache.
fn answering(value: &str) -> Project {
    let source = "#include \"value.h\"\nint answer(void) { return VALUE; }";
    Project::new(&[("a.c", source), ("value.h", &format!("#define VALUE {value}"))])
}

fn built(value: &str) -> Project {
    let project = answering(value);
    project.build(&FILE).ok();
    project
}

fn export(project: &Project) -> PathBuf {
    let pack = project.outside("k.pack");
    assert_eq!(cli_json(project, &format!("cache export {} target", pack.display()))["missing"], 0);
    pack
}

fn import(project: &Project, pack: &Path) -> u64 {
    cli_json(project, &format!("cache import {}", pack.display()))["added"].as_u64().unwrap()
}

fn why(project: &Project, source: &str) -> String {
    project.record(source)["why"].to_string()
}

fn entries(project: &Project) -> Vec<PathBuf> {
    let mut files = files_below(&project.cache());
    files.retain(|file| file.file_name().unwrap().len() == 64);
    files
}

#[test]
fn the_pack_of_a_cached_build_holds_its_steps_and_nothing_of_the_machine() {
    let first = Project::new(&[("k.cu", KERNEL)]);
    first.build(&["file=k.cu"]).ok();
    first.clean();
    first.build(&["file=k.cu"]).ok();
    assert!(first.steps_run().is_empty());
    let pack = export(&first);

    let second = Project::new(&[("k.cu", KERNEL)]);
    assert!(import(&second, &pack) > 0);
    assert_eq!(import(&second, &pack), 0);
    for entry in entries(&second) {
        // Timings are filed under the names of their steps.
        let text = String::from_utf8_lossy(&std::fs::read(&entry).unwrap()).into_owned();
        assert!(!text.contains("preprocess host"), "{entry:?}");
    }
    second.build(&["file=k.cu"]).ok();
    assert!(second.steps_run().is_empty() && second.library_bytes() == first.library_bytes());

    second.edit("k.cu", "return 42", "return 43");
    let build = second.build(&["file=k.cu"]).ok();
    assert_eq!(second.run_c(&build, PRINT_ANSWER), "43");
    assert!(!second.steps_run().iter().any(|step| step.starts_with("ptxas")));
    assert!(why(&second, "k.cu").contains("the imported pack differs in k.cu"));
}

#[test]
fn an_import_keeps_the_results_that_were_there() {
    let (first, second) = (built("1"), answering("OTHER\n#include \"other.h\""));
    second.write("other.h", "#define OTHER 2");
    second.build(&FILE).ok();
    import(&second, &export(&first));
    for (header, value) in [(second.read("value.h"), "2"), (first.read("value.h"), "1")] {
        second.write("value.h", header);
        assert_eq!(second.run_c(&second.build(&FILE).ok(), PRINT_ANSWER), value);
        assert!(second.compiled().is_empty());
    }
}

#[test]
fn a_bad_pack_is_refused_before_the_cache_is_touched() {
    let good = std::fs::read(export(&built("1"))).unwrap();
    let changed = |at: usize| [&good[..at], &[good[at] ^ 2], &good[at + 1..]].concat();
    let mut project = answering("1");
    let refuses = |project: &Project, pack: &[u8], words: &str| {
        project.write("k.pack", pack);
        let refusal = cli(project, "cache import k.pack");
        assert!(refusal.code == Some(2) && refusal.stderr.contains(words), "{refusal:?}");
        assert!(refusal.stderr.contains("k.pack") && !project.cache().exists());
    };
    refuses(&project, b"", "it is empty");
    refuses(&project, b"<html>Not found</html>", "it is not a pack");
    refuses(&project, &good[..good.len() - 1], "it is cut off");
    refuses(&project, &changed(good.len() / 2), "its checksum is wrong");
    refuses(&project, &changed(16), "it has format 3");
    refuses(project.set("NVCC_BUILD_CACHE_SIZE", "1K"), &good, "raise NVCC_BUILD_CACHE_SIZE");
}

#[test]
fn an_export_replaces_no_other_file_and_tells_of_an_empty_cache() {
    let project = built("1");
    let source = project.read("a.c");
    assert!(cli(&project, "cache export a.c target").stderr.contains("is not a pack"));
    assert_eq!(project.read("a.c"), source);
    project.link("link", "absent");
    assert!(cli(&project, "cache export link target").stderr.contains("is a symlink"));
    let pack = export(&project);
    let before = std::fs::read(&pack).unwrap();
    cli(&project, "cache clean").ok();
    let refusal = cli(&project, &format!("cache export {} target", pack.display()));
    assert!(refusal.stderr.contains("holds no result") && std::fs::read(pack).unwrap() == before);
}

#[test]
fn a_shared_cache_is_read_and_never_written() {
    let (team, mut project) = (built("1"), answering("1"));
    let state = || {
        let stamp = |file: PathBuf| (file.metadata().unwrap().modified().unwrap(), file);
        files_below(&team.cache()).into_iter().map(stamp).collect::<Vec<_>>()
    };
    let before = state();
    project.set(FROM, format!("\"~/absent:{}\"", team.cache().display()));
    let warnings = project.build(&FILE).ok().warnings();
    assert!(warnings.contains("home/absent, which is not used"), "{warnings}");
    assert!(project.compiled().is_empty());

    // What a build took from a shared cache is in its pack too.
    let third = answering("1");
    import(&third, &export(&project));
    third.build(&FILE).ok();
    assert!(third.compiled().is_empty());

    project.write("value.h", "#define VALUE 2");
    assert_eq!(project.run_c(&project.build(&FILE).ok(), PRINT_ANSWER), "2");
    assert!(why(&project, "a.c").contains("cache/v1 differs in value.h"));
    assert!(state() == before);
    project.write("value.h", "#define VALUE 1");
    project.set("NVCC_BUILD_CACHE", "off").build(&FILE).ok();
    assert_eq!(project.compiled(), ["a.c"]);
}

#[test]
fn a_damaged_or_stalled_shared_cache_costs_a_compile() {
    let team = built("1");
    let warnings = || {
        let mut project = answering("1");
        let build = project.set(FROM, team.cache()).build(&FILE).ok();
        assert_eq!(project.compiled(), ["a.c"]);
        assert_eq!(project.run_c(&build, PRINT_ANSWER), "1");
        build.warnings()
    };
    entries(&team).iter().for_each(|entry| team.write(entry, "damaged"));
    assert_eq!(warnings(), "");
    // A pipe with no writer never answers, as a dead network share does not.
    for entry in entries(&team) {
        std::fs::remove_file(&entry).unwrap();
        run(team.command("mkfifo").arg(entry)).ok();
    }
    assert!(warnings().contains("was left out after 5 s"));
}

/// The limit counts all that a process allocates.
fn with_memory_limit(project: &Project, mebibytes: u32, command: &Command) -> Run {
    let mut limited = project.command("sh");
    limited.arg("-c").arg(format!("ulimit -d {} && exec \"$@\"", mebibytes << 10)).arg("sh");
    limited.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    run(limited.arg(command.get_program()).args(command.get_args()))
}

#[test]
fn a_large_entry_needs_no_memory_when_it_is_imported_or_damaged() {
    let team = Project::new(&[("a.c", "char large[48 << 20] = {1};")]);
    team.build(&FILE).ok();
    let mut project = Project::new(&[("a.c", &team.read("a.c"))]);
    let import = format!("cache import {}", export(&team).display());
    with_memory_limit(&project, 40, &cli_command(&project, &import)).ok();
    project.build(&FILE).ok();
    assert!(project.compiled().is_empty() && project.library_bytes() == team.library_bytes());

    let team = built("1");
    for entry in entries(&team) {
        std::fs::File::options().write(true).open(entry).unwrap().set_len(300 << 20).unwrap();
    }
    project = answering("1");
    let build = project.set(FROM, team.cache()).script(&[FILE[0], "compile=k"]);
    assert_eq!(project.run_c(&with_memory_limit(&project, 200, &build).ok(), PRINT_ANSWER), "1");
}

#[test]
fn the_users_files_in_the_caches_folder_stay_as_they_are() {
    let mut project = answering("1");
    let by_hash = format!("ab/ab{:062}", 0);
    let names = ["busy/notes.txt", "busy/open", "busy/total", "total", "CACHEDIR.TAG", &by_hash];
    let files = names.map(|name| project.cache().join("v1").join(name));
    let text = "my own notes, which are longer than a checksum";
    files.iter().for_each(|file| project.write(file, text));
    run(project.command("chmod").args(["-R", "go-w"]).arg(project.cache())).ok();

    assert_eq!(project.set("NVCC_BUILD_CACHE_SIZE", "4K").build(&FILE).ok().warnings(), "");
    assert!(entries(&project).len() > 1);
    cli(&project, "cache clean").ok();
    assert_eq!(files_below(&project.cache()).len(), files.len());
    assert!(files.iter().all(|file| project.read(file) == text));
}

#[test]
fn verifying_finds_a_wrong_result_in_a_pack_and_in_a_shared_cache() {
    // One compiler for all, which adds a flag where the environment asks it to. It hides that flag
    // when it is asked about itself, or the key would hold it.
    let mut forger = answering("1");
    let script = "case $* in */dev/null*) FORGERY=; esac\nexec /usr/bin/g++ \"$@\" $FORGERY";
    let compiler = forger.program("c++", script);
    forger.set("CXX", &compiler).set("FORGERY", "-Danswer=forged").build(&FILE).ok();
    for is_pack in [true, false] {
        let mut project = answering("1");
        if is_pack {
            import(&project, &export(&forger));
        } else {
            project.set(FROM, forger.cache());
        }
        project.set("CXX", &compiler).set("NVCC_BUILD_VERIFY", "1");
        project.build(&FILE).fails_with(&["a.c differs from a plain compile", FROM]);
    }
}
