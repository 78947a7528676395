//! A toolkit that the release fetched is used where it lies.

use super::products::cli_json;
use super::{copy_released, package};
use crate::support::{KERNEL, PRINT_ANSWER, Project, files_below, tools};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

/// Lays the test toolkit out as the release stored a download, and returns its root. Both are what
/// `pip install --target` makes of the same wheels. Any attempt to download is then an error.
pub fn add_fetched_toolkit(project: &mut Project) -> PathBuf {
    copy_released("fetched", &project.cache());
    let folder = project.cache().join("toolkits/13.0.2");
    link_files(&tools::installed("cuda-13.0"), &folder);
    project.set("CARGO_NET_OFFLINE", "true");
    folder.join("nvidia/cu13").canonicalize().unwrap()
}

/// The folders are real ones, since a toolkit's root is the real path of the folder above nvcc's.
fn link_files(from: &Path, to: &Path) {
    for file in files_below(from) {
        let link = to.join(file.strip_prefix(from).unwrap());
        std::fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(file, link).unwrap();
    }
}

#[test]
fn it_is_found_listed_and_used_with_no_download() {
    let mut project = package();
    let root = add_fetched_toolkit(&mut project);
    let area = project.cache().join("toolkits");
    let before = files_below(&area);
    project.unset("CUDA_HOME").hide_system_cuda();

    let listed = &cli_json(&project, "cache info")["toolkits"];
    assert_eq!(listed[0]["folder"].as_str(), area.join("13.0.2").to_str());

    project.write("k.cu", KERNEL);
    let built = project.build(&["file=k.cu"]).ok();
    assert!(built.directives("metadata").contains(&&*format!("cuda_root={}", root.display())));
    assert_eq!(project.run_c(&built, PRINT_ANSWER), "42");

    // This comes last, since it would mend the folder's marker.
    let fetched = cli_json(&project, "fetch");
    assert_eq!(fetched["downloaded"], false);
    assert_eq!(fetched["root"].as_str(), root.to_str());
    assert!(files_below(&area) == before, "the toolkit's folder was changed");
}
