//! Solves the constraints, in the manner of Andersen with the escaped objects left implicit.
//!
//! A node holds functions, objects with their offsets, and perhaps "unknown", which stands for all that
//! has escaped. In a real program most memory escapes, so the sets that remain are small.
//!
//! The work goes in rounds. *Settling* spreads "unknown" and escapes to their fixpoint. *Merging* adds
//! to each node all that was sent to it, and *sending* passes the changes on by one step. Each of these
//! reads only what an earlier one wrote, and its outcome does not depend on the order of its work. So
//! the result does not depend on how anything is numbered, though widening and the limits are not monotone.
//!
//! For the same reason each step can run in parallel. Nodes and objects are dealt out to shards, which change only
//! their own and send the rest by `post`.

mod functions;
mod memory;
mod nodes;
mod post;
mod settle;
mod shared;

use attrium_engine::{look_ahead, meter};
use attrium_ir::{Body, ConstantKind, EntityRef, GlobalId};
use attrium_program::address_taken::named_in_assembly;
use attrium_program::budgets::Overruns;
use fixedbitset::FixedBitSet;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::functions::HubKey;
use self::memory::MemoryShard;
use self::nodes::{NodeShard, NodeState, Use};
use self::post::{Post, SHARDS, locate, shard_of};
use self::shared::{Bits, Event, Shared};
use super::constraint::{Base, Cause, Constraints, Difference, Exchange, Node, Object, Word};
use super::function_sets::{FunctionSet, FunctionSets};
use super::instances::shared_instance;
use super::notes::Notes;
use super::program::Program;
use super::span::Region;

/// How often the differences are checked, before all the rest count as harmful. Each check may set off more escapes.
const MAX_DIFFERENCE_CHECKS: usize = 12;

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

pub(super) struct Solver<'a> {
    pub program: &'a Program<'a>,
    pub sets: FunctionSets,
    /// On each instance of a function, in no order.
    pub notes: Vec<Notes>,
    shared: Shared<'a>,
    nodes: Vec<NodeShard>,
    memory: Vec<MemoryShard>,
    post: Post,
    /// What the binding of calls has found.
    found: Constraints,
    /// For a set of targets and a signature, the one call that stands for all such calls.
    hubs: FxHashMap<HubKey, Exchange>,
    /// The calls with few targets, with each target that they are bound to.
    instances: FxHashSet<(usize, GlobalId)>,
    /// The functions whose shared instance has been added.
    is_shared: Bits,
    /// The callees that may hold an object, and become unknown if it escapes.
    callers_of_data: FxHashMap<Object, Vec<Node>>,
}

impl<'a> Solver<'a> {
    /// Solves the constraints of all the code that may run.
    pub fn solve(program: &'a Program<'a>) -> Self {
        let mut solver = Self {
            program,
            sets: FunctionSets::new(),
            notes: Vec::new(),
            shared: Shared::new(program),
            nodes: (0..SHARDS).map(|_| NodeShard::default()).collect(),
            memory: (0..SHARDS).map(|_| MemoryShard::default()).collect(),
            post: Post::default(),
            found: Constraints::default(),
            hubs: FxHashMap::default(),
            instances: FxHashSet::default(),
            is_shared: Bits::default(),
            callers_of_data: FxHashMap::default(),
        };
        solver.is_shared.grow(program.module.globals.len());
        solver.add_globals();
        let mut checks = 0;
        loop {
            solver.add_code();
            let Self { shared, post, memory, .. } = &mut solver;
            post.object_accesses
                .distribute(memory, |shard, mail| shard.receive(mail, shared, &mut post.sender()));
            solver.add_flows();
            solver.settle();
            let functions = solver.take_functions();
            let Self { shared, post, nodes, callers_of_data, .. } = &mut solver;
            if post.pointees.is_empty() && functions.is_empty() && post.loose.get_mut().called.is_empty() {
                checks += 1;
                if !solver.check_differences(checks > MAX_DIFFERENCE_CHECKS) {
                    return solver;
                }
                continue;
            }
            post.pointees.distribute(nodes, |shard, mail| shard.receive(mail, shared, &mut post.sender()));
            for (object, callee) in post.loose.get_mut().callers_of_data.drain(..) {
                callers_of_data.entry(object).or_default().push(callee);
            }
            solver.receive_functions(functions);
        }
    }

    /// Starts with what outside code can reach.
    fn add_globals(&mut self) {
        let (program, module, mut entries) = (self.program, self.program.module, Vec::new());
        module.globals.keys().for_each(|id| program.constrain_global(id, &mut self.found, &mut entries));
        let views = program.source.functions.iter().filter_map(|function| function.view.as_deref());
        let callees = views.filter(|view| view.has_assembly).flat_map(|view| {
            view.sites.iter().filter(|site| site.callee.is_none()).map(|site| view.call(site).callee)
        });
        let inline = callees.filter_map(|callee| match module.pools.constant_kind(callee)? {
            ConstantKind::InlineAsm(asm) => Some(module.pools.bytes(asm.text)),
            _ => None,
        });
        for id in named_in_assembly(module, inline.chain([module.asm.as_slice()])) {
            self.found.cause = Cause::Global(id);
            program.escape_mentioned(id.into(), &mut self.found);
        }
        if program.traces_data {
            self.found.called.extend(module.definitions().map(|(id, _)| id));
        }
        let mut sender = self.post.sender();
        sender.constraints(&mut self.found);
        sender.loose.events.extend(entries.into_iter().map(|id| Event::Enter(id, Cause::Global(id))));
    }

    /// Adds the functions that have come to be called, and all that those call by name.
    fn add_code(&mut self) {
        /// The accesses of so many are handed to their shards at once, so that not all are held twice.
        const FUNCTIONS_PER_BATCH: usize = 4096;
        loop {
            let mut called = std::mem::take(&mut self.post.loose.get_mut().called);
            called.retain(|id| self.is_shared.insert(id.index()));
            if called.is_empty() {
                break;
            }
            for batch in called.chunks(FUNCTIONS_PER_BATCH) {
                let notes = self.translate(batch, 0);
                self.notes.extend(notes);
                if batch.len() == FUNCTIONS_PER_BATCH {
                    self.add_accesses();
                }
            }
        }
        self.add_accesses();
        let Self { shared, post, nodes, .. } = self;
        // A call comes with the node of its callee, which therefore holds nothing yet.
        for site in post.loose.get_mut().sites.drain(..) {
            nodes[locate(site.callee).0].add_use(site.callee, Use::Call(shared.sites.len() as u32));
            shared.sites.push(site);
        }
        self.add_flows();
        self.settle();
    }

    /// Sends the constraints of these functions. Each task goes on to their new callees, without waiting for the others.
    fn translate(&self, functions: &[GlobalId], depth: usize) -> Vec<Notes> {
        const INSTS_PER_TASK: usize = 1024;
        /// Deeper callees wait for the next batch, so that the stack stays small.
        const MAX_DEPTH: usize = 16;
        let mut size = 0;
        let ends_task = |&id: &GlobalId| {
            size += self.program.module[id].body().map_or(0, Body::inst_count);
            size >= INSTS_PER_TASK && std::mem::take(&mut size) > 0
        };
        let tasks: Vec<&[GlobalId]> = functions.split_inclusive(ends_task).collect();
        let run = |some: &[GlobalId]| {
            let (mut found, mut sender, mut notes) = (Constraints::default(), self.post.sender(), Vec::new());
            for (at, &id) in some.iter().enumerate() {
                look_ahead(some, at, |next, distance| self.program.prefetch(next, distance));
                notes.extend(shared_instance(self.program, id, &mut found));
                sender.constraints(&mut found);
            }
            if depth < MAX_DEPTH {
                let mut called = std::mem::take(&mut sender.loose.called);
                drop((found, sender));
                called.retain(|id| self.is_shared.insert(id.index()));
                notes.extend(self.translate(&called, depth + 1));
            }
            notes
        };
        match tasks[..] {
            [] => Vec::new(),
            [only] => run(only),
            _ => tasks.into_par_iter().with_max_len(1).flat_map_iter(meter::each(run)).collect(),
        }
    }

    fn add_accesses(&mut self) {
        let Self { shared, post, nodes, .. } = self;
        shared.grow();
        post.node_accesses
            .distribute(nodes, |shard, mail| shard.add_accesses(mail, shared, &mut post.sender()));
    }

    fn add_flows(&mut self) {
        let Self { shared, post, nodes, .. } = self;
        shared.grow();
        post.flows.distribute(nodes, |shard, mail| shard.add_flows(mail, shared, &mut post.sender()));
    }

    /// Lets escape the operands of each [`Difference`] that is not harmless, or of all. Returns whether there is one.
    fn check_differences(&mut self, gives_up: bool) -> bool {
        let mut all = std::mem::take(&mut self.post.loose.get_mut().differences);
        let objects = |word: Word| -> Option<SmallVec<[Object; 4]>> {
            let objects: SmallVec<[Object; 4]> = match word.base {
                Base::Object(object) => [object].into_iter().collect(),
                Base::Node(node) => {
                    let is_plain = !self.marks(node).intersects(Marks::SMALL | Marks::UNKNOWN);
                    let state =
                        Some(self.node(node)).filter(|it| is_plain && it.functions == FunctionSet::EMPTY)?;
                    state.pointees.iter().map(|pointee| pointee.object).collect()
                }
                _ => return None,
            };
            (!objects.iter().any(|object| self.has_escaped(object.0 as usize))).then_some(objects)
        };
        let is_harmful = |&mut Difference([a, b], _): &mut _| {
            gives_up || objects(a).is_none_or(|some| Some(some) != objects(b))
        };
        let harmful: Vec<_> = all.extract_if(.., is_harmful).collect();
        self.post.loose.get_mut().differences = all;
        for Difference(words, cause) in &harmful {
            let is_unknown = |node: &Node| self.marks(*node).contains(Marks::UNKNOWN);
            let unknown = words
                .iter()
                .filter_map(|it| if let Base::Node(node) = it.base { Some(node) } else { None })
                .find(is_unknown);
            self.found.cause = unknown.map_or(*cause, Cause::Unknown);
            self.found.escape_all(words);
        }
        self.post.sender().constraints(&mut self.found);
        !harmful.is_empty()
    }

    /// The functions that have an instance, sorted. No other is ever called.
    pub fn live_functions(&self) -> Vec<GlobalId> {
        let all: FixedBitSet =
            self.notes.iter().flat_map(|notes| &notes.functions).map(|id| id.index()).collect();
        all.ones().map(GlobalId::new).collect()
    }

    /// Whether code that is not seen may call a function.
    pub fn has_unknown_callers(&self, id: GlobalId) -> bool {
        self.shared.entered.contains(id.index())
    }

    /// If the program [explains](Program::explains): what a fact follows from.
    pub fn cause_of(&self, fact: Cause) -> Option<Cause> {
        self.shared.causes.lock().of(fact)
    }

    #[inline]
    pub fn node(&self, node: Node) -> &NodeState {
        self.nodes[locate(node).0].node(node)
    }

    #[inline]
    pub fn marks(&self, node: Node) -> Marks {
        self.shared.marks(node)
    }

    /// Whether the object with this number has escaped. A function has the number of its global.
    pub fn has_escaped(&self, number: usize) -> bool {
        self.shared.escaped.contains(number)
    }

    /// Whether "unknown" describes the object as well as anything.
    #[inline]
    pub fn is_lost(&self, object: Object) -> bool {
        self.shared.is_lost(object)
    }

    /// Whether an access reads some of these bytes of an object that is not lost.
    pub fn reads(&self, object: Object, region: Region) -> bool {
        self.memory[shard_of(object)].reads(object, region)
    }

    /// The words that are written to objects: where, and the node that has their pointers.
    pub fn written_words(&self) -> impl Iterator<Item = (Object, Region, Node)> {
        self.memory.iter().flat_map(MemoryShard::written_words)
    }

    /// Frees it on all threads, and returns the limits that it has gone over.
    pub fn finish(self) -> Overruns {
        self.notes.into_par_iter().with_min_len(256).for_each(meter::each(drop));
        self.nodes.into_par_iter().zip(self.memory).for_each(meter::each(drop));
        self.shared.overruns
    }
}
