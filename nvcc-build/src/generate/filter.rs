//! The user's lists of allowed and blocked names.

use crate::base::{Error, Result};
use crate::plan::Settings;
use regex::Regex;

pub(crate) struct Filter {
    allowed: Vec<Regex>,
    blocked: Vec<Regex>,
}

impl Filter {
    pub(crate) fn new(settings: &Settings) -> Result<Self> {
        let all = |patterns: &[String]| -> Result<_> {
            patterns.iter().map(|pattern| compile(pattern)).collect()
        };
        Ok(Self {
            allowed: all(&settings.bindings.allow)?,
            blocked: all(&settings.bindings.block)?,
        })
    }

    pub(crate) fn blocks(&self, name: &str) -> bool {
        self.blocked.iter().any(|pattern| pattern.is_match(name))
    }

    pub(crate) fn admits(&self, name: &str) -> bool {
        let is_allowed = self.allowed.iter().any(|pattern| pattern.is_match(name));
        (is_allowed || self.allowed.is_empty()) && !self.blocks(name)
    }
}

fn compile(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).and_then(|_| Regex::new(&format!("^(?:{pattern})$"))).map_err(|cause| {
        Error::invalid(format!("{pattern:?} is not a regular expression"))
            .note(cause.to_string())
            .help("`allow` and `block` take one that matches a whole name, such as \"launch_.*\"")
    })
}
