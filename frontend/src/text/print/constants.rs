//! Constants, and the names of globals.

use attrium_ir::{
    Constant, ConstantExpr, ConstantKind, Flags, FloatKind, GlobalId, Op, Release, Type, TypeId, Value,
    ValueKind, canonical,
};
use num_bigint::{BigInt, Sign};

use super::slots::Locals;
use super::{Output, Printer};
use crate::limits::MAX_DECIMAL_DIGITS;
use crate::text::float;

impl Output<'_, '_> {
    /// A scalar integer constant, as a number even if it is an `i1`.
    pub fn integer(&mut self, value: Value, signed: bool) -> &mut Self {
        let Some(Constant { ty, kind }) = value.as_const().map(|id| self.pools.constant(id)) else {
            return self.text("0");
        };
        let bits = self.pools.int_bits(ty).unwrap_or(64) as usize;
        match kind {
            ConstantKind::Int(number) if signed => self.signed((number << (64 - bits)) as i64 >> (64 - bits)),
            ConstantKind::Int(number) => self.number(number),
            ConstantKind::WideInt(words) => {
                let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
                let mut number = BigInt::from_bytes_le(Sign::Plus, &bytes);
                if signed && number.bits() == bits as u64 {
                    number -= BigInt::from(1) << bits;
                }
                // A decimal digit holds over three bits, so what is printed can be read again.
                if number.bits() as usize <= 3 * MAX_DECIMAL_DIGITS {
                    return self.display(number);
                }
                words
                    .iter()
                    .rev()
                    .fold(self.text("u0x"), |out, word| out.display(format_args!("{word:016X}")))
            }
            _ => self.text("0"),
        }
    }

    fn float(&mut self, kind: FloatKind, bits: u128) -> &mut Self {
        self.text(&match self.slots.map(|slots| slots.module.release).unwrap_or_default() {
            Release::Llvm22 => float::spell_llvm_22(kind, bits),
            Release::Llvm23 => float::spell_llvm_23(kind, bits),
        })
    }

    /// Each flag that `op` has, after a space.
    #[inline]
    pub fn flags(&mut self, op: Op, mut flags: Flags) -> &mut Self {
        if !flags.is_empty() {
            for &(word, flag) in crate::text::flag_words(op) {
                if flags.contains(flag) {
                    self.text(" ").text(word);
                    flags.remove(flag);
                }
            }
        }
        self
    }
}

impl Printer<'_, '_> {
    pub fn global_name(&mut self, id: GlobalId) {
        match self.module.name(id) {
            [] => self.out.text("@").number(self.slots.global_number(id)),
            name => self.out.text("@").name(name),
        };
    }

    pub fn typed_constant(&mut self, value: Value) {
        self.out.ty(self.module.constant_type(value).unwrap_or(TypeId::VOID)).text(" ");
        self.constant(value);
    }

    fn typed_constants(&mut self, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            self.out.comma(index);
            self.typed_constant(value);
        }
    }

    pub fn constant(&mut self, value: Value) {
        let Constant { ty, kind } = match value.kind() {
            ValueKind::Global(id) => return self.global_name(id),
            ValueKind::Const(id) => self.pools.constant(id),
            _ => {
                self.out.text("<local>");
                return;
            }
        };
        let out = &mut self.out;
        match kind {
            ConstantKind::Int(bit) if ty == TypeId::I1 => {
                _ = out.text(if bit == 0 { "false" } else { "true" })
            }
            ConstantKind::Int(_) | ConstantKind::WideInt(_) => _ = out.integer(value, true),
            ConstantKind::Float(bits) => {
                if let Type::Float(kind) = *self.pools.ty(ty) {
                    out.float(kind, bits);
                }
            }
            ConstantKind::Zero if self.pools.is_pointer(ty) => _ = out.text("null"),
            ConstantKind::Zero if self.pools.byte_bits(ty).is_some() => _ = out.text("0"),
            ConstantKind::Zero => _ = out.text(if ty == TypeId::TOKEN { "none" } else { "zeroinitializer" }),
            ConstantKind::Undef => _ = out.text("undef"),
            ConstantKind::Poison => _ = out.text("poison"),
            ConstantKind::Aggregate(elements) => {
                self.enclosed(ty, |printer| printer.typed_constants(elements))
            }
            ConstantKind::Data(bytes) => self.data(ty, bytes),
            ConstantKind::Splat(element) => self.splat(ty, element),
            ConstantKind::Expr(ConstantExpr { operands: &[bits], .. })
                if self.pools.byte_bits(ty).is_some()
                    && matches!(
                        self.pools.constant_kind(bits),
                        Some(ConstantKind::Int(_) | ConstantKind::WideInt(_))
                    ) =>
            {
                out.integer(bits, true);
            }
            ConstantKind::Expr(expression) => self.expression(ty, expression),
            ConstantKind::BlockAddress(function, block) => {
                out.text("blockaddress(");
                self.global_name(function);
                self.out.text(", ");
                match self.addressed.entry(function).or_insert_with(|| Locals::of(self.module, function)) {
                    Some(locals) => self.out.local(locals, block.into()),
                    None => _ = self.out.text("<no body>"),
                }
                self.out.text(")");
            }
            ConstantKind::DsoLocalEquivalent(function) | ConstantKind::NoCfi(function) => {
                out.text(if matches!(kind, ConstantKind::NoCfi(_)) {
                    "no_cfi "
                } else {
                    "dso_local_equivalent "
                });
                self.global_name(function);
            }
            ConstantKind::PtrAuth(operands) => {
                let last = operands.iter().rposition(|&operand| !canonical::is_zero(self.pools, operand));
                out.text("ptrauth (");
                self.typed_constants(&operands[..operands.len().min(last.unwrap_or(0).max(1) + 1)]);
                self.out.text(")");
            }
            ConstantKind::InlineAsm(asm) => {
                out.text("asm ")
                    .text_if(asm.side_effects, "sideeffect ")
                    .text_if(asm.align_stack, "alignstack ");
                out.text_if(asm.intel_dialect, "inteldialect ").text_if(asm.can_unwind, "unwind ");
                out.string(asm.text).text(", ").string(asm.constraints);
            }
        }
    }

    /// Puts the brackets of an aggregate of type `ty` around its elements.
    fn enclosed(&mut self, ty: TypeId, elements: impl FnOnce(&mut Self)) {
        let (open, close) = match (self.pools.ty(ty), self.pools.struct_body(ty)) {
            (Type::Array { .. }, _) => ("[", "]"),
            (_, None) => ("<", ">"),
            (_, Some(body)) if body.packed => ("<{ ", " }>"),
            _ => ("{ ", " }"),
        };
        self.out.text(open);
        elements(self);
        self.out.text(close);
    }

    fn data(&mut self, ty: TypeId, bytes: &[u8]) {
        let element = self.pools.element_type(ty, 0).unwrap_or(TypeId::I8);
        if element == TypeId::I8 && matches!(self.pools.ty(ty), Type::Array { .. }) {
            self.out.text("c").quoted(bytes);
            return;
        }
        let size = canonical::data_element_size(self.pools, element).unwrap_or(1);
        self.enclosed(ty, |Printer { out, pools, .. }| {
            for (index, bytes) in bytes.chunks_exact(size).enumerate() {
                let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                out.comma(index).ty(element).text(" ");
                match *pools.ty(element) {
                    Type::Float(kind) => out.float(kind, bits.into()),
                    _ => out.signed((bits << (64 - 8 * size)) as i64 >> (64 - 8 * size)),
                };
            }
        });
    }

    fn splat(&mut self, ty: TypeId, element: Value) {
        use ConstantKind::{Float, Int, WideInt};
        /// LLVM spells out a vector of anything but numbers. Beyond this, that could take all memory.
        const LONGEST_SPELLED_OUT: u32 = 1024;
        match *self.pools.ty(ty) {
            Type::Vector { len: len @ ..=LONGEST_SPELLED_OUT, scalable: false, .. }
                if !matches!(self.pools.constant_kind(element), Some(Int(_) | WideInt(_) | Float(_))) =>
            {
                self.enclosed(ty, |printer| printer.typed_constants(&vec![element; len as usize]));
            }
            _ => {
                self.out.text("splat (");
                self.typed_constant(element);
                self.out.text(")");
            }
        }
    }

    fn expression(&mut self, ty: TypeId, ConstantExpr { op, flags, operands, in_range }: ConstantExpr<'_>) {
        self.out.text(op.keyword()).flags(op, flags);
        if let Some((lower, upper)) = in_range {
            self.out.text(" inrange(").signed(lower).text(", ").signed(upper).text(")");
        }
        self.out.text(" (");
        if let Op::Gep(source) = op {
            self.out.ty(source).text(", ");
        }
        self.typed_constants(operands);
        if let Op::Cast(_) = op {
            self.out.text(" to ").ty(ty);
        }
        self.out.text(")");
    }
}
