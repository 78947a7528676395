//! Tells how to add a missing library or header, in the way that the toolkit was installed.

use super::pins::Pin;
use super::{conda, libraries, pip, toolkit};
use crate::base::{Cargo, Cmd, Error, home};
use crate::cuda::toolkit::Package;
use crate::cuda::{Target, Toolkit};

pub(crate) struct Advisor<'a> {
    pub(crate) cargo: &'a Cargo,
    pub(crate) toolkit: &'a Toolkit,
    pub(crate) target: &'a Target,
}

impl Advisor<'_> {
    /// Adds the fix to an error, if that is about a missing library or header of NVIDIA's.
    pub(crate) fn explain(&self, error: Error) -> Error {
        let report = error.to_string();
        if let Some(name) = missing_library(&report) {
            if let Some(package) = Package::of_library(name) {
                return error.help(self.for_library(name, package));
            }
        }
        for header in report.lines().filter_map(missing_header) {
            if let Some(package) = Package::of_header(header) {
                return self.for_header(error, header, package);
            }
        }
        error
    }

    fn for_library(&self, name: &str, package: &Package) -> String {
        let is_runtime = package.stem == "cuda-cudart";
        let is_static = name.to_ascii_lowercase().ends_with("_static");
        let is_shared_only = toolkit::takes_wheels(self.cargo, self.toolkit)
            || self.is_conda() && package.extras.is_empty();
        if is_static && !is_runtime && is_shared_only {
            let shared = &name[..name.len() - "_static".len()];
            return format!(
                "this toolkit's packages hold only the shared {}: call `link_lib(\"{shared}\")`, or use a toolkit from NVIDIA's installer",
                package.title
            );
        }
        self.how_to_install(package, is_static || name == "cudadevrt")
    }

    fn for_header(&self, error: Error, header: &str, package: &Package) -> Error {
        let (title, whereabouts) = (package.title, &self.toolkit.supported.whereabouts);
        let error = error
            .note(format!("{header} is a header of {title}, and this toolkit lacks it"))
            .note(format!("toolkit: {whereabouts}"));
        if header.starts_with("nvToolsExt") {
            return error
                .help(format!("include <nvtx3/{header}>: CUDA 12.9 removed the older NVTX"));
        }
        let error = error.help(self.how_to_install(package, false));
        match toolkit::pin_of(self.cargo, self.toolkit).and_then(|pin| pin.command_for(package)) {
            Some(_) => error.help(format!(
                "or call `library_headers(\"{}\")` in the script, and builds fetch it",
                package.short_name()
            )),
            None => error,
        }
    }

    fn how_to_install(&self, package: &Package, is_static: bool) -> String {
        let Self { toolkit, target, .. } = self;
        let title = package.title;
        let release = toolkit.version().release().replace('.', "-");
        if toolkit::takes_wheels(self.cargo, toolkit) {
            let pin = toolkit::pin_of(self.cargo, toolkit).filter(|_| !target.is_cross());
            let by_us = pin.and_then(|pin| pin.command_for(package));
            let by_us = by_us.map(|command| format!(", or `{command}`")).unwrap_or_default();
            return match self.pip_command(package) {
                Some(command) => {
                    format!("install {title} where builds find it: `{command}`{by_us}")
                }
                None => format!(
                    "set NVCC_BUILD_CACHE_DIR to a folder that you can write, for {title} to be installed in"
                ),
            };
        }
        if target.is_cross() {
            return format!("install cuda-cross-sbsa-{release} from NVIDIA's repository");
        }
        if self.is_conda() {
            return format!("install {title}: `{}`", self.conda_command(package, is_static));
        }
        if target.is_msvc() {
            return format!("add {title} with NVIDIA's installer");
        }
        let name = match package.stem {
            "libcudnn" => format!("libcudnn9-dev-cuda-{}", toolkit.version().major()),
            "nccl" => "libnccl-dev".to_owned(),
            _ if toolkit.is_debians() => {
                return format!("install {title}: it comes with the package nvidia-cuda-dev");
            }
            stem @ ("cuda-nvtx" | "cuda-profiler-api") => format!("{stem}-{release}"),
            stem => format!("{stem}-dev-{release}"),
        };
        format!("install {title}: it is {name} in NVIDIA's apt repository")
    }

    fn is_conda(&self) -> bool {
        self.toolkit.root().join("conda-meta").is_dir()
    }

    /// `None` if there is no folder to install into.
    fn pip_command(&self, package: &Package) -> Option<Cmd> {
        let Self { cargo, toolkit, target } = self;
        let home = home::find(cargo).ok()??;
        // pip would make it as the umask says, and builds compile what lies there.
        home::create_area(&home, libraries::AREA).ok()?;
        let (name, release) = (package.short_name(), toolkit.version().release());
        let requirement = if package.extras.is_empty() {
            format!("nvidia-{name}-cu{}", toolkit.version().major())
        } else {
            let pinned = Pin::of(&release).map(|pin| pin.version.to_owned());
            let version = pinned.unwrap_or(format!("{release}.*"));
            format!("cuda-toolkit[{}]=={version}", package.extras.join(","))
        };
        let installer = pip::installer(cargo).unwrap_or(Cmd::new("pip").arg("install"));
        let mut command = pip::for_target(installer, target);
        let has_other_place = cargo.peek("PIP_PREFIX").or(cargo.peek("PIP_ROOT")).is_some();
        if has_other_place && !pip::is_uv(&command) {
            command = command.args(pip::NO_OTHER_PLACE);
        }
        // Without `--upgrade`, pip would leave a folder that is there but damaged.
        let folder = libraries::folder(&home, toolkit, target).join(name);
        Some(command.arg("--upgrade").option("--target", folder).arg(requirement))
    }

    fn conda_command(&self, package: &Package, is_static: bool) -> Cmd {
        let Self { cargo, toolkit, .. } = self;
        let name = match package.stem {
            stem @ ("nccl" | "cuda-profiler-api") => stem.to_owned(),
            stem if is_static || stem == "cuda-culibos" => format!("{stem}-static"),
            stem => format!("{stem}-dev"),
        };
        Cmd::new(conda::client(cargo).unwrap_or("conda".into()))
            .arg("install")
            .option("--prefix", toolkit.root())
            .args(["-c", "conda-forge", &name])
            // Or else the solver may move the whole toolkit to another release.
            .arg(format!("cuda-version={}", toolkit.version().release()))
    }
}

/// The library in our own message that one is missing, or in CMake's about its target or variable.
fn missing_library(report: &str) -> Option<&str> {
    if let Some((_, rest)) = report.split_once("error: the library ") {
        return rest.split(' ').next();
    }
    if let Some((start, _)) = report.split_once("but the target was not found") {
        return start.split_whitespace().next_back()?.trim_matches('"').strip_prefix("CUDA::");
    }
    let (start, _) = report.split_once("set to NOTFOUND")?.1.split_once("_LIBRARY")?;
    start.split_whitespace().next_back()?.strip_prefix("CUDA_")
}

/// The header in gcc's, clang's or MSVC's message that one is missing.
fn missing_header(line: &str) -> Option<&str> {
    let (place, message) = line.split_once(": fatal error")?;
    // Compilers echo source lines, and the text of an `#error`.
    if line.starts_with(char::is_whitespace) || place.contains(": ") || place.contains(" | ") {
        return None;
    }
    if let Some((header, _)) = message.split_once(": No such file") {
        if !header.contains('\'') {
            return header.strip_prefix(": ");
        }
    }
    let is_missing = message.ends_with("file not found") || message.starts_with(" C1083");
    message.split('\'').nth(1).filter(|_| is_missing)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cmake_names_a_missing_library_in_three_ways() {
        for report in [
            "Target \"k\" links to:\n  CUDA::cublas\n  but the target was not found.",
            "CUDA::cudart; links to target \"CUDA::cublas\" but the target was not found.",
            "but they are set to NOTFOUND.\nCUDA_cublas_LIBRARY (ADVANCED)",
        ] {
            assert_eq!(missing_library(report), Some("cublas"), "{report}");
        }
        assert_eq!(missing_library("CUDA::cublas; mine but the target was not found"), None);
    }

    #[test]
    fn each_compilers_message_names_the_header_and_an_echo_does_not() {
        let of_gcc = "k.cu:1:10: fatal error: a/b.h: No such file or directory";
        for line in [
            of_gcc,
            "k.cu:1:10: fatal error: 'a/b.h' file not found",
            r"C:\k.cu(1): fatal error C1083: Cannot open include file: 'a/b.h': No such file or directory",
        ] {
            assert_eq!(missing_header(line), Some("a/b.h"), "{line}");
        }
        for start in ["    1 | // ", "12345 | // ", "k.cu:1:2: error: #error "] {
            assert_eq!(missing_header(&format!("{start}{of_gcc}")), None);
        }
    }
}
