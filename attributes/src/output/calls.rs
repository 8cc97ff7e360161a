//! What is written inside a body: attributes at calls that say more than the callee does, the callees of
//! indirect calls, and alignments.

use attrium_ir::{Align, AttrKind, AttrList, AttrListId, CallId, EntityRef, GlobalId, InstId, Op};
use attrium_program::contract::{Promise, Traits, Uses};
use attrium_program::graph::Node;

use super::function::Reporter;
use crate::effects::memory::through_pointer;
use crate::facts::IndirectCall;
use crate::framework::{LiveCall, Scope};
use crate::options::Deduction;

impl Reporter<'_> {
    /// The indirect calls, each with its node in place of its set.
    pub(super) fn indirect_calls(&self, scope: Scope<'_>) -> Vec<IndirectCall> {
        let describe = |call: LiveCall<'_>| {
            Some(IndirectCall {
                callees: scope.indirect_target(call)?,
                inst: scope.view.original(call.site.inst)?,
            })
        };
        scope.calls().filter(|_| self.options.reports(Deduction::Callees)).filter_map(describe).collect()
    }

    /// The functions that a node stands for, sorted by name.
    pub(super) fn callees(&self, node: usize) -> Vec<GlobalId> {
        let program = &*self.stage.program;
        let mut ids: Vec<GlobalId> = match self.stage.graph.node(node) {
            Node::Function(function) => vec![function.id],
            Node::Group(group) => {
                group.members.iter().map(|&member| program.functions[member as usize].id).collect()
            }
        };
        ids.sort_by_key(|&id| program.module.name(id));
        ids
    }

    pub(super) fn alignments(&self, scope: Scope<'_>) -> Vec<(InstId, Align)> {
        let Some(values) = self.values.filter(|_| self.options.reports(Deduction::Align)) else {
            return Vec::new();
        };
        let is_plain = |inst: InstId| {
            matches!(scope.view.body[inst].op, Op::Load(_) | Op::Store(_))
                && scope.view.body[inst].effects().is_empty()
        };
        let found = values.locals[scope.node].alignments.iter().filter(|entry| is_plain(entry.0));
        found
            .filter_map(|&(inst, log2)| scope.view.original(inst).zip(Align::from_log2(log2.into())))
            .collect()
    }

    /// The calls whose attributes change. `functions` has the final attributes of each function.
    pub(super) fn calls(&self, scope: Scope<'_>, functions: &[AttrListId]) -> Vec<(CallId, AttrListId)> {
        let (stage, pools) = (self.stage, &self.stage.program.module.pools);
        let mut operands = self.values.map_or(&[][..], |values| &values.locals[scope.node].operands);
        let mut changed = Vec::new();
        for call in (0..scope.view.sites.len()).map(|call| scope.call(CallId::new(call))) {
            let own;
            (own, operands) =
                operands.split_at(operands.iter().take_while(|entry| entry.0 == call.id).count());
            let parts = scope.view.call(call.site);
            let before = pools.attr_list(parts.info.attributes);
            if own.is_empty()
                && call.site.callee.is_some()
                && !pools.attr_set(before.function).has(AttrKind::Convergent)
            {
                continue;
            }
            let mut list = before.clone();
            let callee = call.site.callee.and_then(|callee| stage.program.number(callee));
            let callee = callee
                .filter(|&callee| stage.program.functions[callee].signature == parts.info.function_type);
            if stage.called[scope.node] && parts.callee.as_const().is_none() {
                self.add_operands(
                    scope,
                    call,
                    &mut list,
                    own,
                    callee.map(|callee| pools.attr_list(functions[callee])),
                );
            }
            if call.summary.is_some_and(|callee| stage.traits[callee].contains(Traits::NOT_CONVERGENT))
                && call.site.callee.is_some()
                && self.options.reports(Deduction::Convergent)
                && parts.bundles().len() == 0
            {
                let mut edit = self.edit(list.function);
                edit.remove(AttrKind::Convergent);
                list.function = edit.finish();
            }
            if let Some(node) = scope.indirect_target(call).filter(|_| call.site.plain) {
                self.add_summary(scope, call, &mut list, node);
                self.tail_calls.withhold(pools, node, before, &mut list);
            }
            if list != *before {
                changed.push((call.id, pools.intern_attr_list(list)));
            }
        }
        changed
    }

    fn add_operands(
        &self,
        scope: Scope<'_>,
        call: LiveCall<'_>,
        list: &mut AttrList,
        operands: &[(CallId, usize, Promise)],
        callee: Option<&AttrList>,
    ) {
        let module = self.stage.program.module;
        for &(_, position, mut promise) in operands {
            let mut edit = self.edit(list.param(position));
            let theirs =
                module.pools.attr_set(callee.map(|callee| callee.param(position)).unwrap_or_default());
            if call.site.contract.parameter(position).copied
                || edit.before.has(AttrKind::ByRef)
                || theirs.has(AttrKind::ByRef)
            {
                continue;
            }
            // An unknown callee's own attributes may make poison of the argument.
            if callee.is_none() && !edit.before.has(AttrKind::NoUndef) {
                promise.noundef = false;
            }
            if callee.is_none() || theirs.has(AttrKind::Writable) {
                promise.bytes = 0;
            }
            let ty = module.type_of(&scope.view.body, scope.view.call(call.site).args[position]);
            edit.value(promise, ty, Promise::decode(&module.pools, theirs, false));
            let edited = edit.finish();
            if edited != list.param(position) {
                list.set_param(position, edited);
            }
        }
    }

    /// Adds what all callees of an indirect call have in common.
    fn add_summary(&self, scope: Scope<'_>, call: LiveCall<'_>, list: &mut AttrList, node: usize) {
        let (stage, module) = (self.stage, self.stage.program.module);
        let about_calls =
            Traits::NO_UNWIND | Traits::NO_RETURN | Traits::NO_SYNC | Traits::NO_FREE | Traits::WILL_RETURN;
        let mut edit = self.edit(list.function);
        let memory = edit.effects(stage.traits[node] & about_calls, through_pointer(stage.memory[node]));
        list.function = edit.finish();

        let mut edit = self.edit(list.ret);
        let ty = scope.view.body[call.site.inst].ty;
        edit.value(self.result(node), ty, Promise::default());
        edit.flag(
            AttrKind::NoAlias,
            stage.traits[node].contains(Traits::FRESH) && module.pools.is_pointer(ty),
        );
        list.ret = edit.finish();

        for (position, &value) in scope.view.call(call.site).args.iter().enumerate() {
            if module.pools.is_pointer(module.type_of(&scope.view.body, value)) {
                let mut edit = self.edit(list.param(position));
                let copied = call.site.contract.parameter(position).copied;
                edit.uses(
                    if copied { Uses::ALL } else { scope.call_uses(call, position) },
                    stage.traits[node],
                    memory,
                );
                list.set_param(position, edit.finish());
            }
        }
    }
}
