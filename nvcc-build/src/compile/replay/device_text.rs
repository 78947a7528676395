//! Preprocesses a source for one architecture.

use super::Halt;
use super::preprocess::{Preprocessed, Request};
use super::recipe::Front;
use super::runner::Replay;
use crate::base::Result;

use crate::engine::{Lane, Step};
use crate::plan::OPTIMISATION_MACROS;

const PLAIN_LEVELS: [&str; 8] = ["-O", "-O0", "-O1", "-O2", "-O3", "-Os", "-Oz", "-Og"];

/// The host's `-O` and `-g` reach this step too. They change which inline functions the C library
/// defines, which would keep debug and release builds from sharing cicc's work; so they are
/// levelled, unless any other code can tell.
pub(super) fn preprocess<'a>(
    replay: &Replay,
    lane: &mut Lane,
    front: &Front,
) -> Result<Preprocessed<'a>, Halt> {
    let name = format!("preprocess {}", front.arch);
    let step = Step::light(&name, replay.urgency_before_cicc(&[&name]));
    let level = front.preprocess.options.iter().rfind(|option| option.starts_with("-O"));
    let as_planned = |lane: &mut Lane| {
        Request::of_source(replay, step.clone(), front.preprocess.clone()).submit(replay, lane)
    };
    // `-Ofast` also turns fast math on, which has macros of its own.
    if level.is_some_and(|level| !PLAIN_LEVELS.contains(&level.as_str())) {
        return as_planned(lane);
    }
    let mut levelled = front.preprocess.clone();
    levelled.options.retain(|option| !option.starts_with("-O") && !option.starts_with("-g"));
    levelled.options.push("-O3".into());
    let has_debug = front.preprocess.options.iter().any(|option| option.starts_with("-g"));
    if level.is_some_and(|level| level == "-O3") && !has_debug {
        return Request::of_source(replay, step, levelled).submit(replay, lane);
    }
    // An `#error` may object to the level.
    let Ok(text) =
        Request::of_source(replay, step.clone(), levelled).submit(&replay.tentatively(), lane)
    else {
        return as_planned(lane);
    };

    let inputs = replay.task.inputs;
    let can_tell = |file: &str| !(inputs.is_system(file) && is_of_the_c_library(file));
    let is_used = |name: &&str| inputs.mentions(&text.reads, &replay.unit.defines, name, can_tell);
    if OPTIMISATION_MACROS.iter().any(is_used) {
        return as_planned(lane);
    }
    Ok(text)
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
