//! What is wrong with a piece of bitcode, and where. It is one word wide, so that results stay cheap.

use std::fmt;

use crate::codes::block;

pub type Result<T> = std::result::Result<T, Fault>;

#[derive(Debug)]
pub struct Fault(Box<Details>);

#[derive(Debug)]
struct Details {
    cause: String,
    /// A bit of the input, and the block that it is in.
    place: Option<(usize, Option<u32>)>,
    function: Option<String>,
}

impl Fault {
    #[cold]
    #[inline(never)]
    pub fn new(cause: fmt::Arguments<'_>) -> Self {
        Self(Box::new(Details { cause: cause.to_string(), place: None, function: None }))
    }

    /// Gives it a place, unless it has one.
    #[cold]
    pub fn at(mut self, bit: usize, block: Option<u32>) -> Self {
        self.0.place.get_or_insert((bit, block));
        self
    }

    pub fn in_function(mut self, name: &str) -> Self {
        self.0.function = Some(name.to_owned());
        self
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("invalid bitcode")?;
        if let Some((bit, block)) = self.0.place {
            write!(f, " at byte {}", bit / 8)?;
            if let Some(id) = block {
                write!(f, ", in the {} block", block::name(id))?;
            }
        }
        if let Some(name) = &self.0.function {
            write!(f, " of @{}", name.escape_debug())?;
        }
        write!(f, ": {}", self.0.cause)
    }
}

macro_rules! fault {
    ($($message:tt)*) => { $crate::bitcode::fault::Fault::new(format_args!($($message)*)) };
}

macro_rules! bail {
    ($($message:tt)*) => { return Err($crate::bitcode::fault::fault!($($message)*)) };
}

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            $crate::bitcode::fault::bail!($($message)*);
        }
    }};
}

pub(super) use {bail, ensure, fault};

/// The item that a field picks from a table of `what`s.
#[inline]
pub fn pick<T: Copy>(table: &[T], index: u64, what: &str) -> Result<T> {
    #[cold]
    fn missing(index: u64, what: &str) -> Fault {
        fault!("there is no {what} {index}")
    }
    usize::try_from(index)
        .ok()
        .and_then(|index| table.get(index))
        .copied()
        .ok_or_else(|| missing(index, what))
}
