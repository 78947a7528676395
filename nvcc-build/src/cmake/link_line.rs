//! Reads the link line that CMake would give a program.
//!
//! Cargo takes libraries and options as two lists, so an option that depends on its place cannot be
//! passed on. Each library gets the state that such options have left the linker in.

use crate::base::{Error, ErrorKind, Result};
use crate::plan::{Entry, LinkLine, LinkerState, Location};
use std::path::Path;

/// The options of link.exe that a library can depend on. The rest describe the probe program.
const KEPT_MSVC_OPTIONS: [&str; 5] =
    ["DEFAULTLIB", "DELAYLOAD", "EXPORT", "INCLUDE", "NODEFAULTLIB"];

/// The linker's options whose value must not be read as a word of its own, without their dashes.
const TAKE_A_VALUE: [&str; 10] =
    ["R", "T", "exclude-libs", "force_load", "h", "plugin", "rpath", "rpath-link", "soname", "z"];

/// Those that depend on their place, and that nothing in cargo can stand for.
const INEXPRESSIBLE: [&str; 5] =
    ["add-needed", "b", "copy-dt-needed-entries", "format", "start-lib"];

impl LinkLine {
    /// `build_dir` is the base of relative paths. The compiler's own flags, such as `-O3`, are dropped.
    pub(super) fn parse(arguments: &[String], build_dir: &Path, msvc: bool) -> Result<Self> {
        let mut line = Self::default();
        if msvc {
            for argument in arguments {
                line.add_msvc_argument(argument, build_dir);
            }
            return Ok(line);
        }
        let only_archives = arguments.iter().any(|it| it == "-static" || it == "-static-pie");
        let mut state = LinkerState { only_archives, ..LinkerState::default() };
        let mut pushed = Vec::new();
        let mut words = linker_words(arguments, build_dir).into_iter();
        while let Some(word) = words.next() {
            // The linker takes a long option with one dash or with two.
            let option = word.strip_prefix('-').map_or("", |rest| rest.trim_start_matches('-'));
            let (name, attached) = option.split_once('=').unwrap_or((option, ""));
            let mut value = |attached: &str| match attached {
                "" => words.next().unwrap_or_default(),
                _ => attached.to_owned(),
            };
            match name {
                "push-state" => pushed.push(state),
                "pop-state" => state = pushed.pop().unwrap_or(state),
                "whole-archive" => state.whole_archive = true,
                "no-whole-archive" => state.whole_archive = false,
                "as-needed" => state.as_needed = Some(true),
                "no-as-needed" => state.as_needed = Some(false),
                "Bstatic" | "dn" | "non_shared" | "static" => state.only_archives = true,
                "Bdynamic" | "dy" | "call_shared" => state.only_archives = false,
                // All libraries will be searched as one group.
                "start-group" | "end-group" | "(" | ")" => {}
                // CMake 4 asks for a depfile of the probe.
                "dependency-file" => drop(value(attached)),
                "library-path" => line.search_dirs.push(build_dir.join(value(attached))),
                "library" => line.add_name(value(attached), state),
                "u" | "undefined" | "require-defined" => {
                    let symbol = value(attached);
                    line.add_option(&[word.split('=').next().unwrap_or_default(), &symbol]);
                    line.undefined.push(symbol);
                }
                // `-uSYMBOL`, as against `-unresolved-symbols=..` and `-undefined-version`.
                _ if word.starts_with("-u") && !word[1..].contains(['-', '=']) => {
                    line.add_option(&["-u", &word[2..]]);
                    line.undefined.push(word[2..].to_owned());
                }
                _ if INEXPRESSIBLE.contains(&name) => return Err(inexpressible(&word)),
                _ if TAKE_A_VALUE.contains(&option) => line.add_option(&[&word, &value("")]),
                _ if word.starts_with("-L") => {
                    line.search_dirs.push(build_dir.join(value(&word[2..])))
                }
                _ if word.starts_with("-l") => line.add_name(value(&word[2..]), state),
                "" if word.starts_with('@') => return Err(inexpressible(&word)),
                "" if is_linkable(&word) => line.add(Location::File(build_dir.join(word)), state),
                _ => {
                    line.needs_its_options |= name == "wrap";
                    line.add_option(&[&word]);
                }
            }
        }
        Ok(line)
    }

    fn add(&mut self, location: Location, state: LinkerState) {
        self.libraries.push(Entry { location, state });
    }

    fn add_name(&mut self, name: String, state: LinkerState) {
        if name == "stdc++" && state.only_archives {
            self.host_flags.push("-static-libstdc++".into());
        }
        self.add(Location::Name(name), state);
    }

    fn add_option(&mut self, words: &[&str]) {
        // `-Wl,` would split a word at its comma.
        if words.iter().any(|word| word.contains(',')) {
            for word in words {
                self.options.extend(["-Xlinker".to_owned(), word.to_string()]);
            }
        } else {
            self.options.push(format!("-Wl,{}", words.join(",")));
        }
    }

    fn add_msvc_argument(&mut self, argument: &str, build_dir: &Path) {
        let option = |name: &str| {
            let (head, value) = argument.strip_prefix(['/', '-'])?.split_once(':')?;
            head.eq_ignore_ascii_case(name).then_some(value)
        };
        let state = LinkerState::default();
        let (name, ending) = argument.rsplit_once('.').unwrap_or_default();
        if let Some(dir) = option("LIBPATH") {
            self.search_dirs.push(build_dir.join(dir));
        } else if let Some(file) = option("WHOLEARCHIVE") {
            let state = LinkerState { whole_archive: true, ..state };
            self.add(Location::File(build_dir.join(file)), state);
        } else if KEPT_MSVC_OPTIONS.iter().any(|name| option(name).is_some()) {
            self.options.push(argument.to_owned());
        } else if ["IMPLIB", "OUT"].iter().any(|name| option(name).is_some()) {
            // These name the probe's own output.
        } else if ending.eq_ignore_ascii_case("obj") {
            self.add(Location::File(build_dir.join(argument)), state);
        } else if ending.eq_ignore_ascii_case("lib") {
            // The project's own libraries have no folder when they lie at the top.
            let file = build_dir.join(argument);
            if name.contains('/') || file.exists() {
                self.add(Location::File(file), state)
            } else {
                self.add(Location::Name(name.to_owned()), state)
            }
        }
    }
}

/// The words that the compiler would pass to the linker for these arguments.
fn linker_words(arguments: &[String], build_dir: &Path) -> Vec<String> {
    let mut words = Vec::new();
    let mut arguments = arguments.iter().cloned();
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "-Xlinker" => words.extend(arguments.next()),
            "-L" | "-l" | "-T" | "-u" | "-z" => {
                words.push(argument);
                words.extend(arguments.next());
            }
            "-pthread" => words.push("-lpthread".into()),
            "-rdynamic" => words.push("-export-dynamic".into()),
            // The value of each is a file, and is not for the linker.
            "--config" | "-imacros" | "-include" | "-specs" => drop(arguments.next()),
            text if text.starts_with("-unwindlib=") => {}
            text if text.starts_with("-Wl,") => words.extend(text[4..].split(',').map(Into::into)),
            text if ["-L", "-l", "-T", "-u", "@"].iter().any(|start| text.starts_with(start)) => {
                words.push(argument)
            }
            text if text.starts_with('-') => {}
            text if is_linkable(text) => words.push(argument),
            // Such as a linker script.
            text if build_dir.join(text).is_file() => {
                words.push(build_dir.join(text).display().to_string())
            }
            _ => {}
        }
    }
    words
}

fn inexpressible(word: &str) -> Error {
    let message = format!("the CMake project links with {word}, which cargo cannot express");
    Error::new(ErrorKind::Link, message)
        .note("cargo takes libraries and options as two lists, so no option keeps its place")
        .help(
            "name each library in `target_link_libraries`, or put that part into a shared library",
        )
}

/// Tells a library or an object from the value of some option.
fn is_linkable(word: &str) -> bool {
    [".a", ".o", ".so"].iter().any(|it| word.ends_with(it)) || word.contains(".so.")
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::path::PathBuf;

    fn try_parse(line: &str, msvc: bool) -> Result<LinkLine> {
        let arguments: Vec<_> = line.split_whitespace().map(String::from).collect();
        LinkLine::parse(&arguments, Path::new("/b"), msvc)
    }

    /// Each library, and a word for each part of its state.
    fn parse(line: &str, msvc: bool) -> (Vec<String>, LinkLine) {
        let line = try_parse(line, msvc).unwrap();
        let describe = |Entry { location, state }: &Entry| {
            let mut text = match location {
                Location::File(path) => path.display().to_string().replace('\\', "/"),
                Location::Name(name) => name.clone(),
            };
            text += if state.whole_archive { " whole" } else { "" };
            text += if state.only_archives { " static" } else { "" };
            text + if state.as_needed == Some(false) { " kept" } else { "" }
        };
        (line.libraries.iter().map(describe).collect(), line)
    }

    #[test]
    fn keeps_libraries_and_linker_options_only() {
        let (libraries, line) = parse(
            "-O3 -isystem /usr/x -L/cuda/lib -Wl,-L,sub -Wl,-z,defs -u start sub/liba.a /x/libb.so.1 \
             -pthread -l m -Wl,--exclude-libs,liba.a,-lz -Xlinker --defsym=a=b,c -rdynamic",
            false,
        );
        assert_eq!(libraries, ["/b/sub/liba.a", "/x/libb.so.1", "pthread", "m", "z"]);
        assert_eq!(line.search_dirs, ["/cuda/lib", "/b/sub"].map(PathBuf::from));
        assert_eq!(
            line.options.join(" "),
            "-Wl,-z,defs -Wl,-u,start -Wl,--exclude-libs,liba.a -Xlinker --defsym=a=b,c -Wl,-export-dynamic"
        );
        assert_eq!((line.undefined, line.needs_its_options), (vec!["start".into()], false));
    }

    #[test]
    fn each_state_ends_where_the_linker_ends_it() {
        let (libraries, line) = parse(
            "a.a -Wl,--push-state,--whole-archive,-Bstatic b.a -Wl,--pop-state -Xlinker -whole-archive \
             c.a -Wl,d.a,--no-whole-archive,-dn,-le,-Bdynamic,--no-as-needed -lf -Wl,--as-needed,-( -lg",
            false,
        );
        assert_eq!(
            libraries.join(", "),
            "/b/a.a, /b/b.a whole static, /b/c.a whole, /b/d.a whole, e static, f kept, g"
        );
        assert!(line.options.is_empty());
    }

    #[test]
    fn what_cannot_be_expressed_is_refused_by_name() {
        for word in ["-b", "--format=binary", "--start-lib", "@more"] {
            let error = try_parse(&format!("-Wl,{word} a.o"), false).unwrap_err();
            assert!(error.message().contains(word), "{error}");
        }
    }

    #[test]
    fn reads_the_spelling_of_msvc() {
        let (libraries, line) = parse(
            "/machine:x64 -LIBPATH:/cuda/lib Debug/a.lib /WHOLEARCHIVE:b.lib c.obj User32.Lib \
             /NODEFAULTLIB:libcmt.lib /implib:probe.lib",
            true,
        );
        assert_eq!(libraries, ["/b/Debug/a.lib", "/b/b.lib whole", "/b/c.obj", "User32"]);
        assert_eq!(line.options, ["/NODEFAULTLIB:libcmt.lib"]);
        assert_eq!(line.search_dirs, [PathBuf::from("/cuda/lib")]);
    }
}
