//! Instructions. Each pushes its operands in the order that its [`Op`] documents.

use attrium_ir::{
    Align, BinaryOp, CallId, CastOp, Constant, ConstantKind, Flags, FloatPredicate, Inst, IntPredicate, Op,
    TailKind, Type, TypeId, Value, canonical,
};

use super::Parser;
use super::cursor::{Result, ensure, fault};
use super::types::Types;

/// The operation that starts with `word`, with any value for its details.
pub fn opcode(word: &[u8]) -> Option<Op> {
    use attrium_ir::{Access, AtomicOrdering::NotAtomic, RmwOp, SyncScope};
    let access = Access { align: Align::ONE, ordering: NotAtomic, scope: SyncScope::SYSTEM };
    Some(match word {
        b"load" => Op::Load(access),
        b"store" => Op::Store(access),
        b"br" => Op::Br,
        b"getelementptr" => Op::Gep(TypeId::VOID),
        b"call" => Op::Call(CallId::from_u32(0)),
        b"invoke" => Op::Invoke(CallId::from_u32(0)),
        b"callbr" => Op::CallBr(CallId::from_u32(0)),
        b"icmp" => Op::ICmp(IntPredicate::Eq),
        b"fcmp" => Op::FCmp(FloatPredicate::False),
        b"alloca" => Op::Alloca { allocated: TypeId::VOID, align: Align::ONE },
        b"phi" => Op::Phi,
        b"ret" => Op::Ret,
        b"select" => Op::Select,
        b"switch" => Op::Switch,
        b"unreachable" => Op::Unreachable,
        b"indirectbr" => Op::IndirectBr,
        b"resume" => Op::Resume,
        b"cleanupret" => Op::CleanupRet,
        b"catchret" => Op::CatchRet,
        b"catchswitch" => Op::CatchSwitch { unwinds_to_caller: false },
        b"catchpad" => Op::CatchPad,
        b"cleanuppad" => Op::CleanupPad,
        b"landingpad" => Op::LandingPad { cleanup: false },
        b"fneg" => Op::FNeg,
        b"freeze" => Op::Freeze,
        b"fence" => Op::Fence(NotAtomic, SyncScope::SYSTEM),
        b"cmpxchg" => Op::CmpXchg(access, NotAtomic),
        b"atomicrmw" => Op::AtomicRmw(RmwOp::Xchg, access),
        b"va_arg" => Op::VaArg,
        b"extractelement" => Op::ExtractElement,
        b"insertelement" => Op::InsertElement,
        b"shufflevector" => Op::ShuffleVector,
        b"extractvalue" => Op::ExtractValue,
        b"insertvalue" => Op::InsertValue,
        _ => {
            let word = str::from_utf8(word).ok()?;
            BinaryOp::from_keyword(word)
                .map(Op::Binary)
                .or_else(|| CastOp::from_keyword(word).map(Op::Cast))?
        }
    })
}

fn tail_marker(word: &[u8]) -> Option<TailKind> {
    TailKind::ALL[1..].iter().copied().find(|tail| tail.keyword().as_bytes() == word)
}

/// Whether a statement in a body can start with this word.
pub fn is_instruction_word(word: &[u8]) -> bool {
    opcode(word).is_some() || tail_marker(word).is_some() || word == b"uselistorder"
}

impl Parser<'_, '_> {
    /// The flags that `op` may have, in any order.
    #[inline]
    pub fn flags(&mut self, op: Op) -> Flags {
        let mut flags = Flags::empty();
        let words = crate::text::flag_words(op);
        while let Some(&(_, flag)) =
            words.iter().find(|(word, _)| word.as_bytes()[0] == self.peek() && self.eat_word(word))
        {
            flags |= flag;
        }
        flags
    }

    /// Reads `type value`, and returns the type.
    #[inline]
    pub fn operand(&mut self) -> Result<TypeId> {
        let ty = self.ty()?;
        self.operand_of(ty).map(|()| ty)
    }

    /// Reads `, type value`, and returns the type.
    #[inline]
    pub fn next_operand(&mut self) -> Result<TypeId> {
        self.expect(b',')?;
        self.operand()
    }

    pub fn operand_of(&mut self, ty: TypeId) -> Result<()> {
        let value = self.value(ty)?;
        self.operands.push(value);
        Ok(())
    }

    /// `label %block`
    pub fn destination(&mut self) -> Result<()> {
        self.expect_word("label")?;
        self.operand_of(TypeId::LABEL)
    }

    /// `[label %block, ...]`
    pub fn destinations(&mut self) -> Result<()> {
        self.expect(b'[')?;
        self.list(b']', Self::destination)
    }

    pub fn instruction(&mut self) -> Result<Inst> {
        let start = self.at;
        let mut tail = TailKind::None;
        let mut op = match self.eat_known(opcode) {
            Some(op) => op,
            None => {
                tail = self.eat_known(tail_marker).ok_or_else(|| self.expected("an instruction"))?;
                self.expect_word("call")?;
                Op::Call(CallId::from_u32(0))
            }
        };
        let mut flags = self.flags(op);
        if matches!(op, Op::Cast(CastOp::SiToFp | CastOp::UiToFp)) && flags.intersects(Flags::FAST) {
            self.needs_llvm_23();
        }
        let ty = match &mut op {
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => self.call(&mut op, tail)?,
            Op::Alloca { .. }
            | Op::Load(_)
            | Op::Store(_)
            | Op::Fence(..)
            | Op::CmpXchg(..)
            | Op::AtomicRmw(..) => self.memory_instruction(&mut op, &mut flags, start)?,
            Op::Gep(source) => {
                *source = self.ty()?;
                let mut types = Types::new();
                while self.eat_operand_comma() {
                    types.push(self.operand()?);
                }
                let operands = std::mem::take(&mut self.operands);
                let ty = self.gep_type(*source, &types, &operands, start);
                self.operands = operands;
                ty?
            }
            Op::Cast(cast) => {
                let from = self.operand()?;
                self.cast_target(*cast, from, start)?
            }
            Op::ICmp(predicate) => {
                *predicate = self.keyword(IntPredicate::from_keyword, "a condition, such as 'eq'")?;
                self.binary(op, start)?
            }
            Op::FCmp(predicate) => {
                *predicate = self.keyword(FloatPredicate::from_keyword, "a condition, such as 'oeq'")?;
                self.binary(op, start)?
            }
            Op::Binary(_) => self.binary(op, start)?,
            Op::FNeg
            | Op::Freeze
            | Op::Select
            | Op::ExtractElement
            | Op::InsertElement
            | Op::ShuffleVector => {
                let mut types = Types::from_slice(&[self.operand()?]);
                while self.eat_operand_comma() {
                    types.push(self.operand()?);
                }
                let ty = self.operation_type(op, &types, start)?;
                if op == Op::ShuffleVector {
                    self.operands[2] = self.shuffle_mask(self.operands[2], start)?;
                }
                ty
            }
            Op::Phi => self.phi()?,
            Op::VaArg => {
                self.operand()?;
                self.expect(b',')?;
                self.parameter_type()?
            }
            Op::ExtractValue => {
                let aggregate = self.operand()?;
                self.indices(aggregate)?
            }
            Op::InsertValue => {
                let (aggregate, element) = (self.operand()?, self.next_operand()?);
                match self.indices(aggregate)? {
                    wanted if wanted == element => aggregate,
                    wanted => return Err(self.mismatch(start, "the inserted value", element, wanted)),
                }
            }
            Op::LandingPad { cleanup } => {
                let ty = self.ty()?;
                *cleanup = self.eat_word("cleanup");
                self.clauses().map(|()| ty)?
            }
            Op::CatchPad | Op::CleanupPad => {
                self.pad_operand("within")?;
                self.expect(b'[')?;
                self.list(b']', |parser| parser.ty().and_then(|ty| parser.argument(ty)))?;
                TypeId::TOKEN
            }
            Op::CatchSwitch { unwinds_to_caller } => {
                self.pad_operand("within")?;
                self.destinations()?;
                ensure(self.operands.len() > 1, start, "a 'catchswitch' needs at least one handler")?;
                *unwinds_to_caller = self.unwind_destination()?;
                TypeId::TOKEN
            }
            _ => self.plain_terminator(&mut op).map(|()| TypeId::VOID)?,
        };
        Ok(Inst { op, ty, flags })
    }

    fn binary(&mut self, op: Op, start: usize) -> Result<TypeId> {
        let ty = self.operand()?;
        self.expect(b',')?;
        self.operand_of(ty)?;
        self.operation_type(op, &[ty, ty], start)
    }

    /// The mask as LLVM holds it: a lane that is `undef` is `poison`.
    fn shuffle_mask(&self, mask: Value, start: usize) -> Result<Value> {
        let pools = self.pools;
        let poisoned = |value: Value| match value.as_const().map(|id| pools.constant(id)) {
            Some(Constant { ty, kind: ConstantKind::Undef }) => {
                pools.intern_constant(ty, ConstantKind::Poison)
            }
            _ => value,
        };
        match mask.as_const().map(|id| pools.constant(id)) {
            None => Err(fault(start, "the mask of a 'shufflevector' must be a constant")),
            Some(Constant { ty, kind: ConstantKind::Aggregate(lanes) }) => {
                Ok(canonical::aggregate(pools, ty, &lanes.iter().copied().map(poisoned).collect::<Vec<_>>()))
            }
            Some(_) => Ok(poisoned(mask)),
        }
    }

    fn phi(&mut self) -> Result<TypeId> {
        let ty = self.parameter_type()?;
        let mut more = self.peek() == b'[';
        while more {
            self.expect(b'[')?;
            self.operand_of(ty)?;
            self.expect(b',')?;
            self.operand_of(TypeId::LABEL)?;
            self.expect(b']')?;
            more = self.eat_operand_comma();
        }
        Ok(ty)
    }

    /// Reads literal indices into `ty`, and returns the type that they lead to.
    fn indices(&mut self, mut ty: TypeId) -> Result<TypeId> {
        self.expect(b',')?;
        loop {
            let (start, index) = (self.at, self.unsigned(Value::MAX_INDEX.into())?);
            let element = match *self.pools.ty(ty) {
                Type::Array { element, len } => (index < len).then_some(element),
                Type::Vector { .. } => None,
                _ => self.pools.element_type(ty, index),
            };
            ty = element
                .ok_or_else(|| fault(start, format_args!("'{}' has no element {index}", self.spell(ty))))?;
            self.operands.push(Value::index(index as u32));
            if !self.eat_operand_comma() {
                return Ok(ty);
            }
        }
    }

    fn clauses(&mut self) -> Result<()> {
        loop {
            let (start, is_filter) = (self.at, self.eat_word("filter"));
            if !is_filter && !self.eat_word("catch") {
                return Ok(());
            }
            let (ty, value) = self.typed_constant()?;
            let is_array = matches!(self.pools.ty(ty), Type::Array { .. });
            ensure(is_array == is_filter, start, "a 'filter' takes an array, and a 'catch' does not")?;
            self.operands.push(value);
        }
    }

    fn pad_operand(&mut self, word: &str) -> Result<()> {
        self.expect_word(word)?;
        self.operand_of(TypeId::TOKEN)
    }

    /// Reads `unwind label %block` or `unwind to caller`, and says whether it was the latter.
    fn unwind_destination(&mut self) -> Result<bool> {
        self.expect_word("unwind")?;
        if self.eat_word("to") {
            self.expect_word("caller").map(|()| true)
        } else {
            self.destination().map(|()| false)
        }
    }

    /// A terminator that is no call and has no result.
    fn plain_terminator(&mut self, op: &mut Op) -> Result<()> {
        let start = self.at;
        match op {
            Op::Ret => match self.result_type()? {
                ty if ty != self.return_type => {
                    Err(self.mismatch(start, "the returned value", ty, self.return_type))
                }
                TypeId::VOID => Ok(()),
                ty => self.operand_of(ty),
            },
            Op::Br if self.at_word("label") => self.destination(),
            Op::Br => {
                *op = Op::CondBr;
                ensure(self.operand()? == TypeId::I1, start, "the condition of a branch must be an 'i1'")?;
                (0..2).try_for_each(|_| self.expect(b',').and_then(|()| self.destination()))
            }
            Op::Switch => self.switch(),
            Op::IndirectBr => {
                let ty = self.operand()?;
                ensure(self.pools.is_pointer(ty), start, "the address of an 'indirectbr' must be a pointer")?;
                self.expect(b',')?;
                self.destinations()
            }
            Op::Resume => self.operand().map(drop),
            Op::CleanupRet => {
                self.pad_operand("from")?;
                self.unwind_destination().map(drop)
            }
            Op::CatchRet => {
                self.pad_operand("from")?;
                self.expect_word("to")?;
                self.destination()
            }
            _ => Ok(()),
        }
    }

    fn switch(&mut self) -> Result<()> {
        let (start, ty) = (self.at, self.operand()?);
        ensure(self.pools.int_bits(ty).is_some(), start, "the condition of a 'switch' must be an integer")?;
        self.expect(b',')?;
        self.destination()?;
        self.expect(b'[')?;
        while !self.eat(b']') {
            let (start, found) = (self.at, self.ty()?);
            if found != ty {
                return Err(self.mismatch(start, "this case", found, ty));
            }
            let case = if matches!(self.peek(), b't' | b'f' | b'z') {
                self.constant(ty)?
            } else {
                self.integer(ty)?
            };
            self.operands.push(case);
            self.expect(b',')?;
            self.destination()?;
        }
        Ok(())
    }
}
