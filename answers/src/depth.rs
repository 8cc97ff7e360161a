//! The most stack that a function can use: the heaviest path through the calls of the real machine code.
//!
//! The machine code has the frames and the direct calls, as they are after inlining. Where it calls through a register,
//! the IR's call graph tells the targets: those of every indirect call that may have been inlined there. A cycle that
//! takes stack has no bound, and nor has a path to code that is not known. Nothing is assumed, so the rule is inductive.

mod counterparts;
mod graph;

use std::collections::VecDeque;

use attrium_engine::Order;
use attrium_ir::GlobalId;
use attrium_ir::cfg::Adjacency;
use attrium_machine::Code;
use attrium_program::{function_attributes, has_operating_system};
use schemars::JsonSchema;
use serde::Serialize;

use crate::entries::{Role, roles};
use crate::passes::Pass;
use crate::{Link, Names};
pub(crate) use graph::{BINDER, Question};
use graph::{Cause, Graph, Key};

/// The size of [`interrupt_frame`] with a floating-point unit.
const WITH_FLOATS: u64 = 108;

/// One function on a chain.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Level {
    #[serde(flatten)]
    pub link: Link,
    /// The bytes that it adds.
    pub bytes: u64,
}

/// What is known of one function's stack.
#[derive(Clone, Default)]
pub(crate) struct Bound {
    /// `None` if there is no bound.
    pub bytes: Option<u64>,
    /// The deepest chain, or else the shortest one to what has no bound.
    pub chain: Vec<Level>,
    /// Whether each call on it has one target, and it ends in known code.
    pub is_certain: bool,
    /// Whether a call through a pointer is on it.
    pub has_pointers: bool,
    pub advice: Option<String>,
    /// A chain to a function that ends the process and is not counted.
    pub left_out: Vec<Link>,
}

/// For each node, the edge to take on a shortest way to a goal, or `Some(None)` at one.
type Ways = Vec<Option<Option<usize>>>;

struct Solution<'s> {
    graph: Graph<'s>,
    bytes: Vec<Option<u64>>,
    /// The edge of a node that leads to the first function of its recursion.
    closing: Vec<Option<usize>>,
}

impl<'s> Solution<'s> {
    fn new(graph: Graph<'s>) -> Self {
        let nodes = &graph.nodes;
        let edges = nodes
            .iter()
            .zip(0..)
            .flat_map(|(node, from)| node.edges.iter().map(move |it| (from, it.to as u32)));
        let order = Order::new(nodes.len(), edges);
        let mut components = vec![Vec::new(); nodes.len()];
        (0..nodes.len()).for_each(|node| components[order.component(node)].push(node));
        let (mut bytes, mut closing) = (vec![None; nodes.len()], vec![None; nodes.len()]);
        for members in components {
            let edges =
                members.iter().flat_map(|&node| nodes[node].edges.iter().map(move |edge| (node, edge)));
            let (inner, outer): (Vec<_>, Vec<_>) =
                edges.partition(|&(from, edge)| order.share_component(from, edge.to));
            // Tail calls go round with no stack.
            if inner.iter().any(|(_, edge)| edge.bytes > 0) {
                let first = members.iter().copied().find(|&node| matches!(nodes[node].key, Key::Code(_)));
                for &node in &members {
                    closing[node] = nodes[node].edges.iter().position(|edge| Some(edge.to) == first);
                }
                continue;
            }
            let own = members.iter().map(|&node| nodes[node].cause.is_none().then_some(nodes[node].bytes));
            let below = outer
                .iter()
                .map(|(_, edge)| bytes[edge.to].map(|below: u64| below.saturating_add(edge.bytes)));
            let most = own.chain(below).try_fold(0, |most: u64, each| Some(most.max(each?)));
            members.into_iter().for_each(|node| bytes[node] = most);
        }
        Self { graph, bytes, closing }
    }

    fn ways(&self, is_goal: impl Fn(usize) -> bool, may_take: impl Fn(usize, &graph::Edge) -> bool) -> Ways {
        let (nodes, mut back) = (&self.graph.nodes, Vec::new());
        for (from, node) in nodes.iter().enumerate() {
            let taken = node.edges.iter().enumerate().filter(|(_, edge)| may_take(from, edge));
            back.extend(taken.map(|(index, edge)| (edge.to as u32, (from, index))));
        }
        let back = Adjacency::new(nodes.len(), &back);
        let mut ways: Ways = (0..nodes.len()).map(|node| is_goal(node).then_some(None)).collect();
        let mut queue: VecDeque<usize> = (0..nodes.len()).filter(|&node| ways[node].is_some()).collect();
        while let Some(node) = queue.pop_front() {
            for &(from, edge) in back.get(node) {
                if ways[from].is_none() {
                    ways[from] = Some(Some(edge));
                    queue.push_back(from);
                }
            }
        }
        ways
    }

    /// The way from `start`, in words. It has no levels if there is none.
    fn describe(&self, start: usize, ways: &Ways) -> Bound {
        let (nodes, source) = (&self.graph.nodes, self.graph.source);
        let mut bound = Bound { bytes: self.bytes[start], is_certain: true, ..Bound::default() };
        let (mut at, mut how) = (ways[start].map(|_| start), "");
        let (mut last_frame, mut panics) = (None, false);
        let finish = |bound: &mut Bound, text: String| {
            bound.chain.last_mut().into_iter().for_each(|it| it.link.text += &text)
        };
        while let Some(number) = at {
            let (node, way) = (&nodes[number], ways[number].flatten());
            let closing = self.closing[number]
                .filter(|_| way.is_none() && node.cause.is_none() && bound.bytes.is_none());
            let edge = way.or(closing).map(|edge| &node.edges[edge]);
            if let Some((name, place)) =
                self.graph.label(number).filter(|_| edge.is_none_or(|_| node.is_level))
            {
                finish(&mut bound, format!(" and calls {}{}", name.short(), std::mem::take(&mut how)));
                let bytes = edge.map_or(node.bytes, |edge| edge.bytes);
                let text = match &node.cause {
                    Some(Cause::Itself { text, .. }) if edge.is_none() => format!("{} {text}", name.short()),
                    _ if node.is_left_out && node.bytes > 0 => format!(
                        "{} takes {bytes} bytes by its summary, without what ends the process",
                        name.short()
                    ),
                    _ if node.is_left_out => format!("{} ends the process", name.short()),
                    _ if matches!(node.key, Key::Code(_)) => format!("{} takes {bytes} bytes", name.short()),
                    _ => format!("{} takes {bytes} bytes by its model", name.short()),
                };
                let link = Link { function: name.symbol.clone(), text, place, instruction: None };
                bound.chain.push(Level { link, bytes });
                last_frame = Some(number);
                panics |= name.plain().starts_with("core::panicking::");
            }
            if edge.is_some_and(|edge| !edge.how.is_empty()) {
                how = edge.map_or("", |edge| edge.how);
                (bound.is_certain, bound.has_pointers) = (false, true);
            }
            match (&node.cause, edge.filter(|_| closing.is_some())) {
                (_, Some(edge)) => {
                    let name =
                        self.graph.label(edge.to).map(|label| label.0.short().to_owned()).unwrap_or_default();
                    finish(&mut bound, format!(" and calls {name}{how}, which leads back to it"));
                    bound.advice =
                        Some(format!("if you know how deep it goes, {}", self.graph.how_to_state(edge.to)));
                }
                (Some(Cause::Itself { is_certain, advice, .. }), _) if way.is_none() => {
                    bound.is_certain &= is_certain;
                    bound.advice.clone_from(advice);
                }
                (Some(Cause::InIr(step)), _) if way.is_none() => {
                    bound.chain.extend(source.links(step).into_iter().map(|link| Level { link, bytes: 0 }));
                    bound.advice = Some(match last_frame.filter(|_| self.graph.question.is_closed) {
                        Some(caller) => format!(
                            "if you know what that call can take, {}",
                            self.graph.how_to_state(caller)
                        ),
                        None => "if the inputs are the whole program, add --closed-world".into(),
                    });
                }
                _ => {}
            }
            at = way.map(|edge| node.edges[edge].to);
        }
        if panics && bound.bytes.is_none() {
            bound.advice = Some("to leave panics out, add --allow @panic".into());
        }
        bound
    }
}

/// What a Cortex-M pushes when it takes an interrupt: eight registers, those of its floating-point unit if it has one,
/// and a word to align them. It is 0 for any other processor.
fn interrupt_frame(module: &attrium_ir::Module) -> u64 {
    let (pools, triple) = (&module.pools, String::from_utf8_lossy(module.pools.bytes(module.triple)));
    let is_cortex_m = ["v6m", "v7m", "v7em", "v8m", "v8.1m"].iter().any(|profile| triple.contains(profile));
    let has_floats = |id| {
        let features =
            pools.find_symbol("target-features").and_then(|key| function_attributes(module, id).string(key));
        features.is_some_and(|features| String::from_utf8_lossy(pools.bytes(features)).contains("+vfp"))
    };
    match is_cortex_m && !has_operating_system(module) {
        true if triple.ends_with("hf") || module.definitions().any(|entry| has_floats(entry.0)) => {
            WITH_FLOATS
        }
        true => 36,
        false => 0,
    }
}

/// What a kernel pushes besides to leave a task: the other eight registers, up to four special ones, and the other half
/// of the floating-point unit's.
fn switch_frame(interrupt_frame: u64) -> u64 {
    48 + if interrupt_frame == WITH_FLOATS { 64 } else { 0 }
}

/// The bound of each function. It is an error if the machine code cannot be read.
pub(crate) fn bounds(
    pass: &Pass<'_>,
    (names, code): (&Names, &Code),
    question: &Question<'_>,
    functions: &[GlobalId],
) -> Result<Vec<Bound>, String> {
    let solution = Solution::new(Graph::new(pass, names, code, question, functions)?);
    let (nodes, bytes) = (&solution.graph.nodes, &solution.bytes);
    let is_tight = |from: usize, edge: &graph::Edge| {
        bytes[edge.to].map(|it| it.saturating_add(edge.bytes)) == bytes[from]
    };
    let is_end = |node: usize| match bytes[node] {
        Some(most) => most == nodes[node].bytes && nodes[node].is_level,
        None => nodes[node].cause.is_some() || solution.closing[node].is_some(),
    };
    let (deepest, exits) =
        (solution.ways(is_end, is_tight), solution.ways(|it| nodes[it].is_left_out, |_, _| true));
    let (roles, pushed) = (roles(&pass.source), interrupt_frame(pass.source.module));
    let bound = |(start, &function): (usize, &GlobalId)| {
        let mut bound = solution.describe(start, &deepest);
        let exit = bound.bytes.map(|_| solution.describe(start, &exits).chain).unwrap_or_default();
        bound.left_out = exit.into_iter().map(|level| level.link).collect();
        let extra = match roles.get(&pass.source.original(function)).filter(|_| pushed > 0) {
            Some(Role::Interrupt) => Some((pushed, "the processor pushes")),
            Some(Role::Task) => {
                Some((pushed + switch_frame(pushed), "an interrupt and a switch of tasks push"))
            }
            _ => None,
        };
        if let Some((pushed, what)) = extra {
            let text = format!("{what} up to {pushed} bytes");
            let link = Link {
                function: pass.source.name(function).symbol.clone(),
                text,
                place: None,
                instruction: None,
            };
            bound.chain.insert(0, Level { link, bytes: pushed });
            bound.bytes = bound.bytes.map(|bytes| bytes + pushed);
        }
        bound
    };
    Ok(functions.iter().enumerate().map(bound).collect())
}
