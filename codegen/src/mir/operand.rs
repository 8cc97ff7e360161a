//! Types and source operands. Taking a part of a value, or its bits as another type, costs no instruction.

use super::Reg;

/// A type of vISA. Only a conversion makes a `Bf`. Otherwise a `bfloat` is a `BfBits`, which is spelled as a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[rustfmt::skip]
pub enum Ty { B, Ub, W, Uw, D, Ud, Q, Uq, Hf, F, Df, Bf, BfBits }

impl Ty {
    pub fn int(bytes: u32, is_signed: bool) -> Self {
        let pairs = [[Self::Ub, Self::B], [Self::Uw, Self::W], [Self::Ud, Self::D], [Self::Uq, Self::Q]];
        pairs[bytes.ilog2() as usize][usize::from(is_signed)]
    }

    pub fn bytes(self) -> u32 {
        match self {
            Self::B | Self::Ub => 1,
            Self::W | Self::Uw | Self::Hf | Self::Bf | Self::BfBits => 2,
            Self::D | Self::Ud | Self::F => 4,
            Self::Q | Self::Uq | Self::Df => 8,
        }
    }

    pub fn is_float(self) -> bool {
        self >= Self::Hf
    }

    /// The bits of a floating-point type's fraction.
    pub fn fraction_bits(self) -> u32 {
        match self {
            Self::Hf => 10,
            Self::F => 23,
            Self::Df => 52,
            _ => 7,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::B | Self::W | Self::D | Self::Q)
    }

    /// The type in which the values of several lanes are combined.
    pub fn for_sums(self) -> Self {
        if self.is_float() && self.bytes() == 2 { Self::F } else { self.container() }
    }

    /// The type of a register for such a value. A narrow integer takes a dword, as messages and most
    /// instructions want it.
    pub fn container(self) -> Self {
        if self.is_float() { self } else { Self::int(self.bytes().max(4), self.is_signed()) }
    }
}

/// Elements of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    pub reg: Reg,
    /// Where the first lane's element is, in bytes.
    pub offset: u32,
    /// The elements from one lane to the next; 0 if all see the same.
    pub stride: u32,
    pub ty: Ty,
    pub is_negated: bool,
    pub is_absolute: bool,
}

/// A source operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Src {
    Undefined(Ty),
    /// Bits, with those above the type's size clear.
    Imm(u64, Ty),
    View(View),
}

impl Src {
    pub fn int(value: i64, ty: Ty) -> Self {
        Self::Imm(value as u64 & u64::MAX >> (64 - 8 * ty.bytes()), ty)
    }

    /// A constant of type `F` or `Df`.
    pub fn float(value: f64, ty: Ty) -> Self {
        Self::Imm(if ty == Ty::Df { value.to_bits() } else { (value as f32).to_bits().into() }, ty)
    }

    pub fn ty(self) -> Ty {
        match self {
            Self::Undefined(ty) | Self::Imm(_, ty) | Self::View(View { ty, .. }) => ty,
        }
    }

    pub fn view(self) -> Option<View> {
        if let Self::View(view) = self { Some(view) } else { None }
    }

    pub fn reg(self) -> Option<Reg> {
        self.view().map(|view| view.reg)
    }

    /// The value of an integer constant, extended as its type says.
    pub fn constant(self) -> Option<i64> {
        let Self::Imm(bits, ty) = self else { return None };
        let unused = if ty.is_signed() { 64 - 8 * ty.bytes() } else { 0 };
        (!ty.is_float()).then_some((bits << unused) as i64 >> unused)
    }

    pub fn is_uniform(self) -> bool {
        self.view().is_none_or(|view| view.stride == 0)
    }

    pub fn rename(&mut self, new: impl FnOnce(Reg) -> Reg) {
        if let Self::View(view) = self {
            view.reg = new(view.reg);
        }
    }

    /// The piece with this index, from the lowest, as a type that is no wider.
    pub fn piece(self, index: u32, ty: Ty) -> Self {
        match self {
            Self::Undefined(_) => Self::Undefined(ty),
            Self::Imm(bits, _) => Self::int((bits >> (8 * index * ty.bytes())) as i64, ty),
            Self::View(view) => {
                let stride = view.stride * view.ty.bytes() / ty.bytes();
                Self::View(View { offset: view.offset + index * ty.bytes(), stride, ty, ..view })
            }
        }
    }

    /// The lowest bits as a type that is no wider.
    pub fn cast(self, ty: Ty) -> Self {
        self.piece(0, ty)
    }

    /// The same bits as an integer.
    pub fn signed(self, is_signed: bool) -> Self {
        self.cast(Ty::int(self.ty().bytes(), is_signed))
    }

    /// The negative of a number or the inverse of a flag, for one use as a source.
    pub fn negated(self) -> Self {
        match self {
            Self::Undefined(_) => self,
            Self::Imm(bits, ty) if ty.is_float() => Self::Imm(bits ^ 1 << (8 * ty.bytes() - 1), ty),
            Self::Imm(bits, ty) => Self::int(bits.wrapping_neg() as i64, ty),
            Self::View(view) => Self::View(View { is_negated: !view.is_negated, ..view }),
        }
    }

    /// The magnitude of a number, for one use as a source.
    pub fn absolute(self) -> Self {
        match self {
            Self::Imm(bits, ty) if (ty.is_float() || ty.is_signed()) && bits >> (8 * ty.bytes() - 1) == 1 => {
                self.negated()
            }
            Self::Undefined(_) | Self::Imm(..) => self,
            Self::View(view) => Self::View(View { is_negated: false, is_absolute: true, ..view }),
        }
    }
}
