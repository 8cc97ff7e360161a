//! The tail calls that a program relies on, and the true attributes that would lose them.
//!
//! LLVM makes a jump of a call only if the `ret` after it returns the call's own result. Told that the result is a
//! constant or an argument, it returns that instead; told that there is none, it drops the `ret`. The call then takes
//! stack. That matters where a jump is guaranteed, and on a cycle of tail calls such as a threaded interpreter makes.

use attrium_engine::Order;
use attrium_ir::{AttrKind, AttrList, AttrSetId, EntityRef, InstId, Op, Pools, TailKind, Value};
use attrium_program::Tables;
use attrium_program::contract::Traits;
use attrium_program::graph::Node;
use attrium_program::{Intrinsic, View, function_attributes};

use crate::framework::{LiveCall, Scope, Stage};

/// The most instructions that are looked through between a call and its `ret`.
const MAX_DISTANCE: usize = 64;

/// What a node has to do with tail calls, in rising order of what must be withheld.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    None,
    /// It makes or takes a `musttail` call, which LLVM guards from all but a constant result.
    MustTail,
    /// It makes or takes a call that is a jump only while it stands before its `ret`.
    Fragile,
}

/// A live call whose result is returned at once.
struct Edge {
    from: usize,
    to: usize,
    /// Its role even if it is on no cycle.
    role: Role,
    /// Whether LLVM would make a jump of it. A direct call that the optimiser has seen and left unmarked is none.
    may_jump: bool,
}

pub(super) struct TailCalls(Vec<Role>);

/// Whether nothing but jumps and the ends of lifetimes stands between a call and a `ret` of its result.
fn is_in_tail_position(view: &View<'_>, call: InstId) -> bool {
    let body = &*view.body;
    let (mut inst, mut result, mut from) =
        (InstId::new(call.index() + 1), Value::from(call), view.block(call));
    for _ in 0..MAX_DISTANCE {
        match (body[inst].op, body.operands(inst)) {
            (Op::Ret, returned) => return returned.iter().all(|&value| value == result),
            (Op::Br, &[to]) => {
                from = view.block(inst);
                inst = body.first_inst(to.as_block().expect("a label"));
                continue;
            }
            (Op::Phi, _) if body.incoming(inst).any(|incoming| incoming == (result, from)) => {
                result = inst.into()
            }
            (Op::Phi, _) => {}
            (Op::Call(call), _) if view.site(call).intrinsic == Some(Intrinsic::Lifetime) => {}
            _ => return false,
        }
        inst = InstId::new(inst.index() + 1);
    }
    false
}

fn edge(scope: Scope<'_>, call: LiveCall<'_>) -> Option<Edge> {
    let (view, module) = (scope.view, scope.stage.program.module);
    let to = scope.stage.graph.target(scope.node, call.id)?;
    if !matches!(view.body[call.site.inst].op, Op::Call(_)) || !is_in_tail_position(view, call.site.inst) {
        return None;
    }
    let info = view.call(call.site).info;
    let role = match info.tail {
        TailKind::NoTail => return None,
        TailKind::MustTail => Role::MustTail,
        TailKind::Tail if info.calling_conv.guarantees_tail_calls() => Role::Fragile,
        TailKind::Tail | TailKind::None => Role::None,
    };
    let is_unoptimised =
        view.had_slots() && !function_attributes(module, scope.function.id).has(AttrKind::OptimizeNone);
    // LLVM makes a loop of a function that calls itself, whatever it returns, if only it returns.
    let becomes_loop = to == scope.node && !scope.has(Traits::NO_RETURN);
    let may_jump = (info.tail == TailKind::Tail || call.site.callee.is_none() || is_unoptimised)
        && role != Role::MustTail
        && !becomes_loop;
    Some(Edge { from: scope.node, to, role, may_jump })
}

impl TailCalls {
    pub fn find(stage: &Stage<'_>) -> Self {
        let count = stage.graph.len();
        let members = |node: usize| match stage.graph.node(node) {
            Node::Group(group) => &group.members[..],
            Node::Function(_) => &[],
        };
        let edges_of =
            |scope: Scope<'_>| scope.calls().filter_map(|call| edge(scope, call)).collect::<Vec<_>>();
        let edges: Vec<Edge> = stage
            .map(Tables::CODE, |node| stage.scope(node).map(edges_of))
            .into_iter()
            .flatten()
            .flatten()
            .collect();
        let to_members = (0..count).flat_map(|node| members(node).iter().map(move |&to| (node as u32, to)));
        let order =
            Order::new(count, edges.iter().map(|edge| (edge.from as u32, edge.to as u32)).chain(to_members));

        let (mut roles, mut is_cycle_of_jumps) = (vec![Role::None; count], vec![false; count]);
        for edge in &edges {
            is_cycle_of_jumps[order.component(edge.from)] |=
                edge.may_jump && order.share_component(edge.from, edge.to);
            for node in [edge.from, edge.to] {
                roles[node] = roles[node].max(edge.role);
            }
        }
        for node in 0..count {
            members(node)
                .iter()
                .for_each(|&member| roles[member as usize] = roles[member as usize].max(roles[node]));
        }
        for node in (0..count).filter(|&node| is_cycle_of_jumps[order.component(node)]) {
            roles[node] = Role::Fragile;
        }
        Self(roles)
    }

    /// Whether anything is withheld of a node.
    pub fn constrain(&self, node: usize) -> bool {
        self.0[node] != Role::None
    }

    /// Whether a node makes or takes a tail call that a simpler body could lose.
    pub fn are_relied_on(&self, node: usize) -> bool {
        self.0[node] == Role::Fragile
    }

    /// Takes what could lose a tail call out of the attributes of a node, or of a call to it. What was `declared` stays.
    pub fn withhold(&self, pools: &Pools, node: usize, declared: &AttrList, list: &mut AttrList) {
        let restore = |set: AttrSetId, old: AttrSetId, kinds: &[AttrKind]| {
            let kept = pools.attr_set(set).as_slice().iter();
            let kept = kept.filter(|attribute| attribute.kind().is_none_or(|kind| !kinds.contains(&kind)));
            let old = kinds.iter().filter_map(|&kind| pools.attr_set(old).get(kind));
            pools.intern_attr_set(kept.chain(old).cloned().collect())
        };
        if self.constrain(node) {
            list.ret = restore(list.ret, declared.ret, &[AttrKind::Range, AttrKind::NoFPClass]);
        }
        if self.are_relied_on(node) {
            list.function = restore(list.function, declared.function, &[AttrKind::NoReturn]);
            for position in 0..list.params.len() {
                let set = restore(list.param(position), declared.param(position), &[AttrKind::Returned]);
                list.set_param(position, set);
            }
        }
    }
}
