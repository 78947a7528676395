//! A step that takes long is shown unasked, where cargo's own output goes to a terminal.

use crate::support::{Project, run};

/// What the terminal shows of a build whose compiler takes so many seconds. A shell stands for
/// cargo: it is the script's parent, and takes the script's output.
fn shown(seconds: u32, redirection_of_cargo: &str, setting: &str) -> String {
    let mut project = Project::new(&[("k.c", "int answer(void) { return 42; }")]);
    let slow = format!(r#"case " $* " in *" -c "*k.c*) sleep {seconds}; esac; exec g++ "$@""#);
    project.set("CXX", project.program("c++", &slow)).set("NVCC_BUILD_PROGRESS", setting);
    let script = project.script(&[]);
    let build = format!("{:?} file=k.c compile=k", script.get_program());
    let cargo = project.program("cargo", &format!("{build} 2>&1 | cat >/dev/null"));
    let mut terminal = project.command("script");
    terminal.envs(script.get_envs().map(|(name, value)| (name, value.unwrap())));
    let command = format!("{} {redirection_of_cargo}", cargo.display());
    let shown = run(terminal.args(["--quiet", "--command", &command, "/dev/null"])).ok().stdout;
    assert!(project.library().exists());
    shown
}

#[test]
fn a_long_build_shows_itself_only_where_cargo_does() {
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(shown(0, "", ""), "", "a short build"));
        scope.spawn(|| assert_eq!(shown(16, "2>&1 | cat", ""), "", "as under an editor"));
        scope.spawn(|| assert_eq!(shown(16, "", "0"), "", "switched off"));
        let long = shown(16, "", "");
        assert!(long.contains("nvcc-build k: 1 of 1 files to compile"), "{long}");
        assert!(long.contains("still building after 15 s") && long.contains("[1/1] k.c"), "{long}");
    });
}
