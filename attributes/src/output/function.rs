//! The attributes of a function, with all that is proved of it.

use attrium_engine::Lattice;
use attrium_ir::attributes::ModRef;
use attrium_ir::{AttrKind, AttrListId, AttrSetId, Attribute, Flags, MdKind};
use attrium_program::Tables;
use attrium_program::contract::Spans;
use attrium_program::contract::{Promise, Traits, Uses};
use attrium_program::declared_attributes;
use attrium_program::graph::Node;

use super::edit::Edit;
use super::tail_calls::TailCalls;
use crate::framework::{LiveCall, Scope, Stage};
use crate::options::{Deduction, Options};
use crate::values::Values;

/// Turns the finished facts into attributes.
pub(super) struct Reporter<'a> {
    pub stage: &'a Stage<'a>,
    pub values: Option<&'a Values<'a>>,
    pub options: &'a Options,
    pub tail_calls: TailCalls,
    /// The nodes whose result some call may turn into poison, which `noundef` would make undefined behaviour.
    poisoned: Vec<bool>,
}

/// Whether a call's own attributes, flags or metadata may make poison of what `callee` returns.
fn may_poison(scope: Scope<'_>, values: &Values<'_>, call: LiveCall<'_>, callee: usize) -> bool {
    let (body, inst) = (&scope.view.body, call.site.inst);
    let promises = &call.site.contract.result;
    !promises.iter().any(|promise| promise.noundef)
        && (body[inst].flags.intersects(Flags::NNAN | Flags::NINF)
            || body.attachment(inst, MdKind::RANGE).is_some()
            || !values.result_keeps(callee, promises))
}

impl<'a> Reporter<'a> {
    pub fn new(stage: &'a Stage<'a>, values: Option<&'a Values<'a>>, options: &'a Options) -> Self {
        let poisoned_by = |scope: Scope<'a>| {
            scope
                .calls()
                .filter_map(move |call| {
                    stage
                        .graph
                        .target(scope.node, call.id)
                        .filter(|&to| values.is_some_and(|v| may_poison(scope, v, call, to)))
                })
                .collect::<Vec<_>>()
        };
        let of_node = |node| stage.scope(node).filter(|_| stage.called[node]).map(poisoned_by);
        let mut poisoned = vec![false; stage.graph.len()];
        for node in stage.map(Tables::CODE, of_node).into_iter().flatten().flatten() {
            if let (false, Node::Group(group)) =
                (std::mem::replace(&mut poisoned[node], true), stage.graph.node(node))
            {
                stage.graph.members(group).for_each(|(member, _)| poisoned[member] = true);
            }
        }
        Self { stage, values, options, tail_calls: TailCalls::find(stage), poisoned }
    }

    pub fn edit(&self, set: AttrSetId) -> Edit<'a> {
        Edit::new(&self.stage.program.module.pools, self.options, set)
    }

    /// What may be written of a node's result.
    pub fn result(&self, node: usize) -> Promise {
        let promise = self.values.map(|values| values.result(node)).unwrap_or_default();
        if self.poisoned[node] { Promise { noundef: false, bytes: 0, ..promise } } else { promise }
    }

    /// Those of a function's `proved` attributes that LLVM may be told.
    pub fn written(&self, node: usize, proved: AttrListId) -> AttrListId {
        if !self.tail_calls.constrain(node) {
            return proved;
        }
        let (module, id) = (self.stage.program.module, self.stage.program.functions[node].id);
        let mut list = module.pools.attr_list(proved).clone();
        let declared = module.pools.attr_list(declared_attributes(module, id));
        self.tail_calls.withhold(&module.pools, node, declared, &mut list);
        module.pools.intern_attr_list(list)
    }

    pub fn function(&self, node: usize) -> AttrListId {
        let (stage, module) = (self.stage, self.stage.program.module);
        let id = stage.program.functions[node].id;
        let declared = declared_attributes(module, id);
        let Some((scope, signature)) = stage.exact_scope(node).zip(module.signature(id)) else {
            return declared;
        };
        let mut list = module.pools.attr_list(declared).clone();
        let traits = stage.traits[node];

        let mut edit = self.edit(list.function);
        let memory = edit.effects(traits, stage.memory[node]);
        if traits.contains(Traits::NOT_CONVERGENT) && self.options.reports(Deduction::Convergent) {
            edit.remove(AttrKind::Convergent);
        }
        list.function = edit.finish();

        let mut edit = self.edit(list.ret);
        edit.value(self.result(node), signature.ret, Promise::default());
        edit.flag(AttrKind::NoAlias, traits.contains(Traits::FRESH));
        list.ret = edit.finish();

        let is_entry_point =
            module[id].function().is_some_and(|function| function.calling_conv.is_entry_point());
        let has_returned = list.params.iter().any(|&set| module.pools.attr_set(set).has(AttrKind::Returned));
        for (position, &ty) in signature.params.iter().enumerate() {
            let mut edit = self.edit(list.param(position));
            let has = |kind| edit.before.has(kind);
            if has(AttrKind::InAlloca) || has(AttrKind::Preallocated) {
                continue;
            }
            let (by_value, by_reference) = (has(AttrKind::ByVal), has(AttrKind::ByRef));
            let may_be_returned = !has_returned && !has(AttrKind::StructRet);
            let mut promise = self.values.map(|values| values.parameter(scope, position)).unwrap_or_default();
            // There, the alignment is part of the calling convention.
            if by_value || by_reference || is_entry_point {
                promise.align = 0;
            }
            edit.value(promise, ty, Promise::default());
            edit.flag(AttrKind::Returned, may_be_returned && stage.returned[node] == Some(position));
            if module.pools.is_pointer(ty) {
                let uses = stage.uses[node].get(position).copied().unwrap_or(Uses::ALL);
                edit.uses(uses, traits, memory);
                let is_alone = stage.noalias[node].get(position) == Some(&true) && stage.called[node];
                edit.flag(AttrKind::NoAlias, is_alone || by_value);
                if let Some(spans) = stage.initializes[node].get(position).filter(|spans| !spans.0.is_empty())
                    && uses.access.contains(ModRef::WRITE)
                    && Spans::shifted(&scope.function.contract.parameter(position).initializes, 0).join(spans)
                {
                    edit.put(Attribute::Initializes(spans.0.as_slice().into()));
                }
            }
            list.set_param(position, edit.finish());
        }
        module.pools.intern_attr_list(list)
    }
}
