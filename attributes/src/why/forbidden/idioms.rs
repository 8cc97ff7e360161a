//! The code that an optimiser may turn into a call: a loop or a run of stores into `memset` or `memcpy`, and a loop of
//! loads into `strlen`.
//!
//! It does so after inlining and folding, which no shape of a loop would survive. So any loop counts that has such an
//! access at an address that may move, itself or in a callee.

use attrium_ir::attributes::ModRef;
use attrium_ir::loops::Loops;
use attrium_ir::{AtomicOrdering, AttrKind, InstId, Op};
use attrium_program::function_attributes;
use attrium_program::graph::Node;

use crate::framework::{Scope, Stage};

/// The mark of each idiom in an outline, and the functions that it may be turned into.
pub(super) const IDIOMS: [(&str, &[&str]); 4] = [
    ("fills", &["memset"]),
    ("copies", &["memcpy", "memmove"]),
    ("scans", &["strlen", "rawmemchr"]),
    ("scans-wide", &["wcslen", "rawmemchr"]),
];
const FILL: usize = 0;

/// The most stores that every code generator makes in line.
const INLINE_STORES: u8 = 4;

/// For each idiom, how many accesses some code has that could be a part of it.
type Counts = [u8; IDIOMS.len()];

fn sum(left: Counts, right: Counts) -> Counts {
    std::array::from_fn(|idiom| left[idiom].saturating_add(right[idiom]))
}

/// By node, where each idiom is first found.
pub(super) struct Idioms(Vec<[Option<InstId>; IDIOMS.len()]>);

/// The counts of a load or a store, and whether its address may differ each time.
fn of_access(scope: Scope<'_>, inst: InstId) -> Option<(Counts, bool)> {
    let (module, body) = (scope.stage.program.module, &*scope.view.body);
    let access = module.memory_access(body, inst)?;
    let is_plain = matches!(access.access.ordering, AtomicOrdering::NotAtomic | AtomicOrdering::Unordered);
    let (base, size) =
        (scope.view.base(access.pointer).0, module.layout.store_size(&module.pools, access.ty));
    let is_whole_variable = base.as_global().is_some_and(|id| module[id].value_type == access.ty);
    let words = size.unwrap_or(u64::MAX).div_ceil(u64::from(module.layout.pointer_bits(0) / 8).max(1));
    let words = u8::try_from(words).unwrap_or(u8::MAX);
    let counts = match (body[inst].op, module.pools.int_bits(access.ty)) {
        _ if access.volatile || !is_plain || is_whole_variable && words <= INLINE_STORES => return None,
        (Op::Store(_), _) => [words, if body.operands(inst)[0].is_constant() { 0 } else { words }, 0, 0],
        (Op::Load(_), Some(8)) => [0, 0, 1, 0],
        (Op::Load(_), Some(16 | 32)) => [0, 0, 0, 1],
        _ => return None,
    };
    Some((counts, base.as_inst().is_some_and(|base| !matches!(body[base].op, Op::Alloca { .. }))))
}

impl Idioms {
    /// One pass is enough: a function on a cycle is taken for a loop, and a search that comes to one of the cycle's
    /// functions comes to all.
    pub fn find(stage: &Stage<'_>) -> Self {
        let (graph, module) = (&stage.graph, stage.program.module);
        let (mut totals, mut found) =
            (vec![Counts::default(); graph.len()], vec![Default::default(); graph.len()]);
        for node in graph.order.successors_first() {
            if let Node::Group(group) = graph.node(node) {
                let most = |idiom: usize| graph.members(group).map(|member| totals[member.0][idiom]).max();
                totals[node] = std::array::from_fn(|idiom| most(idiom).unwrap_or(0));
            }
            let Some(scope) = stage.scope(node) else { continue };
            if scope.function.outline.is_some() {
                let may = |access| u8::from(stage.memory[node].anywhere().contains(access));
                totals[node] = [ModRef::WRITE, ModRef::WRITE, ModRef::READ, ModRef::READ].map(may);
                continue;
            }
            let (loops, mut total) = (Loops::new(&scope.view.body), Counts::default());
            let places: &mut [Option<InstId>; IDIOMS.len()] = &mut found[node];
            for inst in scope.view.body.insts().filter(|&inst| scope.reach.is_live(inst)) {
                let of_callee = || Some((totals[graph.target(node, scope.call_at(inst)?.id)?], true));
                let Some((counts, moves)) = of_access(scope, inst).or_else(of_callee) else { continue };
                let is_in_loop = loops.is_irreducible() || loops.innermost(scope.view.block(inst)).is_some();
                let is_repeated = moves && is_in_loop || graph.order.is_cyclic(node);
                total = sum(total, counts);
                for (idiom, place) in places.iter_mut().enumerate().filter(|entry| counts[entry.0] > 0) {
                    // Stores in a row are merged only if they fill.
                    let run = if idiom == FILL { total[idiom] } else { counts[idiom] };
                    let is_large = run > INLINE_STORES && (idiom == FILL || scope.call_at(inst).is_none());
                    *place = place.or((is_repeated || is_large).then_some(inst));
                }
            }
            if !function_attributes(module, scope.function.id).has(AttrKind::NoInline) {
                totals[node] = total;
            }
        }
        Self(found)
    }

    /// The idioms of a body, each with its instruction unless the body is an outline.
    pub fn of(&self, scope: Scope<'_>) -> impl Iterator<Item = (usize, Option<InstId>)> {
        self.0[scope.node].into_iter().enumerate().filter_map(move |(idiom, inst)| {
            match scope.function.outline {
                Some(marks) => marks.has(IDIOMS[idiom].0).then_some((idiom, None)),
                None => Some((idiom, Some(inst?))),
            }
        })
    }
}
