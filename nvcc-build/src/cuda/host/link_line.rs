//! Asks a compiler which libraries its own link would add, since rustc links in its place.

use crate::base::collections::PushAll;
use crate::base::text::split_words;
use crate::base::{Cmd, fs};
use std::path::{Path, PathBuf};

/// The starts of the flags that choose the compiler's tools and libraries.
const CHOOSE_TOOLS: [&str; 6] =
    ["-B", "--sysroot", "-target", "--target=", "--gcc-toolchain=", "--gcc-install-dir="];

/// The starts of the other flags that gcc or clang has to be given again when it links.
const REPEATED_AT_LINK: [&str; 19] = [
    "-fopenmp",
    "-fno-openmp",
    "-fopenacc",
    "-ftree-parallelize-loops=",
    "-fgnu-tm",
    "-fsanitize=",
    "-fno-sanitize=",
    "-fprofile-arcs",
    "-fprofile-generate",
    "-fprofile-instr-generate",
    "--coverage",
    "-coverage",
    "-stdlib=",
    "-rtlib=",
    "-static-lib",
    "-shared-lib",
    "-flto",
    "-fno-lto",
    "-fuse-ld=",
];

pub(crate) fn flags_that_choose_tools(words: &[String]) -> Vec<String> {
    starting_with(&CHOOSE_TOOLS, words)
}

/// Those among a compile's words that the link needs too.
pub(crate) fn flags_for_link(words: &[String]) -> Vec<String> {
    starting_with(&[&CHOOSE_TOOLS[..], &REPEATED_AT_LINK].concat(), words)
}

fn starting_with(starts: &[&str], words: &[String]) -> Vec<String> {
    let mut flags = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        // `-target-dir` is nvcc's.
        if word.starts_with("-target-") || !starts.iter().any(|start| word.starts_with(start)) {
            continue;
        }
        flags.push(word.clone());
        if ["-B", "--sysroot", "-target"].contains(&word.as_str()) {
            flags.push_all(words.next().cloned());
        }
    }
    flags
}

/// Whether these flags leave the making of machine code to the link.
pub(crate) fn asks_for_lto(words: &[String]) -> bool {
    let is_lto = |word: &str| word == "-flto" || word.starts_with("-flto=");
    let deciding = words.iter().rfind(|word| is_lto(word) || *word == "-fno-lto");
    deciding.is_some_and(|word| is_lto(word))
}

/// The command that a compiler would give the linker.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct OwnLink {
    /// Each `-l`, and whether it is held to an archive.
    pub(crate) names: Vec<(String, bool)>,
    /// The archives that clang names by path, and whether each is linked whole.
    pub(crate) archives: Vec<(PathBuf, bool)>,
    /// Whether it leaves out a shared library that nothing refers to, as Debian's gcc does.
    pub(crate) is_as_needed: bool,
    folders: Vec<PathBuf>,
    rpaths: Vec<PathBuf>,
}

impl OwnLink {
    /// Nothing is linked. The answer is empty if the compiler gives none.
    pub(crate) fn of(compiler: Cmd) -> Self {
        Self::parse(&compiler.args(["-###", "/dev/null"]).ask().unwrap_or_default())
    }

    fn parse(answer: &str) -> Self {
        let command = answer.lines().rfind(|line| line.starts_with(' ')).unwrap_or_default();
        let mut link = Self::default();
        let (mut is_static, mut is_whole, mut is_as_needed) = (false, false, false);
        let mut words = split_words(command).into_iter();
        while let Some(word) = words.next() {
            match word.as_str() {
                "-Bstatic" | "-Bdynamic" => is_static = word == "-Bstatic",
                "--whole-archive" | "--no-whole-archive" => is_whole = word == "--whole-archive",
                "--as-needed" | "--no-as-needed" => is_as_needed = word == "--as-needed",
                "/dev/null" => link.is_as_needed = is_as_needed,
                "-rpath" => link.rpaths.push_all(words.next().map(PathBuf::from)),
                _ => {}
            }
            if let Some(folder) = word.strip_prefix("-L") {
                link.folders.push(folder.into());
            } else if let Some(name) = word.strip_prefix("-l") {
                link.names.push((name.to_owned(), is_static));
            } else if word.starts_with('/') && word.ends_with(".a") {
                link.archives.push((word.into(), is_whole));
            }
        }
        link
    }

    /// The first of these files in the first folder that has any, as the linker searches.
    pub(crate) fn find(&self, files: &[String]) -> Option<PathBuf> {
        let in_folder = |folder: &Path| {
            let file = files.iter().find(|file| folder.join(file).is_file())?;
            Some(fs::real_path(folder).ok()?.join(file))
        };
        self.folders.iter().find_map(|folder| in_folder(folder))
    }

    /// The file that the compiler's programs load for a shared library that they were linked with.
    /// Conda's rpath has a later release than its compiler's own folder.
    pub(crate) fn loaded_for(&self, library: &Path) -> PathBuf {
        let in_rpath = |folder: &PathBuf| fs::real_path(&folder.join(fs::file_name(library))).ok();
        let real = self.rpaths.iter().find_map(in_rpath).or(fs::real_path(library).ok());
        real.unwrap_or(library.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_last_command_as_gcc_and_clang_quote_it() {
        let link = OwnLink::parse(
            "Target: x\n ld \"-L/a b\" -plugin-opt=-pass-through=-lgcc --whole-archive /r/san.a \
             --no-whole-archive -Bstatic \"-lstdc++\" -Bdynamic -lgomp -rpath /lib\nCOLLECT=-lx\n",
        );
        assert_eq!(link.names, [("stdc++".into(), true), ("gomp".into(), false)]);
        assert_eq!(link.archives, [("/r/san.a".into(), true)]);
        assert_eq!([link.folders, link.rpaths], [[PathBuf::from("/a b")], ["/lib".into()]]);
    }

    #[test]
    fn picks_the_flags_of_the_link_with_their_values() {
        let words = split_words("-O2 -fopenmp --sysroot /s -fmad=true -target-dir x -flto=auto");
        assert_eq!(flags_for_link(&words), ["-fopenmp", "--sysroot", "/s", "-flto=auto"]);
        assert!(asks_for_lto(&words) && !asks_for_lto(&split_words("-flto -fno-lto")));
    }
}
