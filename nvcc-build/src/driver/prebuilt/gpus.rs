//! Whether a prebuilt folder has code for the GPUs that are wanted, which their driver can run.

use crate::base::collections::PushAll;
use crate::base::{Error, Result};
use crate::cuda::{Arch, Archs, Supported, gpus};
use crate::driver::archs;
use crate::plan::{Call, ImageKind};
use crate::prebuilt::Manifest;

pub(super) fn check(Call { cargo, settings, target, .. }: Call, manifest: &Manifest) -> Result<()> {
    let has_gpu = !target.is_cross() && !gpus::visible(cargo).is_empty();
    let present = if has_gpu { gpus::capabilities(cargo, "".as_ref()) } else { Vec::new() };
    let driver = if has_gpu { gpus::release_of_driver(cargo) } else { None };
    if let Some(driver) = driver.filter(|driver| *driver < manifest.driver) {
        let (has, needs) = (driver.release(), manifest.driver.release());
        let message =
            format!("its code needs a driver for CUDA {needs}, and this machine's is for {has}");
        return Err(Error::invalid(message).help("or update the driver").help(
            "or, if the program is for another machine, set CUDA_VISIBLE_DEVICES to nothing",
        ));
    }
    let is_for_here = archs::come_from_this_machine(cargo, settings, target);
    if is_for_here && present.is_empty() {
        let message = "nvidia-smi does not tell the architecture of this machine's GPU";
        return Err(Error::invalid(message).help("or name it in CUDA_ARCHS"));
    }

    let release = manifest.toolkit.release();
    let whereabouts = format!("the CUDA {release} that made the prebuilt code");
    let mut supported = Supported { release, whereabouts, archs: manifest.supported.all() };
    supported.archs.extend(present.iter().map(|&gpu| Arch::plain(gpu)));
    let lacks = |what: &str| {
        Error::invalid(what)
            .help(format!("or ask in CUDA_ARCHS for what it was made for: {}", manifest.archs))
    };
    let wanted = archs::select_among(cargo, settings, &supported, &|| present.clone(), target);
    let wanted = wanted.map_err(|error| lacks(error.message()))?;
    // Where nobody names a GPU, the author's choice stands.
    if wanted.origin == archs::THE_DEFAULT {
        return Ok(());
    }
    let toolkit = manifest.toolkit;
    let has_jit = driver.is_none_or(|driver| driver.at_least(toolkit.major(), toolkit.minor()));
    let mut wish = Wish {
        gpus: present.clone(),
        has_jit,
        takes_ptx: is_for_here || settings.image_kind == ImageKind::Ptx,
    };
    wish.gpus.push_all(wanted.archs.all().into_iter().map(Arch::number));

    let mut groups = vec![(None, wanted.archs.clone())];
    for group in &settings.groups {
        let archs = archs::of_group_among(group, &wanted.archs, &supported, false)?;
        groups.push((Some(group.name.clone()), archs));
    }
    for (name, compiled) in groups {
        let stored = match manifest.groups.get(&name) {
            Some(stored) if !stored.is_empty() => stored,
            None if name.is_some() => &Archs::default(),
            // It has no files.
            _ => continue,
        };
        if let Some(gpu) = wish.first_lost(&compiled, stored) {
            let whose = name.map_or("it".to_owned(), |name| format!("its group {name}"));
            let mut message = format!("{whose} has no code for {gpu} (from {})", wanted.origin);
            if !has_jit && !stored.ptx().is_empty() {
                message += &format!("; its PTX needs a driver for CUDA {}", toolkit.release());
            }
            return Err(lacks(&message));
        }
    }
    Ok(())
}

/// What the program has to run on.
struct Wish {
    /// Those that are present, and those that a list names.
    gpus: Vec<u32>,
    /// Whether the driver can compile the folder's PTX.
    has_jit: bool,
    /// A list asks for machine code, but a GPU that is merely present makes do with PTX.
    takes_ptx: bool,
}

impl Wish {
    /// An architecture that the images `compiled` from source would serve, and the `stored` do not.
    fn first_lost(&self, compiled: &Archs, stored: &Archs) -> Option<Arch> {
        for arch in compiled.all() {
            // Code for `90a` may use instructions that code for `90` cannot.
            if arch.suffix().is_some() && !stored.all().contains(&arch) {
                return Some(arch);
            }
        }
        for &gpu in &self.gpus {
            let has_sass = |archs: &Archs| archs.sass().iter().any(|it| it.sass_runs_on(gpu));
            let has_ptx = |archs: &Archs| archs.ptx().iter().any(|it| it.ptx_runs_on(gpu));
            let will_ptx_do = self.has_jit && (self.takes_ptx || !has_sass(compiled));
            let is_served = has_sass(stored) || will_ptx_do && has_ptx(stored);
            if !is_served && (has_sass(compiled) || has_ptx(compiled)) {
                return Some(Arch::plain(gpu));
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_images_stand_in_where_they_serve_the_same_gpus() {
        for (gpu, has_jit, takes_ptx, compiled, stored, lost) in [
            (86, true, false, "sm_86 compute_86", "sm_80", None),
            (90, true, false, "sm_90", "sm_80 compute_80", Some("90")),
            (90, true, true, "sm_90", "sm_80 compute_80", None),
            (90, false, true, "sm_90", "sm_80 compute_80", Some("90")),
            (86, false, false, "sm_75 compute_75", "sm_75 compute_75", Some("86")),
            (90, true, true, "sm_90a", "sm_90 compute_90", Some("90a")),
            (103, true, false, "sm_100f", "sm_90a sm_100f", None),
            (80, true, false, "", "", None),
        ] {
            let [compiled, stored] = [compiled, stored].map(|it| Archs::from_record(it).unwrap());
            let found = Wish { gpus: vec![gpu], has_jit, takes_ptx }.first_lost(&compiled, &stored);
            assert_eq!(found.map(|it| it.to_string()).as_deref(), lost, "{compiled} by {stored}");
        }
    }
}
