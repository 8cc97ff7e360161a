//! What calls hold of the machine's stack, and the tail calls that are guaranteed to give theirs back.

use attrium_ir::{AttrKind, Attribute, Body, CallingConv, EntityRef, InstId, Op, TailKind, Value};

use super::clause::{Clause, Position, bounds};
use super::memory::Storage;
use super::scalar::truncate;
use super::{Flow, Machine};

/// What a frame takes besides its stack slots.
pub const LINKAGE_BYTES: u64 = 16;

const TAILCC: CallingConv = CallingConv(18);

/// Whether all that follows `call` is to return its result, here or at the head of the next block.
fn is_in_tail_position(body: &Body, call: InstId) -> bool {
    let returns = |ret: InstId, is_result: &dyn Fn(Value) -> bool| {
        body[ret].op == Op::Ret && body.operands(ret).iter().all(|&value| is_result(value))
    };
    let next = InstId::new(call.index() + 1);
    match body.operands(next).first().and_then(|label| label.as_block()) {
        Some(block) if body[next].op == Op::Br => returns(body.first_non_phi(block), &|value| {
            let phi = body.phis(block).find(|&phi| value == phi.into());
            value == call.into()
                || phi.is_some_and(|phi| body.incoming(phi).any(|edge| edge.0 == call.into()))
        }),
        _ => returns(next, &|value| value == call.into()),
    }
}

/// The marker of a call that is guaranteed to reuse its caller's frame.
pub fn guaranteed_tail_call(body: &Body, call: InstId) -> Option<TailKind> {
    let info = body.call(call)?.info;
    let is_guaranteed = info.tail == TailKind::MustTail
        || (info.tail, info.calling_conv) == (TailKind::Tail, TAILCC) && is_in_tail_position(body, call);
    is_guaranteed.then_some(info.tail)
}

impl Machine<'_> {
    /// Whether an attribute tells LLVM what a call returns, or that it does not. LLVM then no longer returns the call's
    /// own result, and so cannot make a jump of it.
    fn spoils(&self, clause: &Clause, kind: TailKind) -> bool {
        let module = if clause.given { self.module } else { self.claims.annotated };
        match (clause.attribute, clause.position) {
            (&Attribute::Range(low, _), Position::Result) => {
                let width = module.constant_type(low).and_then(|ty| self.width(ty).ok()).unwrap_or(64);
                bounds(module, clause.attribute)
                    .is_some_and(|(low, high)| truncate(high.wrapping_sub(low), width) == 1)
            }
            _ => kind == TailKind::Tail && matches!(clause.kind, AttrKind::Returned | AttrKind::NoReturn),
        }
    }

    /// The running function makes a guaranteed tail call, which these clauses are known to bind.
    pub(super) fn give_up_frame(&mut self, kind: TailKind, clauses: &[Clause]) -> Flow {
        let spoiling: Vec<Clause> =
            clauses.iter().filter(|clause| self.spoils(clause, kind)).copied().collect();
        for &clause in spoiling.iter().filter(|clause| !clause.given) {
            self.broken(clause, "it costs a guaranteed tail call")?;
        }
        self.in_force.push(("call", "tail"));
        let caller = &mut self.activations[self.stack[self.stack.len() - 1]];
        if spoiling.iter().all(|clause| !clause.given) {
            caller.frame_bytes = 0;
        }
        for object in &mut self.memory.objects[caller.older_objects..] {
            object.freed |= object.storage == Storage::Stack;
        }
        Ok(())
    }

    /// Notes how much the running calls hold in frames of functions that are running already. Only those can add up.
    pub(super) fn measure_stack(&mut self) {
        let running = self.stack.iter().map(|&index| &self.activations[index]);
        let held =
            running.filter(|activation| activation.is_recursive).map(|activation| activation.frame_bytes);
        self.recursive_bytes = self.recursive_bytes.max(held.sum());
    }
}
