//! All that Rust needs to launch the kernels in `cuda/`.

#![allow(nonstandard_style)]

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
