//! Moves sets of functions through the nodes, and binds the calls that they reach. Few nodes hold any, so this is serial.

use attrium_ir::{EntityRef, GlobalId, TypeId};
use attrium_program::budgets::Budget;
use smallvec::SmallVec;

use super::nodes::Use;
use super::post::locate;
use super::shared::{Event, Shared};
use super::{Marks, Solver};
use crate::builder::Builder;
use crate::constraint::{Base, Cause, Exchange, Node, Word};
use crate::function_sets::FunctionSet;

/// How often a node's functions may grow before they escape. It keeps a long chain from costing its square.
const MAX_FUNCTION_GROWTHS: u8 = 48;

/// The most targets of a call that may each get an instance for it.
const MAX_INSTANCES: usize = 4;

pub(super) type HubKey = (FunctionSet, SmallVec<[TypeId; 6]>);

impl Solver<'_> {
    /// Takes the functions that have been sent so far.
    pub(super) fn take_functions(&mut self) -> Vec<(Node, FunctionSet)> {
        let loose = self.post.loose.get_mut();
        let singles = loose.functions.drain(..).map(|(to, id)| (to, vec![id]));
        let listed = singles.chain(loose.tables.drain(..)).map(|(to, ids)| (to, self.sets.intern(ids)));
        listed.chain(loose.function_sets.drain(..)).collect()
    }

    /// Adds to each node the functions that were sent to it, and passes on the sets that have grown.
    pub(super) fn receive_functions(&mut self, sent: Vec<(Node, FunctionSet)>) {
        let mut calls = Vec::new();
        for node in self.merge_functions(sent) {
            let functions = self.node(node).functions;
            for usage in self.nodes[locate(node).0].uses(node) {
                let loose = self.post.loose.get_mut();
                match usage {
                    Use::Copy(to) => loose.function_sets.push((to, functions)),
                    Use::Shift(to, _) => loose.events.extend(Event::move_functions(functions, to)),
                    // Whoever reads the bytes of a function may run a copy of them.
                    Use::Access(_) => loose.events.push(Event::EscapeFunctions(functions, Cause::Overlap)),
                    Use::Call(index) => calls.push((index as usize, functions)),
                }
            }
        }
        if !calls.is_empty() {
            calls.into_iter().for_each(|(site, targets)| self.call(site, targets));
            self.post.sender().constraints(&mut self.found);
        }
    }

    /// Returns the nodes that have grown.
    fn merge_functions(&mut self, mut sent: Vec<(Node, FunctionSet)>) -> Vec<Node> {
        sent.sort_unstable();
        let (mut changed, mut sets) = (Vec::new(), Vec::new());
        for batch in sent.chunk_by(|a, b| a.0 == b.0) {
            let node = batch[0].0;
            let (marks, state) = (self.marks(node), self.nodes[locate(node).0].node_mut(node));
            let events = &mut self.post.loose.get_mut().events;
            sets.clear();
            sets.extend(batch.iter().map(|entry| entry.1).chain([state.functions]));
            let is_hopeless = marks.contains(Marks::LENDS | Marks::UNKNOWN);
            match if is_hopeless { None } else { self.sets.union(&mut sets) } {
                Some(union) if union == state.functions => {}
                Some(union) if state.function_growths < MAX_FUNCTION_GROWTHS => {
                    (state.functions, state.function_growths) = (union, state.function_growths + 1);
                    events.extend(
                        marks
                            .contains(Marks::LENDS)
                            .then_some(Event::EscapeFunctions(union, Cause::Leak(node))),
                    );
                    changed.push(node);
                }
                _ => {
                    let cause = if is_hopeless { Cause::Leak(node) } else { Cause::Limit };
                    if !is_hopeless {
                        self.shared.overruns.note(Budget::PointerFunctions, node.0);
                    }
                    events.extend(sets.iter().map(|&set| Event::EscapeFunctions(set, cause)));
                    events.push(Event::Mark(node, Marks::LENDS | Marks::UNKNOWN, cause));
                }
            }
        }
        changed
    }

    /// Binds a call to one target. An allocator gets an instance for this call, and so does a library function.
    fn call_one(&mut self, site: usize, target: GlobalId) {
        let (program, exchange) = (self.program, &self.shared.sites[site].exchange);
        let fits = program.module.signature(target).is_some_and(|signature| {
            exchange.types.iter().eq(signature.params.iter().chain([&signature.ret]))
        });
        let summary = program.summaries[target.index()].get().filter(|summary| {
            // Its own calls through pointers could lead to ever more instances.
            fits && summary.constraints.sites.is_empty()
                && (summary.allocates() || program.interface(target).is_none())
        });
        let Some(summary) = summary else { return program.bind(exchange, target, &mut self.found) };
        let mut builder = Builder::new(program, &mut self.found);
        let results = builder.instantiate(summary, &exchange.args);
        exchange.result.run(results.len()).zip(results).for_each(|(node, word)| builder.out.copy(node, word));
        self.notes.push(builder.notes);
    }

    fn call(&mut self, site: usize, targets: FunctionSet) {
        self.found.cause = self.shared.sites[site].cause;
        if self.sets.members(targets).len() <= MAX_INSTANCES {
            for &target in self.sets.members(targets).clone().iter() {
                if self.instances.insert((site, target)) {
                    self.call_one(site, target);
                }
            }
            return;
        }
        let Self { shared: Shared { program, sites, .. }, found, sets, hubs, .. } = self;
        let exchange = &sites[site].exchange;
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
