//! What is wrong with a SPIR-V module, and the bound on what it may make the reader do.

use crate::Error;

pub type Result<T = ()> = std::result::Result<T, Fault>;

/// Returns the formatted message as a fault.
macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::read::fault::Fault::new(format!($($message)+)))
    };
}

/// Returns the formatted message as a fault unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            bail!($($message)+);
        }
    };
}

/// A message, and the index of the instruction that it is about. Boxed, so that success is cheap to return.
#[derive(Debug)]
pub struct Fault(Box<(String, Option<u32>)>);

impl Fault {
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new((message.into(), None)))
    }

    pub fn at_index(mut self, index: Option<u32>) -> Self {
        self.0.1 = self.0.1.or(index);
        self
    }

    /// `locate` gives the offset in words and the text of the instruction with an index.
    pub fn into_error(self, locate: impl FnOnce(u32) -> Option<(usize, String)>) -> Error {
        let (message, index) = *self.0;
        match index.and_then(locate) {
            Some((offset, text)) => Error::new(format!("word {offset}: {message}")).with_instruction(text),
            None => Error::new(message),
        }
    }
}

/// Bounds what short instructions imply, such as a splat of a long vector, to keep the cost linear.
#[derive(Clone, Copy, Default)]
pub struct Budget(usize);

impl Budget {
    const PER_WORD: usize = 64;
    /// What the parts of a module share beyond that, so that a small one is not held to its size.
    const SHARED: usize = 1 << 22;

    /// The budget for so many of the `total` words of a module.
    pub fn for_words(words: usize, total: usize) -> Self {
        Self(words.saturating_mul(Self::PER_WORD + Self::SHARED / total))
    }

    pub fn spend(&mut self, amount: usize) -> Result {
        ensure!(amount <= self.0, "this implies far more than a module of this size should");
        self.0 -= amount;
        Ok(())
    }
}
