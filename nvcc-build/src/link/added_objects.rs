//! The objects that the script brings along, already compiled.

use crate::base::{Result, fs};
use crate::cuda::dialect::fill;
use crate::plan::{BuildContext, Config};
use std::path::PathBuf;

/// Their real paths, each once.
pub(crate) fn find(
    BuildContext { cargo, config, options, .. }: BuildContext,
) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for object in &options.settings.objects {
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
        let name = format!("added{index}");
        let copy = config.paths.work.join("obj").join(fill(config.dialect().object, name));
        fs::write_if_changed(&copy, fs::read(object)?)?;
        copies.push(copy);
    }
    Ok(copies)
}
