//! Makes bindings with libclang: from the headers first, and then from each source.
//!
//! bindgen writes a header's items. But it reads them with other macros and another compiler than
//! those that made the objects, so each is compared with what the sources show. Where they differ,
//! the sources are right, and we write the item in bindgen's place.

use crate::base::collections::Mapped;
mod bindgen;
mod compare;
mod header;
#[cfg(feature = "cmake")]
mod project;
mod render;
mod sources;
mod wrappers;

use super::request::Request;
use crate::base::Result;
use crate::generate::filter::Filter;
use crate::generate::left_out;
use crate::plan::{self, BuildContext, Compiled};
use header::Header;
use sources::Source;
use std::path::PathBuf;

pub(super) struct Fresh {
    header: Header,
    sources: Vec<Source>,
    /// Those that the bindings are made from.
    files: Vec<PathBuf>,
}

impl Fresh {
    pub(super) fn start(request: &Request) -> Result<Self> {
        Filter::new(request.settings)?;
        let header =
            if request.headers.is_empty() { Header::default() } else { Header::read(request)? };
        Ok(Self { files: header.files.clone(), header, sources: Vec::new() })
    }

    pub(super) fn add_sources(
        &mut self,
        context: BuildContext,
        all: &[plan::Source],
        compiled: &[Compiled],
    ) -> Result<()> {
        let (jobs, header) = (&context.engine.jobs, &self.header);
        let mut read =
            jobs.map(compiled, |lane, it| sources::of_compiled(context, lane, header, it))?;
        let settings = &context.options.settings;
        // With them, the bindings are the same whichever groups are built.
        if !settings.bindings.headers.is_empty() || settings.wrapper_kind.is_some() {
            let units = left_out::units(context, all)?;
            let more = jobs
                .map(&units, |lane, unit| Ok(sources::of_left_out(context, lane, header, unit)))?;
            read.extend(more.into_iter().flatten());
        }
        for (source, reads) in read {
            if settings.bindings.launchers {
                self.files
                    .extend(reads.project_files().mapped(|file| context.config.paths.locate(file)));
            }
            self.sources.push(source);
        }
        Ok(())
    }

    #[cfg(feature = "cmake")]
    pub(super) fn add_project(
        &mut self,
        request: &Request,
        project: &plan::Configured,
    ) -> Result<()> {
        for command in &project.commands {
            self.sources.extend(project::read(request, &self.header, command)?);
        }
        Ok(())
    }

    /// The Rust code, and the files that it was made from.
    pub(super) fn finish(self, request: &Request) -> Result<(String, Vec<PathBuf>)> {
        let plan = compare::plan(request, self.header, self.sources)?;
        Ok((render::code(request, &plan)?, self.files))
    }
}
