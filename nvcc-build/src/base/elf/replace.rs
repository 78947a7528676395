//! Puts other bytes into one section of an ELF file, and lays the rest out anew.

use super::{Elf, number};
use crate::base::collections::SortedMap;

impl Elf<'_> {
    /// The file with other bytes in one section, and what follows moved up or down. `None` unless each
    /// section lies as early as its alignment allows, and the tables of headers come last.
    pub(crate) fn with_section(&self, name: &str, bytes: &[u8]) -> Option<Vec<u8>> {
        let same = self.laid_out(name, self.section(name)?)?;
        if same == self.file { self.laid_out(name, bytes) } else { None }
    }

    fn laid_out(&self, name: &str, bytes: &[u8]) -> Option<Vec<u8>> {
        let changed = self.sections.iter().position(|section| section.name == name)?;
        let first = self.sections[changed].offset;
        let mut new = self.file.get(..first)?.to_vec();
        // Where each start and each end of a section has moved to. Some sections share their bytes.
        let (mut starts, mut ends) = (SortedMap::new(), SortedMap::new());
        let mut placed = SortedMap::new();
        let mut offsets = Vec::new();
        for section in &self.sections {
            if section.offset < first {
                offsets.push(section.offset);
                continue;
            }
            let content = if section.name == name { bytes } else { section.bytes };
            let shared =
                placed.get(&(section.offset, content.len())).filter(|_| !content.is_empty());
            let start = shared.copied().unwrap_or_else(|| {
                new.resize(new.len().next_multiple_of(section.alignment), 0);
                new.extend_from_slice(content);
                new.len() - content.len()
            });
            placed.insert((section.offset, content.len()), start);
            offsets.push(start);
            if section.is_loaded {
                starts.get_or_insert(section.offset, start);
                ends.get_or_insert(section.offset + section.bytes.len(), start + content.len());
            }
        }
        let [segments, sections] =
            [0x20, 0x28].map(|at| number(self.file, at, 8).unwrap_or(0) as usize);
        let tables = if segments == 0 { sections } else { segments.min(sections) };
        // Code is aligned more strictly than the tables are, so the gap before them stays as it was.
        let end = self.sections.iter().map(|section| section.offset + section.bytes.len()).max()?;
        new.resize(new.len() + tables.checked_sub(end)?, 0);
        let new_tables = new.len();
        new.extend_from_slice(self.file.get(tables..)?);
        let moved = |old: usize, places: &SortedMap<usize, usize>| match old.checked_sub(tables) {
            _ if old < first => Some(old),
            Some(distance) if distance > 0 || !places.contains_key(&old) => {
                Some(new_tables + distance)
            }
            _ => places.get(&old).copied(),
        };
        let mut put = |at: usize, value: usize| {
            new.get_mut(at..at + 8)
                .map(|field| field.copy_from_slice(&(value as u64).to_le_bytes()))
        };
        let in_tables = |old: usize| Some(new_tables + old.checked_sub(tables)?);
        // The file's header points to both tables, and each of their rows to a place in the file.
        put(0x28, in_tables(sections)?)?;
        for (index, offset) in offsets.into_iter().enumerate() {
            put(in_tables(sections)? + index * 64 + 24, offset)?;
        }
        put(in_tables(sections)? + changed * 64 + 32, bytes.len())?;
        for index in 0..number(self.file, 0x38, 2)? as usize {
            put(0x20, in_tables(segments)?)?;
            let (old, at) = (segments + index * 56, in_tables(segments)? + index * 56);
            let field =
                |place: usize| number(self.file, old + place, 8).map(|value| value as usize);
            let (offset, in_file, in_memory) = (field(8)?, field(32)?, field(40)?);
            let start =
                if offset == segments { in_tables(offset)? } else { moved(offset, &starts)? };
            let length = if in_file == 0 {
                0
            } else {
                moved(offset.checked_add(in_file)?, &ends)?.checked_sub(start)?
            };
            put(at + 8, start)?;
            put(at + 32, length)?;
            put(at + 40, in_memory.checked_sub(in_file)? + length)?;
        }
        Some(new)
    }
}
