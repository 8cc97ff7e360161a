//! Marks a variable `constant` if nothing writes it, however many pointers to it are passed around.

use attrium::facts::ModuleFacts;
use attrium::ir::{ConstantKind, GlobalKind, Module};

use crate::naming::Naming;
use crate::remarks::{Log, Rewrite};

pub(crate) fn run(module: &mut Module, facts: &ModuleFacts, naming: &Naming, log: &Log) {
    for &id in facts.unwritten_variables() {
        if !naming.allows_contents(module, id) {
            continue;
        }
        let GlobalKind::Variable(variable) = &mut module.globals[id].kind else { continue };
        // Such as a GPU's shared memory, which cannot be constant.
        let kind = variable.initializer.and_then(|value| module.pools.constant_kind(value));
        if !matches!(kind, Some(ConstantKind::Undef | ConstantKind::Poison)) {
            variable.constant = true;
            log.note(module, Rewrite::ConstantGlobals, id, || "is never written, and is now constant".into());
        }
    }
}
