//! The objects that the script brings along, already compiled.

use crate::base::{Result, fs};
use crate::plan::BuildContext;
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
