//! What the reader finds: modules, their images, and where an image's bytes lie.

use std::{
    fmt,
    io::{Read, Seek},
    ops::Range,
};

use anyhow::{Context, Result, anyhow, ensure};

use super::input::Input;

const MAX_IMAGE_BYTES: u64 = 512 << 20;

/// One fatbin: the code of one source file or one device link, in several images.
#[derive(Debug)]
pub struct Module {
    /// The archive member that holds it.
    pub member: Option<String>,
    /// It is an input of a device link, which cannot be loaded by itself.
    pub relocatable: bool,
    /// It is relocatable, and the file holds the result of its device link too.
    pub superseded: bool,
    /// It is the result of a device link. If no image of it suits, the driver links the inputs anew.
    pub linked: bool,
    /// Where its fatbin starts in the file.
    pub(super) start: u64,
    /// It has neither code nor variables. nvcc adds such a module to every program that it links.
    pub empty: bool,
    /// The CUDA release that made its SASS.
    pub toolkit: Option<(u32, u32)>,
    pub images: Vec<Image>,
}

impl Module {
    pub(super) fn new(images: Vec<Image>) -> Self {
        Self {
            member: None,
            relocatable: false,
            superseded: false,
            linked: false,
            start: 0,
            empty: false,
            toolkit: None,
            images,
        }
    }
}

#[derive(Debug)]
pub struct Image {
    pub kind: Kind,
    pub target: Target,
    /// For PTX, the version of its instruction set.
    pub version: (u32, u32),
    pub(super) payload: Payload,
}

impl Image {
    /// Its size once unpacked.
    pub fn size(&self) -> u64 {
        self.payload.part.end - self.payload.part.start
    }

    /// What it takes up in the file. Images that were compressed together share in proportion.
    pub fn stored_size(&self) -> u64 {
        let Payload { stored, size, .. } = &self.payload;
        let share = u128::from(stored.end - stored.start) * u128::from(self.size());
        (share / u128::from(*size).max(1)) as u64
    }

    pub fn needs_zstd(&self) -> bool {
        self.payload.compression == Compression::Zstd
    }

    pub fn is_compressed(&self) -> bool {
        self.payload.compression != Compression::None
    }

    /// Too small to hold a kernel: an empty one makes a cubin of more than this.
    pub(super) fn is_tiny(&self) -> bool {
        self.size() < 2400
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Sass,
    Ptx,
    Lto,
    /// A kind of fatbin entry that this reader does not know, by its number.
    Other(u16),
}

impl Kind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Sass => "SASS",
            Self::Ptx => "PTX",
            Self::Lto => "LTO",
            Self::Other(_) => "other",
        }
    }

    /// The name that nvcc's `code=` has for such an image.
    pub fn name(self, target: Target) -> String {
        match self {
            Self::Sass => format!("sm_{target}"),
            Self::Ptx => format!("compute_{target}"),
            Self::Lto => format!("lto_{target}"),
            Self::Other(kind) => format!("kind{kind}_{target}"),
        }
    }
}

/// An architecture, such as `90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub number: u32,
    pub suffix: Suffix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suffix {
    None,
    /// `f`: for one family of GPUs.
    Family,
    /// `a`: for one GPU.
    Specific,
}

impl Target {
    pub fn parse(text: &str) -> Option<Self> {
        let (digits, suffix) = match (text.strip_suffix('a'), text.strip_suffix('f')) {
            (Some(digits), _) => (digits, Suffix::Specific),
            (_, Some(digits)) => (digits, Suffix::Family),
            _ => (text, Suffix::None),
        };
        let number = digits.parse().ok()?;
        Some(Self { number, suffix })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.suffix {
            Suffix::None => "",
            Suffix::Family => "f",
            Suffix::Specific => "a",
        };
        write!(f, "{}{suffix}", self.number)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Compression {
    None,
    Lz4,
    Zstd,
}

/// The bytes `stored` in the file unpack to `size` bytes, of which the image is `part`.
#[derive(Clone, Debug)]
pub(super) struct Payload {
    pub stored: Range<u64>,
    pub compression: Compression,
    pub size: u64,
    pub part: Range<u64>,
}

impl Payload {
    pub fn plain(stored: Range<u64>) -> Self {
        let size = stored.end - stored.start;
        Self { stored, compression: Compression::None, size, part: 0..size }
    }

    /// The size of the largest buffer that unpacking needs.
    pub fn cost(&self) -> u64 {
        self.size.max(self.stored.end - self.stored.start)
    }

    pub fn unpack<R: Read + Seek + Clone>(&self, input: &mut Input<R>) -> Result<Vec<u8>> {
        let at = self.stored.start;
        ensure!(
            self.cost() <= MAX_IMAGE_BYTES,
            "the image at byte {at} is larger than the limit of {} MiB",
            MAX_IMAGE_BYTES >> 20
        );
        let stored = input.head(&self.stored, MAX_IMAGE_BYTES)?;
        let mut bytes = self
            .decompress(stored)
            .with_context(|| format!("the compressed image at byte {at} is damaged"))?;
        bytes.truncate(self.part.end as usize);
        bytes.drain(..self.part.start as usize);
        Ok(bytes)
    }

    fn decompress(&self, stored: Vec<u8>) -> Result<Vec<u8>> {
        if self.compression == Compression::None {
            return Ok(stored);
        }
        let mut bytes = vec![0; self.size as usize];
        let written = if self.compression == Compression::Lz4 {
            lz4_flex::block::decompress_into(&stored, &mut bytes).map_err(|it| anyhow!("{it}"))?
        } else {
            let mut decoder = ruzstd::decoding::FrameDecoder::new();
            decoder.set_max_window_size(self.size.max(8 << 20));
            decoder.decode_all(&stored, &mut bytes)?
        };
        ensure!(written == bytes.len(), "it unpacks to {written} bytes instead of {}", bytes.len());
        Ok(bytes)
    }
}
