//! Writes the table of types.

use attrium_ir::{FloatKind, Pools, Symbol, Type, TypeId};

use super::numbering::Numbering;
use crate::bitcode::stream::BlockWriter;
use crate::codes::ty;

pub fn write(mut block: BlockWriter<'_>, pools: &Pools, numbering: &Numbering) {
    block.define_abbrevs();
    block.record(ty::COUNT, &[numbering.types.len() as u64]);
    for &id in &numbering.types {
        if let Type::Named(name) | Type::Target { name, .. } = *pools.ty(id)
            && name != Symbol::EMPTY
        {
            block.text_record(ty::NAME, &[], pools.bytes(name));
        }
        let (code, fields) = record(pools, id, numbering);
        block.record(code, &fields);
    }
    block.end();
}

fn record(pools: &Pools, id: TypeId, numbering: &Numbering) -> (u32, Vec<u64>) {
    let with_types = |fields: &[u64], types: &[TypeId]| -> Vec<u64> {
        fields.iter().copied().chain(types.iter().map(|&ty| numbering.ty(ty))).collect()
    };
    let code = match pools.ty(id) {
        Type::Void => ty::VOID,
        Type::Label => ty::LABEL,
        Type::Metadata => ty::METADATA,
        Type::Token => ty::TOKEN,
        Type::X86Amx => ty::X86_AMX,
        Type::Float(FloatKind::Half) => ty::HALF,
        Type::Float(FloatKind::BFloat) => ty::BFLOAT,
        Type::Float(FloatKind::Float) => ty::FLOAT,
        Type::Float(FloatKind::Double) => ty::DOUBLE,
        Type::Float(FloatKind::X86Fp80) => ty::X86_FP80,
        Type::Float(FloatKind::Fp128) => ty::FP128,
        Type::Float(FloatKind::PpcFp128) => ty::PPC_FP128,
        &Type::Int(bits) => return (ty::INTEGER, vec![bits.into()]),
        &Type::Byte(bits) => return (ty::BYTE, vec![bits.into()]),
        &Type::Ptr(space) => return (ty::POINTER, vec![space.into()]),
        &Type::Array { element, len } => return (ty::ARRAY, vec![len, numbering.ty(element)]),
        &Type::Vector { element, len, scalable } => {
            return (ty::VECTOR, vec![len.into(), numbering.ty(element), scalable.into()]);
        }
        Type::Struct(body) => return (ty::STRUCT, with_types(&[body.packed.into()], &body.fields)),
        Type::Named(_) => {
            let Some(body) = pools.struct_body(id) else { return (ty::OPAQUE, vec![0]) };
            return (ty::NAMED_STRUCT, with_types(&[body.packed.into()], &body.fields));
        }
        Type::Function(signature) => {
            let start = [signature.variadic.into(), numbering.ty(signature.ret)];
            return (ty::FUNCTION, with_types(&start, &signature.params));
        }
        Type::Target { types, ints, .. } => {
            let mut fields = with_types(&[types.len() as u64], types);
            fields.extend(ints.iter().map(|&int| u64::from(int)));
            return (ty::TARGET, fields);
        }
    };
    (code, Vec::new())
}
