//! Reads the sections of a 64-bit little-endian ELF object. The crate `object` does that too, but
//! every user would have to compile it.

use crate::base::collections::{Gather, SortedMap, sort};

mod replace;
mod symbols;

pub(crate) use symbols::Symbol;

const SYMBOL_TABLE: u64 = 2;
const RELOCATIONS: u64 = 4;
const NO_BITS: u64 = 8;
const IS_LOADED: u64 = 2;
const FILE_SYMBOL: u8 = 4;
const IS_IN_GROUP: u64 = 0x200;

pub(crate) struct Elf<'a> {
    file: &'a [u8],
    sections: Vec<Section<'a>>,
}

struct Section<'a> {
    name: String,
    kind: u64,
    is_loaded: bool,
    /// Whether the linker keeps one of all copies, as it does of an inline function.
    is_merged: bool,
    /// Where its header starts in the file.
    header: usize,
    offset: usize,
    alignment: usize,
    size: u64,
    bytes: &'a [u8],
    /// The indexes of the section that it refers to, and of the one that its relocations change.
    link: usize,
    target: usize,
}

impl<'a> Elf<'a> {
    pub(crate) fn parse(file: &'a [u8]) -> Option<Self> {
        if !file.starts_with(b"\x7fELF\x02\x01") {
            return None;
        }
        let table_start = number(file, 0x28, 8)? as usize;
        let table = file.get(table_start..)?;
        // These two stand in the first section's header if they are too large for the file's.
        let count = number(file, 0x3c, 2).filter(|it| *it != 0).or(number(table, 32, 8))?;
        let names_index =
            number(file, 0x3e, 2).filter(|it| *it != 0xffff).or(number(table, 40, 4))?;
        let headers = table.chunks_exact(64).take(count as usize).into_vec();
        let bytes_of = |header: &[u8]| -> Option<&'a [u8]> {
            let size = if number(header, 4, 4)? == NO_BITS { 0 } else { number(header, 32, 8)? };
            file.get(number(header, 24, 8)? as usize..)?.get(..size as usize)
        };
        let names = bytes_of(headers.get(names_index as usize)?)?;
        let mut sections = Vec::new();
        for (index, header) in headers.iter().enumerate() {
            sections.push(Section {
                header: table_start + index * 64,
                name: text(names, number(header, 0, 4)?)?,
                kind: number(header, 4, 4)?,
                is_loaded: number(header, 8, 8)? & IS_LOADED != 0,
                is_merged: number(header, 8, 8)? & IS_IN_GROUP != 0,
                offset: number(header, 24, 8)? as usize,
                alignment: number(header, 48, 8)?.max(1) as usize,
                size: number(header, 32, 8)?,
                bytes: bytes_of(header)?,
                link: number(header, 40, 4)? as usize,
                target: number(header, 44, 4)? as usize,
            });
        }
        Some(Self { file, sections })
    }

    pub(crate) fn section(&self, name: &str) -> Option<&'a [u8]> {
        self.sections.iter().find(|section| section.name == name).map(|section| section.bytes)
    }

    /// By the section's name, all that goes into a program: code, data, relocations and symbols.
    pub(crate) fn loaded_contents(&self) -> Option<SortedMap<String, Vec<u8>>> {
        let table = self.sections.iter().find(|section| section.kind == SYMBOL_TABLE)?;
        let mut symbols = Vec::new();
        for entry in table.bytes.chunks_exact(24) {
            let name = text(self.sections.get(table.link)?.bytes, number(entry, 0, 4)?)?;
            let home = self.sections.get(number(entry, 6, 2)? as usize).map(|home| &home.name);
            // The name of the file is that of a temporary one.
            let name = if entry[4] & 15 == FILE_SYMBOL { "" } else { &name };
            symbols.push(format!("{name} {home:?} {:?} {:?}\n", &entry[4..6], &entry[8..]));
        }
        let mut contents = SortedMap::<_, Vec<u8>>::new();
        for section in &self.sections {
            if section.is_loaded {
                let all = contents.get_or_insert(section.name.clone(), Vec::new());
                all.extend([&section.size.to_le_bytes(), section.bytes].concat());
            } else if section.kind == RELOCATIONS && self.sections.get(section.target)?.is_loaded {
                let all = contents.get_or_insert(section.name.clone(), Vec::new());
                for entry in section.bytes.chunks_exact(24) {
                    let symbol = symbols.get(number(entry, 12, 4)? as usize)?;
                    all.extend([&entry[..12], &entry[16..], symbol.as_bytes()].concat());
                }
            }
        }
        sort(&mut symbols);
        contents.insert(table.name.clone(), symbols.concat().into_bytes());
        Some(contents)
    }
}

/// The files in a static library. `None` if it is none.
pub(crate) fn members_of_archive(file: &[u8]) -> Option<Vec<&[u8]>> {
    let mut rest = file.strip_prefix(b"!<arch>\n")?;
    let mut members = Vec::new();
    while let Some((header, after)) = rest.split_at_checked(60) {
        let size: usize = std::str::from_utf8(&header[48..58]).ok()?.trim().parse().ok()?;
        members.push(after.get(..size)?);
        rest = after.get(size.next_multiple_of(2)..).unwrap_or_default();
    }
    Some(members)
}

pub(crate) fn number(bytes: &[u8], at: usize, length: usize) -> Option<u64> {
    let mut digits = [0; 8];
    digits[..length].copy_from_slice(bytes.get(at..at + length)?);
    Some(u64::from_le_bytes(digits))
}

fn text(table: &[u8], at: u64) -> Option<String> {
    let text = std::ffi::CStr::from_bytes_until_nul(table.get(at as usize..)?).ok()?;
    Some(text.to_string_lossy().into_owned())
}
