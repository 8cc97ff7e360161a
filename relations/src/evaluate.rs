//! Evaluates a function symbolically: each block once, in an order in which only a loop's latch goes back.
//!
//! Where paths meet, a value becomes a choice. At the head of a loop, it becomes a variable, or a multiple of the
//! number of turns. What a loop leaves alone in memory and what does not escape are guessed, and the evaluation is
//! repeated until no guess turns out wrong.

mod blocks;
mod calls;
mod instructions;
mod loops;
mod memory;
mod objects;
mod state;
mod values;

pub(crate) use loops::loops_of;
pub(crate) use state::Record;

use self::objects::Guesses;
use self::state::Evaluator;
use crate::terms::Terms;
use crate::{Effort, Relations};

/// The terms, the record of each activation, and the steps that it took.
pub(crate) fn run(
    relations: &Relations<'_>,
    function: usize,
    effort: Effort<'_>,
) -> (Terms, Vec<Record>, usize) {
    let (mut guesses, mut cost) = (Guesses::default(), 0);
    for attempt in 1.. {
        (guesses.is_off, guesses.was_wrong) = (attempt > effort.guessing_attempts, false);
        let mut evaluator = Evaluator::new(relations, effort, guesses);
        evaluator.root(function);
        evaluator.settle_cells();
        cost += evaluator.work;
        let Evaluator { terms, records, guesses: left, .. } = evaluator;
        if !left.was_wrong {
            return (terms, records, cost);
        }
        guesses = left;
    }
    unreachable!("an evaluation that guesses nothing is not wrong")
}
