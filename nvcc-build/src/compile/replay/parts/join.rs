//! Makes one module of the parts' PTX. `Err` says why that cannot be done safely.

use super::line_info::LineInfo;
use super::ptx::{self, Item, Kind, names_from, number_at};
use super::scanner::ELSEWHERE;
use crate::base::Digest;
use crate::base::bytes::{contains, find, find_all, spliced};
use crate::base::collections::{Gather, Mapped, PushAll, SortedMap, SortedSet};

/// How the names of constants start that each part numbers by itself.
const NUMBERED: [&str; 2] = ["$str", "__unnamed_"];

/// What is followed by a number that counts through a module, though it is known in one function only.
const COUNTERS: [&str; 3] = ["$L__BB", "__local_depot", "// callseq "];

const ALIGN: &str = ".align ";

struct Part {
    number: usize,
    items: Vec<Item>,
}

/// Each part comes with its number. `kernels` are the names of all, in order.
pub(super) fn join(of_parts: &[(usize, &[u8])], kernels: &[String]) -> Result<Vec<u8>, String> {
    let (mut joined, mut parts, mut line_info) = (Vec::new(), Vec::new(), LineInfo::default());
    let unknown = |line| format!("its PTX has the unknown line `{line}`");
    for &(number, code) in of_parts {
        let code = &line_info.take_from(code).map_err(unknown)?;
        let (header, items) = ptx::parse(code).map_err(unknown)?;
        joined = [header, b"\n\n"].concat();
        let mut part = Part { number, items };
        if part.has_function_pointers(code) {
            // The optimiser takes a module to hold all functions that its kernels can reach.
            return Err("its kernels use function pointers or virtual calls".to_owned());
        }
        let is_foreign_kernel =
            |it: &&Item| it.text.starts_with(b".extern") && kernels.contains(&it.name);
        if part.all(Kind::Declaration).iter().any(is_foreign_kernel) {
            return Err("its device code takes the address of a kernel".to_owned());
        }
        part.name_constants_by_value();
        parts.push(part);
    }
    while let Some(name) = function_with_two_bodies(&parts) {
        for part in &mut parts {
            part.keep_to_itself(&name)?;
        }
    }
    write_declarations(&parts, &mut joined)?;
    write_definitions(&parts, kernels, &mut joined)?;
    joined.extend_from_slice(line_info.lists().as_bytes());
    Ok(joined)
}

impl Part {
    fn all(&self, kind: Kind) -> Vec<&Item> {
        self.items.iter().filter(|item| item.kind == kind).into_vec()
    }

    /// A call has a comma after the function's name, and an instruction that takes its address ends there.
    fn has_function_pointers(&self, code: &[u8]) -> bool {
        let variables = self.all(Kind::Variable);
        for Item { name, .. } in self.all(Kind::Function) {
            let is_in = |it: &&Item| {
                names_from(&it.text, name).iter().any(|(_, found)| *found == name.as_bytes())
            };
            if contains(code, &format!("{name};")) || variables.iter().any(is_in) {
                return true;
            }
        }
        contains(code, ".callprototype") || contains(code, ".calltargets")
    }

    fn name_constants_by_value(&mut self) {
        let (mut new_names, mut taken) = (SortedMap::new(), SortedSet::new());
        for item in self.all(Kind::Variable) {
            if NUMBERED.iter().any(|start| item.name.starts_with(start)) {
                // Its value can hold the address of an earlier one.
                new_names.insert(item.name.clone().into_bytes(), String::new());
                let value = Digest::of(renamed(&item.text, &NUMBERED, &new_names)).to_string();
                let mut name = format!("$str${}", &value[..24]);
                // Two with one value stay two.
                while !taken.insert(name.clone()) {
                    name.push('_');
                }
                new_names.insert(item.name.clone().into_bytes(), name);
            }
        }
        self.rename(&NUMBERED, &new_names);
    }

    /// The optimiser fits a function that no other file sees to the calls in its part.
    fn keep_to_itself(&mut self, name: &str) -> Result<(), String> {
        let is_seen = |it: &&Item| it.name == name && !it.text.starts_with(b".func");
        if self.all(Kind::Function).iter().any(is_seen) {
            return Err(format!("the function {name} differs between the parts"));
        }
        let mut new_names = SortedMap::new();
        new_names.insert(name.as_bytes().to_vec(), format!("{name}$part{}", self.number));
        self.rename(&[name], &new_names);
        Ok(())
    }

    fn rename(&mut self, starts: &[&str], new_names: &SortedMap<Vec<u8>, String>) {
        for item in &mut self.items {
            item.text = renamed(&item.text, starts, new_names);
            if let Some(name) = new_names.get(item.name.as_bytes()) {
                item.name = name.clone();
            }
        }
    }
}

/// Each of the old names has one of these starts.
fn renamed(text: &[u8], starts: &[&str], new_names: &SortedMap<Vec<u8>, String>) -> Vec<u8> {
    let mut edits = Vec::new();
    for start in starts {
        for (at, name) in names_from(text, start) {
            edits.push_all(new_names.get(name).map(|new| (at..at + name.len(), new.clone())));
        }
    }
    spliced(text, edits)
}

/// The text without the number after each of these words.
fn without_numbers(text: &[u8], words: &[&str]) -> Vec<u8> {
    let mut edits = Vec::new();
    for word in words {
        for at in find_all(text, word) {
            edits.push((number_at(text, at + word.len()), String::new()));
        }
    }
    spliced(text, edits)
}

fn alignment(variable: &[u8]) -> Option<u64> {
    let digits = number_at(variable, find(variable, ALIGN.as_bytes())? + ALIGN.len());
    std::str::from_utf8(&variable[digits]).ok()?.parse().ok()
}

fn function_with_two_bodies(parts: &[Part]) -> Option<String> {
    let mut bodies = SortedMap::new();
    for part in parts {
        for Item { name, text, .. } in part.all(Kind::Function) {
            let body = Digest::of(without_numbers(text, &COUNTERS));
            if *bodies.get_or_insert(name.clone(), body) != body {
                return Some(name.clone());
            }
        }
    }
    None
}

/// Writes each variable and each declaration once, after all that its value can name.
fn write_declarations(parts: &[Part], joined: &mut Vec<u8>) -> Result<(), String> {
    for kind in [Kind::Declaration, Kind::Variable] {
        let (mut places, mut texts) = (SortedMap::new(), Vec::<&[u8]>::new());
        for part in parts {
            for Item { name, text, .. } in part.all(kind) {
                let place = *places.get_or_insert(name.clone(), texts.len());
                if place == texts.len() {
                    texts.push(text);
                } else if without_numbers(text, &[ALIGN]) != without_numbers(texts[place], &[ALIGN])
                {
                    return Err(format!("{name} is declared in two ways in the parts"));
                } else if alignment(text) > alignment(texts[place]) {
                    // The optimiser aligns a variable more strictly where that lets it widen a load.
                    texts[place] = text;
                }
            }
        }
        joined.extend_from_slice(&texts.concat());
    }
    Ok(())
}

/// Writes the kernels in nvcc's order, each after the functions that it follows in its own part.
fn write_definitions(parts: &[Part], names: &[String], joined: &mut Vec<u8>) -> Result<(), String> {
    let mut written = SortedSet::new();
    let mut write_functions = |part: &Part, up_to: Option<&Item>, joined: &mut Vec<u8>| {
        for item in &part.items {
            if up_to.is_some_and(|kernel| std::ptr::eq(kernel, item)) {
                break;
            } else if item.kind == Kind::Function && written.insert(item.name.clone()) {
                joined.extend_from_slice(&item.text);
            }
        }
    };
    let mut left = parts.mapped(|part| part.all(Kind::Kernel).into_iter().peekable());
    for name in names {
        let mut bodies = Vec::new();
        for (part, kernels) in parts.iter().zip(&mut left) {
            let kernel = kernels.next_if(|kernel| kernel.name == *name);
            bodies
                .push_all(kernel.filter(|it| !contains(&it.text, ELSEWHERE)).map(|it| (part, it)));
        }
        let &[(owner, kernel)] = &bodies[..] else {
            return Err(format!("the kernel {name} has a body in {} of its parts", bodies.len()));
        };
        write_functions(owner, Some(kernel), joined);
        joined.extend_from_slice(format!("// Part {}\n", owner.number).as_bytes());
        joined.extend_from_slice(&kernel.text);
    }
    for (part, mut kernels) in parts.iter().zip(left) {
        if let Some(Item { name, .. }) = kernels.next() {
            return Err(format!("its launch stubs lack the kernel {name}"));
        }
        write_functions(part, None, joined);
    }
    Ok(())
}
