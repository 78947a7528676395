//! Reads a command line that another build tool wrote, and sets its files apart from its flags.

use super::table::{Arg, Role, parse, words_of};
use std::path::Path;

/// A command that compiles one CUDA source to one object. Paths are as they were typed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Invocation {
    pub(crate) nvcc: String,
    pub(crate) source: String,
    pub(crate) object: String,
    pub(crate) depfile: Option<Depfile>,
    /// All other words, in their order.
    pub(crate) flags: Vec<String>,
}

/// The list of headers that a command asks for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Depfile {
    pub(crate) path: String,
    pub(crate) target: String,
    pub(crate) lists_system_headers: bool,
    pub(crate) has_a_rule_for_each_header: bool,
}

/// The options that say what to make, and where. Each may be given once.
const FILE_OPTIONS: [&str; 9] = ["-c", "-dc", "-dw", "-o", "-MD", "-MMD", "-MF", "-MT", "-MP"];

/// The flags among these that name architectures, as a list for `ArchSpec`.
pub(crate) fn architecture_list<'a>(args: impl Iterator<Item = &'a Arg>) -> String {
    words_of(&Vec::from_iter(args.filter(|arg| arg.role == Role::Architecture))).join(" ")
}

impl Invocation {
    /// `words` start with the program, and `folder` is where it runs. `None` for any other kind of
    /// command, such as a link or a compile of several files.
    pub(crate) fn read(folder: &Path, words: &[String]) -> Option<Self> {
        let (nvcc, words) = words.split_first()?;
        if Path::new(nvcc).file_stem()? != "nvcc" {
            return None;
        }
        let (mut of_files, mut sources, mut flags) = (Vec::new(), Vec::new(), Vec::new());
        let mut language = None;
        for arg in parse(words) {
            if FILE_OPTIONS.contains(&arg.option) {
                if of_files.iter().any(|(option, _)| *option == arg.option) {
                    return None;
                }
                flags.extend((arg.option == "-dc").then(|| "-rdc=true".to_owned()));
                flags.extend((arg.option == "-dw").then(|| "-rdc=false".to_owned()));
                of_files.push((arg.option, arg.values.concat()));
            } else if arg.role == Role::Output || ["-M", "-MM"].contains(&arg.option) {
                return None;
            } else if arg.option.is_empty() && folder.join(&arg.words[0]).is_file() {
                // A word that names no file is the value of an option that the table lacks.
                sources.extend(arg.words);
            } else {
                if arg.option == "-x" {
                    language = arg.values.last().cloned();
                }
                flags.extend(arg.words);
            }
        }
        let value =
            |name: &str| Some(of_files.iter().find(|(option, _)| *option == name)?.1.clone());
        let has = |name: &str| value(name).is_some();

        let [source] = <[String; 1]>::try_from(sources).ok()?;
        let is_cuda = language.map_or(source.ends_with(".cu"), |language| language == "cu");
        if !is_cuda || !(has("-c") || has("-dc") || has("-dw")) {
            return None;
        }
        let stem = Path::new(&source).file_stem()?.to_str()?;
        let object = value("-o").unwrap_or(format!("{stem}.o"));
        let depfile = match (has("-MD"), has("-MMD")) {
            (true, true) => return None,
            (false, false) if has("-MF") || has("-MT") || has("-MP") => return None,
            (false, false) => None,
            (lists_system_headers, _) => Some(Depfile {
                path: value("-MF")
                    .or(Path::new(&object).with_extension("d").to_str().map(Into::into))?,
                target: value("-MT").unwrap_or(object.clone()),
                lists_system_headers,
                has_a_rule_for_each_header: has("-MP"),
            }),
        };
        // Such as /dev/null, which must not be replaced.
        let is_special = |path: &String| {
            let metadata = folder.join(path).symlink_metadata();
            ["", "-"].contains(&path.as_str()) || metadata.is_ok_and(|it| !it.is_file())
        };
        if object == source || is_special(&object) || depfile.iter().any(|it| is_special(&it.path))
        {
            return None;
        }
        Some(Self { nvcc: nvcc.clone(), source, object, depfile, flags })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Option<Invocation> {
        let folder = tempfile::tempdir().unwrap();
        for name in ["k.cu", "j.cu", "h.cpp"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        Invocation::read(folder.path(), &Vec::from_iter(line.split(' ').map(String::from)))
    }

    #[test]
    fn sets_files_apart_from_flags() {
        let line =
            "/c/nvcc -Werror all-warnings -MD -MT t -MF k.dep -x cu -dc h.cpp -o k.o -include j.cu";
        let depfile = Depfile {
            path: "k.dep".into(),
            target: "t".into(),
            lists_system_headers: true,
            has_a_rule_for_each_header: false,
        };
        let found = read(line).unwrap();
        assert_eq!(found.flags.join(" "), "-Werror all-warnings -x cu -rdc=true -include j.cu");
        assert_eq!(
            (&*found.source, &*found.object, found.depfile),
            ("h.cpp", "k.o", Some(depfile))
        );

        let found = read("nvcc --compile k.cu -MMD").unwrap();
        assert_eq!((&*found.object, &*found.depfile.unwrap().path), ("k.o", "k.d"));
    }

    #[test]
    fn knows_no_other_kind_of_command() {
        let others = "sccache nvcc -c k.cu;clang++ -c k.cu;nvcc k.cu;nvcc -c k.cu j.cu;nvcc -c h.cpp;\
                      nvcc -c -x c++ k.cu;nvcc -c missing.cu;nvcc -c -ptx k.cu;nvcc -M -c k.cu;\
                      nvcc -c k.cu -o a -o b;nvcc -c k.cu -o .;nvcc -c k.cu -o k.cu;\
                      nvcc -c k.cu -MF k.d;nvcc -c k.cu -o;nvcc --version";
        for line in others.split(';') {
            assert_eq!(read(line), None, "{line}");
        }
    }
}
