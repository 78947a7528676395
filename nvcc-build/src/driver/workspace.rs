//! Names the places in compilers' messages from where cargo was started, as rustc does.

use crate::base::{Cargo, Cmd, Paths, fs};
use crate::cuda::messages;
use std::path::{Path, PathBuf};

pub(super) fn relocate(cargo: &Cargo, paths: &Paths, output: &str) -> String {
    // Most builds have nothing to say, and need not wait for cargo's answer.
    if output.trim().is_empty() {
        return String::new();
    }
    messages::relocate(output, &paths.root, root(cargo, paths).as_deref())
}

/// `None` for a dependency from outside the workspace that is being built.
fn root(cargo: &Cargo, paths: &Paths) -> Option<PathBuf> {
    let Some(program) = cargo.peek("CARGO") else {
        return Some(paths.root.clone());
    };
    let question = ["locate-project", "--workspace", "--quiet", "--message-format=plain"];
    let manifest = Cmd::new(program).args(question).cwd(&paths.root).ask().ok()?;
    let root = fs::real_path(Path::new(manifest.lines().next()?).parent()?).ok()?;
    // That is the package's own workspace. Cargo does not say which one it builds, but it leaves
    // the shell's `PWD` alone, and most target folders lie in their workspace.
    let is_inside = |sign: &Path| fs::real_path(sign).is_ok_and(|sign| sign.starts_with(&root));
    let is_built =
        is_inside(&paths.out_dir) || cargo.peek("PWD").is_some_and(|it| is_inside(it.as_ref()));
    is_built.then_some(root)
}
