//! Lets the points-to analysis leave out the cases of a callback that no call selects.
//!
//! Liveness needs the targets of calls, so it cannot come first. Instead such cases are guessed to be dead, and the
//! guess is held against the liveness that follows from it. If that reaches none of them, no execution does: up to
//! its first step into one, an execution does only what the points-to analysis has seen.

use std::sync::Arc;

use attrium_ir::cfg::{Cfg, Dominators};
use attrium_ir::{BlockId, Body, EntityRef, GlobalId, InstId, Module, Op, Value};
use attrium_program::address_taken::address_taken;
use attrium_program::models::Library;
use attrium_program::reach::Liveness;
use attrium_program::{Contracts, DeadBlocks, Program};
use fixedbitset::FixedBitSet;

use crate::solve;

/// The most guesses that are tried, and the largest body that one is made for.
const MAX_ROUNDS: usize = 4;
const MAX_BLOCKS: usize = 32;

/// Whether a value is an integer argument, or may be one that is kept in a stack slot, or compares one.
fn is_selector(module: &Module, body: &Body, value: Value, may_compare: bool) -> bool {
    let is_slot =
        |value: Value| value.as_inst().is_some_and(|inst| matches!(body[inst].op, Op::Alloca { .. }));
    let is_integer = module.pools.int_bits(module.type_of(body, value)).is_some();
    let is_made_so = |inst: InstId| match (body[inst].op, body.operands(inst)) {
        (Op::Load(_), &[address]) => is_slot(address),
        (Op::ICmp(_), &[left, right]) => {
            may_compare && right.is_constant() && is_selector(module, body, left, false)
        }
        _ => false,
    };
    is_integer && (value.as_arg().is_some() || value.as_inst().is_some_and(is_made_so))
}

/// The blocks that run only in some cases of a selector.
fn cases(module: &Module, body: &Body) -> FixedBitSet {
    let cfg = Cfg::new(body);
    let (dominators, mut cases) = (Dominators::new(&cfg), FixedBitSet::with_capacity(body.block_count()));
    let selects = |block: BlockId| {
        let end = body.terminator(block);
        matches!(body[end].op, Op::Switch | Op::CondBr)
            && is_selector(module, body, body.operands(end)[0], true)
    };
    for &block in cfg.reverse_postorder() {
        let Some(parent) = dominators.parent(block) else { continue };
        let is_case = selects(parent) && cfg.predecessors(block).iter().all(|&from| from == parent);
        cases.set(block.index(), is_case || cases.contains(parent.index()));
    }
    cases
}

/// The cases of the small internal functions whose address is taken, and of those that they call.
fn first_guess(module: &Module) -> DeadBlocks {
    let taken = address_taken(module);
    let small = |id: GlobalId| {
        let body = module[id]
            .body()
            .filter(|body| body.block_count() <= MAX_BLOCKS && module[id].linkage.is_local());
        body.map(|body| (id, body))
    };
    let callbacks = module.globals.keys().filter(|&id| taken.contains(id.index())).filter_map(small);
    let mut guess = DeadBlocks::default();
    for (callback, body) in callbacks {
        let callees = body.calls().filter_map(|(_, call)| small(module.direct_callee(call.callee)?));
        for (id, body) in callees.chain([(callback, body)]) {
            guess.entry(id).or_insert_with(|| cases(module, body));
        }
    }
    guess
}

/// The cases of callbacks that never run. `liveness` finds the live code of a program.
pub fn dead_cases(
    module: &Module,
    library: &Library,
    assumes_types: bool,
    liveness: impl Fn(&Arc<Program<'_>>) -> Liveness,
) -> DeadBlocks {
    let (mut guess, contracts) = (first_guess(module), Contracts::default());
    for _ in 0..MAX_ROUNDS {
        guess.retain(|_, blocks| !blocks.is_clear());
        if guess.is_empty() {
            break;
        }
        let mut program = Program::new(module, library.clone(), &contracts);
        program.dead = guess.clone();
        program.set_points_to(solve(&program, assumes_types));
        let program = Arc::new(program);
        let liveness = liveness(&program);
        let mut is_true = true;
        for (&function, blocks) in &mut guess {
            let Some(node) = program.number(function).filter(|&node| liveness.called[node]) else { continue };
            let Some(view) = &program.functions[node].view else { continue };
            for block in liveness.reach[node].blocks(view) {
                is_true &= !blocks.contains(block.index());
                blocks.remove(block.index());
            }
        }
        if is_true {
            return guess;
        }
    }
    DeadBlocks::default()
}
