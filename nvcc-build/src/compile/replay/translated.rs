//! What cudafe++ or cicc, which share a C++ front end, made of a text.

use super::text::Text;
use crate::base::Digest;
use crate::engine::stored_fields;

#[derive(Clone)]
pub(super) struct Translated {
    /// Host code from cudafe++; PTX from cicc, or with LTO its own intermediate code.
    pub(super) code: Vec<u8>,
    /// The intermediate code for LTO, if cicc wrote PTX too.
    pub(super) second_output: Vec<u8>,
    /// The host functions that launch the kernels. Only cicc writes them.
    pub(super) stubs: Vec<u8>,
    pub(super) module_id: Vec<u8>,
    pub(super) printed: String,
    /// The exact text, which may have had today's tokens on other lines.
    pub(super) made_from: Digest,
}
stored_fields!(Translated { code, second_output, stubs, module_id, printed, made_from });

impl Translated {
    /// Warnings name their lines, so they are right for the exact text only.
    pub(super) fn if_right_for(self, text: &Text) -> Option<Self> {
        (self.printed.is_empty() || self.made_from == text.exact).then_some(self)
    }
}
