//! nvcc's `--keep`: its intermediate files, for the user to read.
//!
//! nvcc writes them to a folder of the unit's own, and they are copied from there. In one shared
//! folder, two sources of one name would be compiled from each other's files.

use crate::base::collections::Mapped;
use crate::base::{Result, fs};
use crate::plan::{Config, Context, Language, Unit};
use std::path::Path;

/// The cache does not hold these files, so such a unit is compiled in every build.
pub(super) fn is_wanted(config: &Config, unit: &Unit) -> bool {
    let asks = |args: &crate::cuda::NvccArgs| args.has("-keep") || args.has("-save-temps");
    unit.language == Language::Cuda && asks(&config.args) && asks(&unit.args(config))
}

pub(super) fn hand_over(
    Context { cargo, config, .. }: Context,
    unit: &Unit,
    scratch: &Path,
) -> Result<()> {
    let folder = match unit.args(config).last_value("-keep-dir") {
        Some(named) => config.paths.root.join(named),
        None => {
            // nvcc's own choice is the package's root, which a build script must not write to.
            let folder = config.paths.work.join("keep");
            cargo
                .warn(format!("without --keep-dir, nvcc's files are kept in {}", folder.display()));
            folder
        }
    };
    fs::create_dir(&folder)?;
    // nvcc names its files after the object, but after the source if it makes no object.
    let stem = Path::new(&unit.source).file_stem().unwrap_or_default().to_string_lossy();
    let prefixes = [&*unit.file_name(config), &unit.name, &stem].mapped(|name| format!("{name}."));
    for file in fs::children(scratch) {
        if let Some(ending) = prefixes.iter().find_map(|it| fs::file_name(&file).strip_prefix(it)) {
            fs::write_if_changed(
                &folder.join(format!("{}.{ending}", unit.name)),
                fs::read(&file)?,
            )?;
        }
    }
    Ok(())
}
