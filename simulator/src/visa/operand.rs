//! Types, regions and operands, and the rules for them that can be checked without running.

use rustc_hash::FxHashMap;

use super::{Flow, require};
use crate::block::REGISTER;
use crate::number::{Format, truncate};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub size: usize,
    pub signed: bool,
    pub format: Option<Format>,
}

impl Type {
    pub const DWORD: Self = Self { size: 4, signed: false, format: None };

    pub fn named(name: &str) -> Flow<Self> {
        let (size, format) = match name {
            "b" | "ub" => (1, None),
            "w" | "uw" => (2, None),
            "d" | "ud" => (4, None),
            "q" | "uq" => (8, None),
            "hf" => (2, Some(Format::Half)),
            "bf" => (2, Some(Format::BFloat)),
            "f" => (4, Some(Format::Float)),
            "df" => (8, Some(Format::Double)),
            _ => return Err(format!("no type is called {name}")),
        };
        Ok(Self { size, signed: format.is_none() && !name.starts_with('u'), format })
    }

    pub fn width(self) -> u32 {
        8 * self.size as u32
    }
}

/// A run of bytes in the register file, or of address registers; or a predicate's index and bits.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: usize,
    pub len: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Variable {
    General(Type, Span),
    Predicate(Span),
    Address(Span),
}

/// The strides between rows and within one, in elements.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub vertical: usize,
    pub width: usize,
    pub horizontal: usize,
}

impl Region {
    pub fn element(self, channel: usize) -> usize {
        (channel >> self.width.trailing_zeros()) * self.vertical
            + (channel & (self.width - 1)) * self.horizontal
    }

    /// `<vertical;width,horizontal>`, `<horizontal>`, or `<width,horizontal>` with an address for each row.
    fn parse(text: &str, channels: usize, is_destination: bool) -> Flow<(Self, bool)> {
        let text =
            text.strip_prefix('<').and_then(|text| text.strip_suffix('>')).ok_or("a region is missing")?;
        if is_destination {
            let vertical = number(text)?;
            require(matches!(vertical, 1 | 2 | 4), "an illegal stride")?;
            return Ok((Self { vertical, width: 1, horizontal: 0 }, false));
        }
        let (vertical, row) = text.split_once(';').unwrap_or(("", text));
        let ((width, horizontal), by_rows) = (pair(row)?, vertical.is_empty());
        let vertical = if by_rows { 0 } else { number(vertical)? };
        let legal = |value: usize, most| value <= most && value.count_ones() <= 1;
        require(width > 0 && legal(width, channels.min(16)), "an illegal width")?;
        require(legal(vertical, 32) && legal(horizontal, 4), "an illegal stride")?;
        Ok((Self { vertical, width, horizontal }, by_rows))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Place {
    Null,
    Immediate(u64),
    /// Eight integers of four bits.
    Packed(u64),
    Direct {
        start: usize,
        region: Region,
    },
    Indirect {
        address: usize,
        offset: i64,
        region: Region,
        by_rows: bool,
    },
    Predicate(Span),
}

impl Place {
    /// Whether every channel reads the same element.
    pub fn is_scalar(self) -> bool {
        match self {
            Self::Direct { region, .. } => region.element(31) == 0,
            place => matches!(place, Self::Immediate(_)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    None,
    Negate,
    Absolute,
    NegateAbsolute,
    Not,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub place: Place,
    pub ty: Type,
    pub modifier: Modifier,
}

pub fn integer(text: &str) -> Flow<u64> {
    let text = text.trim();
    let (negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
    let parsed = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
    parsed
        .map(|value| if negative { value.wrapping_neg() } else { value })
        .map_err(|_| format!("{text} is no number"))
}

/// A size or offset, small enough to compute with.
pub fn number(text: &str) -> Flow<usize> {
    let value = integer(text)?;
    require(value < 1 << 20, "a number is out of range").map(|()| value as usize)
}

fn pair(text: &str) -> Flow<(usize, usize)> {
    let (first, second) = text.split_once(',').ok_or("two numbers are expected")?;
    Ok((number(first)?, number(second)?))
}

/// What stands before, between and after two brackets.
pub fn bracketed(text: &str, open: char, close: char) -> Flow<(&str, &str, &str)> {
    let parts = text.split_once(open).and_then(|(before, rest)| Some((before, rest.split_once(close)?)));
    parts
        .map(|(before, (inside, after))| (before, inside, after))
        .ok_or_else(|| format!("{open}{close} is expected"))
}

/// A kernel's variables.
#[derive(Default)]
pub struct Declarations<'t> {
    pub variables: FxHashMap<&'t str, Variable>,
    /// The room that general, predicate and address variables take.
    pub register_bytes: usize,
    pub predicate_count: usize,
    pub address_count: usize,
    /// The lanes of a thread.
    pub lanes: usize,
}

impl Declarations<'_> {
    pub fn variable(&self, name: &str) -> Flow<Variable> {
        self.variables.get(name).copied().ok_or_else(|| format!("{name} is not declared"))
    }

    pub fn general(&self, name: &str) -> Flow<(Type, Span)> {
        match self.variable(name)? {
            Variable::General(ty, span) => Ok((ty, span)),
            _ => Err(format!("{name} is no general variable")),
        }
    }

    /// `A(index)`: the first of `count` address registers.
    pub fn address(&self, text: &str, count: usize) -> Flow<usize> {
        let (name, index, _) = bracketed(text, '(', ')')?;
        match (self.variable(name)?, number(index)?) {
            (Variable::Address(span), index) if index + count <= span.len => Ok(span.start + index),
            _ => Err(format!("{name} has no such address registers")),
        }
    }

    /// `V(row,column)`: the variable from there on, and the rest of the text.
    pub fn origin<'a>(&self, text: &'a str) -> Flow<(Type, Span, &'a str)> {
        let (name, place, rest) = bracketed(text, '(', ')')?;
        let ((ty, span), (row, column)) = (self.general(name)?, pair(place)?);
        require(column * ty.size < REGISTER, "the column is past the end of a register")?;
        let offset = row * REGISTER + column * ty.size;
        require(offset < span.len, "a region is out of bounds")?;
        Ok((ty, Span { start: span.start + offset, len: span.len - offset }, rest))
    }

    /// `V` or `V.offset`, which has to begin a register and have `size` bytes. `None` is `%null`.
    pub fn raw(&self, text: &str, size: usize) -> Flow<Option<Span>> {
        let (name, offset) = text.split_once('.').unwrap_or((text, "0"));
        if name == "%null" {
            return Ok(None);
        }
        let (span, offset) = (self.general(name)?.1, number(offset)?);
        require((span.start + offset).is_multiple_of(REGISTER), "an operand does not begin a register")?;
        require(offset + size <= span.len, "an operand is out of bounds")?;
        Ok(Some(Span { start: span.start + offset, len: span.len - offset }))
    }

    pub fn operand(&self, text: &str, channels: usize, is_destination: bool) -> Flow<Operand> {
        let (modifier, text) = match bracketed(text, '(', ')') {
            Ok(("", "-", rest)) => (Modifier::Negate, rest),
            Ok(("", "abs", rest)) => (Modifier::Absolute, rest),
            Ok(("", "-abs", rest)) => (Modifier::NegateAbsolute, rest),
            Ok(("", "~", rest)) => (Modifier::Not, rest),
            _ => (Modifier::None, text),
        };
        let (place, ty) = if text.starts_with("%null") {
            (Place::Null, Type::DWORD)
        } else if text.starts_with("r[") {
            let (_, inside, rest) = bracketed(text, '[', ']')?;
            let ((address, offset), (region, ty)) =
                inside.split_once(',').zip(rest.split_once(':')).ok_or("a malformed indirect operand")?;
            let ((region, by_rows), offset) =
                (Region::parse(region, channels, is_destination)?, integer(offset)? as i64);
            require((-512..512).contains(&offset), "the offset is out of range")?;
            let address = self.address(address, if by_rows { channels / region.width } else { 1 })?;
            (Place::Indirect { address, offset, region, by_rows }, Type::named(ty)?)
        } else if let Some((value, ty)) = text.split_once(':') {
            require(!is_destination && modifier == Modifier::None, "an immediate cannot stand here")?;
            if let "v" | "uv" = ty {
                require(channels <= 8, "a packed vector has eight elements")?;
                (Place::Packed(integer(value)?), Type::named(&ty.replace('v', "w"))?)
            } else {
                let ty = Type::named(ty)?;
                (Place::Immediate(truncate(integer(value)?, ty.width())), ty)
            }
        } else if let Some(&Variable::Predicate(span)) = self.variables.get(text) {
            (Place::Predicate(span), Type::DWORD)
        } else {
            let (ty, span, rest) = self.origin(text)?;
            let (region, by_rows) = Region::parse(rest, channels, is_destination)?;
            let size = (region.element(channels - 1) + 1) * ty.size;
            require(!by_rows, "a stride is missing")?;
            require(size <= span.len, "a region is out of bounds")?;
            // The finalizer splits an instruction of 32 channels.
            let most = channels.div_ceil(16) * 2 * REGISTER;
            require(span.start % REGISTER + size <= most, "a region spans over two registers")?;
            (Place::Direct { start: span.start, region }, ty)
        };
        require(!is_destination || modifier == Modifier::None, "a destination has a modifier")?;
        Ok(Operand { place, ty, modifier })
    }
}
