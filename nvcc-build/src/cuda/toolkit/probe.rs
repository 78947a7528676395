//! Asks one nvcc what it is. Each question takes a millisecond, so no answer is kept to go stale.

use super::Toolkit;
use super::layout::{Layout, has_profile};
use crate::base::{Cmd, Result, Version, fs};
use crate::cuda::{Arch, Supported, Target, args};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// `Err` says why this nvcc is unusable.
pub(super) fn probe(found: &Path, origin: &str, target: &Target) -> Result<Toolkit, String> {
    let nvcc = callable(found);
    // nvcc reads these variables for any question, and a mistake in one is not the toolkit's.
    let plain = Cmd::new(&nvcc).env(args::VARIABLES[0], "").env(args::VARIABLES[1], "");
    let ask = |question| plain.clone().arg(question).ask();
    let banner = ask("--version").map_err(|cause| format!("`nvcc --version` failed: {cause}"))?;
    let version = Version::of_nvcc(&banner).ok_or("`nvcc --version` names no release")?;
    let help = ask("--help").unwrap_or_default();
    let archs = supported_archs(&ask("--list-gpu-code").unwrap_or_default(), &help);
    if archs.is_empty() {
        return Err("`nvcc --list-gpu-code` names no architecture".into());
    }

    let is_wrapped = !has_profile(&nvcc);
    let (told_bin, told) = if is_wrapped { ask_wrapped(&nvcc) } else { Default::default() };
    let bin = told_bin.unwrap_or_else(|| nvcc.with_file_name(""));
    let root =
        fs::real_path(&bin.join("..")).map_err(|cause| format!("{}: {cause}", bin.display()))?;
    let toolkit = Toolkit {
        layout: Layout::of(&root, &version.release(), target, told),
        supported: Supported {
            release: version.release(),
            whereabouts: format!("{} ({origin})", root.display()),
            archs,
        },
        added_include_dirs: Vec::new(),
        origin: origin.to_owned(),
        has_random_seed: help.contains("--frandom-seed"),
        links: links_to_root(found, &root),
        is_wrapped,
        nvcc,
        root,
        version,
    };
    if toolkit.include_dirs().is_empty() {
        return Err("it has no cuda_runtime.h, which is in the package cuda-cudart-dev, \
                    or nvidia-cuda-runtime for pip"
            .into());
    }
    if !is_wrapped && toolkit.part("cicc").is_none() && toolkit.part("ptxas").is_some() {
        return Err(
            "it has no cicc, which is in the package cuda-nvvm, or nvidia-nvvm for pip".into()
        );
    }
    Ok(toolkit)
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
fn supported_archs(list: &str, help: &str) -> BTreeSet<Arch> {
    let read = |word: &str| Arch::parse(word.strip_prefix("sm_")?);
    let listed: BTreeSet<_> = list.split_whitespace().filter_map(read).collect();
    let quoted = crate::base::bytes::find_all(help.as_bytes(), "'sm_");
    let in_help = quoted.filter_map(|at| read(help[at + 1..].split('\'').next()?));
    let is_variant =
        |arch: &Arch| listed.is_empty() || listed.contains(&Arch::plain(arch.number()));
    in_help.filter(is_variant).chain(listed.iter().copied()).collect()
}

/// With `-v`, nvcc prints its settings before it refuses the argument.
fn ask_wrapped(nvcc: &Path) -> (Option<PathBuf>, Layout) {
    let (Ok(answer) | Err(answer)) = Cmd::new(nvcc).args(["-v", "nvcc-build-probe"]).ask();
    let setting = |name: &str| {
        let lines = answer.lines().rev();
        lines
            .filter_map(|line| line.strip_prefix("#$ ")?.strip_prefix(name)?.strip_prefix('='))
            .next()
    };
    let folders = |name, flag| -> Vec<PathBuf> {
        let words = setting(name).and_then(shlex::split).unwrap_or_default();
        let paths = words.iter().filter_map(|word| word.strip_prefix(flag));
        let paths = paths.filter_map(|path| fs::real_path(path.as_ref()).ok());
        paths.filter(|path| !path.ends_with("stubs")).collect()
    };
    let told = Layout {
        include_dirs: folders("INCLUDES", "-I"),
        lib_dirs: folders("LIBRARIES", "-L"),
        parts: Vec::new(),
    };
    (setting("_HERE_").map(|bin| bin.trim().into()), told)
}

/// Cargo sees that a symlink was repointed only if it watches that very link.
fn links_to_root(found: &Path, root: &Path) -> Vec<PathBuf> {
    let leads_to_root = |path: &&Path| fs::real_path(path).is_ok_and(|real| real == root);
    let first = found.ancestors().find(leads_to_root).map(Path::to_owned);
    let hops =
        std::iter::successors(first, |link| Some(link.parent()?.join(link.read_link().ok()?)));
    hops.filter(|path| path.is_symlink()).collect()
}
