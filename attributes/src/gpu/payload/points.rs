//! Puts the results of the two analyses together, for each instruction that touches a payload.

use attrium_ir::{BlockId, InstId, Value};

use super::liveness::{Backward, Live, readable};
use super::origins::{Origin, Origins, Summaries, Trace};
use super::steps::{Flow, Step};
use super::{Field, Fields, Point};

struct Collector<'a> {
    flow: &'a Flow<'a>,
    known: &'a Summaries,
    trace: Trace,
    points: Vec<Point>,
}

impl Collector<'_> {
    fn constant(&self, origins: &Origins, field: Field) -> Option<(Field, i64)> {
        let entry = &self.known.entries[self.flow.index];
        match self.trace.constants(self.flow, entry, origins[field as usize], field as usize).members() {
            Some(&[Origin::Constant(value)]) => Some((field, value)),
            _ => None,
        }
    }

    /// The header of the loop around `block`, and the fields that get their values outside it.
    fn invariant(&self, origins: &Origins, block: BlockId) -> Option<(BlockId, Fields)> {
        let loops = &self.flow.node.loops;
        let index = loops.innermost(block)?;
        let is_outside = |&field: &Field| {
            self.trace
                .home(self.flow, origins[field as usize])
                .is_none_or(|home| !loops.contains(index, home))
        };
        Some((loops.all()[index].header, Field::ALL.into_iter().filter(is_outside).collect()))
    }

    fn record(&mut self, block: BlockId, inst: InstId, step: Option<&Step>, live: &Live) {
        let later = self.trace.after.range((inst, Value::from_bits(0))..);
        for (&(_, payload), origins) in later.take_while(|entry| entry.0.0 == inst) {
            let fields = readable(self.flow, live, payload);
            let is_dead_update = match step {
                Some(&Step::Update { target, field, .. }) => target == payload && !fields.contains(field),
                _ => false,
            };
            self.points.push(Point {
                inst,
                payload,
                live: fields,
                constants: Field::ALL.into_iter().filter_map(|field| self.constant(origins, field)).collect(),
                invariant: self.invariant(origins, block),
                aliases: self.flow.aliases(payload, live.keys().copied()),
                is_dead_update,
            });
        }
    }
}

/// The points of one function, in order.
pub(super) fn collect(
    backward: &Backward<'_, impl Fn(usize) -> Vec<Fields>>,
    starts: &[Live],
    known: &Summaries,
) -> Vec<Point> {
    let flow = backward.flow;
    let trace = Trace::new(flow, starts, |callee| known.exits[callee].clone());
    let mut collector = Collector { flow, known, trace, points: Vec::new() };
    for &block in flow.node.loops.order() {
        let start =
            backward.block(starts, block, |inst, step, live| collector.record(block, inst, Some(step), live));
        flow.node.body.phis(block).for_each(|phi| collector.record(block, phi, None, &start));
    }
    collector.points.sort_by_key(|point| (point.inst, point.payload));
    collector.points
}
