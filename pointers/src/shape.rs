//! Which parts of a value can hold a pointer.
//!
//! A *word* is a pointer, or an integer as wide as one. The analysis follows words wherever they are
//! moved. All else is *bytes*: a pointer that turns into bytes escapes, and a word that is made of bytes
//! is unknown.

use attrium_ir::{Module, TypeId};
use attrium_program::initializers::element;
use smallvec::SmallVec;

/// The most parts of a type that are told apart. A larger value is bytes as a whole.
const MAX_PARTS: usize = 24;

/// A scalar inside a value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub offset: u64,
    /// `None` for a scalable type.
    pub size: Option<u64>,
}

/// A type, flattened.
#[derive(Clone, Debug, Default)]
pub(super) struct Shape {
    pub words: SmallVec<[Part; 1]>,
    pub bytes: SmallVec<[Part; 1]>,
}

pub(super) fn is_word(module: &Module, ty: TypeId) -> bool {
    match module.pools.int_bits(ty).or_else(|| module.pools.byte_bits(ty)) {
        Some(bits) => bits == module.layout.pointer_bits(0),
        None => module.pools.is_pointer(ty),
    }
}

/// Whether it is a word, and no pointer into another address space.
pub(super) fn is_plain_word(module: &Module, ty: TypeId) -> bool {
    ty == TypeId::PTR || module.pools.int_bits(ty) == Some(module.layout.pointer_bits(0))
}

impl Shape {
    pub fn of(module: &Module, ty: TypeId) -> Self {
        let mut shape = Self::default();
        if shape.add(module, ty, 0, &mut { MAX_PARTS }).is_none() || shape.words.is_empty() {
            let whole = Part { offset: 0, size: module.layout.store_size(&module.pools, ty) };
            shape = Self { words: SmallVec::new(), bytes: [whole].into() };
        }
        shape
    }

    fn add(&mut self, module: &Module, ty: TypeId, offset: u64, budget: &mut usize) -> Option<()> {
        *budget = budget.checked_sub(1)?;
        let Some(count) = module.pools.element_count(ty) else {
            let part = Part { offset, size: Some(module.layout.store_size(&module.pools, ty)?) };
            if is_word(module, ty) { &mut self.words } else { &mut self.bytes }.push(part);
            return Some(());
        };
        (0..count).try_for_each(|index| {
            let (at, element) = element(module, ty, index)?;
            self.add(module, element, offset.checked_add(at)?, budget)
        })
    }

    /// The position among the words of the first one at `offset` or beyond.
    pub fn first_word_from(&self, offset: u64) -> usize {
        self.words.partition_point(|word| word.offset < offset)
    }
}
