//! Constants, and the names of globals.

use attrium_ir::{
    BinaryOp, BlockId, CastOp, Constant, ConstantExpr, ConstantKind, Flags, GlobalId, InlineAsm, Op, Type,
    TypeId, Value, canonical,
};
use num_bigint::BigInt;
use smallvec::SmallVec;

use super::Parser;
use super::cursor::{Fault, Name, Result, ensure, fault};
use super::instructions::is_instruction_word;
use crate::limits::{MAX_CONSTANT_DEPTH, MAX_DECIMAL_DIGITS};
use crate::text::float;

/// Whether a constant can start with this word.
pub fn is_constant_word(word: &[u8]) -> bool {
    match word {
        b"null" | b"true" | b"false" | b"undef" | b"poison" | b"zeroinitializer" | b"none" | b"c"
        | b"splat" => true,
        b"blockaddress" | b"dso_local_equivalent" | b"no_cfi" | b"ptrauth" | b"asm" => true,
        [b'u' | b's' | b'f', b'0', b'x', ..] => true,
        _ => is_instruction_word(word),
    }
}

impl<'a> Parser<'_, 'a> {
    pub fn typed_constant(&mut self) -> Result<(TypeId, Value)> {
        let ty = self.ty()?;
        Ok((ty, self.constant(ty)?))
    }

    pub fn constant(&mut self, ty: TypeId) -> Result<Value> {
        let start = self.at;
        let kind = match self.peek() {
            b'@' => {
                let name = self.name(b'@')?;
                return self.global_value(&name, ty, start);
            }
            b'0'..=b'9' | b'-' | b'+' if self.pools.int_bits(ty).is_some() => return self.integer(ty),
            b'0'..=b'9' | b'-' if self.pools.byte_bits(ty).is_some() => return self.byte(ty),
            b'f' if self.rest().starts_with(b"f0x") => ConstantKind::Float(self.float(ty)?),
            b'0'..=b'9' | b'-' | b'+' => ConstantKind::Float(self.float(ty)?),
            _ if self.eat_word("null") => {
                self.check_constant(self.pools.is_pointer(ty), ty, start)?;
                ConstantKind::Zero
            }
            _ => {
                self.enter_nested()?;
                let value = self.uncommon_constant(ty)?;
                self.depth -= 1;
                return Ok(value);
            }
        };
        Ok(self.scalar(ty, kind))
    }

    /// Counts one more level of constants or metadata. The caller takes it off again.
    pub fn enter_nested(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_CONSTANT_DEPTH {
            return Err(fault(self.at, format_args!("this nests deeper than {MAX_CONSTANT_DEPTH} levels")));
        }
        Ok(())
    }

    fn scalar(&mut self, ty: TypeId, kind: ConstantKind<'static>) -> Value {
        *self
            .caches
            .scalars
            .entry(Constant { ty, kind })
            .or_insert_with(|| self.pools.intern_constant(ty, kind))
    }

    #[cold]
    fn wrong_constant(&self, ty: TypeId, start: usize) -> Box<Fault> {
        fault(start, format_args!("this is not a constant of type '{}'", self.spell(ty)))
    }

    fn check_constant(&self, fits: bool, ty: TypeId, start: usize) -> Result<()> {
        if fits { Ok(()) } else { Err(self.wrong_constant(ty, start)) }
    }

    fn uncommon_constant(&mut self, ty: TypeId) -> Result<Value> {
        let (start, word, pools) = (self.at, self.word(), self.pools);
        let has_values = !matches!(pools.ty(ty), Type::Label | Type::Metadata | Type::Function(_));
        let (fits, value) = match word {
            b"" if matches!(self.peek(), b'{' | b'[' | b'<') => return self.aggregate(ty),
            b"true" | b"false" => (ty == TypeId::I1, pools.int(TypeId::I1, (word == b"true").into())),
            b"undef" => (has_values, self.scalar(ty, ConstantKind::Undef)),
            b"poison" => (has_values, self.scalar(ty, ConstantKind::Poison)),
            b"zeroinitializer" => (has_values, pools.zero(ty)),
            b"none" => (ty == TypeId::TOKEN, pools.zero(TypeId::TOKEN)),
            [b'u' | b's', b'0', b'x', ..] if pools.byte_bits(ty).is_some() => return self.byte(ty),
            [b'u' | b's', b'0', b'x', ..] => return self.integer(ty),
            b"c" => {
                self.advance(1);
                let bytes = self.string()?;
                let element =
                    pools.element_type(ty, 0).filter(|&element| pools.byte_bits(element) == Some(8));
                let found = self.intern_type(Type::Array {
                    element: element.unwrap_or(TypeId::I8),
                    len: bytes.len() as u64,
                });
                return self.of_type(found, canonical::data(pools, found, &bytes), ty, start);
            }
            b"splat" => {
                self.skip_token();
                self.expect(b'(')?;
                let (element, value) = self.typed_constant()?;
                self.expect(b')')?;
                self.check_constant(element != ty && pools.scalar_type(ty) == element, ty, start)?;
                return Ok(canonical::splat(pools, ty, value));
            }
            b"blockaddress" | b"dso_local_equivalent" | b"no_cfi" => return self.function_address(ty),
            b"ptrauth" => return self.signed_pointer(ty),
            _ => {
                let (found, value) = self.expression()?;
                return self.of_type(found, value, ty, start);
            }
        };
        self.advance(word.len());
        self.check_constant(fits, ty, start).map(|()| value)
    }

    fn of_type(&self, found: TypeId, value: Value, wanted: TypeId, start: usize) -> Result<Value> {
        if found == wanted { Ok(value) } else { Err(self.mismatch(start, "this constant", found, wanted)) }
    }

    /// An integer, cut to the width of `ty` as LLVM does.
    pub fn integer(&mut self, ty: TypeId) -> Result<Value> {
        let start = self.at;
        let bits = self.pools.int_bits(ty).ok_or_else(|| self.wrong_constant(ty, start))? as usize;
        let value = if let Ok(small) = self.signed() {
            self.pools.int(ty, small)
        } else {
            let number = self.big_integer()?;
            self.wide_integer(bits, number)
        };
        let is_float = self.at == self.previous_end && matches!(self.peek(), b'.' | b'x');
        self.check_constant(!is_float, ty, start).map(|()| value)
    }

    fn byte(&mut self, ty: TypeId) -> Result<Value> {
        let integer = self.integer(canonical::byte_as_integer(self.pools, ty))?;
        Ok(canonical::byte(self.pools, ty, integer))
    }

    pub fn wide_integer(&self, bits: usize, number: BigInt) -> Value {
        let (_, mut words) = (number & ((BigInt::from(1) << bits) - 1u8)).to_u64_digits();
        words.resize(bits.div_ceil(64), 0);
        let kind =
            if let [word] = words[..] { ConstantKind::Int(word) } else { ConstantKind::WideInt(&words) };
        self.pools.intern_constant(self.pools.int_type(bits as u32), kind)
    }

    /// An integer of any size.
    pub fn big_integer(&mut self) -> Result<BigInt> {
        if let [sign @ (b'u' | b's'), b'0', b'x', ..] = *self.rest() {
            let digits = self.run(3, |byte| byte.is_ascii_hexdigit());
            let number = BigInt::parse_bytes(digits, 16)
                .ok_or_else(|| fault(self.at, format_args!("expected hexadecimal digits")))?;
            self.advance(3 + digits.len());
            // After `s0x`, the highest bit that is set is the sign.
            let is_negative = sign == b's' && number.bits() > 0;
            return Ok(&number - (BigInt::from(is_negative) << number.bits()));
        }
        let negative = self.peek() == b'-';
        let digits = self.run(negative.into(), |byte| byte.is_ascii_digit());
        if digits.len() > MAX_DECIMAL_DIGITS {
            return Err(fault(
                self.at,
                format_args!("this integer has over {MAX_DECIMAL_DIGITS} digits: use 'u0x'"),
            ));
        }
        let number = BigInt::parse_bytes(digits, 10)
            .ok_or_else(|| fault(self.at, format_args!("expected an integer")))?;
        self.advance(usize::from(negative) + digits.len());
        Ok(if negative { -number } else { number })
    }

    fn float(&mut self, ty: TypeId) -> Result<u128> {
        let start = self.at;
        let Type::Float(kind) = *self.pools.ty(ty) else { return Err(self.wrong_constant(ty, start)) };
        let mut text = self.run(0, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-'));
        if text.ends_with(b"nan") && self.ahead(text.len()) == b'(' {
            let payload = self.run(text.len() + 1, |byte| byte.is_ascii_alphanumeric());
            text = self.rest().get(..text.len() + payload.len() + 2).unwrap_or(text);
        }
        self.advance(text.len());
        let in_llvm_23 =
            || float::parse_llvm_23(str::from_utf8(text).ok()?, kind).inspect(|_| self.needs_llvm_23());
        float::parse_llvm_22(text, kind)
            .or_else(in_llvm_23)
            .ok_or_else(|| fault(start, format_args!("this is not a number of type '{}'", kind.keyword())))
    }

    fn aggregate(&mut self, ty: TypeId) -> Result<Value> {
        let (start, pools) = (self.at, self.pools);
        let packed = self.at_packed_struct() && self.eat(b'<');
        let (close, len) = match (self.peek(), pools.ty(ty), pools.struct_body(ty)) {
            (b'[', &Type::Array { len, .. }, _) => (b']', len),
            (b'<', &Type::Vector { len, scalable: false, .. }, _) => (b'>', len.into()),
            (b'{', _, Some(body)) if body.packed == packed => (b'}', body.fields.len() as u64),
            _ => return Err(self.wrong_constant(ty, start)),
        };
        self.advance(1);
        let mut elements = SmallVec::<[Value; 16]>::new();
        self.list(close, |parser| {
            let (start, (found, value)) = (parser.at, parser.typed_constant()?);
            let wanted = pools.element_type(ty, elements.len() as u64).unwrap_or(found);
            parser.of_type(found, value, wanted, start).map(|value| elements.push(value))
        })?;
        if packed {
            self.expect(b'>')?;
        }
        if elements.len() as u64 != len {
            let found = elements.len();
            return Err(fault(start, format_args!("'{}' has {len} elements, not {found}", self.spell(ty))));
        }
        Ok(canonical::aggregate(pools, ty, &elements))
    }

    /// A global that is used with the type `ty`. Whether that is its type is checked once it is known.
    fn global(&mut self, name: &Name<'a>, ty: TypeId, start: usize) -> Result<Option<GlobalId>> {
        self.check_constant(self.pools.is_pointer(ty), ty, start)?;
        let found = self.scope.globals.get(name).copied();
        match found {
            Some(id) => self.batch.global_uses.push((id, ty, start as u32)),
            None => self.undefined(start, format_args!("'@{name}'")),
        }
        Ok(found)
    }

    pub fn global_value(&mut self, name: &Name<'a>, ty: TypeId, start: usize) -> Result<Value> {
        Ok(self.global(name, ty, start)?.map_or_else(|| self.pools.zero(ty), Value::from))
    }

    fn function_address(&mut self, ty: TypeId) -> Result<Value> {
        let word = self.word();
        self.skip_token();
        if word == b"blockaddress" {
            self.expect(b'(')?;
        }
        let (start, name) = (self.at, self.name(b'@')?);
        let function = self.global(&name, ty, start)?;
        let kind = match word {
            b"no_cfi" => function.map(ConstantKind::NoCfi),
            b"dso_local_equivalent" => function.map(ConstantKind::DsoLocalEquivalent),
            _ => {
                self.expect(b',')?;
                let (start, label) = (self.at, self.name(b'%')?);
                self.expect(b')')?;
                let block = function.map(|function| self.block_of(function, &label, start)).transpose()?;
                function.zip(block).map(|(function, block)| ConstantKind::BlockAddress(function, block))
            }
        };
        Ok(self.pools.intern_constant(ty, kind.unwrap_or(ConstantKind::Zero)))
    }

    /// Finds a block of any function. Blocks can be numbered implicitly, so that takes a parse of its body.
    fn block_of(&self, function: GlobalId, label: &Name<'a>, start: usize) -> Result<BlockId> {
        if self.is_probe {
            return Ok(BlockId::ENTRY);
        }
        let labels = &self.scope.global_items[function.as_u32() as usize].1;
        let labels =
            labels.get_or_init(|| Parser::probe(self.scope, function).map(|probe| probe.labels().into()));
        let block = labels.as_ref().map_err(Clone::clone)?.get(label).copied();
        block.ok_or_else(|| fault(start, format_args!("that function has no block '%{label}'")))
    }

    fn signed_pointer(&mut self, ty: TypeId) -> Result<Value> {
        let (start, pools) = (self.at, self.pools);
        self.skip_token();
        let (types, mut operands) = self.constant_operands()?;
        let valid = matches!(types[..], [pointer, TypeId::I32] | [pointer, TypeId::I32, TypeId::I64, ..] if pointer == ty)
            && types.len() <= 5
            && types.iter().skip(3).chain([&ty]).all(|&ty| pools.is_pointer(ty))
            && operands.iter().skip(1).take(2).all(|&number| pools.as_unsigned(number).is_some());
        ensure(
            valid,
            start,
            "'ptrauth' takes a pointer, an 'i32', and optionally an 'i64' and two pointers",
        )?;
        operands.extend(
            [TypeId::I64, TypeId::PTR, TypeId::PTR][types.len() - 2..].iter().map(|&ty| pools.zero(ty)),
        );
        Ok(pools.intern_constant(ty, ConstantKind::PtrAuth(&operands)))
    }

    /// `(type constant, ...)`
    fn constant_operands(&mut self) -> Result<(Vec<TypeId>, Vec<Value>)> {
        let mut operands = (Vec::new(), Vec::new());
        self.expect(b'(')?;
        self.list(b')', |parser| parser.typed_constant().map(|operand| operands.extend([operand])))?;
        Ok(operands)
    }

    /// A constant expression and its type. Those that do nothing, which typed pointers leave behind, are folded.
    pub fn expression(&mut self) -> Result<(TypeId, Value)> {
        use CastOp::{AddrSpaceCast, BitCast, IntToPtr, PtrToAddr, PtrToInt, Trunc};
        let (start, pools) = (self.at, self.pools);
        let op = self.eat_known(super::instructions::opcode).ok_or_else(|| self.expected("a value"))?;
        let (mut flags, mut in_range) = (Flags::empty(), None);
        let (op, ty, operands) = match op {
            Op::Cast(cast @ (Trunc | BitCast | AddrSpaceCast | IntToPtr | PtrToInt | PtrToAddr)) => {
                self.expect(b'(')?;
                let (from, value) = self.typed_constant()?;
                let ty = self.cast_target(cast, from, start)?;
                self.expect(b')')?;
                if from == ty {
                    return Ok((ty, value));
                } else if cast != AddrSpaceCast && canonical::is_zero(pools, value) {
                    return Ok((ty, pools.zero(ty)));
                }
                (op, ty, vec![value])
            }
            Op::Gep(_) => {
                flags = self.flags(op);
                in_range = self.eat_word("inrange").then(|| self.bounds()).transpose()?;
                ensure(in_range.is_none_or(|(lower, upper)| lower < upper), start, "the 'inrange' is empty")?;
                self.expect(b'(')?;
                let source = self.ty()?;
                let (mut types, mut operands) = (Vec::new(), Vec::new());
                while self.eat(b',') {
                    // Before LLVM 19 this marked an index. It was only a promise, so it can go.
                    self.eat_word("inrange");
                    let (ty, value) = self.typed_constant()?;
                    types.push(ty);
                    operands.push(value);
                }
                self.expect(b')')?;
                let ty = self.gep_type(source, &types, &operands, start)?;
                if ty == types[0]
                    && in_range.is_none()
                    && operands[1..].iter().all(|&i| canonical::is_zero(pools, i))
                {
                    return Ok((ty, operands[0]));
                }
                (Op::Gep(source), ty, operands)
            }
            Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor)
            | Op::ExtractElement
            | Op::InsertElement
            | Op::ShuffleVector => {
                flags = self.flags(op);
                let (types, operands) = self.constant_operands()?;
                (op, self.operation_type(op, &types, start)?, operands)
            }
            _ => {
                return Err(fault(start, format_args!("LLVM has no '{}' constant expression", op.keyword())));
            }
        };
        let expression = ConstantExpr { op, flags, operands: &operands, in_range };
        Ok((ty, pools.intern_constant(ty, ConstantKind::Expr(expression))))
    }

    /// What follows `asm`. The call that holds it supplies the signature.
    pub fn inline_asm(&mut self) -> Result<InlineAsm> {
        let [side_effects, align_stack, intel_dialect, can_unwind] =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| self.eat_word(word));
        let text = self.symbol()?;
        self.expect(b',')?;
        let (constraints, function_type) = (self.symbol()?, TypeId::VOID);
        Ok(InlineAsm {
            function_type,
            text,
            constraints,
            side_effects,
            align_stack,
            intel_dialect,
            can_unwind,
        })
    }
}
