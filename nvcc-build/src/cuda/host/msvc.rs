//! The variables through which cl finds its own programs, headers and libraries.
//!
//! Visual Studio keeps each release of the compiler, which it calls a toolset, in a folder such as
//! `VC\Tools\MSVC\14.29.30133`. A developer prompt and the `cc` crate set the variables for the
//! default toolset, whose headers refuse an older compiler.

use super::{Chooser, Host};
use crate::base::collections::{Gather, Mapped, PushAll};
use crate::cuda::depfile;

const TOOLSETS: &str = r"\vc\tools\msvc\";
/// cl.exe only drives these.
const PASSES: [&str; 3] = ["c1.dll", "c1xx.dll", "c2.dll"];

impl Chooser<'_> {
    /// The cl of the developer prompt, or else of the newest Visual Studio.
    pub(super) fn installed_cl(&self) -> Option<cc::Tool> {
        cc::windows_registry::find_tool(&self.target.triple, "cl.exe")
    }

    pub(super) fn set_up_msvc(&self, mut host: Host) -> Host {
        let installed = self.installed_cl();
        let for_default = |name: &str| {
            let found = installed.as_ref().and_then(|cl| cl.get_envs().find(|it| it.0 == name));
            found.map(|(_, value)| value.to_string_lossy().into_owned()).or(self.cargo.peek(name))
        };
        let cl = host.path.to_string_lossy().replace('/', "\\");
        let mut variables = variables_for(&cl, for_default);
        // A compile may add to this one.
        variables.push_all(self.cargo.peek("CL").map(|value| ("CL", value)));
        variables.retain(|(name, _)| host.variable(name).is_none());
        host.env = [variables.mapped(|(name, value)| (name.to_string(), value.clone())), host.env]
            .concat();

        let folders = host.variable("INCLUDE").unwrap_or_default().split(';');
        host.search_dirs = folders.filter(|it| !it.is_empty()).map(depfile::respell).into_vec();
        let passes = PASSES.mapped(|name| host.path.with_file_name(name));
        host.parts.push_all(passes.into_iter().filter(|pass| pass.is_file()));
        host
    }
}

/// `for_default` gives a variable as it is set for the default toolset.
fn variables_for(
    cl: &str,
    for_default: impl Fn(&str) -> Option<String>,
) -> Vec<(&'static str, String)> {
    let own_toolset = split_toolset(cl).map(|(toolset, _)| toolset);
    let in_own_toolset = |folder: &str| match own_toolset.zip(split_toolset(folder)) {
        Some((toolset, (_, rest))) => format!("{toolset}{rest}"),
        None => folder.to_owned(),
    };
    let mut variables = Vec::new();
    for name in ["INCLUDE", "LIB", "PATH"] {
        let Some(list) = for_default(name) else { continue };
        let mut folders = list.split(';').map(in_own_toolset).into_vec();
        // nvcc runs the first cl.exe on `PATH`.
        if let ("PATH", Some((folder, _))) = (name, cl.rsplit_once('\\')) {
            folders.insert(0, folder.to_owned());
        }
        variables.push((name, folders.join(";")));
    }
    variables
}

/// The folder of the toolset that a path lies in, and the rest of the path.
fn split_toolset(path: &str) -> Option<(&str, &str)> {
    let version = path.to_ascii_lowercase().find(TOOLSETS)? + TOOLSETS.len();
    Some(path.split_at(path[version..].find('\\').map_or(path.len(), |length| version + length)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_compiler_gets_its_own_folders_and_keeps_the_sdks() {
        let (old, new) = (r"C:\2019\VC\Tools\MSVC\14.29", r"C:\2022\vc\tools\MSVC\14.44");
        let bin = format!(r"{old}\bin\Hostx64\x64");
        let for_default = |name: &str| match name {
            "INCLUDE" => Some(format!(r"{new}\include;{new}\atlmfc\include;C:\Kits\ucrt")),
            "LIB" => Some(format!(r"{new}\lib\x64;C:\Kits\um")),
            _ => Some(r"C:\Windows".to_owned()),
        };
        let expected = [
            ("INCLUDE", format!(r"{old}\include;{old}\atlmfc\include;C:\Kits\ucrt")),
            ("LIB", format!(r"{old}\lib\x64;C:\Kits\um")),
            ("PATH", format!(r"{bin};C:\Windows")),
        ];
        assert_eq!(variables_for(&format!(r"{bin}\cl.exe"), for_default), expected);
        assert_eq!(variables_for(r"D:\cl.exe", for_default)[1].1, for_default("LIB").unwrap());
    }
}
