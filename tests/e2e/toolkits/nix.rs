//! Nix, which keeps each of CUDA's packages in a folder of its own.
//!
//! Nix itself is not installed. Toolkit 13.0 is rearranged as nixpkgs does it: a compiled program
//! stands in nvcc's place, and only the script in front of the host compiler knows the runtime.

use crate::cmake::module::choose;
use crate::support::{KERNEL, PRINT_ANSWER, Project, run, tools};

const WRAPPER: &str = r#"
#include <unistd.h>
int main(int count, char **words) { return execv(REAL, words); }
"#;

const LAY_OUT: &str = r#"
set -e
mkdir -p nvcc/bin cudart/include cudart/lib crt/include cccl cc/bin
cp -rs "$CUDA_HOME"/bin/* nvcc/bin
cp -rs "$CUDA_HOME"/nvvm nvcc
mkdir nvcc/nvvm/lib
ln -s "$CUDA_HOME"/lib/libnvvm.so.4 nvcc/nvvm/lib/libnvvm.so
mv nvcc/bin/nvcc nvcc/bin/.nvcc-wrapped
cc -DREAL="\"$PWD/nvcc/bin/.nvcc-wrapped\"" wrapper.c -o nvcc/bin/nvcc

ln -s "$CUDA_HOME"/include/* cudart/include
mv cudart/include/crt crt/include
mv cudart/include/cccl cccl/include
ln -s "$CUDA_HOME"/lib/libcud* cudart/lib
ln -s libcudart.so.13 cudart/lib/libcudart.so

rm nvcc/bin/nvcc.profile
sed -e "s|\$(TOP)/\$(_TARGET_DIR_)/include/cccl|$PWD/cccl/include|" \
    -e "s|\$(TOP)/\$(_TARGET_DIR_)/include|$PWD/crt/include|" \
    -e "s|\$(TOP)/nvvm|$PWD/nvcc/nvvm|" -e 's|$(_TARGET_SIZE_)||g' \
    "$CUDA_HOME"/bin/nvcc.profile >nvcc/bin/nvcc.profile
echo "compiler-bindir = $PWD/cc/bin" >>nvcc/bin/nvcc.profile

mkdir merged
for package in nvcc cudart crt; do cp -rs "$PWD/$package"/* merged; done
"#;

/// As in a shell with `cuda_nvcc` and `cuda_cudart` among its inputs.
fn in_a_nix_shell(files: &[(&str, &str)]) -> Project {
    let mut project = Project::new(files);
    let store = project.outside("store");
    project.write(store.join("wrapper.c"), WRAPPER);
    run(project.command("sh").args(["-c", LAY_OUT]).current_dir(&store)).ok();
    for (name, real) in [("gcc", "gcc"), ("cc", "gcc"), ("g++", "g++"), ("c++", "g++")] {
        let body = format!("exec /usr/bin/{real} \"$@\" $NIX_CFLAGS_COMPILE $NIX_LDFLAGS");
        project.program(&format!("store/cc/bin/{name}"), &body);
    }
    let store = store.display();
    project
        .unset("CUDA_HOME")
        .set("PATH", format!("{store}/nvcc/bin:{store}/cc/bin:/usr/bin:/bin"))
        .set("NIX_CFLAGS_COMPILE", format!("-isystem {store}/cudart/include"))
        .set("NIX_LDFLAGS", format!("-L{store}/cudart/lib"))
        .set("CUDAToolkit_ROOT", format!("{store}/cudart;{store}/cccl"));
    project
}

#[test]
fn the_runtime_is_found_in_another_package_or_in_the_merged_tree() {
    let mut project = in_a_nix_shell(&[("k.cu", KERNEL)]);
    let store = project.outside("store");
    let build = project.build(&["file=k.cu"]).ok();
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");
    assert!(build.directives("rerun-if-env-changed").contains(&"NIX_LDFLAGS"));
    assert!(build.directives("rerun-if-changed").iter().any(|it| it.ends_with(".nvcc-wrapped")));

    let list = format!("{0}/cudart;{0}/nvcc", store.display());
    project.set("CUDAToolkit_ROOT", list).set("PATH", "/usr/bin:/bin");
    assert!(super::found(&project).ends_with("store/nvcc"));
    let chosen = choose(&project, "/usr/bin/cmake".as_ref(), &[]).ok();
    assert!(chosen.stdout.contains("store/nvcc/bin/nvcc"), "{chosen:?}");

    let other_release = tools::toolkit("newest").join("include");
    project.set("NIX_CFLAGS_COMPILE", format!("-isystem {}", other_release.display()));
    project.call(&["toolkit"]).fails_with(&["no cuda_runtime.h"]);
    choose(&project, "/usr/bin/cmake".as_ref(), &[]).fails_with(&["no cuda_runtime.h"]);

    project.unset("NIX_CFLAGS_COMPILE").unset("NIX_LDFLAGS").set("CUDA_PATH", store.join("merged"));
    let build = project.build(&["file=k.cu"]).ok();
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");
}

#[test]
#[ignore = "slow; scripts/check-platforms.sh runs it"]
fn every_kind_of_build() {
    let mut project = in_a_nix_shell(&[]);
    super::packages::build_every_kind(&mut project, "13000");
    super::packages::build_with_cmake(&project);
}
