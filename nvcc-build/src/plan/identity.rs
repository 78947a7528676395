//! The part of every key that stands for the tools and their environment.

use crate::base::cargo::Cargo;
use crate::base::digest::{Description, Digest};
use crate::base::error::Result;
use crate::base::fs::Stamp;
use crate::cuda::args;
use crate::engine::cache::Cache;
use crate::plan::Config;
use std::path::{Path, PathBuf};

/// Raise this when the same description would give another result.
const REVISION: &str = "1";

const SEARCH_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];
/// `nvcc.profile` appends to these, so what they hold reaches nvcc's steps.
const PROFILE_VARIABLES: [&str; 8] = [
    "INCLUDES",
    "SYSTEM_INCLUDES",
    "LIBRARIES",
    "CUDAFE_FLAGS",
    "PTXAS_FLAGS",
    "OCG_FLAGS",
    "NVVM_FLAGS",
    "CICC_FLAGS",
];

pub(crate) struct Identity {
    /// The programs alone, for steps whose whole command line is in their key.
    pub(crate) programs: Description,
    /// Those, and all that adds to a command line unseen.
    pub(crate) whole: Description,
    stamps: Vec<(PathBuf, Option<Stamp>)>,
}

impl Identity {
    pub(crate) fn of(cargo: &Cargo, config: &Config, cache: &Cache) -> Result<Self> {
        let (toolkit, host) = (&config.tools.toolkit, &config.tools.host);
        let mut stamps = Vec::new();
        let mut describe = |files: &mut dyn Iterator<Item = &PathBuf>| -> Vec<String> {
            let describe_one = |path: &PathBuf| {
                let stamp = Stamp::of(path);
                stamps.push((path.clone(), stamp));
                format!("{} {:?}", crate::base::fs::file_name(path), digest_of(path, stamp, cache))
            };
            files.map(describe_one).collect()
        };
        let nvcc = toolkit.nvcc().to_owned();
        let mut toolkit_parts = describe(&mut toolkit.parts().iter().chain([&nvcc]));
        toolkit_parts.push(format!("{nvcc:?} {}", toolkit.version()));
        let mut host_parts = describe(&mut host.parts.iter());
        host_parts.push(format!("{:?} {} {:?}", host.path, host.name(), host.search_dirs));

        let mut programs = Description::default()
            .with("the version of nvcc-build", REVISION)
            .with_list("the toolkit", toolkit_parts)
            .with_list("the host compiler", host_parts);
        programs = with_variables(
            programs,
            cargo,
            SEARCH_VARIABLES.iter().chain(config.dialect().variables),
        )?;
        if config.args.mentions("=native") {
            programs = programs.with("the processor", processor());
        }
        if let Some(folders) = folders_that_leak(config) {
            programs = programs.with("the package's folder", folders);
        }

        let named_files = describe(&mut config.args.files().iter());
        let whole = programs.clone().with_list("the files that flags name", named_files);
        let whole = with_variables(whole, cargo, args::VARIABLES.iter().chain(&PROFILE_VARIABLES))?;
        Ok(Self { programs, whole, stamps })
    }

    /// False if a tool was replaced during the build, so that a result may be of either.
    pub(crate) fn still_holds(&self) -> bool {
        self.stamps.iter().all(|(path, stamp)| Stamp::of(path) == *stamp)
    }
}

pub(crate) fn user_search_dirs(cargo: &Cargo) -> Vec<String> {
    let folders = SEARCH_VARIABLES.iter().flat_map(|name| cargo.peek_paths(name));
    folders.map(|folder| folder.to_string_lossy().into_owned()).collect()
}

fn with_variables<'a>(
    mut description: Description,
    cargo: &Cargo,
    names: impl Iterator<Item = &'a &'a str>,
) -> Result<Description> {
    for name in names {
        if let Some(value) = cargo.get(name)? {
            description = description.with(name, value);
        }
    }
    Ok(description)
}

/// A toolkit's programs are 200 MB, so their digests are kept for as long as their stamps last.
fn digest_of(path: &Path, stamp: Option<Stamp>, cache: &Cache) -> Option<Digest> {
    let stamp = stamp?;
    let key = Digest::of_parts(["digest of", &format!("{path:?} {stamp:?}")]);
    let known = cache.get(key).and_then(|parts| Digest::from_slice(parts.first()?));
    known.or_else(|| {
        let now = std::time::SystemTime::now().duration_since(std::time::UNIX_EPOCH).ok()?;
        let digest = Digest::of_file(path).ok()?;
        // A file written within the same tick of the clock could change and keep its stamp.
        if now.as_nanos() as i128 - stamp.changed > 2_000_000_000 {
            cache.put(key, &[digest]);
        }
        Some(digest)
    })
}

/// The build's folders, where the prefix maps cannot keep them out of the output: MSVC has no
/// maps, a `=` confuses them, and a path from elsewhere that starts alike is mapped too.
fn folders_that_leak(config: &Config) -> Option<String> {
    let paths = &config.paths;
    let (root, out_dir) = (paths.root.to_string_lossy(), paths.out_dir.to_string_lossy());
    let mut includes = config.includes.iter().map(|folder| paths.portable(folder));
    let leaks = config.dialect().prefix_map.is_none()
        || root.contains('=')
        || out_dir.contains('=')
        || config.args.mentions(&root)
        || includes.any(|folder| folder.starts_with(&*root));
    leaks.then(|| format!("{root} {out_dir}"))
}

/// For `-march=native`.
fn processor() -> String {
    let table = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let rows = table.lines().take_while(|row| !row.is_empty());
    let is_fixed = |row: &&str| {
        ["model", "flags", "Features", "CPU "].iter().any(|name| row.starts_with(name))
    };
    rows.filter(is_fixed).collect()
}
