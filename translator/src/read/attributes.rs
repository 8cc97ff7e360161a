//! Decorations as attributes, as flags and, where IR has no word for them, as metadata.

use attrium_ir::attributes::{Captures, MemoryEffects, ModRef};
use attrium_ir::{
    Attachment, AttrKind, AttrList, AttrListId, AttrSetId, Attribute, Flags, GlobalId, MdId, MdRef, TypeId,
};
use rspirv::dr::Operand;
use rspirv::grammar::OperandKind;
use rspirv::spirv::{Decoration, FPFastMathMode, FunctionControl, FunctionParameterAttribute, Op};

use super::binary::{Instruction, split_text};
use super::context::Context;
use super::fault::Result;
use super::notes;

const FAST_MATH: [(FPFastMathMode, Flags); 7] = [
    (FPFastMathMode::NOT_NAN, Flags::NNAN),
    (FPFastMathMode::NOT_INF, Flags::NINF),
    (FPFastMathMode::NSZ, Flags::NSZ),
    (FPFastMathMode::ALLOW_RECIP, Flags::ARCP),
    (FPFastMathMode::FAST, Flags::FAST),
    (FPFastMathMode::ALLOW_CONTRACT, Flags::CONTRACT),
    (FPFastMathMode::ALLOW_REASSOC, Flags::REASSOC),
];

impl Context<'_> {
    pub(super) fn function_attributes(
        &self,
        inst: Instruction,
        parameters: &[Instruction],
    ) -> Result<AttrListId> {
        let control = FunctionControl::from_bits_truncate(inst.word(0)?);
        // SPIR-V does not say which functions reach a barrier, so any may, as in clang's output.
        let mut flags = vec![AttrKind::Convergent, AttrKind::NoUnwind];
        if control.contains(FunctionControl::OPT_NONE_EXT) {
            flags.extend([AttrKind::OptimizeNone, AttrKind::NoInline]);
        } else if control.contains(FunctionControl::DONT_INLINE) {
            flags.push(AttrKind::NoInline);
        } else if control.contains(FunctionControl::INLINE) {
            flags.push(AttrKind::AlwaysInline);
        }
        let mut own: Vec<Attribute> = flags.into_iter().map(Attribute::Flag).collect();
        if control.contains(FunctionControl::CONST) {
            own.push(Attribute::Int(AttrKind::Memory, MemoryEffects::NONE.to_int()));
        } else if control.contains(FunctionControl::PURE) {
            own.push(Attribute::Int(AttrKind::Memory, MemoryEffects::everywhere(ModRef::READ).to_int()));
        }
        let params =
            parameters.iter().map(|&each| self.value_attributes(each).map_err(|fault| fault.at(each)));
        Ok(self.pools().intern_attr_list(AttrList {
            function: self.pools().intern_attr_set(own),
            ret: self.value_attributes(inst)?,
            params: params.collect::<Result<_>>()?,
        }))
    }

    /// The attributes of a parameter, or of a function's result. One that does not fit the type is dropped.
    fn value_attributes(&self, inst: Instruction) -> Result<AttrSetId> {
        use FunctionParameterAttribute::*;
        if self.notes.decorations(inst).is_empty() {
            return Ok(AttrSetId::EMPTY);
        }
        let (pools, ty) = (self.pools(), self.ty(inst.ty)?);
        let (is_int, is_pointer) = (pools.int_bits(ty).is_some(), pools.is_pointer(ty));
        let is_pointer_parameter = is_pointer && inst.op == Op::FunctionParameter;
        let mut attributes = Vec::new();
        for decoration in self.notes.all(inst, Decoration::FuncParamAttr) {
            attributes.push(match FunctionParameterAttribute::from_u32(decoration.word()?) {
                Some(Zext) if is_int => Attribute::Flag(AttrKind::ZExt),
                Some(Sext) if is_int => Attribute::Flag(AttrKind::SExt),
                Some(NoAlias) if is_pointer => Attribute::Flag(AttrKind::NoAlias),
                _ if !is_pointer_parameter => continue,
                Some(ByVal) => Attribute::Type(AttrKind::ByVal, self.pointee(inst.ty)?),
                Some(Sret) => Attribute::Type(AttrKind::StructRet, self.pointee(inst.ty)?),
                Some(NoCapture) => Attribute::Int(AttrKind::Captures, Captures::NONE.to_int()),
                Some(NoWrite) => Attribute::Flag(AttrKind::ReadOnly),
                Some(NoReadWrite) => Attribute::Flag(AttrKind::ReadNone),
                _ => continue,
            });
        }
        if attributes.contains(&Attribute::Flag(AttrKind::ReadNone)) {
            attributes.retain(|attribute| attribute.kind() != Some(AttrKind::ReadOnly));
        }
        if is_pointer_parameter {
            attributes.extend(
                self.alignment(inst)?.map(|align| Attribute::Int(AttrKind::Alignment, align.bytes())),
            );
            attributes.extend(
                self.notes.has(inst, Decoration::Restrict).then_some(Attribute::Flag(AttrKind::NoAlias)),
            );
        }
        Ok(pools.intern_attr_set(attributes))
    }

    /// The flags that the decorations of `inst` stand for, whether or not its operation can have them.
    #[inline]
    pub fn flags(&self, inst: Instruction) -> Result<Flags> {
        let mut flags = Flags::empty();
        for decoration in self.notes.decorations(inst) {
            match decoration.kind() {
                Some(Decoration::NoSignedWrap) => flags |= Flags::NSW,
                Some(Decoration::NoUnsignedWrap) => flags |= Flags::NUW,
                Some(Decoration::FPFastMathMode) => {
                    let mode = FPFastMathMode::from_bits_truncate(decoration.word()?);
                    flags
                        .extend(FAST_MATH.iter().filter(|entry| mode.contains(entry.0)).map(|entry| entry.1));
                }
                _ => {}
            }
        }
        Ok(flags)
    }

    /// The decorations of `inst` that have no other translation: for each, its number and its operands.
    #[inline]
    pub fn other_decorations(&self, inst: Instruction) -> Result<Vec<Vec<MdRef>>> {
        let others = self.notes.decorations(inst).iter().filter(|each| !is_translated(each, inst.op));
        others.map(|each| self.decoration_operands(each)).collect()
    }

    fn decoration_operands(&self, decoration: &notes::Decoration) -> Result<Vec<MdRef>> {
        let kinds = decoration.kind().map(|kind| Operand::Decoration(kind).additional_operands());
        let mut kinds = kinds.iter().flatten();
        let (mut operands, mut rest) = (vec![self.md_int(decoration.number)], decoration.operands);
        while let Some(&word) = rest.first() {
            if kinds.next().is_some_and(|operand| operand.kind == OperandKind::LiteralString) {
                let text;
                (text, rest) = split_text(rest)?;
                operands.push(self.md_text(text));
            } else {
                operands.push(if decoration.has_ids { self.md_constant(word)? } else { self.md_int(word) });
                rest = &rest[1..];
            }
        }
        Ok(operands)
    }

    pub fn md_int(&self, number: u32) -> MdRef {
        MdRef::constant(self.pools().int(TypeId::I32, number.into()))
    }

    pub fn md_text(&self, text: impl AsRef<[u8]>) -> MdRef {
        self.pools().intern_symbol(text).into()
    }

    /// The integer constant `id`, as metadata.
    pub fn md_constant(&self, id: u32) -> Result<MdRef> {
        self.number(id)?;
        Ok(MdRef::constant(self.constant(id)?))
    }

    /// Adds a tuple of tuples.
    pub(super) fn add_lists(&mut self, lists: &[Vec<MdRef>]) -> MdId {
        let metadata = &mut self.module.metadata;
        let nodes: Vec<MdRef> = lists.iter().map(|list| metadata.add_tuple(list).into()).collect();
        metadata.add_tuple(&nodes)
    }

    /// Attaches a tuple to a global, in place of one of that kind.
    pub(super) fn attach(&mut self, global: GlobalId, kind: &str, operands: &[MdRef]) {
        let kind = self.module.metadata.intern_kind(self.module.pools.intern_symbol(kind));
        let node = self.module.metadata.add_tuple(operands);
        let attachments = &mut self.module.globals[global].attachments;
        attachments.retain(|attachment| attachment.kind != kind);
        attachments.insert(attachments.partition_point(|each| each.kind < kind), Attachment { kind, node });
    }
}

/// Whether IR has its own way to say `decoration` of the result of an `op`, or it is dropped.
fn is_translated(decoration: &notes::Decoration, op: Op) -> bool {
    use Decoration::*;
    match decoration.kind() {
        Some(Alignment | AlignmentId) => {
            matches!(op, Op::Variable | Op::UntypedVariableKHR | Op::FunctionParameter)
        }
        Some(FPRoundingMode) => crate::grammar::is_conversion(op),
        Some(
            LinkageAttributes
            | BuiltIn
            | SpecId
            | FuncParamAttr
            | Constant
            | Restrict
            | UserSemantic
            | NoSignedWrap
            | NoUnsignedWrap
            | FPFastMathMode
            | SaturatedConversion
            | AliasScopeINTEL
            | NoAliasINTEL
            | FPMaxErrorDecorationINTEL,
        ) => true,
        _ => decoration.member.is_some(),
    }
}
