//! The builder's settings for results that ship ready made.

use super::Build;
use std::path::Path;

impl Build {
    /// Names a folder of the package that holds this build's results, ready made.
    pub fn prebuilt(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.settings.prebuilt = Some(folder.as_ref().to_owned());
        self
    }

    /// Says where the code of [`prebuilt`](Self::prebuilt) is downloaded from.
    pub fn prebuilt_url(&mut self, url: &str) -> &mut Self {
        self.settings.prebuilt_url = Some(url.to_owned());
        self
    }
}
