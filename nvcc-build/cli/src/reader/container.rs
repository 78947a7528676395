//! The files that hold GPU code: programs, libraries and objects (ELF, PE, COFF), or the code bare.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{Read, Seek},
    ops::Range,
};

use anyhow::{Context, Result, bail, ensure};
use object::{
    FileKind, Object, ObjectKind, ObjectSection, ObjectSymbol, ReadRef, SectionKind, archive, read,
};

use super::{
    cubin, fatbin,
    image::{Image, Kind, Module, Payload},
    input::{Input, Tables, inside, number},
    ptx,
};

/// Enough for the comments that come before a PTX file's `.target`.
const SNIFFED_BYTES: u64 = 16 << 10;

pub struct Found {
    /// In words.
    pub format: &'static str,
    pub modules: Vec<Module>,
    /// Whether a device link has been done for its relocatable code, if it has any.
    pub is_device_linked: bool,
}

impl Found {
    fn new(format: &'static str, modules: Vec<Module>) -> Self {
        Self { format, modules, is_device_linked: false }
    }
}

pub fn find<R: Read + Seek + Clone>(input: &mut Input<R>) -> Result<Found> {
    let whole = input.whole();
    let head = input.head(&whole, SNIFFED_BYTES)?;
    if head.starts_with(&archive::MAGIC) {
        return members(input);
    }
    if head.starts_with(&archive::THIN_MAGIC) {
        bail!("it is a thin archive, which only names its objects: inspect those");
    }
    if let Some(found) = binary(input, &whole)? {
        return Ok(found);
    }
    let (target, version) = ptx::header(&head).context(
        "it is not a program, library or object (ELF, PE or COFF), nor a fatbin, cubin or PTX file",
    )?;
    let image = Image { kind: Kind::Ptx, target, version, payload: Payload::plain(whole) };
    Ok(Found::new("PTX file", vec![Module::new(vec![image])]))
}

fn members<R: Read + Seek + Clone>(input: &mut Input<R>) -> Result<Found> {
    let whole = input.whole();
    let tables = input.tables(&whole);
    let archive = checked(&tables, read::archive::ArchiveFile::parse(&tables))?;
    let mut all = Found::new("static library", Vec::new());
    for member in archive.members() {
        let member = checked(&tables, member)?;
        let name = printable(member.name());
        let (offset, size) = member.file_range();
        let range = inside(&whole, offset, size)
            .with_context(|| format!("its member {name} is cut short"))?;
        let found = binary(input, &range).with_context(|| format!("in its member {name}"))?;
        if let Some(found) = found {
            all.is_device_linked |= found.is_device_linked;
            let named = |module| Module { member: Some(name.clone()), ..module };
            all.modules.extend(found.modules.into_iter().map(named));
        }
    }
    Ok(all)
}

/// `None` if `range` is in no format that we read.
fn binary<R: Read + Seek + Clone>(
    input: &mut Input<R>,
    range: &Range<u64>,
) -> Result<Option<Found>> {
    let head = input.head(range, 64)?;
    if head.starts_with(&fatbin::SIGNATURE[..4]) {
        return Ok(Some(Found::new("fatbin", fatbin::sequence(input, range.clone())?)));
    }
    if cubin::is_cubin(&head) {
        let payload = Payload::plain(range.clone());
        let target = cubin::target(&input.tables(range))?;
        let image = Image { kind: Kind::Sass, target, version: (0, 0), payload };
        let mut module = Module::new(vec![image]);
        module.relocatable = cubin::is_relocatable(&head);
        return Ok(Some(Found::new("cubin", vec![module])));
    }
    let tables = input.tables(range);
    if FileKind::parse(&tables).is_err() {
        return Ok(None);
    }
    let file = checked(&tables, read::File::parse(&tables))?;
    let mut modules = Vec::new();
    let mut unclaimed = range.end - range.start;
    for section in file.sections() {
        // A name too long to be read is none of those that we look for.
        let name = section.name_bytes().unwrap_or_default();
        tables.check_limit()?;
        // A PE file keeps only eight bytes of a name.
        let relocatable = name.starts_with(b"__nv_rel");
        let only_fatbins = relocatable || name.starts_with(b".nv_fatb");
        let is_data = matches!(
            section.kind(),
            SectionKind::Data | SectionKind::ReadOnlyData | SectionKind::ReadOnlyString
        );
        let Some((offset, size)) = section.file_range().filter(|_| only_fatbins || is_data) else {
            continue;
        };
        let contents = inside(range, offset, size)
            .with_context(|| format!("its section {} is cut short", printable(name)))?;
        ensure!(size <= unclaimed, "it is damaged: its sections overlap");
        unclaimed -= size;
        let found = if only_fatbins {
            fatbin::sequence(input, contents)?
        } else {
            fatbin::embedded(input, contents)?
        };
        modules.extend(found.into_iter().map(|it| Module { relocatable, ..it }));
    }
    // Relocatable code calls this function, and only the object of a device link defines it.
    let registers = |name: &[u8]| name.starts_with(b"__cudaRegisterLinkedBinary");
    let mut defined = file.symbols().filter(|symbol| symbol.is_global() && symbol.is_definition());
    let (format, is_device_linked) = match file.kind() {
        ObjectKind::Relocatable => (
            "object",
            !modules.is_empty() && defined.any(|it| it.name_bytes().is_ok_and(registers)),
        ),
        _ => ("program or shared library", true),
    };
    if file.kind() == ObjectKind::Relocatable {
        modules.iter_mut().for_each(|it| it.linked = is_device_linked && !it.relocatable);
    } else if modules.iter().any(|module| module.relocatable) {
        let starts = linked_fatbins(&file);
        tables.check_limit()?;
        modules.iter_mut().for_each(|it| it.linked = starts.contains(&(it.start - range.start)));
    }
    Ok(Some(Found { format, modules, is_device_linked }))
}

/// Where the results of device links start in a program. Nothing in a fatbin tells, but the record
/// by which it is registered does: a magic number, a version, and two pointers.
fn linked_fatbins<'a, R: ReadRef<'a>>(file: &read::File<'a, R>) -> BTreeSet<u64> {
    const RECORD_BYTES: usize = 24;
    const MAGIC_AND_LINKED_VERSION: u64 = 0x2_4662_43b1;
    let named = |start: &[u8]| {
        file.sections().find(|it| it.name_bytes().is_ok_and(|name| name.starts_with(start)))
    };
    let (Some(records), Some(fatbins)) = (named(b".nvFatBi"), named(b".nv_fatb")) else {
        return BTreeSet::new();
    };
    // From the address of a pointer to its value.
    let mut pointers = BTreeMap::new();
    let data = records.data().unwrap_or_default();
    for at in (0..data.len().saturating_sub(RECORD_BYTES - 1)).step_by(8) {
        if number::<8>(&data[at..], 0) == Some(MAGIC_AND_LINKED_VERSION) {
            let value = number::<8>(&data[at..], 8).unwrap_or_default();
            pointers.insert(records.address().wrapping_add(at as u64 + 8), value);
        }
    }
    // In position-independent code the loader fills them in.
    for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
        if let Some(value) =
            pointers.get_mut(&address).filter(|_| !relocation.has_implicit_addend())
        {
            *value = relocation.addend() as u64;
        }
    }
    let offset = fatbins.file_range().unwrap_or_default().0;
    pointers
        .values()
        .map(|value| value.wrapping_sub(fatbins.address()).wrapping_add(offset))
        .collect()
}

fn checked<R: Read + Seek, T>(tables: &Tables<R>, result: read::Result<T>) -> Result<T> {
    tables.check_limit()?;
    result.context("it is damaged or cut short")
}

/// A name from the file, made safe for a terminal.
fn printable(name: &[u8]) -> String {
    let name = String::from_utf8_lossy(&name[..name.len().min(200)]);
    name.replace(char::is_control, "?")
}
