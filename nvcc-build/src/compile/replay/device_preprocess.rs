//! Preprocesses a source for one architecture.

use super::Halt;
use super::preprocess::{Preprocessed, Preprocessing};
use super::recipe::{Command, DevicePass};
use super::runner::Replay;
use crate::base::Result;
use crate::engine::{Lane, Step};
use crate::plan::OPTIMISATION_MACROS;

const PLAIN_LEVELS: [&str; 8] = ["-O", "-O0", "-O1", "-O2", "-O3", "-Os", "-Oz", "-Og"];

/// The host's `-O` and `-g` reach this step too. They change which inline functions the C library
/// defines, which would keep debug and release builds from sharing cicc's work; so it runs as
/// in a release build, unless any other code can tell.
pub(super) fn preprocess<'a>(
    replay: &Replay,
    lane: &mut Lane,
    pass: &DevicePass,
) -> Result<Preprocessed<'a>, Halt> {
    let step = Step::light(format!("preprocess {}", pass.arch), replay.urgency);
    let submit = |replay: &Replay, lane: &mut Lane, command: &Command| {
        Preprocessing::of_source(replay, step.clone(), command).submit(replay, lane)
    };
    let planned = &pass.preprocess;
    let level = planned.starting_with("-O");
    // `-Ofast` also turns fast math on, which has macros of its own.
    if level.is_some_and(|level| !PLAIN_LEVELS.contains(&level)) {
        return submit(replay, lane, planned);
    }
    let mut as_release = planned.clone();
    as_release.options.retain(|option| !option.starts_with("-O") && !option.starts_with("-g"));
    as_release.options.push("-O3".into());
    if level == Some("-O3") && planned.starting_with("-g").is_none() {
        return submit(replay, lane, &as_release);
    }
    // An `#error` may object to the level.
    match submit(&replay.tentatively(), lane, &as_release) {
        Ok(text) if !can_tell_the_level(replay, &text) => Ok(text),
        _ => submit(replay, lane, planned),
    }
}

fn can_tell_the_level(replay: &Replay, text: &Preprocessed) -> bool {
    let inputs = replay.task.inputs;
    let can_tell = |file: &str| !(inputs.is_system(file) && is_of_the_c_library(file));
    let is_used = |name: &&str| inputs.mentions(&text.reads, &replay.unit.defines, name, can_tell);
    OPTIMISATION_MACROS.iter().any(is_used)
}

/// Other libraries may be installed in the system's folders too, and may have device code.
fn is_of_the_c_library(file: &str) -> bool {
    const NAMES: &str = "argz.h byteswap.h ctype.h dirent.h endian.h error.h fcntl.h features.h fenv.h \
        inttypes.h libintl.h math.h mqueue.h pthread.h setjmp.h stdio.h stdlib.h string.h strings.h \
        threads.h unistd.h wchar.h";
    let is_in_its_folder =
        ["/bits/", "/c++/", "/gcc/", "/netinet/", "/sys/"].iter().any(|it| file.contains(it));
    let name = file.rsplit_once("/include/").map_or(file, |(_, name)| name);
    is_in_its_folder || NAMES.split(' ').any(|known| known == name)
}
