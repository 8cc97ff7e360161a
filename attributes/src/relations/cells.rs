//! Upper bounds that every writer of some memory keeps to, such as that of a ring buffer's index.
//!
//! The bound is guessed from a check that compares a loaded value with a constant. It is assumed of every load and then
//! proved of every store. The first value beyond it would have to come from values within it, so that is sound.

use attrium_ir::{BinaryOp, InstId, IntPredicate, Op, Value};
use attrium_program::points_to::CellId;
use attrium_relations::{Check, Claim, Effort, Relations};
use rayon::prelude::*;

use super::known::{CellBounds, Known, cells_of};
use crate::framework::{Scope, Stage};
use crate::values::Values;

/// How often the guesses may be weakened, and how many operations may lie between a load and its check.
const MAX_ROUNDS: usize = 4;
const MAX_STEPS: usize = 4;

const STEPS_FOR_STORE: usize = 4_000;

/// The load that a value is made from by casts and by adding constants, and the sum of those.
fn loaded(scope: Scope<'_>, mut value: Value) -> Option<(InstId, i64)> {
    let (body, pools, mut added) = (&scope.view.body, &scope.stage.program.module.pools, 0i64);
    for _ in 0..MAX_STEPS {
        let inst = value.as_inst()?;
        match body[inst].op {
            Op::Load(_) => return Some((inst, added)),
            Op::Cast(_) => {}
            Op::Binary(BinaryOp::Add) => {
                added = added.checked_add(pools.as_signed(body.operands(inst)[1])?)?
            }
            _ => return None,
        }
        value = body.operands(inst)[0];
    }
    None
}

/// The greatest value of a load with which a check passes.
fn guess(scope: Scope<'_>, check: Check) -> Option<(InstId, u64)> {
    let (body, pools) = (&scope.view.body, &scope.stage.program.module.pools);
    let &[condition, then, _] = body.operands(body.terminator(check.from)) else { return None };
    let (Op::ICmp(predicate), &[left, right]) =
        (body[condition.as_inst()?].op, body.operands(condition.as_inst()?))
    else {
        return None;
    };
    let (load, added) = loaded(scope, left)?;
    let most = match if then == check.to.into() { predicate.inverse() } else { predicate } {
        IntPredicate::Ult | IntPredicate::Slt => pools.as_signed(right)?.checked_sub(1)?,
        IntPredicate::Ule | IntPredicate::Sle => pools.as_signed(right)?,
        _ => return None,
    };
    let bits = pools.int_bits(body[load].ty).filter(|&bits| bits <= 64)?;
    Some((load, u64::try_from(most.checked_sub(added)?).ok().filter(|most| most >> (bits - 1) == 0)?))
}

/// The cells that a function's stores are not shown to keep within their bounds.
fn broken_by(relations: &Relations<'_>, known: &Known<'_>, scope: Scope<'_>) -> Vec<CellId> {
    let (view, module) = (scope.view, scope.stage.program.module);
    let (mut claims, mut cells) = (Vec::new(), Vec::new());
    for store in view
        .body
        .insts()
        .filter(|&inst| matches!(view.body[inst].op, Op::Store(_)) && scope.reach.is_live(inst))
    {
        for &cell in cells_of(scope, store).iter().filter(|cell| known.cells.contains_key(cell)) {
            let value = view.body.operands(store)[0];
            let bound = module.pools.int(module.type_of(&view.body, value), known.cells[&cell] as i64);
            claims.push(Claim { at: store, predicate: IntPredicate::Ule, operands: [value, bound] });
            cells.push(cell);
        }
    }
    let asked: Vec<_> = claims.iter().map(|claim| view.block(claim.at)).collect();
    let effort = Effort {
        claims: &claims,
        asked: Some(&asked),
        ..Effort::for_body(view, STEPS_FOR_STORE * claims.len())
    };
    let mut evaluation = (!claims.is_empty()).then(|| relations.evaluate(scope.node, effort)).flatten();
    let is_broken =
        |entry: &(usize, CellId)| evaluation.as_mut().is_none_or(|evaluation| !evaluation.holds(entry.0));
    cells.into_iter().enumerate().filter(is_broken).map(|entry| entry.1).collect()
}

pub(crate) fn cell_bounds(stage: &Stage<'_>, values: Option<&Values<'_>>) -> CellBounds {
    let (points_to, pools) = (&stage.program.points_to, &stage.program.module.pools);
    let scopes = || {
        (0..stage.called.len())
            .into_par_iter()
            .filter(|&node| stage.called[node])
            .filter_map(|node| stage.scope(node))
    };
    let guesses_of = |scope| {
        let Scope { view, reach, .. } = scope;
        let guesses = Check::all(view, reach).into_iter().filter_map(move |check| guess(scope, check));
        guesses.flat_map(move |(load, most)| cells_of(scope, load).iter().map(move |&cell| (cell, most)))
    };
    let mut guesses: Vec<(CellId, u64)> = scopes().flat_map_iter(guesses_of).collect();
    guesses.retain(|&(cell, most)| {
        points_to
            .initial(cell)
            .constants
            .iter()
            .all(|&first| pools.as_unsigned(first).is_some_and(|first| first <= most))
    });
    guesses.sort_unstable();
    guesses.dedup();
    for _ in 0..MAX_ROUNDS {
        let cells = &guesses.chunk_by(|a, b| a.0 == b.0).map(|same| same[0]).collect();
        let known = Known { stage, values, cells };
        let relations = Relations::new(&stage.program, &known);
        let scopes = scopes().filter(|_| !known.cells.is_empty());
        let mut broken: Vec<CellId> =
            scopes.flat_map_iter(|scope| broken_by(&relations, &known, scope)).collect();
        if broken.is_empty() {
            return known.cells.clone();
        }
        broken.sort_unstable();
        guesses.retain(|(cell, most)| broken.binary_search(cell).is_err() || *most != known.cells[cell]);
    }
    CellBounds::default()
}
