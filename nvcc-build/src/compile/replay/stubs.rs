//! The line markers in cicc's launch stubs, which would tie them to one folder and to the lines of one text.

use crate::base::collections::Gather;
use crate::cuda::markers::Marker;

/// The name by which the host code includes the stubs.
pub(super) const STUBS_FILE: &str = "host.cudafe1.stub.c";

/// For a short jump cicc writes blank lines in place of a marker, so those go too.
pub(super) fn without_markers(stubs: &[u8]) -> Vec<u8> {
    let lines = stubs.split_inclusive(|&byte| byte == b'\n');
    let is_code = |line: &&[u8]| Marker::parse(line).is_none() && !line.trim_ascii().is_empty();
    lines.filter(is_code).into_vec().concat()
}

/// Makes each marker that leads back to the stubs' own file name `path`.
pub(super) fn named(stubs: &[u8], path: &str) -> Vec<u8> {
    let quoted = path.replace('\\', "\\\\").replace('"', "\\\"");
    let mut renamed = Vec::new();
    for line in stubs.split_inclusive(|&byte| byte == b'\n') {
        match Marker::parse(line.trim_ascii_end()) {
            Some(marker) if marker.quoted_file.ends_with(b".cudafe1.stub.c") => {
                marker.write(marker.line as usize, quoted.as_bytes(), true, &mut renamed);
            }
            _ => renamed.extend_from_slice(line),
        }
    }
    renamed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_stubs_own_name_changes() {
        let stubs = b"# 2 \"k.cu\"\nvoid f();\n# 1 \"/tmp/cicc-12.cudafe1.stub.c\"\nvoid g();\n";
        let expected = "# 2 \"k.cu\"\nvoid f();\n# 1 \"a\\\"b.c\"\nvoid g();\n";
        assert_eq!(String::from_utf8(named(stubs, "a\"b.c")).unwrap(), expected);
    }
}
