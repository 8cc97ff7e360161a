//! The facts so far, in the form that the analysis of relations reads.

use attrium_ir::attributes::MemoryEffects;
use attrium_ir::{CallId, InstId, Value};
use attrium_program::Detail;
use attrium_program::contract::{Traits, Uses};
use attrium_program::points_to::CellId;
use attrium_program::reach::Reach;
use attrium_relations::Facts;
use rustc_hash::FxHashMap;

use crate::framework::{Scope, Stage};
use crate::values::Values;

/// The greatest unsigned number in each of some cells.
pub(crate) type CellBounds = FxHashMap<CellId, u64>;

/// The cells of a load or a store, if it has any and its function is called.
pub(super) fn cells_of(scope: Scope<'_>, inst: InstId) -> &[CellId] {
    match scope.view.detail(inst) {
        Detail::Access { cells: Some(cells), .. } if scope.stage.called[scope.node] => {
            scope.stage.program.points_to.cell_set(cells)
        }
        _ => &[],
    }
}

pub(crate) struct Known<'k> {
    pub stage: &'k Stage<'k>,
    pub values: Option<&'k Values<'k>>,
    pub cells: &'k CellBounds,
}

impl Known<'_> {
    fn scope(&self, function: usize) -> Scope<'_> {
        self.stage.scope(function).expect("only a body is evaluated")
    }
}

impl Facts for Known<'_> {
    fn reach(&self, function: usize) -> &Reach {
        &self.stage.reach[function]
    }

    fn callee(&self, function: usize, call: CallId) -> Option<usize> {
        self.stage.graph.target(function, call).filter(|&node| node < self.stage.program.functions.len())
    }

    fn effects(&self, function: usize, call: CallId) -> (Traits, MemoryEffects) {
        let call = self.scope(function).call(call);
        let (traits, memory) = (call.site.contract.traits, call.site.contract.memory);
        call.summary.map_or((traits, memory), |node| {
            (traits | self.stage.traits[node], memory & self.stage.memory[node])
        })
    }

    fn uses(&self, function: usize, call: CallId, position: usize) -> Uses {
        let scope = self.scope(function);
        scope.call_uses(scope.call(call), position)
    }

    fn range(&self, function: usize, value: Value) -> Option<(u64, u64)> {
        let bounds = &self.values?.locals.get(function)?.bounds;
        let found = bounds.binary_search_by_key(&value, |entry| entry.0).ok().map(|index| bounds[index].1);
        let cells = value
            .as_inst()
            .filter(|_| !self.cells.is_empty())
            .map_or(&[][..], |load| cells_of(self.scope(function), load));
        let most =
            cells.iter().map(|cell| self.cells.get(cell).copied()).reduce(|a, b| Some(a?.max(b?))).flatten();
        match (found, most) {
            (Some((first, last)), Some(most)) if first <= last.min(most) => Some((first, last.min(most))),
            (_, Some(most)) => Some((0, most)),
            (found, None) => found,
        }
    }
}
