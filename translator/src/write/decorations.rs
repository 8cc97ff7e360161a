//! Linkage, attributes and the decorations that the input asks for by number.
//!
//! Proved facts arrive here as attributes, like those that the input declares.

use attrium_ir::attributes::{Captures, ModRef};
use attrium_ir::{AttrKind, AttrSet, Function, InstId, Linkage, TypeId, Value};
use rspirv::dr::Operand;
use rspirv::grammar::{OperandKind, OperandQuantifier};
use rspirv::spirv::{Capability, Decoration, FunctionControl, FunctionParameterAttribute, LinkageType, Op};

use super::Result;
use super::builder::Builder;
use super::code::{self, Id, Val, Word};
use super::constants::Words;
use super::items::Shape;
use super::metadata::Operands;
use super::recognize::{is_imported, is_kernel};
use crate::Version;

/// The first number that the core leaves to extensions.
pub const FIRST_EXTENSION: u32 = 4096;

/// What a decoration is put on.
#[derive(Clone, Copy)]
pub enum Target {
    Function,
    Variable {
        is_initialized: bool,
    },
    Parameter(Val),
    /// The result of an instruction of the IR.
    Result(Val, attrium_ir::Op),
}

/// The words of the operands of a decoration or an execution mode, if they are what its grammar wants.
pub fn literal_operands(kind: &Operand, given: Operands<'_>, first: usize) -> Option<Words> {
    let (mut words, mut next) = (Words::new(), first);
    for operand in kind.additional_operands() {
        let is_variadic = operand.quantifier != OperandQuantifier::One;
        let end = if is_variadic { given.len().max(next) } else { next + 1 };
        for index in next..end {
            match operand.kind {
                OperandKind::LiteralString => {
                    words.extend(code::string(given.string(index).filter(|text| code::is_string(text))?))
                }
                OperandKind::IdRef => return None,
                OperandKind::LiteralFloat => words.push(given.float_bits(index).or(given.int(index))?.into()),
                kind => words.push(given.int(index).filter(|&number| is_enumerant(kind, number))?.into()),
            }
        }
        next = end;
    }
    (next == given.len()).then_some(words)
}

/// Whether `number` is a value of `kind` that needs no capability of its own.
fn is_enumerant(kind: OperandKind, number: u32) -> bool {
    match kind {
        OperandKind::LiteralInteger => true,
        OperandKind::FPFastMathMode => number < 32,
        OperandKind::FunctionParameterAttribute => number < 8,
        OperandKind::IdScope | OperandKind::LoadCacheControl => number < 5,
        OperandKind::FPRoundingMode | OperandKind::StoreCacheControl | OperandKind::HostAccessQualifier => {
            number < 4
        }
        OperandKind::NamedMaximumNumberOfRegisters => number == 0,
        OperandKind::AccessQualifier => number < 3,
        OperandKind::FPDenormMode
        | OperandKind::FPOperationMode
        | OperandKind::InitializationModeQualifier => number < 2,
        _ => false,
    }
}

impl Builder<'_> {
    /// Imports or exports this global, as its linkage says.
    pub fn link(&mut self, id: Id) -> Result<()> {
        let (global, name) = (&self.module[self.global], self.module.name(self.global));
        let linkage = match global.linkage {
            _ if is_imported(global) => LinkageType::Import,
            Linkage::Internal | Linkage::Private | Linkage::AvailableExternally => return Ok(()),
            Linkage::LinkOnceOdr | Linkage::WeakOdr if self.try_extension("SPV_KHR_linkonce_odr") => {
                LinkageType::LinkOnceODR
            }
            _ => LinkageType::Export,
        };
        if !code::is_string(name) {
            refuse!("the name of a symbol that is linked must be UTF-8 with no zero byte, and below 256 KB");
        }
        self.require(Capability::Linkage, "linkage")?;
        let operands: Words = code::string(name).chain([Word::from(linkage as u32)]).collect();
        self.decorate(id, Decoration::LinkageAttributes, &operands);
        Ok(())
    }

    pub fn function_control(&mut self, function: &Function) -> FunctionControl {
        let set = self.pools.function_attrs(function.attributes);
        let mut control = FunctionControl::NONE;
        control.set(FunctionControl::INLINE, set.has(AttrKind::AlwaysInline));
        control.set(FunctionControl::DONT_INLINE, set.has(AttrKind::NoInline));
        control.set(
            FunctionControl::OPT_NONE_EXT,
            set.has(AttrKind::OptimizeNone) && self.try_capability(Capability::OptNoneEXT),
        );
        // These two let a consumer move a call, which one that talks to other work-items does not allow.
        if !set.has(AttrKind::Convergent) {
            control.set(FunctionControl::CONST, set.memory().anywhere().is_empty());
            control.set(FunctionControl::PURE, set.memory().anywhere() == ModRef::READ);
        }
        control
    }

    pub fn decorate_function(&mut self, id: Id, function: &Function) -> Result<()> {
        self.name(id, self.module.name(self.global));
        if !is_kernel(self.module, self.global) {
            self.link(id)?;
        }
        self.decorate_global(id, Target::Function)?;
        let attributes = self.pools.attr_list(function.attributes);
        let key = self.pools.find_symbol("referenced-indirectly");
        if key.and_then(|key| self.pools.attr_set(attributes.function).string(key)).is_some() {
            self.decorate_as_asked(id, Target::Function, Decoration::ReferencedIndirectlyINTEL, &[])?;
        }
        let result = self.signature_parts(self.global)?.0;
        self.decorate_extension(Val { id, ty: result }, self.pools.attr_set(attributes.ret));
        let [names, qualifiers, requested] =
            ["kernel_arg_name", "kernel_arg_type_qual", "spirv.ParameterDecorations"]
                .map(|name| self.cx.kinds.attachment(self.module, self.global, name));
        for position in 0..self.values.len() {
            let (param, set) = (self.values[position], self.pools.attr_set(attributes.param(position)));
            let name = names.string(position).or(self.body.name(Value::arg(position as u32)));
            self.name(param.id, name.unwrap_or_default());
            self.decorate_extension(param, set);
            if let Shape::Pointer(..) = self.shape(param.ty) {
                self.decorate_pointer(param.id, set, qualifiers.string(position).unwrap_or_default());
            }
            self.decorate_as_annotated(param.id, Target::Parameter(param), Value::arg(position as u32))?;
            if let Some(list) = requested.tuple(position) {
                self.decorate_as_listed(param.id, Target::Parameter(param), list)?;
            }
        }
        Ok(())
    }

    fn add_attribute(&mut self, id: Id, attribute: FunctionParameterAttribute) {
        self.decorate(id, Decoration::FuncParamAttr, words![attribute as u32]);
    }

    fn decorate_extension(&mut self, value: Val, set: &AttrSet) {
        use FunctionParameterAttribute::{Sext, Zext};
        for (kind, attribute) in [(AttrKind::ZExt, Zext), (AttrKind::SExt, Sext)] {
            if set.has(kind) && matches!(self.shape(value.ty), Shape::Int(_) | Shape::Bool) {
                self.add_attribute(value.id, attribute);
            }
        }
    }

    /// `dereferenceable` is left out: it is a lower bound, and `MaxByteOffset` an upper one.
    fn decorate_pointer(&mut self, id: Id, set: &AttrSet, qualifiers: &[u8]) {
        use FunctionParameterAttribute::*;
        let is_qualified = |word: &[u8]| qualifiers.split(|&byte| byte == b' ').any(|part| part == word);
        let attributes = [
            (set.has(AttrKind::ByVal), ByVal),
            (set.has(AttrKind::StructRet), Sret),
            (set.has(AttrKind::NoAlias) || is_qualified(b"restrict"), NoAlias),
            (set.captures() == Captures::NONE, NoCapture),
            (set.has(AttrKind::ReadOnly), NoWrite),
            (set.has(AttrKind::ReadNone), NoReadWrite),
        ];
        attributes.into_iter().filter(|entry| entry.0).for_each(|entry| self.add_attribute(id, entry.1));
        if is_qualified(b"volatile") {
            self.decorate(id, Decoration::Volatile, &[]);
        }
        if let Some(bytes) = set.int(AttrKind::Alignment) {
            self.decorate(id, Decoration::Alignment, words![bytes.min(1 << 31) as u32]);
        }
    }

    /// Puts on this function or variable what the input asks for.
    pub fn decorate_global(&mut self, id: Id, target: Target) -> Result<()> {
        self.decorate_as_annotated(id, target, self.global.into())?;
        self.decorate_as_listed(
            id,
            target,
            self.cx.kinds.attachment(self.module, self.global, "spirv.Decorations"),
        )
    }

    /// Puts on the result of an instruction what the input asks for. If its id is not its own, it is copied first.
    pub fn decorate_result(&mut self, inst: InstId, value: Val, is_own: bool) -> Result<Val> {
        let list = self.cx.kinds.decorations.and_then(|kind| self.body.attachment(inst, kind));
        if list.is_none() && self.cx.annotations.of(self.global, inst.into()).is_empty() {
            return Ok(value);
        }
        let (value, op) = match is_own {
            true => (value, self.body[inst].op),
            false => (self.op(Op::CopyObject, value.ty, words![value]), attrium_ir::Op::Freeze),
        };
        if let Some(list) = list {
            self.decorate_as_listed(value.id, Target::Result(value, op), Operands::of(self.module, list))?;
        }
        // Drivers take whatever is annotated for a pointer, and reject an integer. So it is made one for a moment.
        let fits_address = matches!(self.shape(value.ty), &Shape::Int(bits) if bits <= self.cx.address_bits);
        if fits_address && !self.cx.annotations.of(self.global, inst.into()).is_empty() {
            let ty = self.ty(TypeId::PTR)?;
            let pointer = self.op(Op::ConvertUToPtr, ty, words![value]);
            self.decorate_as_annotated(pointer.id, Target::Result(pointer, op), inst.into())?;
            return Ok(self.op(Op::ConvertPtrToU, value.ty, words![pointer]));
        }
        self.decorate_as_annotated(value.id, Target::Result(value, op), inst.into())?;
        Ok(value)
    }

    fn decorate_as_annotated(&mut self, id: Id, target: Target, value: Value) -> Result<()> {
        self.cx.annotations.of(self.global, value).iter().try_for_each(|decoration| {
            let operands: Words = decoration.operands.iter().map(|&word| word.into()).collect();
            self.decorate_as_asked(id, target, decoration.kind, &operands)
        })
    }

    /// Each entry is the number of a decoration, and then its operands.
    fn decorate_as_listed(&mut self, id: Id, target: Target, list: Operands<'_>) -> Result<()> {
        for entry in list.tuples() {
            let Some(number) = entry.int(0) else {
                refuse!("a decoration in metadata must start with its number")
            };
            // Metadata has only constants, for which the forms with literals serve.
            let kind = Decoration::from_u32(number).map(|kind| match kind {
                Decoration::AlignmentId => Decoration::Alignment,
                Decoration::MaxByteOffsetId => Decoration::MaxByteOffset,
                _ => kind,
            });
            match kind {
                // These follow from the IR itself.
                Some(Decoration::LinkageAttributes | Decoration::BuiltIn | Decoration::SpecId) => {}
                Some(kind) => match literal_operands(&Operand::Decoration(kind), entry, 1) {
                    Some(operands) => self.decorate_as_asked(id, target, kind, &operands)?,
                    None if number >= FIRST_EXTENSION => {}
                    None => refuse!("the decoration {kind:?} in metadata has the wrong operands"),
                },
                None if number >= FIRST_EXTENSION => {}
                None => refuse!("there is no decoration {number}"),
            }
        }
        Ok(())
    }

    /// Adds a decoration that the input names. One that says nothing of such a target, or that the options do not
    /// allow, is left out, unless it changes what is computed.
    pub fn decorate_as_asked(
        &mut self,
        id: Id,
        target: Target,
        kind: Decoration,
        operands: &[Word],
    ) -> Result<()> {
        use attrium_ir::{BinaryOp::*, CastOp::*, Op::*};
        let (value, op) = match target {
            Target::Parameter(value) => (Some(value), None),
            // An operation on Booleans has become another instruction, to which its flags do not apply.
            Target::Result(value, op) => {
                (Some(value), Some(op).filter(|op| matches!(op, FCmp(_)) || !self.is_bool(value.ty)))
            }
            Target::Function | Target::Variable { .. } => (None, None),
        };
        let is_pointer = matches!(target, Target::Variable { .. })
            || value.is_some_and(|value| matches!(self.shape(value.ty), Shape::Pointer(..)));
        let is_memory = is_pointer && matches!(op, None | Some(Alloca { .. }));
        let is_int = value.is_some_and(|value| self.is_int(value.ty));
        let fits = match kind {
            Decoration::Restrict | Decoration::Aliased | Decoration::Volatile | Decoration::Coherent => {
                is_memory
            }
            Decoration::Constant => matches!(target, Target::Variable { .. }),
            Decoration::Alignment => {
                is_pointer && matches!(operands, [Word::Literal(bytes)] if bytes.is_power_of_two())
            }
            Decoration::MaxByteOffset => is_pointer && self.try_version(Version::V1_1),
            Decoration::FuncParamAttr => matches!(target, Target::Parameter(_)),
            Decoration::FPFastMathMode => {
                matches!(op, Some(Binary(FAdd | FSub | FMul | FDiv | FRem) | FCmp(_) | FNeg))
            }
            Decoration::NoSignedWrap | Decoration::NoUnsignedWrap => {
                is_int && matches!(op, Some(Binary(Add | Sub | Mul | Shl))) && self.try_wrap_decorations()
            }
            Decoration::FPRoundingMode
                if matches!(op, Some(Cast(FpTrunc | FpExt | FpToSi | FpToUi | SiToFp | UiToFp))) =>
            {
                true
            }
            Decoration::SaturatedConversion
                if is_int && matches!(op, Some(Cast(FpToSi | FpToUi | Trunc))) =>
            {
                true
            }
            Decoration::FPRoundingMode | Decoration::SaturatedConversion => {
                refuse!("only a conversion can have {kind:?}")
            }
            Decoration::UserSemantic => {
                self.try_version(Version::V1_4) || self.try_extension("SPV_GOOGLE_hlsl_functionality1")
            }
            Decoration::Uniform => {
                !matches!(target, Target::Function) && self.try_capability(Capability::UniformDecoration)
            }
            Decoration::UniformId => {
                if let (&[Word::Literal(scope)], false) = (operands, matches!(target, Target::Function))
                    && self.try_version(Version::V1_4)
                    && self.try_capability(Capability::UniformDecoration)
                {
                    let scope = self.uint(scope);
                    self.decorate(id, kind, words![scope]);
                }
                false
            }
            Decoration::CacheControlLoadINTEL | Decoration::CacheControlStoreINTEL => {
                let address =
                    || matches!(target, Target::Variable { .. }).then(|| self.variable_address(self.global));
                let pointer = value.map(Ok).or_else(address).transpose()?;
                pointer.is_some_and(|pointer| self.is_cached(pointer, kind))
                    && self.try_capability(Capability::CacheControlsINTEL)
            }
            Decoration::HostAccessINTEL
            | Decoration::ImplementInRegisterMapALTERA
            | Decoration::InitModeALTERA => {
                matches!(target, Target::Variable { is_initialized } if is_initialized || kind != Decoration::InitModeALTERA)
                    && self.try_vendor_capability(&Operand::Decoration(kind))
            }
            Decoration::FunctionRoundingModeINTEL
            | Decoration::FunctionDenormModeINTEL
            | Decoration::FunctionFloatingPointModeINTEL => {
                self.require(Capability::FunctionFloatControlINTEL, &format!("the decoration {kind:?}"))?;
                true
            }
            _ => self.try_vendor_capability(&Operand::Decoration(kind)),
        };
        if fits {
            self.decorate(id, kind, operands);
        }
        Ok(())
    }

    /// Declares what a decoration or an execution mode of an extension for kernels needs, if that is allowed.
    pub fn try_vendor_capability(&mut self, kind: &Operand) -> bool {
        kind.required_capabilities().into_iter().any(|capability| {
            let name = format!("{capability:?}");
            (name.ends_with("INTEL") || name.ends_with("ALTERA")) && self.try_capability(capability)
        })
    }
}
