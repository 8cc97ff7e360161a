//! Alias scopes, and the attributes and metadata that `NonSemantic.AuxData` keeps.

use attrium_ir::{AttrKind, AttrList, Attribute, GlobalId, GlobalKind, MdId, MdRef};
use rspirv::spirv::Op;

use super::binary::{Id, Instruction, Text};
use super::context::Context;
use super::fault::{Fault, Result};
use super::notes::InstructionSet;
use crate::grammar::AuxData;

impl Context<'_> {
    /// A domain is a distinct node that names itself, and a scope one that also names its domain.
    pub(super) fn declare_aliasing(&mut self) -> Result {
        for &inst in &self.notes.aliasing {
            let (parts, part) = match inst.op {
                Op::AliasScopeListDeclINTEL => (inst.operands, Op::AliasScopeDeclINTEL),
                Op::AliasScopeDeclINTEL => {
                    (&inst.operands[..inst.operands.len().min(1)], Op::AliasDomainDeclINTEL)
                }
                _ => (&[][..], Op::Nop),
            };
            let parts = parts.iter().map(|&id| self.alias_node(id, part).map(MdRef::from));
            let parts: Vec<MdRef> = parts.collect::<Result<_>>().map_err(|fault| fault.at(inst))?;
            let (node, is_list) = (self.module.metadata.reserve(1), inst.op == Op::AliasScopeListDeclINTEL);
            let operands: Vec<MdRef> = (!is_list).then_some(node.into()).into_iter().chain(parts).collect();
            self.module.metadata.replace_with(node, |chunk| chunk.push_tuple(&operands, !is_list));
            self.alias_nodes.insert(inst.id, node);
        }
        Ok(())
    }

    /// The node for `id`, which must be an `op`.
    pub fn alias_node(&self, id: Id, op: Op) -> Result<MdId> {
        self.binary.definition_by(id, op)?;
        self.alias_nodes.get(&id).copied().ok_or_else(|| Fault::new(format!("%{id} is declared too late")))
    }

    /// The text of an `OpString`.
    pub fn string(&self, id: Id) -> Result<Text> {
        self.binary.definition_by(id, Op::String)?.text(0)
    }

    pub(super) fn restore_auxiliary_data(&mut self) -> Result {
        let notes = self.notes;
        let mut all =
            notes.descriptions.iter().filter(|&&inst| notes.set_of(inst) == Some(InstructionSet::AuxData));
        all.try_for_each(|&inst| self.restore(inst).map_err(|fault| fault.at(inst)))
    }

    fn restore(&mut self, inst: Instruction) -> Result {
        let Some(kind) = AuxData::ALL.get(inst.word(1)? as usize) else { return Ok(()) };
        let Some(global) = self.constant(inst.word(2)?).ok().and_then(|value| value.as_global()) else {
            return Ok(());
        };
        let name = self.string(inst.word(3)?)?;
        let operand = |&id| self.string(id).map(|text| self.md_text(text)).or_else(|_| self.md_constant(id));
        let values: Vec<MdRef> = inst.rest(4).iter().map(operand).collect::<Result<_>>()?;
        let name = String::from_utf8_lossy(&name);
        match (kind, AttrKind::from_keyword(&name).filter(|kind| kind.is_flag() && values.is_empty())) {
            (AuxData::FunctionMetadata | AuxData::VariableMetadata, _) => self.attach(global, &name, &values),
            (_, Some(kind)) => self.add_attribute(global, Attribute::Flag(kind))?,
            // One with a payload, such as `memory(none)`, only tells the optimiser something.
            _ if name.ends_with(')') => {}
            _ => {
                let value = values.first().and_then(|value| value.as_string()).unwrap_or_default();
                self.add_attribute(global, Attribute::String(self.pools().intern_symbol(&*name), value))?;
            }
        }
        Ok(())
    }

    fn add_attribute(&mut self, global: GlobalId, attribute: Attribute) -> Result {
        let (pools, budget) = (&self.module.pools, &mut self.budget);
        let with = |set| {
            let others = pools.attr_set(set).as_slice();
            budget.spend(others.len()).map(|()| pools.intern_attr_set([others, &[attribute]].concat()))
        };
        match &mut self.module.globals[global].kind {
            GlobalKind::Function(function) => {
                let list = pools.attr_list(function.attributes);
                function.attributes =
                    pools.intern_attr_list(AttrList { function: with(list.function)?, ..list.clone() });
            }
            GlobalKind::Variable(variable) => variable.attributes = with(variable.attributes)?,
            _ => {}
        }
        Ok(())
    }
}
