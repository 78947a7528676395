//! The script's flags for each of CMake's languages.

use crate::base::text::{is_plain, no_line_break, quote_for_windows};
use crate::base::{Error, Result, os};
use crate::cuda::{Role, args, shell};
use std::ffi::OsString;

/// Each flag is one argument, and comes with its language as CMake spells it.
#[derive(Debug, Default)]
pub(super) struct Flags(Vec<(&'static str, String)>);

impl Flags {
    pub(super) fn of_script(flags: &[(&'static str, OsString)]) -> Result<Self> {
        let mut all = Self::default();
        for (language, flag) in flags {
            let flag = flag.to_str().ok_or_else(|| {
                Error::invalid(format!("the {language} flag {flag:?} is not UTF-8"))
            })?;
            no_line_break(&format!("the {language} flag"), flag)?;
            all.0.push((language, flag.to_owned()));
        }
        check_for_nvcc(&all.of("CUDA"))?;
        Ok(all)
    }

    pub(super) fn add(&mut self, language: &'static str, flags: Vec<String>) {
        self.0.extend(flags.into_iter().map(|flag| (language, flag)));
    }

    pub(super) fn of(&self, language: &str) -> Vec<String> {
        self.0.iter().filter(|(its, _)| *its == language).map(|(_, flag)| flag.clone()).collect()
    }

    /// Those that the host compiler gets directly.
    pub(super) fn for_host(&self) -> Vec<String> {
        [self.of("C"), self.of("CXX")].concat()
    }

    /// Whether they can stand in `CMAKE_<LANG>_FLAGS`, which CMake pastes into commands as it is.
    pub(super) fn are_plain(&self, language: &str) -> bool {
        self.of(language).iter().all(|flag| needs_no_quotes(flag))
    }

    /// nvcc's, each as a word of a shell's command.
    pub(super) fn quoted_for_nvcc(&self) -> Vec<String> {
        let quote = |flag: String| {
            if needs_no_quotes(&flag) {
                return flag;
            }
            let flag = if os::IS_WINDOWS { flag } else { flag.replace('\\', "\\\\") };
            format!("\"{}\"", flag.replace('"', "\\\""))
        };
        self.of("CUDA").into_iter().map(quote).collect()
    }
}

/// cl's arguments, as words of a command that starts nvcc. nvcc passes the inner quotes on.
pub(super) fn for_cl(args: &[String]) -> Vec<String> {
    let word = |arg: &String| {
        if is_plain(arg) {
            return format!("-Xcompiler={arg}");
        }
        quote_for_windows(&format!("-Xcompiler={}", quote_for_windows(arg)))
    };
    args.iter().map(word).collect()
}

fn needs_no_quotes(flag: &str) -> bool {
    flag.split(',').all(is_plain)
}

fn check_for_nvcc(flags: &[String]) -> Result<()> {
    for flag in flags {
        shell::check_flag("the CUDA flag", flag, "put such text into a header")?;
    }
    for arg in args::parse(flags) {
        let help = match arg.role {
            Role::Architecture => "use CUDA_ARCHS or `default_archs(..)`",
            Role::HostCompiler => "use `ccbin(..)`",
            _ => continue,
        };
        let message = format!("the flag {:?} is one that nvcc-build sets itself", arg.words[0]);
        return Err(Error::invalid(message).help(help));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cls_arguments_keep_their_spaces_and_need_no_file() {
        let words = for_cl(&["/W4".into(), r"/IC:\a b".into()]);
        assert_eq!(words, ["-Xcompiler=/W4", r#""-Xcompiler=\"/IC:\a b\"""#]);
    }
}
