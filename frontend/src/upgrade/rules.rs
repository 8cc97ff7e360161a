//! Which declarations are out of date, and what takes the place of each.

use attrium_ir::{DataLayout, FunctionType, Pools, RmwOp, StructBody, Type, TypeId, Value};

use crate::intrinsics::{Intrinsic, type_suffix};

/// A declaration that the upgraded module needs: an intrinsic's name in the table, and a function type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Wanted {
    pub name: &'static str,
    pub ty: TypeId,
}

/// What happens to the calls of an outdated declaration.
#[derive(Clone, Debug)]
pub(super) enum Rule {
    /// They stay as they are, with this callee.
    Rename(Wanted),
    /// They get these constants after their arguments.
    Append(Wanted, Vec<Value>),
    /// Their arguments and results are cast to the new types.
    Bitcast(Wanted),
    /// The alignment, the fourth argument of a `memcpy` or its like, becomes an attribute.
    MemoryAlign(Wanted),
    /// The alignment of a masked access, which follows the pointer at this position, becomes an attribute.
    MaskedAlign(Wanted, usize),
    /// Their result becomes a literal struct.
    LiteralResult(Wanted),
    /// A lifetime marker loses its size, and must name an `alloca`.
    Lifetime(&'static str),
    /// `vector.splice` goes left or right, by the sign of its offset.
    Splice,
    /// The end of a coroutine gets these constants after its arguments, and no longer tells where it runs.
    CoroutineEnd(Wanted, Vec<Value>),
    /// They become debug records.
    DebugRecord,
    /// They become an `atomicrmw`.
    Atomic(RmwOp),
    /// They become a `load` that is invariant.
    InvariantLoad,
    /// They go.
    Remove,
}

impl Rule {
    /// The declaration that is added even if nothing calls it.
    pub fn declaration(&self) -> Option<Wanted> {
        match *self {
            Self::Rename(wanted)
            | Self::Append(wanted, _)
            | Self::CoroutineEnd(wanted, _)
            | Self::Bitcast(wanted)
            | Self::MemoryAlign(wanted)
            | Self::MaskedAlign(wanted, _)
            | Self::LiteralResult(wanted) => Some(wanted),
            _ => None,
        }
    }
}

/// Names that changed while the types stayed. What follows the old name is kept.
const RENAMED: &[(&str, &str)] = &[
    ("experimental.vector.reduce.v2", "vector.reduce"),
    ("experimental.vector.reduce", "vector.reduce"),
    ("experimental.vector.extract", "vector.extract"),
    ("experimental.vector.insert", "vector.insert"),
    ("experimental.vector.reverse", "vector.reverse"),
    ("experimental.vector.interleave2", "vector.interleave2"),
    ("experimental.vector.deinterleave2", "vector.deinterleave2"),
    ("experimental.vector.partial.reduce", "vector.partial.reduce"),
    ("experimental.stepvector", "stepvector"),
    ("flt.rounds", "get.rounding"),
    ("invariant.group.barrier", "launder.invariant.group"),
    ("aarch64.thread.pointer", "thread.pointer"),
    ("arm.thread.pointer", "thread.pointer"),
    ("aarch64.neon.frintn", "roundeven"),
    ("aarch64.neon.rbit", "bitreverse"),
    ("arm.neon.vrintn", "roundeven"),
    ("arm.neon.vrinta", "round"),
    ("arm.neon.vrintm", "floor"),
    ("arm.neon.vrintp", "ceil"),
    ("arm.neon.vrintx", "rint"),
    ("arm.neon.vrintz", "trunc"),
    ("nvvm.brev32", "bitreverse"),
    ("nvvm.brev64", "bitreverse"),
    ("nvvm.popc.i", "ctpop"),
    ("nvvm.fabs.ftz.f", "nvvm.fabs.ftz"),
    ("nvvm.fabs.f", "nvvm.fabs"),
    ("nvvm.fabs.d", "nvvm.fabs"),
    ("nvvm.bar.sync", "nvvm.barrier.cta.sync.aligned.all"),
    ("nvvm.barrier.n", "nvvm.barrier.cta.sync.aligned.all"),
    ("nvvm.barrier.sync.cnt", "nvvm.barrier.cta.sync.count"),
    ("nvvm.barrier.sync", "nvvm.barrier.cta.sync.all"),
    ("wasm.fma", "wasm.relaxed.madd"),
    ("wasm.fms", "wasm.relaxed.nmadd"),
    ("wasm.laneselect", "wasm.relaxed.laneselect"),
];

/// What follows `base` in `name`, if `name` starts with those whole components.
fn after<'a>(name: &'a str, base: &str) -> Option<&'a str> {
    name.strip_prefix(base).filter(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The declaration of the intrinsic `name` with this type, if that is a valid one.
pub(super) fn wanted(pools: &Pools, name: &str, ty: FunctionType) -> Option<Wanted> {
    let intrinsic = Intrinsic::find(format!("llvm.{name}")).filter(|intrinsic| intrinsic.is_llvm())?;
    intrinsic.matches(pools, &ty).ok()?;
    Some(Wanted { name: intrinsic.name(), ty: pools.intern_type(Type::Function(ty)) })
}

/// The rule for a declaration of `llvm.NAME` whose name or type has changed, a mere suffix aside.
pub(super) fn find(pools: &Pools, name: &str, old: &FunctionType) -> Option<Rule> {
    let is = |base| after(name, base).is_some();
    let is_any = |bases: &[&str]| bases.iter().any(|base| after(name, base).is_some());
    let with_params =
        |name, params: &[TypeId]| wanted(pools, name, FunctionType { params: params.into(), ..old.clone() });
    let append = |name, extra: &[TypeId]| {
        let wanted = with_params(name, &[&old.params, extra].concat())?;
        Some(Rule::Append(wanted, extra.iter().map(|&ty| pools.zero(ty)).collect()))
    };
    let without = |at: usize| with_params(name, &[&old.params[..at], &old.params[at + 1..]].concat());
    let masked = |pointer: usize| Some(Rule::MaskedAlign(without(pointer + 1)?, pointer));
    let rename = |name| wanted(pools, name, old.clone()).map(Rule::Rename);
    let is_void = old.ret == TypeId::VOID;
    let returns_floats = matches!(pools.ty(pools.scalar_type(old.ret)), Type::Float(_));
    let atomic = |op| matches!(*old.params, [to, ty] if pools.is_pointer(to) && ty == old.ret).then_some(op);

    let changed = match *old.params {
        _ if is_void && is_any(&["dbg.value", "dbg.declare", "dbg.assign", "dbg.label", "dbg.addr"]) => {
            Some(Rule::DebugRecord)
        }
        [_, _] if is_void && is("lifetime.start") => Some(Rule::Lifetime("lifetime.start")),
        [_, _] if is_void && is("lifetime.end") => Some(Rule::Lifetime("lifetime.end")),
        [_, _, _, _, _] if is_any(&["memcpy", "memmove", "memset"]) => without(3).map(Rule::MemoryAlign),
        [_, _, _, _] if is_any(&["masked.load", "masked.gather"]) => masked(0),
        [_, _, _, _] if is_any(&["masked.store", "masked.scatter"]) => masked(1),
        _ if old.ret == TypeId::I1 && matches!(name, "coro.end" | "coro.end.async") => {
            let extra: &[TypeId] =
                if name == "coro.end" && old.params.len() == 2 { &[TypeId::TOKEN] } else { &[] };
            let ty = FunctionType {
                ret: TypeId::VOID,
                params: [&old.params, extra].concat().into(),
                ..old.clone()
            };
            let extra = extra.iter().map(|&ty| pools.zero(ty)).collect();
            wanted(pools, name, ty).map(|wanted| Rule::CoroutineEnd(wanted, extra))
        }
        [_] if is_any(&["ctlz", "cttz"]) => append(name, &[TypeId::I1]),
        [_, _] if is("objectsize") => append(name, &[TypeId::I1; 2]),
        [_, _, _] if is("objectsize") => append(name, &[TypeId::I1]),
        [pointer, _, _, _] if is("objectsize") => {
            // LLVM makes these calls anew even if only the name changes.
            let suffixes = [old.ret, pointer].map(|ty| type_suffix(pools, ty)).join(&b'.');
            append(name, &[]).filter(|_| name.as_bytes().strip_prefix(b"objectsize.") != Some(&suffixes))
        }
        [_, text, _, _] if is_any(&["var.annotation", "ptr.annotation"]) => {
            pools.is_pointer(text).then(|| append(name, &[text])).flatten()
        }
        [_, _, TypeId::I32] if is_any(&["vector.splice", "experimental.vector.splice"]) => {
            let is_old = !is_any(&["vector.splice.left", "vector.splice.right"]);
            with_params("vector.splice.left", &old.params).filter(|_| is_old).map(|_| Rule::Splice)
        }
        _ if is("aarch64.neon.addp") && returns_floats => rename("aarch64.neon.faddp"),
        _ if is("aarch64.sve.addqv") && returns_floats => rename("aarch64.sve.faddqv"),
        _ if name.starts_with("arm.mve.vrintn.v") => rename("roundeven"),
        _ if is_void && name == "stackprotectorcheck" => Some(Rule::Remove),
        [] if name == "nvvm.barrier0" => append("nvvm.barrier.cta.sync.aligned.all", &[TypeId::I32]),
        [_] if name == "nvvm.clz.i" => append("ctlz", &[TypeId::I1]),
        _ if is("nvvm.atomic.load.add") => atomic(Rule::Atomic(RmwOp::FAdd)),
        _ if is("nvvm.atomic.load.inc.32") => atomic(Rule::Atomic(RmwOp::UIncWrap)),
        _ if is("nvvm.atomic.load.dec.32") => atomic(Rule::Atomic(RmwOp::UDecWrap)),
        [from, _] if is("nvvm.ldg.global") && !is_void => {
            pools.is_pointer(from).then_some(Rule::InvariantLoad)
        }
        _ if is("x86.avx512bf16") || name.starts_with("x86.sse41.ptest") => retyped(pools, name, old),
        _ if is("x86") && name.contains(".vpdp") => retyped(pools, name, old),
        _ if is("nvvm") && (name.ends_with(".bf16") || name.ends_with(".bf16x2")) => {
            let is_arithmetic = is_any(&["nvvm.fma.rn", "nvvm.fmax", "nvvm.fmin", "nvvm.neg"]);
            retyped(pools, name, old).filter(|_| is_arithmetic)
        }
        _ => None,
    };
    changed.or_else(|| renamed(pools, name, old)).or_else(|| literal_result(pools, name, old))
}

fn renamed(pools: &Pools, name: &str, old: &FunctionType) -> Option<Rule> {
    let new = RENAMED.iter().find_map(|(old, new)| Some(format!("{new}{}", after(name, old)?)))?;
    // `experimental.vector.extract.last.active` is a name of today.
    let is_current = Intrinsic::find(format!("llvm.{name}"))
        .is_some_and(|found| RENAMED.iter().any(|(old, _)| after(found.name(), old).is_some()));
    wanted(pools, &new, old.clone()).filter(|_| !is_current).map(Rule::Rename)
}

/// Some intrinsics once took other types of the same size: integers for `bfloat`, say.
fn retyped(pools: &Pools, name: &str, old: &FunctionType) -> Option<Rule> {
    let new = Intrinsic::find(format!("llvm.{name}"))?.signatures(pools).next()?.instantiate(pools, &[])?;
    let bits = |ty| {
        let is_number = matches!(pools.ty(pools.scalar_type(ty)), Type::Int(_) | Type::Float(_));
        is_number.then(|| DataLayout::default().bit_size(pools, ty)).flatten()
    };
    let fits =
        |(&old, &new): (&TypeId, &TypeId)| old == new || bits(old).is_some_and(|n| Some(n) == bits(new));
    let castable = old.params.len() == new.params.len()
        && old.params.iter().zip(&new.params).chain([(&old.ret, &new.ret)]).all(fits);
    // LLVM tells an old declaration by one position.
    let marker = |ty: &FunctionType| match name {
        _ if name.contains("ptest") => ty.params.first().copied(),
        _ if name.contains("dpbf16ps") || name.contains(".vpdp") => ty.params.get(1).copied(),
        _ => Some(ty.ret),
    };
    if !castable || old.variadic || marker(old) == marker(&new) {
        return None;
    }
    wanted(pools, name, new).map(Rule::Bitcast)
}

/// Several results could once be returned in an identified or packed struct.
fn literal_result(pools: &Pools, name: &str, old: &FunctionType) -> Option<Rule> {
    let fields = pools.struct_body(old.ret)?.fields.clone();
    let ret = pools.intern_type(Type::Struct(StructBody { fields, packed: false }));
    if wanted(pools, name, old.clone()).is_some() {
        return None;
    }
    wanted(pools, name, FunctionType { ret, ..old.clone() }).map(Rule::LiteralResult)
}
