//! Writes the records of instructions.

use attrium_ir::{
    Access, AtomicOrdering, Body, Call, Flags, Inst, InstId, Op, TailKind, Type, TypeId, Value,
};

use super::function::FunctionWriter;
use super::globals::alignment;
use crate::bitcode::stream::{BlockWriter, fold_sign};
use crate::codes::{encode_binary, encode_cast, encode_flags, encode_rmw, inst};

impl FunctionWriter<'_> {
    pub fn instruction(&mut self, block: &mut BlockWriter<'_>, body: &Body, id: InstId) {
        self.fields.clear();
        let code = match body.call(id) {
            Some(call) => {
                self.bundles(block, body, call);
                self.call(body, body[id], call)
            }
            None => self.encode(body, body[id], body.operands(id)),
        };
        block.record(code, &self.fields);
    }

    /// An operand whose type the record implies.
    #[inline]
    fn operand(&mut self, value: Value) {
        self.fields.push(self.distance(self.number(value)));
    }

    /// Operands, each followed by its type if it lies ahead.
    #[inline]
    fn typed(&mut self, body: &Body, values: &[Value]) {
        for &value in values {
            let number = self.number(value);
            self.fields.push(self.distance(number));
            if number >= self.next_value {
                self.type_of(body, value);
            }
        }
    }

    #[inline]
    fn ty(&mut self, ty: TypeId) {
        self.fields.push(self.numbering.ty(ty));
    }

    fn type_of(&mut self, body: &Body, value: Value) {
        self.ty(self.module.type_of(body, value));
    }

    /// Labels, literal indices, or values by their own numbers.
    #[inline]
    fn absolute(&mut self, values: &[Value]) {
        for &value in values {
            self.fields.push(self.number(value));
        }
    }

    /// Returns whether it is atomic.
    #[inline]
    fn access(&mut self, access: Access, flags: Flags) -> bool {
        let is_atomic = access.ordering != AtomicOrdering::NotAtomic;
        self.fields.extend([alignment(access.align), flags.contains(Flags::VOLATILE).into()]);
        if is_atomic {
            self.fields.extend([access.ordering as u64, access.scope.0.into()]);
        }
        is_atomic
    }

    fn encode(&mut self, body: &Body, Inst { op, ty, flags }: Inst, operands: &[Value]) -> u32 {
        let has = |flag| u64::from(flags.contains(flag));
        let (first, rest) = operands.split_at(operands.len().min(1));
        let code = match op {
            Op::Load(access) => {
                self.typed(body, operands);
                self.ty(ty);
                if self.access(access, flags) { inst::ATOMIC_LOAD } else { inst::LOAD }
            }
            Op::Store(access) => {
                self.typed(body, &[operands[1], operands[0]]);
                if self.access(access, flags) { inst::ATOMIC_STORE } else { inst::STORE }
            }
            Op::Gep(source) => {
                self.fields.push(encode_flags(op, flags));
                self.ty(source);
                self.typed(body, operands);
                return inst::GEP;
            }
            Op::Cast(cast) => {
                self.typed(body, operands);
                self.fields.extend([self.numbering.ty(ty), encode_cast(cast)]);
                inst::CAST
            }
            Op::Binary(binary) => self.pair(body, operands, inst::BINARY, encode_binary(binary)),
            Op::ICmp(predicate) => {
                self.pair(body, operands, inst::COMPARE, inst::FIRST_INT_PREDICATE + predicate as u64)
            }
            Op::FCmp(predicate) => self.pair(body, operands, inst::COMPARE, predicate as u64),
            Op::FNeg => {
                self.typed(body, operands);
                self.fields.push(0);
                inst::UNARY
            }
            Op::Select => self.triple(body, [operands[1], operands[2], operands[0]], inst::SELECT),
            Op::InsertElement => {
                self.triple(body, [operands[0], operands[1], operands[2]], inst::INSERT_ELEMENT)
            }
            Op::ShuffleVector => self.triple(body, [operands[0], operands[1], operands[2]], inst::SHUFFLE),
            Op::ExtractElement => self.all_typed(body, operands, inst::EXTRACT_ELEMENT),
            Op::Freeze => self.all_typed(body, operands, inst::FREEZE),
            Op::Ret => self.all_typed(body, operands, inst::RET),
            Op::Resume => self.all_typed(body, operands, inst::RESUME),
            Op::Unreachable => inst::UNREACHABLE,
            Op::ExtractValue | Op::InsertValue => {
                let (values, indices) = operands.split_at(if op == Op::ExtractValue { 1 } else { 2 });
                self.typed(body, values);
                self.absolute(indices);
                if op == Op::ExtractValue { inst::EXTRACT_VALUE } else { inst::INSERT_VALUE }
            }
            Op::Phi => {
                self.ty(ty);
                for &[value, block] in operands.as_chunks().0 {
                    let distance = self.next_value.wrapping_sub(self.number(value)) as i64;
                    self.fields.extend([fold_sign(distance), self.number(block)]);
                }
                inst::PHI
            }
            Op::Br => {
                self.absolute(operands);
                inst::BR
            }
            Op::CondBr => {
                self.absolute(rest);
                self.operand(operands[0]);
                inst::BR
            }
            Op::Switch | Op::IndirectBr => {
                self.type_of(body, operands[0]);
                self.operand(operands[0]);
                self.absolute(rest);
                if op == Op::Switch { inst::SWITCH } else { inst::INDIRECT_BR }
            }
            Op::Alloca { allocated, align } => {
                self.ty(allocated);
                self.type_of(body, operands[0]);
                self.absolute(first);
                let marks = has(Flags::INALLOCA) * inst::INALLOCA + has(Flags::SWIFTERROR) * inst::SWIFTERROR;
                let align = alignment(align);
                self.fields.push(align & 0x1f | align >> 5 << 8 | inst::ALLOCA_EXPLICIT_TYPE | marks);
                let space = self.module.pools.address_space(ty);
                self.fields.extend(
                    space.filter(|&space| space != self.module.layout.alloca_address_space).map(u64::from),
                );
                inst::ALLOCA
            }
            Op::VaArg => {
                self.type_of(body, operands[0]);
                self.operand(operands[0]);
                self.ty(ty);
                inst::VA_ARG
            }
            Op::Fence(ordering, scope) => {
                self.fields.extend([ordering as u64, scope.0.into()]);
                inst::FENCE
            }
            Op::CmpXchg(Access { align, ordering, scope }, failure) => {
                self.typed(body, &operands[..2]);
                self.operand(operands[2]);
                self.fields.extend([has(Flags::VOLATILE), ordering as u64, scope.0.into(), failure as u64]);
                self.fields.extend([has(Flags::WEAK), alignment(align)]);
                inst::CMP_XCHG
            }
            Op::AtomicRmw(rmw, Access { align, ordering, scope }) => {
                self.typed(body, operands);
                let code = encode_rmw(rmw) | (has(Flags::ELEMENTWISE) * inst::ELEMENTWISE);
                self.fields.extend([code, has(Flags::VOLATILE), ordering as u64, scope.0.into()]);
                self.fields.push(alignment(align));
                inst::ATOMIC_RMW
            }
            Op::LandingPad { cleanup } => {
                self.fields.extend([self.numbering.ty(ty), cleanup.into(), operands.len() as u64]);
                for &clause in operands {
                    let clause_type = self.module.pools.ty(self.module.type_of(body, clause));
                    self.fields.push(matches!(clause_type, Type::Array { .. }).into());
                    self.typed(body, &[clause]);
                }
                inst::LANDING_PAD
            }
            Op::CleanupRet | Op::CatchRet => {
                self.operand(operands[0]);
                self.absolute(rest);
                if op == Op::CatchRet { inst::CATCH_RET } else { inst::CLEANUP_RET }
            }
            Op::CatchSwitch { unwinds_to_caller } => {
                self.operand(operands[0]);
                self.fields.push(rest.len() as u64 - u64::from(!unwinds_to_caller));
                self.absolute(rest);
                inst::CATCH_SWITCH
            }
            Op::CatchPad | Op::CleanupPad => {
                self.operand(operands[0]);
                self.fields.push(rest.len() as u64);
                self.all_typed(
                    body,
                    rest,
                    if op == Op::CatchPad { inst::CATCH_PAD } else { inst::CLEANUP_PAD },
                )
            }
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => unreachable!("a call has a callee"),
        };
        let bits = encode_flags(op, flags);
        self.fields.extend((bits != 0).then_some(bits));
        code
    }

    #[inline]
    fn all_typed(&mut self, body: &Body, operands: &[Value], code: u32) -> u32 {
        self.typed(body, operands);
        code
    }

    /// Two operands of one type, then an operation.
    #[inline]
    fn pair(&mut self, body: &Body, operands: &[Value], code: u32, operation: u64) -> u32 {
        self.typed(body, &operands[..1]);
        self.operand(operands[1]);
        self.fields.push(operation);
        code
    }

    /// Three operands, of which the first implies the type of the second.
    fn triple(&mut self, body: &Body, [first, second, third]: [Value; 3], code: u32) -> u32 {
        self.typed(body, &[first]);
        self.operand(second);
        self.all_typed(body, &[third], code)
    }

    /// Each bundle has a record before the call's.
    fn bundles(&mut self, block: &mut BlockWriter<'_>, body: &Body, call: Call<'_>) {
        for (tag, operands) in call.bundles() {
            self.fields.push(self.numbering.bundle_tags.number(tag));
            for &operand in operands {
                match operand.as_metadata().map(|id| self.md_number(body.md_operand(id))) {
                    Some(number) => self.fields.extend([inst::METADATA_OPERAND, self.distance(number)]),
                    None => self.typed(body, &[operand]),
                }
            }
            block.record(inst::BUNDLE, &self.fields);
            self.fields.clear();
        }
    }

    fn call(&mut self, body: &Body, Inst { op, flags, .. }: Inst, call: Call<'_>) -> u32 {
        let convention = u64::from(call.info.calling_conv.0);
        self.fields.push(self.numbering.attributes(call.info.attributes));
        let code = match op {
            Op::Invoke(_) => {
                self.fields.push(convention | inst::INVOKE_EXPLICIT_TYPE);
                self.absolute(call.destinations);
                inst::INVOKE
            }
            Op::CallBr(_) => {
                let (fallthrough, indirect) = (self.number(call.destinations[0]), &call.destinations[1..]);
                self.fields.extend([
                    convention << 1 | inst::EXPLICIT_TYPE,
                    fallthrough,
                    indirect.len() as u64,
                ]);
                self.absolute(indirect);
                inst::CALL_BR
            }
            _ => {
                let marker = match call.info.tail {
                    TailKind::None => 0,
                    TailKind::Tail => inst::TAIL,
                    TailKind::MustTail => inst::TAIL | inst::MUST_TAIL,
                    TailKind::NoTail => inst::NO_TAIL,
                };
                let bits = convention << 1 | inst::EXPLICIT_TYPE | marker;
                match encode_flags(op, flags) {
                    0 => self.fields.push(bits),
                    fast_math => self.fields.extend([bits | inst::HAS_FAST_MATH, fast_math]),
                }
                inst::CALL
            }
        };
        self.ty(call.info.function_type);
        self.typed(body, &[call.callee]);
        let fixed = self.module.pools.function_type(call.info.function_type).map_or(0, |ty| ty.params.len());
        let (fixed, variadic) = call.args.split_at(fixed.min(call.args.len()));
        for &arg in fixed {
            match arg.as_metadata() {
                Some(id) => self.fields.push(self.distance(self.md_number(body.md_operand(id)))),
                None if arg.as_block().is_some() => self.absolute(&[arg]),
                None => self.operand(arg),
            }
        }
        self.all_typed(body, variadic, code)
    }
}
