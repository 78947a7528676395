//! Finds in a kernel's PTX the parameters through which it cannot write.
//!
//! It follows each parameter through the 64-bit registers, whatever the order of the statements.
//! Any use of such a register that is not known to be harmless counts as a write.

use crate::base::collections::Gather;

/// The instructions that make one address from another.
const DERIVE: [&str; 11] =
    ["ld.param.", "mov.", "cvta.", "add.", "sub.", "neg.", "mad.", "and.", "or.", "xor.", "selp."];
/// Those that only read from an address in global memory, or look at it.
const HARMLESS: [&str; 8] =
    ["ld.", "ldu.", "prefetch", "setp.", "isspacep.", "cvt.u32.", "cp.async.ca.", "cp.async.cg."];
/// After a kernel's body comes a line that starts with one of these, or the end of the text.
const NEXT: [&str; 5] = [".visible", ".entry", ".func", ".weak", ".version"];

/// `body` is the text from the start of the kernel's body on. Each `true` may be written through.
pub(super) fn find(body: &[u8], kernel: &str, count: usize) -> Vec<bool> {
    let prefix = format!("{kernel}_param_");
    // Each set of parameters is a mask, whose last bit stands for all that have none of their own.
    let bit = |place: usize| 1_u128 << place.min(127);
    let (mut written, mut held) = (0, Vec::<u128>::new());
    let mut derivations = Vec::new();
    let mut uses = Vec::new();
    for line in body.split(|&byte| byte == b'\n') {
        let line = String::from_utf8_lossy(line);
        if NEXT.iter().any(|start| line.starts_with(start)) || line.contains('\0') {
            break;
        }
        if !line.contains("%rd") && !line.contains(&prefix) {
            continue;
        }
        for statement in line.split("//").next().unwrap_or_default().split(';') {
            let is_in_word = |c: char| c.is_ascii_alphanumeric() || "%@!._$".contains(c);
            let mut words = statement
                .split(|c| !is_in_word(c))
                .filter(|it| !it.is_empty() && !it.starts_with('@'));
            let opcode = words.clone().next().unwrap_or_default();
            let target =
                words.clone().nth(1).and_then(register).filter(|_| !statement.contains('{'));
            let target = target.filter(|_| DERIVE.iter().any(|start| opcode.starts_with(start)));
            let is_harmless = HARMLESS.iter().any(|start| opcode.starts_with(start));
            // A test of alignment keeps a few low bits, which are no address.
            let has_small_mask =
                statement.rsplit(',').next().is_some_and(|last| last.trim().parse::<u8>().is_ok());
            if is_harmless && !opcode.starts_with("ld.param")
                || opcode.starts_with("and.") && has_small_mask
            {
                continue;
            }
            if target.is_some() {
                words.nth(1);
            }
            for word in words {
                let parameter =
                    word.strip_prefix(&prefix).and_then(|place| place.parse().ok()).map(bit);
                match (target, register(word), parameter) {
                    (Some(target), Some(source), _) => derivations.push((target, source)),
                    (Some(target), _, Some(parameter)) => *slot(&mut held, target) |= parameter,
                    (None, Some(source), _) => uses.push(source),
                    (None, _, Some(parameter)) => written |= parameter,
                    _ => {}
                }
            }
        }
    }
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &(target, source) in &derivations {
            let more = *slot(&mut held, source) & !*slot(&mut held, target);
            held[target] |= more;
            has_changed |= more != 0;
        }
    }
    for source in uses {
        written |= *slot(&mut held, source);
    }
    (0..count).map(|place| written & bit(place) != 0).into_vec()
}

fn register(word: &str) -> Option<usize> {
    word.strip_prefix("%rd")?.parse().ok().filter(|number| *number < 1 << 24)
}

fn slot(held: &mut Vec<u128>, register: usize) -> &mut u128 {
    held.resize(held.len().max(register + 1), 0);
    &mut held[register]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_provably_read_is_not_written() {
        let loads: String =
            (0..3).map(|n| format!("\tld.param.u64 %rd{n}, [k_param_{n}];\n")).collect();
        for (rest, expected) in [
            (
                "ld.global.u64 %rd5, [%rd0+8];\n@%p1 st.global.u64 [%rd1], %rd5;",
                [false, true, false],
            ),
            // A loop uses a register before the line that sets it.
            (
                "atom.add.u32 %r1, [%rd9], 1;\nadd.s64 %rd9, %rd8, 4;\nselp.b64 %rd8, %rd0, %rd2, %p1;",
                [true, false, true],
            ),
            (
                "and.b64 %rd4, %rd0, 15;\nand.b64 %rd5, %rd1, -16;\nst.u64 [%rd5], %rd4;",
                [false, true, false],
            ),
            ("st.param.b64 [param0+0], %rd2;", [false, false, true]),
            ("mov.b64 {%r1, %r2}, %rd0;", [true, false, false]),
            ("{ .reg .b64 p; mov.b64 p, %rd1; }", [false, true, false]),
            ("unknown.op\n [%rd0];\n.entry next(\nst.u32 [%rd1], 0;", [true, false, false]),
        ] {
            assert_eq!(find(format!("{{\n{loads}{rest}").as_bytes(), "k", 3), expected, "{rest}");
        }
    }
}
