//! The part of every key that stands for the tools and their environment.

use crate::base::collections::{Gather, Mapped, PushAll};
use crate::base::{Cargo, Description, Result, fs};
use crate::cuda::args;
use crate::engine::Engine;
use crate::plan::Config;
use std::path::PathBuf;

/// build.rs says why it is in the keys.
const OWN_SOURCE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/own-source"));

pub(crate) const SEARCH_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];
/// `nvcc.profile` appends to these, so what they hold reaches nvcc's steps.
pub(crate) const PROFILE_VARIABLES: [&str; 8] = [
    "INCLUDES",
    "SYSTEM_INCLUDES",
    "LIBRARIES",
    "CUDAFE_FLAGS",
    "PTXAS_FLAGS",
    "OCG_FLAGS",
    "NVVM_FLAGS",
    "CICC_FLAGS",
];

/// The label under which the build's folders are in a key, if they are.
pub(crate) const OWN_FOLDERS: &str = "the package's folder";

pub(crate) struct Identity {
    /// For steps in whose result the host compiler has no part.
    pub(crate) toolkit: Description,
    /// The programs alone, for steps whose whole command line is in their key.
    pub(crate) programs: Description,
    /// Those, and all that adds to a command line unseen.
    pub(crate) whole: Description,
}

impl Identity {
    pub(crate) fn of(cargo: &Cargo, config: &Config, engine: &Engine) -> Result<Self> {
        let (toolkit, host) = (&config.tools.toolkit, &config.tools.host);
        let portable = |path: &str| config.paths.portable(path);
        let nvcc = toolkit.nvcc().to_owned();
        let mut toolkit_parts = describe(engine, toolkit.parts());
        toolkit_parts.push(format!("{} {}", portable(&nvcc.to_string_lossy()), toolkit.version()));
        toolkit_parts.extend(describe(engine, &[nvcc]));
        let mut host_parts = describe(engine, &host.parts);
        host_parts.push_all([
            portable(&host.path.to_string_lossy()),
            host.name(),
            host.macros.clone(),
        ]);
        for word in host.search_dirs.iter().chain(&host.own_words) {
            host_parts.push(portable(word));
        }

        let toolkit = Description::default()
            .with("the version of nvcc-build", OWN_SOURCE)
            .with_list("the toolkit", toolkit_parts)
            .with("the script's variables", format!("{:?}", config.variables));
        let mut programs = toolkit.clone().with_list("the host compiler", host_parts);
        programs = with_variables(programs, cargo, &SEARCH_VARIABLES)?;
        programs = with_variables(programs, cargo, config.dialect().variables)?;
        if config.args.host_flags().iter().any(|flag| flag.ends_with("=native")) {
            programs = programs.with("the processor", processor());
        }
        if let Some(folders) = &config.maps.leaked {
            programs = programs.with(OWN_FOLDERS, folders);
        }

        let named_files = describe(engine, config.args.files());
        // Such a flag leads to the same folder on a machine that has the place somewhere else.
        let mut named_places = Vec::new();
        for place in config.paths.places.all() {
            if config.args.names_folder(&place.folder) {
                named_places.push(format!("{} {}", place.mark, place.folder));
            }
        }
        let whole = (programs.clone().with_list("the files that flags name", named_files))
            .and(&config.working_folder())
            .with_list("the folders that flags name", named_places);
        let whole = with_variables(whole, cargo, &args::VARIABLES)?;
        let whole = with_variables(whole, cargo, &PROFILE_VARIABLES)?;
        Ok(Self { toolkit, programs, whole })
    }
}

fn describe(engine: &Engine, files: &[PathBuf]) -> Vec<String> {
    let line =
        |path: &PathBuf| format!("{} {:?}", fs::file_name(path), engine.digest_of_tool(path));
    files.mapped(line)
}

fn with_variables(
    mut description: Description,
    cargo: &Cargo,
    names: &[&str],
) -> Result<Description> {
    for name in names {
        if let Some(value) = cargo.get(name)? {
            description = description.with(name, value);
        }
    }
    Ok(description)
}

/// For `-march=native`.
fn processor() -> String {
    let table = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let rows = table.lines().take_while(|row| !row.is_empty());
    let is_fixed = |row: &&str| {
        ["model", "flags", "Features", "CPU "].iter().any(|name| row.starts_with(name))
    };
    rows.filter(is_fixed).into_text()
}
