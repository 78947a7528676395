//! Directives out. Nothing else writes to stdout.

use super::Cargo;
use crate::base::collections::{Gather, PushAll};
use crate::base::{Error, Guarded, Result, Version, fs};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// What the script's earlier calls have printed, which cannot be taken back.
static PRINTED: LazyLock<Guarded<Vec<(&str, String)>>> = LazyLock::new(Guarded::default);

impl Cargo {
    pub(crate) fn warn(&self, text: impl Into<String>) {
        let (text, warnings) = (text.into(), &mut self.told.lock().warnings);
        if !text.trim().is_empty() && !warnings.contains(&text) {
            warnings.push(text);
        }
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        self.told.lock().warnings.clone()
    }

    /// Cargo reruns a script for as long as a file that it watches is missing. `cargo -v` shows the name.
    pub(crate) fn rerun_next_time(&self) {
        // Cargo passes over any path below the sources of a crate from git or a registry.
        let out_dir = PathBuf::from(self.peek("OUT_DIR").unwrap_or_default());
        let missing = out_dir.join("nvcc-build-asks-to-run-again");
        self.push("rerun-if-changed", missing.display().to_string());
    }

    pub(crate) fn link_search(&self, folder: &Path) {
        self.push("rustc-link-search", format!("native={}", folder.display()));
    }

    pub(crate) fn has_printed_search(&self, folder: &Path) -> bool {
        let line = ("rustc-link-search", format!("native={}", folder.display()));
        folder.is_dir() && PRINTED.lock().contains(&line)
    }

    /// Lets `cargo run` find the shared libraries in a folder of the link's search path.
    ///
    /// Cargo hands the loader only the folders whose path starts with that of the program's own,
    /// which with `build.build-dir` ours do not. So this names it again, by way of that folder.
    pub(crate) fn search_at_run_time(&self, folder: &Path) {
        // Cargo gives a script the folder of programs for the host, as `target/debug`, before `deps`.
        let searched = self.peek_paths("LD_LIBRARY_PATH");
        let Some([programs, deps]) = searched.windows(2).find(|pair| pair[1].ends_with("deps"))
        else {
            return;
        };
        let (Some(target_dir), Some(profile)) = (programs.parent(), programs.file_name()) else {
            return;
        };
        if deps.starts_with(programs) || !deps.parent().is_some_and(|it| it.ends_with(profile)) {
            return;
        }
        let is_for_host = deps.parent().is_some_and(|it| folder.starts_with(it));
        let triple = self.setting("TARGET").filter(|_| !is_for_host).unwrap_or_default();
        let mut detour = target_dir.join(triple).join(profile);
        for _ in fs::real_path(&detour).unwrap_or_default().components().skip(1) {
            detour.push("..");
        }
        detour.extend(folder.components().skip(1));
        self.link_search(&detour);
    }

    /// `kind` is rustc's, such as `static` or `dylib`, with any modifiers.
    pub(crate) fn link_lib(&self, kind: &str, name: &str) {
        self.push("rustc-link-lib", format!("{kind}={name}"));
    }

    pub(crate) fn link_arg(&self, arg: impl Into<String>) {
        self.push("rustc-link-arg", arg.into());
    }

    /// `-Wl,` would split the path at a comma.
    pub(crate) fn rpath(&self, folder: &Path) {
        self.link_arg("-Xlinker");
        self.link_arg(format!("-rpath={}", folder.display()));
    }

    pub(crate) fn declare_cfg(&self, declaration: &str) {
        self.push("rustc-check-cfg", format!("cfg({declaration})"));
    }

    pub(crate) fn cfg(&self, cfg: &str) {
        self.push("rustc-cfg", cfg.to_owned());
    }

    pub(crate) fn metadata(&self, key: &str, value: &str) {
        self.push("metadata", format!("{key}={value}"));
    }

    /// Hands the `cfg`s so far to the scripts of direct dependents, which call `inherit_cfgs`.
    pub(crate) fn export_cfgs(&self, key: &str) {
        let all = [self.directives("rustc-check-cfg"), self.directives("rustc-cfg")].concat();
        self.metadata(key, &all.join(";"));
    }

    /// Sets the `cfg`s that the dependency with this `links` key exported under keys that start with
    /// `key`. Returns whether it exported any.
    pub(crate) fn inherit_cfgs(&self, links: &str, key: &str) -> bool {
        let start = format!("DEP_{links}_{key}_").to_uppercase().replace('-', "_");
        let mut is_found = false;
        for (_, list) in self.variables.iter().filter(|(name, _)| name.starts_with(&start)) {
            is_found = true;
            for cfg in list.to_string_lossy().split(';') {
                let key = if cfg.starts_with("cfg(") { "rustc-check-cfg" } else { "rustc-cfg" };
                self.push(key, cfg.to_owned());
            }
        }
        is_found
    }

    /// A list that a dependent reads back through `dependency_paths`.
    pub(crate) fn export_paths(&self, key: &str, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let list = std::env::join_paths(paths).map_err(|cause| {
            Error::invalid(format!("cannot make a search path of {paths:?}: {cause}"))
                .help("rename the folder")
        })?;
        self.metadata(key, &list.to_string_lossy());
        Ok(())
    }

    /// The values of the directives with this key, such as `rustc-link-lib`, in order.
    pub(crate) fn directives(&self, key: &str) -> Vec<String> {
        let told = self.told.lock();
        told.lines.iter().filter(|line| line.0 == key).map(|line| line.1.clone()).into_vec()
    }

    fn push(&self, key: &'static str, value: String) {
        self.told.lock().lines.push((key, value));
    }

    /// Call this last and only on success, since cargo dumps all of stdout after a failure. Without
    /// `for_cargo`, only the warnings are printed, to stderr.
    #[expect(clippy::print_stdout, reason = "this is the one writer")]
    pub(crate) fn print(&self, for_cargo: bool) -> Result<()> {
        if for_cargo {
            self.watch_awaited()?;
            let mut printed = PRINTED.lock();
            if !self.in_build_script() {
                // Any other program may well build one library over and over.
                printed.clear();
            }
            print!("{}", self.render(&printed)?);
            printed.push_all(self.told.lock().lines.iter().cloned());
        } else {
            self.warnings().iter().for_each(|text| eprintln!("{text}"));
        }
        Ok(())
    }

    fn render(&self, printed: &[(&str, String)]) -> Result<String> {
        let told = self.told.lock();
        let mut lines = Vec::new();
        for name in &told.variables {
            lines.push(("rerun-if-env-changed", name.clone()));
        }
        for path in told.files.iter().chain(&told.listed) {
            lines.push(("rerun-if-changed", path.display().to_string()));
        }
        for (key, value) in &told.lines {
            if *key != "rustc-link-lib" || is_new_library(value, printed)? {
                lines.push((*key, value.clone()));
            }
        }
        for line in told.warnings.join("\n").split(['\n', '\r']) {
            if !line.trim().is_empty() {
                lines.push(("warning", line.to_owned()));
            }
        }

        let mut text = String::new();
        // Cargo refuses `cargo::` from a package that claims to build with an older release.
        let oldest = self.peek("CARGO_PKG_RUST_VERSION").and_then(|it| Version::parse(&it));
        let is_old = oldest.is_some_and(|oldest| !oldest.at_least(1, 77));
        for (key, value) in lines {
            if value.contains(['\n', '\r']) {
                let message = format!("{value:?} has a line break, which cargo cannot be told");
                return Err(Error::invalid(message).help("rename it"));
            }
            text += &match key {
                "metadata" if is_old => format!("cargo:{value}\n"),
                _ if is_old => format!("cargo:{key}={value}\n"),
                _ => format!("cargo::{key}={value}\n"),
            };
        }
        Ok(text)
    }
}

/// rustc refuses to hear of a library twice if either time it has a modifier, such as
/// `static:+whole-archive=NAME`.
fn is_new_library(library: &str, printed: &[(&str, String)]) -> Result<bool> {
    let name = library.split_once('=').map_or(library, |(_, name)| name);
    for (_, earlier) in printed.iter().filter(|(key, _)| *key == "rustc-link-lib") {
        let has_modifier = earlier.contains(":+") || library.contains(":+");
        if !has_modifier || !earlier.ends_with(&format!("={name}")) {
            continue;
        }
        if earlier == library {
            return Ok(false);
        }
        return Err(Error::invalid(format!("the library {name} is to be linked in two ways"))
            .note(format!("an earlier call told cargo {earlier}, and this one needs {library}"))
            .help("give each build a name of its own, or the same `whole_archive` and `shared`"));
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_value_starts_a_directive_of_its_own() {
        let cargo = Cargo::default();
        cargo.warn("one\r\ncargo::rustc-cfg=injected");
        assert_eq!(
            cargo.render(&[]).unwrap(),
            "cargo::warning=one\ncargo::warning=cargo::rustc-cfg=injected\n"
        );
        cargo.link_search(Path::new("/a\ncargo::rustc-cfg=injected"));
        assert!(cargo.render(&[]).is_err());
    }
}
