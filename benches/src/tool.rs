//! The crates and programs that a contender's build script can use.

use crate::workbench::repository;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    NvccBuild,
    NvccBuildCmake,
    Cc,
    Cudaforge,
    Cmake,
}

impl Tool {
    /// That of its build script in `projects/`.
    pub fn name(self) -> &'static str {
        match self {
            Self::NvccBuild => "nvcc-build",
            Self::NvccBuildCmake => "nvcc-build-cmake",
            Self::Cc => "cc",
            Self::Cudaforge => "cudaforge",
            Self::Cmake => "cmake",
        }
    }

    /// That of its compiled script in a pack.
    pub fn packed_script(self) -> String {
        format!("{}-script", self.name())
    }

    /// Its line of the manifest.
    pub fn dependency(self) -> String {
        let path = repository().join("nvcc-build");
        match self {
            Self::NvccBuild => format!("nvcc-build = {{ path = {path:?} }}"),
            Self::NvccBuildCmake => {
                format!(r#"nvcc-build = {{ path = {path:?}, features = ["cmake"] }}"#)
            }
            Self::Cc => r#"cc = { version = "=1.15.0", features = ["parallel"] }"#.into(),
            Self::Cudaforge => r#"cudaforge = "=0.1.6""#.into(),
            Self::Cmake => String::new(),
        }
    }
}
