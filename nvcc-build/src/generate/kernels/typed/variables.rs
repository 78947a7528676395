//! The `__constant__` and `__device__` variables of a source.

use crate::base::bytes::{find_all, line_end};
use crate::generate::declarations::Refusal;
use crate::generate::indent;
use crate::generate::items::{Item, Kind};
use crate::generate::kernels::listing::Kernel;
use crate::generate::kernels::ptx;
use crate::generate::names::identifier;
use crate::generate::source::{Cursor, Parsed, Problem, Reader, Wanted};
use std::collections::{BTreeMap, BTreeSet};

/// The size of each for each architecture, by its symbol.
pub(super) type Variables = BTreeMap<String, BTreeSet<u64>>;

pub(super) fn list(ptx: &[u8]) -> Variables {
    let mut variables = Variables::new();
    for space in [".global ", ".const "] {
        for linkage in ["\n", "\n.visible ", "\n.weak "] {
            let start = format!("{linkage}{space}");
            for at in find_all(ptx, &start).map(|at| at + start.len()) {
                // An initialiser may be megabytes long.
                let line = String::from_utf8_lossy(&ptx[at..line_end(ptx, at).min(at + 4096)]);
                let declaration = line.split(['=', ';']).next().unwrap_or_default();
                let declaration = declaration.trim().trim_start_matches(".attribute(.managed)");
                let name = declaration.rsplit(' ').next().and_then(|last| last.split('[').next());
                // nvcc's own, such as string literals, start with `$`.
                let name = name.filter(|name| !name.starts_with('$'));
                if let Some((name, layout)) =
                    name.zip(ptx::parameter(&format!(".param {declaration}")))
                {
                    variables.entry(name.to_owned()).or_default().insert(layout.size);
                }
            }
        }
    }
    variables
}

/// Those that the project declares.
pub(super) fn read(reader: &mut Reader, parsed: &Parsed, variables: &Variables, wanted: Wanted) {
    let mut declared = parsed.declarations();
    declared.retain(|cursor| cursor.kind() == clang_sys::CXCursor_VarDecl);
    for (symbol, sizes) in variables {
        let name = Kernel::new(symbol, Vec::new()).name;
        // nvcc puts one that other files cannot see into a namespace of its own.
        let name = name
            .split_once("::")
            .filter(|_| name.starts_with("_INTERNAL_"))
            .map_or(&*name, |it| it.1);
        let is_it = |cursor: &&Cursor| {
            let file = (cursor.path() == name).then(|| reader.files.of(**cursor)).flatten();
            file.is_some_and(|file| wanted(&file, &identifier(name), Kind::Value))
        };
        let Some(&cursor) = declared.iter().rfind(is_it) else {
            continue;
        };
        let size = cursor.ty().layout().map(|(size, _)| size);
        let outcome = if cursor.is_invalid() || sizes.iter().any(|it| Some(*it) != size) {
            Err(Problem::Unsupported(
                "its size differs between architectures, or from libclang's".into(),
            ))
        } else {
            reader.spell(cursor.ty())
        };
        let (symbol, name) = (symbol.clone(), name.to_owned());
        match outcome {
            Ok(result) => {
                let doc = reader.files.doc(cursor);
                reader.found.variables.push(Item { symbol, name, doc, result, ..Item::default() });
            }
            Err(problem) => {
                reader.found.refused.push(Refusal { symbol, name, why: problem.reason() })
            }
        }
    }
}

pub(super) fn accessor(Item { symbol, name, doc, result, .. }: &Item, method: &str) -> String {
    let gap = if doc.is_empty() { "" } else { "///\n" };
    let code = format!(
        "{doc}{gap}/// The variable `{name}`, to be read and written on this stream.
pub fn {method}<'a>(
    &'a self,
    stream: &'a ::std::sync::Arc<::cudarc::driver::CudaStream>,
) -> ::core::result::Result<super::launch::Variable<'a, {result}>, ::cudarc::driver::DriverError> {{
    self.0.variable({symbol:?}, stream)
}}"
    );
    format!("\nimpl Module {{\n{}}}\n", indent(&code))
}
