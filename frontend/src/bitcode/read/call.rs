//! Reads `call`, `invoke` and `callbr`, with their operand bundles and the forms of LLVM 14.

use attrium_ir::{
    AttrKind, Attribute, Bundle, CallId, CallInfo, CallingConv, ConstantKind, Flags, FunctionType, InlineAsm,
    Inst, Op, TailKind, Type, TypeId,
};

use super::function::FunctionReader;
use crate::bitcode::fault::{Result, ensure, pick};
use crate::bitcode::stream::Fields;
use crate::codes::{MAX_CALLING_CONV, decode_flags, inst};

/// The intrinsics that took a type from a pointer and now take it from `elementtype`, with that argument.
const NEED_ELEMENT_TYPE: [(&str, usize); 9] = [
    ("aarch64.ldxr.", 0),
    ("aarch64.ldaxr.", 0),
    ("aarch64.stxr.", 1),
    ("aarch64.stlxr.", 1),
    ("arm.ldrex.", 0),
    ("arm.ldaex.", 0),
    ("arm.strex.", 1),
    ("arm.stlex.", 1),
    ("experimental.gc.statepoint.", 2),
];

impl FunctionReader<'_> {
    pub fn bundle(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let tag = pick(&self.tables.bundle_tags, fields.next()?, "bundle tag")?;
        self.operands.clear();
        while let Some(&first) = fields.rest().first() {
            if first == inst::METADATA_OPERAND {
                fields.next()?;
                self.metadata_argument(&mut fields)?;
            } else {
                self.operand(&mut fields)?;
            }
        }
        self.bundles.push(Bundle { tag, len: self.operands.len() as u32 });
        self.bundle_operands.append(&mut self.operands);
        Ok(())
    }

    fn metadata_argument(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        let operand = self.md_operand(self.absolute(fields.next()?).into())?;
        self.operands.push(self.builder.add_md_operand(operand));
        Ok(())
    }

    pub fn call(&mut self, mut fields: Fields<'_>) -> Result<Inst> {
        let (attributes, bits) = (fields.next()?, fields.next()?);
        let fast_math = if bits & inst::HAS_FAST_MATH == 0 { 0 } else { fields.next()? };
        ensure!(bits & inst::EXPLICIT_TYPE != 0, "a call does not give its type");
        let (mut info, ty) = self.callee_and_arguments(attributes, bits >> 1, fields)?;
        let markers = [
            (inst::NO_TAIL, TailKind::NoTail),
            (inst::MUST_TAIL, TailKind::MustTail),
            (inst::TAIL, TailKind::Tail),
        ];
        info.tail =
            markers.iter().find(|marker| bits & marker.0 != 0).map_or(TailKind::None, |marker| marker.1);
        let op = Op::Call(self.add_call(info, &[])?);
        Ok(Inst { op, ty, flags: decode_flags(op, fast_math) })
    }

    pub fn invoke(&mut self, mut fields: Fields<'_>) -> Result<Inst> {
        let (attributes, bits, labels) = (fields.next()?, fields.next()?, fields.take(2)?);
        ensure!(bits & inst::INVOKE_EXPLICIT_TYPE != 0, "an invoke does not give its type");
        let (info, ty) = self.callee_and_arguments(attributes, bits, fields)?;
        Ok(Inst { op: Op::Invoke(self.add_call(info, labels)?), ty, flags: Flags::empty() })
    }

    pub fn call_br(&mut self, mut fields: Fields<'_>) -> Result<Inst> {
        let (attributes, bits, fallthrough, count) =
            (fields.next()?, fields.next()?, fields.next()?, fields.next()?);
        let labels = [&[fallthrough], fields.take(count)?].concat();
        let (mut info, ty) = self.callee_and_arguments(attributes, bits >> 1, fields)?;
        self.upgrade_label_arguments(&mut info, labels.len() - 1);
        Ok(Inst { op: Op::CallBr(self.add_call(info, &labels)?), ty, flags: Flags::empty() })
    }

    /// Reads what ends every kind of call. Returns its details and the type of its result.
    #[inline]
    fn callee_and_arguments(
        &mut self,
        attributes: u64,
        convention: u64,
        mut fields: Fields<'_>,
    ) -> Result<(CallInfo, TypeId)> {
        let type_number = fields.next()?;
        let (function_type, signature) = self.tables.types.function(type_number, self.pools)?;
        let callee_type = self.operand(&mut fields)?;
        ensure!(self.pools.is_pointer(callee_type), "a callee is not a pointer");
        for &param in &signature.params {
            match param {
                TypeId::METADATA => self.metadata_argument(&mut fields)?,
                TypeId::LABEL => self.operands.push(self.block(fields.next()?)?.into()),
                _ => self.operand_of(param, &mut fields)?,
            }
        }
        while !fields.is_empty() {
            ensure!(signature.variadic, "a call has too many arguments");
            self.operand(&mut fields)?;
        }
        let mut info = CallInfo {
            function_type,
            attributes: self.tables.attributes(attributes)?,
            arg_count: self.operands.len() as u32 - 1,
            calling_conv: CallingConv((convention & MAX_CALLING_CONV) as u16),
            tail: TailKind::None,
        };
        if self.tables.types.has_typed_pointers() {
            self.add_element_type(&mut info, type_number);
        }
        Ok((info, signature.ret))
    }

    #[inline]
    fn add_call(&mut self, info: CallInfo, labels: &[u64]) -> Result<CallId> {
        self.operands.append(&mut self.bundle_operands);
        for &label in labels {
            self.label(&mut Fields::new(&[label]))?;
        }
        let id = self.builder.add_call(info, &self.bundles);
        self.bundles.clear();
        Ok(id)
    }

    fn add_element_type(&self, info: &mut CallInfo, type_number: u64) -> Option<()> {
        let name = self.module.name(self.operands[0].as_global()?).strip_prefix(b"llvm.")?;
        let &(_, position) = NEED_ELEMENT_TYPE.iter().find(|entry| name.starts_with(entry.0.as_bytes()))?;
        let pointee = self.tables.types.pointee_of_param(type_number, position)?;
        let mut list = self.pools.attr_list(info.attributes).clone();
        let present = self.pools.attr_set(list.param(position)).as_slice();
        let set = [&[Attribute::Type(AttrKind::ElementType, pointee)], present].concat();
        list.set_param(position, self.pools.intern_attr_set(set));
        info.attributes = self.pools.intern_attr_list(list);
        Some(())
    }

    /// Before LLVM 15, `asm goto` passed its labels as the last arguments too. Now their constraints start with `!`.
    fn upgrade_label_arguments(&mut self, info: &mut CallInfo, labels: usize) {
        let pools = self.pools;
        let Some(ConstantKind::InlineAsm(asm)) = pools.constant_kind(self.operands[0]) else { return };
        let mut constraints: Vec<Vec<u8>> =
            pools.bytes(asm.constraints).split(|&byte| byte == b',').map(<[u8]>::to_vec).collect();
        if labels == 0 || constraints.iter().any(|constraint| constraint.starts_with(b"!")) {
            return;
        }
        let signature = pools.function_type(info.function_type).expect("calls have function types");
        let kept = signature.params.len().saturating_sub(labels);
        let is_label = |&value| matches!(pools.constant_kind(value), Some(ConstantKind::BlockAddress(..)));
        let dropped = &self.operands[1 + kept..];
        if dropped.len() != labels || !dropped.iter().all(is_label) {
            return;
        }
        let takes_argument = |constraint: &&mut Vec<u8>| matches!(constraint[..], [b'=', b'*', ..] | [..=b'<' | b'>'..=b'}', ..]);
        constraints
            .iter_mut()
            .filter(takes_argument)
            .skip(kept)
            .for_each(|constraint| constraint.insert(0, b'!'));
        let signature = FunctionType { params: signature.params[..kept].into(), ..*signature };
        let function_type = pools.intern_type(Type::Function(signature));
        let asm =
            InlineAsm { function_type, constraints: pools.intern_symbol(constraints.join(&b',')), ..asm };
        self.operands[0] = pools.intern_constant(TypeId::PTR, ConstantKind::InlineAsm(asm));
        self.operands.truncate(1 + kept);
        (info.function_type, info.arg_count) = (function_type, kept as u32);
    }
}
