//! A dependency and a library that af78eaa fetched are used where they lie, and can be removed.

use super::products::cli_json;
use super::toolkit::add_fetched_toolkit;
use super::{copy_released, package};
use crate::support::PRINT_ANSWER;

const COMMIT: &str = "6c6e41ec970c9596ab3ebca1e63af1669109011b";

#[test]
fn they_are_used_with_no_download_and_are_listed_and_removed() {
    let mut project = package();
    let root = add_fetched_toolkit(&mut project);
    copy_released("af78eaa/fetched", &project.cache());
    let tree = project.cache().join(format!("dependencies/my-lib-{COMMIT}"));
    let library = project.cache().join("libraries/13.0/x86_64/nvtx");
    project.write(library.join("nvidia/cu13/include/nvtx3/nvToolsExt.h"), "#define NVTX 100");

    let info = cli_json(&project, "cache info");
    assert_eq!(info["dependencies"][0]["folder"].as_str(), tree.to_str());
    assert_eq!(info["libraries"][0]["folder"].as_str(), library.to_str());

    let includes = "#include <answer.h>\n#include <nvtx3/nvToolsExt.h>";
    project.write("k.c", format!("{includes}\nint answer(void) {{ return ANSWER + NVTX; }}"));
    let dependency = format!("dependency=my-lib,https://example.invalid/lib,{COMMIT},include");
    let built = project.set("CUDA_HOME", root).build(&["file=k.c", &dependency]).ok();
    assert_eq!(project.run_c(&built, PRINT_ANSWER), "142");

    cli_json(&project, "cache clean --toolkits --dependencies");
    assert!(!tree.exists() && !library.exists());
}
