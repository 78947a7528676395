//! Builds a CMake project with the tools and architectures of a `Build`.

mod configure;
mod definitions;
mod file_api;
mod link;
mod link_line;
pub(crate) mod pipeline;
mod program;

mod tree;
mod watch;
