//! Makes the stub of a driver's library, which the wheels lack, from the toolkit's headers.
//!
//! A stub has the library's name and functions, and no code. A program that is linked with it loads
//! the real library when it starts.

use crate::base::bytes::find_all;
use crate::base::collections::SortedSet;
use crate::base::{Error, ErrorKind, Result, fs};
use crate::cuda::host::link_line::flags_that_choose_tools;
use crate::cuda::{Toolkit, diagnostics};
use crate::plan::HostContext;
#[cfg(feature = "cmake")]
use std::path::Path;
use std::path::PathBuf;

const FOLDER: &str = "stubs";
const PER_THREAD: &str = "__CUDA_API_PT";

struct Interface {
    library: &'static str,
    /// The first has to be there.
    headers: &'static [&'static str],
    /// The macro that stands before each function's name.
    marker: &'static str,
    /// How those names start.
    prefix: &'static str,
}

const INTERFACES: [Interface; 2] = [
    Interface {
        library: "cuda",
        headers: &["cuda.h", "cudaEGL.h", "cudaGL.h", "cudaProfiler.h", "cudaVDPAU.h"],
        marker: "CUDAAPI",
        prefix: "cu",
    },
    Interface { library: "nvidia-ml", headers: &["nvml.h"], marker: "DECLDIR", prefix: "nvml" },
];

/// The library's name as its file spells it, and the stub. `None` if `name` is no library of the
/// driver, or the toolkit lacks its header. The wheels for Windows have import libraries.
pub(crate) fn make(
    context: HostContext,
    toolkit: &Toolkit,
    name: &str,
) -> Result<Option<(&'static str, PathBuf)>> {
    let HostContext { paths, tools, .. } = context;
    let interface = INTERFACES.iter().find(|it| it.library.eq_ignore_ascii_case(name));
    let Some(interface) = interface.filter(|_| !tools.target.is_msvc()) else {
        return Ok(None);
    };
    let read = |header: &&str| {
        let mut folders = toolkit.include_dirs().iter();
        let bytes = folders.find_map(|folder| std::fs::read(folder.join(header)).ok())?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    };
    let Some(mut headers) = read(&interface.headers[0]) else {
        return Ok(None);
    };
    headers.extend(interface.headers[1..].iter().filter_map(read));

    let mut assembly = ".section .note.GNU-stack,\"\",%progbits\n.text\n".to_owned();
    for function in interface.functions(&headers) {
        assembly +=
            &format!(".globl {function}\n.type {function},%function\n{function}:\n.long 0\n");
    }
    let (library, folder) = (interface.library, paths.work.join(FOLDER));
    let (source, linked) = (format!("{library}.s"), format!("{library}.out"));
    fs::create_dir(&folder)?;
    fs::write(&folder.join(&source), assembly)?;
    let soname = format!("-Wl,-soname,lib{library}.so.1");
    let compiler = tools.host.command(&tools.host.path).cwd(&folder);
    let compiler = compiler.args(flags_that_choose_tools(&tools.host.args));
    let command = compiler.args(["-shared", "-nostdlib", "-s", &soname, &source, "-o", &linked]);
    let message = format!("could not make a stub of the library {library}");
    let help = "add a folder that has the driver's library, or a stub of it, to LIBRARY_PATH";
    diagnostics::run(&command, Error::new(ErrorKind::Link, message).help(help))?;
    // Make and Ninja would link again if its time changed.
    let stub = folder.join(format!("lib{library}-stub.so"));
    fs::write_if_changed(&stub, fs::read(&folder.join(linked))?)?;
    Ok(Some((library, stub)))
}

#[cfg(feature = "cmake")]
pub(super) fn was_made(paths: &crate::base::Paths, real_path: &Path) -> bool {
    fs::real_path(&paths.work.join(FOLDER)).is_ok_and(|folder| real_path.starts_with(folder))
}

/// Puts the stubs where CMake's `FindCUDAToolkit` looks, if `nvcc` is in a folder that
/// `Toolkit::complete_nvcc` made.
#[cfg(feature = "cmake")]
pub(crate) fn add_to_completed_toolkit(
    context: HostContext,
    toolkit: &Toolkit,
    nvcc: &Path,
) -> Result<()> {
    let root = nvcc.ancestors().nth(2).filter(|_| nvcc != toolkit.nvcc());
    // One that exists is a link into the toolkit itself.
    let Some(folder) = root.map(|root| root.join("lib/stubs")).filter(|it| !it.exists()) else {
        return Ok(());
    };
    fs::create_dir(&folder)?;
    for interface in &INTERFACES {
        if let Some((library, stub)) = make(context, toolkit, interface.library)? {
            fs::link(&stub, &folder.join(format!("lib{library}.so")))?;
        }
    }
    Ok(())
}

impl Interface {
    /// The declared functions, under each name that a macro can give them.
    fn functions(&self, headers: &str) -> SortedSet<String> {
        // Unoptimised code would take a tenth of a second to read all words of cuda.h.
        let words_from = |start: &'static str| {
            find_all(headers.as_bytes(), start).map(|at| {
                let words = headers[at..].split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
                let mut words = words.filter(|word| !word.is_empty());
                [(); 3].map(|()| words.next().unwrap_or_default())
            })
        };
        let mut functions = SortedSet::new();
        for [_, name, _] in words_from(self.marker) {
            functions.insert(name.to_owned());
        }
        // `#define cuMemAlloc cuMemAlloc_v2`
        for [word, name, new_version] in words_from("define") {
            if word == "define" && name.starts_with(self.prefix) {
                functions.insert(new_version.to_owned());
            }
        }
        // `__CUDA_API_PTSZ(cuLaunchKernel)` can be `cuLaunchKernel_ptsz`.
        for [word, name, _] in words_from(PER_THREAD) {
            let ending = word[PER_THREAD.len()..].to_lowercase();
            functions.extend([name.to_owned(), format!("{name}_pt{ending}")]);
        }
        functions.into_iter().filter(|name| name.starts_with(self.prefix)).collect()
    }
}
