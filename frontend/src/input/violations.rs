//! Says where in its file each of the verifier's findings lies.

use attrium_ir::Module;

use super::File;
use crate::Error;
use crate::text::{Locator, Speller};
use crate::verify::{Violation, verify};

/// How many of a module's errors are located. Each takes a pass over the text.
const MAX_LOCATED: usize = 100;

/// The most characters of an instruction that are shown.
const MAX_SHOWN: usize = 200;

/// What is wrong with `module`. `file` has its text, or no bytes if it was bitcode.
pub(super) fn errors(file: &File, module: &Module) -> Vec<Error> {
    let violations = verify(module);
    if violations.is_empty() {
        return Vec::new();
    }
    let locator = (!file.bytes().is_empty()).then(|| Locator::new(file.bytes()));
    let speller = Speller::new(module);
    let error = |(index, Violation { global, inst, message, hint, .. }): (usize, Violation)| {
        let function = global.filter(|_| inst.is_some());
        let message = match function {
            Some(function) => format!("in {}: {message}", speller.constant(function)),
            None => message,
        };
        let offset = || locator.as_ref()?.offset(module, global?, inst);
        let instruction = || Some(speller.function(function?)?.instruction(inst?));
        let error = if index >= MAX_LOCATED {
            Error::new(file.name(), message)
        } else if let Some(offset) = offset() {
            Error::at(file.name(), file.bytes(), offset, message)
        } else if let Some(instruction) = instruction() {
            Error::new(file.name(), format!("{message}\n  {:.MAX_SHOWN$}", instruction.trim_start()))
        } else {
            Error::new(file.name(), message)
        };
        error.with_hint(hint)
    };
    violations.into_iter().enumerate().map(error).collect()
}
