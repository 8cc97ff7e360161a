//! Spreads "unknown" and escapes to their fixpoint. Nothing else changes meanwhile, so any thread may take any event.

use std::sync::atomic::Ordering;

use attrium_engine::meter;
use attrium_ir::EntityRef;
use rayon::prelude::*;

use super::nodes::{NodeShard, Use};
use super::post::{locate, shard_of, take_escapes};
use super::shared::{Event, Shared};
use super::{Marks, Solver};
use crate::constraint::{Access, Cause, Constraints, Word};
use crate::function_sets::FunctionSet;

/// The events that one task starts with, and how many it handles before it shares out what is left.
const TASK_START: usize = 128;
const TASK_LENGTH: usize = 2048;

impl Solver<'_> {
    pub(super) fn settle(&mut self) {
        self.shared.escaped_sets.grow(self.sets.count());
        let mut events = std::mem::take(&mut self.post.loose.get_mut().events);
        while !events.is_empty() {
            events = match events.len() {
                ..=TASK_START => self.handle_some(events),
                _ => {
                    let task = meter::each(|events: &[Event]| self.handle_some(events.to_vec()));
                    events.par_chunks(TASK_START).map(task).collect::<Vec<_>>().concat()
                }
            };
        }
    }

    /// Returns the events that are left.
    fn handle_some(&self, mut events: Vec<Event>) -> Vec<Event> {
        let mut found = Constraints::default();
        for _ in 0..TASK_LENGTH {
            let Some(event) = events.pop() else { break };
            self.handle(event, &mut events, &mut found);
            take_escapes(&mut found, &mut events);
        }
        if !found.called.is_empty() {
            self.post.loose.lock().called.append(&mut found.called);
        }
        events
    }

    fn handle(&self, event: Event, events: &mut Vec<Event>, found: &mut Constraints) {
        let Shared { program, escaped, lost, escaped_sets, entered, .. } = &self.shared;
        match event {
            Event::Mark(node, marks, _) if self.marks(node).contains(marks) => {}
            Event::Mark(node, marks, cause) => {
                let old = self.shared.marks[node.0 as usize].fetch_or(marks.bits(), Ordering::Relaxed);
                let (state, new) = (self.node(node), marks - Marks::from_bits_retain(old));
                if new.intersects(Marks::LEAKS) {
                    self.shared.explain(Cause::Leak(node), cause);
                }
                if new.contains(Marks::UNKNOWN) {
                    self.shared.explain(Cause::Unknown(node), cause);
                }
                if new.contains(Marks::LENDS) && state.functions != FunctionSet::EMPTY {
                    events.push(Event::EscapeFunctions(state.functions, Cause::Leak(node)));
                }
                if new.intersects(Marks::LEAKS - Marks::LENDS) {
                    events
                        .extend(state.pointees.iter().map(|it| Event::Escape(it.object, Cause::Leak(node))));
                }
                if new.intersects(Marks::SMALL | Marks::UNKNOWN) {
                    let shard = &self.nodes[locate(node).0];
                    found.cause = self.shared.cause_of_marks(node);
                    shard.uses(node).for_each(|usage| self.pass_marks(shard, new, usage, events, found));
                }
            }
            Event::EscapeFunctions(set, cause) => {
                if escaped_sets.insert(set.0 as usize) {
                    events.extend(self.sets.members(set).iter().map(|&id| Event::EscapeFunction(id, cause)));
                }
            }
            Event::EscapeFunction(id, cause) => {
                events.extend(escaped.insert(id.index()).then_some(Event::Enter(id, cause)))
            }
            Event::Enter(id, cause) => {
                if let (true, Some(interface)) = (entered.insert(id.index()), program.interface(id)) {
                    found.cause = Cause::Escape(id.as_u32());
                    self.shared.explain(found.cause, cause);
                    found.unknown(interface.params().chain([interface.variadic()]));
                    interface.results().for_each(|node| found.escape(node.into()));
                    found.called.push(id);
                }
            }
            Event::Escape(object, _) | Event::Forget(object) => {
                found.cause = Cause::Escape(object.0);
                if escaped.insert(object.0 as usize) {
                    self.shared.explain(
                        found.cause,
                        if let Event::Escape(_, cause) = event { cause } else { Cause::Limit },
                    );
                    found.unknown(self.callers_of_data.get(&object).into_iter().flatten().copied());
                    if let Some((_, value)) = program.initializer(object) {
                        program.escape_mentioned(value, found);
                    }
                }
                let is_lost = matches!(event, Event::Forget(_)) || !program.is_constant(object);
                if is_lost && lost.insert(object.0 as usize) {
                    self.memory[shard_of(object)].lose(object, found);
                }
            }
        }
    }

    /// What it means for one use that its node may be small or unknown.
    fn pass_marks(
        &self,
        shard: &NodeShard,
        marks: Marks,
        usage: Use,
        events: &mut Vec<Event>,
        found: &mut Constraints,
    ) {
        match usage {
            Use::Copy(to) => {
                self.shared.mark(to, marks & (Marks::SMALL | Marks::UNKNOWN), found.cause, events)
            }
            Use::Shift(to, _) => self.shared.mark(to, Marks::UNKNOWN, found.cause, events),
            Use::Access(index) => {
                let Access { region, action, .. } = shard.accesses[index as usize];
                found.access(Word::UNKNOWN, region, action);
            }
            Use::Call(index) if marks.contains(Marks::UNKNOWN) => {
                self.shared.program.bind_unknown(&self.shared.sites[index as usize].exchange, found);
            }
            Use::Call(_) => {}
        }
    }
}
