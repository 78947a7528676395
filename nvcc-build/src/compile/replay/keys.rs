//! What the keys of one file's steps hold of their tools, their options and their texts.

use super::options::GCC_PATH_OPTIONS;
use super::runner::Replay;
use super::text::Text;
use crate::base::Description;
use crate::engine::Reads;

impl Replay<'_> {
    pub(super) fn describe(&self, tool: &str, options: &[String]) -> Description {
        self.context.identity.programs.clone().and(&self.describe_without_host(tool, options))
    }

    /// For a step that reads only what other steps of the toolkit have made.
    pub(super) fn describe_without_host(&self, tool: &str, options: &[String]) -> Description {
        // cicc learns from the plan's environment which libdevice to use.
        let libdevice = self.recipe.variable("NVVMIR_LIBRARY_DIR").unwrap_or_default();
        (self.context.identity.toolkit.clone())
            .with_list(tool, self.portable_options(options))
            .with("libdevice", self.context.config.paths.portable(libdevice))
    }

    /// The options as they are on any machine. A path in a define reaches the code, and so stays.
    fn portable_options(&self, options: &[String]) -> Vec<String> {
        let config = self.context.config;
        let (mut portable, mut previous) = (Vec::new(), "");
        for option in options {
            if config.maps.flags.contains(option) {
                continue;
            }
            if GCC_PATH_OPTIONS.contains(&previous) {
                portable.push(config.paths.portable(option));
            } else if let Some(folder) = option.strip_prefix("-I") {
                portable.push(format!("-I{}", config.paths.portable(folder)));
            } else {
                portable.push(option.clone());
            }
            previous = option;
        }
        portable
    }

    /// What stands for a text in the key of a step that reads it.
    pub(super) fn text_key(
        &self,
        text: &Text,
        reads: &Reads,
        lines_are_output: bool,
    ) -> Description {
        let config = self.context.config;
        let folders = self.task.inputs.folders_held(reads, &self.unit.defines);
        if !config.code.has_line_info && !lines_are_output && !text.positions_matter {
            return folders.with("tokens", text.tokens);
        }
        let exact = folders.with("exact text", text.exact).and(&config.working_folder());
        if config.code.has_line_info {
            return exact.with("places", self.task.inputs.whereabouts(reads));
        }
        exact
    }
}
