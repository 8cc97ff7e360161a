//! Adds instructions to a body. Blocks keep their ids, so `blockaddress` stays right.

use attrium_ir::{
    AttrListId, BlockId, Body, BodyBuilder, Bundle, CallId, CallInfo, CallingConv, DebugRecord, EntityRef,
    Flags, Inst, InstId, MdKind, Op, Pools, TailKind, TypeId, Value,
};

/// A place for new instructions. Those at one place run in the order that they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(InstId, Slot);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Slot {
    Allocas,
    Entry,
    Before,
    After,
}

impl Place {
    /// The very start of the function.
    pub fn allocas() -> Self {
        Self(InstId::new(0), Slot::Allocas)
    }

    /// After the leading `alloca`s, which must stay in the entry block when a check is inlined.
    pub fn entry(body: &Body) -> Self {
        let first = body.insts().find(|&inst| !matches!(body[inst].op, Op::Alloca { .. }));
        Self(first.unwrap_or(InstId::new(0)), Slot::Entry)
    }

    pub fn before(inst: InstId) -> Self {
        Self(inst, Slot::Before)
    }

    /// After an `invoke`, this is on the edge that it returns by.
    pub fn after(inst: InstId) -> Self {
        Self(inst, Slot::After)
    }
}

struct Added {
    place: Place,
    /// What stands for its result until the body is rebuilt: an id beyond the old ones.
    handle: InstId,
    inst: Inst,
    operands: Vec<Value>,
    function_type: Option<TypeId>,
}

pub struct Editor<'m> {
    body: &'m Body,
    pools: &'m Pools,
    added: Vec<Added>,
    /// In order.
    not_inlined: Vec<InstId>,
}

impl<'m> Editor<'m> {
    pub fn new(pools: &'m Pools, body: &'m Body) -> Self {
        Self { body, pools, added: Vec::new(), not_inlined: Vec::new() }
    }

    /// Keeps the callee's variables out of this function's frame. Calls come in order.
    pub fn forbid_inlining(&mut self, call: InstId) {
        self.not_inlined.push(call);
    }

    pub fn add(&mut self, place: Place, op: Op, ty: TypeId, operands: &[Value]) -> Value {
        let handle = InstId::new(self.body.inst_count() + self.added.len());
        let inst = Inst { op, ty, flags: Flags::empty() };
        self.added.push(Added { place, handle, inst, operands: operands.into(), function_type: None });
        handle.into()
    }

    /// `operands` are the callee and its arguments.
    pub fn call(&mut self, place: Place, function_type: TypeId, result: TypeId, operands: &[Value]) -> Value {
        let value = self.add(place, Op::Call(CallId::new(0)), result, operands);
        if let Some(added) = self.added.last_mut() {
            added.function_type = Some(function_type);
        }
        value
    }

    fn copy(
        &self,
        builder: &mut BodyBuilder,
        old: InstId,
        mut operands: Vec<Value>,
        keep_tail: bool,
    ) -> InstId {
        let (body, mut inst) = (self.body, self.body[old]);
        for operand in &mut operands {
            if let Some(id) = operand.as_metadata() {
                *operand = builder.add_md_operand(body.md_operand(id).clone());
            }
        }
        if let (Some(call), Op::Call(id) | Op::Invoke(id) | Op::CallBr(id)) = (body.call(old), &mut inst.op) {
            let bundles: Vec<Bundle> =
                call.bundles().map(|(tag, all)| Bundle { tag, len: all.len() as u32 }).collect();
            let tail =
                if call.info.tail == TailKind::Tail && !keep_tail { TailKind::None } else { call.info.tail };
            let mut attributes = call.info.attributes;
            if self.not_inlined.binary_search(&old).is_ok() {
                attributes = crate::strip::never_inlined(self.pools, attributes);
            }
            *id = builder.add_call(CallInfo { tail, attributes, ..*call.info }, &bundles);
        }
        let new = builder.push(inst, &operands);
        for record in body.debug_records(old) {
            builder.add_debug_record(DebugRecord { before: new, ..record.clone() });
        }
        // The checks of `!callees` would be folded away if it stayed.
        body.attachments(old)
            .filter(|each| each.kind != MdKind::CALLEES)
            .for_each(|each| builder.attach(new, each));
        new
    }

    /// The new body. `tail` says that a callee uses none of the caller's stack, which may no longer be so.
    pub fn finish(mut self, keep_tail: bool) -> Body {
        let body = self.body;
        self.added.sort_by_key(|added| added.place);
        let at = |place: Place| {
            let rest = &self.added[self.added.partition_point(|added| added.place < place)..];
            rest.iter().take_while(move |added| added.place == place)
        };
        // Each of these blocks gets a new one, at the end, between its invoke and the normal destination.
        let is_split = |&block: &BlockId| at(Place::after(body.terminator(block))).next().is_some();
        let split: Vec<BlockId> = body.blocks().filter(is_split).collect();
        let edge_block =
            |block| split.binary_search(&block).ok().map(|index| BlockId::new(body.block_count() + index));
        let normal = |block| body.call(body.terminator(block)).map(|call| call.destinations[0]);

        let mut builder = BodyBuilder::default();
        builder.start(body.arg_types());
        let mut ids = vec![InstId::new(0); body.inst_count() + self.added.len()];
        let insert = |builder: &mut BodyBuilder, ids: &mut [InstId], place: Place| {
            for added in at(place) {
                let mut inst = added.inst;
                if let Some(function_type) = added.function_type {
                    let info = CallInfo {
                        function_type,
                        attributes: AttrListId::EMPTY,
                        arg_count: added.operands.len() as u32 - 1,
                        calling_conv: CallingConv::C,
                        tail: TailKind::None,
                    };
                    inst.op = Op::Call(builder.add_call(info, &[]));
                }
                ids[added.handle.index()] = builder.push(inst, &added.operands);
                builder.set_location(ids[added.handle.index()], body.location(place.0));
            }
        };
        for block in body.blocks() {
            for old in body.block_insts(block) {
                for slot in [Slot::Allocas, Slot::Entry, Slot::Before] {
                    insert(&mut builder, &mut ids, Place(old, slot));
                }
                let mut operands = body.operands(old).to_vec();
                if body[old].op == Op::Phi {
                    for label in operands.iter_mut().skip(1).step_by(2) {
                        let from = label.as_block().filter(|&from| normal(from) == Some(block.into()));
                        *label = from.and_then(edge_block).map_or(*label, Value::from);
                    }
                } else if let (Op::Invoke(_), Some(edge), [.., label, _]) =
                    (body[old].op, edge_block(block), &mut operands[..])
                {
                    *label = edge.into();
                }
                ids[old.index()] = self.copy(&mut builder, old, operands, keep_tail);
                builder.set_location(ids[old.index()], body.location(old));
                if !body[old].op.is_terminator() {
                    insert(&mut builder, &mut ids, Place::after(old));
                }
            }
        }
        for &block in &split {
            insert(&mut builder, &mut ids, Place::after(body.terminator(block)));
            builder
                .push(Inst { op: Op::Br, ty: TypeId::VOID, flags: Flags::empty() }, normal(block).as_slice());
        }
        let renumber = |value: Value| value.as_inst().map_or(value, |inst| ids[inst.index()].into());
        body.names().for_each(|(value, name)| builder.set_name(renumber(value), name));
        builder.map_values(renumber);
        builder.finish()
    }
}
