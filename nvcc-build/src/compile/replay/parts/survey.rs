//! One run of cicc on the unchanged text, with its optimiser off. It gives nvcc's own launch stubs,
//! warnings and module id, the whole file's fingerprint, and what is needed to judge the file.

use crate::base::bytes::{contains, find, find_all, line_end};
use crate::base::collections::{PushAll, SortedSet};
use crate::base::{Digest, fs};
use crate::compile::replay::cicc::Cicc;
use crate::compile::replay::translated::Translated;
use crate::compile::replay::{Halt, fingerprint};
use crate::engine::{Action, Lane, stored_fields};

/// How cicc's front end marks each kernel and variable where it writes the device code down as C.
const USED: &str = " __var_used__ ";

pub(super) struct Survey {
    /// Its `code` is a digest of the fingerprint.
    pub(super) made: Translated,
    pub(super) unoptimised_size: usize,
    /// The variables that kernels can write, and that the stubs do not register.
    pub(super) private_variables: Vec<String>,
}
stored_fields!(Survey { made, unoptimised_size, private_variables });

/// It is stored, since it may be asked for again once the module id is known.
pub(super) fn take(cicc: &Cicc, lane: &mut Lane) -> Result<Survey, Halt> {
    let (task, name) = (cicc.replay.task, fingerprint::step_name(cicc));
    let describe = |module_id| cicc.describe(module_id).with("a survey", "");
    let action = Action {
        accept: &|stored: Survey| {
            Some(Survey { made: stored.made.if_right_for(cicc.text())?, ..stored })
        },
        ..Action::new(&name, describe(cicc.module_id))
    };
    let done = task.run(lane, &action, |lane| {
        let mut made = fingerprint::short_run(cicc, lane, cicc.replay.higher_urgency())?;
        let as_c = fs::read(&cicc.file(&name, "cudafe1.gpu"))?;
        if !contains(&as_c, USED) {
            return Err(Halt::Unusable("its variables cannot be listed".into()));
        }
        let private_variables = private_variables(&as_c, &registered_variables(&made.stubs));
        // CUDA 12.0 writes three times as many bytes for the same code as 12.9 and later do.
        let is_compact = cicc.replay.context.config.tools.toolkit.version().at_least(12, 1);
        let unoptimised_size = made.code.len() / if is_compact { 1 } else { 3 };
        made.code = Digest::of(&made.code).0.to_vec();
        Ok::<_, Halt>(Survey { made, unoptimised_size, private_variables }.into())
    })?;
    if cicc.module_id.is_none() && !done.was_cached {
        let with_id = describe(Some(&done.value.made.module_id));
        task.store_beside(&action.description, with_id, &done.value);
    }
    Ok(done.value)
}

/// In the order of nvcc's PTX. Each is the last argument but one of its call.
pub(super) fn registered_kernels(stubs: &[u8]) -> Vec<String> {
    let mut names = Vec::new();
    for at in find_all(stubs, "__cudaRegisterEntry(") {
        let call = &stubs[at..at + find(&stubs[at..], b");").unwrap_or_default()];
        names.push_all(String::from_utf8_lossy(call).rsplit(", ").nth(1).map(String::from));
    }
    names.reverse();
    names
}

pub(super) fn registered_variables(stubs: &[u8]) -> SortedSet<String> {
    const MACRO: &str = "__shadow_var(";
    let mut names = SortedSet::new();
    for at in find_all(stubs, MACRO) {
        let name = stubs[at + MACRO.len()..].split(|&byte| byte == b',').next();
        names.insert(String::from_utf8_lossy(name.unwrap_or_default()).into_owned());
    }
    names
}

/// Such are a function's `static` and the temporary behind a reference. The host cannot reach them, so
/// in a part that only reads one or only writes one, the optimiser removes it without a trace.
fn private_variables(as_c: &[u8], registered: &SortedSet<String>) -> Vec<String> {
    let mut names = Vec::new();
    for at in find_all(as_c, " __device__ ") {
        let line = String::from_utf8_lossy(&as_c[at..line_end(as_c, at)]);
        let Some((_, mut declaration)) = line.split_once(USED) else { continue };
        for after_name in ["[", ")", " =", ";", " __attribute__"] {
            declaration = declaration.split(after_name).next().unwrap_or_default();
        }
        // Only a `const` after the last star is the variable's own.
        let own_words = declaration.rsplit('*').next().unwrap_or_default();
        let name = own_words.rsplit(' ').next().unwrap_or_default();
        let is_const = own_words.split(' ').any(|word| word == "const");
        // An empty pack of parameters gets a variable that nothing uses, of a type that has no name.
        let is_empty_pack = own_words.starts_with("__T") && !name.starts_with("_Z");
        if !is_const && !is_empty_pack && !registered.contains(name) {
            names.push(name.to_owned());
        }
    }
    // Those of functions that no kernel calls are listed too, and named nowhere else. CuTe has some.
    let declared = names.clone();
    names.retain(|name| {
        find_all(as_c, name).count() > declared.iter().filter(|it| *it == name).count()
    });
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_can_be_written_and_is_not_registered_is_private() {
        let registered =
            registered_variables(b"f(__shadow_var(left,::left), __shadow_var(wide,::wide))");
        let uses = "f(left, wide, args, _ZZ1fvE1t, _ZZ1fvE1s, _ZZ1fvE1p, _ZZ1fvE1u, __T1);";
        for (declaration, private) in [
            ("int (*left)(int *);", None),
            ("int wide __attribute__((__aligned__(8))) = 1;", None),
            ("const float _ZZ1fvE1t[3] = {1,2,3};", None),
            ("const char *const _ZZ1fvE1s;", None),
            ("__T0 args;", None),
            ("int _ZZ6unusedvE1n;", None),
            ("const char *_ZZ1fvE1s = ((const char *)\"x\");", Some("_ZZ1fvE1s")),
            ("int (*_ZZ1fvE1p)[3];", Some("_ZZ1fvE1p")),
            ("__T0 _ZZ1fvE1u;", Some("_ZZ1fvE1u")),
            ("struct S __T1 = {1,2};", Some("__T1")),
        ] {
            let line = format!("static  __device__  __var_used__ {declaration}\n{uses}");
            assert_eq!(private_variables(line.as_bytes(), &registered), Vec::from_iter(private));
        }
    }
}
