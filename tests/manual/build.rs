//! Finds the manual's pages, so that a new one is tested without being listed anywhere.

#[path = "tests/files.rs"]
mod files;

use std::path::Path;

fn main() {
    let root = files::repository();
    let mut pages = vec!["README.md".to_owned(), "CONTRIBUTING.md".into(), "CHANGELOG.md".into()];
    pages.extend(["cuda-sys-demo/README.md".into(), "ports/README.md".into()]);
    for folder in ["docs", "contributing"] {
        pages.extend(files::below(folder, "md"));
        println!("cargo::rerun-if-changed={}", root.join(folder).display());
    }

    let mut code = format!(
        "/// Each page, from the repository's root.\npub const PAGES: &[&str] = &{pages:?};\n"
    );
    for page in &pages {
        let name = page.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "_");
        let path = root.join(page);
        code += &format!("#[cfg(doctest)]\n#[doc = include_str!({path:?})]\nmod {name} {{}}\n");
    }
    let out_dir = std::env::var_os("OUT_DIR").unwrap();
    std::fs::write(Path::new(&out_dir).join("pages.rs"), code).unwrap();
}
