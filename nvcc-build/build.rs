//! Gathers the library's own source, whose hash is part of every cache key. A change in how a step
//! is run then changes its key, with no number that someone has to remember to raise.

use std::path::Path;
use std::{env, fs, io};

#[expect(clippy::disallowed_methods, reason = "this script is no part of the library")]
fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let mut text = String::new();
    gather(Path::new("src"), &mut text)?;
    let out_dir = env::var_os("OUT_DIR").unwrap_or_default();
    // Git may check a text out with either kind of line ending.
    fs::write(Path::new(&out_dir).join("own-source"), text.replace('\r', ""))
}

fn gather(path: &Path, text: &mut String) -> io::Result<()> {
    if path.is_dir() {
        let entries = fs::read_dir(path)?.map(|entry| entry.map(|entry| entry.path()));
        let mut children = entries.collect::<io::Result<Vec<_>>>()?;
        children.sort();
        for child in children {
            gather(&child, text)?;
        }
    } else if path.extension().is_some_and(|ending| ending == "rs") {
        *text += &fs::read_to_string(path)?;
    }
    Ok(())
}
