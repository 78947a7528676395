//! What `scripts/install-tools.sh` installs.

use super::run;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const TOOLKITS: [&str; 4] = ["12.0", "12.9", "13.0", "newest"];

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A path below the folder of installed tools.
pub fn installed(relative: &str) -> PathBuf {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let caches =
        variable("XDG_CACHE_HOME").unwrap_or_else(|| variable("HOME").unwrap().join(".cache"));
    let folder = variable("NVCC_BUILD_TEST_TOOLS").unwrap_or(caches.join("nvcc-build-test-tools"));
    let path = folder.join(relative);
    assert!(path.exists(), "{} is missing: run scripts/install-tools.sh", path.display());
    path
}

/// One of the workspace's programs, on a machine that `scripts/gpu-tests.sh` has packed them for.
pub fn packed_program(name: &str) -> Option<PathBuf> {
    std::env::var_os("PACKED_PROGRAMS").map(|folder| Path::new(&folder).join(name))
}

/// The root of one of `TOOLKITS`.
pub fn toolkit(name: &str) -> PathBuf {
    let inner = if name.starts_with("12") { "" } else { "/nvidia/cu13" };
    installed(&format!("cuda-{name}{inner}"))
}

/// The toolkit that `scripts/toolkit-matrix.sh` is testing, or else 13.0.
pub fn matrix_toolkit() -> PathBuf {
    std::env::var_os("MATRIX_TOOLKIT").map_or_else(|| toolkit("13.0"), PathBuf::from)
}

/// The major version of a gcc that is not the default one, and that every toolkit accepts.
pub fn other_gcc() -> u32 {
    let default = run(Command::new("/usr/bin/g++").arg("-dumpversion")).ok().stdout;
    if default.starts_with("12") { 11 } else { 12 }
}

pub fn cuobjdump(options: &[&str], file: &Path) -> String {
    let bin = toolkit("newest").join("bin");
    let mut command = Command::new(bin.join("cuobjdump"));
    run(command.env("NVDISASM_PATH", &bin).args(options).arg(file)).ok().stdout
}

/// The SASS and the PTX architectures in a binary, each as `80 90a`, or `-` for none.
pub fn images(file: &Path) -> (String, String) {
    let listing = cuobjdump(&[], file);
    let of_kind = |kind| {
        let sections = listing.split(kind).skip(1);
        let names = sections
            .map(|section| section.split_once("arch = sm_").unwrap().1.lines().next().unwrap());
        let mut names: Vec<_> = names.collect();
        names.sort_by_key(|name| (name.trim_end_matches(['a', 'f']).len(), *name));
        names.dedup();
        if names.is_empty() { "-".to_owned() } else { names.join(" ") }
    };
    (of_kind("Fatbin elf code"), of_kind("Fatbin ptx code"))
}

/// The output of a program on `PATH`, such as `nm` or `readelf`, for one file.
pub fn inspect(program: &str, options: &[&str], file: &Path) -> String {
    run(Command::new(program).args(options).arg(file)).ok().stdout
}
