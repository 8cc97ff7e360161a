//! The attributes and metadata of globals as `NonSemantic.AuxData`, for a reader that wants them back.

use attrium_frontend::text::spell_attribute;
use attrium_ir::{AttrSetId, Attribute, GlobalId, GlobalKind, MdRef};
use rspirv::spirv::Op;

use super::Result;
use super::builder::Builder;
use super::code::Word;
use super::items::{Item, Shape};
use crate::grammar::{AUX_DATA, AuxData};

impl Builder<'_> {
    pub fn preserve(&mut self, global: GlobalId) -> Result<()> {
        let (module, pools) = (self.module, self.pools);
        let (attributes, [attribute, metadata]) = match &module[global].kind {
            GlobalKind::Function(function) => (
                pools.attr_list(function.attributes).function,
                [AuxData::FunctionAttribute, AuxData::FunctionMetadata],
            ),
            GlobalKind::Variable(variable) => {
                (variable.attributes, [AuxData::VariableAttribute, AuxData::VariableMetadata])
            }
            _ => (AttrSetId::EMPTY, [AuxData::VariableAttribute, AuxData::VariableMetadata]),
        };
        for each in pools.attr_set(attributes).as_slice() {
            let texts = match *each {
                Attribute::String(key, value) if value.is_empty() => vec![pools.bytes(key).to_vec()],
                Attribute::String(key, value) => vec![pools.bytes(key).to_vec(), pools.bytes(value).to_vec()],
                _ => vec![spell_attribute(pools, each).into_bytes()],
            };
            let operands = texts.iter().map(|text| self.string(text).into()).collect();
            self.aux_data(attribute, global, operands)?;
        }
        for attachment in &module[global].attachments {
            let Some(tuple) = module.metadata.tuple(attachment.node) else { continue };
            let name = MdRef::from(module.metadata.kinds[attachment.kind]);
            if let Some(operands) = [name].iter().chain(tuple).map(|&each| self.plain_operand(each)).collect()
            {
                self.aux_data(metadata, global, operands)?;
            }
        }
        Ok(())
    }

    /// The set has only strings and numbers.
    fn plain_operand(&mut self, operand: MdRef) -> Option<Word> {
        match (operand.as_string(), operand.as_constant()) {
            (Some(text), _) => Some(self.string(self.pools.bytes(text)).into()),
            (_, Some(number)) if self.pools.as_unsigned(number).is_some() => {
                self.value(number).ok().map(Word::from)
            }
            _ => None,
        }
    }

    fn aux_data(&mut self, kind: AuxData, global: GlobalId, operands: Vec<Word>) -> Result<()> {
        self.allow_non_semantic("auxiliary data")?;
        let (void, id, set) = (self.shaped(Shape::Void), self.fresh(), self.intern(Item::Import(AUX_DATA)));
        let global = self.intern(Item::Global(global));
        self.unit.code.push_with(Op::ExtInst, words![void, id, set, kind as u32, global], operands);
        Ok(())
    }
}
