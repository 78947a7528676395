//! Asks one nvcc what it is. Each question takes a millisecond, so no answer is kept to go stale.

use super::layout::{Layout, has_profile};
use super::{Toolkit, ask};
use crate::base::collections::{Gather, SortedSet};
use crate::base::{Cmd, Result, Version, fs, os};
use crate::cuda::{Arch, Supported, Target, args};
use std::path::{Path, PathBuf};

/// `Err` says why this nvcc is unusable.
pub(crate) fn probe(found: &Path, origin: &str, target: &Target) -> Result<Toolkit, String> {
    let nvcc = callable(found);
    // nvcc reads these variables for any question, and a mistake in one is not the toolkit's.
    let plain = Cmd::new(&nvcc).env(args::VARIABLES[0], "").env(args::VARIABLES[1], "");
    let ask = |question| plain.clone().arg(question).ask();
    let banner = ask("--version").map_err(|cause| format!("`nvcc --version` failed: {cause}"))?;
    let version = version_in(&banner).ok_or("`nvcc --version` names no release")?;
    let help = ask("--help").unwrap_or_default();
    let archs = supported_archs(&ask("--list-gpu-code").unwrap_or_default(), &help);
    if archs.is_empty() {
        return Err("`nvcc --list-gpu-code` names no architecture".into());
    }

    let root = root_above(&nvcc.with_file_name(""))?;
    let mut toolkit = Toolkit {
        layout: Layout::of(&root, &version.release(), target, Layout::default()),
        supported: Supported { release: version.release(), whereabouts: String::new(), archs },
        origin: origin.to_owned(),
        has_random_seed: help.contains("--frandom-seed"),
        is_wrapped: !has_profile(&nvcc) || hidden_nvcc(&nvcc).is_some(),
        has_runtime_elsewhere: false,
        has_ptx_too_new_for_driver: false,
        added_include_dirs: Vec::new(),
        links: Vec::new(),
        nvcc,
        root,
        version,
    };
    if toolkit.is_wrapped || !toolkit.layout.has_runtime() || toolkit.part("cicc").is_none() {
        ask_for_parts(&mut toolkit, target)?;
    }
    toolkit.supported.whereabouts = format!("{} ({origin})", toolkit.root.display());
    toolkit.links = links_to_root(found, &toolkit.root);

    if toolkit.include_dirs().is_empty() {
        return Err("it has no cuda_runtime.h, which is in the package cuda-cudart-dev, \
                    or nvidia-cuda-runtime for pip"
            .into());
    }
    if !toolkit.is_wrapped && toolkit.part("cicc").is_none() && toolkit.part("ptxas").is_some() {
        return Err(
            "it has no cicc, which is in the package cuda-nvvm, or nvidia-nvvm for pip".into()
        );
    }
    Ok(toolkit)
}

/// Reads `Cuda compilation tools, release 13.0, V13.0.88`.
fn version_in(banner: &str) -> Option<Version> {
    let line = banner.split_once(", release ")?.1.lines().next()?;
    Version::parse(line.split_once(", V").map_or(line, |(_, full)| full))
}

fn root_above(bin: &Path) -> Result<PathBuf, String> {
    fs::real_path(&bin.join("..")).map_err(|cause| format!("{}: {cause}", bin.display()))
}

/// Nix gives nvcc this name, and puts a small program in its place.
fn hidden_nvcc(nvcc: &Path) -> Option<PathBuf> {
    Some(fs::real_path(nvcc).ok()?.with_file_name(".nvcc-wrapped")).filter(|it| it.is_file())
}

/// For a toolkit that the tables do not explain.
fn ask_for_parts(toolkit: &mut Toolkit, target: &Target) -> Result<(), String> {
    let (bin, mut told) = ask::profile(&toolkit.nvcc);
    if let Some(bin) = bin {
        toolkit.root = root_above(&bin)?;
    }
    told.parts.extend(hidden_nvcc(&toolkit.nvcc));
    // Debian's headers are among the system's, which every compiler searches.
    toolkit.has_runtime_elsewhere = !told.has_runtime() && !toolkit.is_debians() && !os::IS_WINDOWS;
    if toolkit.has_runtime_elsewhere {
        let of_host = ask::host_compiler(&toolkit.nvcc, toolkit.version);
        told.include_dirs.extend(of_host.include_dirs);
        told.lib_dirs.extend(of_host.lib_dirs);
    }
    toolkit.layout = Layout::of(&toolkit.root, &toolkit.version.release(), target, told.clone());
    if toolkit.has_runtime_elsewhere && !told.has_runtime() {
        // Nix's `cudatoolkit` links all packages into one tree, of which its nvcc knows nothing.
        toolkit.added_include_dirs.clone_from(&toolkit.layout.include_dirs);
        toolkit.added_include_dirs.retain(|folder| !told.include_dirs.contains(folder));
    }
    Ok(())
}

/// nvcc looks for its parts beside the path that it is called by, so a lone symlink to it fails.
/// Through a symlinked folder it works, but one toolkit would have two names in cache keys.
fn callable(found: &Path) -> PathBuf {
    let real = fs::real_path(found).ok().filter(|real| has_profile(real));
    let folder = || fs::real_path(found.parent()?).ok();
    match (has_profile(found) && !found.ancestors().any(is_conda_target), real, folder()) {
        (true, _, Some(folder)) => folder.join(fs::file_name(found)),
        (_, Some(real), _) => real,
        _ => found.to_owned(),
    }
}

/// Conda links nvcc into `targets/*/bin` too, from where it does not find all of its parts.
fn is_conda_target(folder: &Path) -> bool {
    folder.ends_with("targets") && folder.with_file_name("conda-meta").is_dir()
}

/// The list has the plain architectures; only the help text has those with a suffix.
fn supported_archs(list: &str, help: &str) -> SortedSet<Arch> {
    let read = |word: &str| Arch::parse(word.strip_prefix("sm_")?);
    let listed: SortedSet<_> = list.split_whitespace().filter_map(read).collect();
    let mut archs = listed.clone();
    for at in crate::base::bytes::find_all(help.as_bytes(), "'sm_") {
        let arch = help[at + 1..].split('\'').next().and_then(read);
        archs.extend(
            arch.filter(|it| listed.is_empty() || listed.contains(&Arch::plain(it.number()))),
        );
    }
    archs
}

/// Cargo sees that a symlink was repointed only if it watches that very link.
fn links_to_root(found: &Path, root: &Path) -> Vec<PathBuf> {
    let leads_to_root = |path: &&Path| fs::real_path(path).is_ok_and(|real| real == root);
    let first = found.ancestors().find(leads_to_root).map(Path::to_owned);
    let hops =
        std::iter::successors(first, |link| Some(link.parent()?.join(link.read_link().ok()?)));
    hops.filter(|path| path.is_symlink()).into_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_banner_of_nvcc() {
        let banner = "nvcc: NVIDIA (R) Cuda compiler driver\r\n\
                      Cuda compilation tools, release 12.9, V12.9.86\r\nBuild cuda_12.9.r12.9\r\n";
        let version = version_in(banner).unwrap();
        assert_eq!(version.to_string(), "12.9.86");
        assert!(version.at_least(12, 9) && !version.at_least(12, 10));
        assert_eq!(version_in("gcc (Debian 12.2.0-14) 12.2.0"), None);
    }
}
