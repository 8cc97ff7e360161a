//! Run-time values, with their definedness and provenance.

use super::{Flow, require};
pub use crate::number::{signed, truncate};

/// How well defined a value is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum State {
    #[default]
    Defined,
    /// Computed from `undef`, and so perhaps not one value.
    Tainted,
    Poison,
}

/// An integer, pointer or floating-point number of at most 64 bits.
///
/// `undef` is followed through two of its possible values. If they differ, the value is certainly
/// undefined; if it is not tainted, it is certainly defined. Between the two nothing is concluded.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scalar {
    pub bits: u64,
    /// Another value that it may have; `bits` unless it is tainted.
    pub alternative: u64,
    pub state: State,
    /// The object that it may access. Integers keep this, for `inttoptr`.
    pub object: Option<usize>,
    /// The last [`Link`] of the calls that it passed through.
    pub provenance: Option<usize>,
}

/// A scalar, with the second part unused, or a struct of two.
pub type Datum = [Scalar; 2];

/// One passage of a pointer into or out of a call. A chain of them says what it is *based on*.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub earlier: Option<usize>,
    pub activation: usize,
    /// The argument that it went in as; `None` where it came out as the result.
    pub argument: Option<usize>,
}

impl Scalar {
    pub const POISON: Self = Self { state: State::Poison, ..Self::new(0) };

    pub const fn new(bits: u64) -> Self {
        Self { bits, alternative: bits, state: State::Defined, object: None, provenance: None }
    }

    pub fn alone(self) -> Datum {
        [self, Self::default()]
    }

    pub fn is_poison(self) -> bool {
        self.state == State::Poison
    }

    pub fn is_certainly_undefined(self) -> bool {
        self.is_poison() || self.bits != self.alternative
    }

    /// The value, for a use where anything else is undefined behaviour.
    pub fn defined(self, otherwise: &'static str) -> Flow<u64> {
        require(self.state == State::Defined, otherwise).map(|()| self.bits)
    }

    /// Whether it is poison, or `test` holds of the values that it is known to take.
    pub fn satisfies(self, test: impl Fn(u64) -> bool) -> bool {
        self.is_poison() || test(self.bits) && test(self.alternative)
    }

    /// The result of an operation that gives `None` for poison.
    pub fn combine(self, other: Self, operation: impl Fn(u64, u64) -> Option<u64>) -> Self {
        let state = self.state.max(other.state);
        match (operation(self.bits, other.bits), operation(self.alternative, other.alternative)) {
            (Some(bits), Some(alternative)) if state != State::Poison => {
                Self { alternative, state, ..Self::new(bits) }
            }
            _ => Self::POISON,
        }
    }

    pub fn map(self, operation: impl Fn(u64) -> Option<u64>) -> Self {
        self.combine(self, |bits, _| operation(bits))
    }

    pub fn based_on(self, base: Self) -> Self {
        Self { object: base.object, provenance: base.provenance, ..self }
    }

    pub fn offset(self, bytes: u64) -> Self {
        self.map(|address| Some(address.wrapping_add(bytes))).based_on(self)
    }

    /// Whether a program may use `other` in place of this.
    pub fn is_refined_by(self, other: Self, is_pointer: bool) -> bool {
        self.state != State::Defined
            || !other.is_certainly_undefined()
                && self.bits == other.bits
                && (!is_pointer || self.object == other.object)
    }

    /// All that decides how execution goes on.
    pub fn essence(self) -> impl std::hash::Hash {
        (self.bits, self.state, self.object)
    }
}
