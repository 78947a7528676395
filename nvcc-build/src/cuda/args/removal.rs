//! Takes some of the user's options out of one run of nvcc, which warns if they are only overruled.

use super::table::{parse, split_outside_quotes, words_of};
use crate::base::collections::Gather;
use crate::base::{Cargo, Cmd};

/// The options that make nvcc keep its intermediate files, and say where.
pub(crate) const KEEP: [&str; 3] = ["-keep", "-keep-dir", "-save-temps"];

/// `options` are short names in the table. They go from the command, and from these `variables`.
pub(crate) fn without(
    options: &[&str],
    mut command: Cmd,
    cargo: &Cargo,
    variables: &[&str],
) -> Cmd {
    let others = |words: &[String]| -> Vec<String> {
        let args = parse(words);
        words_of(&args.iter().filter(|arg| !options.contains(&arg.option)).into_vec())
    };
    let words = command.words().skip(1).map(String::from).into_vec();
    command.args = others(&words).into_iter().map(Into::into).into_vec();
    for name in variables {
        if let Some(text) = cargo.peek(name) {
            let words = split_outside_quotes(&text, char::is_whitespace);
            command = command.env(name, others(&words).join(" "));
        }
    }
    command
}
