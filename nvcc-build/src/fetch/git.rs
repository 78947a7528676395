//! Checks one commit of a repository out with git.

use super::download::{Download, without_password};
use crate::base::{Cmd, Error, Result, fs};
use std::path::{Path, PathBuf};

/// With these the files are the commit's own, whatever the user's settings would do to a checkout.
const SETTINGS: [&str; 7] = [
    "core.autocrlf=false",
    "core.eol=lf",
    "core.attributesFile=",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=",
    "core.longpaths=true",
    // git would else leave a process behind, in a folder that is about to go.
    "maintenance.auto=false",
];

/// What git says when a server sends only whole branches, or does not have the commit.
const SIGNS_OF_A_REFUSED_COMMIT: [&str; 4] =
    ["unadvertised object", "not our ref", "shallow", "couldn't find remote ref"];

impl Download<'_> {
    /// Returns the folder in `side` that holds the commit's files. git names each object by its
    /// hash as it receives it, so a server cannot send other files for this commit.
    pub(super) fn checkout(&self, url: &str, commit: &str, side: &Path) -> Result<PathBuf> {
        let tree = side.join("tree");
        fs::create_dir(&tree)?;
        // The repository has to have the commit's kind of hash, whatever the user's default is.
        let hash = if commit.len() == 64 { "sha256" } else { "sha1" };
        let git = self.git(&side.join("repository"), &tree)?.env("GIT_DEFAULT_HASH", hash);
        let run = |args: &[&str]| self.run(&git.clone().args(args));
        let succeed = |args: &[&str]| {
            let finished = run(args)?;
            if finished.status.success() { Ok(()) } else { Err(self.of_git(url, &finished.output)) }
        };

        succeed(&["init", "--quiet", "--template="])?;
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
        let alone = run(&[&fetch[..], &["--depth=1", "--", url, commit]].concat())?;
        if !alone.status.success() {
            if !SIGNS_OF_A_REFUSED_COMMIT.iter().any(|sign| alone.output.contains(sign)) {
                return Err(self.of_git(url, &alone.output));
            }
            let everything = ["--", url, "+refs/heads/*:refs/all/*", "+refs/tags/*:refs/tags/*"];
            succeed(&[fetch, everything].concat())?;
        }
        let kind = run(&["cat-file", "-t", commit])?;
        if !kind.output.lines().any(|line| line == "commit") {
            return Err(Error::invalid(format!(
                "{} has no commit {commit}",
                without_password(url)
            ))
            .note(format!("it is wanted for {}", self.what))
            .help(
                "check the hash; the commit of a tag is what `git rev-parse TAG^{commit}` prints",
            ));
        }
        succeed(&["checkout", "--quiet", "--detach", commit])?;
        Ok(tree)
    }

    fn git(&self, repository: &Path, tree: &Path) -> Result<Cmd> {
        let program = self.cargo.find_program("git");
        let program = program.ok_or_else(|| self.failure("git is missing", "install git"))?;
        // A build that a git hook started inherits these, and they lead into the user's repository.
        let mut git = Cmd::new(program)
            .env("GIT_DIR", repository)
            .env("GIT_COMMON_DIR", repository)
            .env("GIT_WORK_TREE", tree)
            .env("GIT_INDEX_FILE", repository.join("index"))
            .env("GIT_OBJECT_DIRECTORY", repository.join("objects"))
            .env("LC_ALL", "C");
        // A question on the terminal would stop the build for ever.
        git = git.env("GIT_TERMINAL_PROMPT", "0").env("SSH_ASKPASS_REQUIRE", "force");
        for setting in SETTINGS {
            git = git.option("-c", setting);
        }
        Ok(git)
    }

    fn of_git(&self, url: &str, output: &str) -> Error {
        let help =
            "check the URL, the network and git's credentials; git cannot ask for a password here";
        let error = self.failure("git failed", help).tool_output(output);
        error.note(format!("repository: {}", without_password(url)))
    }
}
