//! Takes the comparison to a machine that has CUDA but no Rust and no network.
//!
//! A pack holds this program, the corpus and each tool's build script as cargo compiled it. There
//! the scripts are started as cargo would start them, so the times leave out cargo and rustc.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use crate::corpus::Corpus;
use crate::project::Project;
use crate::tool::Tool;
use crate::workbench::{Workbench, name_of, output};

pub fn write(bench: &Workbench, corpus: Corpus, tools: &[Tool], pack: &Path) -> Result<()> {
    let programs = pack.join("bin");
    fs::create_dir_all(&programs)?;
    let copy_stripped = |from: &Path, name: &str| {
        output(Command::new("strip").arg(from).arg("-o").arg(programs.join(name)))
    };
    copy_stripped(&env::current_exe()?, "bench")?;
    fs::copy(bench.cuobjdump().get_program(), programs.join("cuobjdump"))?;
    for &tool in tools {
        copy_stripped(&Project::create(bench, tool)?.compile_script()?, &tool.packed_script())?;
    }
    corpus.copy_to(bench, &pack.join(name_of(corpus)))
}
