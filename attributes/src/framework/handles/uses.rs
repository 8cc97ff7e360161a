//! The ways back: from a value to its users, and from a function to its callers. Each table is made when it is first used.

use attrium_ir::cfg::Adjacency;
use attrium_ir::walk::globals_in;
use attrium_ir::{EntityRef, GlobalId, InstId};

use super::{Call, Function, Instruction, Value, Variable};
use crate::framework::stage::{GlobalUses, Stage};

impl Stage<'_> {
    fn global_uses(&self) -> &GlobalUses {
        self.global_uses.get_or_init(|| {
            let (module, mut users, mut direct, mut indirect) = (self.program.module, vec![], vec![], vec![]);
            for function in (0..self.program.functions.len()).map(|node| self.function(node)) {
                let Some(body) = module[function.id()].body() else { continue };
                for inst in body.insts() {
                    let named = globals_in(&module.pools, body.operands(inst).iter().copied());
                    users.extend(named.into_iter().map(|id| (id.as_u32(), (function.node, inst))));
                }
                for call in function.live_calls().filter(|_| function.is_called()) {
                    let place = (function.node, call.id);
                    direct.extend(call.direct_callee().map(|callee| (callee.id().as_u32(), place)));
                }
                for call in function.proved().iter().flat_map(|proved| proved.indirect_calls()) {
                    let id = body[call.inst].op.call_id().filter(|_| function.is_called());
                    indirect.extend(id.map(|id| (call.callees as u32, (function.node, id))));
                }
            }
            users.sort_unstable();
            users.dedup();
            GlobalUses {
                users: Adjacency::new(module.globals.len(), &users),
                direct_calls: Adjacency::new(module.globals.len(), &direct),
                indirect_calls: Adjacency::new(self.facts.callee_sets.len(), &indirect),
            }
        })
    }

    fn users_of(&self, global: GlobalId) -> Vec<Instruction<'_>> {
        let users = self.global_uses().users.get(global.index()).iter();
        users.map(|&(node, id)| self.function(node).own_instruction(id)).collect()
    }
}

impl<'f> Function<'f> {
    /// The instructions that use an instruction or an argument of this function.
    pub(super) fn users_of(self, value: attrium_ir::Value) -> &'f [InstId] {
        let Some(body) = self.module()[self.id()].body() else { return &[] };
        let users = self.lazy().users.get_or_init(|| {
            let uses = |user: InstId| {
                body.operands(user)
                    .iter()
                    .filter_map(move |&operand| Some((body.slot(operand)? as u32, user)))
            };
            let mut uses: Vec<_> = body.insts().flat_map(uses).collect();
            uses.sort_unstable();
            uses.dedup();
            Adjacency::new(body.slot_count(), &uses)
        });
        body.slot(value).map_or(&[], |slot| users.get(slot))
    }

    /// The calls that may execute and are known to reach it, by name or through a pointer, in the order of the
    /// program. There are no others, unless it [has unknown callers](Self::has_unknown_callers).
    pub fn callers(self) -> Vec<Call<'f>> {
        let (stage, uses) = (self.stage, self.stage.global_uses());
        let sets = stage.facts.callee_sets.iter().enumerate().filter(|entry| entry.1.contains(&self.id()));
        let indirect = sets.flat_map(|(index, _)| uses.indirect_calls.get(index));
        let mut calls: Vec<_> = uses.direct_calls.get(self.id().index()).iter().chain(indirect).collect();
        calls.sort_unstable();
        calls.into_iter().map(|&(node, id)| stage.function(node).call(id)).collect()
    }

    /// All the functions that its live calls may reach, in the order of the program; `None` if some are not known.
    pub fn callees(self) -> Option<Vec<Self>> {
        let mut callees = self.live_calls().map(Call::callees).collect::<Option<Vec<_>>>()?.concat();
        callees.sort_unstable_by_key(|callee| callee.id());
        callees.dedup();
        Some(callees)
    }
}

impl<'f> Value<'f> {
    /// The instructions that have it as an operand, dead ones too. For a global's address, those are all in the
    /// program that name it, also within another constant. Any other constant has none.
    pub fn users(self) -> Vec<Instruction<'f>> {
        match self.value.as_global() {
            Some(global) => self.function.stage.users_of(global),
            None => self
                .function
                .users_of(self.value)
                .iter()
                .map(|&id| self.function.own_instruction(id))
                .collect(),
        }
    }
}

impl<'f> Variable<'f> {
    /// The instructions that name it, also within another constant.
    pub fn users(self) -> Vec<Instruction<'f>> {
        self.stage.users_of(self.id)
    }
}
