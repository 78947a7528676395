//! nvcc's plan as data: each step's options apart from its files, and which step feeds which.

use super::options;
use super::options::Tool;
use crate::base::Result;
use crate::base::text::is_identifier;
use crate::plan::Product;

/// A plan for all architectures is 50 KB long.
const MAX_LENGTH: usize = 16 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Command {
    /// As the plan names it: a path, or a name to look up in the plan's `PATH`.
    pub(super) program: String,
    pub(super) options: Vec<String>,
}

/// The steps that turn the source into host code around the fatbin.
#[derive(Debug)]
pub(super) struct HostSide {
    pub(super) preprocess: Command,
    pub(super) split: Command,
    pub(super) compile: Command,
    /// The front whose launch stubs the host code includes.
    pub(super) stubs_from: usize,
}

/// The steps from the source to the PTX of one virtual architecture.
#[derive(Debug)]
pub(super) struct Front {
    /// Such as `compute_80`.
    pub(super) arch: String,
    pub(super) preprocess: Command,
    pub(super) cicc: Command,
    /// Whether cicc writes its intermediate code for LTO beside the PTX.
    pub(super) makes_both: bool,
    /// A run of ptxas that only checks PTX from which no SASS is made.
    pub(super) check: Option<Command>,
}

/// One image of the fatbin.
#[derive(Debug)]
pub(super) struct Image {
    /// fatbinary's option, up to the file's name.
    pub(super) option: String,
    pub(super) front: usize,
    /// Whether it is the intermediate code of a front that makes both.
    pub(super) is_second_output: bool,
    /// `None` for an image that is cicc's output itself.
    pub(super) ptxas: Option<Command>,
}

#[derive(Debug)]
pub(super) struct Recipe {
    pub(super) env: Vec<(String, String)>,
    /// `None` for a fatbin alone. The first front then makes the module id.
    pub(super) host: Option<HostSide>,
    pub(super) fronts: Vec<Front>,
    pub(super) images: Vec<Image>,
    /// `None` for a lone PTX or cubin, which is then the one image.
    pub(super) pack: Option<Command>,
    /// What nvcc itself printed.
    pub(super) warnings: String,
}

type Parsed<T> = Result<T, String>;

/// A line of the plan, from which the words about files are taken one by one.
struct Line {
    program: String,
    words: Vec<String>,
}

#[derive(Default)]
struct Parser {
    /// Each with the file that it writes.
    texts: Vec<(String, Command)>,
    cubins: Vec<(String, usize, Command)>,
    /// The preprocessing, cudafe++, and the names of its code and of the stubs that that includes.
    split: Option<(Command, Command, String, String)>,
    /// Each with the paths of its code and of its stubs.
    fronts: Vec<(Front, String, String)>,
    /// The path of each second output, with that of the first.
    second_outputs: Vec<(String, String)>,
    module_id: Option<String>,
    images: Vec<Image>,
    pack: Option<Command>,
    host: Option<HostSide>,
}

impl Recipe {
    /// `response` is a word that stands for arguments. `Err` says what was not recognised.
    pub(super) fn parse(
        plan: &str,
        product: Product,
        response: Option<&(String, Vec<String>)>,
    ) -> Parsed<Self> {
        if plan.len() > MAX_LENGTH {
            return Err(format!("nvcc's plan is longer than {MAX_LENGTH} bytes"));
        }
        let (mut env, mut warnings) = (Vec::<(String, String)>::new(), String::new());
        let mut parser = Parser::default();
        for line in plan.lines() {
            let Some(line) = line.strip_prefix("#$ ") else {
                // The dry run overrides the user's threads, and nvcc remarks on that.
                if !line.contains("redefinition for option 'threads'") {
                    warnings.extend([line, "\n"]);
                }
                continue;
            };
            match line.split_once('=').filter(|(name, _)| is_identifier(name)) {
                Some((name, value)) => env.push((name.to_owned(), value.to_owned())),
                None => parser.step(Line::split(line, &env, response)?)?,
            }
        }
        if product == Product::Ptx && parser.fronts.len() == 1 {
            parser.images.push(Image {
                option: String::new(),
                front: 0,
                is_second_output: false,
                ptxas: None,
            });
        } else if product == Product::Cubin && parser.cubins.len() == 1 {
            let (_, front, ptxas) = parser.cubins.remove(0);
            parser.images.push(Image {
                option: String::new(),
                front,
                is_second_output: false,
                ptxas: Some(ptxas),
            });
        }
        let is_whole =
            parser.texts.is_empty() && parser.cubins.is_empty() && parser.split.is_none();
        let ends_well = parser.pack.is_some()
            == matches!(product, Product::Object | Product::Fatbin)
            && parser.host.is_some() == (product == Product::Object);
        if !is_whole || !ends_well || parser.images.is_empty() {
            return Err("nvcc's plan has steps that lead nowhere".into());
        }
        let fronts = parser.fronts.into_iter().map(|(front, ..)| front).collect();
        Ok(Self {
            env,
            host: parser.host,
            fronts,
            images: parser.images,
            pack: parser.pack,
            warnings,
        })
    }
}

impl Parser {
    fn step(&mut self, mut line: Line) -> Parsed<()> {
        let program = line.program.clone();
        match program.rsplit('/').next().unwrap_or_default() {
            _ if self.host.is_some() => Err("nvcc's plan goes on after the object".into()),
            "cudafe++" => self.cudafe(line),
            "cicc" => self.cicc(line),
            "ptxas" => self.ptxas(line),
            "fatbinary" => self.fatbinary(line),
            _ if line.switch("-E") => {
                let output = line.gcc_files()?.1;
                self.texts.push((output, line.rest(Tool::Gcc)?));
                Ok(())
            }
            _ if line.switch("-c") => self.host_compile(line),
            _ => Err(format!("the step {} is not known", line.program)),
        }
    }

    fn cudafe(&mut self, mut line: Line) -> Parsed<()> {
        let (code, stubs) = (line.value("--gen_c_file_name")?, line.value("--stub_file_name")?);
        let preprocess = self.front_end_files(&mut line)?;
        self.split = Some((preprocess, line.rest(Tool::Cudafe)?, code, stubs));
        Ok(())
    }

    fn cicc(&mut self, mut line: Line) -> Parsed<()> {
        let (arch, code) = (line.value("-arch")?, line.value("-o")?);
        // A plan for PTX alone has no stubs.
        let stubs = line.value("--stub_file_name").unwrap_or_default();
        for unused in ["--include_file_name", "--gen_c_file_name", "--gen_device_file_name"] {
            let _ = line.value(unused);
        }
        let preprocess = self.front_end_files(&mut line)?;
        let is_new = self.fronts.iter().all(|(front, ..)| front.arch != arch);
        if !is_new || !is_identifier(&arch) {
            return Err(format!("nvcc's plan has an unusual run of cicc for {arch}"));
        }
        let second = line.value("-olto").ok();
        let makes_both = second.is_some();
        self.second_outputs.extend(second.map(|second| (second, code.clone())));
        let cicc = line.rest(Tool::Cicc)?;
        self.fronts.push((Front { arch, preprocess, cicc, makes_both, check: None }, code, stubs));
        Ok(())
    }

    /// Takes what cudafe++ and cicc have in common, and returns the step that feeds this one.
    fn front_end_files(&mut self, line: &mut Line) -> Parsed<Command> {
        // The real path goes into the module id, unless the user's option of that name follows it.
        if line.words.iter().any(|word| word.starts_with("--orig_src_path_name=")) {
            line.value("--orig_src_path_name")?;
        }
        let (makes_id, id) =
            (line.switch("--gen_module_id_file"), line.value("--module_id_file_name")?);
        if makes_id == self.module_id.is_some() || *self.module_id.get_or_insert(id.clone()) != id {
            return Err("the module id is not made once, by the first step that needs it".into());
        }
        let is_input = |(text, _): &(String, Command)| line.switch(text);
        let place = self
            .texts
            .iter()
            .position(is_input)
            .ok_or("a front end reads a text that no step wrote")?;
        Ok(self.texts.remove(place).1)
    }

    fn ptxas(&mut self, mut line: Line) -> Parsed<()> {
        let only_checks = line.words.iter().any(|word| word.starts_with("-arch=compute_"));
        let output = (!only_checks).then(|| line.value("-o")).transpose()?;
        let front = self.front_of(&line.input()?)?;
        let command = line.rest(Tool::Ptxas)?;
        match output {
            Some(output) => self.cubins.push((output, front, command)),
            None if self.fronts[front].0.check.replace(command).is_none() => {}
            None => return Err("nvcc's plan checks one PTX twice".into()),
        }
        Ok(())
    }

    fn fatbinary(&mut self, mut line: Line) -> Parsed<()> {
        line.words.retain(|word| {
            !word.starts_with("--create=") && !word.starts_with("--embedded-fatbin=")
        });
        let images: Vec<_>;
        (images, line.words) =
            line.words.into_iter().partition(|word| word.starts_with("--image3="));
        for word in images {
            let (option, file) = word.split_once(",file=").ok_or("an image has no file")?;
            let second = self.second_outputs.iter().find(|(second, _)| second == file);
            let is_second_output = second.is_some();
            let (front, ptxas) = match self.cubins.iter().position(|(cubin, ..)| cubin == file) {
                Some(place) => {
                    let (_, front, ptxas) = self.cubins.remove(place);
                    (front, Some(ptxas))
                }
                None => (self.front_of(second.map_or(file, |(_, first)| first))?, None),
            };
            self.images.push(Image {
                option: format!("{option},file="),
                front,
                is_second_output,
                ptxas,
            });
        }
        match self.pack.replace(line.rest(Tool::Fatbinary)?) {
            None => Ok(()),
            Some(_) => Err("nvcc's plan packs two fatbins".into()),
        }
    }

    fn host_compile(&mut self, mut line: Line) -> Parsed<()> {
        let input = line.gcc_files()?.0;
        let split =
            self.split.take().filter(|(_, _, code, _)| *code == input && self.pack.is_some());
        let (preprocess, split, _, stubs) =
            split.ok_or("the host compiler reads what cudafe++ did not write")?;
        let stubs_from =
            self.fronts.iter().position(|(_, _, path)| path.ends_with(&format!("/{stubs}")));
        self.host = Some(HostSide {
            preprocess,
            split,
            compile: line.rest(Tool::Gcc)?,
            stubs_from: stubs_from.ok_or("the host code includes stubs that no step wrote")?,
        });
        Ok(())
    }

    fn front_of(&self, code: &str) -> Parsed<usize> {
        let place = self.fronts.iter().position(|(_, path, _)| path == code);
        place.ok_or_else(|| format!("no known step writes {code}"))
    }
}

impl Line {
    fn split(
        text: &str,
        env: &[(String, String)],
        response: Option<&(String, Vec<String>)>,
    ) -> Parsed<Self> {
        let cicc_path = env.iter().rfind(|(name, _)| name == "CICC_PATH");
        let (text, is_cicc) =
            text.strip_prefix("\"$CICC_PATH/cicc\"").map_or((text, false), |rest| (rest, true));
        let words = shlex::split(text).filter(|_| !needs_a_shell(text));
        let mut words = words.ok_or("a step of nvcc's plan needs a shell")?.into_iter();
        let program = if is_cicc {
            cicc_path.map(|(_, folder)| format!("{folder}/cicc"))
        } else {
            words.next()
        };
        let expand = |word: String| match response {
            Some((name, args)) if *name == word => args.clone(),
            _ => vec![word],
        };
        // nvcc writes the user's macros as two words, `-D "N=1"`, and its own as one.
        let mut joined = Vec::<String>::new();
        for word in words.flat_map(expand) {
            match joined.last_mut() {
                Some(last) if last == "-D" || last == "-U" => *last += &word,
                _ => joined.push(word),
            }
        }
        Ok(Self { program: program.ok_or("a step of nvcc's plan has no program")?, words: joined })
    }

    fn switch(&mut self, name: &str) -> bool {
        let place = self.words.iter().position(|word| word == name);
        place.map(|place| self.words.remove(place)).is_some()
    }

    fn value(&mut self, name: &str) -> Parsed<String> {
        let place = self.words.windows(2).position(|pair| pair[0] == name);
        let place = place.ok_or_else(|| format!("the step {} has no {name}", self.program))?;
        Ok(self.words.drain(place..place + 2).next_back().unwrap_or_default())
    }

    /// The last word, once the output has been taken.
    fn input(&mut self) -> Parsed<String> {
        let input = self.words.pop().filter(|word| !word.starts_with('-'));
        input.ok_or_else(|| format!("the step {} has no input", self.program))
    }

    /// The input and the output.
    fn gcc_files(&mut self) -> Parsed<(String, String)> {
        let output = self.value("-o")?;
        match self.value("-x")?.as_str() {
            "c++" => Ok((self.input()?, output)),
            language => Err(format!("the host compiler reads {language}")),
        }
    }

    fn rest(self, tool: Tool) -> Parsed<Command> {
        options::check(tool, &self.words)?;
        Ok(Command { program: self.program, options: self.words })
    }
}

/// Whether `sh` would do more with this line than split it and remove its quotes.
fn needs_a_shell(line: &str) -> bool {
    // A macro whose value is a string has escaped quotes, which neither open nor close anything.
    let line = line.replace("\\\\", "").replace("\\\"", "");
    let mut pieces = line.split('"').enumerate();
    pieces.any(|(index, piece)| {
        let live: &[u8] = if index % 2 == 1 { b"$`\\" } else { b"$`\\';&|<>(){}[]*?~#" };
        live.iter().any(|&byte| crate::base::bytes::find(piece.as_bytes(), &[byte]).is_some())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::sample::Index;

    /// The form of CUDA 13's plan for SASS 80 and PTX 80, with fewer options.
    const PLAN: &str = r#"nvcc warning : mind this
#$ CICC_PATH=/cuda/nvvm/bin
#$ "/usr/bin"/c++ -E -x c++ @args "-I/cuda/my include" -include "cuda_runtime.h" "k.cu" -o "kd/k.cpp4.ii"
#$ cudafe++ --c++17 --orig_src_path_name "/p/k.cu" --gen_c_file_name "kd/k.cpp" --stub_file_name "k.stub.c" --gen_module_id_file --module_id_file_name "kd/id" "kd/k.cpp4.ii"
#$ "/usr/bin"/c++ -D__CUDA_ARCH__=800 -E -x c++ "k.cu" -o "kd/k.cpp1.ii"
#$ "$CICC_PATH/cicc" --orig_src_path_name "/p/k.cu" -arch compute_80 --include_file_name "k.fatbin.c" --module_id_file_name "kd/id" --gen_c_file_name "kd/k.c" --stub_file_name "kd/k.stub.c" --gen_device_file_name "kd/k.gpu" "kd/k.cpp1.ii" --simt-only -o "kd/k.ptx"
#$ ptxas -arch=sm_80 -m64 "kd/k.ptx" -o "kd/k.cubin"
#$ fatbinary --create="kd/k.fatbin" -64 "--image3=kind=elf,sm=80,file=kd/k.cubin" "--image3=kind=ptx,sm=80,file=kd/k.ptx" --embedded-fatbin="kd/k.fatbin.c"
#$ "/usr/bin"/c++ -c -x c++ -O3 "kd/k.cpp" -o "k.o"
"#;

    fn parse(plan: &str) -> Parsed<Recipe> {
        Recipe::parse(plan, Product::Object, Some(&("@args".into(), vec!["-DA=$(b)".into()])))
    }

    #[test]
    fn sets_options_apart_from_files() {
        let recipe = parse(PLAN).unwrap();
        let host = recipe.host.unwrap();
        assert_eq!(
            host.preprocess.options,
            ["-DA=$(b)", "-I/cuda/my include", "-include", "cuda_runtime.h"]
        );
        assert_eq!(recipe.fronts[0].cicc.program, "/cuda/nvvm/bin/cicc");
        assert_eq!(
            recipe.fronts[0].cicc.options,
            ["--orig_src_path_name", "/p/k.cu", "--simt-only"]
        );
        let has_ptxas = recipe.images.iter().map(|image| image.ptxas.is_some());
        assert_eq!(Vec::from_iter(has_ptxas), [true, false]);
        assert_eq!(recipe.warnings, "nvcc warning : mind this\n");
    }

    #[test]
    fn reads_a_macro_whose_value_is_a_string() {
        let recipe = parse(&PLAN.replace("-O3", r#"-D "S=\"a (b)\\\\\"""#)).unwrap();
        assert_eq!(recipe.host.unwrap().compile.options, [r#"-DS="a (b)\\""#]);
        assert!(parse(&PLAN.replace("-O3", r#"-D "S=\\";b"c""#)).unwrap_err().contains("shell"));
    }

    #[test]
    fn refuses_a_shell_an_unknown_step_and_a_plan_that_is_too_long() {
        assert!(parse(&PLAN.replace("-O3", "-DA=$HOME")).unwrap_err().contains("shell"));
        assert!(parse(&PLAN.replace("ptxas", "tileiras")).unwrap_err().contains("tileiras"));
        assert!(parse(&PLAN.replace("-O3", "-Wa,-al")).unwrap_err().contains("-Wa,-al"));
        assert!(parse(&"\n".repeat(MAX_LENGTH + 1)).unwrap_err().contains("longer"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_lost_step_a_repeated_one_or_an_unknown_option_is_refused(at: Index, change in 0..3, word: Index) {
            let mut lines: Vec<_> = PLAN.lines().map(str::to_owned).collect();
            let at = 2 + at.index(lines.len() - 2);
            match change {
                0 => drop(lines.remove(at)),
                1 => lines.insert(at, lines[at].clone()),
                _ => {
                    let places: Vec<_> = lines[at].match_indices(" -").map(|(place, _)| place).collect();
                    lines[at].insert_str(*word.get(&places), " --novel");
                }
            }
            prop_assert!(parse(&lines.join("\n")).is_err());
        }
    }
}
