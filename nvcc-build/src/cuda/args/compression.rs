//! How tightly fatbinary packs device code.

use super::{NvccArgs, Role};
use crate::base::Version;
use crate::base::collections::PushAll;

/// Without it, only PTX is compressed. It takes the toolkit's own default mode, which asks for no
/// newer driver: `balance` from CUDA 13 on, and `speed` before.
const ALL_IMAGES: &str = "-Xfatbin=--compress-all";
const SMALLEST: &str = "--compress-mode=size";

impl NvccArgs {
    /// The flags that go before these, both where nvcc compiles and where it links.
    pub(crate) fn compression_flags(&self, toolkit: Version, smallest: bool) -> Vec<String> {
        let modes = self.compression_modes();
        // In CUDA 12.0, `--compress-all` beats the options that turn compression off.
        if modes.contains(&"false") {
            return Vec::new();
        }
        let mut flags = vec![ALL_IMAGES.to_owned()];
        if smallest && toolkit.at_least(12, 8) && modes.is_empty() {
            flags.push(SMALLEST.to_owned());
        }
        flags
    }

    /// The oldest driver that loads the machine code of a build with these arguments. The modes
    /// `balance` and `size` use zstd, which drivers have known since CUDA 12.4.
    pub(crate) fn oldest_driver(&self, toolkit: Version, smallest: bool) -> Version {
        let modes = self.compression_modes();
        let has_zstd = modes.contains(&"balance")
            || modes.contains(&"size")
            || self.for_group(None).compression_flags(toolkit, smallest).contains(&SMALLEST.into());
        Version::of_release(toolkit.major(), if has_zstd && toolkit.major() == 12 { 4 } else { 0 })
    }

    /// Those that the user chose, for nvcc or for fatbinary itself. `false` turns compression off.
    fn compression_modes(&self) -> Vec<&str> {
        let mut modes = Vec::new();
        for (_, arg) in self.iter().filter(|(_, arg)| arg.role == Role::Compression) {
            modes.push_all((arg.option == "-no-compress").then_some("false"));
            for value in &arg.values {
                modes.push_all(value.split([' ', '=']));
            }
        }
        modes
            .retain(|word| ["default", "speed", "balance", "size", "none", "false"].contains(word));
        modes
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::read;
    use super::*;

    #[test]
    fn only_zstd_from_cuda_12_asks_for_a_newer_driver() {
        for (toolkit, smallest, flags, is_size_added, driver) in [
            ("12.9", false, "", false, "12.0"),
            ("12.9", true, "", true, "12.4"),
            ("12.6", true, "", false, "12.0"),
            ("13.5", true, "-Xfatbin -compress-all", true, "13.0"),
            ("12.9", true, "--compress-mode speed", false, "12.0"),
            ("12.9", true, "-Xfatbin=-compress=false", false, "12.0"),
            ("12.9", true, "-no-compress", false, "12.0"),
            ("12.9", false, "-Xfatbin -compress-all,-compress-mode=balance", false, "12.4"),
        ] {
            let (args, toolkit) = (read("/".as_ref(), "", flags), Version::parse(toolkit).unwrap());
            let added = args.compression_flags(toolkit, smallest);
            assert_eq!(added.contains(&SMALLEST.into()), is_size_added, "{toolkit} {flags}");
            assert_eq!(
                args.oldest_driver(toolkit, smallest).release(),
                driver,
                "{toolkit} {flags}"
            );
        }
    }
}
