//! Reads nvcc's plan into a `Recipe`, by following each file from the step that writes it to the
//! one that reads it.

use super::line::{Line, Parsed};
use super::{Command, DevicePass, HostPass, Image, ImageSource, Ptxas, Recipe};
use crate::base::text::is_identifier;
use crate::base::{ResponseFile, fs};
use crate::compile::replay::options::Tool;
use crate::plan::Product;

/// A plan for all architectures is 50 KB long.
const MAX_LENGTH: usize = 16 << 20;

#[derive(Default)]
struct Parser {
    recipe: Recipe,
    /// Preprocessed texts that no step has read yet, each with the command that writes it.
    texts: Vec<(String, Command)>,
    /// The same for cubins.
    cubins: Vec<(String, Image)>,
    /// From cudafe++ until the host compiler reads its code.
    host_code: Option<HostCode>,
    /// Beside `Recipe::passes`.
    cicc_files: Vec<CiccFiles>,
    module_id_file: Option<String>,
}

struct HostCode {
    preprocess: Command,
    cudafe: Command,
    path: String,
    /// The name under which it includes the launch stubs.
    stubs: String,
}

struct CiccFiles {
    code: String,
    second_output: Option<String>,
    stubs: String,
}

pub(in crate::compile::replay) fn parse(
    plan: &str,
    product: Product,
    response_file: Option<&ResponseFile>,
) -> Parsed<Recipe> {
    if plan.len() > MAX_LENGTH {
        return Err(format!("nvcc's plan is longer than {MAX_LENGTH} bytes"));
    }
    let mut parser = Parser::default();
    for line in plan.lines() {
        let Some(line) = line.strip_prefix("#$ ") else {
            // The dry run overrides the user's threads, and nvcc remarks on that.
            if !line.contains("redefinition for option 'threads'") {
                parser.recipe.warnings += &format!("{line}\n");
            }
            continue;
        };
        match line.split_once('=') {
            Some((name, value)) if is_identifier(name) => {
                parser.recipe.env.push((name.to_owned(), value.to_owned()));
            }
            _ => {
                let cicc_folder = parser.recipe.variable("CICC_PATH");
                parser.step(Line::split(line, cicc_folder, response_file)?)?;
            }
        }
    }
    parser.finish(product)
}

impl Parser {
    fn finish(mut self, product: Product) -> Parsed<Recipe> {
        let mut recipe = self.recipe;
        if product == Product::Ptx && recipe.passes.len() == 1 {
            recipe.images.push(Image { option: String::new(), pass: 0, source: ImageSource::Cicc });
        } else if product == Product::Cubin && self.cubins.len() == 1 {
            recipe.images.push(self.cubins.remove(0).1);
        }
        let all_is_read =
            self.texts.is_empty() && self.cubins.is_empty() && self.host_code.is_none();
        let is_packed = matches!(product, Product::Object | Product::Fatbin);
        let ends_well = recipe.fatbinary.is_some() == is_packed
            && recipe.host.is_some() == (product == Product::Object);
        if !all_is_read || !ends_well || recipe.images.is_empty() {
            return Err("nvcc's plan has steps that lead nowhere".into());
        }
        Ok(recipe)
    }

    fn step(&mut self, mut line: Line) -> Parsed<()> {
        if self.recipe.host.is_some() {
            return Err("nvcc's plan goes on after the object".into());
        }
        match file_name(&line.program).as_str() {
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
        let (path, stubs) = (line.value("--gen_c_file_name")?, line.value("--stub_file_name")?);
        let preprocess = self.front_end_files(&mut line)?;
        let cudafe = line.rest(Tool::Cudafe)?;
        self.host_code = Some(HostCode { preprocess, cudafe, path, stubs });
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
        if !is_identifier(&arch) || self.recipe.passes.iter().any(|pass| pass.arch == arch) {
            return Err(format!("nvcc's plan has an unusual run of cicc for {arch}"));
        }
        let second_output = line.value("-olto").ok();
        let (cicc, makes_both) = (line.rest(Tool::Cicc)?, second_output.is_some());
        self.recipe.passes.push(DevicePass { arch, preprocess, cicc, makes_both, check: None });
        self.cicc_files.push(CiccFiles { code, second_output, stubs });
        Ok(())
    }

    /// Takes what cudafe++ and cicc have in common, and returns the step that feeds this one.
    fn front_end_files(&mut self, line: &mut Line) -> Parsed<Command> {
        // The real path goes into the module id, unless the user's option of that name follows it.
        if line.words.iter().any(|word| word.starts_with("--orig_src_path_name=")) {
            line.value("--orig_src_path_name")?;
        }
        let makes_id = line.switch("--gen_module_id_file");
        let id_file = line.value("--module_id_file_name")?;
        let is_as_expected = match &self.module_id_file {
            Some(earlier) => !makes_id && *earlier == id_file,
            None => makes_id,
        };
        if !is_as_expected {
            return Err("the module id is not made once, by the first step that needs it".into());
        }
        self.module_id_file = Some(id_file);
        let place = self.texts.iter().position(|(text, _)| line.switch(text));
        Ok(self.texts.remove(place.ok_or("a front end reads a text that no step wrote")?).1)
    }

    fn ptxas(&mut self, mut line: Line) -> Parsed<()> {
        if line.words.iter().any(|word| word.starts_with("-arch=compute_")) {
            let pass = self.pass_that_writes(&line.input()?)?;
            return match self.recipe.passes[pass].check.replace(line.rest(Tool::Ptxas)?) {
                None => Ok(()),
                Some(_) => Err("nvcc's plan checks one PTX twice".into()),
            };
        }
        let (output, input) = (line.value("-o")?, line.input()?);
        let pass = self.pass_that_writes(&input)?;
        let file_names = [file_name(&input), file_name(&output)];
        let source = ImageSource::Ptxas(Ptxas { command: line.rest(Tool::Ptxas)?, file_names });
        self.cubins.push((output, Image { option: String::new(), pass, source }));
        Ok(())
    }

    fn fatbinary(&mut self, mut line: Line) -> Parsed<()> {
        for word in std::mem::take(&mut line.words) {
            if word.starts_with("--image3=") {
                let (option, file) = word.split_once(",file=").ok_or("an image has no file")?;
                let image = Image { option: format!("{option},file="), ..self.image_in(file)? };
                self.recipe.images.push(image);
            } else if !word.starts_with("--create=") && !word.starts_with("--embedded-fatbin=") {
                line.words.push(word);
            }
        }
        match self.recipe.fatbinary.replace(line.rest(Tool::Fatbinary)?) {
            None => Ok(()),
            Some(_) => Err("nvcc's plan packs two fatbins".into()),
        }
    }

    fn image_in(&mut self, file: &str) -> Parsed<Image> {
        if let Some(place) = self.cubins.iter().position(|(cubin, _)| cubin == file) {
            return Ok(self.cubins.remove(place).1);
        }
        let is_second = |files: &CiccFiles| files.second_output.as_deref() == Some(file);
        let (pass, source) = match self.cicc_files.iter().position(is_second) {
            Some(pass) => (pass, ImageSource::SecondOutput),
            None => (self.pass_that_writes(file)?, ImageSource::Cicc),
        };
        Ok(Image { option: String::new(), pass, source })
    }

    fn host_compile(&mut self, mut line: Line) -> Parsed<()> {
        let input = line.gcc_files()?.0;
        let HostCode { preprocess, cudafe, stubs, .. } = match self.host_code.take() {
            Some(code) if code.path == input && self.recipe.fatbinary.is_some() => code,
            _ => return Err("the host compiler reads what cudafe++ did not write".into()),
        };
        let stubs_from = self.cicc_files.iter().position(|files| file_name(&files.stubs) == stubs);
        let stubs_from = stubs_from.ok_or("the host code includes stubs that no step wrote")?;
        let compile = line.rest(Tool::Gcc)?;
        self.recipe.host = Some(HostPass { preprocess, cudafe, compile, stubs_from });
        Ok(())
    }

    fn pass_that_writes(&self, code: &str) -> Parsed<usize> {
        let pass = self.cicc_files.iter().position(|files| files.code == code);
        pass.ok_or_else(|| format!("no known step writes {code}"))
    }
}

fn file_name(path: &str) -> String {
    fs::file_name(path.as_ref()).to_owned()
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
        let args = vec!["-DA=$(b)".into()];
        let file = ResponseFile { path: "args".into(), args, text: String::new() };
        super::parse(plan, Product::Object, Some(&file))
    }

    #[test]
    fn sets_options_apart_from_files() {
        let recipe = parse(PLAN).unwrap();
        let host = recipe.host.unwrap();
        assert_eq!(
            host.preprocess.options,
            ["-DA=$(b)", "-I/cuda/my include", "-include", "cuda_runtime.h"]
        );
        assert_eq!(recipe.passes[0].cicc.program, "/cuda/nvvm/bin/cicc");
        assert_eq!(
            recipe.passes[0].cicc.options,
            ["--orig_src_path_name", "/p/k.cu", "--simt-only"]
        );
        let has_ptxas =
            recipe.images.iter().map(|image| matches!(image.source, ImageSource::Ptxas(_)));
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
