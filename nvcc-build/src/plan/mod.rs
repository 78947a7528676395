//! The values that the folders above hand each other. Nothing here starts a process.

mod built;
pub(crate) mod command;
mod config;
mod context;
pub(crate) mod dependency;
mod flags;
pub(crate) mod identity;
mod keywords;
#[cfg(feature = "cmake")]
mod link_line;
mod mode;
mod options;
mod settings;
mod source;
mod unit;
mod variant;

#[cfg(feature = "cmake")]
pub(crate) use built::ProjectCommand;
pub(crate) use built::{Built, Compiled, Configured};
pub(crate) use config::{Config, DeviceCode, Fingerprints, PathMaps, Toolchain, Wrapper};
pub(crate) use context::{BuildContext, Call, Context, HostContext, HostTools};
pub use dependency::Dependency;
pub(crate) use flags::{defines, macro_name, units};
pub(crate) use identity::{Identity, OWN_FOLDERS, SEARCH_VARIABLES};
pub(crate) use keywords::{ARCH_LIST, FILE_NAME_WORDS, OPTIMISATION_MACROS, all_keywords};
#[cfg(feature = "cmake")]
pub(crate) use link_line::{Entry, LinkLine, LinkerState, Location};
pub(crate) use options::{CFG_KEY, INCLUDE_KEY, Options, includes, metadata_key, quiet_includes};
#[cfg(feature = "cmake")]
pub(crate) use settings::CMakeSettings;
pub(crate) use settings::{BindingSettings, Settings};
pub use settings::{Cudart, Group, ImageKind, Mode, WrapperKind};
pub(crate) use source::{Language, Source};
pub(crate) use unit::{Product, Unit, own_parsing_args};
pub(crate) use variant::{MAX_VARIANTS, Variant};
