//! Amounts of memory and of disk, as people write them.

use crate::base::{Cargo, Error, Result};

pub(crate) const MIB: u64 = 1 << 20;
pub(crate) const GIB: u64 = 1 << 30;

pub(crate) fn size_from(cargo: &Cargo, name: &str) -> Result<Option<u64>> {
    let parse = |value: String| {
        parse_size(&value).ok_or_else(|| {
            Error::invalid(format!("{name}={value:?} is not a size"))
                .help("give a number and a unit, such as 8G or 512M")
        })
    };
    cargo.get(name)?.map(parse).transpose()
}

/// Reads `8G`, `1.5GiB` or `512 mb`, in powers of 1024. A bare `8` is likelier a slip than 8 bytes.
pub fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = match &text[number.len()..] {
        "k" | "kb" | "kib" => 1 << 10,
        "m" | "mb" | "mib" => MIB,
        "g" | "gb" | "gib" => GIB,
        "t" | "tb" | "tib" => 1 << 40,
        "b" => 1,
        "" if number.len() > 6 || number == "0" => 1,
        _ => return None,
    };
    let bytes = number.trim().parse::<f64>().ok()? * unit as f64;
    (bytes >= 0.0).then_some(bytes as u64)
}

/// In the largest unit that fits, such as `1.5 GiB`.
pub fn show_size(bytes: u64) -> String {
    match bytes {
        GIB.. => format!("{:.1} GiB", bytes as f64 / GIB as f64),
        MIB.. => format!("{} MiB", bytes / MIB),
        1024.. => format!("{} KiB", bytes / 1024),
        _ => format!("{bytes} B"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_need_a_unit() {
        assert_eq!(parse_size("8G"), Some(8 * GIB));
        assert_eq!(parse_size(" 1.5 GiB"), Some(1536 * MIB));
        assert_eq!(parse_size("8589934592"), Some(8 * GIB));
        for text in ["8", "G", "-1G", "8X", "nanG", "lots"] {
            assert_eq!(parse_size(text), None, "{text}");
        }
    }
}
