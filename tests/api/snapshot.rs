//! Any change to what a user can name, in Rust or in CMake, shows as a change to a `.txt` file in
//! this folder. To accept one:
//!
//!     UPDATE_EXPECT=1 cargo test -p nvcc-build-api
//!
//! It reads the source, since rustdoc's JSON differs between toolchains. The snapshots in `e2e/`
//! need a toolkit, so `tests/e2e/surface.rs` holds them against the code.

mod cmake;
mod listing;
mod modules;
mod spelling;

use expect_test::{expect, expect_file};
use modules::Crate;
use std::path::{Path, PathBuf};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn list(source: &str) -> String {
    listing::of(&Crate::parse(source, Path::new("")))
}

#[test]
fn the_public_api_is_that_of_the_snapshot() {
    let folder = in_repository("nvcc-build/src");
    let root = std::fs::read_to_string(folder.join("lib.rs")).unwrap();
    expect_file!["public-api.txt"].assert_eq(&listing::of(&Crate::parse(&root, &folder)));
}

#[test]
fn the_cmake_modules_are_those_of_the_snapshot() {
    expect_file!["cmake.txt"].assert_eq(&cmake::describe_folder(&in_repository("cmake")));
}

#[test]
fn it_shows_what_users_can_name_and_nothing_else() {
    let source = r#"
        #[cfg(feature = "a")] pub use a::{Kind, Open};
        pub mod more { pub const LIMIT: u8 = 1; pub fn leak() -> crate::b::Unexported {} }
        #[macro_export] macro_rules! shown { () => {} }
        macro_rules! private { () => {} }
        #[doc(hidden)] pub mod internal {
            pub fn hidden() {}
            impl Default for crate::Open { fn default() -> Self {} }
        }
        #[cfg(feature = "a")] mod a {
            /// Words.
            #[derive(Clone)] pub struct Open { pub shown: u8, secret: u8 }
            #[non_exhaustive] pub enum Kind { /** Words. */ One, Two(Open) }
            pub(crate) struct Closed;
            impl Open { pub fn get(&self) -> u8 { 1 } pub(crate) fn peek() {} }
            impl From<Open> for Closed { fn from(_: Open) -> Self { Self } }
            impl From<Closed> for Open { fn from(_: Closed) -> Self {} }
        }
        mod b {
            pub struct Unexported;
            struct Open;
            impl Open { pub fn of_a_namesake() {} }
        }
    "#;
    expect![[r#"
        nvcc_build::Kind: #[cfg(feature = "a")] #[non_exhaustive] enum Kind { One, Two(Open) }
        nvcc_build::Open: #[cfg(feature = "a")] impl Clone for Open
        nvcc_build::Open: #[cfg(feature = "a")] impl Default for Open
        nvcc_build::Open: #[cfg(feature = "a")] struct Open { shown: u8, private_fields: _ }
        nvcc_build::Open::get: #[cfg(feature = "a")] fn get(&self) -> u8
        nvcc_build::more: mod
        nvcc_build::more::LIMIT: const LIMIT: u8 = 1;
        nvcc_build::more::leak: fn leak() -> private::Unexported
        nvcc_build::shown!: macro
    "#]]
    .assert_eq(&list(source));
}

#[test]
fn moving_and_respelling_private_code_changes_nothing() {
    let before = r#"
        pub use build::{Build, Error, run};
        mod build {
            use std::{fmt, path::Path};
            type Result<T, E = Error> = std::result::Result<T, E>;
            #[derive(Clone)] pub struct Build { a: u8 }
            pub struct Error(String);
            impl Build { pub fn file(mut self, path: &Path) -> Result<Self> {} }
            impl fmt::Display for Error {}
            pub fn run() -> Result<()> {}
        }
    "#;
    let after = r#"
        pub use api::*;
        pub use base::Failure as Error;
        mod base { pub struct Failure { text: String } impl core::fmt::Display for Failure {} }
        mod api {
            pub use self::{run::run, types::Build};
            pub(crate) use crate::base::Failure;
            mod run { use super::*; pub fn run() -> Result<(), Failure> {} }
            mod types { pub struct Build { b: u16 } impl Clone for Build {} }
            mod setters {
                use std::path::{self, Path as Place};
                impl super::Build {
                    #[inline] pub fn file(self, path: &Place) -> Result<crate::Build, crate::Error> {}
                }
            }
        }
    "#;
    assert_eq!(list(before), list(after));
    assert_ne!(list(before), list(&before.replace("E = Error", "E = std::io::Error")));
}

#[test]
#[should_panic(expected = "cannot see what `setters!` adds")]
fn a_macro_that_may_add_methods_is_refused() {
    list("pub struct Build; impl Build { setters!(file); }");
}

#[test]
#[should_panic(expected = "cannot see what `setters!` adds")]
fn a_macro_that_is_given_a_public_type_is_refused() {
    list("pub struct Build; setters!(Build);");
}
