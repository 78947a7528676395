//! Reads the sections of a 64-bit little-endian ELF object. The crate `object` does that too, but
//! every user would have to compile it.

mod replace;

use std::collections::BTreeMap;

const SYMBOL_TABLE: u64 = 2;
const RELOCATIONS: u64 = 4;
const NO_BITS: u64 = 8;
const IS_LOADED: u64 = 2;
const FILE_SYMBOL: u8 = 4;
const GLOBAL_SYMBOL: u8 = 1;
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
        let table = file.get(number(file, 0x28, 8)? as usize..)?;
        let headers: Vec<_> =
            table.chunks_exact(64).take(number(file, 0x3c, 2)? as usize).collect();
        let bytes_of = |header: &[u8]| -> Option<&'a [u8]> {
            let size = if number(header, 4, 4)? == NO_BITS { 0 } else { number(header, 32, 8)? };
            file.get(number(header, 24, 8)? as usize..)?.get(..size as usize)
        };
        let names = bytes_of(headers.get(number(file, 0x3e, 2)? as usize)?)?;
        let section = |header: &&[u8]| {
            Some(Section {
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
            })
        };
        Some(Self { file, sections: headers.iter().map(section).collect::<Option<_>>()? })
    }

    pub(crate) fn section(&self, name: &str) -> Option<&'a [u8]> {
        self.sections.iter().find(|section| section.name == name).map(|section| section.bytes)
    }

    /// The names that it defines and that no other object of a program may define.
    pub(crate) fn strong_names(&self) -> Option<Vec<String>> {
        let table = self.sections.iter().find(|section| section.kind == SYMBOL_TABLE)?;
        let mut names = Vec::new();
        for entry in table.bytes.chunks_exact(24).filter(|entry| entry[4] >> 4 == GLOBAL_SYMBOL) {
            let home = self.sections.get(number(entry, 6, 2)? as usize);
            if home.is_some_and(|home| home.is_loaded && !home.is_merged) {
                names.push(text(self.sections.get(table.link)?.bytes, number(entry, 0, 4)?)?);
            }
        }
        Some(names)
    }

    /// By the section's name, all that goes into a program: code, data, relocations and symbols.
    pub(crate) fn loaded_contents(&self) -> Option<BTreeMap<String, Vec<u8>>> {
        let table = self.sections.iter().find(|section| section.kind == SYMBOL_TABLE)?;
        let mut symbols = Vec::new();
        for entry in table.bytes.chunks_exact(24) {
            let name = text(self.sections.get(table.link)?.bytes, number(entry, 0, 4)?)?;
            let home = self.sections.get(number(entry, 6, 2)? as usize).map(|home| &home.name);
            // The name of the file is that of a temporary one.
            let name = if entry[4] & 15 == FILE_SYMBOL { "" } else { &name };
            symbols.push(format!("{name} {home:?} {:?} {:?}\n", &entry[4..6], &entry[8..]));
        }
        let mut contents = BTreeMap::<_, Vec<u8>>::new();
        for section in &self.sections {
            if section.is_loaded {
                let all = contents.entry(section.name.clone()).or_default();
                all.extend([&section.size.to_le_bytes(), section.bytes].concat());
            } else if section.kind == RELOCATIONS && self.sections.get(section.target)?.is_loaded {
                let all = contents.entry(section.name.clone()).or_default();
                for entry in section.bytes.chunks_exact(24) {
                    let symbol = symbols.get(number(entry, 12, 4)? as usize)?;
                    all.extend([&entry[..12], &entry[16..], symbol.as_bytes()].concat());
                }
            }
        }
        symbols.sort();
        contents.insert(table.name.clone(), symbols.concat().into_bytes());
        Some(contents)
    }
}

pub(crate) fn number(bytes: &[u8], at: usize, length: usize) -> Option<u64> {
    let digits = bytes.get(at..at + length)?.iter().rev();
    Some(digits.fold(0, |number, &digit| number << 8 | u64::from(digit)))
}

fn text(table: &[u8], at: u64) -> Option<String> {
    let text = std::ffi::CStr::from_bytes_until_nul(table.get(at as usize..)?).ok()?;
    Some(text.to_string_lossy().into_owned())
}
