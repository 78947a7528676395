//! Checks that a contender built the images that were asked for, and fingerprints their code.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection};

use crate::workbench::{Workbench, output, remove};

/// A hash of the machine code of every kernel in `binary`, which must hold one SASS image
/// for each of `files` and `archs`, and no PTX. Names are left out: they can hold a path's hash.
pub fn fingerprint(
    bench: &Workbench,
    binary: &Path,
    files: usize,
    archs: &[u32],
) -> Result<String> {
    let ptx = output(bench.cuobjdump().arg("-lptx").arg(binary))?;
    ensure!(!ptx.contains("PTX file"), "{} holds PTX:\n{ptx}", binary.display());

    let folder = bench.folder.join("images");
    remove(&folder)?;
    fs::create_dir(&folder)?;
    output(bench.cuobjdump().args(["-xelf", "all"]).arg(binary).current_dir(&folder))?;
    let (mut found, mut kernels) = (Vec::new(), Vec::new());
    for entry in fs::read_dir(&folder)? {
        let path = entry?.path();
        let arch = arch_of(&path).with_context(|| format!("no sm_NN in {}", path.display()))?;
        found.push(arch);
        let bytes = fs::read(&path)?;
        for section in object::File::parse(&*bytes)?.sections() {
            if section.name()?.starts_with(".text.") {
                kernels.push(format!("{arch} {}", blake3::hash(section.data()?)));
            }
        }
    }
    let mut wanted = archs.repeat(files);
    wanted.sort();
    found.sort();
    ensure!(found == wanted, "{} holds SASS for {found:?}, not {wanted:?}", binary.display());
    ensure!(!kernels.is_empty(), "{} holds no kernel", binary.display());
    kernels.sort();
    let hash = blake3::hash(kernels.concat().as_bytes()).to_hex();
    Ok(format!("{} kernels, {}", kernels.len(), &hash[..16]))
}

/// The bytes of all fat binaries in an object, an archive or a program.
pub fn size(bench: &Workbench, binary: &Path) -> Result<u64> {
    let sections = output(bench.command("size").arg("-A").arg(binary))?;
    let mut bytes = 0;
    for line in sections.lines() {
        if let [".nv_fatbin", size, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
            bytes += size.parse::<u64>()?;
        }
    }
    Ok(bytes)
}

fn arch_of(cubin: &Path) -> Option<u32> {
    cubin.file_stem()?.to_str()?.rsplit_once("sm_")?.1.trim_end_matches(['a', 'f']).parse().ok()
}
