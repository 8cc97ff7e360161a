//! The instructions that define an item, and the capabilities that they need.

use attrium_ir::{ConstantKind, FloatKind, Type};
use rspirv::spirv::{
    AccessQualifier, Capability, Decoration, Dim, FPEncoding, LinkageType, Op, StorageClass,
};

use super::Result;
use super::builder::Context;
use super::code::{self, Code, Id, Word};
use super::items::{Item, Shape};
use super::needs::Needs;
use crate::grammar;

/// The sections of a module that items add to.
#[derive(Default)]
pub struct Sections {
    pub imports: Code,
    pub strings: Code,
    pub names: Code,
    pub decorations: Code,
    /// Alias domains, scopes and lists.
    pub aliasing: Code,
    /// Types, constants and variables.
    pub globals: Code,
    pub needs: Needs,
}

/// The items that the instruction of `item` refers to. Those of a global are in its unit.
pub fn operands(item: &Item) -> Vec<usize> {
    let ids = match item {
        Item::Type(
            Shape::Vector(ty, _) | Shape::Pointer(_, ty) | Shape::Image(ty, _) | Shape::SampledImage(ty),
        )
        | Item::BuiltIn(_, ty) => vec![ty.0],
        Item::Type(Shape::Array(element, len)) => vec![element.0, *len],
        Item::Type(Shape::Struct(members, _)) => members.iter().map(|member| member.0).collect(),
        Item::Type(Shape::Function(result, params)) => {
            [result].into_iter().chain(params).map(|ty| ty.0).collect()
        }
        Item::Constant(constant) => {
            return words![constant.ty]
                .iter()
                .chain(&constant.operands)
                .filter_map(|word| word.as_item())
                .collect();
        }
        Item::ReadOnly(ty, contents) => vec![ty.0, contents.id],
        Item::Type(Shape::Matrix(element, sizes)) => {
            [element.0].into_iter().chain(sizes.map(|size| size.id)).collect()
        }
        Item::Asm(ids, _) => ids.to_vec(),
        Item::Aliasing(_, _, ids) => ids.to_vec(),
        Item::Type(_)
        | Item::Global(_)
        | Item::String(_)
        | Item::Import(_)
        | Item::AsmTarget
        | Item::Debug(..) => Vec::new(),
    };
    ids.into_iter().filter_map(Id::as_item).collect()
}

fn capabilities(cx: &Context<'_>, item: &Item) -> Vec<Capability> {
    use Capability::*;
    match item {
        Item::Type(Shape::Int(8)) => vec![Int8],
        Item::Type(Shape::Int(16)) => vec![Int16],
        Item::Type(Shape::Int(64)) => vec![Int64],
        Item::Type(Shape::Float(FloatKind::Half)) => vec![Float16Buffer],
        Item::Type(Shape::Float(FloatKind::BFloat)) => vec![BFloat16TypeKHR],
        Item::Type(Shape::Float(FloatKind::Double)) => vec![Float64],
        Item::Type(Shape::Vector(_, 8 | 16)) => vec![Vector16],
        Item::Type(Shape::Pointer(StorageClass::Generic, _)) => vec![GenericPointer],
        Item::Type(Shape::Image(_, [dim, .., access])) => {
            let needed = [
                (true, ImageBasic),
                (*dim == Dim::Dim1D as u32, Sampled1D),
                (*dim == Dim::DimBuffer as u32, SampledBuffer),
                (*access == AccessQualifier::ReadWrite as u32, ImageReadWrite),
            ];
            needed.into_iter().filter(|entry| entry.0).map(|entry| entry.1).collect()
        }
        Item::Type(Shape::Matrix(element, _)) => match cx.items.shape(*element) {
            Shape::Float(FloatKind::BFloat) => vec![CooperativeMatrixKHR, BFloat16CooperativeMatrixKHR],
            Shape::Float(FloatKind::Half) => vec![CooperativeMatrixKHR, Float16],
            _ => vec![CooperativeMatrixKHR],
        },
        Item::Type(Shape::Pipe(_)) => vec![Pipes],
        Item::Type(Shape::Handle(op)) => grammar::instruction(*op).capabilities.to_vec(),
        Item::Constant(constant) => grammar::instruction(constant.op).capabilities.to_vec(),
        Item::BuiltIn(..) => vec![Linkage],
        _ => Vec::new(),
    }
}

impl Sections {
    /// Adds the definition of an item, after those of its operands.
    pub fn define(&mut self, cx: &Context<'_>, index: usize) -> Result<()> {
        let (item, id) = (cx.items.get(index), Id::item(index));
        for capability in capabilities(cx, item) {
            self.needs.capability(cx.options, capability, "a type or a constant")?;
        }
        match item {
            Item::Type(shape) => self.define_type(cx, id, shape),
            Item::Constant(constant) => {
                self.globals.push_with(
                    constant.op,
                    words![constant.ty, id],
                    constant.operands.iter().copied(),
                );
                if let Some(number) = constant.spec_id {
                    self.decorations.push(Op::Decorate, words![id, Decoration::SpecId as u32, number]);
                }
            }
            &Item::BuiltIn(builtin, ty) => {
                let name = format!("__spirv_BuiltIn{builtin:?}");
                self.globals.push(Op::Variable, words![ty, id, StorageClass::Input as u32]);
                self.names.push_with(Op::Name, words![id], code::string(name.as_bytes()));
                self.decorations.push(Op::Decorate, words![id, Decoration::BuiltIn as u32, builtin as u32]);
                self.decorations.push(Op::Decorate, words![id, Decoration::Constant as u32]);
                let linkage = code::string(name.as_bytes()).chain([Word::from(LinkageType::Import as u32)]);
                self.decorations.push_with(
                    Op::Decorate,
                    words![id, Decoration::LinkageAttributes as u32],
                    linkage,
                );
            }
            &Item::ReadOnly(ty, contents) => {
                self.globals
                    .push(Op::Variable, words![ty, id, StorageClass::UniformConstant as u32, contents]);
                self.decorations.push(Op::Decorate, words![id, Decoration::Constant as u32]);
            }
            Item::String(text) => self.strings.push_with(Op::String, words![id], code::string(text)),
            Item::Import(name) => {
                self.imports.push_with(Op::ExtInstImport, words![id], code::string(name.as_bytes()))
            }
            Item::AsmTarget => self.globals.push_with(
                Op::AsmTargetINTEL,
                words![id],
                code::string(cx.module.pools.bytes(cx.module.triple)),
            ),
            &Item::Asm([result, signature, target], source) => {
                let pools = &cx.module.pools;
                let Some(ConstantKind::InlineAsm(asm)) = pools.constant_kind(source) else {
                    unreachable!("it was made of one")
                };
                let texts =
                    [asm.text, asm.constraints].into_iter().flat_map(|text| code::string(pools.bytes(text)));
                self.globals.push_with(Op::AsmINTEL, words![result, id, signature, target], texts);
                if asm.side_effects {
                    self.decorations.push(Op::Decorate, words![id, Decoration::SideEffectsINTEL as u32]);
                }
            }
            Item::Aliasing(op, _, ids) => {
                self.aliasing.push_with(*op, words![id], ids.iter().map(|&id| id.into()))
            }
            Item::Global(_) | Item::Debug(..) => {}
        }
        Ok(())
    }

    fn define_type(&mut self, cx: &Context<'_>, id: Id, shape: &Shape) {
        let (code, pools) = (&mut self.globals, &cx.module.pools);
        let printable = |name| Some(pools.bytes(name)).filter(|text| code::is_string(text));
        match *shape {
            Shape::Void => code.push(Op::TypeVoid, words![id]),
            Shape::Bool => code.push(Op::TypeBool, words![id]),
            Shape::Int(bits) => code.push(Op::TypeInt, words![id, bits, 0]),
            Shape::Float(FloatKind::BFloat) => {
                code.push(Op::TypeFloat, words![id, 16, FPEncoding::BFloat16KHR as u32])
            }
            Shape::Float(kind) => code.push(Op::TypeFloat, words![id, kind.bits()]),
            Shape::Vector(scalar, lanes) => code.push(Op::TypeVector, words![id, scalar, lanes]),
            Shape::Array(element, len) => code.push(Op::TypeArray, words![id, element, len]),
            Shape::Struct(ref members, source) => {
                code.push_with(Op::TypeStruct, words![id], members.iter().map(|&member| member.into()));
                let Some(source) = source else { return };
                if pools.struct_body(source).is_some_and(|body| body.packed) {
                    self.decorations.push(Op::Decorate, words![id, Decoration::CPacked as u32]);
                }
                if let Type::Named(name) = *pools.ty(source)
                    && let Some(name) = printable(name)
                {
                    self.names.push_with(Op::Name, words![id], code::string(name));
                }
            }
            Shape::Incomplete(name) => {
                code.push_with(Op::TypeOpaque, words![id], code::string(printable(name).unwrap_or_default()))
            }
            Shape::Pointer(class, pointee) => code.push(Op::TypePointer, words![id, class as u32, pointee]),
            Shape::Function(result, ref params) => {
                code.push_with(
                    Op::TypeFunction,
                    words![id, result],
                    params.iter().map(|&param| param.into()),
                );
            }
            Shape::Image(sampled, operands) => {
                code.push_with(Op::TypeImage, words![id, sampled], operands.map(Word::from))
            }
            Shape::SampledImage(image) => code.push(Op::TypeSampledImage, words![id, image]),
            Shape::Matrix(element, sizes) => {
                code.push_with(Op::TypeCooperativeMatrixKHR, words![id, element], sizes.map(Word::from))
            }
            Shape::Pipe(access) => code.push(Op::TypePipe, words![id, access]),
            Shape::Handle(op) => code.push(op, words![id]),
        }
    }
}
