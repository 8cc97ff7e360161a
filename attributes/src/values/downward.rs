//! Hands what a body passes and stores on to its callees and to memory.

use attrium_engine::{Context, Lattice, Optimistic, Table};

use super::fact::{Fact, Marks};
use super::sweep::Findings;
use super::{Arguments, unmarked};
use crate::framework::{Scope, Stage};

/// The tables of the solve from callers to callees.
pub(super) struct Downward {
    /// Rounded along the cycles of the call graph, so that it settles.
    pub arguments: Table<Arguments, Optimistic>,
    /// On a cycle: what those settled arguments lead to, with no rounding. Nothing reads it during the solve.
    pub exact: Table<Arguments, Optimistic>,
    pub cells: Table<Fact, Optimistic>,
}

impl Downward {
    /// Passes arguments along an edge of the call graph.
    pub fn pass(
        &self,
        stage: &Stage<'_>,
        cx: &mut Context<'_, Optimistic>,
        (from, to): (usize, usize),
        argument: impl Fn(usize) -> Fact,
    ) {
        let function = stage.program.functions.get(to);
        let is_called = |node: usize| stage.called.get(node) != Some(&false);
        if function.is_some_and(|function| function.unknown_callers) || (is_called(to) && !is_called(from)) {
            return;
        }
        let is_open = function.is_some_and(|function| function.open_arguments);
        let grows = if stage.graph.order.share_component(from, to) {
            Marks::GROWS_IN_RECURSION
        } else {
            Marks::all()
        };
        let exact = stage.graph.order.is_cyclic(to).then_some((&self.exact, Marks::all()));
        for (table, grows) in [(&self.arguments, grows)].into_iter().chain(exact) {
            cx.raise(table, to, |cell| {
                let is_first = cell.is_none();
                let facts = cell.get_or_insert_with(|| vec![Fact::bottom(); stage.arity(to)]);
                facts.iter_mut().enumerate().fold(is_first, |rose, (position, fact)| {
                    let passed = if is_open { Fact::UNKNOWN } else { argument(position) };
                    let passed =
                        if grows == Marks::GROWS_IN_RECURSION { passed.rounded(grows) } else { passed };
                    fact.join(&unmarked(passed)) | rose
                })
            });
        }
    }

    /// The arguments with no rounding, and the cells.
    pub fn finish(self) -> (Vec<Arguments>, Vec<Fact>) {
        let both = self.exact.finish().into_iter().zip(self.arguments.finish());
        (both.map(|(exact, settled)| exact.or(settled)).collect(), self.cells.finish())
    }

    /// Hands on what a body passes and stores.
    pub fn push(&self, scope: Scope<'_>, cx: &mut Context<'_, Optimistic>, findings: &Findings) {
        let (stage, module) = (scope.stage, scope.stage.program.module);
        for &(id, first) in &findings.calls {
            let (site, passed) = (scope.view.site(id), &findings.arguments[first..]);
            if let Some(callee) = stage.graph.target(scope.node, id) {
                let argument =
                    |at: usize| if site.contract.parameter(at).copied { Fact::UNKNOWN } else { passed[at] };
                self.pass(stage, cx, (scope.node, callee), argument);
            }
            for callback in stage.graph.callbacks_at(scope.node, id) {
                let args = scope.view.call(site).args;
                let wanted = module
                    .signature(stage.program.functions[callback.node].id)
                    .map(|s| &*s.params)
                    .unwrap_or_default();
                let argument = |at: usize| {
                    let source = callback.args.get(at).copied().flatten().map(|source| source as usize);
                    let fits = |&source: &usize| {
                        args.get(source)
                            .is_some_and(|&arg| module.type_of(&scope.view.body, arg) == wanted[at])
                    };
                    source.filter(fits).map_or(Fact::UNKNOWN, |source| Fact {
                        marks: passed[source].marks,
                        ..passed[source].timeless()
                    })
                };
                self.pass(stage, cx, (scope.node, callback.node), argument);
            }
        }
        for &(cells, fact) in findings.stores.iter().filter(|_| stage.called[scope.node]) {
            let (cells, fact) = (stage.program.points_to.cell_set(cells), fact.timeless());
            cells.iter().for_each(|cell| cx.join(&self.cells, cell.index(), &fact));
        }
    }
}
