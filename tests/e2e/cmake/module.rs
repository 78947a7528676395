//! The module in `cmake/` makes the library's choices.

use super::{cmake_3, cmake_4, printed};
use crate::support::{Project, Run, run, tools};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

pub fn choose(project: &Project, cmake: &Path, defines: &[&str]) -> Run {
    let repository = tools::repository();
    run(project
        .command(cmake)
        .arg(format!("-DMODULE={}", repository.join("cmake").display()))
        .arg(format!("-DWORK={}", project.out_dir.display()))
        .args(defines)
        .arg("-P")
        .arg(repository.join("tests/fixtures/cmake/choose.cmake")))
}

/// The SASS and the PTX that CMake builds for the chosen list.
fn images(chosen: &Run) -> [Vec<&str>; 2] {
    let entries = printed(chosen, "-- architectures=").split(';');
    ["-virtual", "-real"].map(|other| {
        let wanted = entries.clone().filter(|entry| !entry.ends_with(other));
        wanted.map(|entry| entry.split('-').next().unwrap()).collect()
    })
}

#[test]
fn every_row_of_the_table() {
    let mut project = Project::new(&[]);
    let rows = include_str!("../../cases/archs.tsv").lines().filter(|row| !row.starts_with('#'));
    for row in rows {
        let [value, sass, ptx] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("malformed row: {row}");
        };
        project.set("CUDA_ARCHS", serde_json::from_str::<String>(value).unwrap());
        for cmake in [cmake_3(), cmake_4()] {
            let chosen = choose(&project, &cmake, &[]);
            if sass == "error" {
                chosen.fails_with(&ptx.split('|').collect::<Vec<_>>());
            } else {
                let show = |list: Vec<_>| if list.is_empty() { "-".into() } else { list.join(" ") };
                assert_eq!(images(&chosen.ok()).map(show), [sass, ptx], "{value}");
            }
        }
    }
}

#[track_caller]
pub fn assert_same_archs(project: &Project, defines: &[&str], calls: &[&str]) {
    let chosen = choose(project, &cmake_3(), defines).ok();
    let [sass, ptx] = images(&chosen);
    let sass = sass.iter().map(|arch| format!("sm_{arch}"));
    let names: Vec<_> = sass.chain(ptx.iter().map(|arch| format!("compute_{arch}"))).collect();
    let of_library = project.call(&[calls, &["archs"]].concat()).ok();
    assert_eq!(names.join(" "), printed(&of_library, "archs: "));
}

#[test]
fn lists_outside_the_table_mean_what_they_mean_to_the_library() {
    let mut project = Project::new(&[]);
    for toolkit in tools::TOOLKITS {
        for list in ["all", "all-major", "ampere,90a"] {
            project.set("CUDA_HOME", tools::toolkit(toolkit)).set("CUDA_ARCHS", list);
            assert_same_archs(&project, &[], &[]);
        }
    }

    // 9.5 lies between two that the toolkit knows, and 15.0 beyond them all.
    project.hide_system_cuda();
    project.unset("CUDA_VISIBLE_DEVICES");
    let smi = project.program("bin/nvidia-smi", "printf '8.9\\n9.5\\n15.0\\n'");
    project.set("PATH", format!("{}:/usr/bin", smi.parent().unwrap().display()));
    project.set("CUDAARCHS", "86-real").set("CUDA_COMPUTE_CAP", "87");
    let defines = ["-DNVCC_BUILD_DEFAULT_ARCHS=70,90", "-DNVCC_BUILD_FALLBACK_ARCHS=100"];
    let calls = ["default_archs=70,90", "fallback_archs=100"];
    for variable in ["CUDA_ARCHS", "CUDAARCHS", "CUDA_COMPUTE_CAP"] {
        assert_same_archs(project.unset(variable), &defines, &calls);
    }
    assert_same_archs(&project, &defines[1..], &calls[1..]);
    assert_same_archs(project.set("PATH", "/usr/bin"), &defines[1..], &calls[1..]);
}

#[test]
fn a_gpu_that_is_too_old_is_left_out_with_a_warning() {
    let mut project = Project::new(&[]);
    project.unset("CUDA_VISIBLE_DEVICES");
    let smi = project.program("bin/nvidia-smi", "printf '6.1\\n8.6\\n'");
    project.unset("CUDA_ARCHS").set("PATH", smi.parent().unwrap());
    assert_same_archs(&project, &[], &[]);
    assert!(choose(&project, &cmake_3(), &[]).stderr.contains("sm_61"));
    choose(project.set("CUDA_ARCHS", "native"), &cmake_3(), &[]).fails_with(&["sm_61"]);
}

#[track_caller]
pub fn assert_both_find(project: &Project, toolkit: &str) {
    let root = tools::toolkit(toolkit).canonicalize().unwrap();
    let chosen = choose(project, &cmake_3(), &[]).ok();
    let nvcc = PathBuf::from(printed(&chosen, "-- nvcc=")).canonicalize().unwrap();
    assert_eq!(nvcc, root.join("bin/nvcc"));
    let of_library = project.call(&["toolkit"]).ok();
    assert!(printed(&of_library, "toolkit: ").ends_with(root.to_str().unwrap()), "{of_library:?}");
}

#[test]
fn the_search_has_the_librarys_order() {
    let mut project = Project::new(&[]);
    project.hide_system_cuda();
    let link = |toolkit: &str, place: PathBuf| {
        std::fs::create_dir_all(&place).unwrap();
        symlink(tools::installed(&format!("cuda-{toolkit}/nvidia")), place.join("nvidia")).unwrap();
    };
    link("newest", project.outside("venv/lib/python3.11/site-packages"));
    link("13.0", project.cache().join("toolkits/13.0.2"));
    link("newest", project.cache().join("toolkits/13.5.0"));
    let broken = project.program("broken/nvcc", "exit 1");
    let folders =
        [broken.with_file_name(""), tools::toolkit("13.0").join("bin"), "/usr/bin".into()];
    project
        .set("CUDACXX", tools::toolkit("12.0").join("bin/nvcc"))
        .set("CUDA_HOME", tools::installed("cuda-newest"))
        .set("CUDA_PATH", tools::toolkit("12.9"))
        .set("PATH", std::env::join_paths(folders).unwrap())
        .set("CONDA_PREFIX", tools::toolkit("12.0"));
    project.set("VIRTUAL_ENV", project.outside("venv"));

    assert_both_find(&project, "12.0");
    assert_both_find(project.set("CUDACXX", " "), "newest");
    assert_both_find(project.unset("CUDA_HOME"), "12.9");
    assert_both_find(project.unset("CUDA_PATH"), "13.0");
    assert_both_find(project.set("PATH", "/nowhere"), "12.0");
    assert_both_find(project.unset("CONDA_PREFIX"), "newest");
    assert_both_find(project.unset("VIRTUAL_ENV"), "13.0");
    assert_both_find(project.set("NVCC_BUILD_FETCH", "13.5"), "newest");

    project.set("HOME", project.outside("")).set("NVCC_BUILD_CACHE_DIR", "~/cache");
    assert_both_find(&project, "newest");
    project.set("HOME", tools::installed(""));
    assert_both_find(project.set("CUDA_HOME", "\"$HOME/cuda-12.9\"\r"), "12.9");
    assert_both_find(project.set("NVCC", "~/cuda-12.0/bin/nvcc"), "12.0");
    project.unset("CUDA_HOME").unset("NVCC");

    project.set("NVCC_BUILD_CACHE_DIR", project.outside("empty"));
    choose(&project, &cmake_3(), &[]).fails_with(&["no CUDA toolkit was found", "/opt/cuda"]);
    project.set("CUDA_HOME", "/no/cuda").set("CONDA_PREFIX", tools::toolkit("12.0"));
    choose(&project, &cmake_3(), &[]).fails_with(&["CUDA_HOME=/no/cuda does not work"]);
}
