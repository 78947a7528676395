//! The part of a build's context that needs no toolkit. It is all that a CMake project has when it
//! is built without CUDA.

use super::{Context, Settings, Toolchain};
use crate::base::{Cargo, Cmd, Paths};
use crate::cuda::{Host, Target};

/// The tools for the CPU's code.
#[derive(Clone, Copy)]
pub(crate) struct HostTools<'a> {
    pub(crate) target: &'a Target,
    pub(crate) host: &'a Host,
    pub(crate) archiver: &'a Cmd,
    pub(crate) cpp_library: &'a Option<Option<String>>,
}

#[derive(Clone, Copy)]
pub(crate) struct HostContext<'a> {
    pub(crate) cargo: &'a Cargo,
    #[cfg_attr(not(feature = "cmake"), expect(dead_code))]
    pub(crate) name: &'a str,
    pub(crate) settings: &'a Settings,
    pub(crate) paths: &'a Paths,
    pub(crate) tools: HostTools<'a>,
    /// The whole context, if the build has a toolkit.
    pub(crate) cuda: Option<Context<'a>>,
}

impl Toolchain {
    pub(crate) fn for_host(&self) -> HostTools<'_> {
        let Self { target, host, archiver, cpp_library, .. } = self;
        HostTools { target, host, archiver, cpp_library }
    }
}

impl<'a> Context<'a> {
    pub(crate) fn for_host(self) -> HostContext<'a> {
        let config = self.config;
        HostContext {
            cargo: self.cargo,
            name: &config.name,
            settings: &config.settings,
            paths: &config.paths,
            tools: config.tools.for_host(),
            cuda: Some(self),
        }
    }
}

impl<'a> HostContext<'a> {
    pub(crate) fn cuda_tools(&self) -> Option<&'a Toolchain> {
        self.cuda.map(|context| &context.config.tools)
    }
}
