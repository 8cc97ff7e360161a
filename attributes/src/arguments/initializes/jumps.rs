//! Which calls may leave by `longjmp`, and which arguments point to memory that can be read after that.
//!
//! A stack slot cannot, if neither its function nor one that hands it down calls `setjmp`: a jump out of the callee
//! then ends the slot's frame too. A slot is handed down through finitely many calls, so assuming this around a cycle
//! is sound.

use attrium_engine::Lattice;
use attrium_engine::lattice::replace;
use attrium_ir::{Op, Value};
use attrium_program::contract::Traits;

use crate::effects::objects::before_offsets;
use crate::framework::{Analysis, Context, Direction, Function, Holds, LiveCall, Scope, Stage, Target};

/// Each of these rules out a `longjmp`.
const NEVER_JUMPS: Traits =
    Traits::NO_JUMP.union(Traits::WILL_RETURN).union(Traits::NO_CALLBACK).union(Traits::QUIET);

pub(super) fn may_jump(scope: Scope<'_>, call: LiveCall<'_>) -> bool {
    !NEVER_JUMPS.iter().any(|reason| scope.call_has(call, reason))
}

/// The function does not leave by `longjmp`.
struct NoJump;

impl Analysis for NoJump {
    type State = Holds;

    const NAME: &str = "no jump";

    fn update(&self, function: Function<'_>, cx: &Context<'_, Holds>) -> Holds {
        let doubtful = function.live_calls().filter(|call| may_jump(call.live().0, call.live().1));
        cx.all(doubtful.map(|call| cx.call(call)))
    }
}

/// The arguments whose memory may outlive a jump out of the function, one bit each. Those that have no bit may.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Survivors(u64);

impl Survivors {
    const ALL: Self = Self(!0);

    pub fn contains(self, position: usize) -> bool {
        position >= u64::BITS as usize || self.0 >> position & 1 == 1
    }
}

impl Lattice for Survivors {
    fn bottom() -> Self {
        Self(0)
    }

    fn join(&mut self, other: &Self) -> bool {
        replace(self, Self(self.0 | other.0))
    }
}

struct SurvivesJump;

impl Analysis for SurvivesJump {
    type State = Survivors;

    const NAME: &str = "survives a jump";
    const DIRECTION: Direction = Direction::TopDown;

    fn update(&self, function: Function<'_>, cx: &Context<'_, Survivors>) -> Survivors {
        let (stage, node) = (function.stage, function.node);
        let Some(scope) = function.scope().filter(|_| stage.called[node]) else { return Survivors::ALL };
        let (view, is_left) = (scope.view, scope.function.exact && !scope.view.returns_twice);
        let own = if is_left && !function.has_unknown_callers() { cx.of(function) } else { Survivors::ALL };
        let ends = |pointer: Value| match before_offsets(view, pointer) {
            object if let Some(position) = object.as_arg() => !own.contains(position as usize),
            object if let Some(inst) = object.as_inst() => matches!(view.body[inst].op, Op::Alloca { .. }),
            _ => stage.program.points_nowhere(pointer),
        };
        for call in scope.calls() {
            let Some(callee) = stage.graph.target(node, call.id) else { continue };
            if stage.program.functions.get(callee).is_none_or(|callee| !callee.open_arguments) {
                let args = view.call(call.site).args.iter().zip(0..u64::BITS);
                let ending = args.filter(|entry| is_left && call.site.plain && ends(*entry.0));
                cx.raise(callee, &Survivors(ending.fold(!0, |rest, entry| rest & !(1 << entry.1))));
            }
        }
        own
    }

    fn at_target(&self, target: Target<'_>, state: Survivors) -> Survivors {
        if target.fits { state } else { Survivors::ALL }
    }
}

/// Finds the functions that never jump. Returns the survivors of each node.
pub(super) fn deduce(stage: &mut Stage<'_>) -> Vec<Survivors> {
    let known: Vec<bool> = stage.traits.iter().map(|traits| traits.intersects(NEVER_JUMPS)).collect();
    stage.grant(Traits::NO_JUMP, known);
    stage.deduce(&NoJump, Traits::NO_JUMP);
    stage.solve(&SurvivesJump)
}
