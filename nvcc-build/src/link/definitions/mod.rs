//! Sees to it that the linker never picks one of two definitions in silence.
//!
//! It would do so with a name that two members of archives define, and with each template and inline
//! function, whose copies it takes to be equal. So each variant, group and library gets copies of
//! its own of the latter, and the former is an error.

mod device;
#[cfg(feature = "cmake")]
mod finished;
mod host;

pub(super) use device::check as check_device_code;
#[cfg(feature = "cmake")]
pub(super) use finished::names_in_libraries;

use super::current::unless_current;
use crate::base::collections::{Gather, Mapped};
use crate::base::elf::Elf;
use crate::base::size::show_size;
use crate::base::text::demangle;
use crate::base::{Digest, Error, ErrorKind, Paths, Result, fs};
use crate::cuda::dialect::fill;
use crate::plan::{BuildContext, Compiled, Unit};
use host::Owners;
use std::path::{Path, PathBuf};

/// x86-64 code reaches only this far, and the linker puts device code between it and its data.
const MAX_DEVICE_CODE: u64 = 1 << 31;

/// What `separate` has left in its folder, beside the objects.
const NAMES_FILE: &str = "names";

/// Objects that are ready to be linked. They all lie in one folder.
pub(crate) struct Objects {
    pub(crate) files: Vec<PathBuf>,
    /// Stands for the contents of all of them.
    pub(super) digest: Digest,
    /// A line for each name that no other library may define: a hash of its object, and the name.
    pub(super) names: String,
}

pub(super) fn folder(paths: &Paths) -> PathBuf {
    paths.work.join("to-link")
}

/// Copies the compiled objects and those that the script `added`, with their own names.
pub(super) fn separate(
    context: BuildContext,
    compiled: &[Compiled],
    added: &[PathBuf],
) -> Result<Objects> {
    let config = context.config;
    let folder = folder(&config.paths);
    let mut inputs = Vec::new();
    for Compiled { unit, path, .. } in compiled {
        let scope = scope(context, Some(unit));
        inputs.push(Input::new(path, unit.label(), fs::file_name(path), scope)?);
    }
    for (index, path) in added.iter().enumerate() {
        // Their own names may clash, and may not suit nvcc.
        let name = fill(config.dialect().object, format!("added{index}"));
        inputs.push(Input::new(path, path.display().to_string(), &name, scope(context, None))?);
    }
    let mut all = context.identity.toolkit.key().to_string();
    for input in &inputs {
        all += &format!("{} {} {}\n", input.name, input.digest, input.scope);
    }
    let digest = Digest::of(all);
    let files = inputs.mapped(|input| folder.join(&input.name));
    let copy = || copy_all(&inputs, &folder);
    let names = unless_current(&folder.join(NAMES_FILE), digest, &files, &copy)?;
    Ok(Objects { files, digest, names })
}

struct Input<'a> {
    path: &'a Path,
    label: String,
    /// That of its copy.
    name: String,
    digest: Digest,
    /// Objects with the same scope share their templates and inline functions, as C++ says.
    scope: u32,
}

impl<'a> Input<'a> {
    fn new(path: &'a Path, label: String, name: &str, scope: u32) -> Result<Self> {
        let digest = super::digest_of(path)?;
        Ok(Self { path, label, name: name.to_owned(), digest, scope })
    }
}

fn scope(BuildContext { config, .. }: BuildContext, unit: Option<&Unit>) -> u32 {
    let mut parts = vec![config.package.clone(), config.name.clone()];
    if let Some(unit) = unit {
        parts.extend(unit.group.clone());
        parts.extend(unit.variant.assignments());
    }
    let [a, b, c, d, ..] = Digest::of_parts(parts).0;
    u32::from_le_bytes([a, b, c, d])
}

/// Returns the lines of `Objects::names`.
fn copy_all(inputs: &[Input], folder: &Path) -> Result<String> {
    fs::create_empty_dir(folder)?;
    let (mut owners, mut device_code) = (Owners::default(), 0);
    for input in inputs {
        let (bytes, copy) = (fs::read(input.path)?, folder.join(&input.name));
        // Neither MSVC's objects nor clang's intermediate code are ELF.
        let elf = Elf::parse(&bytes);
        let Some((elf, symbols)) = elf.and_then(|elf| elf.definitions().map(|it| (elf, it))) else {
            fs::write(&copy, &bytes)?;
            continue;
        };
        device_code += size_of_device_code(&elf);
        owners.add(&input.label, input.digest, &symbols)?;
        let own = host::with_own_functions(&elf, &symbols, input.scope).ok_or_else(|| {
            let message = format!("the symbols of {} cannot be read", input.label);
            Error::new(ErrorKind::Link, message).help("compile it again")
        })?;
        fs::write(&copy, own)?;
    }
    check_size(device_code)?;
    Ok(owners.strong_names())
}

/// Those lines of `Objects::names` that count for a shared library.
pub(super) fn called_by_rust(names: &str) -> String {
    let counts =
        |line: &&str| line.split_once(' ').is_some_and(|(_, name)| is_called_by_rust(name));
    names.split_inclusive('\n').filter(counts).into_text()
}

/// A shared library keeps its C++ names to itself, or shares them on purpose.
fn is_called_by_rust(name: &str) -> bool {
    !name.starts_with('_')
}

fn size_of_device_code(elf: &Elf) -> u64 {
    elf.size_of(".nv_fatbin") + elf.size_of("__nv_relfatbin")
}

fn check_size(device_code: u64) -> Result<()> {
    if device_code < MAX_DEVICE_CODE {
        return Ok(());
    }
    let message = format!("the library has {} of device code", show_size(device_code));
    Err(Error::new(ErrorKind::Link, message)
        .note("a program or a shared library can hold 2 GiB, past which its relocations overflow")
        .help("name fewer architectures in CUDA_ARCHS")
        .help("or split the files among several shared libraries"))
}

/// The error for a name that the files `first` and `second` give two meanings.
fn clash(first: &str, second: &str, name: &str, how: &str) -> Error {
    let name = demangle(name).map_or(name.to_owned(), |(signature, _)| signature);
    let message = format!("{first} and {second} both define {name}{how}");
    Error::new(ErrorKind::Link, message)
        .note("the linker would take one of the two for both")
        .help("rename one; in a variant, NVCC_BUILD_VARIANT(name) appends its values to a name")
        .help("or, if no other file uses it, make it static or put it in an unnamed namespace")
}
