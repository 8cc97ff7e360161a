//! A sweep's way through a call.

use attrium_ir::TypeId;
use attrium_program::Intrinsic;
use attrium_program::contract::Traits;

use super::{Extent, Sweeper, call_may_free};
use crate::framework::{LiveCall, Scope};
use crate::values::fact::{Fact, Marks, Pointer, Shape};
use crate::values::transfer::{combined, mixed};

/// Whether the arguments of a call may tell anything of those of some body.
#[inline]
fn is_heard(scope: Scope<'_>, call: LiveCall<'_>) -> bool {
    let program = &scope.stage.program;
    let is_closed = |node: usize| program.functions.get(node).is_none_or(|callee| !callee.unknown_callers);
    scope.stage.graph.target(scope.node, call.id).is_some_and(is_closed)
        || !program.points_to.callbacks(scope.function.id, call.id).is_empty()
}

impl Sweeper<'_, '_> {
    /// Passes the arguments of a call, and returns whether that is not undefined behaviour.
    pub(super) fn enter(&mut self, call: LiveCall<'_>) -> bool {
        if !self.require_needs(call.site.inst) {
            return false;
        }
        let is_wanted = self.extent >= Extent::Flows && call.site.intrinsic.is_none();
        let is_heard = is_wanted && is_heard(self.frame.scope, call);
        if is_heard || (is_wanted && self.extent == Extent::Locals) {
            self.findings.calls.push((call.id, self.findings.arguments.len()));
            for (position, &value) in self.frame.scope.view.call(call.site).args.iter().enumerate() {
                if value.is_constant() && !is_heard {
                    self.findings.arguments.push(Fact::UNKNOWN);
                    continue;
                }
                let (frame, promises) = (&self.frame, &call.site.contract.parameter(position).promises);
                let fact = self.findings.arguments.push_mut(*frame.latest(value));
                fact.apply(promises, || frame.int_bits(frame.type_of(value)));
                if frame.scope.view.restarts_lifetimes {
                    *fact = fact.unwritten();
                }
            }
        }
        if call_may_free(&self.frame.scope, call) {
            self.frame.epoch = self.new_epoch();
        }
        true
    }

    /// Defines the result of a call that has been entered, and returns whether it can return.
    pub(super) fn leave(&mut self, call: LiveCall<'_>) -> bool {
        let (frame, site, id) = (&mut self.frame, call.site, call.site.inst);
        let (ty, args) = (frame.scope.view.body[id].ty, frame.scope.view.call(site).args);
        let Some(mut fact) = call.summary.map_or(Some(Fact::UNKNOWN), |node| (self.callee)(id, node)) else {
            return false;
        };
        if site.intrinsic == Some(Intrinsic::Assume) {
            return frame.assume_call(id);
        }
        frame.note_initialised(call);
        if ty == TypeId::VOID || !frame.computes(id.into()) {
            return true;
        }
        if let Some(known) = site.intrinsic.and_then(|intrinsic| frame.intrinsic(id, intrinsic, args)) {
            fact = known;
        } else if site.contract.has(Traits::NO_NEW_POISON) {
            fact = Fact { shape: fact.shape, ..mixed(combined(args.iter().map(|&arg| frame.operand(arg)))) };
            fact.marks = fact.marks.grown();
        }
        // An attribute on an argument may have made poison of it, and a flag may have of the result.
        let is_direct = site.intrinsic.is_some() || site.contract.has(Traits::NO_NEW_POISON);
        if is_direct && (0..args.len()).any(|at| site.contract.parameter(at).may_poison()) {
            fact.poison = !0;
        }
        if let Some(position) = frame.scope.call_returned(call) {
            let argument = frame.latest(args[position]).spelled_out();
            fact = fact.spelled_out();
            fact.restrict(&argument.shape);
            fact.marks |= argument.marks;
        }
        if !frame.scope.view.body[id].flags.is_empty() {
            fact = frame.float_result(id, fact.spelled_out(), fact.spelled_out().classes(), false);
        }
        if let Some((size, count)) =
            site.contract.allocation_size.filter(|_| frame.module.pools.is_pointer(ty))
        {
            let least = |at: usize| {
                Some(frame.operand(*args.get(at)?).int(frame.int_bits(frame.type_of(args[at]))?)?.umin)
            };
            let bytes = least(size).unwrap_or(0).saturating_mul(count.map_or(Some(1), least).unwrap_or(0));
            fact.restrict(&Shape::Pointer(Pointer { now: bytes.min(1 << 30) as u32, ..Pointer::ANY }));
            fact.marks |= args.iter().map(|&arg| frame.get(arg).marks.grown() - Marks::UNDEF).collect();
        }
        if frame.scope.view.has_value_metadata && frame.int_bits(ty).is_some() {
            frame.apply_ranges(&mut fact, id);
        }
        fact.apply(&site.contract.result, || frame.int_bits(ty));
        frame.define(id.into(), fact);
        true
    }

    #[inline(never)]
    pub(super) fn call(&mut self, call: LiveCall<'_>) -> bool {
        self.enter(call) && self.leave(call)
    }
}
