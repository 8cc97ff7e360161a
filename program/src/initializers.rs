//! What a variable's initialiser holds where.

use std::ops::RangeInclusive;

use attrium_ir::{ConstantKind, Module, Type, TypeId, Value};

/// How many constants one search of an initialiser may visit: shared ones can nest exponentially.
const MAX_VISITS: usize = 1 << 22;

/// A constant inside an initialiser that is no aggregate of others.
#[derive(Clone, Copy)]
pub struct Piece {
    pub offset: i64,
    pub size: i64,
    pub value: Value,
    pub ty: TypeId,
}

/// What a read of an initialiser yields.
pub enum Content {
    Constant(Value),
    Undefined,
}

/// Where the elements of a struct, an array or a vector of whole bytes lie.
enum Offsets<'m> {
    Stride(u64),
    Listed(&'m [u64]),
}

impl<'m> Offsets<'m> {
    fn of(Module { pools, layout, .. }: &'m Module, ty: TypeId) -> Option<Self> {
        Some(match *pools.ty(ty) {
            Type::Array { element, .. } => Self::Stride(layout.alloc_size(pools, element)?),
            Type::Vector { element, scalable: false, .. } => {
                Self::Stride(layout.bit_size(pools, element).filter(|bits| bits % 8 == 0)? / 8)
            }
            _ => Self::Listed(&layout.struct_layout(pools, ty)?.offsets),
        })
    }

    fn at(&self, index: u64) -> Option<u64> {
        match *self {
            Self::Stride(stride) => stride.checked_mul(index),
            Self::Listed(offsets) => offsets.get(index as usize).copied(),
        }
    }
}

/// Where the element at `index` of a struct, an array or a vector of whole bytes lies, and its type.
pub fn element(module: &Module, ty: TypeId, index: u64) -> Option<(u64, TypeId)> {
    let element = module.pools.element_type(ty, index)?;
    Some((Offsets::of(module, ty)?.at(index)?, element))
}

/// Visits the pieces of `value`, which lies at `offset`, that have a byte in `extent`.
fn visit_within(
    module: &Module,
    value: Value,
    offset: i64,
    extent: &RangeInclusive<i64>,
    budget: &mut usize,
    visit: &mut impl FnMut(Piece),
) -> Option<()> {
    *budget = budget.checked_sub(1)?;
    let ty = module.constant_type(value)?;
    let size = i64::try_from(module.layout.store_size(&module.pools, ty)?).ok()?;
    if size == 0 || offset > *extent.end() || offset.checked_add(size)? <= *extent.start() {
        return Some(());
    }
    let (elements, offsets) = match module.pools.constant_kind(value) {
        Some(ConstantKind::Aggregate(elements)) if let Some(offsets) = Offsets::of(module, ty) => {
            (elements, offsets)
        }
        _ => {
            visit(Piece { offset, size, value, ty });
            return Some(());
        }
    };
    let element_at = |index: u64| Some(offset + offsets.at(index)? as i64);
    let (mut first, mut beyond) = (0, elements.len() as u64);
    while beyond - first > 1 {
        let middle = first.midpoint(beyond);
        *if element_at(middle)? <= *extent.start() { &mut first } else { &mut beyond } = middle;
    }
    for (index, &element) in elements.iter().enumerate().skip(first as usize) {
        match element_at(index as u64)? {
            at if at > *extent.end() => break,
            at => visit_within(module, element, at, extent, budget, visit)?,
        }
    }
    Some(())
}

/// Visits the pieces of an initialiser that have a byte in `extent`; `None` if that takes too long.
pub fn visit_pieces(
    module: &Module,
    initializer: Value,
    extent: &RangeInclusive<i64>,
    visit: &mut impl FnMut(Piece),
) -> Option<()> {
    visit_within(module, initializer, 0, extent, &mut { MAX_VISITS }, visit)
}

/// The number in `size` bytes at `offset`, with zeros for undefined bytes, and how many are defined.
pub fn read_bits(module: &Module, initializer: Value, offset: i64, size: i64) -> Option<(u128, i64)> {
    let pools = &module.pools;
    let big_endian = module.layout.big_endian;
    let (mut bits, mut defined, mut readable) = (0u128, 0, size <= 16);
    let mut visit = |piece: Piece| {
        let scalar = pools.element_type(piece.ty, 0).unwrap_or(piece.ty);
        let width = module.layout.bit_size(pools, scalar).unwrap_or(1) as i64;
        for at in offset.max(piece.offset)..(offset + size.min(16)).min(piece.offset + piece.size) {
            let inside = at - piece.offset;
            // The position of the byte if each scalar had its lowest byte first.
            let little =
                || if big_endian { inside + width / 8 - 1 - 2 * (inside % (width / 8)) } else { inside };
            let byte = match pools.constant_kind(piece.value) {
                Some(ConstantKind::Undef | ConstantKind::Poison) => continue,
                Some(ConstantKind::Zero) => 0,
                Some(ConstantKind::Int(number)) if width % 8 == 0 => (number >> (8 * little())) as u8,
                Some(ConstantKind::Float(number)) if width <= 64 => (number >> (8 * little())) as u8,
                Some(ConstantKind::Data(bytes)) if bytes.len() as i64 == piece.size => {
                    bytes[little() as usize]
                }
                _ => return readable = false,
            };
            bits |= u128::from(byte)
                << (8 * if big_endian { offset + size.min(16) - 1 - at } else { at - offset });
            defined += 1;
        }
    };
    visit_pieces(module, initializer, &(offset..=offset + size - 1), &mut visit)?;
    readable.then_some((bits, defined))
}

/// What a load of `ty` at `offset` of an initialiser yields, if a constant can say it.
pub fn load_initializer(module: &Module, initializer: Value, offset: i64, ty: TypeId) -> Option<Content> {
    let pools = &module.pools;
    let size = module.layout.store_size(pools, ty)? as i64;
    let mut first = None;
    let mut visit = |piece| first = Some(piece);
    visit_pieces(module, initializer, &(offset..=offset), &mut visit)?;
    if let Some(piece) = first.filter(|piece| offset + size <= piece.offset + piece.size) {
        match pools.constant_kind(piece.value) {
            Some(ConstantKind::Undef | ConstantKind::Poison) => return Some(Content::Undefined),
            Some(ConstantKind::Zero) => return Some(Content::Constant(pools.zero(ty))),
            _ if piece.ty == ty => return Some(Content::Constant(piece.value)),
            _ => {}
        }
    }
    let (bits, _) = read_bits(module, initializer, offset, size).filter(|read| read.1 == size)?;
    Some(Content::Constant(match *pools.ty(ty) {
        _ if bits == 0 => pools.zero(ty),
        Type::Int(width @ (8 | 16 | 32 | 64)) => pools.int(pools.int_type(width), bits as i64),
        Type::Float(_) if size <= 8 => pools.intern_constant(ty, ConstantKind::Float(bits)),
        _ => return None,
    }))
}
