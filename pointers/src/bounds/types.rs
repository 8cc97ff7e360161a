//! `--assume types`: a call reaches only functions of its type, and a function pointer stays in its field.
//!
//! Function pointers are followed through values, calls and *fields*, where a field stands for that member of every
//! object of a struct. An access whose field is not known reads any function of the call's type, and what it writes may be
//! in any field. This is after Lu and Hu, "Where does it go? Refining indirect-call targets with multi-layer type analysis".

mod fields;
mod flows;
mod graph;

use attrium_ir::{Call, GlobalId, MdKind, Module, TypeId};
use rustc_hash::FxHashSet;

use self::fields::Fields;
use self::graph::{Graph, Place, Source};
use crate::solver::Solver;

/// What a call's type and the flow to it allow.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Bound {
    signature: TypeId,
    kcfi: Option<u64>,
    callee: Vec<Source>,
}

pub(super) struct Types<'a> {
    module: &'a Module,
    fields: Fields<'a>,
    graph: Graph,
    /// Whether memory of no known field may hold a function from outside.
    is_any_outside: bool,
}

impl<'a> Types<'a> {
    pub fn solve(solver: &'a Solver<'a>) -> Self {
        let (module, live) = (solver.program.module, solver.live_functions());
        let (fields, is_library) = (Fields::new(solver.program, &live), module.find_global("main").is_none());
        let graph = flows::build(solver.program, &fields, &live, is_library);
        let mut written = graph.partly_known.iter().flat_map(|&field| graph.members(Place::Written(field)));
        let is_any_outside = is_library || written.any(|source| source == Source::LookedUp);
        drop(written);
        Self { module, fields, graph, is_any_outside }
    }

    pub fn bound(&self, function: GlobalId, call: &Call<'_>) -> Bound {
        let pools = &self.module.pools;
        let kcfi = call
            .bundles()
            .find(|bundle| pools.bytes(bundle.0) == b"kcfi")
            .and_then(|bundle| pools.as_unsigned(*bundle.1.first()?));
        let callee = self.graph.members(Place::Value(function, call.callee)).collect();
        Bound { signature: call.info.function_type, kcfi, callee }
    }

    /// Whether a function has the type of a call.
    pub fn fits(&self, bound: &Bound, function: GlobalId) -> bool {
        let module = self.module;
        let kcfi =
            module[function].attachments.iter().find(|attachment| attachment.kind == MdKind::KCFI_TYPE);
        let kcfi = kcfi
            .and_then(|it| module.pools.as_unsigned(module.metadata.tuple(it.node)?.first()?.as_constant()?));
        match bound.kcfi.zip(kcfi) {
            Some((wanted, own)) => wanted == own,
            // A call through a pointer without a prototype is variadic in the IR, and has the arguments as parameters.
            None => module
                .pools
                .function_type(bound.signature)
                .zip(module.signature(function))
                .is_some_and(|(call, own)| call.ret == own.ret && call.params == own.params),
        }
    }

    /// The functions that may flow to a call, sorted; `None` if outside code may supply another. `escaped` has
    /// those that a lost pointer may hold.
    pub fn targets(
        &self,
        bound: &Bound,
        escaped: &[GlobalId],
        has_unknown_code: bool,
    ) -> Option<Vec<GlobalId>> {
        let (mut pending, mut seen, mut targets) = (bound.callee.clone(), FxHashSet::default(), Vec::new());
        while let Some(source) = pending.pop() {
            match source {
                _ if !seen.insert(source) => {}
                Source::Outside | Source::LookedUp => return None,
                Source::Any | Source::OutsideMemory => {}
                Source::Function(id) => targets.extend(self.fits(bound, id).then_some(id)),
                Source::Contents(field) => {
                    let writers = self
                        .graph
                        .partly_known
                        .iter()
                        .filter(|&&written| self.fields.may_read(field, written));
                    let contents = writers.flat_map(|&written| self.graph.members(Place::Written(written)));
                    pending.extend(
                        contents.filter(|source| matches!(source, Source::Function(_) | Source::Contents(_))),
                    );
                }
            }
        }
        // A field that nothing is seen to fill has been filled in some other way.
        if seen.contains(&Source::Any) || targets.is_empty() {
            (!self.is_any_outside && (seen.contains(&Source::Any) || !has_unknown_code)).then_some(())?;
            targets = escaped.to_vec();
        }
        targets.sort_unstable();
        targets.dedup();
        Some(targets)
    }
}
