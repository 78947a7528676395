//! The format of a pack: a header, then one Brotli stream of records, each after its length.
//!
//! | Bytes | The header, whose numbers are little-endian |
//! |---|---|
//! | 16 | `nvcc-build pack\n` |
//! | 8 | the version of the format |
//! | 8, 8 | the length of the stream, as stored and unpacked |
//! | 32 | the BLAKE3 hash of the stream and then of the header up to here |

use anyhow::{Context, Result, bail, ensure};
use nvcc_build::internal::show_size;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

const MAGIC: &[u8; 16] = b"nvcc-build pack\n";
const VERSION: u64 = 1;
const HASHED_HEADER: usize = 40;
const HEADER: u64 = 72;
/// The cache holds no larger entry.
const MAX_RECORD: u64 = 2 << 30;
/// Higher levels take many times as long, for a few percent.
const QUALITY: u32 = 5;
/// 16 MiB, which is Brotli's largest standard window, and bounds the memory of a check.
const WINDOW_BITS: u32 = 24;
const BUFFER: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Sizes {
    /// The whole file.
    pub stored: u64,
    pub unpacked: u64,
}

/// The file has to be empty.
pub fn write(
    mut file: impl Read + Write + Seek,
    records: impl Iterator<Item = Vec<u8>>,
) -> io::Result<Sizes> {
    file.write_all(&[0; HEADER as usize])?;
    // The compressor drops an error in writing its last bytes, so those wait in this buffer.
    let buffered = BufWriter::new(&mut file);
    let mut stream = brotli::CompressorWriter::new(buffered, BUFFER, QUALITY, WINDOW_BITS);
    let mut unpacked = 0;
    for record in records {
        stream.write_all(&(record.len() as u64).to_le_bytes())?;
        stream.write_all(&record)?;
        unpacked += 8 + record.len() as u64;
    }
    stream.flush()?;
    stream.into_inner().flush()?;
    seal(file, unpacked)
}

/// Writes the header for the stream that follows it.
pub fn seal(mut file: impl Read + Write + Seek, unpacked: u64) -> io::Result<Sizes> {
    let stored = file.seek(SeekFrom::End(0))?;
    let mut header = MAGIC.to_vec();
    header.extend([VERSION, stored - HEADER, unpacked].map(u64::to_le_bytes).concat());
    let hash = hash(&mut file, &header)?;
    file.rewind()?;
    file.write_all(&[&header[..], hash.as_bytes()].concat())?;
    Ok(Sizes { stored, unpacked })
}

fn hash(mut file: impl Read + Seek, header: &[u8]) -> io::Result<blake3::Hash> {
    file.seek(SeekFrom::Start(HEADER))?;
    Ok(blake3::Hasher::new().update_reader(file)?.update(header).finalize())
}

pub fn has_magic(mut file: impl Read) -> bool {
    let mut start = [0; MAGIC.len()];
    file.read_exact(&mut start).is_ok() && start == *MAGIC
}

/// A pack that was read to its end and found whole.
pub struct Pack<F> {
    file: F,
    pub sizes: Sizes,
}

impl<F: Read + Seek> Pack<F> {
    /// Holds no record in memory. `room` is the most that the pack may unpack to.
    pub fn check(mut file: F, room: u64) -> Result<Self> {
        let stored = file.seek(SeekFrom::End(0))?;
        file.rewind()?;
        let mut header = Vec::new();
        (&mut file).take(HEADER).read_to_end(&mut header)?;
        ensure!(!header.is_empty(), "it is empty");
        ensure!(
            header.starts_with(MAGIC) || MAGIC.starts_with(&header),
            "it is not a pack\n  help: `cargo nvcc cache export` writes one; copy it as it is, and unzip a download"
        );
        const AGAIN: &str = "help: copy or download it again";
        ensure!(stored >= HEADER, "it is cut off in its header\n  {AGAIN}");
        let number = |at: usize| u64::from_le_bytes(std::array::from_fn(|byte| header[at + byte]));
        let [version, stream, unpacked] = [16, 24, 32].map(number);
        ensure!(
            version == VERSION,
            "it has format {version}, and this cargo-nvcc reads format {VERSION}\n  \
             help: install the cargo-nvcc that wrote it"
        );
        let promised = stream.saturating_add(HEADER);
        ensure!(stored >= promised, "it is cut off after {stored} of {promised} bytes\n  {AGAIN}");
        ensure!(stored == promised, "it is damaged: it goes on after its end\n  {AGAIN}");
        let size = unpacked.max(stream);
        ensure!(
            size <= room,
            "it unpacks to {}, and the cache has room for {}\n  help: raise NVCC_BUILD_CACHE_SIZE",
            show_size(size),
            show_size(room)
        );
        let (hashed, expected) = header.split_at(HASHED_HEADER);
        ensure!(
            hash(&mut file, hashed)? == *expected,
            "it is damaged: its checksum is wrong\n  {AGAIN}"
        );

        let mut pack = Self { file, sizes: Sizes { stored, unpacked } };
        pack.for_each(|_, _| Ok(())).context("it is damaged")?;
        Ok(pack)
    }

    /// `visit` is given each record and its length, and need not read it to its end.
    pub fn for_each(
        &mut self,
        mut visit: impl FnMut(&mut dyn Read, u64) -> Result<()>,
    ) -> Result<()> {
        self.file.seek(SeekFrom::Start(HEADER))?;
        let mut first = [0];
        self.file.read_exact(&mut first)?;
        // These bits announce Brotli's extension, with which a stream can ask for a gigabyte.
        ensure!(first[0] & 0x7f != 0x11, "its window is too large");
        let mut stream = brotli::Decompressor::new(first.chain(&mut self.file), BUFFER);
        let mut left = self.sizes.unpacked;
        while left > 0 {
            let mut length = [0; 8];
            stream.read_exact(&mut length)?;
            let length = u64::from_le_bytes(length);
            if length > MAX_RECORD || length + 8 > left {
                bail!("a record claims {length} bytes");
            }
            let mut record = (&mut stream).take(length);
            visit(&mut record, length)?;
            io::copy(&mut record, &mut io::sink())?;
            ensure!(record.limit() == 0, "a record is cut off");
            left -= length + 8;
        }
        ensure!(stream.read(&mut [0])? == 0, "it holds more than its header says");
        Ok(())
    }
}
