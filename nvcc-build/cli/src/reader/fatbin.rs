//! NVIDIA's fatbin container. Its layout is not published: this is what nvcc 12.0 to 13.5 write,
//! and the tests hold it against cuobjdump.

use std::{
    io::{Read, Seek},
    ops::Range,
};

use anyhow::{Context, Result, ensure};

use super::{
    image::{Compression, Image, Kind, Module, Payload, Suffix, Target},
    input::{Input, inside, number},
};

/// The magic number, version 1, and the size of the header. The size of the entries follows.
pub const SIGNATURE: [u8; 8] = [0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0];
const HEADER_BYTES: u64 = 16;
const ENTRY_BYTES: u64 = 64;

/// The entry that `nvcc --concat` writes: several images, compressed as one.
const CONCATENATED: u64 = 0x100;
const MAX_CONCATENATED_TABLE_BYTES: u64 = 1 << 20;

const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;
const FLAG_SPECIFIC: u64 = 0x10_0000;
const FLAG_FAMILY: u64 = 0x20_0000;

/// A range that holds only fatbins, with the zeros that a linker puts between them.
pub fn sequence<R: Read + Seek + Clone>(
    input: &mut Input<R>,
    mut rest: Range<u64>,
) -> Result<Vec<Module>> {
    const MAX_PADDING_BYTES: u64 = 1 << 20;
    let mut modules = Vec::new();
    let mut padding = 0;
    while !rest.is_empty() {
        let next = input.head(&rest, 512)?;
        let zeros = next.iter().take_while(|&&byte| byte == 0).count() as u64;
        if zeros > 0 && padding < MAX_PADDING_BYTES {
            padding += zeros;
            rest.start += zeros;
        } else {
            padding = 0;
            modules.push(take_fatbin(input, &mut rest)?);
        }
    }
    Ok(modules)
}

/// Fatbins amid other data, as `include_bytes!` leaves them. A mere look-alike is passed over.
pub fn embedded<R: Read + Seek + Clone>(
    input: &mut Input<R>,
    mut rest: Range<u64>,
) -> Result<Vec<Module>> {
    const CHUNK_BYTES: u64 = 256 << 10;
    let mut modules = Vec::new();
    while rest.end - rest.start >= HEADER_BYTES {
        let (start, chunk) = (rest.start, input.head(&rest, CHUNK_BYTES)?);
        for offset in memchr::memmem::find_iter(&chunk, &SIGNATURE) {
            let mut candidate = start + offset as u64..rest.end;
            if candidate.start < rest.start {
                continue;
            }
            match take_fatbin(input, &mut candidate) {
                Ok(module) if module.images.is_empty() => {}
                Ok(module) => {
                    modules.push(module);
                    rest.start = candidate.start;
                }
                Err(_) => input.check_header_count()?,
            }
        }
        // Chunks overlap, for a signature that straddles two.
        let searched = start + (chunk.len() - (SIGNATURE.len() - 1)) as u64;
        rest.start = rest.start.max(searched);
    }
    Ok(modules)
}

fn take_fatbin<R: Read + Seek + Clone>(
    input: &mut Input<R>,
    rest: &mut Range<u64>,
) -> Result<Module> {
    input.count_header()?;
    let at = rest.start;
    let header = input.head(rest, HEADER_BYTES)?;
    ensure!(
        header.starts_with(&SIGNATURE),
        "it is damaged: no fatbin starts at byte {at}, where one should"
    );
    let mut entries = number::<8>(&header, 8)
        .and_then(|size| inside(rest, HEADER_BYTES, size))
        .with_context(|| format!("the fatbin at byte {at} is cut short"))?;
    rest.start = entries.end;
    let mut images = Vec::new();
    while !entries.is_empty() {
        input.count_header()?;
        let at = entries.start;
        let damaged = || format!("the fatbin entry at byte {at} is damaged");
        let entry = Entry::parse(&input.head(&entries, ENTRY_BYTES)?).with_context(damaged)?;
        let (payload, end) = entry.payload(&entries).with_context(damaged)?;
        if entry.kind == CONCATENATED {
            let table = at + ENTRY_BYTES..payload.stored.start;
            let table = input.head(&table, MAX_CONCATENATED_TABLE_BYTES)?;
            for image in concatenated(&table, &payload).with_context(damaged)? {
                input.count_header()?;
                images.push(image);
            }
        } else {
            images.push(entry.image(payload));
        }
        entries.start = end;
    }
    Ok(Module { start: at, ..Module::new(images) })
}

/// The table has a count, its own size, and an entry for each image. There, the field that
/// usually holds the header's size holds the image's place in the unpacked bytes.
fn concatenated(table: &[u8], whole: &Payload) -> Option<Vec<Image>> {
    let mut rest = table.get(8..)?;
    let mut images = Vec::new();
    for _ in 0..number::<4>(table, 0)? {
        let entry = Entry::parse(rest)?;
        let part = inside(&whole.part, entry.payload_offset, entry.payload_size)?;
        images.push(entry.image(Payload { part, ..whole.clone() }));
        rest = rest.get(length_with_strings(rest)?..)?;
    }
    Some(images)
}

/// An entry may be followed by a source file's name and by the compiler's options.
fn length_with_strings(entry: &[u8]) -> Option<usize> {
    let string_end = |field: usize| match number::<4>(entry, field)? {
        0 => Some(0),
        offset => Some(offset + number::<4>(entry, field + 4)? + 1),
    };
    let options_end = match number::<4>(entry, 20)? {
        0 => 0,
        field => string_end(field as usize)?.max(field + 8),
    };
    let end = ENTRY_BYTES.max(string_end(32)?).max(options_end);
    end.next_multiple_of(8).try_into().ok()
}

struct Entry {
    kind: u64,
    payload_offset: u64,
    /// With padding.
    payload_size: u64,
    compressed_size: u64,
    version: (u32, u32),
    architecture: u32,
    flags: u64,
    unpacked_size: u64,
}

impl Entry {
    fn parse(bytes: &[u8]) -> Option<Self> {
        Some(Self {
            kind: number::<2>(bytes, 0)?,
            payload_offset: number::<4>(bytes, 4)?,
            payload_size: number::<8>(bytes, 8)?,
            compressed_size: number::<4>(bytes, 16)?,
            version: (number::<2>(bytes, 26)? as u32, number::<2>(bytes, 24)? as u32),
            architecture: number::<4>(bytes, 28)? as u32,
            flags: number::<8>(bytes, 40)?,
            unpacked_size: number::<8>(bytes, 56)?,
        })
    }

    /// The payload of the entry at the start of `entries`, and where the next entry starts.
    fn payload(&self, entries: &Range<u64>) -> Option<(Payload, u64)> {
        const MAX_PLAUSIBLE_BYTES: u64 = 1 << 40;
        if self.payload_offset < ENTRY_BYTES || self.unpacked_size > MAX_PLAUSIBLE_BYTES {
            return None;
        }
        let padded = inside(entries, self.payload_offset, self.payload_size)?;
        let compression = if self.flags & FLAG_ZSTD != 0 {
            Compression::Zstd
        } else if self.flags & FLAG_LZ4 != 0 {
            Compression::Lz4
        } else {
            return Some((Payload::plain(padded.clone()), padded.end));
        };
        let payload = Payload {
            stored: inside(&padded, 0, self.compressed_size)?,
            compression,
            size: self.unpacked_size,
            part: 0..self.unpacked_size,
        };
        Some((payload, padded.end))
    }

    fn image(&self, payload: Payload) -> Image {
        let kind = match self.kind {
            1 => Kind::Ptx,
            2 => Kind::Sass,
            8 => Kind::Lto,
            other => Kind::Other(other as u16),
        };
        let suffix = if self.flags & FLAG_SPECIFIC != 0 {
            Suffix::Specific
        } else if self.flags & FLAG_FAMILY != 0 {
            Suffix::Family
        } else {
            Suffix::None
        };
        Image {
            kind,
            target: Target { number: self.architecture, suffix },
            version: self.version,
            payload,
        }
    }
}
