//! Cargo's directives as a value. Nothing else writes to stdout.

use crate::base::env::Env;
use crate::base::error::{Error, Result};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// They are printed last and only on success, since cargo dumps all of stdout after a failure.
#[derive(Clone, Debug, Default)]
pub(crate) struct Directives {
    watched: BTreeSet<PathBuf>,
    lines: Vec<(&'static str, String)>,
    warnings: Vec<String>,
}

impl Directives {
    /// Cargo reruns the script on every build if a watched file is missing, so that is left out.
    pub(crate) fn watch(&mut self, path: &Path) {
        if !self.watched.contains(path) && path.exists() {
            self.watched.insert(path.to_owned());
        }
    }

    pub(crate) fn warn(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !text.trim().is_empty() && !self.warnings.contains(&text) {
            self.warnings.push(text);
        }
    }

    pub(crate) fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(crate) fn link_search(&mut self, folder: &Path) {
        self.push("rustc-link-search", format!("native={}", folder.display()));
    }

    /// `kind` is rustc's, such as `static` or `dylib`, with any modifiers.
    pub(crate) fn link_lib(&mut self, kind: &str, name: &str) {
        self.push("rustc-link-lib", format!("{kind}={name}"));
    }

    pub(crate) fn link_arg(&mut self, arg: impl Into<String>) {
        self.push("rustc-link-arg", arg.into());
    }

    /// `-Wl,` would split the path at a comma.
    pub(crate) fn rpath(&mut self, folder: &Path) {
        self.link_arg("-Xlinker");
        self.link_arg(format!("-rpath={}", folder.display()));
    }

    pub(crate) fn declare_cfg(&mut self, declaration: &str) {
        self.push("rustc-check-cfg", format!("cfg({declaration})"));
    }

    pub(crate) fn cfg(&mut self, cfg: &str) {
        self.push("rustc-cfg", cfg.to_owned());
    }

    pub(crate) fn metadata(&mut self, key: &str, value: &str) {
        self.push("metadata", format!("{key}={value}"));
    }

    /// A list that a dependent reads back through `Env::dependency_paths`.
    pub(crate) fn export_paths(&mut self, key: &str, paths: &[PathBuf]) -> Result<()> {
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

    fn push(&mut self, key: &'static str, value: String) {
        self.lines.push((key, value));
    }

    /// Without `for_cargo`, only the warnings are printed, to stderr.
    #[expect(clippy::print_stdout, reason = "this is the one writer")]
    pub(crate) fn print(&self, env: &Env, for_cargo: bool) -> Result<()> {
        if for_cargo {
            print!("{}", self.render(env)?);
        } else {
            self.warnings.iter().for_each(|text| eprintln!("{text}"));
        }
        Ok(())
    }

    fn render(&self, env: &Env) -> Result<String> {
        let variables = env.watched().into_iter();
        let variables = variables.map(|name| ("rerun-if-env-changed", name));
        let files = self.watched.iter();
        let files = files.map(|path| ("rerun-if-changed", path.display().to_string()));
        let warnings = self.warnings.iter().flat_map(|text| text.split(['\n', '\r']));
        let warnings = warnings.filter(|line| !line.trim().is_empty());
        let warnings = warnings.map(|line| ("warning", line.to_owned()));

        let mut text = String::new();
        let lines = self.lines.iter().cloned();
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
        let env = Env::from_pairs([("A", "a")]);
        let mut directives = Directives::default();
        directives.warn("one\r\ncargo::rustc-cfg=injected");
        assert_eq!(
            directives.render(&env).unwrap(),
            "cargo::warning=one\ncargo::warning=cargo::rustc-cfg=injected\n"
        );
        directives.link_search(Path::new("/a\ncargo::rustc-cfg=injected"));
        assert!(directives.render(&env).is_err());
    }
}
