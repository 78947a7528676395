//! The tools and the engine of one build, and the record that it leaves for `cargo nvcc`.

use super::request::Request;
use super::{Output, arguments, checks, commands, report, resolve, search, sources, unused};
use crate::base::collections::{Gather, Mapped};
use crate::base::{Guarded, Result};
use crate::compile::{self, UnitRecord};
use crate::cuda::{Toolkit, shell};
use crate::engine::Engine;
use crate::fetch::advice::Advisor;
use crate::plan::{BuildContext, Built, Identity, Source, Unit};

pub(super) struct Compiler<'a> {
    request: &'a Request<'a>,
    pub(super) context: BuildContext<'a>,
    /// `None` until `compile` is called.
    records: Guarded<Option<Vec<UnitRecord>>>,
}

impl Compiler<'_> {
    /// Sets the tools up for a goal's `work`, and reports on it whether or not it succeeds.
    pub(super) fn run(
        request: &Request,
        toolkit: Toolkit,
        work: &dyn Fn(&Compiler) -> Result<Output>,
    ) -> Result<Output> {
        let Request { cargo, settings, args, paths, .. } = request;
        let (tools, archiver) = resolve::tools(cargo, settings, args, toolkit, &paths.work)?;
        let options = &resolve::options(request, &tools)?;
        let mut config = resolve::config(request, options, tools)?;
        if settings.is_shipped {
            // An object from plain nvcc has the same code in other bytes, which would fail a check.
            (config.wrapper, config.steps) = (None, settings.steps);
        }
        let config = &config;
        cargo.unexpanded_homes().into_iter().for_each(|sentence| cargo.warn(sentence));
        arguments::check(cargo, config)?;
        checks::warn_of_slow_kernels(cargo, config);
        unused::overruled_compiler(cargo, settings, config);

        let engine = &Engine::open(cargo, search::engine_setup(config))?;
        let identity = &Identity::of(cargo, config, engine)?;
        let context =
            BuildContext { cargo, config, engine, identity, options, archiver: &archiver };
        let compiler = Compiler { request, context, records: Guarded::default() };
        let output = work(&compiler);
        if let Some(records) = compiler.records.take() {
            let files = records.mapped(|record| report::file(config, record));
            report::write(
                context.for_compiling(),
                files,
                output.is_ok(),
                request.why_not_prebuilt(),
            );
        }
        let advisor =
            Advisor { cargo, toolkit: &config.tools.toolkit, target: &config.tools.target };
        output.map_err(|error| advisor.explain(error))
    }

    pub(super) fn sources(&self) -> Result<Vec<Source>> {
        let Request { cargo, settings, paths, .. } = self.request;
        shell::check_path("the working folder", &paths.root)?;
        let sources = sources::collect(settings, paths, cargo)?;
        checks::something_is_left(self.context, &sources)?;
        unused::overruled_steps(cargo, self.context.config, &sources);
        Ok(sources)
    }

    pub(super) fn compile(&self, units: &[Unit]) -> Result<Built> {
        let BuildContext { cargo, config, .. } = self.context;
        let files = units.iter().map(|unit| commands::file(cargo, config, unit));
        commands::write(cargo, config, files.into_vec());
        let mut records = Vec::new();
        let built = compile::all(self.context.for_compiling(), units, &mut records);
        *self.records.lock() = Some(records);
        built.inspect(|built| self.request.warn(&built.warnings))
    }
}
