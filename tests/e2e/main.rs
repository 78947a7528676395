//! End-to-end tests with real toolkits, which compile and link with no GPU.
//! `scripts/install-tools.sh` installs what they need; without it they fail.

#![cfg(target_os = "linux")]

mod support;

mod advice;
mod archs;
mod bindings;
mod cache;
mod calls;
mod cmake;
mod compatibility;
mod compression;
mod debian;
mod dependencies;
mod differential;
mod failures;
mod fatbins;
mod fetch;
mod freshness;
mod heavy;
mod keep;
mod launchers;
mod linking;
mod mutation;
mod parts;
mod parts_safety;
mod prebuilt;
mod prebuilt_download;
mod prebuilt_random;
mod random;
mod random_cargo;
mod scheduling;
mod settings;
mod sharing;
mod stale;
mod steps;
mod surface;
mod text;
mod toolkits;
mod travel;
mod variants;
mod wrapper;
