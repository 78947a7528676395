//! Each part numbers the files and the inlined functions of its line information by itself, and lists
//! them at the end of its PTX. This makes one list of each.

use super::ptx::number_at;
use crate::base::bytes::{find, find_all, spliced};
use crate::base::collections::SortedMap;

const FUNCTION_LABEL: &str = "$L__info_string";

/// Each entry's place is its new number.
#[derive(Default)]
pub(super) struct LineInfo {
    files: Vec<String>,
    /// Their names, as lines of bytes.
    functions: Vec<String>,
}

impl LineInfo {
    /// Returns the part's PTX without its lists, and with the new numbers. `Err` has a line that is not understood.
    pub(super) fn take_from(&mut self, ptx: &[u8]) -> Result<Vec<u8>, String> {
        let (code, lists) = ptx.split_at(find(ptx, b"\n\t.file\t").map_or(ptx.len(), |at| at + 1));
        let lists = std::str::from_utf8(lists).map_err(|_| ".file")?;
        let (files, functions) = lists.split_once("\t.section\t.debug_str").unwrap_or((lists, ""));
        let mut numbers = SortedMap::new();
        for line in files.lines().filter(|line| !line.is_empty()) {
            let listed = line.strip_prefix("\t.file\t").and_then(|it| it.split_once(' '));
            let (number, file) = listed.ok_or(line)?;
            let new = 1 + place(&mut self.files, file);
            for before in ["\t.loc\t", ", inlined_at "] {
                numbers.insert(format!("{before}{number}").into_bytes(), format!("{before}{new}"));
            }
        }
        let (functions, rest) = functions.split_once('}').unwrap_or_default();
        if let Some(line) = rest.lines().find(|line| !line.is_empty()) {
            return Err(line.to_owned());
        }
        for listed in functions.split(FUNCTION_LABEL).skip(1) {
            let (number, name) = listed.split_once(':').ok_or(listed)?;
            let new = format!("{FUNCTION_LABEL}{}", place(&mut self.functions, name.trim()));
            numbers.insert(format!("{FUNCTION_LABEL}{number}").into_bytes(), new);
        }

        let mut edits = Vec::new();
        for before in ["\t.loc\t", ", inlined_at ", FUNCTION_LABEL] {
            for at in find_all(code, before) {
                let old = number_at(code, at + before.len());
                let range = at..old.end;
                let new = numbers.get(&code[range.clone()]).ok_or(before)?;
                edits.push((range, new.clone()));
            }
        }
        Ok(spliced(code, edits))
    }

    pub(super) fn lists(&self) -> String {
        let mut text = String::new();
        for (index, file) in self.files.iter().enumerate() {
            text += &format!("\t.file\t{} {file}\n", index + 1);
        }
        if !self.functions.is_empty() {
            text += "\t.section\t.debug_str\n\t{\n";
            for (index, name) in self.functions.iter().enumerate() {
                text += &format!("{FUNCTION_LABEL}{index}:\n{name}\n");
            }
            text += "\t}\n";
        }
        text
    }
}

fn place(list: &mut Vec<String>, entry: &str) -> usize {
    list.iter().position(|known| known == entry).unwrap_or_else(|| {
        list.push(entry.to_owned());
        list.len() - 1
    })
}
