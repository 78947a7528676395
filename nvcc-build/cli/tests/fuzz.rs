//! Damaged copies of real binaries must not make the reader panic, hang or eat memory.
//!
//! `FUZZ_CASES` and `FUZZ_SEED` give a longer or another run.

#![cfg(target_os = "linux")]

#[path = "support/memory.rs"]
mod memory;
#[path = "../src/reader/mod.rs"]
#[expect(dead_code, unused_imports, reason = "only reading is tested here")]
mod reader;
#[expect(dead_code, reason = "only the toolkits are needed here")]
mod support;

use memory::PEAK;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::cell::Cell;
use std::io::Cursor;
use std::sync::atomic::Ordering::Relaxed;
use support::{CommandExt, KERNELS, Sandbox};

/// Listing kernels unpacks each image, which may be as large as the reader's limit.
const MAX_BYTES_TO_READ: usize = 64 << 20;
const MAX_BYTES_FOR_KERNELS: usize = 1100 << 20;

fn originals() -> Vec<Vec<u8>> {
    let recipes = [
        ("12.0", "old.cubin", "-cubin -arch=sm_80"),
        ("12.0", "lz4.o", "-dc -arch=sm_80 -Xfatbin=-compress-all"),
        ("13.0", "plain.fatbin", "-fatbin -arch=sm_80 -no-compress"),
        ("13.0", "zstd.fatbin", "-fatbin -arch=sm_80 -Xfatbin=-compress-all"),
        ("newest", "concat.fatbin", "-fatbin -gencode=arch=compute_80,code=[sm_80,sm_86] --concat"),
        ("13.0", "k.ptx", "-ptx"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNELS);
    for (toolkit, name, options) in recipes {
        sandbox.tool(toolkit, "nvcc", &format!("{options} k.cu -o {name}"));
    }
    sandbox.command("ld").args(["-r", "-b", "binary", "zstd.fatbin", "-o", "data.o"]).exits(0);
    sandbox.command("ar").args(["rc", "libk.a", "lz4.o", "data.o"]).exits(0);
    let names = recipes.map(|(_, name, _)| name).into_iter().chain(["data.o", "libk.a"]);
    names.map(|name| sandbox.read(name)).collect()
}

#[derive(Clone, Debug)]
enum Damage {
    Flip(u8),
    Number(u64, usize),
    CopyFrom(Index, usize),
    Cut,
}

/// Where a change counts most: the headers after a magic number, and the tables at the end.
fn fields(file: &[u8]) -> Vec<usize> {
    let magics = [&b"\x7fELF"[..], b"\x50\xed\x55\xba", b"!<arch>"];
    let starts = magics.into_iter().flat_map(|magic| memchr::memmem::find_iter(file, magic));
    let starts = starts.chain((1..6).map(|back| file.len().saturating_sub(back * 256)));
    starts.flat_map(|start| (start..file.len().min(start + 256)).step_by(4)).collect()
}

fn damage() -> impl Strategy<Value = (bool, Index, Damage)> {
    let edge = (0..64u32, -1..=1i64).prop_map(|(bit, by)| (1u64 << bit).wrapping_add_signed(by));
    let number = prop_oneof![edge, 0..4096u64, Just(u64::MAX)];
    let kind = prop_oneof![
        4 => (0..8u8).prop_map(Damage::Flip),
        8 => (number, 1..=8usize).prop_map(|(number, width)| Damage::Number(number, width)),
        2 => (any::<Index>(), 1..256usize).prop_map(|(from, size)| Damage::CopyFrom(from, size)),
        1 => Just(Damage::Cut),
    ];
    (any::<bool>(), any::<Index>(), kind)
}

fn apply(file: &mut Vec<u8>, at: usize, damage: Damage) {
    let at = at.min(file.len() - 1);
    let patch = match damage {
        Damage::Cut => return file.truncate(at + 1),
        Damage::Flip(bit) => vec![file[at] ^ 1 << bit],
        Damage::Number(number, width) => number.to_le_bytes()[..width].to_vec(),
        Damage::CopyFrom(from, size) => {
            file[from.index(file.len())..].iter().take(size).copied().collect()
        }
    };
    file[at..].iter_mut().zip(patch).for_each(|(old, new)| *old = new);
}

/// Whether the file was accepted.
fn read(file: &[u8]) -> bool {
    PEAK.store(0, Relaxed);
    let binary = reader::Binary::read(Cursor::new(file));
    assert!(PEAK.load(Relaxed) < MAX_BYTES_TO_READ);
    let kernels = binary.and_then(|mut binary| {
        let images = binary.modules.iter().flat_map(|module| &module.images);
        assert!(images.map(reader::Image::stored_size).all(|size| size <= file.len() as u64));
        binary.kernels()
    });
    assert!(PEAK.load(Relaxed) < MAX_BYTES_FOR_KERNELS);
    kernels.is_ok()
}

#[test]
fn damaged_files_are_read_or_refused() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let cases = setting("FUZZ_CASES", 5000);
    let rng_seed = RngSeed::Fixed(setting("FUZZ_SEED", 1).into());
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };

    let originals: Vec<_> = originals().into_iter().map(|file| (fields(&file), file)).collect();
    assert!(originals.iter().all(|(_, file)| read(file)));
    let refused = Cell::new(0);
    let strategy = (any::<Index>(), prop::collection::vec(damage(), 1..5));
    let outcome = TestRunner::new(config).run(&strategy, |(original, damages)| {
        let (fields, mut file) = original.get(&originals).clone();
        for (is_field, place, damage) in damages {
            let at = if is_field { *place.get(&fields) } else { place.index(file.len()) };
            apply(&mut file, at, damage);
        }
        refused.set(refused.get() + u32::from(!read(&file)));
        Ok(())
    });
    outcome.unwrap();
    println!("{} of {cases} damaged files were refused", refused.get());
    assert!((cases / 10..cases / 10 * 9).contains(&refused.get()), "the damage misses its mark");
}
