//! Has `cargo test` compile the Rust examples of the manual: each page is the documentation of a module.

include!(concat!(env!("OUT_DIR"), "/pages.rs"));
