//! Moves a body from one module's tables to another's, in place.

use super::{Body, MdOperand};
use crate::{Attachment, AttrListId, MdRef, Op, Symbol, SyncScope, TypeId, Value};

/// What each id of one module is called in another.
#[expect(missing_docs, reason = "one method for each kind of id")]
pub trait Remap {
    fn symbol(&self, symbol: Symbol) -> Symbol;
    fn ty(&self, ty: TypeId) -> TypeId;
    /// A global or another constant.
    fn constant(&self, constant: Value) -> Value;
    fn attributes(&self, list: AttrListId) -> AttrListId;
    fn scope(&self, scope: SyncScope) -> SyncScope;
    fn metadata(&self, reference: MdRef) -> MdRef;
    fn attachment(&self, attachment: Attachment) -> Attachment;
}

impl Op {
    /// The same operation in another module.
    #[inline]
    pub fn remapped(mut self, map: &impl Remap) -> Self {
        match &mut self {
            Self::Alloca { allocated: ty, .. } | Self::Gep(ty) => *ty = map.ty(*ty),
            Self::Load(access)
            | Self::Store(access)
            | Self::CmpXchg(access, _)
            | Self::AtomicRmw(_, access) => {
                access.scope = map.scope(access.scope);
            }
            Self::Fence(_, scope) => *scope = map.scope(*scope),
            _ => {}
        }
        self
    }
}

impl Body {
    /// Replaces every id that belongs to the module and not to the body.
    pub fn remap(&mut self, map: &impl Remap) {
        self.map_values(|value| if value.is_constant() { map.constant(value) } else { value });
        let Self {
            arg_types,
            insts,
            calls,
            bundles,
            locations,
            attachments,
            debug_records,
            md_operands,
            operand_starts: _,
            operands: _,
            block_starts: _,
            names: _,
        } = self;
        let reference = |reference: &mut MdRef| *reference = map.metadata(*reference);
        let operand = |operand: &mut MdOperand| {
            if let MdOperand::Ref(node) = operand {
                reference(node);
            }
        };
        arg_types.iter_mut().for_each(|ty| *ty = map.ty(*ty));
        for inst in insts {
            (inst.op, inst.ty) = (inst.op.remapped(map), map.ty(inst.ty));
        }
        for call in calls.values_mut() {
            call.function_type = map.ty(call.function_type);
            call.attributes = map.attributes(call.attributes);
        }
        bundles.iter_mut().for_each(|(_, bundle)| bundle.tag = map.symbol(bundle.tag));
        locations.iter_mut().for_each(reference);
        attachments.iter_mut().for_each(|(_, attachment)| *attachment = map.attachment(*attachment));
        md_operands.values_mut().for_each(operand);
        for record in debug_records {
            operand(&mut record.value);
            [&mut record.variable, &mut record.expression, &mut record.location]
                .into_iter()
                .for_each(reference);
            if let Some((id, address, expression)) = record.assignment.as_deref_mut() {
                operand(address);
                [id, expression].into_iter().for_each(reference);
            }
        }
        self.sort_attachments();
    }
}
