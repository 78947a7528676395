//! Lines of progress, since cargo hides what a build script prints and a long build would look hung.

use crate::base::background::Timer;
use crate::base::cargo::parse_switch;
use crate::base::{Cargo, Guarded, os};
use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The longest silence. Unless progress was asked for, none is shown before the first has passed.
const PAUSE: Duration = Duration::from_secs(15);

/// Clears cargo's own progress bar from the line.
const CLEAR_LINE: &str = "\r\x1b[K";

pub(crate) struct Progress {
    lines: Arc<Guarded<Lines>>,
    /// It breaks silences.
    _timer: Option<Timer>,
}

struct Lines {
    sink: Option<File>,
    line_start: String,
    /// What has been said so far, for as long as the build may turn out to be short.
    held_back: Option<String>,
    last_written: Instant,
    /// The steps that are under way, the oldest first.
    running: Vec<String>,
}

impl Progress {
    /// The variable is not watched: wanting to see a build is no reason to repeat it.
    pub(super) fn open(cargo: &Cargo, library: &str) -> Self {
        let terminal = if os::IS_WINDOWS { "CONOUT$" } else { "/dev/tty" };
        let value = cargo.peek("NVCC_BUILD_PROGRESS");
        let (sink, clear) = match value.as_deref().map(|value| (value, parse_switch(value))) {
            // An editor that runs cargo may have the same terminal, but it takes cargo's output.
            None if cargo.in_build_script() => (os::terminal_of_parent(), CLEAR_LINE),
            None | Some((_, Some(false))) => (None, ""),
            Some((_, Some(true))) => (File::options().write(true).open(terminal).ok(), CLEAR_LINE),
            Some((path, None)) => (open_file(cargo, path), ""),
        };
        let (is_shown, started) = (sink.is_some(), Instant::now());
        let lines = Arc::new(Guarded::new(Lines {
            sink,
            line_start: format!("{clear}nvcc-build {library}"),
            held_back: value.is_none().then(String::new),
            last_written: started,
            running: Vec::new(),
        }));
        let shared = Arc::clone(&lines);
        let tick = Box::new(move || shared.lock().break_silence(started));
        Self { lines, _timer: if is_shown { Timer::start(tick).ok() } else { None } }
    }

    pub(crate) fn say(&self, text: std::fmt::Arguments) {
        self.lines.lock().say(text);
    }

    pub(super) fn has_started(&self, step: &str) {
        self.lines.lock().running.push(step.to_owned());
    }

    pub(super) fn has_ended(&self, step: &str, seconds: f64) {
        let mut lines = self.lines.lock();
        lines.running.retain(|other| other != step);
        if seconds >= 2.0 {
            lines.say(format_args!("  {step} took {seconds:.0} s"));
        }
    }
}

impl Lines {
    fn say(&mut self, text: std::fmt::Arguments) {
        let line = format!("{}: {text}\n", self.line_start);
        match &mut self.held_back {
            Some(held_back) => *held_back += &line,
            None => self.write(&line),
        }
    }

    /// One write, so that the lines of concurrent builds do not mix.
    fn write(&mut self, text: &str) {
        if let Some(sink) = &mut self.sink {
            let _ = sink.write_all(text.as_bytes());
        }
        self.last_written = Instant::now();
    }

    /// Returns how soon the silence can next be too long.
    fn break_silence(&mut self, started: Instant) -> Duration {
        if let Some(left) = PAUSE.checked_sub(self.last_written.elapsed()) {
            return left;
        }
        if let Some(held_back) = self.held_back.take() {
            self.write(&held_back);
        }
        let steps = match &self.running[..] {
            [] => String::new(),
            [only] => format!(": {only}"),
            [oldest, others @ ..] => format!(": {oldest}, and {} more", others.len()),
        };
        self.say(format_args!("still building after {} s{steps}", started.elapsed().as_secs()));
        PAUSE
    }
}

fn open_file(cargo: &Cargo, path: &str) -> Option<File> {
    let opened = File::options().append(true).create(true).open(path);
    if let Err(cause) = &opened {
        cargo.warn(format!(
            "NVCC_BUILD_PROGRESS has no effect: cannot write to {path}: {cause}; set it to 1, or \
             to a file in a folder that exists"
        ));
    }
    opened.ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_cannot_be_written_is_named() {
        let folder = tempfile::tempdir().unwrap();
        for (name, warnings) in [("progress", 0), ("missing/progress", 1)] {
            let cargo = Cargo::from_pairs([("NVCC_BUILD_PROGRESS", folder.path().join(name))]);
            Progress::open(&cargo, "k");
            assert_eq!(cargo.warnings().iter().filter(|it| it.contains(name)).count(), warnings);
        }
    }
}
