//! Guesses a file's module id, so that cicc need not wait for cudafe++ to make it.
//!
//! The id goes into the names of the file's private symbols. It is made of the file's path and of
//! the first external name that the file defines, so few edits change it. cicc is ended once the
//! guess is known to be wrong.

use super::recipe::HostPass;
use super::runner::Replay;
use crate::base::{Description, fs};
use crate::engine::Action;

pub(super) enum Guess {
    Last(Vec<u8>),
    /// cicc makes the same id as cudafe++, unless the first name depends on `__CUDA_ARCH__`, or cicc
    /// needs the id before it has seen that name, as in most of ggml's files.
    CiccsOwn,
}

impl Guess {
    pub(super) fn of(replay: &Replay, pass: &HostPass) -> Option<Self> {
        if let Some(id) = replay.task.look_up(&last(replay, pass)) {
            return Some(Self::Last(id.value));
        }
        let is_free = replay.share_of_slots(1) > 1 && replay.context.engine.jobs.has_idle_slot();
        is_free.then_some(Self::CiccsOwn)
    }

    /// What cicc is given.
    pub(super) fn id(&self) -> Option<&[u8]> {
        match self {
            Self::Last(id) => Some(id),
            Self::CiccsOwn => None,
        }
    }

    /// cicc writes its own id to a file before it starts to optimise. It may be doing so at this moment.
    pub(super) fn is_known_to_be_wrong(&self, replay: &Replay, right: &[u8]) -> bool {
        if let Self::Last(id) = self {
            return id != right;
        }
        for file in fs::children(&replay.file("")) {
            let is_id = file.extension().is_some_and(|ending| ending == "id");
            if is_id && std::fs::read(file).is_ok_and(|own| !right.starts_with(&own)) {
                return true;
            }
        }
        false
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
    // The seed differs between a project's build folders, and most ids do not.
    let file = replay.describe_without_host("last module id", &pass.cudafe.options_but_seed());
    Action::new("module id", file)
}
