//! The functions that an analysis of GPU code solves for, with their direct calls.

use attrium_engine::Order;
use attrium_ir::loops::Loops;
use attrium_ir::{Body, Call, GlobalId, InstId, Module};
use attrium_program::points_to::PointsTo;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// One function with a body.
pub(crate) struct Node<'m> {
    pub id: GlobalId,
    pub body: &'m Body,
    pub loops: Loops,
    pub is_kernel: bool,
    /// Whether code that is not seen may call it.
    pub is_exposed: bool,
    /// The calls to it, each with the index of its function.
    pub callers: Vec<(usize, InstId)>,
}

pub(crate) struct Functions<'m> {
    pub module: &'m Module,
    pub nodes: Vec<Node<'m>>,
    pub order: Order,
    indices: FxHashMap<GlobalId, usize>,
    is_closed: bool,
}

impl<'m> Functions<'m> {
    /// All the definitions; or, as a whole program, those that `kernel` reaches by direct calls.
    pub fn new(module: &'m Module, kernel: Option<GlobalId>) -> Self {
        let mut found: Vec<_> = match kernel {
            Some(kernel) => module[kernel].body().map(|body| (kernel, body)).into_iter().collect(),
            None => module.definitions().collect(),
        };
        let mut indices: FxHashMap<_, _> =
            found.iter().enumerate().map(|(index, (id, _))| (*id, index)).collect();
        let (mut calls, mut caller) = (Vec::new(), 0);
        while let Some(&(_, body)) = found.get(caller) {
            for (inst, call) in body.calls() {
                let Some((id, body)) = definition(module, &call) else { continue };
                let callee = *indices.entry(id).or_insert_with(|| {
                    found.push((id, body));
                    found.len() - 1
                });
                calls.push((caller, callee, inst));
            }
            caller += 1;
        }

        let open = kernel.is_none().then(|| PointsTo::conservative(module));
        let node = |(id, body): (GlobalId, &'m Body)| Node {
            id,
            body,
            loops: Loops::new(body),
            is_kernel: module[id].function().is_some_and(|function| function.calling_conv.is_entry_point()),
            is_exposed: kernel == Some(id) || open.as_ref().is_some_and(|open| open.has_unknown_callers(id)),
            callers: Vec::new(),
        };
        let mut nodes: Vec<_> = found.into_par_iter().map(node).collect();
        for &(caller, callee, inst) in &calls {
            nodes[callee].callers.push((caller, inst));
        }
        for (_, call) in
            nodes.iter().map(|node| node.body).collect::<Vec<_>>().into_iter().flat_map(Body::calls)
        {
            // A call with another signature passes arguments that nobody follows.
            if let Some(&callee) = call.callee.as_global().and_then(|id| indices.get(&id)) {
                nodes[callee].is_exposed |= definition(module, &call).is_none();
            }
        }
        let order = Order::new(nodes.len(), calls.iter().map(|call| (call.0 as u32, call.1 as u32)));
        Self { module, nodes, order, indices, is_closed: kernel.is_some() }
    }

    /// The index of the function whose body a call is sure to run.
    pub fn callee(&self, call: &Call<'_>) -> Option<usize> {
        let (id, _) = definition(self.module, call)?;
        let is_exact = self.is_closed || !self.module[id].linkage.is_interposable();
        self.indices.get(&id).copied().filter(|_| is_exact)
    }
}

fn definition<'m>(module: &'m Module, call: &Call<'_>) -> Option<(GlobalId, &'m Body)> {
    let id = call.callee.as_global().filter(|&id| module[id].value_type == call.info.function_type)?;
    Some((id, module[id].body()?))
}
