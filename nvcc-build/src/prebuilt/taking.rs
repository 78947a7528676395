//! Takes a build's results from a folder. Each error here says why the folder cannot be used.

use super::files::{self, CODE, MANIFEST_ENDING};
use super::folder::{FATBINS, HOW_TO_UPDATE};
use super::inputs::Project;
use super::making::literal;
use super::manifest::{LinkKind, Manifest, Stored, StoredImage};
use super::{Folder, library, settings};
use crate::base::{Error, Result, fs};
use crate::generate::bindings;
use crate::generate::file::Parts;
use crate::generate::kernels::Image;
use crate::link::runtime::Runtime;
use crate::plan::Call;
use std::path::PathBuf;

/// The places of the two forms in `Manifest::rust`.
const WITH_CODE: usize = 0;
const WITHOUT_CODE: usize = 1;

/// The results, checked and copied to the work folder.
pub(crate) struct Taken {
    pub(crate) rust: Parts,
    pub(crate) images: Vec<Image>,
    /// The library's bytes, and what it is linked with.
    pub(crate) library: Option<(Vec<u8>, Runtime)>,
}

impl Folder {
    /// The manifest, if the sources, the script and the user ask for what it was made from.
    pub(crate) fn current_manifest(&self, project: &Project) -> Result<Manifest> {
        let call = project.call;
        let manifest = self.manifest(call.cargo)?;
        refuse_variable(settings::overriding_variable(call)?.or(variable_for_bindings(call)?))?;
        self.compare_inputs(project, &manifest)?;
        Ok(manifest)
    }

    /// `download` provides a file of code that the package lacks.
    pub(crate) fn take(
        &self,
        project: &Project,
        manifest: &Manifest,
        download: &dyn Fn(&Stored) -> Result<PathBuf>,
    ) -> Result<Taken> {
        let call = project.call;
        let copies = call.paths.work.join("prebuilt");
        let runtime = library::runtime(call, manifest, &copies)?;
        let mut rust = self.rust_text(call, manifest, WITH_CODE)?;
        fs::create_dir(&copies)?;
        let (mut archive, mut names) = (None, Vec::new());
        for stored in &manifest.code {
            let in_package = self.path.join(CODE).join(&stored.name);
            let path = if in_package.exists() { in_package } else { download(stored)? };
            let bytes = files::read(&path, stored).map_err(|it| self.damaged(call.cargo, it))?;
            if manifest.links.iter().any(|it| it.kind == LinkKind::Own && it.file == stored.name) {
                archive = Some(bytes);
            } else {
                fs::write_if_changed(&copies.join(&stored.name), bytes)?;
                names.push(&stored.name);
            }
        }

        let mut images = Vec::new();
        for StoredImage { module, file, source } in &manifest.images {
            let path = copies.join(file);
            rust = rust.replace(&literal(format!("{CODE}/{file}").as_ref()), &literal(&path));
            let source = project.locate(source).and_then(|source| fs::real_path(&source).ok());
            images.push(Image { source: source.unwrap_or_default(), module: module.clone(), path });
        }
        let linked =
            runtime.libraries.iter().map(|it| &it.path).filter(|it| it.starts_with(&copies));
        let mut used = linked.chain(images.iter().map(|image| &image.path));
        if archive.is_some() != call.is_library
            || !used.all(|it| names.iter().any(|name| it.ends_with(name)))
        {
            return Err(self.incomplete(call));
        }
        let rust = Parts::parse(&rust).ok_or_else(|| self.incomplete(call))?;
        Ok(Taken { rust, images, library: archive.map(|archive| (archive, runtime)) })
    }

    /// The Rust for a build that has no code. Any target's library will do for it.
    pub(crate) fn rust_without_code(&self, call: Call) -> Result<Parts> {
        refuse_variable(variable_for_bindings(call)?)?;
        let mut manifests = vec![self.manifest(call.cargo)];
        for path in fs::children(&self.path) {
            let name = fs::file_name(&path).strip_suffix(MANIFEST_ENDING).unwrap_or_default();
            let is_for = |(name, target)| name == call.name && target != FATBINS;
            if call.is_library && name.split_once('.').is_some_and(is_for) {
                manifests
                    .push(files::read_manifest(&path).map_err(|it| self.damaged(call.cargo, it)));
            }
        }
        let (project, mut outdated) = (Project::new(call)?, None);
        let read = |manifest| {
            let text = self.rust_text(call, manifest, WITHOUT_CODE)?;
            Parts::parse(&text).ok_or_else(|| self.incomplete(call))
        };
        for manifest in manifests.iter().flatten() {
            match self.compare_inputs(&project, manifest) {
                Ok(()) => return read(manifest),
                Err(why) => outdated = outdated.or(Some((manifest, why))),
            }
        }
        let Some((manifest, why)) = outdated else {
            // None could be read, and this says why.
            return read(manifests[manifests.len() - 1].as_ref().map_err(Error::clone)?);
        };
        // Any edit of a kernel gets here in an editor. There is no code that could be miscalled.
        let parts = read(manifest)?;
        call.cargo.warn(format!(
            "{self} is not current: {}; its Rust is used only because nothing is compiled. To renew it, {HOW_TO_UPDATE}",
            why.message()
        ));
        Ok(parts)
    }

    fn rust_text(&self, call: Call, manifest: &Manifest, index: usize) -> Result<String> {
        let stored = manifest.rust.get(index).ok_or_else(|| self.incomplete(call))?;
        let bytes = files::read(&self.path.join(&stored.name), stored);
        Ok(String::from_utf8_lossy(&bytes.map_err(|it| self.damaged(call.cargo, it))?).into_owned())
    }

    fn incomplete(&self, call: Call) -> Error {
        let message =
            format!("{} is damaged: it does not list all files", self.manifest_path().display());
        self.damaged(call.cargo, Error::invalid(message))
    }
}

/// Checked-in bindings are updated and checked only by a build that makes its own Rust.
fn variable_for_bindings(call: Call) -> Result<Option<String>> {
    let value = call.cargo.get(bindings::MODE_VARIABLE)?;
    let applies = value.is_some() && call.settings.bindings.checked_in.is_some();
    Ok(applies.then(|| bindings::MODE_VARIABLE.to_owned()))
}

fn refuse_variable(name: Option<String>) -> Result<()> {
    let Some(name) = name else {
        return Ok(());
    };
    Err(Error::invalid(format!("{name} asks for another build than the script's own"))
        .help(format!("or unset {name}, so that the prebuilt code can be used")))
}
