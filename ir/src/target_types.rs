//! What may be done with a `target("...")` type. With one that LLVM does not know, nothing but pass it on.

use crate::{Pools, Type, TypeId};

/// It has a size, so it can be loaded and stored.
pub const SIZED: u8 = 1;
/// A global variable may hold it.
pub const GLOBAL: u8 = 2;
/// An `alloca` or a `byval` argument may hold it.
pub const LOCAL: u8 = 4;
/// It has a `zeroinitializer`.
pub const ZERO: u8 = 8;
/// Its size is a multiple of `vscale`.
pub const SCALABLE: u8 = 16;
/// A vector may hold it.
pub const LANE: u8 = 32;

/// The properties of `ty`, if it is a target's type.
pub fn properties(pools: &Pools, ty: TypeId) -> Option<u8> {
    let Type::Target { name, .. } = *pools.ty(ty) else { return None };
    Some(match pools.bytes(name) {
        b"spirv.IntegralConstant" | b"spirv.Literal" => 0,
        b"spirv.Padding" | b"dx.Padding" | b"amdgcn.named.barrier" => SIZED | GLOBAL,
        b"spirv.Image" | b"spirv.SignedImage" | b"spirv.Type" => SIZED | GLOBAL | LOCAL,
        name if name.starts_with(b"dx.") => SIZED | GLOBAL | LOCAL,
        name if name.starts_with(b"spirv.") => SIZED | GLOBAL | LOCAL | ZERO,
        b"aarch64.svcount" | b"riscv.vector.tuple" => SIZED | LOCAL | ZERO | SCALABLE,
        b"wasm.externref" | b"wasm.funcref" => SIZED | GLOBAL | LOCAL | ZERO,
        b"llvm.test.vectorelement" => SIZED | LOCAL | LANE,
        _ => 0,
    })
}

/// How many types and how many numbers must follow this name, where that is fixed.
pub fn parameter_counts(name: &[u8]) -> Option<(usize, usize)> {
    match name {
        b"aarch64.svcount" => Some((0, 0)),
        b"riscv.vector.tuple" => Some((1, 1)),
        b"amdgcn.named.barrier" => Some((0, 1)),
        _ => None,
    }
}
