//! Whether a prebuilt folder has code for the GPUs that are wanted, which their driver can run.

use crate::base::{Error, Result};
use crate::cuda::{Arch, Archs, Supported, gpus};
use crate::driver::archs;
use crate::plan::ImageKind;
use crate::prebuilt::{Call, Manifest};

pub(super) fn check(Call { cargo, settings, target, .. }: Call, manifest: &Manifest) -> Result<()> {
    let has_gpu = !target.is_cross() && !gpus::visible(cargo).is_empty();
    let present = if has_gpu { gpus::capabilities(cargo, "".as_ref()) } else { Vec::new() };
    let driver = if has_gpu { gpus::release_of_driver(cargo) } else { None };
    let elsewhere =
        "or, if the program is for another machine, set CUDA_VISIBLE_DEVICES to nothing";
    if let Some(driver) = driver.filter(|driver| *driver < manifest.driver) {
        let (has, needs) = (driver.release(), manifest.driver.release());
        let message =
            format!("its code needs a driver for CUDA {needs}, and this machine's is for {has}");
        return Err(Error::invalid(message).help(format!("or update the driver; {elsewhere}")));
    }
    if has_gpu && present.is_empty() && archs::come_from_this_machine(cargo, settings, target) {
        let message = "nvidia-smi does not tell the architecture of this machine's GPU";
        return Err(Error::invalid(message).help("or name it in CUDA_ARCHS"));
    }

    let release = manifest.toolkit.release();
    let whereabouts = format!("the CUDA {release} that made the prebuilt code");
    let mut supported = Supported { release, whereabouts, archs: manifest.supported.all() };
    supported.archs.extend(present.iter().map(|&gpu| Arch::plain(gpu)));
    let wanted = archs::select_among(cargo, settings, &supported, &|| present.clone(), target)
        .map_err(|error| {
            Error::invalid(error.message())
                .help(format!("or ask for what it has: {}", manifest.archs))
        })?;
    // Where nobody names a GPU, the author's choice stands.
    if wanted.origin == archs::THE_DEFAULT {
        return Ok(());
    }
    let toolkit = manifest.toolkit;
    let has_jit = driver.is_none_or(|driver| driver.at_least(toolkit.major(), toolkit.minor()));
    // A list asks for machine code, but a GPU that is merely present makes do with PTX.
    let takes_ptx = settings.image_kind == ImageKind::Ptx
        || archs::come_from_this_machine(cargo, settings, target);

    // PTX that a build from source would have for this machine has to suit its driver, too.
    let mut to_serve = wanted.archs.all();
    to_serve.extend(present.iter().map(|&gpu| Arch::plain(gpu)));

    let mut groups = vec![(None, wanted.archs.clone())];
    for group in &settings.groups {
        let archs = archs::of_group_among(group, &wanted.archs, &supported, false)?;
        groups.push((Some(group.name.clone()), archs));
    }
    for (name, needed) in groups {
        let stored = match manifest.groups.get(&name) {
            Some(stored) if !stored.is_empty() => stored,
            None if name.is_some() => &Archs::default(),
            // It has no files.
            _ => continue,
        };
        let is_served = |gpu: &Arch| {
            let has_sass =
                |archs: &Archs| archs.sass().iter().any(|it| it.sass_runs_on(gpu.number()));
            let has_ptx = |archs: &Archs| archs.ptx().iter().any(|it| it.ptx_runs_on(gpu.number()));
            let will_ptx_do = has_jit && (takes_ptx || !has_sass(&needed));
            !has_sass(&needed) && !has_ptx(&needed)
                || has_sass(stored)
                || will_ptx_do && has_ptx(stored)
        };
        // Code for `90a` may use instructions that code for `90` cannot.
        let special =
            needed.all().into_iter().find(|it| it.suffix().is_some() && !stored.all().contains(it));
        if let Some(gpu) = special.or(to_serve.iter().copied().find(|gpu| !is_served(gpu))) {
            let whose = name.map_or("it".to_owned(), |name| format!("its group {name}"));
            let mut message = format!("{whose} has no code for {gpu} (from {})", wanted.origin);
            if !has_jit && !stored.ptx().is_empty() {
                message += &format!("; its PTX needs a driver for CUDA {}", toolkit.release());
            }
            let help = format!("or ask in CUDA_ARCHS for what it was made for: {}", manifest.archs);
            return Err(Error::invalid(message).help(help));
        }
    }
    Ok(())
}
