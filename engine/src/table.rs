//! Tables of lattice values that a solve fills.

use std::marker::PhantomData;

use smallvec::SmallVec;

use crate::Lattice;
use crate::sync::Mutex;

/// What the least element of a table means. A solve can read only tables of its own kind.
pub trait Kind: Sync + sealed::Sealed {}

/// Cells start at the best fact and rise towards "may do anything", so a fact may justify itself around
/// a cycle. No value is true until the solve ends.
#[derive(Debug)]
pub enum Optimistic {}

/// Cells start with nothing proved and rise as proofs are found, so nothing is assumed around a cycle.
/// Every value is true at every moment.
#[derive(Debug)]
pub enum Inductive {}

impl Kind for Optimistic {}
impl Kind for Inductive {}

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Optimistic {}
    impl Sealed for super::Inductive {}
}

/// A node to update when a cell rises, and which of its reads that was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reader {
    pub node: u32,
    pub topic: Option<u32>,
}

pub(crate) struct Cell<L> {
    pub value: L,
    /// Those who saw the present value. One lock covers both fields, so no rise goes unnoticed.
    pub readers: SmallVec<[Reader; 2]>,
    /// For the meter: how many microseconds along the critical path the value came about.
    pub ready: u32,
}

/// A dense table of lattice values, read and raised through a [`Context`](crate::Context).
pub struct Table<L, K> {
    pub(crate) cells: Vec<Mutex<Cell<L>>>,
    kind: PhantomData<fn() -> K>,
}

impl<L: Lattice, K: Kind> Table<L, K> {
    /// A table of `len` least elements.
    pub fn new(len: usize) -> Self {
        std::iter::repeat_with(L::bottom).take(len).collect()
    }

    /// A cell's value between two solves.
    pub fn peek(&mut self, key: usize) -> &L {
        &self.cells[key].get_mut().value
    }

    /// The values, once no solve will raise them again.
    pub fn finish(self) -> Vec<L> {
        self.cells.into_iter().map(|cell| cell.into_inner().value).collect()
    }
}

/// A table whose cells start at these values.
impl<L, K> FromIterator<L> for Table<L, K> {
    fn from_iter<I: IntoIterator<Item = L>>(values: I) -> Self {
        let cells =
            values.into_iter().map(|value| Mutex::new(Cell { value, readers: SmallVec::new(), ready: 0 }));
        Self { cells: cells.collect(), kind: PhantomData }
    }
}
