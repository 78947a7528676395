//! What a build made, and the last step of each: telling cargo and the crate's Rust code.

use super::request::Request;
use crate::base::collections::{Gather, Mapped, SortedMap};
use crate::base::{Result, Version};
use crate::cuda::{Archs, Toolkit};
use crate::generate::info;
use crate::generate::kernels::Image;
use crate::plan::{BuildContext, Built, CFG_KEY, Configured, Settings, metadata_key};
use std::path::PathBuf;

/// What a build made, and with what.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub(crate) toolkit: Option<Toolkit>,
    /// That of the toolkit which made the code, here or for a prebuilt folder.
    pub(crate) version: Option<Version>,
    pub(crate) archs: Archs,
    pub(crate) library: Option<PathBuf>,
    pub(crate) objects: Vec<PathBuf>,
    pub(crate) images: Vec<Image>,
    /// Each group's name, and whether it was built.
    pub(crate) groups: Vec<(String, bool)>,
    /// What was compiled for each group, and under `None` for the files that are in none.
    pub(crate) archs_by_group: SortedMap<Option<String>, Archs>,
    pub(crate) link_search: Vec<PathBuf>,
    pub(crate) link_libs: Vec<String>,
    pub(crate) link_args: Vec<String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) project: Option<Configured>,
}

impl Output {
    /// What any goal can tell once its code is compiled.
    pub(super) fn of(context: BuildContext, built: &Built) -> Self {
        let groups = context.options.settings.groups.iter().zip(&context.options.group_archs);
        Self {
            groups: groups.map(|(group, archs)| (group.name.clone(), !archs.is_empty())).into_vec(),
            toolkit: Some(context.config.tools.toolkit.clone()),
            version: Some(context.config.tools.toolkit.version()),
            archs: built.archs.clone(),
            archs_by_group: built.archs_by_group(),
            objects: built.compiled.mapped(|compiled| compiled.path.clone()),
            ..Self::default()
        }
    }

    /// For a build that compiles nothing.
    pub(super) fn skipped(settings: &Settings) -> Self {
        let groups = settings.groups.iter().map(|group| (group.name.clone(), false));
        Self { groups: groups.into_vec(), ..Self::default() }
    }

    /// Writes `NAME.info.rs`, and prints all directives.
    pub(super) fn announce(mut self, request: &Request) -> Result<Self> {
        let Request { cargo, settings, name, paths, .. } = request;
        paths.make_output(&format!("{name}.info.rs"), &mut |file| {
            info::emit(cargo, file, self.version, &self.archs, &self.groups, &self.archs_by_group)
        })?;
        cargo.export_cfgs(&metadata_key(CFG_KEY, name));
        if let Some(project) = &self.project {
            cargo.stop_watching(&project.unwatched);
        }
        cargo.print(!settings.without_directives)?;
        self.warnings = cargo.warnings();
        let folder = |value: &String| value.trim_start_matches("native=").into();
        self.link_search = cargo.directives("rustc-link-search").mapped(folder);
        self.link_libs = cargo.directives("rustc-link-lib");
        self.link_args = cargo.directives("rustc-link-arg");
        Ok(self)
    }
}
