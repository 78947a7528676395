//! Reads the kernels and their parameters from PTX.

use crate::base::Result;
use crate::base::bytes::{find, find_all, line_end};
use crate::base::collections::Gather;

/// One parameter of an `.entry`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Parameter {
    /// PTX's type, such as `u64` or `f32`. A struct is `b8`.
    pub(super) kind: String,
    pub(super) size: u64,
    pub(super) align: u64,
}

#[derive(Debug, PartialEq)]
pub(super) struct Entry {
    /// The architecture, such as `90a`.
    pub(super) target: String,
    pub(super) name: String,
    pub(super) parameters: Vec<Parameter>,
    /// The two numbers of `__launch_bounds__`.
    pub(super) bounds: [Option<u64>; 2],
    /// Where its body starts in the bytes.
    pub(super) body: usize,
}

/// `bytes` holds one or more texts, with anything between them. `Err` says what was not understood.
pub(super) fn entries(bytes: &[u8]) -> Result<Vec<Entry>, String> {
    const TARGET: &str = "\n.target sm_";
    let text = |from: usize, to: usize| String::from_utf8_lossy(&bytes[from..to]);
    let targets = find_all(bytes, TARGET).map(|at| at + TARGET.len()).into_vec();
    if targets.is_empty() {
        return Err("it holds no plain text".to_owned());
    }
    let mut entries = Vec::new();
    for at in find_all(bytes, ".entry ") {
        let start = bytes[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let is_definition = ["", ".visible", ".weak"].contains(&text(start, at).trim());
        let Some(&target) = targets.iter().rfind(|&&target| target < at).filter(|_| is_definition)
        else {
            continue;
        };
        let target = text(target, line_end(bytes, target));
        let end = at + find(&bytes[at..], b")").unwrap_or(".entry ".len());
        let heading = text(at + ".entry ".len(), end);
        let body = end + find(&bytes[end..], b"{").unwrap_or(0);
        let (name, list) = heading.split_once('(').ok_or("a kernel has no list of parameters")?;
        let (directives, mut parameters) = (text(end, body), Vec::new());
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            parameters.push(
                parameter(item).ok_or(format!("the parameter `{item}` is of no known form"))?,
            );
        }
        entries.push(Entry {
            target: target.split(',').next().unwrap_or_default().trim().to_owned(),
            name: name.trim().to_owned(),
            parameters,
            bounds: [directive(&directives, ".maxntid"), directive(&directives, ".minnctapersm")],
            body,
        });
    }
    Ok(entries)
}

/// The product of its numbers, as for `.maxntid 16, 8, 1`.
fn directive(text: &str, name: &str) -> Option<u64> {
    let numbers = text.split_once(name)?.1.lines().next()?.split(',');
    numbers.map(|number| number.trim().parse::<u16>().ok().map(u64::from)).product()
}

/// `.param .align 8 .b8 name[16]`, or `.param .u64 .ptr .align 1 name`, where the alignment is
/// that of what is pointed to.
pub(super) fn parameter(text: &str) -> Option<Parameter> {
    let words = text.split_whitespace().into_vec();
    let (align, kind, name) = match words[..] {
        [".param", ".align", align, kind, .., name] => (Some(align.parse().ok()?), kind, name),
        [".param", kind, .., name] => (None, kind, name),
        _ => return None,
    };
    let kind = kind.strip_prefix('.')?;
    let width = kind.strip_prefix(['b', 'u', 's', 'f'])?.parse::<u64>().ok()? / 8;
    let count = match name.split_once('[') {
        Some((_, count)) => count.strip_suffix(']')?.parse().ok()?,
        None => 1,
    };
    Some(Parameter {
        kind: kind.to_owned(),
        size: width.checked_mul(count)?,
        align: align.unwrap_or(width),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_form_of_parameter_and_passes_over_what_only_looks_like_a_kernel() {
        let text = b"\x50\xed\n.target sm_90a, debug\n// .entry no()\n.extern .entry other();\n\
            .visible .entry k(\n.param .u64 .ptr .align 1 a,\n\t.param .f32 b,\r\n.param .align 8 .b8 c[24]\n)\n.maxntid 16, 8, 1\n{}\0\
            \n.target sm_100\n.entry none()\n";
        let found = entries(text).unwrap();
        let names: Vec<_> = found.iter().map(|entry| (&*entry.target, &*entry.name)).collect();
        assert_eq!(names, [("90a", "k"), ("100", "none")]);
        assert_eq!([found[0].bounds, found[1].bounds], [[Some(128), None], [None, None]]);
        let layouts: Vec<_> =
            found[0].parameters.iter().map(|p| (&*p.kind, p.size, p.align)).collect();
        assert_eq!(layouts, [("u64", 8, 8), ("f32", 4, 4), ("b8", 24, 8)]);
    }

    #[test]
    fn refuses_what_it_does_not_know() {
        assert!(entries(b"compressed").is_err());
        assert!(entries(b"\n.target sm_80\n.entry k(.param .texref t)").is_err());
        assert!(entries(b"\n.target sm_80\n.entry k(").is_err());
    }
}
