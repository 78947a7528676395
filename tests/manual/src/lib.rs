//! Has `cargo test` compile the Rust examples of the manual: each page is the documentation of a module.

include!(concat!(env!("OUT_DIR"), "/pages.rs"));

/// What users wrote by an earlier manual still compiles.
#[cfg(doctest)]
#[doc = include_str!("../../fixtures/released/af78eaa/manual.md")]
mod released {}
