//! The tables in which records look up types, values, attributes and metadata by number.

use std::sync::Arc;

use attrium_ir::{AttrListId, MdKind, MdRef, Symbol, SyncScope, TypeId, Value};
use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::types::Types;
use crate::bitcode::fault::{Result, fault, pick};

/// What the numbers in a module's records stand for.
#[derive(Default)]
pub struct Tables {
    pub budget: Arc<Budget>,
    pub types: Types,
    pub attribute_lists: Vec<AttrListId>,
    pub values: Vec<Slot>,
    pub metadata: Vec<MdRef>,
    pub bundle_tags: Vec<Symbol>,
    pub scopes: Vec<SyncScope>,
    pub kinds: FxHashMap<u64, MdKind>,
}

impl Tables {
    /// Lists are numbered from 1.
    #[inline]
    pub fn attributes(&self, number: u64) -> Result<AttrListId> {
        let pick = |index| pick(&self.attribute_lists, index, "attribute list");
        number.checked_sub(1).map_or(Ok(AttrListId::EMPTY), pick)
    }

    #[inline]
    pub fn kind(&self, number: u64) -> Result<MdKind> {
        self.kinds.get(&number).copied().ok_or_else(|| fault!("there is no metadata kind {number}"))
    }
}

/// A numbered value.
#[derive(Clone, Copy)]
pub struct Slot {
    /// While a block is read, an index stands for the pending constant at that position.
    pub value: Value,
    pub ty: TypeId,
    pub depth: u16,
    /// Whether it holds an old constant expression, which must become instructions where it is used.
    pub needs_code: bool,
}

impl Slot {
    #[inline]
    pub fn new(value: Value, ty: TypeId) -> Self {
        Self { value, ty, depth: 0, needs_code: false }
    }
}

/// The module's values, followed by one function's.
pub struct Values<'a> {
    pub shared: &'a [Slot],
    pub own: Vec<Slot>,
}

impl Values<'_> {
    #[inline]
    pub fn len(&self) -> usize {
        self.shared.len() + self.own.len()
    }

    #[inline]
    pub fn find(&self, number: usize) -> Option<Slot> {
        match number.checked_sub(self.shared.len()) {
            Some(own) => self.own.get(own).copied(),
            None => Some(self.shared[number]),
        }
    }

    pub fn get(&self, number: u64) -> Result<Slot> {
        self.find(number as usize).ok_or_else(|| fault!("there is no value {number}"))
    }
}
