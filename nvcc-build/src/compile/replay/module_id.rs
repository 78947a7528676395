//! Guesses a file's module id, so that cicc need not wait for cudafe++ to make it.
//!
//! The id goes into the names of the file's private symbols. It is made of the file's path and of
//! the first external name that the file defines, so few edits change it. A wrong guess costs a run
//! of cicc on a slot that was idle.

use super::cicc::Cicc;
use super::recipe::HostPass;
use super::runner::Replay;
use crate::base::Description;
use crate::engine::Action;

pub(super) enum Guess {
    Last(Vec<u8>),
    /// cicc makes the same id as cudafe++, unless the first name depends on `__CUDA_ARCH__`, or cicc
    /// needs the id before it has seen that name.
    CiccsOwn,
    None,
}

pub(super) fn guess(replay: &Replay, pass: &HostPass) -> Guess {
    // With no seed, a file that defines no external name gets a random id.
    let may_be_random = !pass.cudafe.has("--frandom-seed");
    match replay.task.look_up(&last(replay, pass)) {
        Some(id) if may_be_random && ends_in_process_id(&id.value) => Guess::None,
        Some(id) => Guess::Last(id.value),
        None if !may_be_random && replay.share_of_slots(1) > 1 => Guess::CiccsOwn,
        None => Guess::None,
    }
}

/// cicc writes its own id no later than when it has parsed the text, and so as a rule before cudafe++ ends.
pub(super) fn is_known_to_be_wrong(cicc: &Cicc, right: &[u8]) -> bool {
    match cicc.module_id {
        Some(guess) => guess != right,
        None => std::fs::read(cicc.id_file()).is_ok_and(|own| !right.starts_with(&own)),
    }
}

/// It goes into packs with cudafe++'s `result`, since cicc's results there are stored under this id.
pub(super) fn remember(replay: &Replay, pass: &HostPass, result: &Description, id: &Vec<u8>) {
    let last = last(replay, pass);
    if replay.task.look_up(&last).is_none_or(|known| known.value != *id) {
        replay.task.store_beside(result, last.description, id);
    }
}

fn last(replay: &Replay, pass: &HostPass) -> Action<'static, Vec<u8>> {
    let file = replay.describe_without_host("last module id", &pass.cudafe.options);
    Action::new("module id", file.with("unit", &replay.unit.name))
}

/// As a random id does. Any other ends in a name, or in a hash of eight digits.
fn ends_in_process_id(id: &[u8]) -> bool {
    let end = id.rsplit(|&byte| byte == b'_').next().unwrap_or_default();
    end.len() < 8 && end.iter().all(u8::is_ascii_digit)
}
