//! The values that the folders above hand each other. Nothing here starts a process.

mod built;
pub(crate) mod command;
mod config;
mod context;
mod host_context;
mod identity;
mod places;

mod mode;
mod settings;
mod source;
mod unit;
mod variant;

pub(crate) use built::{Built, Compiled, Configured, Entry, LinkLine, Location};

pub(crate) use config::{
    Config, Fingerprints, INCLUDE_KEY, Toolchain, Wrapper, includes, metadata_key, quiet_includes,
};
#[cfg(feature = "cmake")]
pub(crate) use context::search;
pub(crate) use context::{ARCH_LIST, Context, FILE_NAME_WORDS, OPTIMISATION_MACROS, engine_setup};
pub(crate) use host_context::{HostContext, HostTools};
pub(crate) use identity::{Identity, OWN_FOLDERS, SEARCH_VARIABLES};

pub(crate) use places::places;
#[cfg(feature = "cmake")]
pub(crate) use settings::CMakeSettings;
pub(crate) use settings::Settings;
pub use settings::{Cudart, Group, ImageKind, Mode, WrapperKind};
pub(crate) use source::{Language, Source};
pub(crate) use unit::{Product, Unit, defines, macro_name, own_parsing_args, units};
pub(crate) use variant::{MAX_VARIANTS, Variant};
