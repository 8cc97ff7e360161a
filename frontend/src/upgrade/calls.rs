//! Rewrites the calls of outdated intrinsics in one body.

use std::cell::OnceCell;

use attrium_ir::canonical::is_zero;
use attrium_ir::metadata::NodeKind;
use attrium_ir::{
    Access, Align, AtomicOrdering, Attachment, AttrKind, AttrList, AttrListId, Attribute, BinaryOp, Body,
    Bundle, Call, CallInfo, CallingConv, CastOp, ConstantKind, DebugRecord, DebugRecordKind, Flags,
    FunctionType, GlobalId, Inst, InstId, MdId, MdKind, MdOperand, MdRef, Module, Op, Symbol, SyncScope,
    TailKind, Through, Type, TypeId, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::rewrite::Rewriter;
use super::rules::{Rule, Wanted};

/// The outdated declarations, with the rule for each.
pub(super) type Rules = FxHashMap<GlobalId, Rule>;

/// The metadata that new instructions need. It is made beforehand, since bodies are rewritten in parallel.
pub(super) struct Nodes {
    /// `!{}`
    pub empty: Option<MdId>,
    /// What each expression of an `llvm.dbg.addr` becomes.
    pub dereferenced: FxHashMap<MdRef, MdRef>,
}

/// A new call that has no callee yet.
pub(super) struct Request {
    pub call: InstId,
    pub wanted: Wanted,
    /// The declaration that the old call named.
    pub outdated: GlobalId,
}

/// The body with its calls rewritten, and the callees that it lacks; `None` if nothing in it is outdated.
pub(super) fn upgrade(
    module: &Module,
    body: &Body,
    rules: &Rules,
    nodes: &Nodes,
) -> Option<(Body, Vec<Request>)> {
    let outdated = |inst: InstId| {
        let call = matches!(body[inst].op, Op::Call(_)).then(|| body.call(inst))??;
        let callee = call.callee.as_global()?;
        let rule = rules.get(&callee).filter(|rule| !matches!(rule, Rule::Rename(_)))?;
        let FunctionType { params, variadic, .. } = module.signature(callee)?;
        let fixed = if *variadic { call.args.get(..params.len())? } else { call.args };
        let is_valid = call.info.function_type == module[callee].value_type
            && fixed.iter().map(|&arg| module.type_of(body, arg)).eq(params.iter().copied());
        is_valid.then_some((call, callee, rule))
    };
    body.insts().find_map(outdated)?;
    let (mut out, mut requests, used) = (Rewriter::new(body), Vec::new(), OnceCell::new());
    for inst in body.insts() {
        out.begin(inst);
        let done = outdated(inst).and_then(|(call, callee, rule)| {
            Site { module, body, inst, call, callee, used: &used, out: &mut out, requests: &mut requests }
                .apply(rule, nodes)
        });
        if done.is_none() {
            out.copy();
        }
    }
    Some((out.finish(), requests))
}

/// One outdated call, whose arguments have the types of its callee's parameters.
struct Site<'a, 'b> {
    module: &'a Module,
    body: &'a Body,
    inst: InstId,
    call: Call<'a>,
    callee: GlobalId,
    /// Every operand in the body, once a rule asks.
    used: &'b OnceCell<FxHashSet<Value>>,
    out: &'b mut Rewriter<'a>,
    requests: &'b mut Vec<Request>,
}

impl Site<'_, '_> {
    /// Pushes what replaces the call. Returns `None`, having pushed nothing, if the call is invalid.
    fn apply(mut self, rule: &Rule, nodes: &Nodes) -> Option<()> {
        let (pools, args, ty) = (&self.module.pools, self.call.args, self.body[self.inst].ty);
        let without = |at: usize| [&args[..at], &args[at + 1..]].concat();
        match *rule {
            Rule::Rename(_) => return None,
            Rule::Remove => {}
            Rule::DebugRecord => self.debug_record(nodes)?,
            Rule::Append(wanted, ref extra) => {
                self.plain_call(wanted, &[args, extra].concat());
            }
            Rule::CoroutineEnd(wanted, ref extra) => {
                // One that ends an unwinding path may be tied to a funclet.
                let bundles: Vec<_> = self.call.bundles().collect();
                self.push_bundled(
                    wanted,
                    &[args, extra].concat(),
                    &bundles,
                    AttrListId::EMPTY,
                    TailKind::None,
                );
                // The result was true in the parts that resume the coroutine.
                let ty = FunctionType { ret: ty, params: [].into(), variadic: false };
                let wanted = Wanted { name: "coro.is_in_ramp", ty: pools.intern_type(Type::Function(ty)) };
                let operands =
                    || self.body.insts().flat_map(|user| self.body.operands(user)).copied().collect();
                if self.used.get_or_init(operands).contains(&self.inst.into()) {
                    let in_ramp = self.plain_call(wanted, &[]);
                    self.push(Op::Binary(BinaryOp::Xor), TypeId::I1, &[in_ramp, pools.int(TypeId::I1, 1)]);
                } else {
                    self.out.move_name(None);
                }
            }
            Rule::Bitcast(wanted) => {
                let new = pools.function_type(wanted.ty)?;
                let cast = |(&arg, &to)| self.bitcast(arg, self.module.type_of(self.body, arg), to);
                let args: Vec<Value> = args.iter().zip(&new.params).map(cast).collect();
                let result = self.plain_call(wanted, &args);
                self.bitcast(result, new.ret, ty);
                self.out.move_name(Some(result));
            }
            Rule::MemoryAlign(wanted) => {
                let mut list = pools.attr_list(self.call.info.attributes).clone();
                if list.params.len() > 3 {
                    list.params.remove(3);
                }
                let align = pools.as_unsigned(args[3]).and_then(Align::from_bytes);
                for position in 0..if wanted.name == "memset" { 1 } else { 2 } {
                    self.set_align(&mut list, position, align);
                }
                self.push_call(wanted, &without(3), pools.intern_attr_list(list), TailKind::None);
            }
            Rule::MaskedAlign(wanted, pointer) => {
                let accessed = if pointer == 0 { ty } else { self.module.type_of(self.body, args[0]) };
                let align = match pools.as_unsigned(args[pointer + 1])? {
                    0 => self.module.layout.abi_align(pools, pools.scalar_type(accessed)),
                    bytes => Align::from_bytes(bytes)?,
                };
                let mut list = AttrList::default();
                self.set_align(&mut list, pointer, Some(align));
                self.push_call(
                    wanted,
                    &without(pointer + 1),
                    pools.intern_attr_list(list),
                    self.call.info.tail,
                );
                self.out.keep_attachments();
            }
            Rule::LiteralResult(wanted) => {
                let results = self.push_call(wanted, args, self.call.info.attributes, TailKind::None);
                let mut rebuilt = pools.intern_constant(ty, ConstantKind::Poison);
                for (index, &field) in (0..).map(Value::index).zip(&pools.struct_body(ty)?.fields) {
                    let result = self.push(Op::ExtractValue, field, &[results, index]);
                    rebuilt = self.push(Op::InsertValue, ty, &[rebuilt, result, index]);
                }
                self.out.move_name(None);
            }
            Rule::Lifetime(name) => {
                // A marker on anything else says nothing that LLVM 22 can express.
                if let Some(slot) = self.alloca_behind(args[1]) {
                    let ty = FunctionType { ret: ty, params: [self.body[slot].ty].into(), variadic: false };
                    self.plain_call(
                        Wanted { name, ty: pools.intern_type(Type::Function(ty)) },
                        &[slot.into()],
                    );
                }
            }
            Rule::Splice => {
                let offset = pools.as_signed(args[2])?;
                let name = if offset >= 0 { "vector.splice.left" } else { "vector.splice.right" };
                let wanted = Wanted { name, ty: self.call.info.function_type };
                self.plain_call(wanted, &[args[0], args[1], pools.int(TypeId::I32, offset.abs())]);
                self.out.move_name(None);
            }
            Rule::Atomic(op) => {
                let align = Align::from_bytes(self.module.layout.store_size(pools, ty)?)?;
                let access = Access { align, ordering: AtomicOrdering::SeqCst, scope: SyncScope::SYSTEM };
                self.push(Op::AtomicRmw(op, access), ty, args);
                self.out.move_name(None);
            }
            Rule::InvariantLoad => {
                let (align, node) = (Align::from_bytes(pools.as_unsigned(args[1])?)?, nodes.empty?);
                let (global, mut from) = (pools.ptr_type(1), args[0]);
                if self.module.type_of(self.body, from) != global {
                    from = self.push(Op::Cast(CastOp::AddrSpaceCast), global, &[from]);
                }
                let load = self.out.builder.next_inst();
                let access = Access { align, ordering: AtomicOrdering::NotAtomic, scope: SyncScope::SYSTEM };
                self.push(Op::Load(access), ty, &[from]);
                self.out.builder.attach(load, Attachment { kind: MdKind::INVARIANT_LOAD, node });
                self.out.move_name(None);
            }
        }
        Some(())
    }

    fn push(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> Value {
        self.out.push(Inst { op, ty, flags: Flags::empty() }, operands)
    }

    fn bitcast(&mut self, value: Value, from: TypeId, to: TypeId) -> Value {
        if from == to { value } else { self.push(Op::Cast(CastOp::BitCast), to, &[value]) }
    }

    fn plain_call(&mut self, wanted: Wanted, args: &[Value]) -> Value {
        self.push_call(wanted, args, AttrListId::EMPTY, TailKind::None)
    }

    fn push_call(&mut self, wanted: Wanted, args: &[Value], attributes: AttrListId, tail: TailKind) -> Value {
        self.push_bundled(wanted, args, &[], attributes, tail)
    }

    fn push_bundled(
        &mut self,
        wanted: Wanted,
        args: &[Value],
        bundles: &[(Symbol, &[Value])],
        attributes: AttrListId,
        tail: TailKind,
    ) -> Value {
        let (function_type, arg_count) = (wanted.ty, args.len() as u32);
        let info = CallInfo { function_type, attributes, arg_count, calling_conv: CallingConv::C, tail };
        let tags: Vec<Bundle> =
            bundles.iter().map(|&(tag, operands)| Bundle { tag, len: operands.len() as u32 }).collect();
        let id = self.out.builder.add_call(info, &tags);
        self.requests.push(Request { call: self.out.builder.next_inst(), wanted, outdated: self.callee });
        let ret = self.module.pools.function_type(wanted.ty).map_or(TypeId::VOID, |ty| ty.ret);
        let mut operands = vec![self.callee.into()];
        operands.extend(args.iter().chain(bundles.iter().flat_map(|bundle| bundle.1)).map(|&arg| {
            match arg.as_metadata() {
                Some(id) => self.out.builder.add_md_operand(self.body.md_operand(id).clone()),
                None => arg,
            }
        }));
        self.push(Op::Call(id), ret, &operands)
    }

    fn set_align(&self, list: &mut AttrList, position: usize, align: Option<Align>) {
        let pools = &self.module.pools;
        let mut set = pools.attr_set(list.param(position)).as_slice().to_vec();
        set.retain(|attribute| attribute.kind() != Some(AttrKind::Alignment));
        set.extend(align.map(|align| Attribute::Int(AttrKind::Alignment, align.bytes())));
        list.set_param(position, pools.intern_attr_set(set));
    }

    fn alloca_behind(&self, pointer: Value) -> Option<InstId> {
        let base = self
            .module
            .pointer_base(Some(self.body), pointer, Through::CASTS | Through::ZERO_OFFSETS)
            .as_inst()?;
        let Inst { op, ty, .. } = self.body[base];
        (matches!(op, Op::Alloca { .. }) && self.module.pools.is_pointer(ty)).then_some(base)
    }

    fn debug_record(&mut self, nodes: &Nodes) -> Option<()> {
        let (args, location) = (self.call.args, self.body.location(self.inst));
        let metadata = &self.module.metadata;
        let any = |at: usize| Some(self.body.md_operand(args.get(at)?.as_metadata()?));
        let operand = |at: usize| match any(at)? {
            &MdOperand::Ref(reference) if !metadata.tuple(reference.as_node()?)?.is_empty() => None,
            operand => Some(operand.clone()),
        };
        let node = |at: usize, kind| match *any(at)? {
            MdOperand::Ref(reference) => metadata.node_of_kind(reference, kind).map(|_| reference),
            _ => None,
        };
        let (variable, expression) =
            (|at| node(at, NodeKind::LocalVariable), |at| node(at, NodeKind::Expression));
        // Earlier releases took a value of any type for an address.
        let address = |at: usize| {
            operand(at).filter(|operand| {
                let &MdOperand::Value(value) = operand else { return true };
                let (pools, ty) = (&self.module.pools, self.module.type_of(self.body, value));
                pools.is_pointer(ty) || pools.int_bits(ty).is_some()
            })
        };
        let record = |kind, value, variable, expression| {
            let before = self.out.builder.next_inst();
            DebugRecord { before, kind, value, variable, expression, location, assignment: None }
        };
        let kind = self.module.name(self.callee).split(|&byte| byte == b'.').nth(2)?;
        let convert = || match (kind, args.len()) {
            (b"label", 1) => {
                let label = node(0, NodeKind::Label)?;
                Some(record(DebugRecordKind::Label, MdOperand::Ref(MdRef::NULL), label, MdRef::NULL))
            }
            (b"declare", 3) => {
                Some(record(DebugRecordKind::Declare, address(0)?, variable(1)?, expression(2)?))
            }
            (b"addr", 3) => {
                let loaded = *nodes.dereferenced.get(&expression(2)?)?;
                Some(record(DebugRecordKind::Value, operand(0)?, variable(1)?, loaded))
            }
            (b"value", 3) => Some(record(DebugRecordKind::Value, operand(0)?, variable(1)?, expression(2)?)),
            (b"value", 4) if is_zero(&self.module.pools, args[1]) => {
                Some(record(DebugRecordKind::Value, operand(0)?, variable(2)?, expression(3)?))
            }
            (b"assign", 6) => Some(DebugRecord {
                assignment: Some(Box::new((node(3, NodeKind::AssignId)?, operand(4)?, expression(5)?))),
                ..record(DebugRecordKind::Assign, operand(0)?, variable(1)?, expression(2)?)
            }),
            _ => None,
        };
        // One record that LLVM finds broken would cost the module all its debug info.
        if let Some(record) = convert().filter(|_| !location.is_null()) {
            self.out.builder.add_debug_record(record);
        }
        Some(())
    }
}
