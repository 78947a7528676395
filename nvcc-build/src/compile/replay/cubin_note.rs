//! ptxas records its options in a note of the cubin. Putting the plan's number of threads back
//! makes the cubin the same on any number of slots.

use crate::base::bytes::find;
use crate::base::elf::{Elf, number};

const NOTE: &str = ".note.nv.tkinfo";

/// `used` and `planned` are numbers of threads. The plan may have no such option. Returns `None` if the
/// cubin is not of the known form.
pub(super) fn as_planned(cubin: Vec<u8>, used: usize, planned: Option<usize>) -> Option<Vec<u8>> {
    if Some(used) == planned {
        return Some(cubin);
    }
    let elf = Elf::parse(&cubin)?;
    let Some(note) = elf.section(NOTE) else {
        return Some(cubin);
    };
    let spell = |threads: Option<usize>| {
        threads.map_or(String::new(), |it| format!("-split-compile {it} "))
    };
    // The note is three numbers, its owner's name, and texts of which the options are the last.
    let start = 12 + (number(note, 0, 4)? as usize).next_multiple_of(4);
    let end = note.iter().rposition(|&byte| byte != 0)? + 1;
    let at = find(note, spell(Some(used)).as_bytes()).filter(|&at| at > start)?;
    if start + number(note, 4, 4)? as usize != note.len()
        || note.len() != (end + 1).next_multiple_of(4)
    {
        return None;
    }
    let mut new =
        [&note[..at], spell(planned).as_bytes(), &note[at + spell(Some(used)).len()..end]].concat();
    new.resize((new.len() + 1).next_multiple_of(4), 0);
    let length = u32::try_from(new.len() - start).ok()?;
    new[4..8].copy_from_slice(&length.to_le_bytes());
    elf.with_section(NOTE, &new)
}
