//! When two pieces of code do the same, for the rewrites that keep one piece in the place of several.
//!
//! An instruction is what it does, which is its [`Shape`] and its operands, and what it promises: flags, alignment,
//! metadata and most attributes. Code that serves several places may promise only what all of them did.

use attrium::edit::{BodyEditor, Instruction};
use attrium::ir::{
    Align, AtomicOrdering, AttrKind, AttrList, AttrListId, AttrSet, AttrSetId, Attribute, BinaryOp, Body,
    Call, CallId, CallingConv, ConstantKind, EntityRef, Flags, GlobalId, InstId, MdKind, Module, Op, Pools,
    Symbol, TailKind, Type, TypeId, Value, ValueKind, declared_attributes,
};

use crate::by_value::offset_of;
use crate::callers::is_portable;

/// The attributes that a function or a call can lose, and still do the same.
fn is_promise(attribute: &Attribute, set: &AttrSet) -> bool {
    use AttrKind::*;
    match attribute.kind() {
        // The alignment of a `byval` argument or its like says how it is passed.
        Some(Alignment) => !set.is_special(),
        Some(
            NoAlias
            | NonNull
            | NoUndef
            | Dereferenceable
            | DereferenceableOrNull
            | Range
            | NoFPClass
            | Captures,
        ) => true,
        Some(
            ReadNone | ReadOnly | WriteOnly | Returned | Initializes | DeadOnReturn | DeadOnUnwind | Writable,
        ) => true,
        Some(
            NoUnwind | WillReturn | MustProgress | NoFree | NoSync | NoRecurse | NoReturn | Memory
            | NoCallback,
        ) => true,
        Some(Speculatable | Cold | Hot | InlineHint) => true,
        _ => false,
    }
}

fn filtered(pools: &Pools, set: AttrSetId, keeps: impl Fn(&Attribute, &AttrSet) -> bool) -> AttrSetId {
    let all = pools.attr_set(set);
    pools.intern_attr_set(all.as_slice().iter().filter(|attribute| keeps(attribute, all)).cloned().collect())
}

/// The attributes that say how a function is called or compiled.
pub(crate) fn without_promises(pools: &Pools, list: AttrListId) -> AttrListId {
    let (list, plain) = (pools.attr_list(list), |set| filtered(pools, set, |it, set| !is_promise(it, set)));
    let params = list.params.iter().copied().map(plain).collect();
    pools.intern_attr_list(AttrList { function: plain(list.function), ret: plain(list.ret), params })
}

/// The attributes that both lists have.
pub(crate) fn common_attributes(pools: &Pools, first: AttrListId, second: AttrListId) -> AttrListId {
    if first == second {
        return first;
    }
    let (first, second) = (pools.attr_list(first), pools.attr_list(second));
    let both = |set, other| filtered(pools, set, |it, _| pools.attr_set(other).as_slice().contains(it));
    let params = first.params.iter().enumerate().map(|(at, &set)| both(set, second.param(at))).collect();
    let (function, ret) = (both(first.function, second.function), both(first.ret, second.ret));
    pools.intern_attr_list(AttrList { function, ret, params })
}

/// What an instruction does, apart from its operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub op: Op,
    ty: TypeId,
    flags: Flags,
    call: Option<(TypeId, AttrListId, CallingConv, TailKind)>,
}

impl Shape {
    pub fn of(module: &Module, body: &Body, inst: InstId) -> Self {
        let mut op = body[inst].op;
        match &mut op {
            Op::Call(id) | Op::Invoke(id) | Op::CallBr(id) => *id = CallId::new(0),
            Op::Load(access) | Op::Store(access) if access.ordering == AtomicOrdering::NotAtomic => {
                access.align = Align::ONE
            }
            _ => {}
        }
        let acting = Flags::VOLATILE | Flags::WEAK | Flags::INALLOCA | Flags::SWIFTERROR | Flags::ELEMENTWISE;
        let call = body.call(inst).map(|Call { info, .. }| {
            let is_promised = info.tail == TailKind::Tail && !info.calling_conv.guarantees_tail_calls();
            let tail = if is_promised { TailKind::None } else { info.tail };
            // Some intrinsics need an alignment, and others take that of their type if they have none.
            let is_aligned = |&set: &AttrSetId| module.pools.attr_set(set).has(AttrKind::Alignment);
            let is_intrinsic = |prefix: &&str| calls_intrinsic(module, body, inst, prefix);
            let needs_alignment = is_intrinsic(&"llvm.")
                && !["llvm.memcpy.p", "llvm.memmove.p", "llvm.memset.p", "llvm.lifetime."]
                    .iter()
                    .any(is_intrinsic)
                && module.pools.attr_list(info.attributes).params.iter().any(is_aligned);
            let attributes = if needs_alignment {
                info.attributes
            } else {
                without_promises(&module.pools, info.attributes)
            };
            (info.function_type, attributes, info.calling_conv, tail)
        });
        Self { op, ty: body[inst].ty, flags: body[inst].flags & acting, call }
    }
}

/// Takes from an instruction what another of the same shape does not promise.
pub(crate) fn agree(module: &Module, kept: &mut Instruction, body: &Body, other: InstId) {
    kept.flags &= body[other].flags;
    if let (Op::Load(own) | Op::Store(own), Op::Load(access) | Op::Store(access)) =
        (&mut kept.op, body[other].op)
    {
        own.align = own.align.min(access.align);
    }
    if let Some((info, call)) = kept.call.as_mut().zip(body.call(other)) {
        info.attributes = common_attributes(&module.pools, info.attributes, call.info.attributes);
        info.tail = if info.tail == call.info.tail { info.tail } else { TailKind::None };
    }
    // A scope of aliasing is about one run of the code around it.
    kept.detach(&[MdKind::ALIAS_SCOPE, MdKind::NOALIAS]);
    kept.attachments.retain(|each| body.attachment(other, each.kind) == Some(each.node));
}

/// Whether a value of this type is passed in one register.
pub(crate) fn fits_register(pools: &Pools, ty: TypeId) -> bool {
    matches!(*pools.ty(ty), Type::Int(..=64)) || [TypeId::PTR, TypeId::FLOAT, TypeId::DOUBLE].contains(&ty)
}

/// Whether a call passes and receives values in the same way if it does not name its callee.
fn says_how_to_call(module: &Module, call: &Call<'_>, callee: GlobalId) -> bool {
    let pools = &module.pools;
    let [own, declared] = [call.info.attributes, declared_attributes(module, callee)]
        .map(|list| pools.attr_list(without_promises(pools, list)));
    let passing = |set| {
        filtered(pools, set, |it, _| {
            !matches!(it.kind(), Some(AttrKind::AllocAlign | AttrKind::AllocatedPointer))
        })
    };
    let acts_on_caller = |it: &Attribute| match *it {
        Attribute::String(key, _) => {
            pools.bytes(key).starts_with(b"dontcall") || pools.bytes(key).starts_with(b"aarch64_")
        }
        _ => matches!(
            it.kind(),
            None | Some(
                AttrKind::ReturnsTwice | AttrKind::Convergent | AttrKind::NoCfCheck | AttrKind::AlwaysInline
            )
        ),
    };
    module[callee].value_type == call.info.function_type
        && module[callee].function().is_some_and(|function| function.calling_conv == call.info.calling_conv)
        && passing(own.ret) == passing(declared.ret)
        && (0..call.args.len()).all(|at| passing(own.param(at)) == passing(declared.param(at)))
        && !pools.attr_set(declared.function).as_slice().iter().any(acts_on_caller)
}

/// Whether an operand is a constant that a variable could stand for, at little cost.
pub(crate) fn may_vary(module: &Module, body: &Body, inst: InstId, index: usize) -> bool {
    let value = body.operands(inst)[index];
    let is_plain = match module.pools.constant_kind(value) {
        Some(ConstantKind::Int(_) | ConstantKind::Float(_) | ConstantKind::Zero) => true,
        Some(ConstantKind::Expr(expr)) => expr.operands.iter().all(|&part| is_portable(module, part)),
        _ => value.as_global().is_some() && is_portable(module, value),
    };
    if !is_plain || !fits_register(&module.pools, module.type_of(body, value)) {
        return false;
    }
    if let Some(call) = body.call(inst) {
        let name = call.callee.as_global().map(|id| module.name(id));
        let is_special = |at| module.pools.param_attrs(call.info.attributes, at).is_special();
        return match (name, index) {
            _ if call.bundles().len() > 0 || (name.is_none() && call.callee.is_constant()) => false,
            (Some(name), _) if name.starts_with(b"llvm.") => {
                name.starts_with(b"llvm.mem") && index <= 2 && index > 0
            }
            (_, 0) => value.as_global().is_some_and(|callee| says_how_to_call(module, &call, callee)),
            _ => !is_special(index - 1),
        };
    }
    match body[inst].op {
        Op::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem) => index == 0,
        Op::Binary(_)
        | Op::ICmp(_)
        | Op::FCmp(_)
        | Op::Select
        | Op::Phi
        | Op::Ret
        | Op::Load(_)
        | Op::Store(_) => true,
        Op::InsertValue => true,
        Op::Gep(_) => index == 0,
        _ => false,
    }
}

pub(crate) fn calls_intrinsic(module: &Module, body: &Body, inst: InstId, prefix: &str) -> bool {
    let callee = matches!(body[inst].op, Op::Call(_)).then(|| body.operands(inst)[0].as_global()).flatten();
    callee.is_some_and(|id| module.name(id).starts_with(prefix.as_bytes()))
}

pub(crate) const SCOPE_DECLARATION: &str = "llvm.experimental.noalias.scope.decl";

/// For each instruction: whether it only tells LLVM something, or serves only such instructions. It can be left out.
pub(crate) fn hints(module: &Module, body: &Body) -> Vec<bool> {
    let tells = |inst| {
        ["llvm.assume", SCOPE_DECLARATION].iter().any(|name| calls_intrinsic(module, body, inst, name))
    };
    let mut is_hint: Vec<bool> = body.insts().map(tells).collect();
    let mut pending: Vec<InstId> = body.insts().filter(|inst| is_hint[inst.index()]).collect();
    let mut uses = vec![0u32; body.inst_count()];
    body.all_operands()
        .iter()
        .filter_map(|operand| operand.as_inst())
        .for_each(|inst| uses[inst.index()] += 1);
    while let Some(hint) = pending.pop() {
        for inst in body.operands(hint).iter().filter_map(|operand| operand.as_inst()) {
            uses[inst.index()] -= 1;
            let computes = matches!(
                body[inst].op,
                Op::ICmp(_) | Op::Binary(_) | Op::Cast(_) | Op::Select | Op::Gep(_) | Op::Load(_)
            );
            if uses[inst.index()] == 0 && computes && body[inst].effects().is_empty() {
                is_hint[inst.index()] = true;
                pending.push(inst);
            }
        }
    }
    is_hint
}

/// A part of what a function does.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Header(TypeId, TypeId, CallingConv, AttrListId, Option<Value>, [Symbol; 3]),
    Inst(Shape),
    /// A `getelementptr` that adds a constant in steps that all go forward. The number of bytes is a hole.
    Offset(TypeId),
    /// An `alloca` of elements of this size.
    Slot(u64, Align, TypeId, Flags),
    Bundle(Symbol, usize),
    Operand(Value),
    /// The result of the instruction at this place in the listing.
    Result(u32),
    Hole(TypeId),
}

/// A constant that may differ between functions with the same parts.
#[derive(Clone, Copy)]
pub(crate) struct Hole {
    pub inst: InstId,
    /// The number of the operand; `None` for the offset of a `getelementptr`.
    pub index: Option<usize>,
    pub value: Value,
}

/// A whole function. Two with the same parts, and the same values in their holes, are interchangeable.
pub(crate) struct Listing<'m> {
    pub id: GlobalId,
    pub body: &'m Body,
    /// All but the hints.
    pub insts: Vec<InstId>,
    pub holes: Vec<Hole>,
}

impl<'m> Listing<'m> {
    /// Structs of one layout count as the same.
    pub fn of(module: &'m Module, id: GlobalId) -> Option<(Vec<Part>, Self)> {
        let (global, function, body) = (&module[id], module[id].function()?, module[id].body()?);
        let (pools, is_hint) = (&module.pools, hints(module, body));
        let insts: Vec<InstId> = body.insts().filter(|inst| !is_hint[inst.index()]).collect();
        let (attributes, places) =
            (without_promises(pools, function.attributes), [global.section, global.partition, function.gc]);
        let header = Part::Header(
            global.ty,
            global.value_type,
            function.calling_conv,
            attributes,
            function.personality,
            places,
        );
        let (mut parts, mut holes) = (vec![header], Vec::new());
        for &inst in &insts {
            let (&attrium::ir::Inst { op, ty, flags }, mut operands) = (&body[inst], body.operands(inst));
            let by_layout = match op {
                Op::Gep(source) if pools.is_pointer(ty) => offset_of(module, source, &operands[1..])
                    .and_then(|offset| {
                        let index_type = pools.int_type(module.layout.index_bits(pools.address_space(ty)?));
                        holes.push(Hole {
                            inst,
                            index: None,
                            value: pools.int(index_type, i16::try_from(offset).ok()?.into()),
                        });
                        operands = &operands[..1];
                        Some(Part::Offset(ty))
                    }),
                Op::Alloca { allocated, align } => {
                    module.layout.alloc_size(pools, allocated).map(|size| Part::Slot(size, align, ty, flags))
                }
                _ => None,
            };
            parts.push(by_layout.unwrap_or_else(|| Part::Inst(Shape::of(module, body, inst))));
            parts.extend(
                body.call(inst).iter().flat_map(Call::bundles).map(|(tag, all)| Part::Bundle(tag, all.len())),
            );
            for (index, &value) in operands.iter().enumerate() {
                parts.push(match value.kind() {
                    // A metadata operand is an index into its own body's table, so two bodies' cannot be compared.
                    ValueKind::Metadata(_) => return None,
                    ValueKind::Inst(defined) => Part::Result(insts.binary_search(&defined).ok()? as u32),
                    _ if may_vary(module, body, inst, index) => {
                        holes.push(Hole { inst, index: Some(index), value });
                        Part::Hole(module.type_of(body, value))
                    }
                    _ => Part::Operand(value),
                });
            }
        }
        Some((parts, Self { id, body, insts, holes }))
    }

    /// Its body, with no hints, and with only the promises that the `others` make too.
    pub fn common_body<'a>(
        &self,
        module: &Module,
        others: impl IntoIterator<Item = &'a Listing<'a>>,
    ) -> BodyEditor {
        let mut body = BodyEditor::new(self.body);
        self.body
            .insts()
            .filter(|inst| self.insts.binary_search(inst).is_err())
            .for_each(|hint| body.remove(hint));
        for other in others {
            self.insts
                .iter()
                .zip(&other.insts)
                .for_each(|(&own, &inst)| agree(module, &mut body[own], other.body, inst));
        }
        body
    }
}
