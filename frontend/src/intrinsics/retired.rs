//! Intrinsics of single targets that kept their name while their type changed.
//!
//! LLVM rewrites the calls of an old declaration when it reads them. Until then it counts as an unknown intrinsic.

use attrium_ir::{FunctionType, Pools, TypeId};

use super::type_suffix;

/// Whether LLVM takes a declaration of `llvm.NAME` that does not match its signature for an old one.
pub(super) fn is_retired(pools: &Pools, name: &str, ty: &FunctionType) -> bool {
    let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let (count, last) = (ty.params.len(), ty.params.last().copied());
    let is_shared = |ty: Option<&TypeId>| ty.and_then(|&ty| pools.address_space(ty)) == Some(3);
    match name {
        "x86.rdtscp" => count == 1,
        "x86.sse41.insertps" | "x86.sse41.dppd" | "x86.sse41.dpps" | "x86.sse41.mpsadbw" => {
            last == Some(TypeId::I32)
        }
        "x86.avx.dp.ps.256" | "x86.avx2.mpsadbw" => last == Some(TypeId::I32),
        "x86.xop.vfrcz.ss" | "x86.xop.vfrcz.sd" => count == 2,
        _ if starts(&["x86.xop.vpermil2"]) => count == 4 && ty.params[2] == ty.ret,
        _ if starts(&["x86.avx512.mask.cmp.p"]) => pools.int_bits(ty.ret).is_some(),
        "arm.mve.vctp64" => type_suffix(pools, ty.ret) == b"v4i1",
        _ if starts(&["riscv.aes32", "riscv.sm4"]) => count == 3 && last == Some(TypeId::I8),
        "nvvm.mapa.shared.cluster" => is_shared(Some(&ty.ret)),
        "nvvm.cp.async.bulk.global.to.shared.cluster" | "nvvm.cp.async.bulk.shared.cta.to.cluster" => {
            is_shared(ty.params.first())
        }
        _ if starts(&["nvvm.cp.async.bulk.tensor.g2s.tile", "nvvm.cp.async.bulk.tensor.g2s.im2col"]) => {
            is_shared(ty.params.first()) || last == Some(TypeId::I1)
        }
        "amdgcn.wmma.i32.16x16x64.iu8" => count == 7,
        "amdgcn.swmmac.i32.16x16x128.iu8" => count == 8,
        _ => false,
    }
}
