//! What is known of an integer at one point of its body, for a library's user to ask.
//!
//! The sweep learns of a value where it is defined, and where a branch or a use narrows it. Each such fact holds in all
//! the code that its place dominates, so the answer at a point is the meet of those above it.

use attrium_ir::{BlockId, EntityRef, InstId, Op, Value};

use super::Values;
use super::fact::Shape;
use super::frame::Frame;
use super::int::Int;
use crate::framework::Scope;

/// A set that holds a value from just before an instruction of the view on.
#[derive(Clone, Copy)]
pub(super) struct Point {
    value: Value,
    before: InstId,
    set: Int,
}

/// Notes what has been learnt since the `checkpoint`, now that the sweep has come to the instruction `before`.
pub(super) fn note_points(
    frame: &Frame<'_, '_>,
    checkpoint: &mut usize,
    before: InstId,
    points: &mut Vec<Point>,
) {
    let (view, block) = (frame.scope.view, frame.scope.view.block(before));
    let (body, is_first) = (&view.body, before == view.body.first_inst(block));
    let arguments = (0..body.arg_types().len() as u32).map(Value::arg).take_while(|_| before.index() == 0);
    // The result of an `invoke` is there only in the block that it returns to.
    let invoked = view.dominators.parent(block).filter(|_| is_first).map(|parent| body.terminator(parent));
    let invoked = invoked.filter(|&last| {
        matches!(body[last].op, Op::Invoke(_))
            && body.operands(last).iter().nth_back(1) == Some(&block.into())
    });
    let previous = (!is_first).then(|| InstId::new(before.index() - 1));
    for value in
        arguments.chain(previous.or(invoked).map(Value::from)).chain(frame.narrowed_since(*checkpoint))
    {
        if let Shape::Int(set) = frame.operand(value).shape {
            points.push(Point { value, before, set });
        }
    }
    *checkpoint = frame.checkpoint();
}

pub(super) fn sorted(points: &[Point]) -> Vec<Point> {
    let mut points = points.to_vec();
    points.sort_by_key(|point| point.value);
    points
}

impl Values<'_> {
    /// What holds a value of the view just before an instruction of the module's own body, if anything is known.
    pub fn range_at(&self, scope: Scope<'_>, value: Value, at: InstId) -> Option<Int> {
        let (view, points) = (scope.view, &self.locals[scope.node].points);
        let block: BlockId = view.own_body.block_of(at);
        let has_passed = |point: &&Point| match view.block(point.before) {
            other if other != block => view.dominators.dominates(other, block),
            _ if point.before == view.body.first_inst(block) => true,
            _ => view.original(InstId::new(point.before.index() - 1)).is_none_or(|previous| previous < at),
        };
        let rest = &points[points.partition_point(|point| point.value < value)..];
        let sets = rest.iter().take_while(|point| point.value == value).filter(has_passed);
        sets.map(|point| point.set).reduce(|all, set| all.meet(&set).unwrap_or(set))
    }
}
