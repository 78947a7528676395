//! The user's arguments for nvcc and its host compiler, read once from all their sources.

mod architectures;
mod compression;
#[cfg(any(feature = "cli", feature = "cmake"))]
mod invocation;
mod parsing;
pub(crate) mod removal;
mod table;

pub(crate) use architectures::ArchFlags;
#[cfg(any(feature = "cli", feature = "cmake"))]
pub(crate) use invocation::{Invocation, architecture_list};
pub(crate) use parsing::ParsingArg;
pub(crate) use table::{Arg, Role, parse, words_of};

use crate::base::collections::{Gather, PushAll, SortedSet};
use crate::base::text::split_words;
use crate::base::{Cargo, Result};
use std::path::{Path, PathBuf};
use table::{split_outside_quotes, words_in};

pub(crate) const VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

/// Who gave an argument. One in a file of options belongs to whoever named the file.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Origin {
    /// One of `VARIABLES`.
    Variable(&'static str),
    Script,
    Group(String),
    /// `CFLAGS` or `CXXFLAGS`, which reach no `.cu` file.
    HostVariable,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct NvccArgs {
    /// In the order in which nvcc sees them.
    args: Vec<(Origin, Arg)>,
    host_words: Vec<(Origin, String)>,
    /// All that any word names, since an option that the table lacks may read a file too.
    files: SortedSet<PathBuf>,
}

/// Collects the arguments, and follows those that name files of more.
pub(crate) struct ArgsReader<'a> {
    cargo: &'a Cargo,
    root: &'a Path,
    found: NvccArgs,
    /// The files of options that are being read, of which one may name itself.
    open: Vec<PathBuf>,
}

impl<'a> ArgsReader<'a> {
    /// `root` is where relative paths start.
    pub(crate) fn new(cargo: &'a Cargo, root: &'a Path) -> Self {
        Self { cargo, root, found: NvccArgs::default(), open: Vec::new() }
    }

    pub(crate) fn variable(&mut self, name: &'static str) -> Result<()> {
        let text = self.cargo.get(name)?.unwrap_or_default();
        self.nvcc_words(&Origin::Variable(name), &split_outside_quotes(&text, char::is_whitespace));
        Ok(())
    }

    pub(crate) fn nvcc_words(&mut self, origin: &Origin, words: &[String]) {
        for arg in parse(words) {
            arg.words.iter().chain(&arg.values).for_each(|word| self.note_files(word));
            self.found.args.push((origin.clone(), arg.clone()));
            for value in &arg.values {
                match arg.option {
                    "-optf" => self.options_file(origin, value, Self::nvcc_words),
                    "-Xcompiler" => self.host_words(origin, &split_words(value)),
                    _ => {}
                }
            }
        }
    }

    pub(crate) fn host_words(&mut self, origin: &Origin, words: &[String]) {
        for word in words {
            self.note_files(word);
            self.found.host_words.push((origin.clone(), word.clone()));
            if let Some(file) = word.strip_prefix('@') {
                self.options_file(origin, file.trim_matches('"'), Self::host_words);
            }
        }
    }

    pub(crate) fn finish(self) -> NvccArgs {
        self.found
    }

    fn options_file(
        &mut self,
        origin: &Origin,
        name: &str,
        read: fn(&mut Self, &Origin, &[String]),
    ) {
        let path = self.root.join(name);
        if let Some(words) = words_in(&path).filter(|_| !self.open.contains(&path)) {
            self.cargo.watch(&path);
            self.open.push(path);
            read(self, origin, &words);
            self.open.pop();
        }
    }

    /// Cuts the word wherever a tool might. Reading too much into it only makes a key stricter.
    fn note_files(&mut self, word: &str) {
        for separators in [&[][..], &['=', ','], &['=', ',', ' ']] {
            for piece in word.split(separators) {
                let path = self.root.join(piece.trim_matches('"').trim_start_matches('@'));
                if path.is_file() {
                    self.cargo.watch(&path);
                    self.found.files.insert(path);
                }
            }
        }
    }
}

impl NvccArgs {
    /// Those that reach the `.cu` files of a group, or of no group.
    pub(crate) fn for_group(&self, group: Option<&str>) -> Self {
        self.for_groups(group.as_slice())
    }

    /// Those that reach the `.cu` files of no group, or of one of these.
    pub(crate) fn for_groups(&self, groups: &[&str]) -> Self {
        self.only(&|origin| match origin {
            Origin::Group(name) => groups.contains(&name.as_str()),
            other => *other != Origin::HostVariable,
        })
    }

    /// Those of one of `VARIABLES`.
    pub(crate) fn of_variable(&self, name: &'static str) -> Self {
        self.only(&|origin| *origin == Origin::Variable(name))
    }

    fn only(&self, applies: &dyn Fn(&Origin) -> bool) -> Self {
        let mut own = self.clone();
        own.args.retain(|(origin, _)| applies(origin));
        own.host_words.retain(|(origin, _)| applies(origin));
        own
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &(Origin, Arg)> {
        self.args.iter()
    }

    /// `option` is a short name in the table.
    pub(crate) fn has(&self, option: &str) -> bool {
        self.args.iter().any(|(_, arg)| arg.option == option)
    }

    pub(crate) fn last_value(&self, option: &str) -> Option<&String> {
        self.args.iter().rfind(|(_, arg)| arg.option == option)?.1.values.last()
    }

    pub(crate) fn files(&self) -> &SortedSet<PathBuf> {
        &self.files
    }

    /// All that an option is given, however often it stands.
    pub(crate) fn values(&self, option: &str) -> Vec<&str> {
        let mut values = Vec::new();
        for (_, arg) in &self.args {
            if arg.option == option {
                values.push_all(arg.values.iter().map(String::as_str));
            }
        }
        values
    }

    pub(crate) fn host_options_files(&self) -> impl Iterator<Item = &str> {
        let names = self.host_words.iter().filter_map(|(_, word)| word.strip_prefix('@'));
        names.map(|name| name.trim_matches('"'))
    }

    /// Every word, for nvcc or for the host compiler.
    pub(crate) fn words(&self) -> Vec<String> {
        self.with_host_words(&|_| true)
    }

    /// Those for the host compiler, and those that nvcc does not know and may forward to it.
    pub(crate) fn host_flags(&self) -> Vec<String> {
        self.with_host_words(&|arg| arg.option.is_empty())
    }

    fn with_host_words(&self, is_wanted: &dyn Fn(&Arg) -> bool) -> Vec<String> {
        let args = self.args.iter().map(|(_, arg)| arg).filter(|arg| is_wanted(arg)).into_vec();
        let mut words = words_of(&args);
        words.push_all(self.host_words.iter().map(|(_, word)| word.clone()));
        words
    }

    /// Whether an option such as `-Xcicc` hands this word to its tool.
    pub(crate) fn passes(&self, option: &str, word: &str) -> bool {
        self.values(option).join(" ").split_whitespace().any(|passed| passed == word)
    }

    /// Whether the device code is left for a later tool to finish, as for LTO and for OptiX.
    pub(crate) fn asks_for_intermediate_code(&self) -> bool {
        let names_lto_code = |(_, arg): &(Origin, Arg)| {
            arg.role == Role::Architecture && arg.values.iter().any(|value| value.contains("lto_"))
        };
        ["-dlto", "-lto", "-ltoir", "-optix-ir"].iter().any(|option| self.has(option))
            || self.passes("-Xcicc", "-lto")
            || self.args.iter().any(names_lto_code)
    }

    /// Whether any word holds this absolute path, whatever its option.
    pub(crate) fn names_folder(&self, folder: &str) -> bool {
        self.words().iter().any(|word| word.contains(folder))
    }

    /// The folders that they add to the search for headers.
    pub(crate) fn search_folders(&self) -> Vec<String> {
        let args = self.parsing(Vec::new()).into_iter();
        args.filter(ParsingArg::names_a_search_folder).map(|arg| arg.value).into_vec()
    }

    /// In the order in which nvcc hands them to the preprocessor. `own` are those that this crate
    /// puts on the command line.
    pub(crate) fn parsing(&self, own: Vec<ParsingArg>) -> Vec<ParsingArg> {
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for (origin, arg) in self.args.iter().filter(|(_, arg)| arg.role == Role::Parsing) {
            let list =
                if *origin == Origin::Variable(VARIABLES[0]) { &mut before } else { &mut after };
            list.push_all(arg.values.iter().map(|value| ParsingArg::new(arg.option, value)));
        }
        let for_host = ParsingArg::among(self.host_words.iter().map(|(_, word)| word));
        [for_host, before, own, after].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn read(root: &Path, flags: &str, appended: &str) -> NvccArgs {
        let cargo = Cargo::from_pairs([(VARIABLES[1], appended)]);
        let mut reader = ArgsReader::new(&cargo, root);
        let words: Vec<_> = flags.split_whitespace().map(String::from).collect();
        reader.nvcc_words(&Origin::Script, &words);
        reader.variable(VARIABLES[1]).unwrap();
        reader.finish()
    }

    fn parsing(args: &NvccArgs) -> String {
        args.parsing(Vec::new()).iter().map(ParsingArg::word).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_spelling_from_each_source_means_the_same() {
        let root = tempfile::tempdir().unwrap();
        let spellings = "-DA=1;-D A=1;-D=A=1;--define-macro A=1;--define-macro=A=1;\
                         -Xcompiler -DA=1;--compiler-options=-D,A=1;-Xcompiler=@host";
        std::fs::write(root.path().join("host"), "-DA=1\r\n@host").unwrap();
        for words in spellings.split(';') {
            std::fs::write(root.path().join("file"), words).unwrap();
            for (flags, appended) in [(words, ""), ("", words), ("-optf file", "")] {
                assert_eq!(parsing(&read(root.path(), flags, appended)), "-DA=1", "{words}");
            }
        }
    }

    #[test]
    fn a_file_of_options_may_have_any_line_ends_and_letters() {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join("file"), b"-DA\r-DB\r\n-DC=\xe9\n-DD").unwrap();
        assert_eq!(parsing(&read(root.path(), "-optf file", "")), "-DA -DB -DC=\u{fffd} -DD");
    }

    #[test]
    fn lists_and_quotes_are_read_as_nvcc_reads_them() {
        let flags =
            r#"-DA=1,B -DC=x\,y -I"a,b" --std c++20 -Xcompiler=-stdlib=libc++,-isystem,c -U"#;
        let args = read("/".as_ref(), flags, r#"-DS="a b" -I"x y""#);
        assert_eq!(
            parsing(&args),
            r#"-isystemc -DA=1 -DB -DC=x,y -Ia,b -std=c++20 -DS="a b" -Ix y"#
        );
    }

    #[test]
    fn lto_is_known_in_each_spelling_and_in_no_path() {
        let asks = |flags| read("/".as_ref(), flags, "").asks_for_intermediate_code();
        for flags in ["-dlto", "-lto", "--lto", "-gencode arch=compute_80,code=lto_80", "-ltoir"] {
            assert!(asks(flags), "{flags}");
        }
        assert!(!asks("-I/home/dalton/lto_x -DOPTIX=optix -Xcompiler=-flto"));
    }

    #[test]
    fn a_value_is_no_option_and_an_unknown_option_still_names_its_file() {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join("controls"), "").unwrap();
        let args = read(root.path(), "-Xptxas -v -t4 --apply-controls=controls", "");
        assert!(!args.has("-v") && args.has("-t"));
        assert_eq!(**args.files(), [root.path().join("controls")]);
    }
}
