//! What each part of a build is handed to work with.

use super::{Config, Identity, Options, Settings, Source, Toolchain};
use crate::base::{Cargo, Cmd, Paths};
use crate::cuda::{Host, NvccArgs, Target};
use crate::engine::Engine;

/// One call of a script, with all that can be known of it with no tool at hand.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub(crate) cargo: &'a Cargo,
    pub(crate) settings: &'a Settings,
    pub(crate) name: &'a str,
    pub(crate) paths: &'a Paths,
    pub(crate) args: &'a NvccArgs,
    pub(crate) target: &'a Target,
    pub(crate) sources: &'a [Source],
    /// If not, it makes images.
    pub(crate) is_library: bool,
}

/// For compiling, whether a script or another build tool asks for it.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) cargo: &'a Cargo,
    pub(crate) config: &'a Config,
    pub(crate) engine: &'a Engine,
    pub(crate) identity: &'a Identity,
}

/// For linking and for generating Rust, which only a script asks for.
#[derive(Clone, Copy)]
pub(crate) struct BuildContext<'a> {
    pub(crate) cargo: &'a Cargo,
    pub(crate) config: &'a Config,
    pub(crate) engine: &'a Engine,
    pub(crate) identity: &'a Identity,
    pub(crate) options: &'a Options,
    pub(crate) archiver: &'a Cmd,
}

/// The tools for the CPU's code.
#[derive(Clone, Copy)]
pub(crate) struct HostTools<'a> {
    pub(crate) target: &'a Target,
    pub(crate) host: &'a Host,
    pub(crate) archiver: &'a Cmd,
}

/// For the work of a script that needs no toolkit, as when CMake builds a project without CUDA.
#[derive(Clone, Copy)]
pub(crate) struct HostContext<'a> {
    pub(crate) cargo: &'a Cargo,
    pub(crate) name: &'a str,
    pub(crate) settings: &'a Settings,
    pub(crate) paths: &'a Paths,
    pub(crate) tools: HostTools<'a>,
    /// If the build has a toolkit.
    pub(crate) cuda: Option<Context<'a>>,
}

impl<'a> BuildContext<'a> {
    pub(crate) fn for_compiling(self) -> Context<'a> {
        let Self { cargo, config, engine, identity, .. } = self;
        Context { cargo, config, engine, identity }
    }

    pub(crate) fn for_host(self) -> HostContext<'a> {
        let Toolchain { target, host, .. } = &self.config.tools;
        HostContext {
            cargo: self.cargo,
            name: &self.config.name,
            settings: &self.options.settings,
            paths: &self.config.paths,
            tools: HostTools { target, host, archiver: self.archiver },
            cuda: Some(self.for_compiling()),
        }
    }
}

impl<'a> HostContext<'a> {
    pub(crate) fn cuda_tools(&self) -> Option<&'a Toolchain> {
        self.cuda.map(|context| &context.config.tools)
    }
}
