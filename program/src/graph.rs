//! The call graph. Its nodes are the functions, then one group for each set of targets and signature.
//!
//! Calls with the same targets share a group, so that n calls of m targets cost n + m edges.

use std::sync::Arc;

use attrium_engine::Order;
use attrium_ir::prefetch::prefetch;
use attrium_ir::{CallId, EntityRef, TypeId};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::points_to::TargetSetId;
use crate::program::{Function, Program, Site, Tables};
use crate::reach::Liveness;

/// The functions that some indirect calls may reach.
pub struct Group {
    /// The signature of the calls.
    pub signature: TypeId,
    /// Sorted.
    pub members: Vec<u32>,
}

/// What a node stands for.
#[derive(Clone, Copy)]
pub enum Node<'g, 'a> {
    Function(&'g Function<'a>),
    Group(&'g Group),
}

/// Where a call may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Target {
    /// To code that only the call's contract describes.
    Unknown,
    /// To this node, whose signature is that of the call.
    Node(u32),
}

/// A call that an external function makes for the function that calls it.
pub struct Callback<'a> {
    /// A function.
    pub node: usize,
    /// For each parameter, the argument of the call that it receives.
    pub args: &'a [Option<u32>],
}

/// Who may call whom. A node is a function's number in the program, or that of a group after them.
pub struct CallGraph<'a> {
    pub program: Arc<Program<'a>>,
    groups: Vec<Group>,
    /// By function, then by call.
    targets: Vec<Vec<Target>>,
    pub order: Order,
    /// Whether any edge leads to a node.
    pub has_callers: FixedBitSet,
    /// Whether a library function may call a node, for a caller that handed it over.
    pub is_called_back: FixedBitSet,
}

/// Some nodes of the graph, numbered densely, for a solve that concerns only them.
pub struct Subgraph {
    pub nodes: Vec<usize>,
    pub order: Order,
    places: FxHashMap<usize, usize>,
}

impl Subgraph {
    /// The index of a node in [`Self::nodes`].
    pub fn place(&self, node: usize) -> Option<usize> {
        self.places.get(&node).copied()
    }
}

/// The targets of a call, before groups have numbers.
enum Reached {
    Settled(Target),
    Set(TargetSetId),
    Listed(Vec<u32>),
}

fn reached(program: &Program<'_>, caller: usize, call: CallId, liveness: Option<&Liveness>) -> Reached {
    let function = &program.functions[caller];
    let Some(view) = &function.view else { return Reached::Settled(Target::Unknown) };
    let site = view.site(call);
    let listed = |members: Vec<u32>| match members[..] {
        [only] if program.functions[only as usize].signature == view.call(site).info.function_type => {
            Reached::Settled(Target::Node(only))
        }
        _ => Reached::Listed(members),
    };
    if let Some(callee) = site.callee.and_then(|callee| program.number(callee)) {
        return match program.functions[callee].view {
            None => Reached::Settled(Target::Unknown),
            Some(_) if site.fits => Reached::Settled(Target::Node(callee as u32)),
            _ => Reached::Listed(vec![callee as u32]),
        };
    }
    if let Some(members) = liveness.and_then(|liveness| liveness.callees(caller, call)) {
        return listed(members.to_vec());
    }
    match program.points_to.targets(function.id, call) {
        Some(set) if program.points_to.target_set(set).len() == 1 => listed(members_of(program, set)),
        Some(set) => Reached::Set(set),
        None => Reached::Settled(Target::Unknown),
    }
}

fn members_of(program: &Program<'_>, set: TargetSetId) -> Vec<u32> {
    program.points_to.target_set(set).iter().filter_map(|&id| Some(program.number(id)? as u32)).collect()
}

impl<'a> CallGraph<'a> {
    /// The graph of all calls; or, given liveness, that of the live ones with their narrowest targets.
    pub fn new(program: &Arc<Program<'a>>, liveness: Option<&Liveness>) -> Self {
        let count = program.functions.len();
        let (mut targets, pending): (Vec<Vec<Target>>, Vec<Vec<_>>) = program
            .map(count, Tables::SITES, |caller: usize| {
                let calls = program.functions[caller].view.as_deref().map_or(0, |view| view.sites.len());
                let mut pending = Vec::new();
                let mut settle = |call| match reached(program, caller, call, liveness) {
                    Reached::Settled(target) => target,
                    open => {
                        pending.push((call, open));
                        Target::Unknown
                    }
                };
                ((0..calls).map(CallId::new).map(&mut settle).collect(), pending)
            })
            .into_iter()
            .unzip();

        let mut groups = Vec::new();
        let (mut by_set, mut by_members) = (FxHashMap::default(), FxHashMap::default());
        for ((function, targets), pending) in program.functions.iter().zip(&mut targets).zip(pending) {
            let Some(view) = &function.view else { continue };
            for (call, open) in pending {
                let signature = view.call(view.site(call)).info.function_type;
                let mut intern = |members: Vec<u32>| {
                    *by_members.entry((signature, members.clone())).or_insert_with(|| {
                        groups.push(Group { signature, members });
                        Target::Node((count + groups.len() - 1) as u32)
                    })
                };
                targets[call.index()] = match open {
                    Reached::Settled(target) => target,
                    Reached::Listed(members) => intern(members),
                    Reached::Set(set) => {
                        *by_set.entry((signature, set)).or_insert_with(|| intern(members_of(program, set)))
                    }
                };
            }
        }

        let (has_callers, is_called_back) = Default::default();
        let mut graph = Self {
            program: program.clone(),
            groups,
            targets,
            order: Order::new(0, []),
            has_callers,
            is_called_back,
        };
        let is_live =
            |caller: usize, site: &Site<'_>| liveness.is_none_or(|l| l.reach[caller].is_live(site.inst));
        let edges: Vec<(u32, u32)> = program
            .map(graph.len(), Tables::SITES, |node| {
                let mut next = graph.successors(node, |site| is_live(node, site));
                let direct = next.len();
                next.extend(graph.callbacks(node).map(|callback| callback.node as u32));
                if next.len() > direct {
                    next.sort_unstable();
                    next.dedup();
                }
                next.into_iter().map(move |to| (node as u32, to))
            })
            .into_iter()
            .flatten()
            .collect();
        graph.has_callers = edges.iter().map(|edge| edge.1 as usize).collect();
        graph.is_called_back =
            (0..count).flat_map(|node| graph.callbacks(node)).map(|call| call.node).collect();
        graph.order = Order::new(graph.len(), edges);
        graph
    }

    /// The number of nodes.
    #[expect(clippy::len_without_is_empty, reason = "nothing asks")]
    pub fn len(&self) -> usize {
        self.program.functions.len() + self.groups.len()
    }

    pub fn node(&self, node: usize) -> Node<'_, 'a> {
        match self.program.functions.get(node) {
            Some(function) => Node::Function(function),
            None => Node::Group(&self.groups[node - self.program.functions.len()]),
        }
    }

    /// The node that a call goes to; `None` for a declaration or unknown code.
    #[inline]
    pub fn target(&self, caller: usize, call: CallId) -> Option<usize> {
        match self.targets[caller][call.index()] {
            Target::Node(node) => Some(node as usize),
            Target::Unknown => None,
        }
    }

    /// Starts to load the targets of a function's calls, or with `is_early` the record that leads to them.
    #[inline]
    pub fn prefetch(&self, caller: usize, is_early: bool) {
        self.targets.get(caller).inspect(|&all| if is_early { prefetch(all) } else { prefetch(&**all) });
    }

    /// The nodes that the calls of a function go to, once for each call.
    pub fn targets(&self, caller: usize) -> impl Iterator<Item = usize> {
        let calls = 0..self.targets.get(caller).map_or(0, Vec::len);
        calls.filter_map(move |call| self.target(caller, CallId::new(call)))
    }

    /// The node whose facts are facts about the call.
    #[inline]
    pub fn summary(&self, caller: usize, call: CallId, site: &Site<'_>) -> Option<usize> {
        self.target(caller, call).filter(|_| site.plain)
    }

    /// The members of a group, each with whether its signature is the group's. If it is not, the member
    /// may receive any arguments, and the call may yield anything.
    pub fn members<'g>(&'g self, group: &'g Group) -> impl Iterator<Item = (usize, bool)> + 'g {
        let members = group.members.iter().map(|&member| member as usize);
        members.map(|member| (member, self.program.functions[member].signature == group.signature))
    }

    /// The nodes that a node calls, through the sites that `keep` accepts.
    pub fn successors(&self, node: usize, keep: impl Fn(&Site<'_>) -> bool) -> Vec<u32> {
        let function = match self.node(node) {
            Node::Group(group) => return group.members.clone(),
            Node::Function(function) => function,
        };
        let sites = function.view.iter().flat_map(|view| &view.sites).zip(&self.targets[node]);
        let mut next: Vec<u32> = sites
            .filter_map(|(site, target)| match *target {
                Target::Node(to) if keep(site) => Some(to),
                _ => None,
            })
            .collect();
        next.sort_unstable();
        next.dedup();
        next
    }

    /// The `roots`, and all that they reach through the sites that `keep` accepts.
    pub fn below(&self, roots: Vec<usize>, keep: impl Fn(&Site<'_>) -> bool) -> Subgraph {
        let mut places: FxHashMap<_, _> = roots.iter().copied().zip(0..).collect();
        let (mut nodes, mut edges, mut from) = (roots, Vec::new(), 0);
        while let Some(&node) = nodes.get(from) {
            for next in self.successors(node, &keep) {
                let to = *places.entry(next as usize).or_insert_with(|| {
                    nodes.push(next as usize);
                    nodes.len() - 1
                });
                edges.push((from as u32, to as u32));
            }
            from += 1;
        }
        Subgraph { order: Order::new(nodes.len(), edges), nodes, places }
    }

    /// The callbacks of one call.
    pub fn callbacks_at(&self, caller: usize, call: CallId) -> impl Iterator<Item = Callback<'_>> {
        let program = &*self.program;
        program.points_to.callbacks(program.functions[caller].id, call).iter().flat_map(move |callback| {
            let targets = program.points_to.target_set(callback.targets).iter();
            targets.filter_map(move |&id| Some(Callback { node: program.number(id)?, args: &callback.args }))
        })
    }

    /// The callbacks of all calls in a node.
    pub fn callbacks(&self, node: usize) -> impl Iterator<Item = Callback<'_>> {
        let program = &*self.program;
        let calls =
            program.functions.get(node).map_or(&[][..], |it| &program.points_to.bodies[it.id].callbacks);
        calls.iter().flat_map(move |entry| self.callbacks_at(node, entry.0))
    }
}
