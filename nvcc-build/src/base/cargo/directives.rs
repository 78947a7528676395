//! Directives out. Nothing else writes to stdout.

use super::Cargo;
use crate::base::{Error, Result};
use std::path::{Path, PathBuf};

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
        told.lines.iter().filter(|line| line.0 == key).map(|line| line.1.clone()).collect()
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
            print!("{}", self.render()?);
        } else {
            self.warnings().iter().for_each(|text| eprintln!("{text}"));
        }
        Ok(())
    }

    fn render(&self) -> Result<String> {
        let told = self.told.lock();
        let variables = told.variables.iter().cloned();
        let variables = variables.map(|name| ("rerun-if-env-changed", name));
        let files = told.files.iter();
        let files = files.map(|path| ("rerun-if-changed", path.display().to_string()));
        let warnings = told.warnings.iter().flat_map(|text| text.split(['\n', '\r']));
        let warnings = warnings.filter(|line| !line.trim().is_empty());
        let warnings = warnings.map(|line| ("warning", line.to_owned()));

        let mut text = String::new();
        let lines = told.lines.iter().cloned();
        for (key, value) in variables.chain(files).chain(lines).chain(warnings) {
            if value.contains(['\n', '\r']) {
                let message = format!("{value:?} has a line break, which cargo cannot be told");
                return Err(Error::invalid(message).help("rename it"));
            }
            text += &format!("cargo::{key}={value}\n");
        }
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_value_starts_a_directive_of_its_own() {
        let cargo = Cargo::default();
        cargo.warn("one\r\ncargo::rustc-cfg=injected");
        assert_eq!(
            cargo.render().unwrap(),
            "cargo::warning=one\ncargo::warning=cargo::rustc-cfg=injected\n"
        );
        cargo.link_search(Path::new("/a\ncargo::rustc-cfg=injected"));
        assert!(cargo.render().is_err());
    }
}
