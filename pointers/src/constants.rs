//! The pointers in constants, the offsets of `getelementptr`, and what an initialiser holds where.

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering;

use attrium_ir::{CastOp, ConstantExpr, ConstantKind, Flags, GlobalKind, Op, TypeId, Value, ValueKind};
use attrium_program::initializers::{Piece, element, read_bits, visit_pieces};
use rustc_hash::FxHashSet;

use super::constraint::{Base, Constraints, Object, Word, Words};
use super::program::Program;
use super::shape::is_word;
use super::span::{Region, Span};

/// The numbers that count as [`Base::Small`].
const SMALL: RangeInclusive<i64> = -1024..=1024;

/// How many aliases and expressions are seen through. It also ends a cycle of aliases.
pub(super) const MAX_INDIRECTIONS: usize = 64;

impl Program<'_> {
    /// The offsets that a `getelementptr` may add. `bounds` gives those of an index that is no constant.
    pub fn gep_shift(
        &self,
        source: TypeId,
        flags: Flags,
        index_bits: u32,
        indices: &[Value],
        bounds: impl Fn(Value) -> RangeInclusive<i64>,
    ) -> Option<Span> {
        let (pools, layout) = (&self.module.pools, &self.module.layout);
        let may_wrap = !flags.contains(Flags::NSW);
        if index_bits < 32 && may_wrap {
            return None;
        }
        let (mut shift, mut ty) = (Span::ZERO, source);
        for (position, &index) in indices.iter().enumerate() {
            if position > 0 && pools.struct_body(ty).is_some() {
                let offset;
                (offset, ty) = element(self.module, ty, pools.as_unsigned(index)?)?;
                shift = shift + Span::at(offset.try_into().ok()?);
                continue;
            }
            if position > 0 {
                ty = pools.element_type(ty, 0)?;
            }
            let mut range = pools.as_signed(index).map_or_else(|| bounds(index), |index| index..=index);
            if range == (0..=0) {
                continue;
            }
            let mut stride = layout.alloc_size(pools, ty)?;
            let is_modest = Span::multiples(stride, range.clone()).within(-(1 << 29)..=1 << 29);
            // An index is cut to the index width, and a product that wraps keeps only its factors of two.
            let is_cut = index_bits < 64 && range.end().checked_shr(index_bits - 1) != Some(0);
            if !is_modest && (may_wrap || is_cut) || is_cut && index_bits < 32 {
                range = i64::MIN..=i64::MAX;
                stride = if may_wrap { stride & stride.wrapping_neg() } else { stride };
            }
            if flags.contains(Flags::NUW | Flags::NSW) && *range.end() >= 0 {
                range = *range.start().max(&0)..=*range.end();
            }
            shift = shift + Span::multiples(stride, range);
        }
        Some(shift)
    }

    fn number(&self, value: i64) -> Word {
        match value {
            0 => Word::NOTHING,
            _ if self.hosted && SMALL.contains(&value) => Base::Small.into(),
            _ => Word::UNKNOWN,
        }
    }

    fn note_fixed_address(&self, expr: &ConstantExpr<'_>) {
        // Programs use the numbers near zero as marks, and no code lies there.
        let is_far = |number: i64| number.unsigned_abs() > 1 << 16;
        if expr.op == Op::Cast(CastOp::IntToPtr)
            && self.module.pools.as_signed(expr.operands[0]).is_some_and(is_far)
        {
            self.has_fixed_address.store(true, Ordering::Relaxed);
        }
    }

    /// The pointers in a constant that is one word.
    pub fn constant_word(&self, constant: Value, out: &mut Constraints) -> Word {
        let module = self.module;
        let (mut value, mut shift) = (constant, Span::ZERO);
        for _ in 0..MAX_INDIRECTIONS {
            value = match (value.kind(), module.pools.constant_kind(value)) {
                (ValueKind::Global(id), _) => match module.aliasee(id) {
                    Some(target) => target,
                    None if shift != Span::ZERO && module[id].function().is_some() => break,
                    None => return Word::from(self.address(id)).shifted(shift),
                },
                (_, Some(ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison)) => {
                    return if shift == Span::ZERO { Word::NOTHING } else { Word::UNKNOWN };
                }
                (_, Some(ConstantKind::Int(_))) => match module.pools.as_signed(value) {
                    Some(number) if shift == Span::ZERO => return self.number(number),
                    _ => return Word::UNKNOWN,
                },
                (_, Some(ConstantKind::DsoLocalEquivalent(id) | ConstantKind::NoCfi(id))) => id.into(),
                (_, Some(ConstantKind::Expr(expr))) => {
                    self.note_fixed_address(&expr);
                    let (operand, indices) = (expr.operands[0], &expr.operands[1..]);
                    let types =
                        [operand, value].map(|value| module.constant_type(value).unwrap_or(TypeId::VOID));
                    match expr.op {
                        Op::Cast(cast) if self.keeps_words(cast, types[0], types[1]) => {}
                        Op::Gep(source)
                            if indices.iter().all(|&index| module.pools.as_signed(index).is_some()) =>
                        {
                            let bits =
                                module.layout.index_bits(module.pools.address_space(types[0]).unwrap_or(0));
                            let added =
                                self.gep_shift(source, expr.flags, bits, indices, |_| i64::MIN..=i64::MAX);
                            shift = shift + added.unwrap_or(Span::ANY);
                        }
                        _ => break,
                    }
                    operand
                }
                _ => break,
            };
        }
        self.escape_mentioned(constant, out);
        Word::UNKNOWN
    }

    /// Whether a cast leaves each word the pointer that it was.
    pub fn keeps_words(&self, cast: CastOp, from: TypeId, to: TypeId) -> bool {
        let (from, to) = (self.shape(from), self.shape(to));
        let same_sizes = || from.words.iter().map(|word| word.size).eq(to.words.iter().map(|word| word.size));
        from.bytes.is_empty()
            && to.bytes.is_empty()
            && match cast {
                CastOp::AddrSpaceCast => true,
                CastOp::PtrToInt | CastOp::IntToPtr | CastOp::BitCast => same_sizes(),
                _ => false,
            }
    }

    /// The words of a constant of any type. The pointers in its other parts escape.
    pub fn constant_words(&self, constant: Value, ty: TypeId, words: &mut Words, out: &mut Constraints) {
        let count = self.word_count(ty);
        match self.module.pools.constant_kind(constant) {
            _ if count == 1 && is_word(self.module, ty) => words.push(self.constant_word(constant, out)),
            Some(ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison) => {
                words.extend(std::iter::repeat_n(Word::NOTHING, count));
            }
            Some(ConstantKind::Int(_) | ConstantKind::Float(_)) => {}
            Some(ConstantKind::Aggregate(elements)) if count > 0 => {
                for &element in elements {
                    self.constant_words(
                        element,
                        self.module.constant_type(element).unwrap_or(ty),
                        words,
                        out,
                    );
                }
            }
            _ => {
                self.escape_mentioned(constant, out);
                words.extend(std::iter::repeat_n(Word::UNKNOWN, count));
            }
        }
    }

    /// Lets every global that a constant names escape.
    pub fn escape_mentioned(&self, constant: Value, out: &mut Constraints) {
        let (mut pending, mut seen) = (vec![constant], FxHashSet::default());
        while let Some(value) = pending.pop() {
            match (value.as_global(), self.module.pools.constant_kind(value)) {
                (Some(id), _) => match self.module[id].kind {
                    GlobalKind::Alias(target) => pending.extend(seen.insert(value).then_some(target)),
                    _ => out.escape(self.address(id).into()),
                },
                (_, Some(ConstantKind::DsoLocalEquivalent(id) | ConstantKind::NoCfi(id))) => {
                    pending.push(id.into())
                }
                (_, Some(kind)) if !kind.operands().is_empty() && seen.insert(value) => {
                    if let ConstantKind::Expr(expr) = &kind {
                        self.note_fixed_address(expr);
                    }
                    pending.extend(kind.operands());
                }
                _ => {}
            }
        }
    }

    /// The pointers that `region` of an initialiser holds: as a word, or else as bytes, which escape.
    pub fn read_initializer(
        &self,
        object: Object,
        region: Region,
        as_word: bool,
        out: &mut Constraints,
    ) -> Vec<Word> {
        let Some((id, initializer)) = self.initializer(object) else { return Vec::new() };
        let align = self.module[id].align.map_or(1, |align| align.bytes());
        let (mut words, mut has_bytes) = (Vec::new(), false);
        let mut visit = |piece: Piece| {
            let place = Region::bytes(Span::at(piece.offset), Some(piece.size as u64));
            let place = place.with_align(1 << (align | piece.offset as u64).trailing_zeros());
            match self.module.pools.constant_kind(piece.value) {
                _ if !place.overlaps(region) => {}
                Some(
                    ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison | ConstantKind::Int(0),
                ) => {}
                _ if as_word && is_word(self.module, piece.ty) && place.lines_up_with(region) => {
                    words.push(self.constant_word(piece.value, out));
                }
                Some(ConstantKind::Int(_) | ConstantKind::Float(_) | ConstantKind::Data(_)) => {
                    has_bytes = true
                }
                _ => {
                    self.escape_mentioned(piece.value, out);
                    has_bytes = true;
                }
            }
        };
        if visit_pieces(self.module, initializer, &region.extent(), &mut visit).is_none() {
            self.escape_mentioned(initializer, out);
            has_bytes = true;
        }
        if has_bytes && as_word {
            let bits = region
                .starts
                .point()
                .and_then(|at| read_bits(self.module, initializer, at, region.size.into()));
            words
                .push(bits.and_then(|bits| bits.0.try_into().ok()).map_or(Word::UNKNOWN, |n| self.number(n)));
        }
        words
    }
}
