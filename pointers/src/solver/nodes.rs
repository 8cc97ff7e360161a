//! One shard of the nodes: what each holds, and where that goes.

use attrium_program::budgets::Budget;

use super::Marks;
use super::post::{Flow, Sender, locate};
use super::shared::{Event, Shared};
use crate::constraint::{Access, Base, Cause, Constraints, Node, Object, Word};
use crate::function_sets::FunctionSet;
use crate::span::{Region, Span};

/// The most objects that one node holds. Beyond that they escape.
const MAX_OBJECTS: usize = 64;
/// How often the offsets into one object may grow at a node before they lose their bounds.
const WIDEN_AFTER: u8 = 3;

/// An object and the offsets into it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pointee {
    pub object: Object,
    pub offsets: Span,
    growths: u8,
}

#[derive(Clone, Default)]
pub(crate) struct NodeState {
    pub(super) function_growths: u8,
    pub functions: FunctionSet,
    /// One more than the index of its first use.
    first_use: u32,
    /// Sorted by object.
    pub pointees: Box<[Pointee]>,
}

#[derive(Clone, Copy)]
pub(super) enum Use {
    Copy(Node),
    /// With an index into `shifts`.
    Shift(Node, u32),
    Access(u32),
    Call(u32),
}

#[derive(Default)]
pub(super) struct NodeShard {
    /// The later nodes, of which nothing has been said yet, are `blank`.
    nodes: Vec<NodeState>,
    blank: NodeState,
    /// Each with one more than the index of its node's next.
    uses: Vec<(Use, u32)>,
    shifts: Vec<Span>,
    pub accesses: Vec<Access>,
}

impl NodeShard {
    #[inline]
    pub fn node(&self, node: Node) -> &NodeState {
        self.nodes.get(locate(node).1).unwrap_or(&self.blank)
    }

    #[inline]
    pub fn node_mut(&mut self, node: Node) -> &mut NodeState {
        let place = locate(node).1;
        if place >= self.nodes.len() {
            self.nodes.resize(place + 1, NodeState::default());
        }
        &mut self.nodes[place]
    }

    pub fn add_use(&mut self, node: Node, usage: Use) {
        let count = self.uses.len() as u32;
        let next = std::mem::replace(&mut self.node_mut(node).first_use, count + 1);
        self.uses.push((usage, next));
    }

    #[inline]
    pub fn uses(&self, node: Node) -> impl Iterator<Item = Use> {
        let at = |link: u32| Some(self.uses[link.checked_sub(1)? as usize]);
        std::iter::successors(at(self.node(node).first_use), move |entry| at(entry.1)).map(|entry| entry.0)
    }

    /// Adds accesses, and makes them on what their nodes hold already.
    pub fn add_accesses(&mut self, accesses: Vec<Vec<Access>>, shared: &Shared<'_>, out: &mut Sender<'_>) {
        let mut found = Constraints::default();
        self.accesses.reserve(accesses.iter().map(Vec::len).sum());
        for access @ Access { base, region, action } in accesses.into_iter().flatten() {
            let Base::Node(node) = base else { continue };
            self.add_use(node, Use::Access(self.accesses.len() as u32));
            self.accesses.push(access);
            let state = self.node(node);
            if shared.marks(node).intersects(Marks::SMALL | Marks::UNKNOWN) {
                found.cause = shared.cause_of_marks(node);
                found.access(Word::UNKNOWN, region, action);
            }
            for held in &state.pointees {
                found.access(Word { base: Base::Object(held.object), shift: held.offsets }, region, action);
            }
            if state.functions != FunctionSet::EMPTY {
                out.loose.events.push(Event::EscapeFunctions(state.functions, Cause::Overlap));
            }
        }
        out.constraints(&mut found);
    }

    pub fn add_flows(&mut self, flows: Vec<Vec<Flow>>, shared: &Shared<'_>, out: &mut Sender<'_>) {
        self.uses.reserve(flows.iter().map(Vec::len).sum());
        for Flow { from, to, shift } in flows.into_iter().flatten() {
            let (mut usage, mut held) = (Use::Copy(to), shared.marks(from) & (Marks::SMALL | Marks::UNKNOWN));
            if shift != Span::ZERO {
                usage = Use::Shift(to, self.shifts.len() as u32);
                self.shifts.push(shift);
                held = if held.is_empty() { held } else { Marks::UNKNOWN };
            }
            self.add_use(from, usage);
            if !held.is_empty() {
                shared.mark(to, held, shared.cause_of_marks(from), &mut out.loose.events);
            }
            let state = self.node(from);
            state.pointees.iter().for_each(|held| out.pointee(to, held.object, held.offsets + shift));
            match state.functions {
                FunctionSet::EMPTY => {}
                functions if shift == Span::ZERO => out.loose.function_sets.push((to, functions)),
                functions => out.loose.events.extend(Event::move_functions(functions, to)),
            }
        }
    }

    /// Adds to each node the pointees that were sent to it, and passes on those that are new or have grown.
    pub fn receive(
        &mut self,
        sent: Vec<Vec<(Node, Object, Span)>>,
        shared: &Shared<'_>,
        out: &mut Sender<'_>,
    ) {
        let mut sent = sent.concat();
        sent.sort_unstable_by_key(|entry| u64::from(entry.0.0) << 32 | u64::from(entry.1.0));
        let (mut changes, mut held) = (Vec::new(), Vec::new());
        for batch in sent.chunk_by(|a, b| a.0 == b.0) {
            changes.clear();
            self.merge(batch, shared, &mut out.loose.events, &mut held, &mut changes);
            if !changes.is_empty() {
                self.pass_on(batch[0].0, &changes, shared, out);
            }
        }
    }

    /// `batch` is for one node, and sorted. `held` is scratch.
    fn merge(
        &mut self,
        batch: &[(Node, Object, Span)],
        shared: &Shared<'_>,
        events: &mut Vec<Event>,
        held: &mut Vec<Pointee>,
        changes: &mut Vec<Pointee>,
    ) {
        let node = batch[0].0;
        let marks = shared.marks(node);
        let mut becomes_unknown = None;
        // Whether "unknown" is left to stand for the object.
        let mut absorbs = |object: Object| {
            let is_covered = marks.contains(Marks::UNKNOWN) && shared.escaped.contains(object.0 as usize);
            let is_hopeless = marks.contains(Marks::LEAKS)
                && (marks.contains(Marks::UNKNOWN) || !shared.program.is_constant(object));
            let absorbs = shared.is_lost(object) || is_covered || is_hopeless;
            becomes_unknown = becomes_unknown.or(absorbs.then_some(if is_hopeless {
                Cause::Leak(node)
            } else {
                Cause::Escape(object.0)
            }));
            absorbs
        };
        held.clear();
        held.extend(self.node(node).pointees.iter().filter(|pointee| !absorbs(pointee.object)));
        let old = held.len();
        for same in batch.chunk_by(|a, b| a.1 == b.1) {
            let object = same[0].1;
            events.extend(marks.contains(Marks::LEAKS).then_some(Event::Escape(object, Cause::Leak(node))));
            if absorbs(object) {
                continue;
            }
            let offsets = same.iter().fold(same[0].2, |all, entry| all.join(entry.2));
            let Ok(index) = held[..old].binary_search_by_key(&object, |pointee: &Pointee| pointee.object)
            else {
                held.push(Pointee { object, offsets, growths: 0 });
                changes.push(held[held.len() - 1]);
                continue;
            };
            let (pointee, grown) = (held[index], held[index].offsets.join(offsets));
            if grown != pointee.offsets {
                let offsets =
                    if pointee.growths < WIDEN_AFTER { grown } else { pointee.offsets.widen(grown) };
                held[index] = Pointee { object, offsets, growths: pointee.growths.saturating_add(1) };
                changes.push(held[index]);
            }
        }
        if held.len() > MAX_OBJECTS {
            shared.overruns.note(Budget::PointerObjects, node.0);
            // The constants go first: they are mostly strings, and lose little by escaping.
            let mutable = held.iter().filter(|pointee| !shared.program.is_constant(pointee.object)).count();
            let stays =
                |pointee: &Pointee| mutable <= MAX_OBJECTS && !shared.program.is_constant(pointee.object);
            events.extend(
                held.extract_if(.., |pointee| !stays(pointee))
                    .map(|gone| Event::Escape(gone.object, Cause::Limit)),
            );
            changes.retain(stays);
            events.extend((mutable > MAX_OBJECTS).then_some(Event::Mark(node, Marks::LEAKS, Cause::Limit)));
            becomes_unknown = becomes_unknown.or(Some(Cause::Limit));
        }
        if let Some(cause) = becomes_unknown {
            shared.mark(node, Marks::UNKNOWN, cause, events);
        }
        held.sort_by_key(|pointee| pointee.object);
        self.node_mut(node).pointees = held.as_slice().into();
    }

    fn pass_on(&self, node: Node, changes: &[Pointee], shared: &Shared<'_>, out: &mut Sender<'_>) {
        for usage in self.uses(node) {
            for &Pointee { object, offsets, .. } in changes {
                match usage {
                    Use::Copy(to) => out.pointee(to, object, offsets),
                    Use::Shift(to, by) => out.pointee(to, object, offsets + self.shifts[by as usize]),
                    Use::Access(index) => {
                        let Access { region, action, .. } = self.accesses[index as usize];
                        let region = Region { starts: offsets + region.starts, ..region };
                        out.access(Access { base: Base::Object(object), region, action });
                    }
                    // Data runs only if something outside has made it executable.
                    Use::Call(_) if shared.program.hosted && !shared.escaped.contains(object.0 as usize) => {
                        out.loose.callers_of_data.push((object, node));
                    }
                    Use::Call(index) => {
                        let escape = Event::Escape(object, shared.sites[index as usize].cause);
                        out.loose
                            .events
                            .extend([escape, Event::Mark(node, Marks::UNKNOWN, Cause::Escape(object.0))])
                    }
                }
            }
        }
    }
}
