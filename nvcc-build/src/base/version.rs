//! Release numbers of toolkits and tools.

use std::fmt;

/// A release number such as 13.0.88.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    major: u32,
    minor: u32,
    patch: u32,
}

/// Real version strings are a dozen bytes long.
const MAX_LENGTH: usize = 256;

impl Version {
    /// The first number: 13 in 13.0.88.
    pub fn major(self) -> u32 {
        self.major
    }

    /// The second number: 0 in 13.0.88.
    pub fn minor(self) -> u32 {
        self.minor
    }

    /// Whether this is release `major.minor` or a later one.
    pub fn at_least(self, major: u32, minor: u32) -> bool {
        (self.major, self.minor) >= (major, minor)
    }

    pub(crate) fn of_release(major: u32, minor: u32) -> Self {
        Self { major, minor, patch: 0 }
    }

    /// Reads the numbers at the start of `13`, `13.0.88` or `4.1.0-rc1`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if text.len() > MAX_LENGTH {
            return None;
        }
        let numeric = text.split(|c: char| c != '.' && !c.is_ascii_digit()).next()?;
        let mut numbers = numeric.trim_end_matches('.').split('.').map(str::parse);
        Some(Self {
            major: numbers.next()?.ok()?,
            minor: numbers.next().unwrap_or(Ok(0)).ok()?,
            patch: numbers.next().unwrap_or(Ok(0)).ok()?,
        })
    }

    /// As NVIDIA names a release: `13.0`.
    pub(crate) fn release(self) -> String {
        format!("{}.{}", self.major, self.minor)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn refuses_what_is_too_long() {
        assert_eq!(Version::parse(&"1.".repeat(MAX_LENGTH)), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn prints_and_parses_back(major: u32, minor: u32, patch: u32, tail in "(-[a-z0-9.]{0,9})?") {
            let version = Version { major, minor, patch };
            prop_assert_eq!(Version::parse(&format!("{version}{tail}")), Some(version));
        }

        #[test]
        fn accepts_only_text_that_starts_with_a_digit(text in "[0-9.a-zé ]{0,16}") {
            let starts_well = text.starts_with(|c: char| c.is_ascii_digit());
            prop_assert!(starts_well || Version::parse(&text).is_none());
        }
    }
}
