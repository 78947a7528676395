//! Damaged packs must not make their reader panic, hang, eat memory or accept other records.
//!
//! `FUZZ_CASES` and `FUZZ_SEED` give a longer or another run.

#[path = "support/memory.rs"]
mod memory;
#[path = "../src/pack.rs"]
#[expect(dead_code, reason = "only the format is tested here")]
mod pack;

use memory::PEAK;
use pack::Pack;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::io::Cursor;
use std::sync::atomic::Ordering::Relaxed;

const HEADER: usize = 72;
const ROOM: u64 = 1 << 20;
const MAX_MEMORY: usize = 32 << 20;

fn write(records: &[Vec<u8>]) -> (Vec<u8>, u64) {
    let mut file = Cursor::new(Vec::new());
    let sizes = pack::write(&mut file, records.iter().cloned()).unwrap();
    (file.into_inner(), sizes.unpacked)
}

/// Gives a damaged stream a right checksum, so that it reaches the decompressor.
fn resealed(mut file: Vec<u8>, unpacked: u64) -> Vec<u8> {
    file.resize(file.len().max(HEADER), 0);
    pack::seal(Cursor::new(&mut file), unpacked).unwrap();
    file
}

fn read(file: &[u8], room: u64) -> Result<Vec<Vec<u8>>, String> {
    PEAK.store(0, Relaxed);
    let checked = Pack::check(Cursor::new(file), room);
    assert!(PEAK.load(Relaxed) < MAX_MEMORY, "{} bytes", PEAK.load(Relaxed));
    let mut records = Vec::new();
    let keep = |record: &mut dyn std::io::Read, _| {
        let mut bytes = Vec::new();
        record.read_to_end(&mut bytes)?;
        records.push(bytes);
        Ok(())
    };
    let outcome = checked.map_err(|error| format!("{error:#}"))?.for_each(keep);
    outcome.expect("a pack that passed its check can be read");
    Ok(records)
}

/// One test, since the count of memory is the whole program's.
#[test]
fn damaged_packs_are_refused() {
    let text = include_bytes!("fuzz_pack.rs");
    let records = [text[..700].to_vec(), Vec::new(), vec![7; 300], text[500..900].to_vec()];
    let (original, unpacked) = write(&records);
    assert_eq!(read(&original, ROOM).unwrap(), records);

    let refusal = |file: &[u8], room| read(file, room).unwrap_err();
    assert!(refusal(&original, unpacked - 1).contains("NVCC_BUILD_CACHE_SIZE"));
    assert!(refusal(&resealed(original.clone(), unpacked - 1), ROOM).contains("a record claims"));
    assert!(refusal(&resealed(original.clone(), 708), ROOM).contains("more than its header says"));
    let large_window = [&original[..HEADER], &[0x11, 30], &original[HEADER..]].concat();
    assert!(refusal(&resealed(large_window, unpacked), ROOM).contains("window"));

    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let rng_seed = RngSeed::Fixed(setting("FUZZ_SEED", 1).into());
    let cases = setting("FUZZ_CASES", 300);
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
    let flips = prop::collection::vec((any::<Index>(), 1..=255u8), 1..4);
    let strategy = (flips, prop::option::weighted(0.2, any::<Index>()));
    let outcome = TestRunner::new(config).run(&strategy, |(flips, cut)| {
        let mut file = original.clone();
        flips.iter().for_each(|(at, flip)| file[at.index(original.len())] ^= flip);
        file.truncate(cut.map_or(file.len(), |cut| cut.index(file.len())));
        prop_assert_eq!(read(&file, ROOM).is_ok(), file == original);
        if let Ok(records) = read(&resealed(file, unpacked), ROOM) {
            let length: usize = records.iter().map(|record| 8 + record.len()).sum();
            prop_assert_eq!(length as u64, unpacked);
        }
        Ok(())
    });
    outcome.unwrap();
}
