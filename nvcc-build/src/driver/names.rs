//! What the calls of one script have made under each name. A library, objects and fat binaries may
//! share a name: each gets a work folder of its own, and `NAME.rs` holds the Rust of all.

use super::Goal;
use crate::base::collections::SortedMap;
use crate::base::{Cargo, Digest, Guarded, Paths, Result};
use crate::generate::file::{self, Parts};
use crate::plan::Settings;
use std::path::PathBuf;
use std::sync::LazyLock;

/// A call that succeeded.
struct Call {
    product: &'static str,
    settings: Digest,
    rust: Parts,
}

struct Name {
    /// The product whose work folder has the bare name.
    first: &'static str,
    /// The last call for each product, the latest at the end.
    calls: Vec<Call>,
}

/// By the work folder that has the bare name.
static NAMES: LazyLock<Guarded<SortedMap<PathBuf, Name>>> = LazyLock::new(Guarded::default);

/// One call's share of a name.
pub(super) struct Reservation<'a> {
    name: &'a str,
    product: &'static str,
    settings: &'a Settings,
    /// The folders under the bare name, whichever this call works in.
    shared: Paths,
}

impl<'a> Reservation<'a> {
    /// Also returns the folders for this call.
    pub(super) fn new(
        cargo: &Cargo,
        settings: &'a Settings,
        name: &'a str,
        goal: Goal,
    ) -> Result<(Self, Paths)> {
        let product = match goal {
            Goal::Library => "library",
            #[cfg(feature = "cmake")]
            Goal::CMake => "library",
            Goal::Objects => "objects",
            Goal::Images => "fatbins",
        };
        let out_dir = settings.out_dir.as_deref();
        // A `Cargo` keeps the first folders that it is asked for.
        let shared = settings.cargo().paths(out_dir, name)?;
        let new = Name { first: product, calls: Vec::new() };
        let is_first = NAMES.lock().get_or_insert(shared.work.clone(), new).first == product;
        let folder = if is_first { name.to_owned() } else { format!("{name}.{product}") };
        Ok((Self { name, product, settings, shared }, cargo.paths(out_dir, &folder)?))
    }

    /// Records the call, and brings `NAME.rs` up to date.
    pub(super) fn finish(&self, cargo: &Cargo, rust: Parts) -> Result<()> {
        let (name, product) = (self.name, self.product);
        let settings = Digest::of(format!("{:?}", self.settings));
        let mut names = NAMES.lock();
        let new = Name { first: product, calls: Vec::new() };
        let calls = &mut names.get_or_insert(self.shared.work.clone(), new).calls;
        let replaced =
            calls.iter().position(|call| call.product == product).map(|at| calls.remove(at));
        // A program that is no build script may well build one library over and over.
        if cargo.in_build_script() && replaced.as_ref().is_some_and(|it| it.settings != settings) {
            cargo.warn(format!(
                "a second call replaces the {product} named {name}; give each a name of its own"
            ));
        }
        let earlier = calls.iter().rev().find_map(|call| call.rust.bindings.as_ref());
        if earlier.zip(rust.bindings.as_ref()).is_some_and(|(earlier, own)| earlier != own) {
            cargo.warn(format!(
                "two calls write different bindings to {name}.rs, and only the later ones are kept; \
                 give each a name of its own"
            ));
        }
        calls.push(Call { product, settings, rust });

        let bindings = calls.iter().rev().find_map(|call| call.rust.bindings.as_deref());
        let modules = calls.iter().find_map(|call| call.rust.modules.as_ref());
        self.write(file::text(bindings, modules).as_deref().as_slice())
    }

    /// With no parts the file is removed, unless the script wrote one of that name itself.
    fn write(&self, parts: &[&str]) -> Result<()> {
        let file = format!("{}.rs", self.name);
        if parts.is_empty() {
            return self.shared.remove_output(&file);
        }
        self.shared.write_output(&file, &parts.join("\n"))
    }
}
