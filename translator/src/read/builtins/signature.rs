//! The types that OpenCL C would give the arguments of a built-in function, which its symbol encodes.

use std::rc::Rc;

use attrium_ir::{FloatKind, Pools, Type, TypeId};

use crate::opencl::mangling::CType;
use crate::opencl::opaque::{self, Image};
use crate::read::binary::Id;
use crate::read::lower::{Lowering, Operand};

/// How many pointers to pointers are followed. A pointer type may point to itself.
const MAX_INDIRECTIONS: u32 = 3;

pub struct Argument {
    pub operand: Operand,
    pub c_type: CType,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    OpenCl,
    SpirvIr,
}

impl Argument {
    /// An argument whose type is an enumeration or a struct called `name`.
    pub fn named(operand: Operand, name: &str) -> Self {
        Self { operand, c_type: CType::Named(name.into()) }
    }

    /// The same pointer, to the type that `change` makes of its pointee, with these qualifiers.
    pub fn pointing_to(self, change: impl FnOnce(CType) -> CType, is_const: bool, is_volatile: bool) -> Self {
        let CType::Pointer(pointee) = &self.c_type else { return self };
        let space = if let CType::Qualified { space, .. } = **pointee { space } else { 0 };
        Self {
            c_type: CType::pointer(change(pointee.unqualified().clone()), space, is_const, is_volatile),
            ..self
        }
    }

    pub fn pointing_to_const(self) -> Self {
        self.pointing_to(|pointee| pointee, true, false)
    }
}

impl Lowering<'_> {
    pub(super) fn argument_in(&self, dialect: Dialect, operand: Operand, is_signed: bool) -> Argument {
        Argument {
            operand,
            c_type: self.c_type(dialect, operand.ty, operand.declared, is_signed, MAX_INDIRECTIONS),
        }
    }

    /// An argument of a function of OpenCL C.
    pub(super) fn argument(&self, operand: Operand, is_signed: bool) -> Argument {
        self.argument_in(Dialect::OpenCl, operand, is_signed)
    }

    /// A pointer to values of type `pointee`, whatever SPIR-V declares: that may be nothing.
    pub(super) fn pointer_to(&self, pointer: Argument, pointee: TypeId, is_signed: bool) -> Argument {
        pointer.pointing_to(|_| self.c_type(Dialect::OpenCl, pointee, 0, is_signed, 0), false, false)
    }

    fn c_type(&self, dialect: Dialect, ty: TypeId, declared: Id, signed: bool, indirections: u32) -> CType {
        match *self.pools.ty(ty) {
            Type::Int(1) => CType::Bool,
            Type::Int(bits) => CType::Int { bits, signed },
            Type::Float(FloatKind::Half) => CType::Half,
            Type::Float(FloatKind::BFloat) => CType::BFloat,
            Type::Float(FloatKind::Float) => CType::Float,
            Type::Float(_) => CType::Double,
            Type::Vector { element, len, .. } => {
                CType::Vector(Rc::new(self.c_type(dialect, element, 0, signed, 0)), len)
            }
            Type::Ptr(space) => {
                let id = self.context.pointee_id(declared).filter(|_| indirections > 0);
                let pointee = id.and_then(|id| {
                    Some(self.c_type(dialect, self.context.ty(id).ok()?, id, signed, indirections - 1))
                });
                CType::pointer(pointee.unwrap_or(CType::Void), space, false, false)
            }
            Type::Target { .. } => {
                match opencl_opaque_name(self.pools, ty).filter(|_| dialect == Dialect::OpenCl) {
                    Some(name) => CType::Named(name.into()),
                    None => {
                        let (name, space) = spirv_opaque_name(self.pools, ty);
                        CType::pointer(CType::Named(name.into()), space, false, false)
                    }
                }
            }
            Type::Void | Type::Function(_) => CType::Void,
            _ => CType::Named(source_name(self.pools, ty, signed).trim_start_matches("struct ").into()),
        }
    }
}

fn opencl_opaque_name(pools: &Pools, ty: TypeId) -> Option<String> {
    match opaque::target_parts(pools, ty)? {
        ("Image", _, operands) => Some(Image::from_operands(operands)?.mangled_name()),
        ("Pipe", ..) => Some("ocl_pipe".into()),
        (name, ..) => opaque::SIMPLE.iter().find(|entry| entry.0 == name).map(|entry| entry.1.into()),
    }
}

/// The struct that an opaque type was before IR had target types, and the address space that it lay in.
pub fn spirv_opaque_name(pools: &Pools, ty: TypeId) -> (String, u32) {
    let (kind, types, ints) = opaque::target_parts(pools, ty).unwrap_or_default();
    let mut name = format!("__spirv_{kind}");
    let is_signed = |ty| (kind, ty) != ("CooperativeMatrixKHR", TypeId::I32);
    let operands =
        types.iter().map(|&ty| source_name(pools, ty, is_signed(ty))).chain(ints.iter().map(u32::to_string));
    for (position, operand) in operands.enumerate() {
        name += if position == 0 { "__" } else { "_" };
        name += &operand;
    }
    let space = match kind {
        "Event" | "DeviceEvent" | "Queue" | "ReserveId" => 0,
        "Sampler" => 2,
        _ => 1,
    };
    (name, space)
}

/// How OpenCL C spells `ty`, as far as it can.
pub fn source_name(pools: &Pools, ty: TypeId, is_signed: bool) -> String {
    let sign = if is_signed { "" } else { "u" };
    match *pools.ty(ty) {
        Type::Int(1) => "bool".into(),
        Type::Int(8) => format!("{sign}char"),
        Type::Int(16) => format!("{sign}short"),
        Type::Int(32) => format!("{sign}int"),
        Type::Int(64) => format!("{sign}long"),
        Type::Int(bits) => format!("{sign}int{bits}_t"),
        Type::Float(kind) => kind.keyword().into(),
        Type::Vector { element, len, .. } => format!("{}{len}", source_name(pools, element, is_signed)),
        Type::Array { .. } => "array".into(),
        Type::Ptr(_) => "void*".into(),
        Type::Named(name) => {
            let name = String::from_utf8_lossy(pools.bytes(name));
            format!("struct {}", name.trim_start_matches("struct."))
        }
        Type::Target { .. } => match opaque::target_parts(pools, ty).unwrap_or_default() {
            ("Image", _, operands) if let Some(image) = Image::from_operands(operands) => {
                image.base_name() + "_t"
            }
            ("Sampler", ..) => "sampler_t".into(),
            ("Event", ..) => "event_t".into(),
            ("DeviceEvent", ..) => "clk_event_t".into(),
            ("Queue", ..) => "queue_t".into(),
            ("ReserveId", ..) => "reserve_id_t".into(),
            _ => spirv_opaque_name(pools, ty).0,
        },
        _ => "void".into(),
    }
}
