//! Reads declarations from what the compiler sees: libclang parses nvcc's preprocessed text.
//!
//! That text is for another compiler, so clang finds errors in any file. They are tolerated, but
//! for those in a declaration that is used, and the real compiler confirms each layout.

mod clang;
mod layout;
mod records;
mod text;
mod types;

pub(crate) use clang::{Cursor, Type};
pub(crate) use layout::confirm_layouts;
pub(crate) use text::{Side, Text, preprocess};
pub(crate) use types::{Problem, Reader};

use super::{error, libclang};
use crate::base::Result;
use crate::engine::{Action, Done, Lane, Made, Task};
use crate::generate::items::Declarations;
use crate::plan::{BuildContext, Language, Unit, own_parsing_args};
use clang::TranslationUnit;
use clang_sys as sys;
use std::collections::BTreeMap;

pub(crate) use libclang::load as load_libclang;

/// One source, while its declarations are read.
pub(crate) struct Reading<'a> {
    pub(crate) context: BuildContext<'a>,
    task: &'a Task<'a>,
    pub(crate) unit: &'a Unit,
}

/// Calls `read` unless the cache has its result. `wanted` says which declarations it looks for.
pub(crate) fn declarations(
    context: BuildContext,
    lane: &mut Lane,
    unit: &Unit,
    what: &str,
    wanted: &str,
    mut read: impl FnMut(&Reading, &mut Lane) -> Result<Made<Declarations>>,
) -> Result<Done<Declarations>> {
    let settings = &context.options.settings.bindings;
    let description =
        (unit.describe(context.config).and(&context.identity.whole).with(what, wanted))
            .with_list("clang's arguments", &settings.clang_args)
            .with_list("blocked", &settings.block)
            .with_list("derives", &settings.derives)
            .with_list("mapped", settings.mapped.iter().flat_map(|(name, rust)| [name, rust]));
    let action = Action { scope: Some(unit.scope()), ..Action::new(what, description) };
    Task::aside(context.engine, &format!("{}-{what}", unit.name), &unit.label(), |task| {
        task.run(lane, &action, |lane| read(&Reading { context, task, unit }, lane))
    })
}

pub(crate) struct Parsed(TranslationUnit);

/// A function or a template of one, with the attributes of all its declarations.
pub(crate) struct Function<'a> {
    pub(crate) name: String,
    /// The last declaration, which as a rule is the definition.
    pub(crate) cursor: Cursor<'a>,
    attributes: Vec<sys::CXCursorKind>,
}

impl Parsed {
    /// `appendix` is parsed after the text.
    pub(crate) fn new(
        Reading { context, unit, .. }: &Reading,
        text: &Text,
        appendix: &str,
    ) -> Result<Self> {
        libclang::load(context.cargo)?;
        let args = clang_args(*context, unit);
        let contents = [&text.bytes[..], appendix.as_bytes()].concat();
        TranslationUnit::parse(&contents, &args).map(Self).ok_or_else(|| {
            error(format!("libclang crashed on {}, or refused its arguments", unit.source))
                .note(format!("version: {}", clang::version()))
                .note(format!("arguments: {}", args.join(" ")))
                .help("point LIBCLANG_PATH at a newer libclang, or declare this file's functions in a `header(..)`")
        })
    }

    /// Those with a wanted name, but for any in the namespaces of system headers.
    pub(crate) fn functions(&self, is_wanted: &dyn Fn(&str) -> bool) -> Vec<Function<'_>> {
        let mut found = BTreeMap::new();
        collect(self.0.cursor(), is_wanted, &mut found);
        found.into_values().collect()
    }

    pub(crate) fn errors_in_project(&self) -> String {
        self.0.errors_outside_system_headers().join("\n")
    }
}

fn collect<'a>(
    scope: Cursor<'a>,
    is_wanted: &dyn Fn(&str) -> bool,
    found: &mut BTreeMap<(String, String), Function<'a>>,
) {
    for cursor in scope.children() {
        match cursor.kind() {
            // Before version 16 or so, libclang does not say that this is `extern "C"`.
            sys::CXCursor_LinkageSpec | sys::CXCursor_UnexposedDecl => {
                collect(cursor, is_wanted, found)
            }
            sys::CXCursor_Namespace if !cursor.is_in_system_header() => {
                collect(cursor, is_wanted, found)
            }
            sys::CXCursor_FunctionDecl | sys::CXCursor_FunctionTemplate
                if is_wanted(&cursor.name()) =>
            {
                let name = cursor.name();
                let key = (name.clone(), cursor.identity());
                let function =
                    found.entry(key).or_insert(Function { name, cursor, attributes: Vec::new() });
                function.cursor = cursor;
                function.attributes.extend(cursor.children().iter().map(|child| child.kind()));
            }
            _ => {}
        }
    }
}

impl Function<'_> {
    pub(crate) fn is_kernel(&self) -> bool {
        self.attributes.contains(&sys::CXCursor_CUDAGlobalAttr)
    }

    pub(crate) fn runs_on_host(&self) -> bool {
        let has = |kind| self.attributes.contains(&kind);
        !self.is_kernel() && (has(sys::CXCursor_CUDAHostAttr) || !has(sys::CXCursor_CUDADeviceAttr))
    }

    pub(crate) fn is_template(&self) -> bool {
        self.cursor.kind() == sys::CXCursor_FunctionTemplate
    }

    /// The identity of any other function goes on after its name, with its parameters. One that
    /// clang has rejected counts too, so that it is reported.
    pub(crate) fn has_c_linkage(&self) -> bool {
        self.cursor.identity().ends_with(&format!("@F@{}", self.name)) || self.cursor.is_invalid()
    }
}

fn clang_args(BuildContext { config, options, .. }: BuildContext, unit: &Unit) -> Vec<String> {
    let mut standards =
        config.args.parsing(own_parsing_args(options.settings.std.as_deref(), &[], &[]));
    standards.retain(|arg| arg.option == "-std");
    let is_recent = standards.iter().any(|standard| standard.value.contains("++2"));
    let standard = if is_recent { "-std=gnu++20" } else { "-std=gnu++17" };
    let language: &[&str] = match unit.language {
        Language::Cuda => &["-x", "cuda", "--cuda-host-only", "-nocudainc", "-nocudalib", standard],
        Language::Cpp => &["-x", "c++", standard],
        Language::C => &["-x", "c"],
    };
    // `-undef`, since the text has been through a preprocessor already.
    let common = ["-undef", "-w", "-ferror-limit=0", "-fno-spell-checking"];
    let own = language.iter().chain(&common).map(|arg| arg.to_string());
    let target = format!("--target={}", config.tools.target.triple);
    own.chain([target]).chain(options.settings.bindings.clang_args.clone()).collect()
}
