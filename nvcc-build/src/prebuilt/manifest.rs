//! The text that says what one call's results were made from, and which files hold them.
//!
//! A crate is published once and built for years, so all later releases have to read each format.
//! Each line is a key and its value. The last has a hash of the others, which shows any damage.

use crate::base::collections::{Gather, SortedMap};
use crate::base::made_from::{hash_text, stays_inside};
use crate::base::size::{GIB, MIB};
use crate::base::{Digest, Version};
use crate::cuda::Archs;

/// The first line starts so, and goes on with the number of the format.
pub(super) const TITLE: &str = "nvcc-build prebuilt, format ";
const FORMAT: &str = "1";
/// That is room for some thirty thousand headers.
pub(super) const MAX_MANIFEST: u64 = 4 * MIB;
pub(super) const MAX_FILE: u64 = 2 * GIB;
/// No toolkit knows a tenth as many architectures.
const MAX_ARCHS_LENGTH: usize = 8192;
/// No system opens a file of a longer name.
const MAX_NAME_LENGTH: usize = 4096;
/// Stands for the files that are in no group.
const NO_GROUP: &str = "-";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Manifest {
    /// For people alone, such as the host compiler.
    pub(super) notes: Vec<String>,
    pub(crate) toolkit: Version,
    /// The oldest CUDA whose driver runs the machine code.
    pub(crate) driver: Version,
    /// The architectures that the toolkit supports, which give `all-major` its meaning.
    pub(crate) supported: Archs,
    /// Those that the build was for.
    pub(crate) archs: Archs,
    /// What each group that was built has, and under `None` what the other files have.
    pub(crate) groups: SortedMap<Option<String>, Archs>,
    pub(super) settings: Vec<String>,
    pub(super) inputs: Inputs,
    /// The generated Rust, and its form for a build with no code.
    pub(super) rust: Vec<Stored>,
    /// The files in the folder `code`.
    pub(super) code: Vec<Stored>,
    pub(super) images: Vec<StoredImage>,
    /// The library itself, and then what it is linked with.
    pub(super) links: Vec<Link>,
    /// What the library needs of the target's C and C++ libraries.
    pub(super) symbols: Vec<String>,
}

/// The files of the project. Each is a hash and a name, as in `made_from`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Inputs {
    /// These have to be there.
    pub(super) read: Vec<(String, String)>,
    /// These were not read, though a search for a header might have found them. A package may lack them.
    pub(super) unread: Vec<(String, String)>,
    /// The names under which headers were looked for.
    pub(super) sought: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stored {
    pub(crate) name: String,
    pub(crate) size: u64,
    pub(crate) digest: Digest,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct StoredImage {
    pub(super) module: String,
    pub(super) file: String,
    /// A name as in `made_from`.
    pub(super) source: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Link {
    pub(super) kind: LinkKind,
    pub(super) name: String,
    pub(super) file: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum LinkKind {
    /// The files of these four are in the folder `code`.
    Own,
    Static,
    WholeArchive,
    DriverStub,
    /// The user has to have its file, somewhere.
    Shared,
    /// It comes with the host compiler, and rustc's linker has to find its file.
    OfCompiler,
    /// It comes with the C library.
    OfSystem,
}

const LINK_KINDS: [(LinkKind, &str); 7] = [
    (LinkKind::Own, "own"),
    (LinkKind::Static, "static"),
    (LinkKind::WholeArchive, "whole-archive"),
    (LinkKind::DriverStub, "driver-stub"),
    (LinkKind::Shared, "shared"),
    (LinkKind::OfCompiler, "of-compiler"),
    (LinkKind::OfSystem, "of-system"),
];

impl Manifest {
    pub(super) fn new(toolkit: Version, driver: Version) -> Self {
        Self {
            notes: Vec::new(),
            toolkit,
            driver,
            supported: Archs::default(),
            archs: Archs::default(),
            groups: SortedMap::new(),
            settings: Vec::new(),
            inputs: Inputs::default(),
            rust: Vec::new(),
            code: Vec::new(),
            images: Vec::new(),
            links: Vec::new(),
            symbols: Vec::new(),
        }
    }

    pub(super) fn to_text(&self) -> String {
        let mut text = format!("{TITLE}{FORMAT}. NVCC_BUILD_PREBUILT=update rewrites it.\n");
        let mut line = |key: &str, value: &str| text += &format!("{key} {value}\n");
        line("toolkit", &self.toolkit.to_string());
        line("driver", &self.driver.release());
        self.notes.iter().for_each(|note| line("note", note));
        line("supported", &self.supported.to_record());
        line("archs", &self.archs.to_record());
        for (name, archs) in &self.groups {
            line(
                "group",
                &format!("{} {}", name.as_deref().unwrap_or(NO_GROUP), archs.to_record()),
            );
        }
        self.settings.iter().for_each(|setting| line("setting", setting));
        for (key, files) in [("read", &self.inputs.read), ("unread", &self.inputs.unread)] {
            for (hash, name) in files {
                line(key, &format!("{hash} {name}"));
            }
        }
        for (key, files) in [("rust", &self.rust), ("code", &self.code)] {
            for Stored { name, size, digest } in files {
                line(key, &format!("{digest} {size} {name}"));
            }
        }
        for StoredImage { module, file, source } in &self.images {
            line("image", &format!("{module} {file} {source}"));
        }
        for Link { kind, name, file } in &self.links {
            let word = LINK_KINDS.iter().find(|it| it.0 == *kind).map_or("", |it| it.1);
            line("link", &format!("{word} {name} {file}"));
        }
        self.symbols.iter().for_each(|symbol| line("symbol", symbol));
        self.inputs.sought.iter().for_each(|name| line("sought", name));
        seal(&text)
    }

    /// `Err` completes a sentence about the file.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let format = text.strip_prefix(TITLE).and_then(|rest| rest.split_once('.'));
        match format.map(|(format, _)| format) {
            Some(FORMAT) => {}
            Some(later) if later.parse::<u16>().is_ok() => {
                return Err(format!(
                    "has format {later}, which needs a later release of nvcc-build"
                ));
            }
            _ => return Err("is no manifest that nvcc-build wrote".to_owned()),
        }
        let body = &text[..text.trim_end().rfind('\n').map_or(0, |at| at + 1)];
        if seal(body).trim_end() != text.trim_end() {
            return Err("is damaged: it was cut short or edited".to_owned());
        }
        let lines = body.lines().into_vec();
        let version = |at: usize, key| Version::parse(lines.get(at)?.strip_prefix(key)?);
        let versions = version(1, "toolkit ").zip(version(2, "driver "));
        let (toolkit, driver) = versions.ok_or("is damaged: it names no toolkit or no driver")?;
        let mut manifest = Self::new(toolkit, driver);
        for (index, line) in lines.iter().enumerate().skip(3) {
            if manifest.add(line).is_none() {
                let start: String = line.chars().take(100).collect();
                return Err(format!("is damaged: line {} cannot be {start:?}", index + 1));
            }
        }
        Ok(manifest)
    }

    fn add(&mut self, line: &str) -> Option<()> {
        let (key, value) = line.split_once(' ').filter(|_| !line.contains(['\r', '\0']))?;
        let archs =
            |list: &str| Archs::from_record(Some(list).filter(|_| list.len() < MAX_ARCHS_LENGTH)?);
        let mut words = value.splitn(3, ' ');
        match key {
            "note" => self.notes.push(value.to_owned()),
            "supported" => self.supported = archs(value)?,
            "archs" => self.archs = archs(value)?,
            "group" => {
                let (name, list) = value.split_once(' ')?;
                self.groups.insert((name != NO_GROUP).then(|| name.to_owned()), archs(list)?);
            }
            "setting" => self.settings.push(value.to_owned()),
            "read" | "unread" => {
                let (hash, name) = value.split_once(' ')?;
                let Inputs { read, unread, .. } = &mut self.inputs;
                let files = if key == "read" { read } else { unread };
                files.push((hash.to_owned(), input_name(name)?));
            }
            "rust" | "code" => {
                let digest = words.next()?.parse().ok()?;
                let size = words.next()?.parse().ok().filter(|size| *size <= MAX_FILE)?;
                let files = if key == "rust" { &mut self.rust } else { &mut self.code };
                files.push(Stored { name: bare_name(words.next()?)?, size, digest });
            }
            "image" => self.images.push(StoredImage {
                module: words.next()?.to_owned(),
                file: bare_name(words.next()?)?,
                source: input_name(words.next()?)?,
            }),
            "link" => {
                let word = words.next()?;
                let kind = LINK_KINDS.iter().find(|it| it.1 == word)?.0;
                let (name, file) = (bare_name(words.next()?)?, bare_name(words.next()?)?);
                self.links.push(Link { kind, name, file });
            }
            "symbol" => self.symbols.push(value.to_owned()),
            "sought" if value.len() < MAX_NAME_LENGTH => self.inputs.sought.push(value.to_owned()),
            _ => return None,
        }
        Some(())
    }
}

fn seal(body: &str) -> String {
    format!("{body}end {}\n", hash_text(body.as_bytes()))
}

/// A name that leads nowhere but to a file of its folder, on any system, and is no option.
fn bare_name(name: &str) -> Option<String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-+.".contains(&byte);
    let is_bare = name.bytes().all(is_allowed) && !name.starts_with(['.', '-']);
    (is_bare && (1..256).contains(&name.len())).then(|| name.to_owned())
}

fn input_name(name: &str) -> Option<String> {
    (name.len() < MAX_NAME_LENGTH && stays_inside(name)).then(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::path::{Component, Path};

    const BODY: &str = "nvcc-build prebuilt, format 1. NVCC_BUILD_PREBUILT=update rewrites it.\n\
        toolkit 12.9.86\ndriver 12.4\nnote made for a test\nsupported compute_80 compute_90a\n\
        archs sm_86:80 compute_80\ngroup - sm_80\ngroup fast sm_90a\nsetting define N=4\n\
        read 0123 $PACKAGE/a/../k.cu\nunread 4567 $INCLUDE1/b c.h\n\
        rust af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262 0 k.rs\n\
        code af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262 9 k-1.fatbin\n\
        image k k-1.fatbin $PACKAGE/k.cu\nlink of-compiler stdc++ libstdc++.so.6\n\
        symbol memcpy\nsought bits/types.h\n";

    #[test]
    fn what_is_read_is_written_alike() {
        assert_eq!(Manifest::parse(&seal(BODY)).unwrap().to_text(), seal(BODY));
    }

    #[test]
    fn every_cut_and_every_changed_byte_is_refused() {
        let text = seal(BODY);
        for at in 0..text.len() - 1 {
            assert!(Manifest::parse(&text[..at]).is_err(), "{at}");
            assert!(Manifest::parse(&format!("{}~{}", &text[..at], &text[at + 1..])).is_err());
        }
        let later = Manifest::parse(&seal(&BODY.replace("format 1", "format 2")));
        assert!(later.unwrap_err().contains("later release"));
    }

    #[test]
    fn no_path_leads_out_of_its_folder() {
        for (old, new) in [
            ("9 k-1.fatbin", "9 ../k"),
            ("9 k-1.fatbin", "9 /etc/k"),
            ("9 k-1.fatbin", "9 C:k"),
            ("9 k-1.fatbin", "9 .."),
            ("9 k-1.fatbin", "2147483649 k"),
            ("0 k.rs", "0 a\\k.rs"),
            ("k k-1.fatbin", "k ../k"),
            ("a/../k.cu", "a/../../k.cu"),
            ("$PACKAGE/a/", "$PACKAGE//a/"),
            ("stdc++ lib", "../x lib"),
            ("stdc++ lib", "-Wl lib"),
        ] {
            let refusal = Manifest::parse(&seal(&BODY.replace(old, new))).unwrap_err();
            assert!(refusal.contains("is damaged: line"), "{new}: {refusal}");
        }
    }

    fn edits() -> impl Strategy<Value = Vec<(usize, usize, String)>> {
        let new =
            r"(\.\./|/|\\| |\n|:|é|\x00|\r|[0-9]{1,12}|sm_|\$A|[a-z]|\n(code|link|read) ){0,3}";
        prop::collection::vec((0..BODY.len(), 0..12_usize, new), 1..4)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        /// The hash is made right again, or it would hide all the rest.
        #[test]
        fn an_edited_manifest_is_refused_or_harmless(edits in edits()) {
            let mut body = BODY.as_bytes().to_vec();
            for (at, length, new) in edits {
                let start = at.min(body.len());
                body.splice(start..body.len().min(at + length), new.bytes());
            }
            if let Ok(manifest) = Manifest::parse(&seal(&String::from_utf8_lossy(&body))) {
                prop_assert_eq!(&Manifest::parse(&manifest.to_text()).unwrap().code, &manifest.code);
                manifest.groups.values().for_each(|archs| drop(archs.gpu_ranges()));
                let files = manifest.code.iter().chain(&manifest.rust).map(|it| &it.name);
                for name in files.chain(manifest.links.iter().flat_map(|it| [&it.name, &it.file])) {
                    let parts: Vec<_> = Path::new(name).components().collect();
                    prop_assert!(matches!(parts[..], [Component::Normal(_)]), "{name}");
                }
                for (_, name) in manifest.inputs.read.iter().chain(&manifest.inputs.unread) {
                    let rest = name.split_once('/').unwrap().1;
                    prop_assert!(!rest.starts_with('/') && !rest.starts_with("../"), "{name}");
                }
            }
        }
    }
}
