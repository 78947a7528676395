//! Where each kind of installation keeps its parts, as tables relative to nvcc's root.

use crate::base::collections::{Gather, Mapped, PushAll, SortedSet, sort_by};
use crate::base::{Version, fs};
use crate::cuda::Target;
use std::path::{Path, PathBuf};

/// Debian's root is `/usr/lib/nvidia-cuda-toolkit`, and its other files lie in the system's folders.
pub(super) const DEBIAN_ROOT: &str = "nvidia-cuda-toolkit";

/// `{target}` is NVIDIA's name for the target, `{multiarch}` Debian's, `{release}` such as `13.0`.
const HEADERS: [&str; 3] = ["targets/{target}/include", "include", "Library/include"];
const EXTRA_HEADERS: [&str; 1] = ["../../math_libs/{release}/include"];
const LIBRARIES: [&str; 3] =
    ["targets/{target}/lib", "lib/{windows}", "../../math_libs/{release}/targets/{target}/lib"];
/// These hold libraries for the machine that the toolkit runs on.
const NATIVE_LIBRARIES: [&str; 3] = ["lib64", "lib", "../../math_libs/{release}/lib64"];
const DEBIAN_HEADERS: &str = "../../include";
const DEBIAN_LIBRARIES: &str = "../{multiarch}";

const PROGRAMS: [&str; 7] = [
    "bin/nvcc",
    "bin/cudafe++",
    "nvvm/bin/cicc",
    "bin/cicc",
    "bin/ptxas",
    "bin/fatbinary",
    "bin/nvlink",
];
const DATA: [&str; 4] = [
    "bin/nvcc.profile",
    "bin/crt/link.stub",
    "nvvm/libdevice/libdevice.10.bc",
    "libdevice/libdevice.10.bc",
];
const DEBIAN_PROGRAMS: [&str; 4] =
    ["../../bin/cudafe++", "../../bin/ptxas", "../../bin/fatbinary", "../../bin/nvlink"];

/// Where nvcc may be, below a folder that a user or an environment names.
const NVCC_FOLDERS: [&str; 6] = [
    "bin",
    "lib/nvidia-cuda-toolkit/bin",
    "Library/bin",
    "nvidia/cu*/bin",
    "lib/python3*/site-packages/nvidia/cu*/bin",
    "Lib/site-packages/nvidia/cu*/bin",
];

#[derive(Clone, Debug, Default)]
pub(super) struct Layout {
    pub(super) include_dirs: Vec<PathBuf>,
    pub(super) lib_dirs: Vec<PathBuf>,
    pub(super) parts: Vec<PathBuf>,
}

impl Layout {
    /// `told` is what nvcc says of itself, if it was asked.
    pub(super) fn of(root: &Path, release: &str, target: &Target, told: Self) -> Self {
        let windows = if target.cpu() == "aarch64" { "arm64" } else { "x64" };
        let existing = |patterns: &[&str]| {
            let mut paths = Vec::new();
            for pattern in patterns {
                let pattern = (pattern.replace("{windows}", windows).replace("{release}", release))
                    .replace("{multiarch}", &target.multiarch());
                for name in nvidia_names(target) {
                    paths.push(below(root, &pattern.replace("{target}", name)));
                }
            }
            paths.retain(|path| path.exists());
            paths
        };
        let is_debian = root.ends_with(DEBIAN_ROOT);
        let if_debian = |patterns: &[&str]| existing(if is_debian { patterns } else { &[] });

        let headers = [existing(&HEADERS), if_debian(&[DEBIAN_HEADERS]), told.include_dirs.clone()];
        let mut include_dirs = Vec::new();
        if let Some(main) = headers.concat().iter().find(|it| it.join("cuda_runtime.h").is_file()) {
            let own = vec![main.clone(), main.join("cccl")];
            include_dirs = [own, existing(&EXTRA_HEADERS), told.include_dirs].concat();
        }

        let mut lib_dirs = [existing(&LIBRARIES), if_debian(&[DEBIAN_LIBRARIES])].concat();
        if !target.is_cross() {
            lib_dirs = [lib_dirs, existing(&NATIVE_LIBRARIES), told.lib_dirs].concat();
        }

        let mut programs = Vec::new();
        for program in PROGRAMS {
            programs.extend(existing(&[program, &format!("{program}.exe")]));
        }
        let parts = [programs, existing(&DATA), if_debian(&DEBIAN_PROGRAMS), told.parts];
        Self {
            include_dirs: distinct(include_dirs),
            lib_dirs: distinct(lib_dirs),
            parts: distinct(parts.concat()),
        }
    }

    pub(super) fn has_runtime(&self) -> bool {
        self.include_dirs.iter().any(|folder| folder.join("cuda_runtime.h").is_file())
    }
}

fn nvidia_names(target: &Target) -> &'static [&'static str] {
    match target.cpu() {
        "aarch64" => &["sbsa-linux", "aarch64-linux"],
        "powerpc64le" => &["ppc64le-linux"],
        _ => &["x86_64-linux"],
    }
}

fn below(root: &Path, relative: &str) -> PathBuf {
    let mut path = root.to_owned();
    for name in relative.split('/') {
        if name == ".." {
            path.pop();
        } else {
            path.push(name);
        }
    }
    path
}

/// Without the paths that are missing, or are another name for an earlier one.
pub(super) fn distinct(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut seen = SortedSet::new();
    paths.retain(|path| fs::real_path(path).is_ok_and(|real| seen.insert(real)));
    paths
}

/// The folders that may hold the nvcc of a toolkit, a conda or Python environment, or a
/// `pip install --target` folder. One that is not there yet is taken to be for CUDA 13.
pub(super) fn bin_folders(folder: &Path) -> Vec<PathBuf> {
    let mut bins = Vec::new();
    for pattern in NVCC_FOLDERS {
        let found = expand(folder, pattern);
        let is_absent = !found.iter().any(|bin| bin.is_dir());
        bins.extend(if is_absent {
            expand(folder, &pattern.replace("cu*", "cu13"))
        } else {
            found
        });
    }
    // Debian ships /usr/lib/cuda for `CUDA_HOME` to name, with an empty `bin`.
    let real = fs::real_path(folder).ok().filter(|real| real.ends_with("lib/cuda"));
    bins.push_all(real.map(|real| real.with_file_name(DEBIAN_ROOT).join("bin")));
    bins
}

pub(super) fn nvcc_below(folder: &Path) -> Option<PathBuf> {
    // Some wheels add a Python script called `bin/nvcc`, which works only inside its environment.
    let found = bin_folders(folder).iter().filter_map(|bin| nvcc_in(bin)).into_vec();
    found.iter().find(|nvcc| has_profile(nvcc)).or(found.first()).cloned()
}

/// Whether this is the real nvcc, and no script in front of it.
pub(super) fn has_profile(nvcc: &Path) -> bool {
    nvcc.with_file_name("nvcc.profile").exists()
}

pub(super) fn nvcc_in(bin: &Path) -> Option<PathBuf> {
    let names = ["nvcc", "nvcc.exe"].into_iter();
    names.map(|name| bin.join(name)).find(|nvcc| nvcc.is_file())
}

/// The paths that match a pattern in which a name may end in `*`, the highest version first.
pub(super) fn expand(base: &Path, pattern: &str) -> Vec<PathBuf> {
    let (name, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
    let mut matches = vec![base.join(name)];
    if let Some(prefix) = name.strip_suffix('*') {
        matches = fs::children(base);
        matches.retain(|child| fs::file_name(child).starts_with(prefix));
        let version = |child: &PathBuf| {
            Version::parse(fs::file_name(child).trim_start_matches(|c: char| !c.is_ascii_digit()))
        };
        sort_by(&mut matches, &|a, b| version(b).cmp(&version(a)));
    }
    if rest.is_empty() {
        return matches;
    }
    matches.mapped(|folder| expand(folder, rest)).concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The header and library folders that are found in a tree of empty files.
    fn found(root: &str, triple: &str, host_cpu: &str, files: &[&str]) -> String {
        let top = tempfile::tempdir().unwrap();
        for file in files {
            let path = top.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "").unwrap();
        }
        let target =
            Target { triple: triple.into(), host: format!("{host_cpu}-unknown-linux-gnu") };
        let layout = Layout::of(&top.path().join(root), "12.4", &target, Layout::default());
        let show = |paths: &[PathBuf]| {
            let relative = paths.iter().map(|path| path.strip_prefix(top.path()).unwrap());
            relative
                .map(|path| path.to_str().unwrap().replace('\\', "/"))
                .collect::<Vec<_>>()
                .join(" ")
        };
        format!("{} | {}", show(&layout.include_dirs), show(&layout.lib_dirs))
    }

    const X86: &str = "x86_64-unknown-linux-gnu";
    const ARM: &str = "aarch64-unknown-linux-gnu";

    #[test]
    fn arm_servers_and_jetson() {
        for name in ["sbsa-linux", "aarch64-linux"] {
            let (include, lib) =
                (format!("c/targets/{name}/include"), format!("c/targets/{name}/lib"));
            let files = [&*format!("{include}/cuda_runtime.h"), &*format!("{lib}/libcudart.so")];
            assert_eq!(found("c", ARM, "aarch64", &files), format!("{include} | {lib}"));
        }
    }

    #[test]
    fn a_cross_build_never_gets_the_build_machines_libraries() {
        let files = ["c/include/cuda_runtime.h", "c/lib64/a", "c/targets/x86_64-linux/lib/a"];
        assert_eq!(found("c", ARM, "x86_64", &files), "c/include | ");
    }

    #[test]
    fn the_hpc_sdk() {
        let files = [
            "24.5/cuda/12.4/include/cuda_runtime.h",
            "24.5/cuda/12.4/lib64/libcudart.so",
            "24.5/math_libs/12.4/include/cublas.h",
            "24.5/math_libs/12.4/lib64/libcublas.so",
        ];
        assert_eq!(
            found("24.5/cuda/12.4", X86, "x86_64", &files),
            "24.5/cuda/12.4/include 24.5/math_libs/12.4/include | 24.5/cuda/12.4/lib64 24.5/math_libs/12.4/lib64"
        );
    }

    #[test]
    fn windows() {
        let files = ["v13/include/cuda_runtime.h", "v13/include/cccl/a", "v13/lib/x64/cudart.lib"];
        assert_eq!(
            found("v13", "x86_64-pc-windows-msvc", "x86_64", &files),
            "v13/include v13/include/cccl | v13/lib/x64 v13/lib"
        );
    }

    #[test]
    fn a_wheels_real_nvcc_beats_its_script() {
        let top = tempfile::tempdir().unwrap();
        for file in ["bin/nvcc", "nvidia/cu13/bin/nvcc", "nvidia/cu13/bin/nvcc.profile"] {
            let path = top.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "").unwrap();
        }
        assert_eq!(nvcc_below(top.path()), Some(top.path().join("nvidia/cu13/bin/nvcc")));
    }

    #[test]
    fn versions_sort_as_numbers() {
        let top = tempfile::tempdir().unwrap();
        for name in ["cuda-9.2", "cuda-12.10", "cuda-12.9", "other"] {
            std::fs::create_dir(top.path().join(name)).unwrap();
        }
        let paths = expand(top.path(), "cuda-*");
        let names: Vec<_> = paths.iter().map(|path| fs::file_name(path)).collect();
        assert_eq!(names, ["cuda-12.10", "cuda-12.9", "cuda-9.2"]);
    }
}
