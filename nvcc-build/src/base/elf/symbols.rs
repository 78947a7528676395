//! The symbols that an object defines, and a way to give some of them a second name.

use super::{Elf, SYMBOL_TABLE, Section, number};

const ENTRY_SIZE: usize = 24;
const GROUP: u64 = 17;
/// Holds each symbol's section, in an object that has more than an entry can count.
const LONG_INDEXES: u64 = 18;
const HAS_LONG_INDEX: u64 = 0xffff;
const FIRST_RESERVED_INDEX: u64 = 0xff00;
const LOCAL: u8 = 0;
const GLOBAL: u8 = 1;
const WEAK: u8 = 2;
const FUNCTION: u8 = 2;

/// A definition that other objects can refer to.
pub(crate) struct Symbol<'a> {
    index: usize,
    pub(crate) name: &'a str,
    pub(crate) is_function: bool,
    /// Whether the linker keeps one of all copies, as it does of an inline function.
    pub(crate) is_merged: bool,
    /// Whether a second definition is an error, if the linker gets to see both.
    pub(crate) is_strong: bool,
    pub(crate) size: u64,
    /// What a variable starts as, before any relocation. Empty if it takes no room in the file.
    pub(crate) bytes: &'a [u8],
    home: usize,
}

impl<'a> Elf<'a> {
    pub(crate) fn definitions(&self) -> Option<Vec<Symbol<'a>>> {
        let table = self.of_kind(SYMBOL_TABLE)?;
        let long_indexes = self.of_kind(LONG_INDEXES);
        let mut symbols = Vec::new();
        for (index, entry) in table.bytes.chunks_exact(ENTRY_SIZE).enumerate() {
            let binding = entry[4] >> 4;
            if binding == LOCAL {
                continue;
            }
            let home = match number(entry, 6, 2)? {
                HAS_LONG_INDEX => number(long_indexes?.bytes, index * 4, 4)? as usize,
                0 | FIRST_RESERVED_INDEX.. => continue,
                short => short as usize,
            };
            let section = self.sections.get(home)?;
            let (start, size) = (number(entry, 8, 8)? as usize, number(entry, 16, 8)?);
            let rest = section.bytes.get(start..).unwrap_or_default();
            symbols.push(Symbol {
                index,
                name: self.name_of(table, index)?,
                is_function: entry[4] & 15 == FUNCTION,
                is_merged: section.is_merged,
                is_strong: binding == GLOBAL && section.is_loaded && !section.is_merged,
                size,
                bytes: rest.get(..size as usize).unwrap_or_default(),
                home,
            });
        }
        Some(symbols)
    }

    /// The names that the object cannot be linked without.
    pub(crate) fn undefined(&self) -> Option<Vec<&'a str>> {
        let table = self.of_kind(SYMBOL_TABLE)?;
        let mut names = Vec::new();
        for (index, entry) in table.bytes.chunks_exact(ENTRY_SIZE).enumerate() {
            if entry[4] >> 4 == GLOBAL && number(entry, 6, 2)? == 0 {
                names.push(self.name_of(table, index)?);
            }
        }
        Some(names)
    }

    /// The same object, in which these merged symbols and their groups have a suffix. Its own code
    /// then uses those names, and the old ones stay for other objects' sake, as weak aliases.
    pub(crate) fn with_suffix(&self, symbols: &[&Symbol], suffix: &str) -> Option<Vec<u8>> {
        let table = self.of_kind(SYMBOL_TABLE)?;
        let names = self.sections.get(table.link)?;
        let long_indexes = self.of_kind(LONG_INDEXES);
        let (mut new_table, mut new_names) = (table.bytes.to_vec(), names.bytes.to_vec());
        let mut new_indexes = long_indexes.map(|it| it.bytes.to_vec()).unwrap_or_default();

        let mut is_home = vec![false; self.sections.len()];
        let mut renamed = Vec::new();
        for symbol in symbols {
            is_home[symbol.home] = true;
            renamed.push(symbol.index);
            let alias = new_table.len();
            new_table.extend_from_slice(&table.bytes[symbol.index * ENTRY_SIZE..][..ENTRY_SIZE]);
            new_table[alias + 4] = WEAK << 4 | new_table[alias + 4] & 15;
            if let Some(indexes) = long_indexes {
                new_indexes.extend_from_slice(indexes.bytes.get(symbol.index * 4..)?.get(..4)?);
            }
        }
        // A group is known by the name of one symbol, which for a constructor is not its own.
        for group in self.sections.iter().filter(|section| section.kind == GROUP) {
            for member in group.bytes.chunks_exact(4).skip(1) {
                if *is_home.get(number(member, 0, 4)? as usize)? {
                    renamed.push(group.target);
                }
            }
        }
        for index in renamed {
            let start = u32::try_from(new_names.len()).ok()?.to_le_bytes();
            new_names.extend_from_slice(self.name_of(table, index)?.as_bytes());
            new_names.extend_from_slice(suffix.as_bytes());
            new_names.push(0);
            new_table[index * ENTRY_SIZE..][..4].copy_from_slice(&start);
        }

        let mut file = self.file.to_vec();
        append_in_place_of(&mut file, table, &new_table);
        append_in_place_of(&mut file, names, &new_names);
        if let Some(indexes) = long_indexes {
            append_in_place_of(&mut file, indexes, &new_indexes);
        }
        Some(file)
    }

    /// The size of all sections that have this name.
    pub(crate) fn size_of(&self, name: &str) -> u64 {
        self.sections.iter().filter(|section| section.name == name).map(|it| it.size).sum()
    }

    fn of_kind(&self, kind: u64) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| section.kind == kind)
    }

    fn name_of(&self, table: &Section, index: usize) -> Option<&'a str> {
        let start = number(table.bytes, index * ENTRY_SIZE, 4)? as usize;
        let rest = self.sections.get(table.link)?.bytes.get(start..)?;
        std::ffi::CStr::from_bytes_until_nul(rest).ok()?.to_str().ok()
    }
}

fn append_in_place_of(file: &mut Vec<u8>, section: &Section, bytes: &[u8]) {
    file.resize(file.len().next_multiple_of(8), 0);
    let (offset, size) = (file.len() as u64, bytes.len() as u64);
    file[section.header + 24..][..8].copy_from_slice(&offset.to_le_bytes());
    file[section.header + 32..][..8].copy_from_slice(&size.to_le_bytes());
    file.extend_from_slice(bytes);
}
