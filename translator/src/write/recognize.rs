//! Recognises kernels, and built-in functions, variables and types.

use std::rc::Rc;

use attrium_ir::{
    CallingConv, FloatKind, Global, GlobalId, GlobalKind, Linkage, Module, Pools, Through, Type, TypeId,
    Value,
};
use rspirv::spirv::BuiltIn;

use crate::opencl::builtins::PIPES;
use crate::opencl::mangling::{self, CType};

/// A declaration whose name may be that of a built-in.
#[derive(Clone, Copy, Debug)]
pub enum Builtin<'a> {
    Variable(BuiltIn),
    /// A function of OpenCL C, with a bit for each parameter that is unsigned.
    OpenCl {
        name: &'a str,
        unsigned: u32,
    },
    /// What follows `__spirv_`.
    Spirv(&'a str),
}

pub fn builtin_variable(name: &str) -> Option<BuiltIn> {
    name.strip_prefix("BuiltIn")?.parse().ok()
}

pub fn classify(module: &Module, id: GlobalId) -> Option<Builtin<'_>> {
    let symbol = std::str::from_utf8(module.name(id)).ok().filter(|_| module[id].is_declaration())?;
    let demangled = mangling::demangle(symbol);
    let name = demangled.as_ref().map_or(symbol, |demangled| demangled.0);
    match (name.strip_prefix("__spirv_"), demangled) {
        (name, _) if module[id].variable().is_some() => builtin_variable(name?).map(Builtin::Variable),
        (Some(name), _) => Some(Builtin::Spirv(name)),
        (None, Some((_, params))) => {
            let unsigned = params
                .iter()
                .take(32)
                .rev()
                .fold(0, |bits, param| bits << 1 | u32::from(param.is_unsigned()));
            Some(Builtin::OpenCl { name, unsigned })
        }
        // What clang calls by itself is not mangled.
        (None, None) => {
            (name == "printf" || name.starts_with("__")).then_some(Builtin::OpenCl { name, unsigned: 0 })
        }
    }
}

/// The opaque types of a built-in that its symbol does not give: the slot, in which 0 is the result, and the type.
pub fn handles(name: &str) -> Vec<(usize, &'static str, &'static [u32])> {
    let is_pipe = PIPES.iter().any(|entry| entry.0 == name);
    let access: &[u32] = if name.contains("write") || name.ends_with("_wo") { &[1] } else { &[0] };
    match name {
        "__translate_sampler_initializer" => vec![(0, "Sampler", &[])],
        "async_work_group_copy" | "async_work_group_strided_copy" | "GroupAsyncCopy" => {
            vec![(0, "Event", &[])]
        }
        "get_default_queue" | "GetDefaultQueue" => vec![(0, "Queue", &[])],
        "create_user_event" | "CreateUserEvent" => vec![(0, "DeviceEvent", &[])],
        _ if name.starts_with("__enqueue_kernel") => vec![(1, "Queue", &[])],
        _ if is_pipe && name.contains("reserve") => vec![(0, "ReserveId", &[]), (1, "Pipe", access)],
        _ if is_pipe && (name.contains("commit") || name.ends_with('4')) => {
            vec![(1, "Pipe", access), (2, "ReserveId", &[])]
        }
        _ if is_pipe => vec![(1, "Pipe", access)],
        _ => Vec::new(),
    }
}

/// The number or vector of OpenCL C that `text` starts with, such as `uchar4`, and the rest.
pub fn split_type_name(text: &str) -> Option<(CType, &str)> {
    let end = text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len());
    let (name, rest) = text.split_at(end);
    let int = |bits| CType::Int { bits, signed: !name.starts_with('u') };
    let scalar = match name {
        "char" | "uchar" => int(8),
        "short" | "ushort" => int(16),
        "int" | "uint" => int(32),
        "long" | "ulong" => int(64),
        "half" => CType::Half,
        "float" => CType::Float,
        "double" => CType::Double,
        _ => return None,
    };
    let (lanes, rest) = split_lanes(rest)?;
    Some((if lanes == 1 { scalar } else { CType::Vector(Rc::new(scalar), lanes) }, rest))
}

/// The type of the IR for a number or a vector of OpenCL C.
pub fn number_type(pools: &Pools, ty: &CType) -> Option<TypeId> {
    Some(match ty.unqualified() {
        CType::Int { bits, .. } => pools.int_type(*bits),
        CType::Half => pools.intern_type(Type::Float(FloatKind::Half)),
        CType::BFloat => pools.intern_type(Type::Float(FloatKind::BFloat)),
        CType::Float => TypeId::FLOAT,
        CType::Double => TypeId::DOUBLE,
        &CType::Vector(ref element, len) => {
            pools.intern_type(Type::Vector { element: number_type(pools, element)?, len, scalable: false })
        }
        _ => return None,
    })
}

/// The length of a vector that `text` starts with, or 1 if it starts with no number, and the rest.
pub fn split_lanes(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let lanes = digits.parse().ok().filter(|lanes| matches!(lanes, 2 | 3 | 4 | 8 | 16));
    Some((if digits.is_empty() { 1 } else { lanes? }, rest))
}

/// The global behind aliases and casts of pointers.
pub fn underlying_global(module: &Module, value: Value) -> Option<GlobalId> {
    let base = module.pointer_base(None, value, Through::CASTS | Through::ALIASES).as_global();
    base.filter(|&id| !matches!(module[id].kind, GlobalKind::Alias(_)))
}

/// Whether another module has the definition. A copy may stand for it only if neither can be written.
pub fn is_imported(global: &Global) -> bool {
    let is_written = global.variable().is_some_and(|variable| !variable.constant);
    global.is_declaration() || (global.linkage == Linkage::AvailableExternally && is_written)
}

/// Whether `id` is the definition of a kernel.
pub fn is_kernel(module: &Module, id: GlobalId) -> bool {
    module[id]
        .function()
        .is_some_and(|function| function.calling_conv == CallingConv::SPIR_KERNEL && function.body.is_some())
}
