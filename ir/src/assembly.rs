//! A module's own assembly, parts of which may name the target that they are written for.

use std::ops::Range;

use crate::Module;

/// The keys and values in `module asm(target_cpu: "...", ...)`.
pub type AsmProperties = Vec<(Vec<u8>, Vec<u8>)>;

/// Lines of [`Module::asm`] that have the same properties.
#[derive(Clone, Debug)]
pub struct AsmFragment {
    bytes: Range<usize>,
    properties: AsmProperties,
}

impl Module {
    /// Adds lines to the module's assembly.
    pub fn append_asm(&mut self, text: &[u8], properties: AsmProperties) {
        if text.is_empty() {
            return;
        }
        let start = self.asm.len();
        self.asm.extend_from_slice(text);
        if !text.ends_with(b"\n") {
            self.asm.push(b'\n');
        }
        match self.asm_fragments.last_mut() {
            Some(last) if last.properties == properties => last.bytes.end = self.asm.len(),
            _ => self.asm_fragments.push(AsmFragment { bytes: start..self.asm.len(), properties }),
        }
    }

    /// All of the module's assembly, cut where the properties change.
    pub fn asm_parts(&self) -> impl Iterator<Item = (&[u8], &AsmProperties)> {
        self.asm_fragments.iter().map(|part| (&self.asm[part.bytes.clone()], &part.properties))
    }
}
