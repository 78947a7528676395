//! The objects that the script brings along, already compiled.

use crate::base::{Cargo, Result, fs};
use crate::cuda::dialect::fill;
use crate::plan::Config;
use std::path::PathBuf;

/// Their real paths, each once.
pub(crate) fn find(cargo: &Cargo, config: &Config) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for object in &config.settings.objects {
        let path = config.paths.root.join(object);
        let real = fs::real_path(&path).ok().filter(|real| real.is_file());
        let real = real.ok_or_else(|| config.paths.missing("the object", object))?;
        cargo.watch(&path);
        if !found.contains(&real) {
            found.push(real);
        }
    }
    Ok(found)
}

/// Puts them beside the compiled ones. Their own names may clash, and may not suit nvcc.
pub(super) fn copy(config: &Config, objects: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut copies = Vec::new();
    for (index, object) in objects.iter().enumerate() {
        let name = format!("prebuilt{index}");
        let copy = config.paths.work.join("obj").join(fill(config.dialect().object, name));
        fs::write_if_changed(&copy, fs::read(object)?)?;
        copies.push(copy);
    }
    Ok(copies)
}
