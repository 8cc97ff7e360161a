//! The finished facts so far, which each stratum reads and then adds to.
//!
//! Every table starts from what the input declares, so an analysis that is skipped costs only precision.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use attrium_engine::{Order, Solver};
use attrium_frontend::text::Speller;
use attrium_ir::attributes::MemoryEffects;
use attrium_ir::cfg::{Adjacency, Dominators};
use attrium_ir::effects::Effects;
use attrium_ir::loops::Loops;
use attrium_ir::prefetch::prefetch;
use attrium_ir::{BlockId, CallId, EntityRef, Flags, InstId, Value};
use attrium_program::budgets::Budget;
use attrium_program::contract::{self, Need, Spans, Traits, Uses};
use attrium_program::graph::{CallGraph, Node};
use attrium_program::outline::Marks;
use attrium_program::reach::{Liveness, Reach};
use attrium_program::source::Name;
use attrium_program::{Function, Program, Site, Tables, View};

use crate::facts::Facts;
use crate::options::Options;

/// What the handles work out about a function when they are first asked.
#[derive(Default)]
pub(super) struct Lazy {
    pub name: OnceLock<Name>,
    /// For each instruction, and then each argument.
    pub users: OnceLock<Adjacency<InstId>>,
    pub shape: OnceLock<(Loops, Dominators)>,
}

/// The uses of each global and the calls of each function, by the node of the function that they are in.
pub(super) struct GlobalUses {
    pub users: Adjacency<(usize, InstId)>,
    pub direct_calls: Adjacency<(usize, CallId)>,
    /// By the number of their set of callees.
    pub indirect_calls: Adjacency<(usize, CallId)>,
}

/// Facts by node of the call graph. Those about arguments are missing where nothing is known.
pub(crate) struct Stage<'a> {
    pub program: Arc<Program<'a>>,
    pub graph: CallGraph<'a>,
    pub options: Options,
    pub solver: Solver,
    pub called: Vec<bool>,
    pub reach: Vec<Reach>,
    /// The values of each view that liveness found constant, if they are kept.
    pub constants: Vec<Vec<(Value, Value)>>,
    pub traits: Vec<Traits>,
    pub memory: Vec<MemoryEffects>,
    pub uses: Vec<Vec<Uses>>,
    pub returned: Vec<Option<usize>>,
    pub initializes: Vec<Vec<Spans>>,
    pub needs: Vec<Vec<Need>>,
    pub noalias: Vec<Vec<bool>>,
    /// The header of a loop that is not shown to end, even if its calls do.
    pub endless_loops: Vec<Option<BlockId>>,
    /// The cycles that active calls may form, once `norecurse` has found them. One last node stands for unknown code.
    pub cycles: Option<Order>,
    /// The flags that the arithmetic of each view lacks and could have, if they are wanted.
    pub flags: Vec<Vec<(InstId, Flags)>>,
    /// The facts for which LLVM has no attribute, each with its name.
    pub properties: Vec<(&'static str, Vec<bool>)>,
    /// All the results, once they are collected.
    pub facts: Facts,
    pub(super) speller: Speller<'a>,
    pub(super) lazy: OnceLock<Vec<Lazy>>,
    pub(super) global_uses: OnceLock<GlobalUses>,
}

/// One body, with the facts so far.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'s> {
    pub stage: &'s Stage<'s>,
    pub node: usize,
    pub function: &'s Function<'s>,
    pub view: &'s View<'s>,
    pub reach: &'s Reach,
}

/// A live call.
#[derive(Clone, Copy)]
pub(crate) struct LiveCall<'s> {
    pub id: CallId,
    pub site: &'s Site<'s>,
    /// The node whose facts are facts about this call.
    pub summary: Option<usize>,
}

impl<'a> Stage<'a> {
    pub fn new(program: &Arc<Program<'a>>, options: &Options, solver: Solver, liveness: Liveness) -> Self {
        let graph = CallGraph::new(program, Some(&liveness));
        let count = graph.len();
        let contract = |node: usize| program.functions.get(node).map(|function| function.contract);
        Self {
            traits: (0..count).map(|node| contract(node).map_or(Traits::empty(), |c| c.traits)).collect(),
            memory: (0..count).map(|node| contract(node).map_or(MemoryEffects::ALL, |c| c.memory)).collect(),
            returned: (0..count).map(|node| contract(node)?.returned).collect(),
            uses: vec![Vec::new(); count],
            initializes: vec![Vec::new(); count],
            needs: vec![Vec::new(); count],
            noalias: vec![Vec::new(); count],
            endless_loops: vec![Some(BlockId::ENTRY); count],
            cycles: None,
            flags: Vec::new(),
            properties: Vec::new(),
            facts: Facts::default(),
            speller: Speller::new(program.module),
            lazy: OnceLock::new(),
            global_uses: OnceLock::new(),
            called: liveness.called,
            reach: liveness.reach,
            constants: liveness.constants,
            program: program.clone(),
            graph,
            options: options.clone(),
            solver,
        }
    }

    /// Starts to load what a pass that reads these tables needs of a node, which it comes to in `distance` steps.
    #[inline]
    pub fn prefetch(&self, node: usize, distance: usize, tables: Tables) {
        self.program.prefetch(node, distance, tables);
        self.prefetch_facts(node, distance);
    }

    #[inline]
    fn prefetch_facts(&self, node: usize, distance: usize) {
        let Some(reach) = self.reach.get(node) else { return };
        match distance {
            3 => prefetch(reach),
            2 => [&reach.insts, &reach.edges].into_iter().for_each(|set| prefetch(set.as_slice())),
            _ => return,
        }
        self.graph.prefetch(node, distance == 3);
    }

    /// The result of `work` for each node, in parallel. It reads these tables of the bodies.
    #[track_caller]
    pub fn map<R: Send>(&self, tables: Tables, work: impl Fn(usize) -> R + Sync + Send) -> Vec<R> {
        self.program.map(self.graph.len(), tables, |node| {
            [3, 2].into_iter().for_each(|distance| self.prefetch_facts(node + distance, distance));
            work(node)
        })
    }

    /// The body of a node, if it has one.
    pub fn scope(&self, node: usize) -> Option<Scope<'_>> {
        let function = self.program.functions.get(node)?;
        Some(Scope { stage: self, node, function, view: function.view.as_deref()?, reach: &self.reach[node] })
    }

    /// The body of a node, if facts about it are facts about every call.
    pub fn exact_scope(&self, node: usize) -> Option<Scope<'_>> {
        self.scope(node).filter(|scope| scope.function.exact)
    }

    /// The number of fixed parameters of a node.
    pub fn arity(&self, node: usize) -> usize {
        let signature = match self.graph.node(node) {
            Node::Function(function) => function.signature,
            Node::Group(group) => group.signature,
        };
        self.program.module.pools.function_type(signature).map_or(0, |signature| signature.params.len())
    }

    /// Whether a node is known to have the yes-or-no fact with this name.
    pub fn holds(&self, name: &str, node: usize) -> bool {
        self.traits[node].intersects(Traits::named(name))
            || self.properties.iter().any(|(known, holds)| *known == name && holds[node])
    }

    /// Whether one of the [`Self::cycles`] passes through both nodes.
    pub fn share_cycle(&self, a: usize, b: usize) -> bool {
        self.cycles.as_ref().is_some_and(|cycles| cycles.share_component(a, b))
    }

    /// Gives a trait to the nodes for which `holds` yields true.
    pub fn grant(&mut self, granted: Traits, holds: impl IntoIterator<Item = bool>) {
        self.traits.iter_mut().zip(holds).filter(|entry| entry.1).for_each(|entry| *entry.0 |= granted);
    }
}

impl<'s> Scope<'s> {
    #[inline]
    pub fn call(&self, id: CallId) -> LiveCall<'s> {
        let site = self.view.site(id);
        LiveCall { id, site, summary: self.stage.graph.summary(self.node, id, site) }
    }

    /// The call that `inst` makes, if it makes one.
    #[inline]
    pub fn call_at(&self, inst: InstId) -> Option<LiveCall<'s>> {
        self.view.body[inst].op.call_id().map(|id| self.call(id))
    }

    /// The marks of a call, which only an outline has.
    pub fn marks_at(&self, call: LiveCall<'_>) -> Marks<'s> {
        let marks = |_| Marks::of_call(self.stage.program.module, &self.view.call(call.site));
        self.function.outline.map(marks).unwrap_or_default()
    }

    /// The node that a live indirect call goes to, unless it goes nowhere.
    pub fn indirect_target(&self, call: LiveCall<'_>) -> Option<usize> {
        let target = self.stage.graph.target(self.node, call.id)?;
        let is_empty =
            matches!(self.stage.graph.node(target), Node::Group(group) if group.members.is_empty());
        let runs = self.stage.called[self.node] && self.reach.is_live(call.site.inst);
        (call.site.callee.is_none() && !is_empty && runs).then_some(target)
    }

    /// For each block of the module's own body: its instructions that may run, and the rest.
    pub fn live_and_dead(self) -> impl Iterator<Item = [Range<usize>; 2]> {
        let body = self.stage.program.module[self.function.id].body().unwrap_or(&self.view.body);
        body.blocks().map(move |block| {
            let (start, end) = (body.first_inst(block).index(), body.terminator(block).index() + 1);
            let last =
                self.reach.insts_of(self.view, block).next_back().and_then(|inst| self.view.original(inst));
            let middle = last.map_or(start, |inst| inst.index() + 1);
            [start..middle, middle..end]
        })
    }

    /// Notes that the body has gone over a limit.
    pub fn exceeds(&self, budget: Budget) {
        self.stage.program.points_to.overruns.note(budget, self.function.id.as_u32());
    }

    /// The live calls.
    pub fn calls(self) -> impl Iterator<Item = LiveCall<'s>> {
        let sites = self.view.sites.iter().enumerate();
        sites
            .filter(move |entry| self.reach.is_live(entry.1.inst))
            .map(move |entry| self.call(CallId::new(entry.0)))
    }

    /// The live instructions, other than calls, that may have one of these effects.
    pub fn insts_with(self, effects: Effects) -> impl Iterator<Item = InstId> {
        let wanted = move |&inst: &InstId| {
            self.reach.is_live(inst)
                && contract::effects(self.stage.program.module.release, &self.view.body[inst])
                    .intersects(effects)
        };
        self.view.effectful.iter().copied().filter(wanted)
    }

    /// Whether a live instruction other than a call may have one of these effects.
    pub fn may(self, effects: Effects) -> bool {
        self.insts_with(effects).next().is_some()
    }

    /// The live `ret` instructions.
    pub fn returns(self) -> impl Iterator<Item = InstId> {
        self.view.returns(move |inst| self.reach.is_live(inst))
    }

    /// Whether the function is known to have all these traits.
    pub fn has(&self, traits: Traits) -> bool {
        self.stage.traits[self.node].contains(traits)
    }

    /// Whether a call is known to have all these traits.
    #[inline]
    pub fn call_has(&self, call: LiveCall<'_>, traits: Traits) -> bool {
        (call.site.contract.traits | call.summary.map_or(Traits::empty(), |node| self.stage.traits[node]))
            .contains(traits)
    }

    /// What a call is known to do at most with one argument.
    pub fn call_uses(&self, call: LiveCall<'_>, position: usize) -> Uses {
        let parameter = call.site.contract.parameter(position);
        let deduced =
            call.summary.filter(|_| !parameter.copied).and_then(|node| self.stage.uses[node].get(position));
        deduced.map_or(parameter.uses, |&deduced| parameter.uses.meet(deduced))
    }

    /// The argument that a call is known to return.
    pub fn call_returned(&self, call: LiveCall<'_>) -> Option<usize> {
        let position = call.site.contract.returned.or_else(|| self.stage.returned[call.summary?])?;
        let argument = *self.view.call(call.site).args.get(position)?;
        let same_type =
            self.stage.program.module.type_of(&self.view.body, argument) == self.view.body[call.site.inst].ty;
        (same_type && !call.site.contract.parameter(position).copied).then_some(position)
    }
}
