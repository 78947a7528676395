//! Any change to what a user can name in Rust shows as a change to `public-api.txt`. To accept one:
//!
//!     UPDATE_EXPECT=1 cargo test -p nvcc-build-api --test rust
//!
//! The list comes from rustdoc's JSON, whose format changes between releases of Rust. If this
//! cannot read it, use the release that CI does, or update the `public-api` crate.

use std::path::Path;
use std::process::Command;

fn items(features: &str) -> Vec<String> {
    // The variable that unlocks the JSON has build scripts run again, so this has its own folder.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("api");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.env("RUSTC_BOOTSTRAP", "1").env("CARGO_INCREMENTAL", "0");
    cargo.args(["rustdoc", "--quiet", "--package=nvcc-build", "--lib", features]);
    cargo.args(["-Zunstable-options", "--output-format=json", "--target-dir"]).arg(&target);
    assert!(cargo.status().unwrap().success());

    let api = public_api::Builder::from_rustdoc_json(target.join("doc/nvcc_build.json"));
    let api = api.omit_blanket_impls(true).build().unwrap();
    api.items().map(|item| item.to_string().replace("nvcc_build::", "")).collect()
}

#[test]
fn the_public_api_is_that_of_the_snapshot() {
    let (always, mut list) = (items("--no-default-features"), String::new());
    for item in items("--all-features") {
        // These come and go with the compiler and with private fields, and promise nothing.
        if !["Freeze for", "Unpin for"].iter().any(|it| item.contains(it)) {
            let remark = if always.contains(&item) { "" } else { " // with a feature" };
            list += &format!("{item}{remark}\n");
        }
    }
    expect_test::expect_file!["public-api.txt"].assert_eq(&list);
}
