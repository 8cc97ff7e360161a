//! One instruction with all that belongs to it, in a form that can be changed and moved.

use crate::{
    Access, Align, AtomicOrdering, Attachment, AttrListId, Body, Bundle, CallId, CallInfo, CallingConv,
    CastOp, EntityRef, Flags, GlobalId, InstId, MdKind, MdRef, Module, Op, Pools, SyncScope, TailKind,
    TypeId, Value,
};

/// An instruction of a [`BodyEditor`](super::BodyEditor), or one that is about to be inserted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instruction {
    /// What it does. The [`CallId`] in a call means nothing here.
    pub op: Op,
    /// The type of its result; `void` if it has none.
    pub ty: TypeId,
    /// Its flags.
    pub flags: Flags,
    /// Its operands, in the order that [`Op`] documents.
    pub operands: Vec<Value>,
    /// What a `call`, `invoke` or `callbr` has besides its operands.
    pub call: Option<CallInfo>,
    /// The operand bundles of a call.
    pub bundles: Vec<Bundle>,
    /// Its `!dbg`. If that is null when it is inserted, it gets that of its neighbour.
    pub location: MdRef,
    /// Its other metadata.
    pub attachments: Vec<Attachment>,
}

fn plain(align: Align) -> Access {
    Access { align, ordering: AtomicOrdering::NotAtomic, scope: SyncScope::SYSTEM }
}

impl Instruction {
    /// Any instruction but a call, with no flags or metadata.
    pub fn new(op: Op, ty: TypeId, operands: impl Into<Vec<Value>>) -> Self {
        Self {
            op,
            ty,
            flags: Flags::empty(),
            operands: operands.into(),
            call: None,
            bundles: Vec::new(),
            location: MdRef::NULL,
            attachments: Vec::new(),
        }
    }

    pub(super) fn of(body: &Body, id: InstId) -> Self {
        let call = body.call(id);
        let bundles = call.iter().flat_map(|call| call.bundles());
        Self {
            flags: body[id].flags,
            call: call.map(|call| *call.info),
            bundles: bundles.map(|(tag, operands)| Bundle { tag, len: operands.len() as u32 }).collect(),
            location: body.location(id),
            attachments: body.attachments(id).collect(),
            ..Self::new(body[id].op, body[id].ty, body.operands(id))
        }
    }

    /// A `call` of `callee`, with its signature and calling convention.
    ///
    /// # Panics
    /// If `callee` is not a function.
    pub fn call(module: &Module, callee: GlobalId, arguments: &[Value]) -> Self {
        let calling_conv = module[callee].function().expect("a function").calling_conv;
        let operands = [&[callee.into()], arguments].concat();
        Self::call_of_type(&module.pools, module[callee].value_type, calling_conv, operands)
    }

    /// A `call` with no attributes. `operands` are the callee, which the module need not have yet, and the arguments.
    pub fn call_of_type(
        pools: &Pools,
        function_type: TypeId,
        calling_conv: CallingConv,
        operands: Vec<Value>,
    ) -> Self {
        let (attributes, arg_count) = (AttrListId::EMPTY, operands.len() as u32 - 1);
        let info = CallInfo { function_type, attributes, arg_count, calling_conv, tail: TailKind::None };
        let ret = pools.function_type(function_type).map_or(TypeId::VOID, |signature| signature.ret);
        Self { call: Some(info), ..Self::new(Op::Call(CallId::new(0)), ret, operands) }
    }

    /// An unconditional `br`.
    pub fn jump(to: impl Into<Value>) -> Self {
        Self::new(Op::Br, TypeId::VOID, [to.into()])
    }

    /// `unreachable`
    pub fn unreachable() -> Self {
        Self::new(Op::Unreachable, TypeId::VOID, [])
    }

    /// A conversion of `value` to the type `to`.
    pub fn cast(op: CastOp, value: Value, to: TypeId) -> Self {
        Self::new(Op::Cast(op), to, [value])
    }

    /// A `load` that is neither volatile nor atomic.
    pub fn load(ty: TypeId, pointer: Value, align: Align) -> Self {
        Self::new(Op::Load(plain(align)), ty, [pointer])
    }

    /// A `store` that is neither volatile nor atomic.
    pub fn store(value: Value, pointer: Value, align: Align) -> Self {
        Self::new(Op::Store(plain(align)), TypeId::VOID, [value, pointer])
    }

    /// The arguments of a call; none for another instruction.
    pub fn arguments(&self) -> &[Value] {
        self.call.map_or(&[], |call| &self.operands[1..=call.arg_count as usize])
    }

    /// Takes off its metadata of these kinds.
    pub fn detach(&mut self, kinds: &[MdKind]) {
        self.attachments.retain(|attachment| !kinds.contains(&attachment.kind));
    }
}
