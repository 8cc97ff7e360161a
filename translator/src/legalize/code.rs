//! New code: instructions on legal types, folded where their operands are constants.
//!
//! Everything is split in full, and what nothing uses is dropped at the end. So reading one lane of a long
//! vector costs one load.

use attrium_ir::cfg::reachable;
use attrium_ir::{
    BinaryOp, Body, BodyBuilder, Bundle, CallId, CallInfo, CastOp, ConstantKind, DebugRecord, EntityRef,
    Flags, Inst, InstId, IntPredicate, MdKind, MdOperand, Op, Pools, TypeId, Value, ValueKind, fold,
};
use smallvec::SmallVec;

use super::globals::Helpers;
use super::types::{Part, Types};

/// The parts of a value, or the limbs of an integer.
pub(super) type Values = SmallVec<[Value; 2]>;

/// What stays true of each piece of an access or of a vector operation.
const KEPT_ON_PIECES: [MdKind; 6] = [
    MdKind::NONTEMPORAL,
    MdKind::ALIAS_SCOPE,
    MdKind::NOALIAS,
    MdKind::ACCESS_GROUP,
    MdKind::INVARIANT_LOAD,
    MdKind::FPMATH,
];

/// An instruction to be. Until the body is built, an operand's id is an index among these.
pub(super) struct Node {
    inst: Inst,
    pub operands: SmallVec<[Value; 3]>,
    pub call: Option<CallInfo>,
    origin: Option<InstId>,
    /// Whether it is its origin, with other operands.
    pub is_copy: bool,
    /// Whether it stays even if its result is unused.
    pub is_kept: bool,
}

pub(super) struct Code<'a> {
    pub types: &'a Types<'a>,
    pub helpers: &'a Helpers,
    pub pools: &'a Pools,
    args: Vec<TypeId>,
    nodes: Vec<Node>,
    /// What runs before the entry block's own code, and then each block.
    lists: Vec<Vec<InstId>>,
    /// The block that is added to; `None` for the start of the function.
    pub block: Option<usize>,
    /// The old instruction that is being replaced.
    pub origin: Option<InstId>,
}

impl<'a> Code<'a> {
    pub fn new(types: &'a Types<'a>, helpers: &'a Helpers, args: &[TypeId], blocks: usize) -> Self {
        let (args, lists) = (args.into(), vec![Vec::new(); blocks + 1]);
        Self { types, helpers, pools: types.pools, args, nodes: Vec::new(), lists, block: None, origin: None }
    }

    pub fn type_of(&self, value: Value) -> TypeId {
        match value.kind() {
            ValueKind::Inst(id) => self.nodes[id.index()].inst.ty,
            ValueKind::Arg(position) => self.args[position as usize],
            _ => self.types.module.constant_type(value).unwrap_or(TypeId::METADATA),
        }
    }

    pub fn node(&mut self, value: Value) -> &mut Node {
        &mut self.nodes[value.as_inst().expect("an instruction").index()]
    }

    pub fn push(&mut self, inst: Inst, operands: &[Value]) -> Value {
        let id = InstId::new(self.nodes.len());
        let is_kept = inst.ty == TypeId::VOID || inst.flags.contains(Flags::VOLATILE);
        let (operands, origin) = (operands.into(), self.origin);
        self.nodes.push(Node { inst, operands, call: None, origin, is_copy: false, is_kept });
        self.lists[self.block.map_or(0, |block| block + 1)].push(id);
        id.into()
    }

    pub fn op(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> Value {
        self.push(Inst { op, ty, flags: Flags::empty() }, operands)
    }

    pub fn poison(&self, ty: TypeId) -> Value {
        self.pools.intern_constant(ty, ConstantKind::Poison)
    }

    /// A constant of the type of `like`.
    pub fn number(&self, like: Value, number: i64) -> Value {
        self.pools.int(self.type_of(like), number)
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        use BinaryOp::*;
        let ty = self.type_of(left);
        let folded = match (op, self.pools.as_unsigned(left), self.pools.as_unsigned(right)) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, _, Some(0)) => return left,
            (And | Mul | Shl | LShr | AShr, Some(0), _) => return left,
            (Add | Or | Xor, Some(0), _) | (And | Mul, _, Some(0)) => return right,
            (Add | Sub | And | Or | Xor | Shl | LShr | AShr, Some(a), Some(b)) => {
                fold::int_binary(op, self.types.width(ty), a, b)
            }
            _ => None,
        };
        match folded {
            Some(number) => self.pools.int(ty, number as i64),
            None => self.op(Op::Binary(op), ty, &[left, right]),
        }
    }

    /// A binary operation with a constant on the right.
    pub fn by(&mut self, op: BinaryOp, left: Value, right: impl Into<i64>) -> Value {
        self.binary(op, left, self.number(left, right.into()))
    }

    pub fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        let holds = match (predicate, self.pools.as_unsigned(left), self.pools.as_unsigned(right)) {
            (IntPredicate::Eq | IntPredicate::Ne | IntPredicate::Ult, Some(a), Some(b)) => {
                fold::compare(predicate, self.types.width(self.type_of(left)), a, b)
            }
            _ => return self.op(Op::ICmp(predicate), TypeId::I1, &[left, right]),
        };
        self.pools.int(TypeId::I1, holds.into())
    }

    pub fn compare_to(&mut self, predicate: IntPredicate, left: Value, right: impl Into<i64>) -> Value {
        self.compare(predicate, left, self.number(left, right.into()))
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        match self.pools.as_unsigned(condition) {
            Some(0) => otherwise,
            Some(_) => then,
            None if then == otherwise => then,
            None => self.op(Op::Select, self.type_of(then), &[condition, then, otherwise]),
        }
    }

    pub fn select_each(&mut self, condition: Value, then: &[Value], otherwise: &[Value]) -> Values {
        then.iter()
            .zip(otherwise)
            .map(|(&then, &otherwise)| self.select(condition, then, otherwise))
            .collect()
    }

    pub fn cast(&mut self, op: CastOp, value: Value, ty: TypeId) -> Value {
        if self.type_of(value) == ty { value } else { self.op(Op::Cast(op), ty, &[value]) }
    }

    /// Truncates or extends a legal integer to another.
    pub fn convert(&mut self, value: Value, ty: TypeId, signed: bool) -> Value {
        let known = if signed {
            self.pools.as_signed(value)
        } else {
            self.pools.as_unsigned(value).map(|n| n as i64)
        };
        let width = self.types.width(ty);
        let op = match known {
            Some(number) if width <= 64 => return self.pools.int(ty, number),
            _ if width < self.types.width(self.type_of(value)) => CastOp::Trunc,
            _ if signed => CastOp::SExt,
            _ => CastOp::ZExt,
        };
        self.cast(op, value, ty)
    }

    /// Clears the bits of a part that do not count.
    pub fn clean(&mut self, value: Value, part: Part) -> Value {
        match part.bits {
            Some(bits) if bits < self.types.width(part.ty) => self.by(BinaryOp::And, value, !(-1i64 << bits)),
            _ => value,
        }
    }

    /// Puts parts into the one value, of type `ty`, that crosses a call.
    pub fn bundle(&mut self, ty: TypeId, parts: &[Value]) -> Value {
        if let [only] = *parts {
            return only;
        }
        parts.iter().zip(0..).fold(self.poison(ty), |all, (&part, index)| {
            self.op(Op::InsertValue, ty, &[all, part, Value::index(index)])
        })
    }

    /// The inverse. Code outside the module may have left anything in the spare bits.
    pub fn unbundle(&mut self, bundle: Value, parts: &[Part]) -> Values {
        let mut take = |(&part, index): (&Part, u32)| {
            let whole = parts.len() == 1;
            let value = if whole {
                bundle
            } else {
                self.op(Op::ExtractValue, part.ty, &[bundle, Value::index(index)])
            };
            self.clean(value, part)
        };
        parts.iter().zip(0..).map(&mut take).collect()
    }

    /// The new id of each instruction that is needed.
    fn number_live(&self) -> Vec<Option<InstId>> {
        let kept = (0..self.nodes.len()).filter(|&index| self.nodes[index].is_kept);
        let used = |index: usize| {
            self.nodes[index].operands.iter().filter_map(|operand| Some(operand.as_inst()?.index()))
        };
        let live = reachable(self.nodes.len(), kept, used);
        let mut ids = vec![None; live.len()];
        for (position, node) in self.lists.iter().flatten().filter(|node| live[node.index()]).enumerate() {
            ids[node.index()] = Some(InstId::new(position));
        }
        ids
    }

    /// Builds the body. `successor` gives the one new value that stands for a value of `old`, if there is one.
    pub fn finish(self, old: &Body, successor: impl Fn(Value) -> Option<Value>) -> Body {
        let ids = self.number_live();
        let renumber =
            |value: Value| value.as_inst().map_or(Some(value), |id| ids[id.index()].map(Value::from));
        let describe = |operand: &MdOperand| {
            let map =
                |&value: &Value| successor(value).and_then(renumber).unwrap_or(self.poison(TypeId::I32));
            match operand {
                MdOperand::Ref(_) => operand.clone(),
                MdOperand::Value(value) => MdOperand::Value(map(value)),
                MdOperand::List(values) => MdOperand::List(values.iter().map(map).collect()),
            }
        };
        let mut builder = BodyBuilder::default();
        builder.start(&self.args);
        let mut described = None;
        for node in self.lists.iter().flatten().filter(|id| ids[id.index()].is_some()) {
            let node = &self.nodes[node.index()];
            let mut inst = node.inst;
            if let (Some(info), Op::Call(id) | Op::Invoke(id) | Op::CallBr(id)) = (node.call, &mut inst.op) {
                let call = node.origin.filter(|_| node.is_copy).and_then(|origin| old.call(origin));
                let bundles = call.iter().flat_map(|call| call.bundles());
                let bundles: Vec<_> =
                    bundles.map(|(tag, all)| Bundle { tag, len: all.len() as u32 }).collect();
                *id = builder.add_call(info, &bundles);
            }
            let operand = |&operand: &Value| match operand.as_metadata() {
                Some(id) => builder.add_md_operand(describe(old.md_operand(id))),
                None => renumber(operand).expect("what is used is live"),
            };
            let operands: SmallVec<[Value; 4]> = node.operands.iter().map(operand).collect();
            let id = builder.push(inst, &operands);
            let Some(origin) = node.origin else { continue };
            builder.set_location(id, old.location(origin));
            let is_piece = inst.op.keyword() == old[origin].op.keyword();
            for attachment in old.attachments(origin) {
                let is_stale = attachment.kind == MdKind::RANGE && inst.ty != old[origin].ty;
                if node.is_copy && !is_stale || is_piece && KEPT_ON_PIECES.contains(&attachment.kind) {
                    builder.attach(id, attachment);
                }
            }
            if described.replace(origin) != Some(origin) {
                for record in old.debug_records(origin) {
                    let mut record =
                        DebugRecord { before: id, value: describe(&record.value), ..record.clone() };
                    record
                        .assignment
                        .iter_mut()
                        .for_each(|assignment| assignment.1 = describe(&assignment.1));
                    builder.add_debug_record(record);
                }
            }
        }
        for (value, name) in old.names() {
            let Some(inst) = value.as_inst() else {
                builder.set_name(value, name);
                continue;
            };
            let own = successor(value)
                .and_then(Value::as_inst)
                .filter(|new| self.nodes[new.index()].origin == Some(inst));
            if let Some(new) = own.and_then(|new| ids[new.index()]) {
                builder.set_name(new.into(), name);
            }
        }
        builder.finish()
    }

    /// A call whose first operand is the callee. It is dropped if it has a result that nothing uses.
    pub fn call(&mut self, info: CallInfo, flags: Flags, operands: &[Value]) -> Value {
        let ty = self.pools.function_type(info.function_type).expect("a function type").ret;
        let call = self.push(Inst { op: Op::Call(CallId::new(0)), ty, flags }, operands);
        self.node(call).call = Some(info);
        call
    }
}
