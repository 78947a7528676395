//! Reads the link line that CMake would give a program.

use crate::plan::{Entry, LinkLine, Location};
use std::path::Path;

/// The options of link.exe that a library can depend on. The rest describe the probe program.
const KEPT_MSVC_OPTIONS: [&str; 5] =
    ["DEFAULTLIB", "DELAYLOAD", "EXPORT", "INCLUDE", "NODEFAULTLIB"];

impl LinkLine {
    /// `build_dir` is the base of relative paths. The compiler's own flags, such as `-O3`, are dropped.
    pub(super) fn parse(arguments: &[String], build_dir: &Path, msvc: bool) -> Self {
        let mut line = Self::default();
        let mut whole = vec![false];
        let mut arguments = arguments.iter().map(String::as_str);
        while let Some(argument) = arguments.next() {
            let in_whole = whole.last() == Some(&true);
            if msvc {
                line.add_msvc_argument(argument, build_dir);
            } else if let Some(options) = argument.strip_prefix("-Wl,") {
                line.add_linker_options(options, &mut whole);
            } else if argument == "-Xlinker" {
                line.add_linker_options(arguments.next().unwrap_or_default(), &mut whole);
            } else if let Some(dir) = value_of("-L", argument, &mut arguments) {
                line.search_dirs.push(build_dir.join(dir));
            } else if let Some(name) = value_of("-l", argument, &mut arguments) {
                line.add(Location::Name(name.to_owned()), in_whole);
            } else if argument == "-u" {
                let symbol = arguments.next().unwrap_or_default();
                line.options.push(format!("-Wl,-u,{symbol}"));
            } else if argument == "-pthread" {
                line.add(Location::Name("pthread".to_owned()), false);
            } else if !argument.starts_with('-') && is_linkable(argument) {
                line.add(Location::File(build_dir.join(argument)), in_whole);
            }
        }
        line
    }

    fn add_msvc_argument(&mut self, argument: &str, build_dir: &Path) {
        let option = |name: &str| {
            let (head, value) = argument.strip_prefix(['/', '-'])?.split_once(':')?;
            head.eq_ignore_ascii_case(name).then_some(value)
        };
        let (name, ending) = argument.rsplit_once('.').unwrap_or_default();
        if let Some(dir) = option("LIBPATH") {
            self.search_dirs.push(build_dir.join(dir));
        } else if let Some(file) = option("WHOLEARCHIVE") {
            self.add(Location::File(build_dir.join(file)), true);
        } else if KEPT_MSVC_OPTIONS.iter().any(|name| option(name).is_some()) {
            self.options.push(argument.to_owned());
        } else if ["IMPLIB", "OUT"].iter().any(|name| option(name).is_some()) {
            // These name the probe's own output.
        } else if ending.eq_ignore_ascii_case("obj") {
            self.add(Location::File(build_dir.join(argument)), false);
        } else if ending.eq_ignore_ascii_case("lib") {
            // The project's own libraries have no folder when they lie at the top.
            let file = build_dir.join(argument);
            if name.contains('/') || file.exists() {
                self.add(Location::File(file), false)
            } else {
                self.add(Location::Name(name.to_owned()), false)
            }
        }
    }

    /// Options that depend on their place cannot pass through rustc, so they are applied here.
    fn add_linker_options(&mut self, options: &str, whole: &mut Vec<bool>) {
        let mut kept = Vec::new();
        for option in options.split(',') {
            match option {
                "--push-state" => whole.push(whole.last() == Some(&true)),
                "--pop-state" => drop(whole.pop()),
                "--whole-archive" | "--no-whole-archive" => {
                    whole.pop();
                    whole.push(option == "--whole-archive");
                }
                "--start-group" | "--end-group" | "-Bstatic" | "-Bdynamic" | "--as-needed"
                | "--no-as-needed" => {}
                // CMake 4 asks for a depfile of the probe.
                _ if option.starts_with("--dependency-file") => {}
                _ => kept.push(option),
            }
        }
        if !kept.is_empty() {
            self.options.push(format!("-Wl,{}", kept.join(",")));
        }
    }

    /// rustc takes each library once. CMake repeats archives that need each other, and linking
    /// those whole serves the same end.
    fn add(&mut self, location: Location, mut whole_archive: bool) {
        if let Some(at) = self.libraries.iter().position(|it| it.location == location) {
            let needed_in_between = at + 1 < self.libraries.len();
            let earlier = self.libraries.remove(at);
            whole_archive |= earlier.whole_archive
                || (needed_in_between && matches!(location, Location::File(_)));
        }
        self.libraries.push(Entry { location, whole_archive });
    }
}

/// The value of `-Lvalue` or of `-L value`.
fn value_of<'a>(
    option: &str,
    argument: &'a str,
    rest: &mut impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    match argument.strip_prefix(option)? {
        "" => rest.next(),
        value => Some(value),
    }
}

/// Tells a library or an object from the value of some compiler flag.
fn is_linkable(argument: &str) -> bool {
    [".a", ".o", ".so"].iter().any(|it| argument.ends_with(it)) || argument.contains(".so.")
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::path::PathBuf;

    fn parse(line: &str, msvc: bool) -> (Vec<String>, LinkLine) {
        let arguments: Vec<_> = line.split(' ').map(String::from).collect();
        let line = LinkLine::parse(&arguments, Path::new("/b"), msvc);
        let describe = |library: &Entry| {
            let whole = if library.whole_archive { "!" } else { "" };
            match &library.location {
                Location::File(path) => format!("{}{whole}", path.display()).replace('\\', "/"),
                Location::Name(name) => format!("{name}{whole}"),
            }
        };
        (line.libraries.iter().map(describe).collect(), line)
    }

    #[test]
    fn keeps_libraries_and_linker_options_only() {
        let (libraries, line) = parse(
            "-O3 -isystem /usr/x -L/cuda/lib -L sub -Wl,-z,defs -u start sub/liba.a /x/libb.so.1 -pthread -l m",
            false,
        );
        assert_eq!(libraries, ["/b/sub/liba.a", "/x/libb.so.1", "pthread", "m"]);
        assert_eq!(line.search_dirs, ["/cuda/lib", "/b/sub"].map(PathBuf::from));
        assert_eq!(line.options, ["-Wl,-z,defs", "-Wl,-u,start"]);
    }

    #[test]
    fn whole_archive_ends_where_cmake_ends_it() {
        let (libraries, line) = parse(
            "a.a -Wl,--push-state,--whole-archive b.a -Wl,--pop-state c.a -Xlinker --whole-archive d.a -Wl,--no-whole-archive e.a",
            false,
        );
        assert_eq!(libraries, ["/b/a.a", "/b/b.a!", "/b/c.a", "/b/d.a!", "/b/e.a"]);
        assert!(line.options.is_empty());
    }

    #[test]
    fn archives_that_need_each_other_are_linked_whole() {
        let (libraries, _) = parse("-ldl a.a b.a a.a b.a c.a c.a -ldl", false);
        assert_eq!(libraries, ["/b/a.a!", "/b/b.a!", "/b/c.a", "dl"]);
    }

    #[test]
    fn reads_the_spelling_of_msvc() {
        let (libraries, line) = parse(
            "/machine:x64 -LIBPATH:/cuda/lib Debug/a.lib /WHOLEARCHIVE:b.lib c.obj User32.Lib \
             /NODEFAULTLIB:libcmt.lib /implib:probe.lib",
            true,
        );
        assert_eq!(libraries, ["/b/Debug/a.lib", "/b/b.lib!", "/b/c.obj", "User32"]);
        assert_eq!(line.options, ["/NODEFAULTLIB:libcmt.lib"]);
        assert_eq!(line.search_dirs, [PathBuf::from("/cuda/lib")]);
    }
}
