//! All that is known of one value: a set that holds it unless it is poison, and how it may be undefined.

use attrium_engine::Lattice;
use attrium_engine::lattice::replace;
use attrium_ir::attributes::FpClass;
use attrium_program::contract::Need;
use attrium_program::contract::Promise;

use super::int::Int;

/// A non-empty set of pointers. The sizes are dereferenceable bytes, unless the pointer is null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pointer {
    pub may_be_null: bool,
    pub may_be_other: bool,
    /// The number of low address bits that are zero.
    pub align: u8,
    /// Until the program ends.
    pub forever: u32,
    /// Until the present function returns. At least `forever`.
    pub lasting: u32,
    /// Until something is freed. At least `lasting`.
    pub now: u32,
    /// For a stack slot: whenever it is alive. Each of the other sizes is then this or zero.
    pub extent: u32,
    /// Which of the first 64 bytes have been stored to, and so are no longer uninitialised.
    pub written: u64,
}

impl Pointer {
    pub const ANY: Self = Self {
        may_be_null: true,
        may_be_other: true,
        align: 0,
        forever: 0,
        lasting: 0,
        now: 0,
        extent: 0,
        written: 0,
    };
    pub const NON_NULL: Self = Self { may_be_null: false, ..Self::ANY };
    pub const NULL: Self = Self {
        may_be_null: true,
        may_be_other: false,
        align: 32,
        forever: u32::MAX,
        lasting: u32::MAX,
        now: u32::MAX,
        extent: u32::MAX,
        written: !0,
    };

    /// A stack slot never shrinks, so all of it is there for as long as any part is. Other memory may lose a part, to
    /// `munmap` or `mprotect`.
    #[inline]
    pub fn whole(self) -> Self {
        if self.extent == 0 {
            return self;
        }
        let extent = self.extent.max(self.now);
        let all = |bytes: u32| if bytes > 0 { extent } else { 0 };
        Self { forever: all(self.forever), lasting: all(self.lasting), now: all(self.now), extent, ..self }
    }

    pub fn meet(&self, other: &Self) -> Option<Self> {
        let both = Self {
            may_be_null: self.may_be_null && other.may_be_null,
            may_be_other: self.may_be_other && other.may_be_other,
            align: self.align.max(other.align),
            forever: self.forever.max(other.forever),
            lasting: self.lasting.max(other.lasting),
            now: self.now.max(other.now),
            extent: self.extent.max(other.extent),
            written: self.written | other.written,
        };
        if both.may_be_other { Some(both.whole()) } else { both.may_be_null.then_some(Self::NULL) }
    }

    fn hull(&self, other: &Self) -> Self {
        Self {
            may_be_null: self.may_be_null || other.may_be_null,
            may_be_other: self.may_be_other || other.may_be_other,
            align: self.align.min(other.align),
            forever: self.forever.min(other.forever),
            lasting: self.lasting.min(other.lasting),
            now: self.now.min(other.now),
            extent: self.extent.min(other.extent),
            written: self.written & other.written,
        }
    }
}

/// A set of values. For a vector, it holds each element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    None,
    Int(Int),
    Pointer(Pointer),
    Float(FpClass),
    Any,
}

impl From<Option<Int>> for Shape {
    fn from(set: Option<Int>) -> Self {
        set.map_or(Self::None, Self::Int)
    }
}

impl From<Option<Pointer>> for Shape {
    fn from(set: Option<Pointer>) -> Self {
        set.map_or(Self::None, Self::Pointer)
    }
}

impl From<FpClass> for Shape {
    fn from(set: FpClass) -> Self {
        if set.is_empty() { Self::None } else { Self::Float(set) }
    }
}

impl Shape {
    #[inline]
    fn join(&mut self, other: &Self) -> bool {
        match (&mut *self, other) {
            (Self::Any, _) | (_, Self::None) => return false,
            (Self::Int(a), Self::Int(b)) if a.bits == b.bits => return replace(a, a.hull(b)),
            (Self::Pointer(a), Self::Pointer(b)) => return replace(a, a.hull(b)),
            (Self::Float(a), Self::Float(b)) => return replace(a, *a | *b),
            (Self::None, _) => *self = *other,
            _ => *self = Self::Any,
        }
        true
    }
}

bitflags::bitflags! {
    /// What else a value may be, and how it came about.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Marks: u8 {
        /// It may be a scalar `undef`, which its shape need not hold.
        const UNDEF = 1;
        /// It depends on a value from an earlier round of a loop.
        const LOOPED = 1 << 1;
        /// It does so through arithmetic, so it may grow with each round.
        const GROWS_IN_LOOP = 1 << 2;
        /// It depends on a value from another level of a recursion.
        const RECURSED = 1 << 3;
        const GROWS_IN_RECURSION = 1 << 4;
    }
}

impl Marks {
    /// The marks of the result of arithmetic on a value with these.
    #[inline]
    pub fn grown(self) -> Self {
        self | Self::from_bits_retain((self & (Self::LOOPED | Self::RECURSED)).bits() << 1)
    }
}

/// One bit for each of the first elements of a vector or an aggregate. The last stands for all the rest.
pub(crate) type Lanes = u32;

/// It is large, and a copy that is changed in part compiles to dozens of moves. So the sweeps borrow it where they can,
/// and what changes its shape works in place and is not inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fact {
    pub shape: Shape,
    /// The elements that may be poison. A scalar has all or none.
    pub poison: Lanes,
    /// The elements that may differ from one use to the next, within the shape.
    pub unstable: Lanes,
    pub marks: Marks,
}

impl Lattice for Fact {
    #[inline]
    fn bottom() -> Self {
        Self::defined(Shape::None)
    }

    #[inline(never)]
    fn join(&mut self, other: &Self) -> bool {
        let before = (self.poison, self.unstable, self.marks);
        self.poison |= other.poison;
        self.unstable |= other.unstable;
        self.marks |= other.marks;
        self.shape.join(&other.shape) | (before != (self.poison, self.unstable, self.marks))
    }
}

impl Fact {
    pub const UNKNOWN: Self = Self { shape: Shape::Any, poison: !0, unstable: !0, marks: Marks::empty() };
    pub const POISON: Self = Self { poison: !0, ..Self::defined(Shape::None) };
    pub const UNDEF: Self = Self { marks: Marks::UNDEF, ..Self::defined(Shape::None) };

    pub const fn defined(shape: Shape) -> Self {
        Self { shape, poison: 0, unstable: 0, marks: Marks::empty() }
    }

    #[inline]
    pub fn is_defined(&self) -> bool {
        self.poison | self.unstable == 0 && !self.marks.contains(Marks::UNDEF)
    }

    /// Takes it that `undef` and poison would be undefined behaviour.
    #[inline]
    pub fn assume_defined(&mut self) {
        (self.poison, self.unstable, self.marks) = (0, 0, self.marks - Marks::UNDEF);
    }

    /// The same values, with a shape that holds every value that `undef` may take.
    #[inline]
    pub fn spelled_out(mut self) -> Self {
        if self.marks.contains(Marks::UNDEF) {
            self.spell_out_undef();
        }
        self
    }

    #[cold]
    #[inline(never)]
    fn spell_out_undef(&mut self) {
        (self.shape, self.unstable, self.marks) = (Shape::Any, !0, self.marks - Marks::UNDEF);
    }

    /// Keeps only what is also in `allowed`.
    #[inline(never)]
    pub fn restrict(&mut self, allowed: &Shape) {
        match (&mut self.shape, allowed) {
            (Shape::Int(a), Shape::Int(b)) if a.bits == b.bits => self.shape = a.meet(b).into(),
            (Shape::Pointer(a), Shape::Pointer(b)) => self.shape = a.meet(b).into(),
            (Shape::Float(a), Shape::Float(b)) => self.shape = (*a & *b).into(),
            (Shape::Any, _) | (_, Shape::None) => self.shape = *allowed,
            _ => {}
        }
    }

    /// Its integers of `bits` bits, if it has any.
    #[inline]
    pub fn int(&self, bits: u32) -> Option<Int> {
        match &self.shape {
            Shape::None => None,
            Shape::Int(set) if set.bits == bits => Some(*set),
            _ => Some(Int::full(bits)),
        }
    }

    #[inline]
    pub fn pointer(&self) -> Option<Pointer> {
        match self.shape {
            Shape::None => None,
            Shape::Pointer(set) => Some(set),
            _ => Some(Pointer::ANY),
        }
    }

    pub fn classes(&self) -> FpClass {
        match self.shape {
            Shape::None => FpClass::empty(),
            Shape::Float(set) => set,
            _ => FpClass::all(),
        }
    }

    /// Changes the sizes of a pointer other than null.
    #[inline(never)]
    pub fn resize(&mut self, change: impl FnOnce(&mut Pointer)) {
        if let Shape::Pointer(pointer) = &mut self.shape
            && pointer.may_be_other
        {
            change(pointer);
            *pointer = pointer.whole();
        }
    }

    /// A copy after [`Self::resize`].
    #[inline]
    pub fn with_sizes(mut self, change: impl FnOnce(&mut Pointer)) -> Self {
        self.resize(change);
        self
    }

    /// Whether it says anything that a `free` could make false.
    #[inline]
    pub fn can_age(&self) -> bool {
        matches!(&self.shape, Shape::Pointer(pointer) if pointer.now != pointer.lasting)
    }

    /// Forgets what a `free` could make false.
    #[inline]
    pub fn age(&mut self) {
        self.resize(|pointer| pointer.now = pointer.lasting);
    }

    /// The same, with nothing said of what has been stored through it.
    pub fn unwritten(self) -> Self {
        self.with_sizes(|pointer| pointer.written = 0)
    }

    /// What stays true of it anywhere, at any later time.
    pub fn timeless(self) -> Self {
        let marks = self.marks & Marks::UNDEF;
        Self { marks, ..self }
            .unwritten()
            .with_sizes(|pointer| (pointer.lasting, pointer.now) = (pointer.forever, pointer.forever))
    }

    /// Rounds a value that has the mark `grows` up to one of a few, and takes the mark off.
    pub fn rounded(self, grows: Marks) -> Self {
        if !self.marks.contains(grows) {
            return self;
        }
        let shape = if let Shape::Int(set) = self.shape { Shape::Int(set.rounded()) } else { self.shape };
        Self { shape, marks: self.marks - grows, ..self }
            .unwritten()
            .with_sizes(|p| (p.forever, p.lasting, p.now, p.extent) = (0, 0, 0, 0))
    }

    /// Lets attributes or metadata make poison of what breaks them. `bits` gives the width of an integer.
    #[inline(never)]
    pub fn apply(&mut self, promises: &[Promise], bits: impl Fn() -> Option<u32>) {
        let is_defined = promises.iter().any(|promise| promise.noundef);
        if is_defined {
            self.assume_defined();
        }
        for promise in promises {
            let allowed = match promise.range {
                Some((first, last)) if let Some(bits) = bits() => Shape::Int(Int::wrapped(bits, first, last)),
                _ if !promise.nofpclass.is_empty() => promise.nofpclass.complement().into(),
                _ if promise.nonnull || promise.align > 0 || promise.bytes > 0 => {
                    let (may_be_null, align, now) = (!promise.nonnull, promise.align, promise.bytes);
                    Shape::Pointer(Pointer { may_be_null, align, now, ..Pointer::ANY })
                }
                _ if promise.range.is_some() || promise.has_odd_range => Shape::Any,
                _ => continue,
            };
            if !self.keeps(promise) {
                self.poison = !0;
            }
            // What is left of an `undef` keeps the promise too.
            if self.marks.contains(Marks::UNDEF) {
                self.spell_out_undef();
            }
            self.restrict(&allowed);
        }
        if is_defined {
            self.assume_defined();
        }
    }

    /// A copy after [`Self::apply`].
    #[inline]
    pub fn promised(mut self, promises: &[Promise], bits: impl Fn() -> Option<u32>) -> Self {
        self.apply(promises, bits);
        self
    }

    /// Whether no value of it breaks the promise.
    pub fn keeps(&self, promise: &Promise) -> bool {
        let says_nothing = Promise { noundef: false, bytes: 0, ..*promise } == Promise::default();
        says_nothing
            || !self.marks.contains(Marks::UNDEF)
                && match (&self.shape, promise.range) {
                    (Shape::None, _) => true,
                    _ if promise.has_odd_range => false,
                    (Shape::Int(set), Some((first, last))) => {
                        let from_first = |value: u64| value.wrapping_sub(first) & set.mask();
                        let holds = |low, high| {
                            from_first(low) <= from_first(high) && from_first(high) <= from_first(last)
                        };
                        holds(set.umin, set.umax) || holds(set.smin as u64, set.smax as u64)
                    }
                    (Shape::Pointer(set), _) => {
                        !(promise.nonnull && set.may_be_null) && set.align >= promise.align
                    }
                    (Shape::Float(set), _) => !set.intersects(promise.nofpclass),
                    _ => false,
                }
    }

    /// Keeps the values for which a use with this need is not undefined behaviour.
    #[inline(never)]
    pub fn require(&mut self, need: Need) {
        if !need.defined {
            return;
        }
        self.assume_defined();
        if need.nonnull || need.align > 0 || need.bytes > 0 {
            let wanted =
                Pointer { may_be_null: !need.nonnull, align: need.align, now: need.bytes, ..Pointer::ANY };
            self.shape = self.pointer().and_then(|pointer| pointer.meet(&wanted)).into();
        }
    }

    /// Whether [`Self::require`] would leave any.
    #[inline]
    pub fn allows(&self, need: Need) -> bool {
        match &self.shape {
            Shape::None => false,
            Shape::Pointer(pointer) => pointer.may_be_other || !(need.defined && need.nonnull),
            _ => true,
        }
    }

    /// What attributes can say of it. `bytes` picks the size that holds for as long as they would.
    pub fn promise(&self, bytes: impl FnOnce(&Pointer) -> u32) -> Promise {
        let mut promise = Promise { noundef: self.is_defined(), ..Promise::default() };
        // An attribute that `undef` can break would turn it into poison.
        match &self.shape {
            _ if self.marks.contains(Marks::UNDEF) => {}
            Shape::Int(set) => promise.range = set.as_wrapped(),
            Shape::Pointer(set) if set.may_be_other => {
                (promise.nonnull, promise.align) = (!set.may_be_null, set.align);
                promise.bytes = if promise.noundef { bytes(set) } else { 0 };
            }
            Shape::Pointer(set) => promise.align = set.align,
            Shape::Float(set) => promise.nofpclass = set.complement(),
            Shape::None => promise.noundef = false,
            Shape::Any => {}
        }
        promise
    }
}
