//! The calls that an optimiser may yet add to the code: its `renamings` and its `idioms`.
//!
//! Such a callee does nothing that the code did not. So it matters only if a rule names it, or the program defines it.

use attrium_ir::{AttrKind, GlobalId, Module};
use attrium_program::function_attributes;
use attrium_program::models::Activities;

use super::idioms::{IDIOMS, Idioms};
use super::{Ruling, Search, Visit, Way, renamings};
use crate::framework::{LiveCall, Reason, Scope, Step};
use crate::why::Optimised;

const ADDED: &str = "may be optimised to a call of {}";

/// Whether a function is compiled so that no call of the library's `symbol` is made up in it.
fn is_barred(module: &Module, function: GlobalId, symbol: &str) -> bool {
    let attributes = function_attributes(module, function);
    let has = |key: &str| module.pools.find_symbol(key).is_some_and(|key| attributes.string(key).is_some());
    attributes.has(AttrKind::OptimizeNone) || has("no-builtins") || has(&format!("no-builtin-{symbol}"))
}

/// The idioms of a body that will be optimised, each with a function that it may call and its instruction.
pub(super) fn idioms_in<'i>(
    idioms: &'i Idioms,
    scope: Scope<'i>,
) -> impl Iterator<Item = (usize, &'static str, Option<attrium_ir::InstId>)> {
    let (module, id) = (scope.stage.program.module, scope.function.id);
    let is_optimised = scope.function.outline.is_some() || Optimised::is_asked_for(module, id);
    let found = idioms.of(scope).filter(move |_| is_optimised);
    let calls =
        found.flat_map(|(idiom, inst)| IDIOMS[idiom].1.iter().map(move |&symbol| (idiom, symbol, inst)));
    calls.filter(move |call| !is_barred(module, id, call.1))
}

impl Search<'_> {
    pub(super) fn minds(&self, symbol: &str) -> bool {
        !self.rule.ignores_unknown_code
            && (self.shared.exported.contains_key(symbol.as_bytes())
                || self.rule.is_pattern() && (self.rule.of_symbol)(symbol) == Some(Ruling::Named))
    }

    fn added_call(&self, symbol: &str, step: Step, way: Way, reasons: &mut Vec<Reason<Visit>>) {
        self.hidden_call((symbol, Activities::empty()), false, step, way, reasons);
    }

    /// What a call of the library function `name` may be turned into. GCC does that even at `-O0`.
    pub(super) fn replacement_reasons(
        &self,
        scope: Scope<'_>,
        (call, name): (LiveCall<'_>, &[u8]),
        way: Way,
        reasons: &mut Vec<Reason<Visit>>,
    ) {
        let (module, id) = (self.examiner.module(), scope.function.id);
        for symbol in renamings::replacements(name).iter().filter(|symbol| self.minds(symbol)) {
            if !is_barred(module, id, symbol) && !renamings::needs_formatting(scope, call) {
                self.added_call(
                    symbol,
                    scope.stage.step(scope.node, Some(call.site.inst), ADDED),
                    way,
                    reasons,
                );
            }
        }
    }

    pub(super) fn idiom_reasons(&self, scope: Scope<'_>, way: Way, reasons: &mut Vec<Reason<Visit>>) {
        let Some(idioms) = self.idioms else { return };
        for (_, symbol, inst) in idioms_in(idioms, scope).filter(|call| self.minds(call.1)) {
            self.added_call(symbol, scope.stage.step(scope.node, inst, ADDED), way, reasons);
        }
    }
}
