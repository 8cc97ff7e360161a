//! Solves the constraints, in the manner of Andersen with the escaped objects left implicit.
//!
//! A node holds functions, objects with their offsets, and perhaps "unknown", which stands for all that
//! has escaped. In a real program most memory escapes, so the sets that remain are small.
//!
//! The work goes in rounds. *Settling* spreads "unknown" and escapes to their fixpoint. *Merging* adds
//! to each node all that was sent to it, and *sending* passes the changes on by one step. Each of these
//! reads only what an earlier one wrote, and its outcome does not depend on the order of its work. So
//! the result does not depend on how anything is numbered, though widening and the limits are not monotone.

use attrium_ir::{EntityRef, GlobalId, TypeId};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::constants::SMALL;
use super::constraint::{Access, Base, Constraints, Exchange, Node, Object, Site, Word};
use super::function_sets::{FunctionSet, FunctionSets};
use super::memory::Memory;
use super::program::Program;
use super::span::Span;
use crate::budgets::{Budget, Overruns};

/// The most objects that one node holds. Beyond that they escape.
const MAX_OBJECTS: usize = 64;
/// How often the offsets into one object may grow at a node before they lose their bounds.
const WIDEN_AFTER: u8 = 3;
/// How often a node's functions may grow before they escape. It keeps a long chain from costing its square.
const MAX_FUNCTION_GROWTHS: u8 = 48;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Marks: u8 {
        /// It may hold a [`Base::Small`].
        const SMALL = 1;
        /// It may hold a [`Base::Unknown`].
        const UNKNOWN = 2;
        /// Its functions escape.
        const LENDS = 4;
        /// All that it holds escapes.
        const LEAKS = 8 | 4;
    }
}

/// An object and the offsets into it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pointee {
    pub object: Object,
    pub offsets: Span,
    growths: u8,
}

#[derive(Clone, Default)]
pub(super) struct NodeState {
    function_growths: u8,
    pub functions: FunctionSet,
    /// One more than the index of its first use.
    first_use: u32,
    /// Sorted by object.
    pub pointees: Box<[Pointee]>,
}

#[derive(Clone, Copy)]
enum Use {
    Copy(Node),
    /// With an index into `shifts`.
    Shift(Node, u32),
    Access(u32),
    Call(u32),
}

/// Work for the next settling.
#[derive(Clone, Copy)]
pub(super) enum Event {
    Mark(Node, Marks),
    Escape(Object),
    EscapeFunction(GlobalId),
    EscapeFunctions(FunctionSet),
    /// The object is no longer followed, even if it is constant.
    Forget(Object),
}

type HubKey = (FunctionSet, SmallVec<[TypeId; 6]>);

pub(super) struct Solver<'a> {
    pub program: &'a Program<'a>,
    nodes: Vec<NodeState>,
    /// Apart from `nodes`, since most of the work reads nothing else.
    marks: Vec<Marks>,
    pub sets: FunctionSets,
    /// The objects and functions that have escaped. A function has the number of its global.
    pub escaped: FixedBitSet,
    /// The escaped objects that "unknown" describes as well as anything: all but the constants.
    pub lost: FixedBitSet,
    pub memory: Memory,
    pub overruns: Overruns,
    pub events: Vec<Event>,
    /// Constraints that solving has found, to be added.
    pub found: Constraints,
    uses: Vec<(Use, u32)>,
    shifts: Vec<Span>,
    accesses: Vec<Access>,
    sites: Vec<Site>,
    escaped_sets: FixedBitSet,
    /// For a set of targets and a signature, the one call that stands for all such calls.
    hubs: FxHashMap<HubKey, Exchange>,
    /// The callees that may hold an object, and become unknown if it escapes.
    callers_of_data: FxHashMap<Object, Vec<Node>>,
    sent_pointees: Vec<(Node, Object, Span)>,
    sent_functions: Vec<(Node, FunctionSet)>,
}

impl<'a> Solver<'a> {
    pub fn solve(program: &'a Program<'a>, parts: Vec<Constraints>) -> Self {
        let mut solver = Self {
            program,
            nodes: Vec::new(),
            marks: Vec::new(),
            sets: FunctionSets::new(),
            escaped: FixedBitSet::with_capacity(program.object_count),
            lost: FixedBitSet::with_capacity(program.object_count),
            memory: Memory::default(),
            overruns: Overruns::default(),
            events: Vec::new(),
            found: Constraints::default(),
            uses: Vec::with_capacity(parts.iter().map(|part| part.copies.len() + part.accesses.len()).sum()),
            shifts: Vec::new(),
            accesses: Vec::with_capacity(parts.iter().map(|part| part.accesses.len()).sum()),
            sites: Vec::new(),
            escaped_sets: FixedBitSet::new(),
            hubs: FxHashMap::default(),
            callers_of_data: FxHashMap::default(),
            sent_pointees: Vec::new(),
            sent_functions: Vec::new(),
        };
        for mut part in parts {
            solver.add_flows(&mut part);
            solver.add_uses(part);
        }
        solver.settle();
        for index in 0..solver.accesses.len() {
            if let access @ Access { base: Base::Object(object), .. } = solver.accesses[index] {
                solver.access(object, Span::ZERO, &access);
            }
        }
        loop {
            solver.connect_slots();
            solver.add_found();
            solver.settle();
            if solver.sent_pointees.is_empty() && solver.sent_functions.is_empty() {
                return solver;
            }
            let (pointees, functions) = (solver.merge_pointees(), solver.merge_functions());
            pointees.chunk_by(|a, b| a.0 == b.0).for_each(|changes| solver.pass_pointees_on(changes));
            functions.into_iter().for_each(|node| solver.pass_functions_on(node));
        }
    }

    pub fn node(&self, node: Node) -> &NodeState {
        &self.nodes[node.0 as usize]
    }

    pub fn marks(&self, node: Node) -> Marks {
        self.marks[node.0 as usize]
    }

    fn mark(&mut self, node: Node, marks: Marks) {
        if !self.marks(node).contains(marks) {
            self.events.push(Event::Mark(node, marks));
        }
    }

    pub fn is_lost(&self, object: Object) -> bool {
        self.lost.contains(object.0 as usize)
    }

    fn add_use(&mut self, node: Node, usage: Use) {
        let first = &mut self.nodes[node.0 as usize].first_use;
        self.uses.push((usage, *first));
        *first = self.uses.len() as u32;
    }

    /// Calls `visit` with each use that `node` has now.
    fn for_each_use(&mut self, node: Node, mut visit: impl FnMut(&mut Self, Use)) {
        let mut next = self.node(node).first_use;
        while let Some(index) = next.checked_sub(1) {
            let usage;
            (usage, next) = self.uses[index as usize];
            visit(self, usage);
        }
    }

    /// Accesses and calls are all known before any node holds anything.
    fn add_uses(&mut self, part: Constraints) {
        for access in part.accesses {
            if let Base::Node(node) = access.base {
                self.add_use(node, Use::Access(self.accesses.len() as u32));
            }
            self.accesses.push(access);
        }
        for site in part.sites {
            self.add_use(site.callee, Use::Call(self.sites.len() as u32));
            self.sites.push(site);
        }
    }

    fn add_found(&mut self) {
        let mut found = std::mem::take(&mut self.found);
        self.add_flows(&mut found);
        self.found = found;
    }

    fn add_flows(&mut self, part: &mut Constraints) {
        self.nodes.resize(self.program.nodes.take(0) as usize, NodeState::default());
        self.marks.resize(self.nodes.len(), Marks::empty());
        self.events.extend(part.lent.drain(..).map(|node| Event::Mark(node, Marks::LENDS)));
        self.events.extend(part.escapes.drain(..).filter_map(|base| match base {
            Base::Function(id) => Some(Event::EscapeFunction(id)),
            Base::Object(object) => Some(Event::Escape(object)),
            Base::Node(node) => Some(Event::Mark(node, Marks::LEAKS)),
            Base::Nothing | Base::Small | Base::Unknown => None,
        }));
        for (to, Word { base, shift }) in part.copies.drain(..) {
            match base {
                Base::Nothing => {}
                Base::Small => self.mark(to, Marks::SMALL),
                Base::Unknown => self.mark(to, Marks::UNKNOWN),
                Base::Function(id) => self.send_functions(to, vec![id]),
                Base::Object(object) => self.sent_pointees.push((to, object, shift)),
                Base::Node(from) => {
                    let mut usage = Use::Copy(to);
                    if shift != Span::ZERO {
                        usage = Use::Shift(to, self.shifts.len() as u32);
                        self.shifts.push(shift);
                    }
                    self.add_use(from, usage);
                    self.pass_marks(self.marks(from), usage);
                    let state = &self.nodes[from.0 as usize];
                    self.sent_pointees
                        .extend(state.pointees.iter().map(|p| (to, p.object, p.offsets + shift)));
                    self.sent_functions
                        .extend((state.functions != FunctionSet::EMPTY).then_some((to, state.functions)));
                }
            }
        }
    }

    pub fn send_functions(&mut self, to: Node, functions: Vec<GlobalId>) {
        self.sent_functions.push((to, self.sets.intern(functions)));
    }

    /// What it means for one use that its node has these marks. It only ever adds events and escapes.
    fn pass_marks(&mut self, marks: Marks, usage: Use) {
        let (held, unknown) = (marks & (Marks::SMALL | Marks::UNKNOWN), marks.contains(Marks::UNKNOWN));
        match usage {
            _ if held.is_empty() => {}
            Use::Copy(to) => self.mark(to, held),
            Use::Shift(to, _) => self.mark(to, Marks::UNKNOWN),
            Use::Access(index) => {
                let Access { region, action, .. } = self.accesses[index as usize];
                if unknown || !region.starts.within(SMALL) {
                    self.found.access(Word::UNKNOWN, region, action);
                }
            }
            Use::Call(index) if unknown => {
                self.program.bind_unknown(&self.sites[index as usize].exchange, &mut self.found);
            }
            Use::Call(_) => {}
        }
    }

    fn settle(&mut self) {
        while !self.events.is_empty() {
            while let Some(event) = self.events.pop() {
                self.handle(event);
            }
            self.add_found();
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Mark(node, marks) => {
                let (state, new) = (&self.nodes[node.0 as usize], marks - self.marks(node));
                self.marks[node.0 as usize] |= marks;
                if new.contains(Marks::LENDS) && state.functions != FunctionSet::EMPTY {
                    self.events.push(Event::EscapeFunctions(state.functions));
                }
                if new.intersects(Marks::LEAKS - Marks::LENDS) {
                    self.events.extend(state.pointees.iter().map(|pointee| Event::Escape(pointee.object)));
                }
                if new.intersects(Marks::SMALL | Marks::UNKNOWN) {
                    self.for_each_use(node, |solver, usage| solver.pass_marks(new, usage));
                }
            }
            Event::EscapeFunctions(set) => {
                self.escaped_sets.grow(set.0 as usize + 1);
                if !self.escaped_sets.put(set.0 as usize) {
                    self.events.extend(self.sets.members(set).iter().map(|&id| Event::EscapeFunction(id)));
                }
            }
            Event::EscapeFunction(id) => {
                if let (false, Some(interface)) = (self.escaped.put(id.index()), self.program.interface(id)) {
                    self.found.unknown(interface.params().chain([interface.variadic()]));
                    interface.results().for_each(|node| self.found.escape(node.into()));
                }
            }
            Event::Escape(object) | Event::Forget(object) => {
                if !self.escaped.put(object.0 as usize) {
                    self.found.unknown(self.callers_of_data.remove(&object).into_iter().flatten());
                    if let Some((_, value)) = self.program.initializer(object) {
                        self.program.escape_mentioned(value, &mut self.found);
                    }
                }
                let is_lost = matches!(event, Event::Forget(_)) || !self.program.is_constant(object);
                if is_lost && !self.lost.put(object.0 as usize) {
                    self.memory.lose(object, &mut self.found);
                }
            }
        }
    }

    /// Adds to each node the pointees that were sent to it. Returns those that are new or have grown.
    fn merge_pointees(&mut self) -> Vec<(Node, Pointee)> {
        let mut sent = std::mem::take(&mut self.sent_pointees);
        sent.sort_unstable_by_key(|entry| (entry.0, entry.1));
        let (mut changes, mut held) = (Vec::new(), Vec::new());
        for batch in sent.chunk_by(|a, b| a.0 == b.0) {
            let node = batch[0].0;
            let marks = self.marks(node);
            let first_change = changes.len();
            let mut becomes_unknown = false;
            // Whether "unknown" is left to stand for the object.
            let mut absorbs = |solver: &Self, object: Object| {
                let is_covered = marks.contains(Marks::UNKNOWN) && solver.escaped.contains(object.0 as usize);
                let is_hopeless = marks.contains(Marks::LEAKS)
                    && (marks.contains(Marks::UNKNOWN) || !solver.program.is_constant(object));
                let absorbs = solver.is_lost(object) || is_covered || is_hopeless;
                becomes_unknown |= absorbs;
                absorbs
            };
            held.clear();
            held.extend(self.node(node).pointees.iter().filter(|pointee| !absorbs(self, pointee.object)));
            let old = held.len();
            for same in batch.chunk_by(|a, b| a.1 == b.1) {
                let object = same[0].1;
                self.events.extend(marks.contains(Marks::LEAKS).then_some(Event::Escape(object)));
                if absorbs(self, object) {
                    continue;
                }
                let offsets = same.iter().fold(same[0].2, |all, entry| all.join(entry.2));
                let Ok(index) = held[..old].binary_search_by_key(&object, |pointee: &Pointee| pointee.object)
                else {
                    held.push(Pointee { object, offsets, growths: 0 });
                    changes.push((node, held[held.len() - 1]));
                    continue;
                };
                let (pointee, grown) = (held[index], held[index].offsets.join(offsets));
                if grown != pointee.offsets {
                    let offsets =
                        if pointee.growths < WIDEN_AFTER { grown } else { pointee.offsets.widen(grown) };
                    held[index] = Pointee { object, offsets, growths: pointee.growths.saturating_add(1) };
                    changes.push((node, held[index]));
                }
            }
            if held.len() > MAX_OBJECTS {
                self.overruns.note(Budget::PointerObjects, node.0);
                // The constants go first: they are mostly strings, and lose little by escaping.
                let mutable = held.iter().filter(|pointee| !self.program.is_constant(pointee.object)).count();
                let stays =
                    |pointee: &Pointee| mutable <= MAX_OBJECTS && !self.program.is_constant(pointee.object);
                self.events.extend(
                    held.extract_if(.., |pointee| !stays(pointee)).map(|gone| Event::Escape(gone.object)),
                );
                changes.extract_if(first_change.., |change| !stays(&change.1)).for_each(drop);
                self.events.extend((mutable > MAX_OBJECTS).then_some(Event::Mark(node, Marks::LEAKS)));
                becomes_unknown = true;
            }
            if becomes_unknown {
                self.mark(node, Marks::UNKNOWN);
            }
            held.sort_by_key(|pointee| pointee.object);
            self.nodes[node.0 as usize].pointees = held.as_slice().into();
        }
        changes
    }

    /// Adds to each node the functions that were sent to it. Returns the nodes that have grown.
    fn merge_functions(&mut self) -> Vec<Node> {
        let mut sent = std::mem::take(&mut self.sent_functions);
        sent.sort_unstable();
        let (mut changed, mut sets) = (Vec::new(), Vec::new());
        for batch in sent.chunk_by(|a, b| a.0 == b.0) {
            let node = batch[0].0;
            let (marks, state) = (self.marks(node), &mut self.nodes[node.0 as usize]);
            sets.clear();
            sets.extend(batch.iter().map(|entry| entry.1).chain([state.functions]));
            let is_hopeless = marks.contains(Marks::LENDS | Marks::UNKNOWN);
            match if is_hopeless { None } else { self.sets.union(&mut sets) } {
                Some(union) if union == state.functions => {}
                Some(union) if state.function_growths < MAX_FUNCTION_GROWTHS => {
                    (state.functions, state.function_growths) = (union, state.function_growths + 1);
                    self.events.extend(marks.contains(Marks::LENDS).then_some(Event::EscapeFunctions(union)));
                    changed.push(node);
                }
                _ => {
                    if !is_hopeless {
                        self.overruns.note(Budget::PointerFunctions, node.0);
                    }
                    self.events.extend(sets.iter().map(|&set| Event::EscapeFunctions(set)));
                    self.events.push(Event::Mark(node, Marks::LENDS | Marks::UNKNOWN));
                }
            }
        }
        changed
    }

    fn pass_pointees_on(&mut self, changes: &[(Node, Pointee)]) {
        let node = changes[0].0;
        self.for_each_use(node, |solver, usage| {
            for &(_, Pointee { object, offsets, .. }) in changes {
                match usage {
                    Use::Copy(to) => solver.sent_pointees.push((to, object, offsets)),
                    Use::Shift(to, by) => {
                        solver.sent_pointees.push((to, object, offsets + solver.shifts[by as usize]))
                    }
                    Use::Access(index) => {
                        solver.access(object, offsets, &{ solver.accesses[index as usize] })
                    }
                    // Data runs only if something outside has made it executable.
                    Use::Call(_) if solver.program.hosted && !solver.escaped.contains(object.0 as usize) => {
                        solver.callers_of_data.entry(object).or_default().push(node);
                    }
                    Use::Call(_) => {
                        solver.events.extend([Event::Escape(object), Event::Mark(node, Marks::UNKNOWN)])
                    }
                }
            }
        });
    }

    fn pass_functions_on(&mut self, node: Node) {
        let functions = self.node(node).functions;
        self.for_each_use(node, |solver, usage| match usage {
            Use::Copy(to) | Use::Shift(to, _) => solver.sent_functions.push((to, functions)),
            // The bytes of a function hold none of the program's pointers.
            Use::Access(_) => {}
            Use::Call(index) => solver.call(index as usize, functions),
        });
    }

    fn call(&mut self, site: usize, targets: FunctionSet) {
        let Self { program, found, sites, sets, hubs, .. } = self;
        let exchange = &sites[site].exchange;
        if let [only] = **sets.members(targets) {
            return program.bind(exchange, only, found);
        }
        let results = exchange.types.last().map_or(0, |&ty| program.word_count(ty));
        let hub = hubs.entry((targets, exchange.types.clone())).or_insert_with(|| {
            let args = found
                .nodes(&program.nodes, exchange.args.len())
                .run(exchange.args.len())
                .map(Word::from)
                .collect();
            let hub = Exchange {
                types: exchange.types.clone(),
                args,
                result: found.nodes(&program.nodes, results),
            };
            sets.members(targets).iter().for_each(|&target| program.bind(&hub, target, found));
            hub
        });
        for (shared, &own) in hub.args.iter().zip(&exchange.args) {
            if let Base::Node(shared) = shared.base {
                found.copy(shared, own);
            }
        }
        exchange
            .result
            .run(results)
            .zip(hub.result.run(results))
            .for_each(|(own, shared)| found.copy(own, shared.into()));
    }
}
