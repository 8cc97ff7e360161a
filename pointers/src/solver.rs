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

use std::sync::atomic::AtomicU8;

use attrium_engine::meter;
use attrium_program::budgets::Overruns;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::functions::HubKey;
use self::memory::MemoryShard;
use self::nodes::{NodeShard, NodeState, Use};
pub(super) use self::post::Post;
use self::post::{SHARDS, locate, shard_of};
use self::shared::Shared;
use super::constraint::{Constraints, Exchange, Node, Object};
use super::function_sets::FunctionSets;
use super::program::Program;
use super::span::Region;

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
    shared: Shared<'a>,
    nodes: Vec<NodeShard>,
    memory: Vec<MemoryShard>,
    post: Post,
    /// What the binding of calls has found.
    found: Constraints,
    /// For a set of targets and a signature, the one call that stands for all such calls.
    hubs: FxHashMap<HubKey, Exchange>,
    /// The callees that may hold an object, and become unknown if it escapes.
    callers_of_data: FxHashMap<Object, Vec<Node>>,
}

impl<'a> Solver<'a> {
    /// Solves the constraints that have been sent to `post`.
    pub fn solve(program: &'a Program<'a>, post: Post) -> Self {
        let mut solver = Self {
            program,
            sets: FunctionSets::new(),
            shared: Shared::new(program),
            nodes: (0..SHARDS).map(|_| NodeShard::default()).collect(),
            memory: (0..SHARDS).map(|_| MemoryShard::default()).collect(),
            post,
            found: Constraints::default(),
            hubs: FxHashMap::default(),
            callers_of_data: FxHashMap::default(),
        };
        solver.add_uses();
        solver.add_flows();
        solver.settle();
        loop {
            let Self { shared, post, memory, .. } = &mut solver;
            post.object_accesses
                .distribute(memory, |shard, mail| shard.receive(mail, shared, &mut post.sender()));
            solver.add_flows();
            solver.settle();
            let functions = solver.take_functions();
            let Self { shared, post, nodes, callers_of_data, .. } = &mut solver;
            if post.pointees.is_empty() && functions.is_empty() {
                return solver;
            }
            post.pointees.distribute(nodes, |shard, mail| shard.receive(mail, shared, &mut post.sender()));
            for (object, callee) in post.loose.get_mut().callers_of_data.drain(..) {
                callers_of_data.entry(object).or_default().push(callee);
            }
            solver.receive_functions(functions);
        }
    }

    /// Accesses and calls are all known before any node holds anything.
    fn add_uses(&mut self) {
        let last = Node(self.program.nodes.take(0));
        self.nodes.iter_mut().for_each(|shard| shard.reserve(last));
        self.post.node_accesses.distribute(&mut self.nodes, NodeShard::add_accesses);
        self.shared.sites = std::mem::take(&mut self.post.loose.get_mut().sites);
        for (index, site) in (0..).zip(&self.shared.sites) {
            self.nodes[locate(site.callee).0].add_use(site.callee, Use::Call(index));
        }
    }

    fn add_flows(&mut self) {
        let Self { program, shared, post, nodes, .. } = self;
        shared.marks.resize_with(program.nodes.take(0) as usize, AtomicU8::default);
        post.flows.distribute(nodes, |shard, mail| shard.add_flows(mail, shared, &mut post.sender()));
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
        self.nodes.into_par_iter().zip(self.memory).for_each(meter::each(drop));
        self.shared.overruns
    }
}
