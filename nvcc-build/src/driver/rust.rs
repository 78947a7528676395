//! Gathers the parts of `$OUT_DIR/NAME.rs` while a build goes on.

use super::request::Request;
use super::sources;
use crate::base::Result;
use crate::generate::bindings::Bindings;
use crate::generate::file::{Modules, Parts};
use crate::generate::kernels::{self, Image};
use crate::plan::{BuildContext, Built, Configured, Source};
use std::path::PathBuf;

pub(super) struct Rust<'a> {
    sources: Vec<Source>,
    bindings: Option<Bindings<'a>>,
    modules: Option<Modules>,
}

impl<'a> Rust<'a> {
    /// Does all that needs no compiled code.
    pub(super) fn begin(
        request: &'a Request,
        context: BuildContext,
        sources: &[Source],
    ) -> Result<Self> {
        Self::new(request, Some(context), sources, None)
    }

    pub(super) fn of_skipped(request: &'a Request) -> Result<Self> {
        let Request { cargo, settings, paths, .. } = request;
        let mut sources = Vec::new();
        if settings.bindings.launchers {
            sources = sources::collect(settings, paths, cargo)?;
        }
        Self::new(request, None, &sources, None)
    }

    pub(super) fn of_skipped_images(request: &'a Request) -> Result<Self> {
        let Request { cargo, settings, paths, .. } = request;
        let sources = sources::collect(settings, paths, cargo)?;
        let rust = Self::new(request, None, &sources, None)?;
        Ok(Self { modules: Some(kernels::empty_modules(cargo, settings, &sources)?), ..rust })
    }

    /// A CMake project's headers need its folders and macros, and may include files that its build
    /// makes. So they are read last.
    #[cfg(feature = "cmake")]
    pub(super) fn of_project(
        request: &'a Request,
        context: Option<BuildContext>,
        project: Option<&Configured>,
    ) -> Result<Self> {
        let mut rust = Self::new(request, context, &[], project)?;
        if let (Some(bindings), Some(project)) = (&mut rust.bindings, project) {
            bindings.add_project(project)?;
        }
        Ok(rust)
    }

    fn new(
        request: &'a Request,
        context: Option<BuildContext>,
        sources: &[Source],
        project: Option<&Configured>,
    ) -> Result<Self> {
        let Request { cargo, settings, paths, .. } = request;
        let args = context.map_or(&request.args, |context| &context.config.args);
        let bindings = Bindings::begin(cargo, settings, paths, args, sources, context, project)?;
        Ok(Self { sources: sources.to_vec(), bindings, modules: None })
    }

    pub(super) fn add_objects(&mut self, context: BuildContext, built: &Built) -> Result<()> {
        match &mut self.bindings {
            Some(bindings) => bindings.add_sources(context, &self.sources, &built.compiled),
            None => Ok(()),
        }
    }

    /// Returns the images that the Rust embeds.
    pub(super) fn add_images(
        &mut self,
        context: BuildContext,
        sources: &[Source],
        built: &Built,
    ) -> Result<Vec<Image>> {
        self.add_objects(context, built)?;
        let (modules, images) = kernels::modules(context, sources, &built.compiled)?;
        self.modules = Some(modules);
        Ok(images)
    }

    /// The parts, and the files that the bindings were made from.
    pub(super) fn finish(self) -> Result<(Parts, Vec<PathBuf>)> {
        let (bindings, files) = self.bindings.map(Bindings::finish).transpose()?.unzip();
        Ok((Parts { bindings, modules: self.modules }, files.unwrap_or_default()))
    }

    pub(super) fn write(self, request: &Request) -> Result<()> {
        request.reservation.finish(&request.cargo, self.finish()?.0)
    }
}
