//! The types of the values that a generated program has.

use std::fmt;

/// A scalar, or a vector if it has several elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub bits: u32,
    pub is_float: bool,
    pub len: u32,
}

impl Type {
    pub const BOOL: Self = Self::int(1, 1);
    pub const I32: Self = Self::int(32, 1);

    pub const fn int(bits: u32, len: u32) -> Self {
        Self { bits, is_float: false, len }
    }

    pub fn element(self) -> Self {
        Self { len: 1, ..self }
    }

    /// The constant that has this element everywhere.
    pub fn splat(self, element: impl fmt::Display) -> String {
        if self.len == 1 { element.to_string() } else { format!("splat ({} {element})", self.element()) }
    }

    /// How the name of an intrinsic spells it.
    pub fn suffix(self) -> String {
        let vector = if self.len > 1 { format!("v{}", self.len) } else { String::new() };
        format!("{vector}{}{}", if self.is_float { 'f' } else { 'i' }, self.bits)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.len, self.is_float, self.bits) {
            (2.., ..) => write!(f, "<{} x {}>", self.len, self.element()),
            (_, false, bits) => write!(f, "i{bits}"),
            (_, true, 16) => f.write_str("half"),
            (_, true, 32) => f.write_str("float"),
            _ => f.write_str("double"),
        }
    }
}

/// A block, and the type of a lane's share of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub bits: u32,
    /// Width, height and count.
    pub sizes: [u32; 3],
    /// The word for its arrangement in the name of a built-in.
    pub order: &'static str,
    pub ty: Type,
}

impl Shape {
    /// The operands that an intrinsic describes it by, and a cache policy.
    pub fn operands(self, cache: u32) -> Vec<String> {
        let sizes = [self.bits].into_iter().chain(self.sizes).map(|size| format!("i32 {size}"));
        let flags = ["_transpose", "_transform"].map(|order| format!("i1 {}", self.order == order));
        sizes.chain(flags).chain([format!("i32 {cache}")]).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A small `i32` that is the same in all lanes.
    Uniform,
    Data(Type),
    Payload {
        shape: Shape,
        is_pointer: bool,
    },
}

impl Kind {
    pub fn ty(self) -> String {
        match self {
            Self::Uniform => "i32".into(),
            Self::Data(ty) => ty.to_string(),
            Self::Payload { is_pointer, .. } => if is_pointer { "ptr" } else { "<8 x i32>" }.into(),
        }
    }
}
