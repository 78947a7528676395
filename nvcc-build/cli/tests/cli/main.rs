//! `cargo nvcc` as a user runs it, with real toolkits, cargo and clangd.

#![cfg(target_os = "linux")]

mod archs;
mod clangd;
mod doctor;
mod explain;
mod habits;
mod inspect;
mod kernel_loop;
mod launch;
mod store;
#[path = "../support/mod.rs"]
mod support;
